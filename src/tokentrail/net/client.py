"""The one HTTP client. docs/reference/network.md says what it promises."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlencode

import msgspec

from tokentrail.model.errors import (
    FaultError,
    MaybeGoneError,
    OutageError,
    ReadError,
    ThrottledError,
)
from tokentrail.model.times import Clock, now
from tokentrail.net.address_guard import host_of, origin_of, web_url
from tokentrail.net.endpoints import Endpoints, Hop, with_query
from tokentrail.net.messages import TIMED_OUT, Reply, Request, Service
from tokentrail.net.permits import Permits
from tokentrail.net.process_limits import asked_pause
from tokentrail.net.provider_health import Monitor, ServiceHealth
from tokentrail.net.sender import Sender

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse
    from aiohttp.abc import AbstractResolver

    from tokentrail.model.route import Route
    from tokentrail.net.limiter import Budget, Limiter
    from tokentrail.settings import Settings

_MOST_REDIRECTS = 5
"""Limit: the redirects of one request. More make the link an `error`."""
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_GATEWAY_FAULTS = frozenset({502, 503, 504})
_REFUSALS = frozenset({401, 402, 403, 451})
_SITE_PAUSE = 10
_LONGEST_PAUSE = 3600
"""Limit: the seconds for which a 429 reply may pause a service or site."""
_being_read: ContextVar[Service | None] = ContextVar("being_read", default=None)


class Http:
    def __init__(
        self,
        settings: Settings,
        *,
        limiter: Limiter | None = None,
        budget: Budget | None = None,
        resolver: AbstractResolver | None = None,
        clock: Clock = now,
        evidence_dir: Path | str | None = None,
    ) -> None:
        self.clock = clock
        self.gateways = settings.ipfs_gateways
        self._settings = settings
        self._resolver = resolver
        self._evidence_dir = evidence_dir
        self._endpoints = Endpoints(settings)
        self._permits = Permits(settings, self._endpoints, limiter, budget)
        self._monitors: defaultdict[str, Monitor] = defaultdict(Monitor, web=Monitor(one_server=False))
        self._sender = Sender()

    async def __aenter__(self) -> Self:
        # Each part is imported only by a run that needs it: aiohttp alone takes a fifth of a second.
        settings = self._settings
        if settings.replay:
            from tokentrail.net.replay import Replay

            self._sender = await asyncio.to_thread(Replay, settings.replay)
        elif not settings.offline:
            from tokentrail.net.archive import Archive
            from tokentrail.net.live_sender import LiveSender
            from tokentrail.net.transport import Transport

            transport = Transport(settings, self._resolver, self.clock)
            archive = None
            if settings.archive or self._evidence_dir:
                archive = Archive(settings, self._evidence_dir, self._monitors["archive"])
            self._sender = LiveSender(settings, transport, archive, self._permits, self._monitors, self.clock)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sender.close()

    @property
    def replaying(self) -> bool:
        return self._sender.replaying

    def unusable(self, service: Service) -> str | None:
        """Why the service cannot be called now, if it cannot. A replay needs no key and no budget."""
        return self._sender.unusable(service)

    def unusable_live(self, service: Service) -> str | None:
        """The same for a run that is no replay."""
        return self._permits.unusable(service)

    def has_key(self, service: Service) -> bool:
        """A replay has every key, since none is sent."""
        return self.replaying or self._endpoints.key(service) is not None

    async def stop(self, service: Service, reason: str, seconds: float) -> None:
        """The service is out of credit or quota: no call for that long."""
        await self._sender.stop(service, reason, seconds)

    def health(self) -> dict[str, ServiceHealth]:
        """By service name. All sites are under `web`."""
        used = {name: each.health for name, each in self._monitors.items() if each.health != ServiceHealth()}
        return {name: msgspec.structs.replace(health) for name, health in used.items()}

    @contextmanager
    def reading(self, service: Service | None, subject: str) -> Iterator[None]:
        """Fetch and parse in this block. Its end, and not a reply's status, says if the service did its job.

        A doubtful "not found" counts neither way until `settle_doubt`.
        """
        if service is None:
            yield
            return
        monitor, reset = self._monitors[service.name], _being_read.set(service)
        try:
            yield
        except ReadError as failure:
            if failure.answered and not isinstance(failure, MaybeGoneError):
                monitor.succeeded(self.clock())
            if failure.answered:
                raise
            if not failure.counted:
                failure.counted = True
                own = subject if failure.attempted else None
                monitor.failed(str(failure), self.clock(), own, throttled=isinstance(failure, ThrottledError))
            # A wall that has never let us in may never lift, so its entries must come to an end.
            is_passing = isinstance(failure, FaultError) or (failure.attempted and monitor.health.last_ok_at)
            if monitor.health.down and is_passing and not failure.final:
                raise _as_outage(failure) from None
            raise
        else:
            monitor.succeeded(self.clock())
        finally:
            _being_read.reset(reset)

    def settle_doubt(self, service: Service, subject: str, *, right: bool) -> None:
        """Other providers have shown whether the service's "not found" was true."""
        monitor = self._monitors[service.name]
        if right:
            monitor.succeeded(self.clock())
        else:
            monitor.failed('it said "not found" of something that exists', self.clock(), subject)

    async def fetch(self, request: Request) -> Reply:
        """Raises a ReadError for a 429, a service's 5xx, and wherever there is no reply."""
        try:
            return await self._follow(request)
        except ReadError as failure:
            failure.counted = True  # Or it was never sent, and there is nothing to count.
            raise

    async def _follow(self, request: Request) -> Reply:
        hop = self._first_hop(request)
        service = request.service
        seconds = max(self._settings.request_timeout, (service and service.timeout) or 0)
        for count in range(_MOST_REDIRECTS + 1):
            outcome = await self._sender.send(request, hop, seconds, first=count == 0)
            reply = await self._judge(request, hop, outcome)
            location = reply.headers.get("location")
            if not (request.follow and location and reply.status in _REDIRECTS):
                return reply
            seconds -= reply.seconds
            hop = self._next_hop(request, hop, reply.status, location)
        raise FaultError(f"more than {_MOST_REDIRECTS} redirects")

    async def keep_evidence(self, reply: Reply) -> None:
        """Archives a reply as `Request.evidence` would have. Of a site's scripts, few prove worth the space."""
        if archive := self._sender.archive:
            await archive.keep_evidence(reply)

    async def keep_read(self, route: Route, objects: list[str], replies: list[Reply]) -> None:
        if archive := self._sender.archive:
            await archive.keep_read(route, objects, replies)

    @asynccontextmanager
    async def websocket(self, service: Service) -> AsyncIterator[ClientWebSocketResponse]:
        """A socket to the service's `base_url`. Frames are not archived."""
        hop = self._first_hop(Request(url=service.base_url, service=service))
        socket = await self._sender.open_websocket(service, hop)
        try:
            yield socket
        finally:
            await socket.close()

    def without_keys(self, service: Service, text: str) -> str:
        """For a websocket's frame. `fetch` has done this to its replies."""
        return self._endpoints.of(service).hide(text)

    def _first_hop(self, request: Request) -> Hop:
        url = web_url(request.url)
        if request.params:
            url = with_query(url, urlencode(request.params, safe=","))
        if request.json is None:
            return self._hop(request, url, request.headers, b"")
        headers = {"Content-Type": "application/json"} | request.headers
        return self._hop(request, url, headers, msgspec.json.encode(request.json))

    def _next_hop(self, request: Request, last: Hop, status: int, location: str) -> Hop:
        url = web_url(location, last.url)
        body = last.body if status in (307, 308) else b""
        dropped = [] if body else ["content-type"]
        if origin_of(url) != origin_of(last.url):
            dropped += ["authorization", "cookie"]
        headers = {name: value for name, value in last.headers.items() if name.lower() not in dropped}
        hop = self._hop(request, url, headers, body)
        # Once a stranger has had a say in the address, it gets neither the key nor the trust again.
        return hop if last.endpoint else msgspec.structs.replace(hop, endpoint=None)

    def _hop(self, request: Request, url: str, headers: dict[str, str], body: bytes) -> Hop:
        endpoint = self._endpoints.of(request.service) if request.service else None
        return Hop(
            url=url,
            host=host_of(url),
            endpoint=endpoint if endpoint and endpoint.serves(url) else None,
            headers=headers,
            body=body,
            max_bytes=request.max_bytes,
        )

    async def _judge(self, request: Request, hop: Hop, outcome: Reply | ReadError) -> Reply:
        """The same for a live outcome and a replayed one."""
        service = request.service
        monitor = self._monitors[service.name if service else "web"]
        monitor.called()
        if isinstance(outcome, ReadError):
            failure = outcome
            if service and failure.final:
                # A provider's dead or private address says nothing about the thing that was asked for.
                failure = (OutageError if hop.endpoint else FaultError)(f"{service.name}: {failure}")
        elif outcome.status == 429 and (service or not _is_challenge(outcome)):
            raise await self._throttled(service, hop, outcome, monitor)
        elif service and outcome.status >= 500 and outcome.status not in request.answers:
            kind = OutageError if outcome.status in _GATEWAY_FAULTS else FaultError
            failure = kind(f"{service.name} answered HTTP {outcome.status}")
        else:
            if service and service == _being_read.get():
                return outcome
            if service and hop.endpoint and outcome.status in _REFUSALS:
                monitor.failed(f"it refuses our requests (HTTP {outcome.status})", outcome.at)
            else:
                monitor.succeeded(outcome.at)
            return outcome
        asked = hash((hop.url, hop.body)) if failure.attempted else None
        monitor.failed(str(failure), self.clock(), asked, timed_out=TIMED_OUT in str(failure))
        raise _as_outage(failure) if monitor.health.down and failure.attempted else failure

    async def _throttled(
        self, service: Service | None, hop: Hop, reply: Reply, monitor: Monitor
    ) -> ReadError:
        asked = asked_pause(reply.headers, reply.at)
        usual = service.pause if service else _SITE_PAUSE
        seconds = usual if asked is None else min(asked, _LONGEST_PAUSE)
        reason = f"{service.name if service else hop.host} asked us to slow down (HTTP 429)"
        monitor.failed(reason, reply.at, throttled=True)
        return ThrottledError(reason, retry_after=await self._sender.pause(service, hop.host, seconds))


def _as_outage(failure: ReadError) -> ReadError:
    return OutageError(f"{failure}, and is failing on every request")


def _is_challenge(reply: Reply) -> bool:
    """Bot checks answer 429 too, and waiting does not lift them."""
    return "challenge" in (reply.headers.get("x-vercel-mitigated"), reply.headers.get("cf-mitigated"))
