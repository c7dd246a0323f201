"""The HTTP process: `python -m tokentrail.server.process LISTENER_FD RECORDER_SOCKET`.

Settings come as one line on standard input, and the process exits when that input closes.
"""

import asyncio
import gc
import logging
import os
import socket
import sys
import threading
from ipaddress import ip_address

import msgspec
import uvloop
from aiohttp import ClientSession, ClientTimeout, UnixConnector, web
from aiohttp.http_exceptions import HttpProcessingError

from tokentrail.app import open_store
from tokentrail.memory import keep_releasing_memory
from tokentrail.model.errors import StoreError
from tokentrail.server.connections import ConnectionLimit
from tokentrail.server.dashboard.rendering import compile_templates
from tokentrail.server.routes import build
from tokentrail.server.state import RecorderClient, State
from tokentrail.settings import Settings

_SWITCH_SECONDS = 0.0005
"""A page gets the GIL back this soon from a thread that is counting."""
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""An answer makes thousands of rows, which go with it. At 700, the collector searches them again and again."""
_LONGEST_ADDRESS = 65_536
"""Limit: the bytes in a request's URL. A longer URL gets 400.

Room for the longest query that is allowed, with every character percent-encoded.
"""
log = logging.getLogger(__name__)


class _ToRecorder(logging.Handler):
    """The recorder's process owns the terminal and the log's format."""

    def __init__(self, recorder: RecorderClient) -> None:
        super().__init__()
        self._recorder = recorder
        self._loop = asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        # A malformed request is its sender's trouble, and its text may hold the token.
        if not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)):
            text = self.format(record).encode(errors="replace")
            asyncio.run_coroutine_threadsafe(self._recorder.call("log", text), self._loop)


async def _serve(settings: Settings, listener: socket.socket, recorder: RecorderClient) -> None:
    async with open_store(settings) as store:
        state = State(settings, store, recorder)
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
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        assert runner.server
        await asyncio.gather(limit.serve(runner.server, listener), keep_releasing_memory(store.empty_cache))


async def _main(settings: Settings, listener: socket.socket, path: str) -> None:
    async with ClientSession(connector=UnixConnector(path, limit=0), timeout=ClientTimeout()) as session:
        recorder = RecorderClient(session)
        logging.basicConfig(level=logging.ERROR, format="%(message)s", handlers=[_ToRecorder(recorder)])
        try:
            await _serve(settings, listener, recorder)
        except Exception as fault:
            log.error("cannot serve: %s", fault, exc_info=not isinstance(fault, StoreError))
            await asyncio.sleep(0.5)  # For the message to leave.
            os._exit(1)


def _exit_with_recorder() -> None:
    os.read(0, 1)
    # At once: a thread may be in the middle of a long count, and the port must come free.
    os._exit(0)


if __name__ == "__main__":
    sys.setswitchinterval(_SWITCH_SECONDS)
    if line := sys.stdin.buffer.readline():
        threading.Thread(target=_exit_with_recorder, daemon=True).start()
        given = msgspec.json.decode(line, type=Settings)
        uvloop.run(_main(given, socket.socket(fileno=int(sys.argv[1])), sys.argv[2]))
