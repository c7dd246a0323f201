"""Plants rings in a store that benchmarks.synthetic built, and checks that `trace` finds each one exactly.

    python -m benchmarks.synthetic 1000000 /tmp/month.db
    python -m benchmarks.trace /tmp/month.db

It adds some 1,500 tokens to the store, once. Ring members also use the store's hubs, and strangers use
look-alike names. The exit status is 1 if a trace has a token too many or too few.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import msgspec

import tokentrail
from benchmarks.synthetic import HOT_POST, mint_of
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS

SIZES = (3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 400, 480)
_GROUP = 130
"""The most tokens that share one thing: with 200 fresh wallets it would be a hub."""
_HUBS = (HOT_POST, "https://x.com/star2", "https://pump.fun/board", "https://en.wikipedia.org/wiki/Meme_1")


def ring(number: int, size: int, launched_at) -> list[dict]:
    """Four groups, which share a site, an account, a chat and a site. Each overlaps the next by one token."""
    chance, mints = random.Random(number), [mint_of(-1000 * (number + 1) - at) for at in range(size)]
    rows = [
        {
            "mint": mint,
            "name": f"Ring {number}",
            "created_at": launched_at - timedelta(seconds=chance.randrange(20 * 86400)),
            "creator": chance.choice((mint_of(-(10**7) - 1000 * number - at), list(LAUNCHPAD_WALLETS)[1])),
            "discord": chance.choice(_HUBS),
        }
        for at, mint in enumerate(mints)
    ]
    shared = (
        ("website", f"https://ring{number}.top"),
        ("twitter", f"https://x.com/planted{number}"),
        ("telegram", f"https://t.me/planted{number}"),
        ("website", f"https://ring{number}.xyz"),
    )
    step = -(-size // len(shared))
    assert step < _GROUP
    for group, (field, link) in enumerate(shared):
        for row in rows[group * step : (group + 1) * step + 1]:
            row[field] = link
    return rows


def timed(ask):
    began, worked = time.perf_counter(), time.process_time()
    return ask(), (time.perf_counter() - began) * 1000, (time.process_time() - worked) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("db")
    with (
        tokentrail.open(parser.parse_args().db, offline=True) as trail,
        tempfile.TemporaryDirectory() as folder,
    ):
        latest = trail.tokens(1).tokens[0].launched_at
        rings = [ring(number, size, latest) for number, size in enumerate(SIZES)]
        strangers = [
            {"mint": mint_of(-1 - number), "name": f"Ring {number}", "website": f"https://ring{number}.fun"}
            for number in range(len(SIZES))
        ]
        if not trail.who("ring0.top").effective:
            file = Path(folder, "rings.jsonl")
            file.write_bytes(
                msgspec.json.Encoder().encode_lines([row for each in (*rings, strangers) for row in each])
            )
            trail.record(file=file, launch_links=True)
        wrong, slowest = 0, []
        print("tokens  exact  slowest ms  its CPU ms")
        for number, rows in enumerate(rings):
            seeds = (f"ring{number}.top", f"@planted{number}", rows[-1]["mint"])
            runs = [timed(lambda seed=seed: trail.trace(seed, 4)) for seed in seeds]
            exact = all(
                {each.mint for each in run[0].tokens} == {row["mint"] for row in rows} for run in runs
            )
            _, wall, cpu = max(runs, key=lambda run: run[1])
            print(f"{len(rows):6}  {exact!s:5}  {wall:10.0f}  {cpu:10.0f}")
            wrong += not exact
            slowest.append(wall)
        print(f"median {statistics.median(slowest):.0f} ms, slowest {max(slowest):.0f} ms")
        for name, ask in (
            ("trace @star1 (a hub)", lambda: trail.trace("@star1")),
            ("trace HOT_POST (a hub)", lambda: trail.trace(HOT_POST)),
            ("who 'ring*.top'", lambda: trail.who("ring*.top", 50)),
            ("who ing11", lambda: trail.who("ing11", 50)),
        ):
            answer, wall, cpu = timed(ask)
            print(f"{name}: {len(answer.tokens)} tokens in {wall:.0f} ms ({cpu:.0f} ms of CPU)")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
