"""Fills a thin page's gaps from its own item in the feed that it declares."""

from __future__ import annotations

import asyncio
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from ada_url import join_url
from msgspec import Struct

from tokentrail.extract.page_reader import Page
from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import ReadError, TokentrailError
from tokentrail.model.page_url import normalise_url
from tokentrail.net.messages import Reply, Request
from tokentrail.platforms.web.reply_times import iso_time
from tokentrail.platforms.web.visit import site_host

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http

FEED_SECONDS = 5
"""Limit: the seconds for reading a site's feed. A slower feed adds nothing to the page."""
_MOST_ITEMS = 200
"""Limit: the items that are read of a site's RSS or Atom feed."""
_LONGEST_TEXT = 4000


class _Item(Struct, frozen=True):
    title: str | None
    summary: str | None
    published_at: datetime | None


async def fill_from_feed(http: Http, cache: Cache, page: Page, url: str, keep: timedelta) -> Page:
    """The page as it was if the feed cannot be had or has no item for it."""
    if not (page.wants_feed and (feed_url := page.feed_url)):
        return page
    key = f"feed:{owner_domain(site_host(url))}"
    try:
        items = await cache.remember(key, keep, dict[str, _Item], lambda: _fetch(http, feed_url))
    except TokentrailError:
        return page
    item = items.get(normalise_url(url) or url) or items.get(page.key)
    return page.with_feed_item(item.title, item.summary, item.published_at) if item else page


async def _fetch(http: Http, url: str) -> dict[str, _Item]:
    """A broken feed counts as an empty one, so that it too is asked for only once in a while."""
    try:
        async with asyncio.timeout(FEED_SECONDS):
            reply = await http.fetch(Request(url=url))
    except TimeoutError:
        return {}
    except ReadError as failure:
        if not failure.attempted:
            raise
        return {}
    return _items(reply) if reply.status == 200 else {}


def _items(reply: Reply) -> dict[str, _Item]:
    import fastfeedparser  # It brings lxml, and few pages need their feed.

    try:
        # Given bytes, the parser never fetches anything itself.
        feed = fastfeedparser.parse(
            reply.body, include_tags=False, include_media=False, include_enclosures=False
        )
    except Exception:  # noqa: BLE001 - it documents ValueError, and raises others on a stranger's odd feed
        return {}
    items: dict[str, _Item] = {}
    for entry in feed["entries"][:_MOST_ITEMS]:
        if link := _link(entry.get("link"), reply.url):
            item = _Item(
                _text(entry.get("title")), _text(entry.get("description")), iso_time(entry.get("published"))
            )
            items.setdefault(link, item)
    return items


def _link(value: object, base: str) -> str | None:
    try:
        return normalise_url(join_url(base, value)) if value and isinstance(value, str) else None
    except ValueError:
        return None


def _text(value: object) -> str | None:
    return value[:_LONGEST_TEXT] if isinstance(value, str) else None
