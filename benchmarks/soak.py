"""`tokentrail run` for half an hour, against providers and creators that misbehave as real ones do. Linux only.

    python -m benchmarks.soak

The real rate limits, the chain's feed, outcomes, alerts and the bot are on. It exits 1 on a false statement,
a launch lost outside a gap, a limit exceeded, memory that grows, or anything left open.
"""

import argparse
import json
import signal
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.providers import providers
from benchmarks.verdict import Verdict
from benchmarks.watched import against_limits, cut_off_network, running, usage, wait_for
from tests.support.stage import ALERT_CHAT, BOT_CHAT, REAL_DAY
from tests.support.telegram import BOT_TOKEN
from tests.support.world import PAID

_SETTINGS = {
    "real_limits": True,
    "telegram_bot_token": BOT_TOKEN,
    "telegram_chats": [BOT_CHAT],
    "notify": [f"tgram://{BOT_TOKEN}/{ALERT_CHAT}"],
    "alerts": [{"when": "other_mint"}, {"when": "deleted"}, {"when": "reused", "tokens": 3, "minutes": 10}],
}
_HELD = {"spare_sockets": 0, "files": 4, "store_files": 16, "tasks": 0, "locks": 0}
"""How many more than at the start may be left. The archive and the shared limits open files on first use,
and SQLite keeps for reuse a descriptor for each of the reads that once ran side by side."""
_MOST_GROWTH_MB = 3
"""From the third quarter of the run to the last. Caches are still filling in a shorter run."""
_TRADES_A_SECOND = 9
_PAGES = ("/", "/operations", "/metrics", "/top")


def _visit(run, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(run.url + path, timeout=30) as reply:
            return bool(reply.read())
    except OSError:
        return False


def _least_held(run, before, seconds):
    """Retries and the refresh never end, so each thing is judged at its least."""
    least = dict.fromkeys(_HELD, 10**6) | {"sockets": 10**6}

    def leaked():
        return [f"{name}: {least[name]} against {before[name]}" for name in _HELD if is_over(name)]

    def is_over(name):
        return least[name] > before[name] + _HELD[name]

    def let_go():
        sample = run.sample()
        least.update({name: min(count, sample[name]) for name, count in least.items()})
        return not leaked()

    wait_for(let_go, seconds, every=0.2)
    return least, leaked()


def _growth(samples):
    quarter = len(samples) // 4
    third, last = samples[-2 * quarter : -quarter], samples[-quarter:]
    return statistics.median(each["mb"] for each in last) - statistics.median(each["mb"] for each in third)


def _most_growth(seconds):
    return _MOST_GROWTH_MB if seconds >= 1800 else 8 if seconds >= 600 else float("inf")


def _never_done(counts, ledger, seconds):
    """A recorder that says nothing says nothing false."""
    least = {
        "metadata read": 0.9 * counts["launches stored"],
        "dead links found gone": 0.5 * counts["dead links read"],
        "ownership match": 1,
    }
    if seconds >= 600:
        least |= {"deletions noticed": 1, "ownership other": 1, "alerts": 1}
        least["tokens with a market reading"] = 0.5 * counts["launches stored"]
    counts = counts | {"alerts": ledger["alerts"]}
    return [f"{name}: {counts[name]}, under {n:.0f}" for name, n in least.items() if counts[name] < n]


def _megabytes(*paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


def soak(folder, seconds, rate, *, calm_seconds=90, **settings):
    with providers(**REAL_DAY | {"outage_every": min(REAL_DAY["outage_every"], seconds / 6)}) as world:
        # The first run loads what came before it from the chain, beside the live launches.
        world.ask("history", (seconds / 6, rate))
        with running(world, folder, **_SETTINGS | settings) as run:
            assert wait_for(lambda: _visit(run, "/healthz"), 60), run.log()[-3000:]
            # Starting up opens things for a moment, which must not count as room for a leak.
            idle, samples, unserved = run.watch(10, every=0.2), [], []
            before = {name: min(each[name] for each in idle) for name in idle[0]}
            world.plan(rate=rate, trades=_TRADES_A_SECOND)
            for step in range(steps := max(int(seconds / 30), 4)):
                samples += run.watch(seconds / steps, every=3)
                unserved += [] if _visit(run, path := _PAGES[step % len(_PAGES)]) else [path]
            world.plan(rate=0, trades=0, faults=0, outage_every=0)
            time.sleep(calm_seconds / 2)
            least, leaked = _least_held(run, before, calm_seconds)
            backlog = run.backlog()
            run.stop()
        ledger, windows = world.ask("ledger"), against_limits(world)
    (folder / "ledger.json").write_text(json.dumps(ledger | {"samples": samples}))
    verdict, used, growth = Verdict(folder / "trail.db", ledger), usage(samples), _growth(samples)
    problems = verdict.problems | {
        "over a limit": [name for name, (count, limit, _) in windows.items() if count > limit],
        "leaked": leaked,
        "memory grows": [f"{growth:.1f} MB"] * (growth > _most_growth(seconds)),
        "connections beyond loopback": ["seen"] * bool(used["most"]["outside_sockets"]),
        "errors logged": run.complaints(),
        "pages not served": unserved,
        "the bot did not answer": ledger["unanswered"],
        "Telegram's rules broken": ledger["telegram_rules_broken"],
        "never done": _never_done(verdict.counts, ledger, seconds),
    }
    a_day = rate * 86_400 / len(verdict.tokens)
    return {
        "launches a day": round(rate * 86_400),
        "judged": dict(sorted(verdict.counts.items())),
        "statuses": verdict.statuses,
        "faults": ledger["faults"],
        "bot": {"pasted": ledger["pasted"], "alerts": ledger["alerts"]},
        **used,
        "mb from the third quarter to the last": round(growth, 1),
        "held before and after": {name: (before[name], count) for name, count in least.items()},
        "backlog": backlog,
        "MB a day": {
            "store": round(_megabytes(folder / "trail.db", folder / "trail.db-wal") * a_day),
            "archive": round(_megabytes(*folder.glob("*-archive")) * a_day),
        },
        "requests": {
            name: (count, round(count * a_day), windows.get(name))
            for name, count in ledger["requests"].items()
        },
        "problems": {name: found for name, found in problems.items() if found},
    }


def _print(found):
    requests, problems = found.pop("requests"), found.pop("problems")
    for name, value in found.items():
        print(f"{name}: {json.dumps(value)}")
    print("\n| Provider | Requests | A day | Fullest window | Limit |\n|---|---:|---:|---:|---|")
    for name, (count, a_day, window) in requests.items():
        against = "{} | {} in {:g} s".format(*window) if window else " | "
        print(f"| {name} | {count:,} | {a_day:,} | {against} |")
    for name, each in problems.items():
        print(f"\n{name}: {len(each)}", *(f"  {line[:400]}" for line in each[:8]), sep="\n")
    print("\nFAILED" if problems else "\nPASSED")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=0.7, help="launches a second")
    parser.add_argument("--paid", action="store_true", help="with every key, and the paid providers on")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the store, log and ledger")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the recorder is stopped too.
    print("network:", "only loopback exists" if cut_off_network() else "every name resolves to loopback")
    with tempfile.TemporaryDirectory() as temporary:
        if options.keep:
            options.keep.mkdir(parents=True)
        folder = (options.keep or Path(temporary)).resolve()
        found = soak(folder, options.minutes * 60, options.rate, **(PAID if options.paid else {}))
    failed = bool(found["problems"])
    _print(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
