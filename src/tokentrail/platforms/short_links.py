"""Short links. The recorder routes each destination afresh and counts the hops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser
from w3lib.html import get_meta_refresh

from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import FaultError
from tokentrail.model.reading import Moved
from tokentrail.model.route import Route
from tokentrail.model.url import parse_address
from tokentrail.net.messages import Reply, Request
from tokentrail.platforms.hops import failure_of, location_of

if TYPE_CHECKING:
    from tokentrail.net.client import Http

_MOST_BYTES = 200_000
"""Limit: the bytes that are read of a short link's page."""


async def follow_short_link(http: Http, route: Route) -> Moved:
    """One hop; the destination is not requested."""
    reply = await http.fetch(Request(url=route.request_url or route.url, follow=False, max_bytes=_MOST_BYTES))
    try:
        return Moved(join_url(reply.url, location_of(reply) or _refresh_url(reply)))
    except ValueError:
        raise FaultError("the short link leads to no valid address") from None


def _refresh_url(reply: Reply) -> str:
    if failure := failure_of(reply):
        raise failure
    # t.co puts its refresh inside <noscript>.
    _, url = get_meta_refresh(reply.body.decode(errors="replace"), reply.url, ignore_tags=("script",))
    url = url or _notice_link(reply)
    if not url or url == reply.url:
        raise FaultError("the short link answered with a page and no destination")
    return url


def _notice_link(reply: Reply) -> str | None:
    """A notice that "this link leads away" spells its destination out, in the text of its only such link."""
    found = set()
    for link in LexborHTMLParser(reply.body).css("a[href^=http]"):
        href = link.attributes.get("href") or ""
        if href.rstrip("/") == link.text().strip().rstrip("/") and _domain(href) != _domain(reply.url):
            found.add(href)
    return found.pop() if len(found) == 1 else None


def _domain(url: str) -> str | None:
    return owner_domain(address.host) if (address := parse_address(url)) else None
