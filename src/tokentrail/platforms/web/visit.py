"""Follows a website's link to its page, hop by hop, so that no platform is requested on the way."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tokentrail.extract.page_reader import Page, read_page
from tokentrail.extract.patterns import Pattern
from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import FaultError, ReadError
from tokentrail.model.page_url import page_address
from tokentrail.model.reading import Moved
from tokentrail.model.route import Route
from tokentrail.net.address_guard import web_url
from tokentrail.net.messages import Reply, Request
from tokentrail.platforms import routing
from tokentrail.platforms.hops import failure_of, location_of

if TYPE_CHECKING:
    from tokentrail.net.client import Http

_MOST_HOPS = 5
"""Limit: the redirects and meta refreshes on the way to a site. More make the link an `error`."""
_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Language": "en,*;q=0.5"}
_NO_PAGE = ("image/", "video/", "audio/", "font/", "application/pdf", "application/zip")


@dataclass
class Visit:
    replies: list[Reply] = field(default_factory=list)
    """Each hop's, in order."""
    page: Page | None = None
    """The last reply's, which after a failure is an error page."""
    failure: ReadError | None = None


async def visit(http: Http, route: Route, seconds: float) -> Visit | Moved:
    """A failure that says nothing of the site (an outage, a throttle, a refusal, a deferral) is raised."""
    seen = Visit()
    url = route.request_url or route.url
    ends_at = asyncio.get_running_loop().time() + seconds
    try:
        while True:
            # The client times the first hop itself, and does not count a wait for a connection.
            async with asyncio.timeout_at(ends_at if seen.replies else None):
                evidence = route.source_type == "web_site"
                reply = await http.fetch(Request(url=url, headers=_HEADERS, follow=False, evidence=evidence))
            seen.replies.append(reply)
            if not (onward := location_of(reply) or _read(reply, seen)):
                return seen
            url, seen.page = web_url(onward, reply.url), None
            if _leaves(route, url):
                return Moved(url)
            if len(seen.replies) > _MOST_HOPS:
                raise FaultError(f"more than {_MOST_HOPS} redirects")
    except TimeoutError:
        seen.failure = FaultError(f"its redirects timed out after {seconds:g} s")
    except ReadError as failure:
        if not failure.attempted:
            raise
        seen.failure = failure
    return seen


def site_host(url: str) -> str:
    """The host as the router spells it, without `www.` and its like."""
    address = page_address(url)
    return address.host if address else ""


def _read(reply: Reply, seen: Visit) -> str | None:
    """Notes what the reply holds, and gives the address that its meta refresh leads on to."""
    content_type = reply.headers.get("content-type", "")
    body = b"" if content_type.lower().startswith(_NO_PAGE) else reply.body
    page = seen.page = read_page(body, reply.url, content_type or None)
    seen.failure = failure_of(reply, gated=page.pattern is Pattern.GATED)
    if seen.failure or any(page.refresh_url == earlier.url for earlier in seen.replies):
        return None
    return page.refresh_url


def _leaves(route: Route, url: str) -> bool:
    """Whether the address belongs to a platform, is a short link or a wrapper, or is of another kind."""
    onward = routing.route(url)
    if not isinstance(onward, Route):
        return False
    return onward.source_type != route.source_type or onward.domain != owner_domain(site_host(url))
