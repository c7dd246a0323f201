"""One request over a real socket, with no redirect followed. Every fault becomes a ReadError."""

import asyncio
import errno
import os
import socket
import ssl
import time
from contextvars import ContextVar
from functools import cache
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.connector import Connection
from msgspec import Struct
from yarl import URL

from tokentrail.model.errors import FaultError, NotFoundError, OutageError, ReadError, RefusedAddressError
from tokentrail.model.times import Clock, from_ms
from tokentrail.model.version import __version__
from tokentrail.net.address_guard import is_public, literal, require_public
from tokentrail.net.compression import decompressed
from tokentrail.net.dns import Names, PublicNames, is_dead_name
from tokentrail.net.endpoints import Hop, checked_url
from tokentrail.net.messages import TIMED_OUT, Certificate, Reply, reply_headers
from tokentrail.settings import Settings

USER_AGENT = f"Mozilla/5.0 (compatible; tokentrail/{__version__})"
_LONGEST_HEADER = 65_536
"""Limit: the bytes in one header of a reply. A longer header makes the link an `error`."""
_PING_SECONDS = 30
_LARGEST_FRAME = 1_000_000
"""Limit: the bytes in a websocket frame. After a larger frame, the feed reconnects."""
_IDLE_SECONDS = 4
_IDLE_HOSTS = 64
_OUR_LIMITS = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM})
_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".localdomain")
_FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError)


class _Peer(Struct):
    is_site: bool = False
    connected: bool = False
    ip: str | None = None
    certificate: Certificate | None = None


_peer: ContextVar[_Peer | None] = ContextVar("peer", default=None)


