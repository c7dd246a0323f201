"""Starts and stops the HTTP interface.

It runs in a child process. SQLite gives up the GIL at every row, so on a thread beside a busy recorder a
page would wait out one time slice per row, and on the recorder's own loop each would stall the other.
"""

from __future__ import annotations

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from ipaddress import ip_address
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec
from aiohttp import web

from tokentrail.app import App, open_store
from tokentrail.model.errors import TokentrailError, UsageError
from tokentrail.server.commands import Commands
from tokentrail.settings import Settings

if TYPE_CHECKING:
    from tokentrail.service.service import RecordingService

_RESTART_SECONDS = 2
log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(
    settings: Settings, app: App | None = None, service: RecordingService | None = None
) -> AsyncIterator[str]:
    """Yields the base URL. The port is open by then: a request that comes early waits for its answer."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        if app is None:
            async with open_store(settings, create=True):
                pass
        commands = Commands(settings, app, service, await stack.enter_async_context(AsyncExitStack()))
        runner = web.AppRunner(commands.application(), access_log=None, shutdown_timeout=0.1)
        # Only this user can enter the folder, so the socket needs no token.
        path = f"{stack.enter_context(TemporaryDirectory(prefix='tokentrail-'))}/socket"
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.UnixSite(runner, path).start()
        keeper = asyncio.create_task(_keep_serving(settings, listener, path))
        try:
            yield _base_url(listener)
        finally:
            keeper.cancel()
            with suppress(asyncio.CancelledError):
                await keeper


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host.strip("[]"), settings.port
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not ip_address(address[0]).is_loopback and not settings.api_token:
            raise UsageError(f"{host} is open to other machines: set TOKENTRAIL_API_TOKEN to serve there")
        return socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as fault:
        reason = str(getattr(fault, "strerror", fault)).partition(" (while")[0]
        raise TokentrailError(f"cannot serve on {host}:{port}: {reason}. See --host and --port") from None


def _base_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _keep_serving(settings: Settings, listener: socket.socket, path: str) -> None:
    while True:
        try:
            await _serve_once(settings, listener, path)
            log.error("the HTTP process ended, and is started again")
        except OSError as fault:
            log.error("the HTTP process cannot start, and is tried again: %s", fault)
        await asyncio.sleep(_RESTART_SECONDS)


async def _serve_once(settings: Settings, listener: socket.socket, path: str) -> None:
    command = [sys.executable, "-P", "-m", "tokentrail.server.process", str(listener.fileno()), path]
    # In a session of its own, so that Ctrl-C reaches only the recorder.
    with Popen(  # noqa: ASYNC220
        command, pass_fds=[listener.fileno()], stdin=PIPE, stdout=DEVNULL, start_new_session=True
    ) as child:
        try:
            assert child.stdin
            # Settings hold keys, so they do not go in the arguments.
            child.stdin.write(msgspec.json.encode(settings) + b"\n")
            child.stdin.flush()
            await asyncio.to_thread(child.wait)
        finally:
            # It only reads, so there is nothing to drain.
            child.kill()
