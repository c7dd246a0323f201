"""`tokentrail run` against the made-up world, whose providers all take 200 ms. Linux only.

    python -m benchmarks.service latency|load|limits|kills|backfill|outage

The feeds, the server, the refresh and the alerts are on. A launch's lag runs from its frame on the websocket
to the last first try at its links.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.providers import providers
from benchmarks.watched import against_limits, cut_off_network, running, usage, wait_for
from tests.service import crashes
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint
from tests.support.world import World, link
from tokentrail.app import open_app, open_store
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.recording.ingest import ingest
from tokentrail.settings import Settings
from tokentrail.store.query import OneOf
from tokentrail.store.tables import ENTRIES, TOKENS

_DELAY = 0.2
_A_DAY = 50_000 / 86_400


async def stored(folder, mints):
    async with open_store(Settings(db=str(folder / "trail.db"))) as store:
        return await store.get_many(TOKENS, mints), await store.find(ENTRIES, {"mint": OneOf(mints)})


def lags(world, folder, platform=None):
    launched = world.ask("ledger")["launched"]
    tokens, entries = asyncio.run(stored(folder, list(launched)))
    times = defaultdict(list, {name: [token.recorded_at] for name, token in tokens.items()})
    for entry in entries:
        if entry.target and platform in (None, entry.platform):
            times[entry.mint].append(
                next((each.at for each in entry.revisions if "status" in each.was), None)
            )
    seconds = sorted(max(each).timestamp() - launched[name] for name, each in times.items() if all(each))
    found = {"launched": len(launched), "stored": len(tokens), "read": len(seconds)}
    shares = {"median": 0.5, "p95": 0.95, "most": 1} if seconds else {}
    found["lag_seconds"] = {
        name: round(seconds[int((len(seconds) - 1) * q)], 2) for name, q in shares.items()
    }
    return found | {"statuses": Counter(entry.status for entry in entries)}


def latency(world, folder, options):
    """The longest chain is two calls: the metadata file, then any one link.

    The first launch is set apart: it also loads the parsers and asks for the list of RDAP servers.
    """
    forms = {
        "twitter": "https://x.com/cats/status/1900000000{}",
        "telegram": "https://t.me/cats/{}",
        "discord": "https://discord.gg/cat{}",
        "website": "https://cat{}.com/",
    }
    seconds = []
    with running(world, folder) as run:
        time.sleep(3)
        for n in range(31):
            name, sent_at = world.ask("launch", {field: link(form, n) for field, form in forms.items()})
            read = "SELECT 1 FROM token_entries WHERE mint = ? AND +status = 'ok'"
            time.sleep(1.9 * _DELAY)
            assert wait_for(lambda: len(run.rows(read, name)) == 4, 30, every=0.002)  # noqa: B023
            seconds.append(time.time() - sent_at)
            time.sleep(0.7)
    first, *rest = (round(each / (2 * _DELAY), 3) for each in seconds)
    return {"times_the_longest_chain": {"median": statistics.median(rest), "most": max(rest), "first": first}}


def _under(world, folder, seconds, rate, **settings):
    with running(world, folder, **settings) as run:
        world.plan(rate=rate)
        samples = run.watch(seconds)
        world.plan(rate=0)
        backlog = run.backlog()
        time.sleep(3)
        found = usage(samples) | {"backlog_at_the_end": backlog, "three_seconds_later": run.backlog()}
        found |= {"seconds_to_stop": run.stop(), "errors_logged": run.complaints()[:5]}
    found["requests"] = world.ask("ledger")["requests"]
    if settings.get("real_limits"):
        found["fullest_window_and_limit"] = windows = against_limits(world)
        found["over_a_limit"] = [name for name, (count, limit, _) in windows.items() if count > limit]
    found |= lags(world, folder)
    cpu = samples[-1]["cpu"] - samples[0]["cpu"]
    return found | {"cpu_ms_a_launch": round(1000 * cpu / found["stored"], 2)}


def load(world, folder, options):
    return _under(world, folder, options.seconds or 300, options.rate or 100)


def limits(world, folder, options):
    return _under(world, folder, options.seconds or 300, options.rate or 100, real_limits=True)


async def _store_backlog(folder, entries):
    world, count = World(), 0
    async with open_app(Settings(db=str(folder / "trail.db"), offline=True)) as app:
        while count < entries:
            names = [mint(f"old {count} {n}") for n in range(1000)]
            links = [list(world.metadata(name).items())[3:] for name in names]
            seeds = [
                TokenInput(
                    mint=name, source="file", seen_at=now().replace(year=2025), complete=True, links=each
                )
                for name, each in zip(names, links, strict=True)
            ]
            count += sum(len(each.entries) for each in await ingest(app.context, seeds, Priority.BACKFILL))


def backfill(world, folder, options):
    """100,000 imported entries wait on the real limits while launches come at three times the real rate."""
    asyncio.run(_store_backlog(folder, options.entries))
    return _under(world, folder, options.seconds or 150, options.rate or 3 * _A_DAY, real_limits=True)


def outage(world, folder, options):
    """The same backfill while X's providers answer 503 and Telegram hangs."""
    world.plan(broken=dict.fromkeys(("fxtwitter", "syndication", "vxtwitter"), "503") | {"telegram": "hang"})
    return backfill(world, folder, options) | {"to_sites_alone": lags(world, folder, "web")["lag_seconds"]}


def kills(world, folder, options):
    with ThreadedLoopback() as server:
        events = crashes.write_events(StandIn(server, _DELAY), folder / "events", 100 * options.kills)
        env = server.env()
        crashes.run_to_the_end(events, folder / "calm", env)
        landed = crashes.run_killed(
            events, folder / "killed", env, options.kills, crashes.progress(folder / "calm")
        )
    calm, killed = (asyncio.run(crashes.outcome(folder / name)) for name in ("calm", "killed"))
    return {
        "kills_in_mid_work": landed,
        "rows": {table: len(rows) for table, rows in calm.items()},
        "differences": crashes.differences(calm, killed),
    }


def main():
    trials = {each.__name__: each for each in (latency, load, limits, kills, backfill, outage)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--rate", type=float, help="launches a second")
    parser.add_argument("--kills", type=int, default=50, help="over a hundred tokens each")
    parser.add_argument("--entries", type=int, default=100_000, help="the size of a backlog")
    options = parser.parse_args()
    cut_off_network()
    with tempfile.TemporaryDirectory() as folder, providers(delay=_DELAY) as world:
        os.chdir(folder)  # Away from any .env with real keys.
        found = trials[options.trial](world, Path(folder), options)
    for name, value in found.items():
        print(f"{name}: {json.dumps(value)}")
    sys.exit(any(found.get(name) for name in ("over_a_limit", "differences", "errors_logged")))


if __name__ == "__main__":
    main()
