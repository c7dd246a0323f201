"""The made-up world in a process of its own, with a live feed, faults on demand, and a ledger of what it answered.

    python -m benchmarks.providers

It prints the settings that point tokentrail at it, and ends when its standard input closes.
"""

import asyncio
import json
import random
import resource
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import trustme
from aiohttp import web

from tests.support.stand_in import mint
from tests.support.world import SERIAL, World, metadata_uri, service_of

FAULTS = ("hang", "drip", "429", "500", "503", "garbage", "wrong shape", "broken off")
_LIFETIME_SECONDS = 3 * 3600
_RECENT = 30
_PUMPPORTAL_SHARE = 0.22
_ABOUT_TOKENS = ("ipfs", "jupiter", "solana", "dexscreener", "rdap", "urlscan")


def is_gone(id):
    return any(int(serial) % 20 == 0 for serial in SERIAL.findall(id))


class Stage:
    def __init__(self):
        self.plan = {"delay": 0, "rate": 0, "faults": 0, "broken": {}, "gone": False}
        """`faults` is the share of requests that meet one; `broken` gives a service one fault every time."""
        self.world = World(lambda id: self.plan["gone"] and is_gone(id))
        self.arrivals, self.answers = defaultdict(list), defaultdict(Counter)
        self.faults, self.launched, self.sockets = Counter(), {}, set()
        self.pages, self.asked = Counter(), Counter()
        self._chance = random.Random(3)

    async def handle(self, request):
        service = service_of(request)
        if service == "_":
            return web.json_response(await getattr(self, "on_" + request.path[3:])(await request.json()))
        if service == "pumpportal":
            return await self._feed(request)
        if service == "solana_ws":
            return await self.world.node.socket(request)
        self.arrivals[service].append(time.monotonic())
        self.asked[service, f"{request.host}{request.path_qs} {await request.text()}"] += 1
        if service == "web":
            self.pages["page" if "text/html" in request.headers.get("Accept", "") else "other"] += 1
        fault = self.plan["broken"].get(service)
        if self._chance.random() < self.plan["faults"]:
            fault = self._chance.choice(FAULTS)
        if not service.startswith(_ABOUT_TOKENS) and not request.path.endswith("feed.xml"):
            for serial in set(SERIAL.findall(f"{request.host} {request.path_qs} {await request.text()}")):
                self.answers[serial][fault or "true"] += 1
        await asyncio.sleep(self.plan["delay"])
        if fault:
            self.faults[fault] += 1
            return await self._misbehave(request, fault)
        return await self.world.answer(request)

    async def _misbehave(self, request, fault):
        if fault.isdigit():
            return web.Response(status=int(fault), headers={"Retry-After": "2"})
        if fault == "garbage":
            return web.Response(body=self._chance.randbytes(self._chance.choice((0, 300, 200_000))))
        if fault == "wrong shape":
            return web.json_response(self._chance.choice((None, 7, {"status": 1, "user": [], "data": 3})))
        if fault == "hang":
            await asyncio.sleep(300)
        reply = web.StreamResponse(headers={"Content-Length": "5000"})
        await reply.prepare(request)
        with suppress(ConnectionError):
            for _ in range(600 if fault == "drip" else 1):
                await reply.write(b" ")
                await asyncio.sleep(0.5 if fault == "drip" else 0)
        if request.transport:
            request.transport.abort()
        return reply

    async def _feed(self, request):
        feed = web.WebSocketResponse()
        await feed.prepare(request)
        await feed.receive()
        self.sockets.add(feed)
        try:
            await feed.receive()
        finally:
            self.sockets.discard(feed)
        return feed

    async def launch_at_rate(self):
        owed, before = 0.0, time.monotonic()
        while True:
            await asyncio.sleep(0.01)
            at = time.monotonic()
            owed, before = owed + (at - before) * self.plan["rate"], at
            for _ in range(int(owed)):
                owed -= 1
                await self.on_launch(None)

    async def on_launch(self, links):
        name = f"launch {len(self.launched)}"
        new, creator = mint(name), mint(self._chance.randrange(5000))
        if links:
            self.world.links[new] = links
        self.world.recent = [*self.world.recent[1 - _RECENT :], new]
        frame = {"txType": "create", "mint": new, "name": "Cat", "uri": metadata_uri(new)}
        self.launched[new] = time.time()
        self.world.node.launch(name, user=creator)
        for feed in list(self.sockets) if self._chance.random() < _PUMPPORTAL_SHARE else ():
            with suppress(ConnectionError):
                await feed.send_json(frame | {"traderPublicKey": creator})
        return new, self.launched[new]

    async def on_plan(self, changes):
        self.plan |= changes

    async def on_listeners(self, _):
        return len(self.sockets) * self.world.node.subscribed()

    async def on_ledger(self, _):
        requests = {service: len(times) for service, times in sorted(self.arrivals.items())}
        return {"requests": requests, "pages": self.pages, "faults": self.faults} | {
            "answers": self.answers,
            "launched": self.launched,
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


def _tls_for_any_name(authority):
    @lru_cache(256)
    def context_of(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with suppress(ValueError):
            authority.issue_cert(name or "127.0.0.1").configure_cert(context)
        return context

    first = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    first.sni_callback = lambda connection, name, _: setattr(connection, "context", context_of(name))
    return first


async def _accept(listener, server, tls):
    """Every name resolves to one port, so the first byte tells https from http."""
    loop = asyncio.get_running_loop()

    async def serve(connection):
        readable = asyncio.Event()
        loop.add_reader(connection.fileno(), readable.set)
        await readable.wait()
        loop.remove_reader(connection.fileno())
        try:
            secure = connection.recv(1, socket.MSG_PEEK) == b"\x16"
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await loop.connect_accepted_socket(server, connection, ssl=tls if secure else None)
        except OSError:
            connection.close()

    async with asyncio.TaskGroup() as tasks:
        while True:
            tasks.create_task(serve((await loop.sock_accept(listener))[0]))


async def _serve(folder):
    stage, authority = Stage(), trustme.CA()
    stage.world.recent = [mint("before the start")]
    stage.world.node.begin(time.time() - 7200)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    listener.setblocking(False)
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    server = web.Server(stage.handle, access_log=None, handler_cancellation=True, max_line_size=65_536)
    tasks = [asyncio.create_task(_accept(listener, server, _tls_for_any_name(authority)))]
    tasks.append(asyncio.create_task(stage.launch_at_rate()))
    settings = {"endpoints": {"*": f"http://{address}"}, "resolve": {"*": address}, "allow_private": True}
    print(json.dumps(variables(settings) | {"SSL_CERT_FILE": str(folder / "authority.pem")}), flush=True)
    closed = asyncio.Event()
    asyncio.get_running_loop().add_reader(0, closed.set)
    await asyncio.wait_for(closed.wait(), _LIFETIME_SECONDS)


def variables(settings):
    return {
        f"TOKENTRAIL_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
    }


class Providers:
    def __init__(self, env):
        self._env = env
        self._url = json.loads(env["TOKENTRAIL_ENDPOINTS"])["*"]

    def env(self, *, real_limits=False, **settings):
        return self._env | variables(({} if real_limits else {"rate_limits": {"*": "off"}}) | settings)

    def ask(self, what, value=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self._url}/_/{what}", json.dumps(value).encode(), timeout=120) as reply:
            return json.load(reply)

    def plan(self, **changes):
        self.ask("plan", changes)


@contextmanager
def providers(**plan):
    command, root = [sys.executable, "-m", "benchmarks.providers"], Path(__file__).parent.parent
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root) as process:
        made = Providers(json.loads(process.stdout.readline()))
        made.plan(**plan)
        yield made


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(_serve(Path(temporary)))
