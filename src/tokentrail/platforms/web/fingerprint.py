"""A domain's fingerprint, taken at first sight because a rugged domain cannot be read later."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from tokentrail.model.domains import is_shared_host, owner_domain
from tokentrail.model.errors import TokentrailError
from tokentrail.model.url import is_ip
from tokentrail.net.messages import Certificate, Reply
from tokentrail.net.priority import request_priority
from tokentrail.platforms.web.rdap import Rdap, Registration
from tokentrail.platforms.web.urlscan import URLSCAN, SiteScan, count_technologies, latest_scan

if TYPE_CHECKING:
    from tokentrail.extract.page_reader import Page
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http

T = TypeVar("T")

LOOKUP_SECONDS = 5
"""Limit: the seconds for an RDAP or urlscan look-up. After that, its fields are null until the refresh
fills them.

How long after their start the look-ups may still hold up a page.
"""
_DAY = timedelta(days=1)


class Lookups:
    """What others know of one host. It is asked for while the `async with` block reads the page."""

    def __init__(self, http: Http, cache: Cache, rdap: Rdap, host: str) -> None:
        self.host = host
        self.domain = owner_domain(host)
        self.registration: Registration | None = None
        self.scan = SiteScan()
        self.tech_count: int | None = None
        self._http, self._cache, self._rdap = http, cache, rdap
        self._tasks: list[asyncio.Task[None]] = []
        self._deadline = time.monotonic() + LOOKUP_SECONDS

    async def __aenter__(self) -> Self:
        if is_ip(self.host):
            self.registration = Registration("ip_address")
            return self
        if is_shared_host(self.host):
            self.registration = Registration("shared_host")
        else:
            self._tasks.append(asyncio.create_task(self._ask_registry()))
        self._tasks.append(asyncio.create_task(self._ask_urlscan()))
        return self

    async def __aexit__(self, *_: object) -> None:
        if late := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(late)

    async def finish(self) -> None:
        """What has not come by the deadline stays None."""
        if self._tasks:
            done, _ = await asyncio.wait(self._tasks, timeout=max(self._deadline - time.monotonic(), 0))
            for task in done:
                task.result()

    async def _ask_registry(self) -> None:
        ask = partial(self._rdap.look_up, self.domain)
        self.registration = await self._once_a_day(f"rdap:{self.domain}", Registration, ask)

    async def _ask_urlscan(self) -> None:
        # Its allowance is small and most new sites have no scan, so a permit is not worth waiting for.
        request_priority.set(replace(request_priority.get(), max_wait=0))
        search = partial(latest_scan, self._http, self.host)
        self.scan = await self._once_a_day(f"urlscan:{self.host}", SiteScan, search) or self.scan
        if (uuid := self.scan.uuid) and self._http.has_key(URLSCAN):
            count = partial(count_technologies, self._http, uuid)
            self.tech_count = await self._once_a_day(f"urlscan-result:{uuid}", int | None, count)

    async def _once_a_day(self, key: str, shape: Any, ask: Callable[[], Awaitable[T]]) -> T | None:
        try:
            return await self._cache.remember(key, _DAY, shape, ask)
        except TokentrailError:
            return None


def page_fingerprint(page: Page | None) -> dict[str, Any]:
    """`page` is the site's own, where there was one."""
    return {
        "og_site_name": page and page.site_name,
        "is_news": page and page.is_news,
        "has_tracking": page and page.has_tracking,
        "has_token_tool": page and page.has_token_tool,
        "tracking_ids": list(page.tracking_ids) if page else [],
    }


def host_fingerprint(lookups: Lookups, reply: Reply | None) -> dict[str, Any]:
    """`reply` is our own connection's, where there was one."""
    registration, scan = lookups.registration, lookups.scan
    certificate = (reply and reply.certificate) or Certificate(scan.cert_valid_from, scan.cert_issuer)
    fields: dict[str, Any] = msgspec.to_builtins(
        {
            "domain": lookups.domain,
            "domain_status": registration and registration.status,
            "domain_created_date": registration and registration.created,
            "domain_expiry_date": registration and registration.expires,
            "registrar": registration and registration.registrar,
            "cert_valid_from": certificate.valid_from,
            "cert_issuer": certificate.issuer,
            "ip": (reply and reply.ip) or scan.ip,
            "server": (reply and reply.headers.get("server", "")[:200]) or scan.server,
            "asn": scan.asn,
            "scan_time": scan.time,
            "scan_uuid": scan.uuid,
            "tech_count": lookups.tech_count,
        }
    )
    return fields
