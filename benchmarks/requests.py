"""What real tokens cost in requests, disk and money, against the made-up world.

    python -m benchmarks.requests TOKENS.jsonl.gz

Every provider and host resolves to the world, and the paid providers are on.

reads: all the tokens, within one reuse window. It fails if a target is read twice.
day: the tokens since 2025 as live launches, with their images and their first week's refresh, scaled to 50,000.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from benchmarks.providers import Providers, providers
from benchmarks.watched import cut_off_network
from tests.support.recording import Clock
from tests.support.world import PAID
from tokentrail.app import open_app
from tokentrail.files.token_reader import read_inputs
from tokentrail.model.route import Route
from tokentrail.model.times import parse_duration
from tokentrail.model.token_input import TokenInput
from tokentrail.net.address_guard import host_of, literal
from tokentrail.ops.prune import sweep_working_state
from tokentrail.platforms.link_fields import link_values
from tokentrail.recording.backfill import Backfill
from tokentrail.refresh.refresher import Refresher
from tokentrail.settings import load_settings
from tokentrail.store.tables import ENTRIES, SPEND

_A_DAY = 50_000


def _seeds(file):
    """A bare loopback address is the one host that `resolve` does not send to the world."""

    def stays_in_the_world(seed):
        routes = (routed for _, _, routed in link_values(seed.links, seed.description))
        addresses = (literal(host_of(each.url)) for each in routes if isinstance(each, Route))
        return not any(address and address.is_loopback for address in addresses)

    return [seed for seed in read_inputs(file) if isinstance(seed, TokenInput) and stays_in_the_world(seed)]


async def reads(world, seeds):
    async with open_app(load_settings(reuse_seconds=86_400, image_bytes_per_day=0)) as app:
        await Backfill(app.recorder, None).run(seeds)
        entries = await app.context.store.find(ENTRIES, {})
    # A short link that is followed is one read, and its destination another, which it may reuse.
    readers = defaultdict(set)
    for entry in entries:
        if entry.attempts:
            readers[entry.origin or entry.target].add(entry.mint)
    fields = sum(bool(value.strip()) for seed in seeds for _, value in seed.links)
    ledger, count = world.ask("ledger"), sum(map(len, readers.values()))
    return {
        "tokens": len(seeds),
        "filled_link_fields": fields,
        "entries_with_those_of_descriptions": Counter(entry.status for entry in entries),
        "errors": Counter(entry.reason[:60] for entry in entries if entry.status == "error").most_common(5),
        "distinct_targets": len({entry.origin or entry.target for entry in entries} - {None}),
        "reads": count,
        "reads_percent_of_fields": round(100 * count / fields, 1),
        "requests": ledger["requests"],
        "requests_percent_of_fields": {
            name: round(100 * n / fields, 1)
            for name, n in (ledger["requests"] | {"all": sum(ledger["requests"].values())}).items()
        },
        "requests_to_sites": ledger["pages"],
        "same_request_again": world.ask("repeats"),
        "targets_read_twice": [target for target, mints in readers.items() if len(mints) > 1][:20],
    }


async def day(world, seeds):
    clock = Clock()
    launches = [
        replace(seed, created_at=clock(), seen_at=None, launch_links=True)
        for seed in seeds
        if (at := seed.created_at or seed.seen_at) is None or at.year >= 2025
    ]
    scale, found = _A_DAY / len(launches), {"tokens": len(launches)}
    async with open_app(load_settings(), clock=clock) as app:
        store = app.context.store
        empty = await store.size()

        async def so_far():
            usd = Counter()
            for row in await store.find(SPEND, {}):
                usd[row.service] += row.usd * scale
            return {
                "requests": {name: round(n * scale) for name, n in world.ask("ledger")["requests"].items()},
                "usd": {name: round(amount, 2) for name, amount in usd.items() if amount},
                "store_mb": round((await store.size() - empty) * scale / 1e6),
            }

        await Backfill(app.recorder, app.online.images).run(launches)
        found["first_reads_of_a_day"], recorded_at = await so_far(), clock()
        refresher, outcomes = Refresher(app.recorder, app.online.sources), Counter()
        for slot in app.context.settings.refresh_schedule:
            clock.at = recorded_at + parse_duration(slot)
            await sweep_working_state(store, clock())
            while True:
                outcome = await refresher.run_due()
                outcomes.update(outcome.reasons, sampled=outcome.sampled, dropped=outcome.dropped)
                if not outcome.remaining:
                    break
        return found | {"with_the_refresh": await so_far(), "refresh": outcomes}


def _measure(trial, env, file):
    return asyncio.run(trial(Providers(env), _seeds(file)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tokens", type=Path)
    parser.add_argument("--only", choices=("reads", "day"))
    options = parser.parse_args()
    cut_off_network()
    file, failed = str(options.tokens.resolve()), False
    sys.path.insert(0, str(Path(__file__).parent.parent))
    for trial in (reads, day):
        if options.only not in (None, trial.__name__):
            continue
        with tempfile.TemporaryDirectory() as folder, providers() as world:
            os.chdir(folder)  # Away from any .env with real keys.
            os.environ |= (env := world.env(**PAID, db="trail.db"))
            # A new process, because aiohttp reads the world's certificate authority when it is imported.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                found = child.submit(_measure, trial, env, file).result()
            os.chdir(Path(__file__).parent)
        for name, value in found.items():
            print(f"{trial.__name__}: {name}: {json.dumps(value)}", flush=True)
        failed |= bool(found.get("targets_read_twice"))
    sys.exit(failed)


if __name__ == "__main__":
    main()
