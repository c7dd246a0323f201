"""The made-up world as a day goes by: launches, feeds, a Telegram chat, faults, and a ledger of what is true.

`Stage.answer` is an aiohttp handler for every path. Tests put it on a `Loopback`, benchmarks in a process of its own.
"""

import asyncio
import random
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress

from aiohttp import web

from tests.support.creators import Creators
from tests.support.faults import LIMITS, NETWORK_FAULTS, OUTAGES, habit, misbehave
from tests.support.solana_node import DBC, LAUNCHLAB
from tests.support.stand_in import mint
from tests.support.telegram import FakeTelegram
from tests.support.world import SERIAL, World, metadata_uri, service_of

POLITE = {
    "delay": 0,
    "rate": 0,  # Launches a second.
    "trades": 0,  # A second, on DBC and LaunchLab, whose launches a node gives only among them.
    "faults": 0,  # The share of requests that meet a network fault.
    "broken": {},  # By service, a fault that it has every time.
    "real": False,  # Limits, habits, creators who lie, and links that are dead or get deleted.
    "outage_every": 0,  # Seconds. An outage takes a third of them.
    "deleted_after": 120,  # Seconds from a link's first use.
}
REAL_DAY = {"delay": 0.1, "faults": 0.05, "real": True, "outage_every": 120}
BOT_CHAT, ALERT_CHAT = 1001, 1002
QUOTE_COIN = mint("a quote coin")
_PUMPPORTAL_SHARE = 0.22
_JUPITER_LAG_SECONDS = 5
_IMAGE_BYTES = 270_000
_IN_USE_SECONDS = 21
"""A request may take 15 seconds, and its connection is then kept for 4 more."""
_ABOUT_TOKENS = ("ipfs", "jupiter", "solana", "dexscreener", "rdap", "urlscan")


