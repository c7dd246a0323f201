"""Real `tokentrail run` workers on made-up trades. The tests use it small, and the benchmark large."""

import asyncio
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from aiormq import AMQPError
from aiormq.exceptions import ChannelInvalidStateError

from tests.scale.publisher import eventually, publishing
from tests.support.command import start
from tests.support.loopback import ThreadedLoopback
from tests.support.servers import if_we_die
from tests.support.stand_in import StandIn, mint, x_post, x_user
from tokentrail.app import open_store
from tokentrail.broker.broker import Broker
from tokentrail.model.status import Status
from tokentrail.settings import Settings
from tokentrail.store.query import OneOf
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, LINKS, OBJECTS, PENDING_LOOKUPS, SERIES, TOKENS

_POSTS, _AUTHORS, _CHANNELS, _SITES = 60, 7, 25, 15
_SETTLE_SECONDS = 240
_READS = ("/fxtwitter/2/status/", "/telegram/")


class Trades:
    """Each token links a post, a channel and a site that many others link. A tenth of the events come twice."""

    def __init__(self, events, tokens):
        chance = random.Random(6)
        self.tokens = {
            mint(number): {
                "createdAt": "2026-01-01T00:00:00Z",
                "twitter": f"x.com/i/status/{1000 + number % _POSTS}",
                "telegram": f"t.me/cats{number % _CHANNELS}",
                "website": f"http://cat{number % _SITES}.example.com/",
            }
            for number in range(tokens)
        }
        mints = list(self.tokens)
        self.messages, self.demand = [], Counter()
        for number in range(events):
            # New tokens keep arriving to the end, and each is traded many times at once.
            newest = number * tokens // events
            address = mints[max(newest - chance.randrange(20) * (number % 2), 0)]
            event = {"tokenAddress": address, "approxBuyUsd": chance.randrange(1, 1000), "approxSellUsd": 1}
            self.demand.update({(address, "buy"): event["approxBuyUsd"], (address, "sell"): 1})
            message = (event, f"m{number}") if number % 3 else (event | {"eventId": f"e{number}"}, None)
            self.messages.append(message)
            if number % 10 == 0:
                self.messages.append(chance.choice(self.messages[-200:]))
        self.events = events


