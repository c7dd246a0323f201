"""Fetches what a site's document leaves to other files: the page in its frame, and its own scripts and JSON."""

from __future__ import annotations

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokentrail.extract.page_reader import Page
from tokentrail.model.claim import SLOT, Claim
from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import ReadError
from tokentrail.model.route import Route
from tokentrail.net.address_guard import web_url
from tokentrail.net.messages import Reply, Request
from tokentrail.platforms import routing
from tokentrail.platforms.hops import location_of
from tokentrail.platforms.web.visit import Visit, site_host, visit

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http

MOST_FILES = 16
"""Limit: the scripts and JSON files of one site that are fetched in search of a mint."""
MOST_BYTES = 8_000_000
"""Limit: the bytes of those files together.

Of all files together. No further file is requested once it is reached.
"""
MOST_SECONDS = 10
"""Limit: the seconds for fetching those files."""
_LONGEST_FILE = 4_000_000
_AT_ONCE = 4
_MOST_HOPS = 3
_KEEP = timedelta(days=1)


class _MayChangeError(Exception):
    """Carries a claim past the cache, which keeps nothing of a call that raises."""


async def whole_claim(http: Http, cache: Cache, page: Page, document: Reply) -> Claim:
    """The claim of the page with its frame and scripts. It is `unseen` if a file that might matter is missing."""
    if page.frame_url and (seen := await _visit_frame(http, page.frame_url)) and seen.page:
        inner, url = await _cached(http, cache, seen.page, seen.replies[-1]), seen.replies[-1].url
        found_in = dict.fromkeys([*inner.addresses, *[SLOT] * inner.placeholder], url) | inner.found_in
        # The frame is what a visitor sees, so a mint that only the page around it holds is a hidden one.
        around = () if inner.presented or seen.page.is_settled else page.claim.addresses
        return replace(inner, addresses=tuple(dict.fromkeys(inner.addresses + around)), found_in=found_in)
    return await _cached(http, cache, page, document)


async def _cached(http: Http, cache: Cache, page: Page, document: Reply) -> Claim:
    """An unchanged document whose files are all `immutable` has the claim that it had.

    A hash in a file's name is not enough: people put their mint into a built bundle by hand.
    """
    if not page.script_urls:
        return page.claim

    async def ask() -> Claim:
        replies: dict[str, Reply | None] = {}
        claim = await _with_scripts(http, page, replies)
        if not all(map(_is_immutable, replies.values())):
            raise _MayChangeError(claim)
        return claim

    digest = hashlib.sha256(document.url.encode() + document.body).hexdigest()[:32]
    try:
        return await cache.remember(f"scripts:{digest}", _KEEP, Claim, ask)
    except _MayChangeError as passed:
        claim: Claim = passed.args[0]
        return claim


def _is_immutable(reply: Reply | None) -> bool:
    return bool(reply and _code(reply) and "immutable" in reply.headers.get("cache-control", ""))


async def _visit_frame(http: Http, url: str) -> Visit | None:
    """A platform's or a tool's page is not requested, and is no part of this site."""
    route = routing.route(url)
    if isinstance(route, Route) and route.source_type == "web_site":
        with suppress(ReadError, TimeoutError):
            async with asyncio.timeout(MOST_SECONDS):
                seen = await visit(http, route, MOST_SECONDS)
            return seen if isinstance(seen, Visit) and not seen.failure else None
    return None


async def _with_scripts(http: Http, page: Page, replies: dict[str, Reply | None]) -> Claim:
    ends_at = asyncio.get_running_loop().time() + MOST_SECONDS
    size = 0
    while (urls := page.script_urls[: min(_AT_ONCE, MOST_FILES - len(replies))]) and size < MOST_BYTES:
        got = dict(
            zip(urls, await asyncio.gather(*(_fetch(http, url, ends_at) for url in urls)), strict=True)
        )
        replies |= got
        size += sum(len(reply.body) for reply in got.values() if reply)
        page = page.with_scripts({url: _code(reply) for url, reply in got.items()})
    claim = page.claim
    for url in set(claim.found_in.values()):
        if reply := replies[url]:
            await http.keep_evidence(reply)
    # A missing file may be the one that replaces a stale link or fills the slot. Past the caps lie the least likely.
    has_failed = not all(reply and not reply.cut for reply in replies.values())
    may_miss_mint = bool(page.script_urls) and not (claim.presented or claim.placeholder)
    if not page.is_settled and (has_failed or may_miss_mint):
        return replace(claim, readable=False, placeholder=False)
    return claim


async def _fetch(http: Http, url: str, ends_at: float) -> Reply | None:
    """None if it could not be had. A 404 is an answer: a browser gets no script either."""
    owner = owner_domain(site_host(url))
    with suppress(ReadError, TimeoutError):
        for _ in range(_MOST_HOPS):
            if owner_domain(site_host(url)) != owner or asyncio.get_running_loop().time() >= ends_at:
                break
            async with asyncio.timeout_at(ends_at):
                reply = await http.fetch(Request(url=url, follow=False, max_bytes=_LONGEST_FILE))
            if not (onward := location_of(reply)):
                return reply if reply.status in (200, 404, 410) else None
            url = web_url(onward, reply.url)
    return None


def _code(reply: Reply | None) -> bytes:
    """An app's server answers with its home page for any file that it lacks."""
    if reply is None or reply.status != 200 or reply.body[:200].lstrip().startswith(b"<"):
        return b""
    return reply.body
