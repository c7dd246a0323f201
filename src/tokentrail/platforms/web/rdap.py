"""A domain's registration, from its registry's RDAP server."""

from __future__ import annotations

import time
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from tokentrail.model.errors import FaultError, ReadError
from tokentrail.model.url import parse_address
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.replies import decode, expect_ok
from tokentrail.platforms.web.reply_times import iso_time

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

BOOTSTRAP = Service(name="rdap-bootstrap", base_url="https://data.iana.org")
PROBE_DOMAIN = "example.com"

_NAME = "rdap"
_REGISTRY_RATE = Rate(10, 2)
"""Ours: most registries publish no limit."""
_STATED_RATES: dict[str | None, Rate] = {"rdap.centralnic.com": Rate(2, 1)}
_DAY = timedelta(days=1)
_RELOAD_SECONDS = 3600
_RETRY_SECONDS = 60

_KNOWN_SERVERS = {
    tld: base.format(tld)
    for base, tlds in {
        # Missing from IANA's list.
        "https://rdap.identitydigital.services/rdap/": "io me sh ac ag bz vc",
        "https://rdap.registry.co/co/": "co",
        "https://rdap.nic.{}/": "us ch",
        "https://rdap.denic.de/": "de",
        # On it, and here for when it cannot be had.
        "https://rdap.verisign.com/{}/v1/": "com net",
        "https://rdap.centralnic.com/{}/": "xyz lol",
        "https://rdap.radix.host/rdap/": "fun site online space tech",
        "https://pubapi.registry.google/rdap/": "app dev meme",
    }.items()
    for tld in tlds.split()
}


class Registration(Struct, frozen=True):
    status: Literal["registered", "unregistered", "no_server", "shared_host", "ip_address"]
    created: datetime | None = None
    expires: datetime | None = None
    registrar: str | None = None


class _Bootstrap(Struct):
    services: list[tuple[list[str], list[str]]]


class _Event(Struct, rename="camel"):
    event_action: str = ""
    event_date: str | None = None


class _Entity(Struct, rename="camel"):
    roles: list[str] | None = None
    vcard_array: Any = None


class _Domain(Struct, rename="camel"):
    ldh_name: str | None = None
    events: list[_Event] | None = None
    entities: list[_Entity] | None = None


class Rdap:
    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        self._http = http
        self._cache = cache
        self._own_servers = {tld.lower().strip("."): url for tld, url in settings.rdap_servers.items()}
        self._as_one_service = bool({_NAME, "*"} & settings.endpoints.keys()) or _NAME in settings.rate_limits
        self._listed: dict[str, str] = {}
        self._reload_at = 0.0

    async def look_up(self, domain: str) -> Registration:
        """Asks every time. Raises a ReadError when there is no answer."""
        service = await self._registry(domain.rpartition(".")[2])
        if service is None:
            return Registration("no_server")
        url = f"{service.base_url}/domain/{domain}"
        request = Request(url=url, service=service, headers={"Accept": "application/rdap+json"})
        with self._http.reading(service, domain):
            reply = await self._http.fetch(request)
            # A registry's own 404 is empty or JSON. A page comes from a wall or a server that has moved.
            if reply.status == 404 and reply.body.lstrip()[:1] in (b"", b"{"):
                return Registration("unregistered")
            record = decode(expect_ok(reply).body, _Domain)
            if not (record.ldh_name or record.events):
                raise FaultError(f"{service.name} gave a reply that describes no domain")
        dates = {event.event_action.lower(): event.event_date for event in record.events or ()}
        return Registration(
            "registered",
            iso_time(dates.get("registration")),
            iso_time(dates.get("expiration")),
            _registrar(record),
        )

    async def _registry(self, tld: str) -> Service | None:
        own = self._own_servers.get(tld)
        base = own or await self._server_of(tld)
        if base is None:
            return None
        # A service's name keys its rate limit, pauses and health, which must be each registry's own.
        host = urlsplit(base).hostname
        name = _NAME if self._as_one_service and not own else f"{_NAME}-{host}"
        return Service(name=name, base_url=base.rstrip("/"), rate=_STATED_RATES.get(host, _REGISTRY_RATE))

    async def _server_of(self, tld: str) -> str | None:
        if time.monotonic() >= self._reload_at:
            try:
                self._listed = await self._cache.remember(
                    "rdap-bootstrap", _DAY, dict[str, str], self.bootstrap
                )
                self._reload_at = time.monotonic() + _RELOAD_SECONDS
            except ReadError:
                self._reload_at = time.monotonic() + _RETRY_SECONDS
        base = self._listed.get(tld) or _KNOWN_SERVERS.get(tld)
        if base is None and not self._listed:
            raise FaultError(f"IANA's list of RDAP servers cannot be had, and .{tld} needs it")
        return base

    async def bootstrap(self) -> dict[str, str]:
        """IANA's server for each top-level domain."""
        with self._http.reading(BOOTSTRAP, "dns.json"):
            reply = await self._http.fetch(
                Request(url=f"{BOOTSTRAP.base_url}/rdap/dns.json", service=BOOTSTRAP)
            )
            servers = {}
            for tlds, bases in decode(expect_ok(reply).body, _Bootstrap).services:
                # "https" sorts after "http:".
                if base := max(filter(parse_address, bases), default=None):
                    servers.update(dict.fromkeys(map(str.lower, tlds), base))
            if not servers:
                raise FaultError("IANA's list of RDAP servers is empty")
        return servers


def _registrar(record: _Domain) -> str | None:
    for entity in record.entities or ():
        if "registrar" in map(str.lower, entity.roles or ()):
            return _card_text(entity.vcard_array, "fn") or _card_text(entity.vcard_array, "org")
    return None


def _card_text(card: object, name: str) -> str | None:
    match card:
        case [_, list(rows)]:
            for row in rows:
                match row:
                    case [key, _, _, str(text), *_] if key == name:
                        return text.strip() or None
    return None
