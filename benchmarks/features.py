"""Times the command `features --at 60s` beside a hand-written Polars job, and beside an older release.

    python -m benchmarks.features /tmp/month.db
    python -m benchmarks.features /tmp/month.db --older CHECKOUT /tmp/month-of-that-release.db

Each job is a process of its own, start-up included, and writes Parquet. The Polars job computes only each token's
rank among the users of each post, account, venue, site and page. It reads the index through `v_uses`, and knows
nothing of horizons, ties or renames.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path


def polars_ranks(db: str, output: str) -> None:
    import polars as pl

    with closing(sqlite3.connect(db)) as connection:
        uses = pl.read_database("SELECT kind, subject, mint, depth, ranked_at FROM v_uses", connection)
    ranked = uses.sort("ranked_at", "mint").with_columns(rank=pl.int_range(1, pl.len() + 1).over("subject"))
    direct = ranked.filter(pl.col("depth") == 0)
    direct.pivot("kind", index="mint", values="rank", aggregate_function="first").write_parquet(output)


def timed(arguments: list[str], source: Path | None = None) -> tuple[float, float]:
    """CPU-seconds and peak megabytes."""
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    process = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("db")
    parser.add_argument("--older", nargs=2, metavar=("CHECKOUT", "DB"))
    parser.add_argument("--polars", metavar="OUTPUT", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.polars:
        polars_ranks(arguments.db, arguments.polars)
        return
    with tempfile.TemporaryDirectory() as folder:
        outputs = {name: f"{folder}/{name}.parquet" for name in ("tokentrail", "older", "polars")}
        command = ["-m", "tokentrail", "features", "--at", "60s", "-o"]
        costs = {"tokentrail": timed([*command, outputs["tokentrail"], "--db", arguments.db])}
        if arguments.older:
            checkout, db = arguments.older
            costs["older"] = timed([*command, outputs["older"], "--db", db], Path(checkout) / "src")
        costs["polars"] = timed(["-m", "benchmarks.features", arguments.db, "--polars", outputs["polars"]])

        import pyarrow.parquet as pq  # Only now, since a child's peak memory starts from its parent's.

        shapes = {name: pq.read_metadata(outputs[name]) for name in costs}
    for name, (seconds, megabytes) in costs.items():
        tokens = shapes["older" if name == "older" else "tokentrail"].num_rows
        print(
            f"{name:12}{shapes[name].num_columns:4} columns {seconds:8.1f} CPU-s"
            f" {tokens / seconds:8,.0f} tokens a CPU-second {megabytes:6,.0f} MB"
        )


if __name__ == "__main__":
    main()
