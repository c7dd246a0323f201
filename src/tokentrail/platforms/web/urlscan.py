"""What urlscan.io's newest scan of a host saw. It is searched, and never asked to scan."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Raw, Struct, field

from tokentrail.model.domains import owner_domain
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.replies import T, decode, expect_ok, moment

if TYPE_CHECKING:
    from tokentrail.net.client import Http

URLSCAN = Service(
    name="urlscan",
    base_url="https://urlscan.io",
    rate=Rate(30, 60),
    key_setting="urlscan_key",
    key_name="API-Key",
)
_BAD_KEY_SECONDS = 600


class SiteScan(Struct, frozen=True, kw_only=True):
    """All None when nobody has scanned the host."""

    uuid: str | None = None
    time: datetime | None = None
    ip: str | None = None
    asn: str | None = None
    server: str | None = None
    cert_valid_from: datetime | None = None
    cert_issuer: str | None = None


class _Task(Struct, frozen=True):
    time: datetime | None = None


class _Page(Struct, frozen=True, rename="camel"):
    domain: str | None = None
    ip: str | None = None
    asn: str | None = None
    server: str | None = None
    tls_valid_from: datetime | None = None
    tls_issuer: str | None = None


class _Hit(Struct):
    uuid: Annotated[str, Meta(pattern=r"^[\w-]+\Z")] | None = field(default=None, name="_id")
    task: _Task = _Task()
    page: _Page = _Page()


class _Search(Struct):
    results: list[_Hit]


class _Technologies(Struct, frozen=True):
    data: list[Raw] | None = None


class _Processors(Struct, frozen=True):
    wappa: _Technologies = _Technologies()


class _Meta(Struct, frozen=True):
    processors: _Processors = _Processors()


class _Result(Struct):
    meta: _Meta = _Meta()


async def latest_scan(http: Http, host: str) -> SiteScan:
    """Raises a ReadError when there is no answer."""
    names = [host, f"www.{host}"] if host == owner_domain(host) else [host]
    params = {"q": " OR ".join(f'page.domain.keyword:"{name}"' for name in names), "size": "1"}
    hits = (await _get(http, "search/", params, _Search)).results
    hit = next((each for each in hits if each.page.domain in names), _Hit())
    return SiteScan(
        uuid=hit.uuid,
        time=moment(hit.task.time),
        ip=hit.page.ip or None,
        asn=hit.page.asn or None,
        server=hit.page.server or None,
        cert_valid_from=moment(hit.page.tls_valid_from),
        cert_issuer=hit.page.tls_issuer or None,
    )


async def count_technologies(http: Http, uuid: str) -> int | None:
    """Needs the key. None if the scan lists none, not even an empty list."""
    found = (await _get(http, f"result/{uuid}/", {}, _Result)).meta.processors.wappa.data
    return None if found is None else len(found)


async def _get(http: Http, path: str, params: dict[str, str], shape: type[T]) -> T:
    request = Request(url=f"{URLSCAN.base_url}/api/v1/{path}", service=URLSCAN, params=params)
    with http.reading(URLSCAN, f"{path} {params}"):
        reply = await http.fetch(request)
        if reply.status == 401:
            await http.stop(URLSCAN, "urlscan rejects urlscan_key (HTTP 401)", _BAD_KEY_SECONDS)
        return decode(expect_ok(reply).body, shape)
