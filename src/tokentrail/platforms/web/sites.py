"""From a visit to a reading: what each kind keeps of a page, and of a failure."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokentrail.extract.page_reader import Page
from tokentrail.extract.patterns import Pattern
from tokentrail.model.claim import Claim
from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import BlockedError, UnsupportedError
from tokentrail.model.objects import Content, Text
from tokentrail.model.reading import Moved, Reading
from tokentrail.model.route import Route
from tokentrail.platforms.replies import moment, one_group, present
from tokentrail.platforms.web.fingerprint import Lookups, host_fingerprint, page_fingerprint
from tokentrail.platforms.web.rdap import Rdap
from tokentrail.platforms.web.rss import fill_from_feed
from tokentrail.platforms.web.site_files import whole_claim
from tokentrail.platforms.web.visit import Visit, site_host, visit

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_WITH_TEXT = (Pattern.ARTICLE, Pattern.SUMMARY, Pattern.TITLE_ONLY)


class Sites:
    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        self._http = http
        self._settings = settings
        self._cache = cache
        self._rdap = Rdap(http, settings, cache)

    async def read(self, route: Route) -> Reading | Moved:
        if route.source_type != "web_site":
            seen = await self._visit(route)
            return seen if isinstance(seen, Moved) else _others_page(route, seen)
        async with self._lookups(site_host(route.url)) as linked:
            seen = await self._visit(route)
            if isinstance(seen, Moved):
                return seen
            content = _own_content(route, seen)
            if (host := site_host(str(content.url))) == linked.host:
                return await self._own_site(content, seen, linked)
            # The row is that of the site which the link leads to, so the fingerprint must be too.
            async with self._lookups(host) as reached:
                return await self._own_site(content, seen, reached)

    def _lookups(self, host: str) -> Lookups:
        return Lookups(self._http, self._cache, self._rdap, host)

    async def _visit(self, route: Route) -> Visit | Moved:
        seen = await visit(self._http, route, self._settings.request_timeout)
        if isinstance(seen, Visit) and seen.page and not seen.failure:
            keep = timedelta(seconds=self._settings.reuse_seconds)
            seen.page = await fill_from_feed(self._http, self._cache, seen.page, seen.replies[-1].url, keep)
        return seen

    async def _own_site(self, content: Content, seen: Visit, lookups: Lookups) -> Reading:
        failure, page = seen.failure, None if seen.failure else seen.page
        connection = next(
            (each for each in reversed(seen.replies) if site_host(each.url) == lookups.host), None
        )
        at = (failure and failure.observed_at) or (
            seen.replies[-1].at if seen.replies else self._http.clock()
        )
        claim = Claim(readable=False)
        if page:
            claim = await whole_claim(self._http, self._cache, page, seen.replies[-1])
        # A wall's tags, and those of a parking service, are not the site's.
        own_page = page if page and not _is_stand_in(page, seen, lookups.domain) else None
        content.data |= page_fingerprint(own_page)
        await lookups.finish()
        content.data |= host_fingerprint(lookups, connection)
        reading = replace(one_group(at, content=content), claim=claim)
        if failure:
            content.status = failure.status
            return replace(reading, status=failure.status, reason=str(failure))
        return reading


def _others_page(route: Route, seen: Visit) -> Reading:
    if seen.failure:
        raise seen.failure
    page, reply = seen.page, seen.replies[-1]
    assert page is not None
    if page.pattern in _WITH_TEXT:
        return one_group(reply.at, content=_content(route, page.key, reply.url, page))
    # The page answered, so it is not gone, however little of it can be read.
    error = BlockedError if page.pattern is Pattern.GATED else UnsupportedError
    failure = error(f"{page.pattern.value}: {page.pattern_reason}")
    failure.observed_at = reply.at
    raise failure


def _own_content(route: Route, seen: Visit) -> Content:
    page = seen.page
    if page and not seen.failure and not _is_stand_in(page, seen, route.domain):
        return _content(route, page.key, seen.replies[-1].url, page)
    # Many sites end on one login or parking page. Each keeps its own row, so that they share nothing.
    judged = page if page and (not seen.failure or page.pattern is Pattern.GATED) else None
    return _content(route, route.url, route.request_url or route.url, judged)


def _is_stand_in(page: Page, seen: Visit, domain: str | None) -> bool:
    elsewhere = owner_domain(site_host(seen.replies[-1].url)) != domain
    return page.pattern is Pattern.GATED or (page.pattern is Pattern.UNFILLED and elsewhere)


def _content(route: Route, key: str, url: str, page: Page | None) -> Content:
    content = Content(key=key, platform="web", url=url, subtype=route.source_type)
    content.data = {"pattern": page.pattern.value if page else None, "filled_by": {}}
    if page and page.pattern in _WITH_TEXT:
        content.text = Text(page.title, page.summary)
        content.published_at = moment(page.published_at)
        content.media_urls = present(page.image)
        content.tags = page.tags
        content.data["filled_by"] = page.filled_by
    return content