class Fleet:
    def __init__(self, trades, stand_in, store, settings, folder):
        self.trades, self.stand_in, self.store, self.settings = trades, stand_in, store, settings
        self.workers = []
        self.ending = ExitStack()
        self._folder = Path(folder)
        self._env = stand_in.server.env() | {
            f"TOKENTRAIL_{name.upper()}": value for name, value in settings.items()
        }

    async def add_workers(self, count):
        for _ in range(count):
            with (self._folder / f"worker{len(self.workers)}.log").open("w") as log:
                serving = ["--no-server"] if self.workers else ["--port", "0"]
                arguments = ("run", "--no-feeds", "--no-refresh", *serving)
                worker = start(*arguments, env=self._env, stderr=log, cwd=self._folder)
            self.workers.append(worker)
            self.ending.enter_context(if_we_die("kill", "-9", worker.pid))
            self.ending.callback(worker.wait)
            self.ending.callback(worker.kill)

    async def consuming(self):
        async with publishing(self.settings) as team:

            async def all_subscribed():
                assert all(worker.poll() is None for worker in self.workers), self.logs()
                return await team.consumers() == len(self.workers)

            await eventually(all_subscribed)

    async def publish(self, messages):
        """As a careful publisher does: again, until the broker confirms."""
        async with asyncio.timeout(_SETTLE_SECONDS):
            while True:
                try:
                    async with publishing(self.settings) as team:
                        return await asyncio.create_task(team.send(messages))
                except (AMQPError, ChannelInvalidStateError, OSError, EOFError):
                    await asyncio.sleep(0.3)
                except asyncio.CancelledError:
                    if asyncio.current_task().cancelling():
                        raise

    async def events_stored(self):
        return await self.store.count(FLOW_EVENTS, {})

    async def settled(self):
        unfinished = {"status": OneOf([status for status in Status if status is not Status.OK])}

        async def done():
            if await self.events_stored() < self.trades.events or await self.store.count(PENDING_LOOKUPS, {}):
                return False
            return not await self.store.count(ENTRIES, unfinished)

        try:
            await eventually(done, _SETTLE_SECONDS, pause=0.25)
        except TimeoutError:
            left = [
                (each.target, each.status, each.reason) for each in await self.store.find(ENTRIES, unfinished)
            ]
            raise AssertionError(f"{await self.events_stored()} events, {left[:5]}\n{self.logs()}") from None

    async def stop(self):
        """Once the queues are empty. A message that a worker still held would show as one left behind."""
        async with publishing(self.settings) as team:

            async def left():
                return sum([await team.depth(suffix) for suffix in ("", ".retry", ".dead")])

            async def emptied():
                return not await left()

            await eventually(emptied)
            living = [worker for worker in self.workers if worker.poll() is None]
            for worker in living:
                worker.send_signal(signal.SIGTERM)
            assert [await asyncio.to_thread(worker.wait, 60) for worker in living] == [0] * len(living)
            assert await left() == 0
        assert "Traceback" not in self.logs(), self.logs()

    def logs(self):
        lines = [line for path in self._folder.glob("worker*.log") for line in path.read_text().splitlines()]
        return "\n".join(line for line in lines if '"recorded ' not in line)[-20_000:]

    async def check(self):
        """Nothing is lost, counted twice or stored twice."""
        store, tokens = self.store, self.trades.tokens
        demand = Counter()
        for address, buy, sell in await store.values(FLOW_EVENTS, ["mint", "buy_usd", "sell_usd"], {}):
            demand.update({(address, "buy"): buy, (address, "sell"): sell})
        assert demand == self.trades.demand
        assert sorted(await store.values(TOKENS, ["mint"], {})) == [(each,) for each in sorted(tokens)]
        assert dict(await store.tally(ENTRIES, ["mint"], {"status": Status.OK})) == dict.fromkeys(tokens, 3)
        # The post, its author, the channel and the site.
        assert dict(await store.tally(LINKS, ["mint"], {})) == dict.fromkeys(tokens, 4)
        counts = {type: await store.count(table, {}) for type, table in OBJECTS.items()}
        assert counts == {"account": _AUTHORS, "venue": _CHANNELS, "content": _POSTS + _SITES}
        assert Counter(points for _, points in await store.tally(SERIES, ["object"], {})) == {
            1: _POSTS + _AUTHORS + _CHANNELS
        }

    def reads(self):
        """How many targets were read once, how many twice, and so on."""
        calls = Counter(
            (seen.host, seen.path)
            for seen in self.stand_in.server.requests
            if seen.path == "/" or seen.path.startswith(_READS)
        )
        return Counter(calls.values())


@asynccontextmanager
async def fleet_on(trades, folder, **settings):
    async with Broker(Settings(**settings)):
        pass  # The queue is there before the first message.
    with ThreadedLoopback() as server:
        stand_in = StandIn(server, delay=0.05)
        stand_in.known = trades.tokens
        stand_in.posts = {
            str(id): x_post(id, x_user(f"cat{id % _AUTHORS}")) for id in range(1000, 1000 + _POSTS)
        }
        async with open_store(Settings(db=settings["db"]), create=True) as store:
            fleet = Fleet(trades, stand_in, store, settings, folder)
            with fleet.ending:
                yield fleet


async def run_with_faults(fleet, replica_set, redis, rabbit, rounds):
    """Each fault strikes while a share of the events is being worked off. Yields what was done, and when."""

    async def kill_a_worker():
        next(worker for worker in fleet.workers if worker.poll() is None).kill()
        await fleet.add_workers(1)

    faults = {
        "killed a worker": kill_a_worker,
        "restarted Redis": lambda: asyncio.to_thread(redis.restart),
        "restarted RabbitMQ": lambda: asyncio.to_thread(rabbit.restart),
        "stepped down the primary": lambda: asyncio.to_thread(replica_set.step_down),
    }
    await fleet.add_workers(3)
    await fleet.consuming()
    messages, began = fleet.trades.messages, time.monotonic()
    share = -(-len(messages) // (len(faults) * rounds))
    for number, (name, strike) in enumerate([*faults.items()] * rounds):
        part, before = (
            messages[number * share : (number + 1) * share],
            len(set(map(repr, messages[: number * share]))),
        )
        sending = asyncio.create_task(fleet.publish(part))

        async def under_way(mark=before + share // 20):
            return await fleet.events_stored() > mark

        await eventually(under_way, _SETTLE_SECONDS, pause=0.02)
        stored = await fleet.events_stored()
        await strike()
        await sending
        yield name, stored, time.monotonic() - began
    await fleet.settled()
    await fleet.stop()
