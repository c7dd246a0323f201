"""Bounds the open connections, so that idle or half-sent requests cannot use up the process's files."""

import asyncio
import socket
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from tokentrail.net.process_limits import open_files

_MOST_CONNECTIONS = 2048


class ConnectionLimit:
    """At the limit, a new connection takes the place of the one that has been idle for longest."""

    def __init__(self) -> None:
        self._most = min(open_files() // 2, _MOST_CONNECTIONS)
        self._idle: dict[web.RequestHandler, None] = {}
        self._busy = 0

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._idle.pop(request.protocol, None)
        self._busy += 1
        try:
            return await handler(request)
        finally:
            self._busy -= 1
            self._idle[request.protocol] = None

    async def serve(self, server: web.Server, listener: socket.socket) -> None:
        """Accepts one connection at a time, so that a burst cannot pass the limit."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            with suppress(OSError):
                connection, _ = await loop.sock_accept(listener)
                while self._idle and len(self._idle) + self._busy >= self._most:
                    del self._idle[oldest := next(iter(self._idle))]
                    if oldest.transport:
                        oldest.transport.abort()
                self._idle[protocol := server()] = None
                await loop.connect_accepted_socket(lambda: protocol, connection)
                continue
            await asyncio.sleep(0.05)
