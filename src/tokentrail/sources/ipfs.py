"""Files that a token points at: on IPFS or Arweave, on any host, or inside the address itself."""

import asyncio
import re
from collections.abc import Callable

from msgspec.structs import replace

from tokentrail.model.content_ids import PATH, cid_of, with_path
from tokentrail.model.errors import (
    DeferredError,
    FaultError,
    NotArchivedError,
    NotFoundError,
    OutageError,
    ReadError,
    UnsupportedError,
)
from tokentrail.net.address_guard import host_of, web_url
from tokentrail.net.client import Http
from tokentrail.net.endpoints import checked_url, gateway_name
from tokentrail.net.messages import Rate, Reply, Request, Service
from tokentrail.net.priority import request_priority

_CLOSED_GATEWAYS = (".ipfs.io", ".dweb.link", ".w3s.link", ".nftstorage.link", ".cloudflare-ipfs.com")
"""Named by many tokens, but they no longer serve programs."""
_ON_ARWEAVE = re.compile(
    r"(?i:ar://|https?://(?:[\w-]+\.)?(?:arweave\.net|irys\.xyz)/)([\w-]{43,44})" + PATH, re.ASCII
)
ARWEAVE_GATEWAYS = (
    Service(name="arweave", base_url="https://arweave.net"),
    Service(name="irys", base_url="https://gateway.irys.xyz"),
)
"""An upload through Irys reaches Arweave late, or never."""
_GATEWAY_RATES = {
    "pump.mypinata.cloud": Rate(5, 1),
    "ipfs.filebase.io": Rate(100, 60),
    "4everland.io": Rate(300, 60),
    "gateway.pinata.cloud": Rate(200, 60),
}
_GATEWAY_CONNECTIONS = 8
"""Public gateways time out on a caller that has dozens of requests open."""
_HEAD_START_SECONDS = 2
_WEB_PAGE = re.compile(rb"\s*+<(?:!doctype html|html)", re.IGNORECASE)
_PUBLIC_BASE = "https://ipfs.io"
"""How every gateway is named in replies and archives. The client puts the user's gateway in its place."""
PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
"""How the usual kinds of image begin."""
Expected = Callable[[bytes], bool]
"""Whether a body looks like the kind of file that was asked for."""


def content_id(url: str) -> str | None:
    """The same for IPFS or Arweave. What lies under a content id never changes."""
    found = _ON_ARWEAVE.fullmatch(url.strip())
    return with_path(found) if found else cid_of(url)


async def fetch_file(http: Http, url: str, *, max_bytes: int = 3_000_000, expected: Expected = bool) -> Reply:
    reply, _ = await fetch_with_origin(http, url, max_bytes=max_bytes, expected=expected)
    return reply


async def fetch_with_origin(
    http: Http, url: str, *, max_bytes: int, expected: Expected
) -> tuple[Reply, bool]:
    """The reply, and whether it is sure to be what the address always held.

    A content id is tried at each gateway, then where the URL points; only a 200 ends that search.
    A stranger's host can serve anything under a content id, so its reply is not sure.
    """
    url = url.strip()
    if url[:5].lower() == "data:":
        return _inline(http, url, max_bytes), True
    direct = Request(url=url, max_bytes=max_bytes)
    if not (name := content_id(url)):
        return await http.fetch(direct), False
    if _ON_ARWEAVE.fullmatch(url):
        network = "Arweave"
        gateways = sorted(ARWEAVE_GATEWAYS, key=lambda each: each.name not in url.lower())
    else:
        network, name = "IPFS", f"ipfs/{name}"
        gateways = ipfs_gateways(http)
    requests = [replace(direct, url=f"{each.base_url}/{name}", service=each) for each in gateways]
    if url[:4].lower() == "http" and all(each.url != url for each in requests):
        requests += [] if f".{host_of(web_url(url))}".endswith(_CLOSED_GATEWAYS) else [direct]
    if not requests:
        raise OutageError("no IPFS gateway is set: see ipfs_gateways")
    request, reply = await _first_success(http, requests, network, expected)
    return reply, request.service is not None


