"""The made-up providers (`tests.support.stage`) in a process of their own.

    python -m benchmarks.providers

It prints the settings that point tokentrail at it, and ends when its standard input closes.
"""

import asyncio
import json
import resource
import socket
import ssl
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import trustme
from aiohttp import web

from tests.support.stage import Stage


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
    authority.cert_pem.write_to_path(folder / "authority.pem")
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    listener.setblocking(False)
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    server = web.Server(stage.answer, access_log=None, handler_cancellation=True, max_line_size=65_536)
    tasks = [asyncio.create_task(_accept(listener, server, _tls_for_any_name(authority)))]
    tasks.append(asyncio.create_task(stage.run()))
    settings = {"endpoints": {"*": f"http://{address}"}, "resolve": {"*": address}, "allow_private": True}
    print(json.dumps(variables(settings) | {"SSL_CERT_FILE": str(folder / "authority.pem")}), flush=True)
    closed = asyncio.Event()
    asyncio.get_running_loop().add_reader(0, closed.set)
    tasks.append(asyncio.create_task(closed.wait()))
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    done.pop().result()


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
