"""`tokentrail run` against a made-up chain, while sockets drop, the node throttles and the recorder is killed."""

import asyncio
import random
import time
from contextlib import suppress

from aiohttp import web

from tests.support.command import start
from tests.support.loopback import Loopback
from tests.support.solana_node import SolanaNode
from tokentrail.app import open_store
from tokentrail.index.as_of import AsOf
from tokentrail.model.times import from_ms, now
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.settings import Settings
from tokentrail.store.tables import TOKENS

RATE = 10 * 50_000 / 86_400
"""Launches a second: ten times a real day's."""
_PUMPPORTAL_SHARE = 0.22


class Simulation:
    def __init__(self, folder, seed=1):
        self.node, self._chance = SolanaNode(seed), random.Random(seed)
        self._folder, self._settings = folder, Settings(db=str(folder / "trail.db"))
        self._portals, self._server = set(), Loopback()
        self.process, self.lacked_at_kills = None, []

    async def __aenter__(self):
        await self._server.__aenter__()
        self.node.serve(self._server)
        self._server.handle("/pumpportal*", self._portal)
        self._server.reply("/ipfs/*", {"name": "Cat"})
        self._server.reply("/jupiter/*", [])
        return self

    async def __aexit__(self, *_):
        self._kill()
        await self._server.__aexit__()

    async def play(self, seconds, speed, kills, drops):
        """So many seconds of the chain, ending about now."""
        origin = time.time() - seconds + seconds / speed
        self.node.begin(origin - 7200)
        self.node.throttle = 0.02
        faults = [self._kill_and_check] * kills + [self._drop] * drops
        self._chance.shuffle(faults)
        due = [seconds * (n + 1) / (len(faults) + 1) for n in range(len(faults))]
        await self._start()
        began, at, running = time.monotonic(), 0.0, None
        while (at := at + self._chance.expovariate(RATE)) < seconds or faults or not running.done():
            await asyncio.sleep(began + at / speed - time.monotonic())
            await self._launch(origin + at)
            if faults and at >= due[-len(faults)] and (running is None or running.done()):
                running = asyncio.create_task(faults.pop()())
                running.add_done_callback(lambda task: task.result())
        self._at = origin + at

    async def settle(self, seconds):
        """Launches go on slowly until all that was played is covered. Gives the launches that were played."""
        played, give_up_at, at = self.node.launches, time.monotonic() + seconds, self._at
        while time.monotonic() < give_up_at:
            await asyncio.sleep(0.5)
            self.node.launch(f"later {at}", at := at + 1)
            async with open_store(self._settings) as store:
                history = await load_coverage(store, now())
            first, last = (from_ms(each.at * 1000) for each in (played[0], played[-1]))
            if history.unbroken(first, last, AsOf(), launchpad="pump"):
                break
        self._at = at
        return played

    async def latencies(self, count):
        """Seconds from a frame being sent to its token being readable, at `RATE` and with no faults."""
        self.node.throttle = 0

        async def timed(sent):
            while not await store.get(TOKENS, sent.mint):
                await asyncio.sleep(0.002)
            return time.time() - sent.sent_at

        async with open_store(self._settings) as store, asyncio.TaskGroup() as tasks:
            waits = []
            for n in range(count):
                await asyncio.sleep(self._chance.expovariate(RATE))
                waits.append(
                    tasks.create_task(timed(self.node.launch(f"timed {n}", max(time.time(), self._at))))
                )
        return sorted(each.result() for each in waits)

    async def compare(self, launches):
        """The stored tokens by mint, the launches that are not stored, and those of them outside every gap."""
        async with open_store(self._settings) as store:
            # Long enough after for a killed feed's last word to have run out.
            history = await load_coverage(store, from_ms((time.time() + 3600) * 1000))
            tokens = {token.mint: token async for rows in store.scan(TOKENS, {}) for token in rows}
        lacking = [each for each in launches if each.mint not in tokens]
        lost = [
            each
            for each in lacking
            if history.unbroken(*[from_ms(each.at * 1000)] * 2, AsOf(), launchpad=each.launchpad)
        ]
        return tokens, lacking, lost

    async def _launch(self, at):
        name, roll = f"launch {len(self.node.transactions)}", self._chance.random()
        if roll < 0.07:
            self.node.launch(f"failed {name}", at, failed=True)
        if roll < 0.2:
            self.node.trade(at)
        launchpad = self._chance.choices(["pump", "dbc", "launchlab"], [94, 5, 1])[0]
        sent = self.node.launch(name, at, launchpad, cut=self._chance.random() < 0.01)
        if launchpad == "pump" and self._chance.random() < _PUMPPORTAL_SHARE:
            for socket in list(self._portals):
                with suppress(ConnectionError):
                    await socket.send_json({"txType": "create", "mint": sent.mint, "uri": sent.uri})

    async def _portal(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self._portals.add(socket)
        try:
            async for _ in socket:
                pass
        finally:
            self._portals.discard(socket)
        return socket

    async def _start(self):
        with (self._folder / "log").open("a") as log:
            arguments = ("run", "--no-server", "--no-refresh", "--db", self._settings.db)
            self.process = start(*arguments, env=self._server.env(), stderr=log)
        await self._connected()

    async def _connected(self):
        while not self.node.subscribed():
            assert self.process.poll() is None, (self._folder / "log").read_text()[-3000:]
            await asyncio.sleep(0.05)

    def _kill(self):
        self.process.kill()
        self.process.wait()
        self.node.drop()

    async def _drop(self):
        self.node.drop()
        await self._connected()

    async def _kill_and_check(self):
        self._kill()
        _, lacking, lost = await self.compare(self.node.launches)
        self.lacked_at_kills.append((len(lacking), len(lost)))
        await self._start()


def wrongly_stored(launches, tokens):
    """The pump.fun launches that are absent, or not at the chain's time and slot."""
    return [
        each
        for each in launches
        if each.launchpad == "pump"
        and not (
            (token := tokens.get(each.mint))
            and (token.launched_at, token.slot, token.signature)
            == (from_ms(each.at * 1000), each.slot, each.signature)
        )
    ]
