"""Sends requests over the network, within the limits on connections, rate and budget, and archives them."""

from collections.abc import Mapping

from aiohttp import ClientWebSocketResponse

from tokentrail.model.errors import OutageError, ReadError
from tokentrail.model.times import Clock
from tokentrail.net.archive import Archive
from tokentrail.net.endpoints import Hop
from tokentrail.net.messages import Reply, Request, Service
from tokentrail.net.permits import Permits
from tokentrail.net.priority import request_priority
from tokentrail.net.process_limits import Slots, open_files
from tokentrail.net.provider_health import Monitor
from tokentrail.net.sender import Sender
from tokentrail.net.transport import Transport
from tokentrail.settings import Settings

_TURNED_AWAY = frozenset({401, 402, 403, 429})
"""No work was begun, so none is billed."""
_SERVICE_SLOTS = 8
"""A service takes this many times a site's connections: its rate limit is what protects it."""


class LiveSender(Sender):
    def __init__(
        self,
        settings: Settings,
        transport: Transport,
        archive: Archive | None,
        permits: Permits,
        monitors: Mapping[str, Monitor],
        clock: Clock,
    ) -> None:
        self.archive = archive
        self._settings = settings
        self._transport = transport
        self._permits = permits
        self._monitors = monitors
        self._clock = clock
        self._slots = Slots()
        # The store, the archive and imports need files too, however many sites and services hang.
        self._site_slots, self._service_slots = max(open_files() // 4, 1), max(open_files() // 16, 1)

    async def send(self, request: Request, hop: Hop, seconds: float, *, first: bool) -> Reply | ReadError:
        service = request.service if first or hop.endpoint else None
        line, size = hop.host, self._settings.connections_per_host
        if service:
            self._permits.require_usable(service)
            line, size = service.name, min(service.connections or size * _SERVICE_SLOTS, self._service_slots)
            if self._monitors[line].hanging and self._slots.busy(line):
                raise OutageError(f"{line} is not answering", retry_after=seconds)
        lines = [(line, size)] if service else [(line, size), ("any site", self._site_slots)]
        entered, permits, sent, answered = [], [], False, False
        try:
            for line, size in lines:
                await self._slots.enter(line, size, max(request_priority.get().max_wait, 1))
                entered.append(line)
            # The permit is taken last, so that requests leave as evenly as they were admitted.
            permits = await self._permits.acquire(service, hop.host, seconds, request.method_limit)
            if first:
                await self._permits.charge(request)
            sent = True
            try:
                outcome: Reply | ReadError = await self._transport.send(hop, seconds)
                answered = True
            except ReadError as failure:
                outcome = failure
        finally:
            self._permits.release(permits, sent=sent, answered=answered)
            for line in entered:
                self._slots.leave(line)
        if first and isinstance(outcome, Reply) and outcome.status in _TURNED_AWAY:
            await self._permits.refund(request)
        if self.archive:
            await self.archive.keep(hop, outcome, self._clock(), evidence=request.evidence)
        return outcome

    async def open_websocket(self, service: Service, hop: Hop) -> ClientWebSocketResponse:
        monitor = self._monitors[service.name]
        permits = await self._permits.acquire(service, hop.host, self._settings.request_timeout)
        monitor.called()
        try:
            socket = await self._transport.open_websocket(hop, self._settings.request_timeout)
        except ReadError as failure:
            monitor.failed(str(failure), self._clock())
            raise
        finally:
            self._permits.release(permits, sent=True)
        monitor.succeeded(self._clock())
        return socket

    def unusable(self, service: Service) -> str | None:
        return self._permits.unusable(service)

    async def pause(self, service: Service | None, host: str, seconds: float) -> float:
        await self._permits.pause(service, host, seconds)
        return seconds

    async def stop(self, service: Service, reason: str, seconds: float) -> None:
        await self._permits.stop(service, reason, seconds)

    async def close(self) -> None:
        try:
            await self._transport.close()
            await self._permits.close()
        finally:
            if self.archive:
                await self.archive.close()