def ipfs_gateways(http: Http) -> list[Service]:
    return [_ipfs_gateway(position, address) for position, address in enumerate(http.gateways)]


def _ipfs_gateway(position: int, address: str) -> Service:
    rate = _GATEWAY_RATES.get(host_of(checked_url("ipfs_gateways", address).href))
    return Service(
        name=gateway_name(position),
        base_url=_PUBLIC_BASE,
        rate=rate,
        connections=_GATEWAY_CONNECTIONS if rate else None,
    )


async def _first_success(
    http: Http, requests: list[Request], network: str, expected: Expected
) -> tuple[Request, Reply]:
    """The next is asked when one fails or is slow: a gateway hangs on a file that it has not got yet.

    An unexpected body may be the gateway's own error. It is the file only if a second gives it, or none can.
    """
    doubted: list[tuple[Request, Reply]] = []
    running: dict[asyncio.Task[Reply | ReadError], Request] = {}
    failures: list[tuple[Request, ReadError]] = []
    try:
        while requests or running:
            if requests:
                request = requests.pop(0)
                running[asyncio.create_task(_attempt(http, request, expected, last=not requests))] = request
            max_wait = _HEAD_START_SECONDS if requests else None
            done, _ = await asyncio.wait(running, timeout=max_wait, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                request = running.pop(task)
                if not isinstance(outcome := task.result(), Reply):
                    failures.append((request, outcome))
                elif expected(outcome.body) or any(outcome.body == each.body for _, each in doubted):
                    return request, outcome
                else:
                    doubted.append((request, outcome))
    finally:
        for task in running:
            task.cancel()
    if len(doubted) == 1 and all(isinstance(each, NotFoundError | NotArchivedError) for _, each in failures):
        return doubted[0]
    failures += [(request, FaultError("the reply is another kind of file")) for request, _ in doubted]
    raise _no_gateway(failures, network)


def _no_gateway(failures: list[tuple[Request, ReadError]], network: str) -> ReadError:
    """Never final. It counts against the file only if every gateway says that it has no such file."""
    met = [(request, each) for request, each in failures if not isinstance(each, NotArchivedError)]
    if not met:
        return failures[0][1]
    outages = [each for request, each in met if request.service and not isinstance(each, NotFoundError)]
    if not outages:
        return FaultError(f"no {network} gateway gave the file: {met[0][1]}")
    deferred = [each for each in outages if isinstance(each, DeferredError)]
    wait = min((each.retry_after for each in deferred or outages if each.retry_after), default=None)
    kind = DeferredError if deferred else OutageError
    return kind(f"no {network} gateway gave the file: {(deferred or outages)[0]}", retry_after=wait)


async def _attempt(http: Http, request: Request, expected: Expected, *, last: bool) -> Reply | ReadError:
    if not last:
        # This runs in its own task. The next gateway is quicker than a wait for this one's rate limit.
        request_priority.set(replace(request_priority.get(), max_wait=0))
    who, reply = request.service.name if request.service else "its host", None
    try:
        with http.reading(request.service, request.url):
            reply = await http.fetch(request)
            if reply.status != 200:
                kind = NotFoundError if reply.status in (400, 404, 410, 422) else FaultError
                raise kind(f"{who} answered HTTP {reply.status}")
            if _WEB_PAGE.match(reply.body) and not expected(reply.body):
                raise FaultError(f"{who} gave a web page in place of the file")
    except ReadError as failure:
        # The page counts against the gateway's health, and may yet prove to be the file.
        return reply if reply and reply.status == 200 else failure
    return reply


def _inline(http: Http, url: str, max_bytes: int) -> Reply:
    from w3lib.url import parse_data_uri  # It loads slowly, and few tokens need it.

    try:
        parsed = parse_data_uri(url)
    except ValueError:
        raise UnsupportedError("a malformed data: address") from None
    return Reply(
        url="data:",
        status=200,
        headers={"content-type": parsed.media_type},
        body=parsed.data[:max_bytes],
        at=http.clock(),
        cut=len(parsed.data) > max_bytes,
    )
