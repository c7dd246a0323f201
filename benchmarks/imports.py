"""Times `record --offline --launch-links` on SQLite, beside an older release and on ten times the rows.

    python -m benchmarks.imports ../shared/data/tokens/tokens.jsonl.gz --older CHECKOUT --tenfold

Each import is a process of its own, start-up included. Those of one round run at the same time, so they meet the
same machine. The tenfold file repeats the rows under other mints, names, images and links, so that the index has
ten times the keys as well. The small file is imported again and again while the tenfold one is.
"""

import argparse
import gzip
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from statistics import mean

from solders.pubkey import Pubkey

from benchmarks.features import timed

_LAST_WORD = re.compile(r"\w(?=/?(?:\?.*)?$)")
_FIRST_LABEL = re.compile(r"(?<=//)(?:www\.)?(?=[\w-]+\.\w+/?$)")


def copy_of(row: dict, number: int) -> dict:
    """The same row for 0. Copies share a name or link where the originals do."""
    if not number:
        return row
    copy = dict(row)
    for field, value in row.items():
        if field in ("mint", "creator"):
            copy[field] = str(Pubkey(sha256(f"{value} {number}".encode()).digest()))
        elif field in ("name", "symbol"):
            copy[field] = f"{value}{number}"
        elif isinstance(value, str) and value.startswith("http"):
            site = _FIRST_LABEL.sub(f"c{number}", value, 1)
            copy[field] = site if site != value else _LAST_WORD.sub(str(number), value, 1)
    return copy


def imported(file: Path, checkout: Path | None = None) -> tuple[float, float, int]:
    """CPU-seconds, peak megabytes and the store's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "trail.db"
        command = ["-m", "tokentrail", "record", "--offline", "--launch-links", "--json"]
        return *timed(
            [*command, "--from", str(file), "--db", str(db)], checkout and checkout / "src"
        ), db.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="gzipped JSON Lines, with a token on each line")
    parser.add_argument("--older", type=Path, metavar="CHECKOUT")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tenfold", action="store_true")
    arguments = parser.parse_args()
    lines = gzip.decompress(arguments.file.read_bytes()).splitlines()
    checkouts = {"tokentrail": None} | ({"older": arguments.older} if arguments.older else {})
    runs = {(name, len(lines)): [] for name in checkouts}
    with ThreadPoolExecutor() as pool, tempfile.TemporaryDirectory() as folder:
        for _ in range(arguments.rounds):
            costs = pool.map(imported, [arguments.file] * len(checkouts), checkouts.values())
            for each, cost in zip(runs.values(), costs, strict=True):
                each.append(cost)
        if arguments.tenfold:
            with (
                (large := Path(folder) / "tenfold.jsonl.gz").open("wb") as raw,
                gzip.open(raw, "wt", 1) as file,
            ):
                for line in lines:
                    file.writelines(f"{json.dumps(copy_of(json.loads(line), n))}\n" for n in range(10))
            running, beside = pool.submit(imported, large), []
            while not running.done():
                beside.append(imported(arguments.file))
            runs |= {("tenfold", 10 * len(lines)): [running.result()], ("beside it", len(lines)): beside}
    print(f"{'':12}{'rows':>9}{'CPU-s':>8}{'peak MB':>9}{'bytes a row':>13}")
    for (name, rows), costs in runs.items():
        if costs:
            cpu, megabytes, size = map(mean, zip(*costs, strict=True))
            print(f"{name:12}{rows:9,}{cpu:8.1f}{megabytes:9.0f}{size / rows:13,.0f}")


if __name__ == "__main__":
    main()
