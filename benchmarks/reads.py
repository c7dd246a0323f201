"""Times every read in process, from Python and as a command, on stores that benchmarks.synthetic built.

    python -m benchmarks.reads /tmp/100.db /tmp/100k.db /tmp/1m.db mongodb://127.0.0.1/bench

Wall time is what a caller waits. CPU time is the reader's alone, so it leaves out a MongoDB server's.
"""

import argparse
import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

import tokentrail
from benchmarks.synthetic import BETWEEN_LAUNCHES, HOT_POST, mint_of
from tokentrail.app import open_store
from tokentrail.settings import Settings
from tokentrail.store.tables import TOKENS

PARTS = ("python", "commands", "features")


def measure(name: str, calls: list[Callable[[], object]]) -> None:
    calls[0]()
    wall, cpu = [], []
    for call in calls:
        started = time.perf_counter(), time.process_time()
        call()
        wall.append(time.perf_counter() - started[0])
        cpu.append(time.process_time() - started[1])
    report(name, wall, cpu)


def report(name: str, wall: Iterable[float], cpu: Iterable[float]) -> None:
    figures = [
        figure for each in map(sorted, (wall, cpu)) for figure in (statistics.median(each), _p95(each))
    ]
    print(f"{name:46}" + "".join(f"{1000 * figure:10.1f}" for figure in figures), flush=True)


def _p95(ordered: list[float]) -> float:
    return ordered[int(0.95 * (len(ordered) - 1) + 0.5)]


async def extent(db: str) -> tuple[int, datetime]:
    """The number of tokens and the last launch."""
    async with open_store(Settings(db=db)) as store:
        ((end,),) = await store.values(TOKENS, ["launched_at"], {}, ["-launched_at"], 1)
        return await store.count(TOKENS, {}), end


def time_python(db: str, count: int, end: datetime, rounds: int) -> None:
    pick, few = random.Random(), max(rounds // 30, 3)

    def mints() -> list[str]:
        return [mint_of(pick.randrange(count)) for _ in range(rounds)]

    def opened() -> None:
        with tokentrail.open(db) as fresh:
            fresh.token(mint_of(0))

    with tokentrail.open(db) as trail:
        hot = [mint_of(pick.randrange(count // 100) * 100 + 50) for _ in range(rounds // 5)]
        urls = [entry.url for mint in mints() for entry in trail.token(mint).entries[:1]]
        known = {"as_of": end + timedelta(minutes=1), "basis": "known"}  # By then the last one is recorded.
        hour = end - timedelta(hours=1)
        post, author = (trail.who(each, 1).effective for each in (HOT_POST, "@star1"))
        print(f"The hot post has {post:,} tokens, and its author, the most used account, {author:,}")
        for name, calls in {
            "open, one card and close": [opened] * few,
            "card": [partial(trail.token, mint) for mint in mints()],
            "card, known as of a time": [partial(trail.token, mint, **known) for mint in mints()],
            "card on the hot post": [partial(trail.token, mint) for mint in hot],
            "card on the hot post, reconstructed": [partial(trail.token, mint, as_of=end) for mint in hot],
            "who, first 50": [partial(trail.who, url, 50) for url in urls],
            "who on the hot post, first 50": [partial(trail.who, HOT_POST, 50)] * len(hot),
            "who on the hot post, known as of a time": [partial(trail.who, HOT_POST, 50, **known)] * len(hot),
            "who on the hot post, all": [partial(trail.who, HOT_POST)] * 2,
            "who on the most used account, first 50": [partial(trail.who, "@star1", 50)] * few,
            # As of the last launch, so that the day is a full one however old the store is.
            "top for a day, every kind": [partial(trail.top, "24h", as_of=end)] * few,
            "top for a day, posts": [partial(trail.top, "24h", "post", as_of=end)] * few,
            "newest 50 tokens with findings": [partial(trail.tokens, 50)] * few,
            "the same, borrowed sites only": [partial(trail.tokens, 50, findings=["borrowed_site"])] * few,
            "the same, reused posts only": [partial(trail.tokens, 50, findings=["reused_post"])] * few,
            "search for a ticker": [partial(trail.search, "catdog")] * few,
            "features of the last hour": [partial(trail.features, since=hour)] * 2,
            "export, first 5,000 tokens": [lambda: list(islice(trail.export("tokens"), 5000))] * 2,
        }.items():
            measure(name, calls)


def run(db: str, *arguments: str) -> tuple[float, float, float]:
    """A command's wall seconds, CPU seconds and peak megabytes."""
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    command = [sys.executable, "-m", "tokentrail", *arguments]
    started = time.perf_counter()
    child = os.posix_spawn(sys.executable, command, os.environ | {"TOKENTRAIL_DB": db}, file_actions=quiet)
    _, status, usage = os.wait4(child, 0)
    if status:
        raise SystemExit(f"failed: tokentrail {' '.join(arguments)}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_commands(db: str, count: int, end: datetime, rounds: int) -> None:
    for name, arguments in {
        "--help": ["--help"],
        "route": ["route", HOT_POST],
        "show": ["show", mint_of(count // 2 + 1)],
        "show, on the hot post": ["show", mint_of(50)],
        "who, the hot post": ["who", HOT_POST],
        "who, a domain": ["who", "wikipedia.org"],
        "top": ["top", "--period", "24h", "--as-of", end.isoformat()],
        "export changes": ["export", "changes"],
        "status": ["status"],
    }.items():
        wall, cpu, _ = zip(*(run(db, *arguments) for _ in range(max(rounds // 60, 1))), strict=True)
        report(f"tokentrail {name}", wall, cpu)


def time_features(db: str, rows: int, end: datetime) -> None:
    since = end - BETWEEN_LAUNCHES * (rows - 1)
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu, peak = run(db, "features", "--since", since.isoformat(), "-o", f"{folder}/all.parquet")
    rates = f"{rows / wall:,.0f} a second, {rows / cpu:,.0f} a CPU-second"
    print(f"tokentrail features: {rows:,} rows, {rates}, {peak:.0f} MB", flush=True)
    # As of two days on, so that no token is too young for its outcome to be judged.
    when = "--since", since.isoformat(), "--as-of", (end + timedelta(days=2)).isoformat()
    where = "post_rank == 1 and account_audience > 10000 and creator_graduated >= 1"
    _, spent, peak = run(db, "backtest", "--where", where, *when)
    print(f"tokentrail backtest: {spent / cpu:.2f} of that CPU time, {peak:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stores", nargs="+", metavar="DB")
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--features", type=int, metavar="N", help="only the newest N tokens (default: all)")
    arguments = parser.parse_args()
    stores = {db: asyncio.run(extent(db)) for db in arguments.stores}
    # Commands go first: a child's peak memory starts from that of this process, which the calls would raise.
    for part in reversed([each for each in PARTS if each in arguments.only]):
        for db, (count, end) in stores.items():
            print(f"\n{db}: {count:,} tokens")
            if part == "features":
                time_features(db, min(arguments.features or count, count), end)
                continue
            print(f"{'ms':46}{'wall p50':>10}{'wall p95':>10}{'CPU p50':>10}{'CPU p95':>10}")
            (time_python if part == "python" else time_commands)(db, count, end, arguments.rounds)


if __name__ == "__main__":
    main()
