"""Times every read, from Python, as a command and over HTTP, on stores that benchmarks.synthetic built.

    python -m benchmarks.reads /tmp/100.db /tmp/100k.db /tmp/1m.db mongodb://127.0.0.1/bench

Wall time is what a caller waits. CPU time is the reader's alone, so it leaves out a MongoDB server's.
Each line is repeated for `--seconds`, at most `--rounds` times. A job over a whole store runs once, and is stopped
after `--patience`.
"""

import argparse
import asyncio
import os
import random
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from pymongo import monitoring

import tokentrail
from benchmarks.pages_served import WHERE, cpu_clock, requests
from benchmarks.synthetic import BETWEEN_LAUNCHES, HOT_POST, mint_of
from tests.server.kit import served
from tokentrail.app import open_store
from tokentrail.settings import Settings
from tokentrail.store.tables import TOKENS

PARTS = ("bulk", "commands", "routes", "python")
"""In this order, since a child's peak memory starts from that of this process, which the calls raise."""
HEADING = f"{'ms':46}{'wall p50':>10}{'wall p95':>10}{'CPU p50':>10}{'CPU p95':>10}{'runs':>6}"


class MongoCommands(monitoring.CommandListener):
    sent = 0

    def started(self, event):
        MongoCommands.sent += 1

    def succeeded(self, event):
        pass

    failed = succeeded


def measure(name: str, calls: list[Callable[[], object]], seconds: float, cpu_now=time.process_time) -> None:
    """The first call warms the caches, and counts only if it leaves no time for a second."""
    runs, deadline = [], time.perf_counter() + seconds
    for call in (calls[0], *calls):
        before = time.perf_counter(), cpu_now(), MongoCommands.sent
        call()
        runs.append((time.perf_counter() - before[0], cpu_now() - before[1], MongoCommands.sent - before[2]))
        if time.perf_counter() > deadline + (seconds if len(runs) == 1 else 0):
            break
    wall, cpu, sent = zip(*(runs[1:] or runs), strict=True)
    report(
        name,
        wall,
        cpu,
        f"  {statistics.median(sent):g} MongoDB commands, {max(sent)} at most" if any(sent) else "",
    )


def report(name: str, wall: Sequence[float], cpu: Sequence[float], note: str = "") -> None:
    figures = [
        figure for each in map(sorted, (wall, cpu)) for figure in (statistics.median(each), _p95(each))
    ]
    print(
        f"{name:46}" + "".join(f"{1000 * figure:10.1f}" for figure in figures) + f"{len(wall):6}{note}",
        flush=True,
    )


def _p95(ordered: list[float]) -> float:
    return ordered[int(0.95 * (len(ordered) - 1) + 0.5)]


async def extent(db: str) -> tuple[int, datetime]:
    """The number of tokens and the last launch."""
    async with open_store(Settings(db=db)) as store:
        ((end,),) = await store.values(TOKENS, ["launched_at"], {}, ["-launched_at"], 1)
        return await store.count(TOKENS, {}), end


