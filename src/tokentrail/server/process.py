"""The HTTP process: `python -m tokentrail.server.process LISTENER_FD CHANNEL_FD`."""

import asyncio
import gc
import logging
import os
import socket
import sys
from ipaddress import ip_address

import msgspec
import uvloop
from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from tokentrail.app import open_store
from tokentrail.model.errors import StoreError
from tokentrail.server.channel import Channel
from tokentrail.server.connections import ConnectionLimit
from tokentrail.server.dashboard.rendering import compile_templates
from tokentrail.server.queries import TopQuery
from tokentrail.server.routes import build
from tokentrail.server.state import State
from tokentrail.settings import Settings

_SWITCH_SECONDS = 0.0005
"""A page gets the GIL back this soon from a thread that is counting."""
_LONGEST_ADDRESS = 65_536
"""Room for the longest query that is allowed, with every character percent-encoded."""
log = logging.getLogger(__name__)


class _ToRecorder(logging.Handler):
    """The recorder's process owns the terminal and the log's format."""

    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._loop = asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        # A malformed request is its sender's trouble, and its text may hold the token.
        if not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)):
            text = self.format(record).encode(errors="replace")
            self._loop.call_soon_threadsafe(self._channel.tell, "log", text)


async def _serve(settings: Settings, listener: socket.socket, channel: Channel) -> None:
    async with open_store(settings) as store:
        state = State(settings, store, channel)
        app = build(state, on_loopback=ip_address(listener.getsockname()[0]).is_loopback)
        limit = ConnectionLimit()
        app.middlewares.insert(0, limit.middleware)
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,
            auto_decompress=False,
            max_line_size=_LONGEST_ADDRESS,
        )
        await runner.setup()
        compile_templates()
        state.aggregates.start("status", state.count_status)
        state.aggregates.start(TopQuery(), TopQuery().count)
        gc.freeze()
        assert runner.server
        await limit.serve(runner.server, listener)


async def _main(listener: socket.socket, end: socket.socket) -> None:
    channel = await Channel.over(end)
    logging.basicConfig(level=logging.ERROR, format="%(message)s", handlers=[_ToRecorder(channel)])

    async def serve(body: bytes) -> None:
        try:
            await _serve(msgspec.json.decode(body, type=Settings), listener, channel)
        except Exception as fault:
            log.error("cannot serve: %s", fault, exc_info=not isinstance(fault, StoreError))
            asyncio.get_running_loop().call_later(0.1, os._exit, 1)

    await channel.listen({"serve": serve})
    # At once: a thread may be in the middle of a long count, and the port must come free.
    os._exit(0)


if __name__ == "__main__":
    sys.setswitchinterval(_SWITCH_SECONDS)
    uvloop.run(_main(*(socket.socket(fileno=int(number)) for number in sys.argv[1:3])))