class _Response(aiohttp.ClientResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        # A short reply gives its connection back before the caller sees it, so look now.
        if (peer := _peer.get()) and (transport := connection.transport):
            peer.connected = True
            peer.ip = (transport.get_extra_info("peername") or (None,))[0]
            if peer.is_site and (tls := transport.get_extra_info("ssl_object")):
                peer.certificate = _certificate(tls)
        return await super().start(connection)


class Transport:
    def __init__(self, settings: Settings, resolver: AbstractResolver | None, clock: Clock) -> None:
        self._guarded = not settings.allow_private
        self._proxy = URL(checked_url("proxy", settings.proxy).href) if settings.proxy else None
        self._names = Names(settings.resolve, resolver)
        self._public_names = PublicNames(self._names)
        self._clock = clock
        self._sessions: dict[tuple[bool, bool], aiohttp.ClientSession] = {}
        self._idle_hosts: dict[str, float] = {}

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()
        self._sessions.clear()
        await self._names.close()

    async def send(self, hop: Hop, seconds: float) -> Reply:
        peer = _Peer(is_site=hop.endpoint is None)
        _peer.set(peer)
        began = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                session, url, options = await self._prepare(hop)
                async with session.request(
                    "POST" if hop.body else "GET",
                    url,
                    data=hop.body or None,
                    allow_redirects=False,
                    **options,
                ) as response:
                    body, cut = await _read(response, hop.max_bytes)
        except _FAULTS as fault:
            raise await self._explain(fault, hop, peer) from None
        if response.status == 407 and "proxy" in options:
            raise OutageError("the proxy refuses our user name or password (HTTP 407)")
        headers = reply_headers(response.headers.items())
        body, lacking = decompressed(body, headers.get("content-encoding", ""), hop.max_bytes)
        reply = Reply(
            url=hop.url,
            status=response.status,
            headers=headers,
            body=body,
            at=self._clock(),
            cut=cut or lacking,
            # The address of a proxy or of the user's endpoint says nothing of the site.
            ip=None if "proxy" in options or (hop.endpoint and hop.endpoint.trusted) else peer.ip,
            certificate=peer.certificate,
            request_body=hop.body,
            seconds=time.monotonic() - began,
        )
        return hop.endpoint.public_reply(reply) if hop.endpoint else reply

    async def open_websocket(self, hop: Hop, seconds: float) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(seconds):
                session, url, options = await self._prepare(hop)
                closing = aiohttp.ClientWSTimeout(ws_close=1)
                opened: aiohttp.ClientWebSocketResponse = await session.ws_connect(
                    url, max_msg_size=_LARGEST_FRAME, timeout=closing, heartbeat=_PING_SECONDS, **options
                )
                return opened
        except aiohttp.WSServerHandshakeError as fault:
            raise OutageError(f"{_name(hop)} refused the websocket (HTTP {fault.status})") from None
        except _FAULTS as fault:
            raise await self._explain(fault, hop, _Peer()) from None

    async def _prepare(self, hop: Hop) -> tuple[aiohttp.ClientSession, URL, dict[str, Any]]:
        endpoint = hop.endpoint
        trusted = bool(endpoint and endpoint.trusted)
        url = URL(endpoint.real_url(hop.url) if endpoint else hop.url, encoded=True)
        host = url.raw_host or ""
        headers = hop.headers | endpoint.headers if endpoint else dict(hop.headers)
        options: dict[str, Any] = {"headers": headers}
        guarded = self._guarded and not trusted
        if address := literal(host):
            if guarded:
                require_public(host, host)
            # No resolver is asked about a bare address, so the `resolve` setting is applied here.
            if not (trusted or address.is_loopback) and (fixed := self._names.stand_in(host)):
                if not fixed[0]:
                    raise OSError(errno.ENETUNREACH, "no route")
                headers["Host"] = url.raw_authority
                url = url.with_host(fixed[0]).with_port(fixed[1] or url.port)
        is_local = not is_public(host) if address else host == "localhost"
        if self._proxy and not (trusted and is_local):
            options["proxy"] = self._proxy
            if guarded and not address:
                await self._judge_for_proxy(host)
        elif not endpoint and not self._may_idle(hop.host):
            headers["Connection"] = "close"
        return self._session(trusted, guarded and not self._proxy), url, options

    async def _judge_for_proxy(self, host: str) -> None:
        """The proxy dials, so the name is judged by our own look-up, where we have one."""
        name = host.rstrip(".")
        if "." not in name or name.endswith(_LOCAL_ENDINGS):
            raise RefusedAddressError(f"{host} is a private address")
        try:
            await self._public_names.resolve(host)
        except OSError:
            if await self._names.working():
                raise

    def _may_idle(self, host: str) -> bool:
        """Most sites are read once. A connection left open to each would use up the process's files."""
        at = time.monotonic()
        hosts = self._idle_hosts
        if hosts.pop(host, None) is None and len(hosts) >= _IDLE_HOSTS:
            oldest = next(iter(hosts))
            if at - hosts[oldest] < 2 * _IDLE_SECONDS:
                return False
            del hosts[oldest]
        hosts[host] = at
        return True

    def _session(self, trusted: bool, guarded: bool) -> aiohttp.ClientSession:
        """Trusted endpoints have a pool of their own, so that no stranger's link finds one of them open."""
        if (session := self._sessions.get((trusted, guarded))) is None:
            connector = aiohttp.TCPConnector(
                limit=0,
                ssl=_tls(),
                resolver=self._public_names if guarded else self._names,
                socket_factory=_public_socket if guarded else None,
                keepalive_timeout=_IDLE_SECONDS,
            )
            session = self._sessions[trusted, guarded] = aiohttp.ClientSession(
                connector=connector,
                headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip, deflate"},
                auto_decompress=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                response_class=_Response,
                max_line_size=_LONGEST_HEADER,
                max_field_size=_LONGEST_HEADER,
            )
        return session

    async def _explain(self, fault: Exception, hop: Hop, peer: _Peer) -> ReadError:
        """In our own words: aiohttp's messages hold the real URL, and with it any key."""
        who = _name(hop)
        cause = fault.os_error if isinstance(fault, aiohttp.ClientConnectorError) else fault
        number = getattr(cause, "errno", None)
        if isinstance(fault, aiohttp.ClientHttpProxyError):
            kind = OutageError if fault.status in (401, 407, 429) or hop.endpoint else FaultError
            return kind(f"the proxy answered HTTP {fault.status} for {who}")
        dialled = (fault.host, fault.port) if isinstance(fault, aiohttp.ClientConnectorError) else None
        if self._proxy and dialled == (self._proxy.raw_host, self._proxy.port):
            return OutageError(f"cannot reach the proxy: {_describe(cause)}")
        if number in _OUR_LIMITS and not isinstance(cause, ssl.SSLError):
            return OutageError(f"cannot open a connection: {_describe(cause)}")
        reason = f"{who}: {_describe(cause)}"
        # A kept connection may have turned out closed, and the new one failed.
        if peer.connected and not dialled:
            return FaultError(reason)
        if hop.endpoint:
            return OutageError(f"cannot reach {who}: {_describe(cause)}")
        answered = isinstance(cause, ssl.SSLError | ConnectionError | ValueError)
        is_local = literal(hop.host) and not is_public(hop.host)
        if not (answered or is_local or self._proxy or await self._names.working()):
            return OutageError(f"no network: cannot reach {who}, nor look up any provider")
        return NotFoundError(f"the name {who} does not exist") if is_dead_name(cause) else FaultError(reason)


def _name(hop: Hop) -> str:
    """A service's public host is not the one that was asked, if the user has set an endpoint."""
    return hop.endpoint.service.name if hop.endpoint else hop.host


@cache
def _tls() -> ssl.SSLContext | bool:
    """True stands for aiohttp's context, which trusts the system's authorities. Some Pythons have none."""
    system = ssl.get_default_verify_paths()
    if system.cafile or (system.capath and os.listdir(system.capath)):
        return True
    import certifi

    return ssl.create_default_context(cafile=certifi.where())


def _public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """The last word, on the very address that is about to be dialled."""
    family, kind, protocol, _, peer = address
    require_public(str(peer[0]), str(peer[0]))
    return socket.socket(family, kind, protocol)


async def _read(response: aiohttp.ClientResponse, most: int) -> tuple[bytes, bool]:
    """The body as it travels, and whether it was cut."""
    chunks = []
    size = 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > most:
            response.close()
            return b"".join(chunks)[:most], True
    return b"".join(chunks), False


def _certificate(tls: ssl.SSLObject) -> Certificate | None:
    try:
        fields: dict[str, Any] = tls.getpeercert() or {}
        issuer = dict(pair for part in fields["issuer"] for pair in part)
        valid_from = from_ms(ssl.cert_time_to_seconds(fields["notBefore"]) * 1000)
    except (KeyError, ValueError):
        return None
    return Certificate(valid_from, issuer.get("organizationName") or issuer.get("commonName"))


def _describe(cause: BaseException) -> str:
    match cause:
        case TimeoutError():
            return TIMED_OUT
        case ssl.SSLCertVerificationError():
            return f"bad TLS certificate ({cause.verify_message.partition(',')[0]})"
        case ssl.SSLError():
            return "the TLS handshake failed"
        case socket.gaierror():
            return "the name does not resolve"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
        case aiohttp.ClientPayloadError():
            return "the reply broke off"
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return "the reply is not valid HTTP"
        case ValueError():
            return "the address or a header is not valid"
    return "the connection failed"