def time_python(db: str, count: int, end: datetime, options: argparse.Namespace) -> None:
    pick, rounds = random.Random(), options.rounds
    few = max(rounds // 10, 3)

    def mints() -> list[str]:
        return [mint_of(pick.randrange(count)) for _ in range(rounds)]

    def opened() -> None:
        with tokentrail.open(db) as fresh:
            fresh.token(mint_of(0))

    with tokentrail.open(db, offline=True) as trail:
        hot = [mint_of(pick.randrange(count // 100) * 100 + 50) for _ in range(rounds // 5)]
        urls = [entry.url for mint in mints()[:60] for entry in trail.token(mint).entries[:1]]
        known = {"as_of": end + timedelta(minutes=1), "basis": "known"}  # By then the last one is recorded.
        hour = end - timedelta(hours=1)
        post, author = (trail.who(each, 1).effective for each in (HOT_POST, "@star1"))
        print(f"The hot post has {post:,} tokens, and its author, the most used account, {author:,}")
        starred = [each.mint for each in trail.who("@star1", 50, author // 2).tokens]
        for name, calls in {
            "open, one card and close": [opened] * few,
            "card": [partial(trail.token, mint) for mint in mints()],
            "card, known as of a time": [partial(trail.token, mint, **known) for mint in mints()],
            "card on the hot post": [partial(trail.token, mint) for mint in hot],
            "card on the hot post, reconstructed": [partial(trail.token, mint, as_of=end) for mint in hot],
            "card on the most used account": [partial(trail.token, mint) for mint in starred],
            "check, a stored token's URL": [
                partial(trail.check, f"pump.fun/coin/{mint}") for mint in mints()
            ],
            "one token's features": [partial(trail.token_features, mint) for mint in mints()],
            "trace from a token": [partial(trail.trace, mint) for mint in mints()],
            "who, first 50": [partial(trail.who, url, 50) for url in urls],
            "who on the hot post, first 50": [partial(trail.who, HOT_POST, 50)] * len(hot),
            "who on the hot post, known as of a time": [partial(trail.who, HOT_POST, 50, **known)] * len(hot),
            "who on the hot post, all": [partial(trail.who, HOT_POST)] * 2,
            "who on the most used account, first 50": [partial(trail.who, "@star1", 50)] * few,
            # As of the last launch, so that the day is a full one however old the store is.
            "top for a day, every kind": [partial(trail.top, "24h", as_of=end)] * few,
            "top for a day, posts": [partial(trail.top, "24h", "post", as_of=end)] * few,
            "top for a week": [partial(trail.top, "7d", as_of=end)] * few,
            "top for all time": [partial(trail.top, "all")] * few,
            "newest 50 tokens with findings": [partial(trail.tokens, 50)] * few,
            "the same, borrowed sites only": [partial(trail.tokens, 50, findings=["borrowed_site"])] * few,
            "the same, reused posts only": [partial(trail.tokens, 50, findings=["reused_post"])] * few,
            "search for a ticker": [partial(trail.search, "catdog")] * few,
            "features of the last hour": [partial(trail.features, since=hour)] * 2,
            "backtest of the last hour": [partial(trail.backtest, WHERE, since=hour)] * 2,
            "export, first 5,000 tokens": [lambda: list(islice(trail.export("tokens"), 5000))] * 2,
        }.items():
            measure(name, calls, options.seconds)


def run(db: str, *arguments: str, patience: float = 600) -> tuple[float, float, float]:
    """A command's wall seconds, CPU seconds and peak megabytes. Past `patience`, its wall time is infinite."""
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    command = [sys.executable, "-m", "tokentrail", *arguments]
    started = time.perf_counter()
    child = os.posix_spawn(sys.executable, command, os.environ | {"TOKENTRAIL_DB": db}, file_actions=quiet)
    stop = threading.Timer(patience, os.kill, (child, signal.SIGKILL))
    stop.start()
    _, status, usage = os.wait4(child, 0)
    stop.cancel()
    wall = time.perf_counter() - started
    if status and wall < patience:
        raise SystemExit(f"failed: tokentrail {' '.join(arguments)}")
    return float("inf") if status else wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_commands(db: str, count: int, end: datetime, options: argparse.Namespace) -> None:
    for name, arguments in {
        "--help": ["--help"],
        "route": ["route", HOT_POST],
        "show": ["show", mint_of(count // 2 + 1)],
        "show, on the hot post": ["show", mint_of(50)],
        "check": ["check", "--offline", mint_of(count // 2 + 2)],
        "search": ["search", "catdog"],
        "trace": ["trace", mint_of(count // 2 + 3)],
        "evidence": ["evidence", mint_of(count // 2 + 3), "-o", f"{options.folder}/case.zip"],
        "who, the hot post": ["who", HOT_POST],
        "who, a domain": ["who", "wikipedia.org"],
        "top": ["top", "--period", "24h", "--as-of", end.isoformat()],
        "status": ["status"],
    }.items():
        wall, cpu, _ = zip(*(run(db, *arguments) for _ in range(5)), strict=True)
        report(f"tokentrail {name}", wall, cpu)


def time_routes(db: str, count: int, end: datetime, options: argparse.Namespace) -> None:
    with served(db) as server:

        def get(path: str, query: dict) -> None:
            reply = server.get(path, **query)
            assert reply.ok, (path, reply.text)

        asked, cpu_ms = list(requests(server, count, max(options.rounds // 10, 3))), cpu_clock(server)
        order = list(dict.fromkeys(name for name, *_ in asked))
        for name, each in groupby(sorted(asked, key=lambda one: order.index(one[0])), itemgetter(0)):
            calls = [partial(get, path, query) for _, path, query in each]
            measure(name, calls, options.seconds, lambda: cpu_ms() / 1000)


def time_bulk(db: str, count: int, end: datetime, options: argparse.Namespace) -> None:
    newest, folder = min(options.features, count), options.folder
    since = "--since", (end - BETWEEN_LAUNCHES * (newest - 1)).isoformat()
    # As of two days on, so that no token is too young for its outcome to be judged.
    later = "--as-of", (end + timedelta(days=2)).isoformat()
    for rows, *arguments in (
        (newest, "features", *since, "-o", f"{folder}/features.parquet"),
        (newest, "backtest", "--where", WHERE, *since, *later),
        (count, "outcomes", "-o", f"{folder}/outcomes.parquet"),
        (count, "export", "changes"),
        (count, "backup", "--force", "-o", f"{folder}/backup.db"),
    ):
        wall, cpu, peak = run(db, *arguments, patience=options.patience)
        took = f"{wall:.1f} s, {cpu:.1f} CPU-s, {rows / cpu:,.0f} tokens a CPU-second"
        took = took if wall < options.patience else f"stopped after {options.patience:g} s"
        print(f"tokentrail {arguments[0]} over {rows:,} tokens: {took}, {peak:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stores", nargs="+", metavar="DB")
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument(
        "--features", type=int, default=100_000, metavar="N", help="and backtest: the newest N tokens"
    )
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--patience", type=float, default=25, metavar="SECONDS")
    options = parser.parse_args()
    monitoring.register(MongoCommands())
    timers = {"bulk": time_bulk, "commands": time_commands, "routes": time_routes, "python": time_python}
    os.environ.pop(
        "PYTHONDONTWRITEBYTECODE", None
    )  # An installed command does not compile itself at each start.
    stores = {
        db: asyncio.run(extent(db))
        for db in (db if "://" in db else os.path.abspath(db) for db in options.stores)
    }
    for part in (each for each in PARTS if each in options.only):
        for db, (count, end) in stores.items():
            print(f"\n{db}: {count:,} tokens, {part}" + ("" if part == "bulk" else f"\n{HEADING}"))
            with tempfile.TemporaryDirectory() as options.folder:
                timers[part](db, count, end, options)


if __name__ == "__main__":
    main()