class Stage:
    def __init__(self):
        self.plan = dict(POLITE)
        self.world = World(self._is_gone)
        self.launched, self.graduated, self.gone_at = {}, {}, {}
        self.arrivals, self.answers = defaultdict(list), defaultdict(Counter)
        self.faults, self.pages, self.asked = Counter(), Counter(), Counter()
        self._creators, self._chance = Creators(self.world), random.Random(3)
        self._feeds, self._outage, self._names = set(), {}, {}
        self._last_request, self._held_open = {}, set()
        self._bot_methods, self._pasted = {}, {}
        self.telegram = FakeTelegram(self)
        self.telegram.poll_seconds = 10
        self.world.recent = [mint("before the start")]
        self.world.links[mint("before the start")] = {}
        self.world.node.begin(time.time() - 7200)

    def handle(self, path, handler):
        self._bot_methods[path] = handler

    def _is_gone(self, id):
        return any(self.gone_at.get(serial, float("inf")) <= time.time() for serial in SERIAL.findall(id))

    # Requests

    async def answer(self, request):
        service = service_of(request)
        if service == "_":
            return web.json_response(await getattr(self, "on_" + request.path[3:])(await request.json()))
        port = request.transport.get_extra_info("peername")[1]
        self._last_request[port] = time.monotonic()
        fault = self.plan["broken"].get(service) or self._outage.get(service)
        if service in ("pumpportal", "solana_ws"):
            self.arrivals[service].append(time.monotonic())
            if fault:
                return web.Response(status=503)
            self._held_open.add(port)
            try:
                return await (self._feed if service == "pumpportal" else self.world.node.socket)(request)
            finally:
                self._held_open.discard(port)
        body = await request.text()
        counted = f"{service} {(await request.json())['method']}" if service == "solana_rpc" else service
        times = self.arrivals[counted]
        times.append(time.monotonic())
        if service == "telegram-bot":
            return await self._bot_methods[request.path](request)
        self.asked[service, f"{request.host}{request.path_qs} {body}"] += 1
        if service == "web":
            self.pages["page" if "text/html" in request.headers.get("Accept", "") else "other"] += 1
        if self.plan["real"]:
            most, seconds = LIMITS.get(counted, (len(times), 1))
            if len(times) - bisect_left(times, times[-1] - seconds) > most and service != "solana_rpc":
                fault = "429"
            fault = fault or habit(service, request, time.monotonic(), self._chance)
        if not fault and self._chance.random() < self.plan["faults"]:
            fault = self._chance.choice(NETWORK_FAULTS)
        if not service.startswith(_ABOUT_TOKENS) and not request.path.endswith("feed.xml"):
            for serial in set(SERIAL.findall(f"{request.host} {request.path_qs} {body}")):
                self.answers[serial][fault or "true"] += 1
        await asyncio.sleep(self.plan["delay"])
        if fault:
            self.faults[fault] += 1
            return await misbehave(request, fault, self._chance)
        reply = await self.world.answer(request)
        if self.plan["real"] and service.startswith("ipfs") and reply.content_type == "image/png":
            reply.body = reply.body.ljust(_IMAGE_BYTES, b"\0")
        return reply

    async def _feed(self, request):
        feed = web.WebSocketResponse()
        await feed.prepare(request)
        await feed.receive()
        self._feeds.add(feed)
        try:
            await feed.receive()
        finally:
            self._feeds.discard(feed)
        return feed

    # Time

    async def run(self):
        await asyncio.gather(self._launch_at_rate(), self._trade(), self._have_outages(), self._chat())

    async def _launch_at_rate(self):
        due = time.monotonic()
        while True:
            rate = self.plan["rate"]
            due = due + self._chance.expovariate(rate) if rate else time.monotonic() + 0.05
            await asyncio.sleep(due - time.monotonic())
            if rate and self.plan["rate"]:
                await self.on_launch(None)

    async def _trade(self):
        while True:
            await asyncio.sleep(1)
            for _ in range(self.plan["trades"]):
                self.world.node.trade(program=self._chance.choices((DBC, LAUNCHLAB), (7.5, 1.5))[0])

    async def _have_outages(self):
        turn = 0
        while True:
            every = self.plan["outage_every"]
            await asyncio.sleep(every * 2 / 3 or 0.1)
            if every and self.plan["outage_every"]:
                self._outage, turn = OUTAGES[turn % len(OUTAGES)], turn + 1
                if "solana_ws" in self._outage:
                    self.world.node.drop()
                    await asyncio.gather(*(feed.close() for feed in list(self._feeds)))
                await asyncio.sleep(every / 3)
                self._outage = {}

    async def _chat(self):
        while True:
            await asyncio.sleep(15)
            if self.plan["real"] and self.plan["rate"] and self.launched:
                pasted = self._chance.choice(list(self.launched)[-100:])
                self._pasted[self.telegram.say(BOT_CHAT, pasted)] = pasted
                if self._chance.random() < 0.1:
                    self.telegram.send_faults.append((429, {"retry_after": 3}))

    def _launch(self, at, links=None, launchpad="pump"):
        chance, node, real = self._chance, self.world.node, self.plan["real"]
        new, creator = mint(name := f"launch {len(self.launched)}"), mint(chance.randrange(5000))
        if links is not None:
            self.world.links[new] = links
        elif real:
            self._creators.launch(new)
        for serial in SERIAL.findall(str(self.world.links.get(new))) if real else ():
            # One link in twenty is dead from the start, and one in ten is deleted soon.
            if (fate := int(serial) % 20) < 3:
                self.gone_at.setdefault(serial, at + self.plan["deleted_after"] if fate else 0)
        self.launched[new], self._names[new] = at, (name, launchpad)
        self.world.created[new] = at, creator
        node.launch(name, at, launchpad, user=creator, cut=real and chance.random() < 0.02)
        if real and chance.random() < 0.1:
            node.launch(f"failed {name}", at, failed=True)
        if real and chance.random() < 0.02:
            graduate = chance.choice(list(self.launched))
            if graduate not in self.graduated and self._names[graduate][1] == "pump":
                self.graduated[graduate] = at
                node.graduate(self._names[graduate][0], at)
        return new, creator

    def _list_on_jupiter(self, new):
        self.world.recent = [*self.world.recent[-29:], new]

    # What a test or benchmark asks for

    async def on_launch(self, links):
        chance, real = self._chance, self.plan["real"]
        launchpad = chance.choices(("pump", "launchlab", "dbc"), (85, 8, 7))[0] if real else "pump"
        new, creator = self._launch(time.time(), links, launchpad)
        asyncio.get_running_loop().call_later(_JUPITER_LAG_SECONDS, self._list_on_jupiter, new)
        frame = {"txType": "create", "name": "Cat", "traderPublicKey": creator}
        frames = [frame | {"mint": new, "uri": metadata_uri(new)}] * (chance.random() < _PUMPPORTAL_SHARE)
        frames += [frame | {"mint": QUOTE_COIN}] * (real and chance.random() < 0.05)
        for feed in list(self._feeds):
            with suppress(ConnectionError):
                for each in frames:
                    await feed.send_json(each)
        return new, self.launched[new]

    async def on_history(self, span):
        """Launches of the last so many seconds, at a rate. Ask before any other launch."""
        seconds, rate = span
        began = time.time() - seconds
        for n in range(int(seconds * rate)):
            self._launch(began + n / rate)

    async def on_plan(self, changes):
        self.plan |= changes
        node = self.world.node
        node.skip, node.method_limit = (0.01, 10) if self.plan["real"] else (0, None)

    async def on_listeners(self, _):
        return len(self._feeds) * self.world.node.subscribed()

    async def on_in_use(self, _):
        """The clients' ports of the connections that have a reason to be open."""
        since = time.monotonic() - _IN_USE_SECONDS
        self._last_request = {port: at for port, at in self._last_request.items() if at > since}
        return [*self._held_open, *self._last_request]

    async def on_ledger(self, _):
        world, sent = self.world, self.telegram.sent
        answered = {each["reply_parameters"]["message_id"] for each in sent if each["chat_id"] == BOT_CHAT}
        return {
            "requests": {service: len(times) for service, times in sorted(self.arrivals.items())},
            "pages": self.pages,
            "faults": self.faults,
            "answers": self.answers,
            "launched": self.launched,
            "launchpads": {each: launchpad for each, (_, launchpad) in self._names.items()},
            "graduated": self.graduated,
            "listed": [mint("before the start")],
            "gone_at": self.gone_at,
            "links": world.links,
            "shown": world.shown,
            "bad_files": world.bad_files,
            "pasted": len(self._pasted),
            "unanswered": [pasted for id, pasted in self._pasted.items() if id not in answered],
            "alerts": sum(each["chat_id"] != BOT_CHAT for each in sent),
            "telegram_rules_broken": self.telegram.broken_rules,
        }

    async def on_repeats(self, _):
        """For each service, how many requests were just like an earlier one, and the commonest."""
        repeats = {}
        for (service, what), count in self.asked.most_common():
            if count > 1:
                repeats.setdefault(service, [0, what[:100]])[0] += count - 1
        return repeats

    async def on_fullest(self, windows):
        """For each service, the most requests that came within any stretch of so many seconds."""
        return {
            service: max(bisect_left(times, at + windows[service]) - n for n, at in enumerate(times))
            for service, times in self.arrivals.items()
            if service in windows
        }
