"""The dashboard's pages. Each asks what the API would, and hands the answer to a template."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from aiohttp import web
from msgspec.structs import replace

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import ALL_TOKENS
from tokentrail.index.users import read_subject
from tokentrail.model.errors import StoreError, UnknownTokenError, UsageError
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.times import now
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.answers import Card, Listing
from tokentrail.query.features import backtest as backtest_words
from tokentrail.query.features.columns import COLUMNS
from tokentrail.query.pasted_text import resolve_subject
from tokentrail.query.words import dollars
from tokentrail.report.site_copies import SiteCopies, site_copies
from tokentrail.server.dashboard.backtest_plot import weekly_rates
from tokentrail.server.dashboard.overall import overall
from tokentrail.server.dashboard.query_strings import absolute, is_relative, page_query
from tokentrail.server.dashboard.rendering import Links, render
from tokentrail.server.dashboard.subject_details import text_versions, unread_link
from tokentrail.server.parameters import (
    AsOfQuery,
    BacktestPageQuery,
    SearchQuery,
    TokensQuery,
    TopQuery,
    TraceQuery,
    WhoPageQuery,
    convert,
)
from tokentrail.server.state import State
from tokentrail.store.tables import TOKENS

Page = Callable[..., Awaitable[web.Response]]
_FILTERED_ROWS = 20
"""Each row that passes a finding's filter costs the signals of several that do not."""
_REFRESH_SECONDS = 1.5
_ARCHIVE_SECONDS = 5


async def serve(state: State, page: Page, shape: type[AsOfQuery], request: web.Request) -> web.Response:
    links = Links(request.rel_url.raw_path, page_query(request, shape))
    if links.as_of and is_relative(links.as_of):
        stored = await state.store.get(TOKENS, request.match_info["mint"]) if page is token else None
        as_of = absolute(links.as_of, stored.launched_at if stored else None, request.query.get("shown"))
        raise web.HTTPSeeOther(links.here(as_of=as_of, basis=as_of and links.given.get("basis")))
    if page is search and "q" not in links.given:
        raise web.HTTPSeeOther(links.to("/"))
    return await page(state, links, convert(links.given, shape), **request.match_info)


async def live(state: State, links: Links, query: TokensQuery) -> web.Response:
    """Lists launches as they are recorded, with their findings and filters. The list holds still under the
    pointer or the keyboard's focus.
    """
    if (query.codes or query.where) and "limit" not in links.given:
        query = replace(query, limit=_FILTERED_ROWS)
    began, mistake = time.monotonic(), None
    try:
        listing = await state.tokens(query)
    except UsageError as fault:
        if not query.where:
            raise
        # Beside the form, so that the filter need not be typed again.
        listing, mistake = Listing(tokens=[], cursor=None, as_of=now(), basis=query.basis), str(fault)
    # A page that costs much is asked for less often.
    refresh = max(_REFRESH_SECONDS, int(5 * (time.monotonic() - began)))
    values = {"query": query, "listing": listing, "platforms": PLATFORMS, "mistake": mistake}
    return _page("live", links, listing.as_of, refresh=refresh, overall=await overall(state), **values)


async def margin(state: State, request: web.Request) -> web.Response:
    """The most reused things, which Live's script puts beside the list."""
    return _page("margin", Links("/", {}), None, top=await state.top(TopQuery()))


async def token(state: State, links: Links, query: AsOfQuery, mint: str) -> web.Response:
    """Shows a token's card: findings, graph, reuse, counts, each link's status, related tokens and
    timeline.
    """
    await _moment(state, query)
    if (resolved := await state.pasted.mint(mint)) != mint:
        raise web.HTTPSeeOther(links.token(resolved))
    try:
        card = await state.queries.token(mint, **query.when)
    except UnknownTokenError as unknown:
        later = bool(query.as_of and await state.store.get(TOKENS, mint))
        values = {"mint": mint, "detail": str(unknown), "later": later}
        reply = _page("missing", links, None, can_record=await _can_record(state), **values)
        reply.set_status(404)
        return reply
    return _page("token", links, card.as_of, card=card, copies=await _copies(state, card))


async def _copies(state: State, card: Card) -> SiteCopies | None:
    """None if the archive cannot be read now, as while `prune` rewrites it."""
    try:
        async with asyncio.timeout(_ARCHIVE_SECONDS):
            return await asyncio.to_thread(site_copies, EvidenceArchive.of(state.settings), card)
    except (TimeoutError, StoreError):
        return None


async def trace(state: State, links: Links, query: TraceQuery) -> web.Response:
    """Draws a trace as a graph beside its timeline."""
    answer = await state.queries.trace(query.q, query.depth, query.limit, **query.when)
    return _page("trace", links, answer.as_of, query=query, trace=answer)


async def record(state: State, request: web.Request) -> web.Response:
    """Records an unknown mint from the button on its page. It works only under `run` and from the dashboard
    itself, ten times a minute, and makes no paid call.
    """
    if not await _can_record(state):
        raise web.HTTPConflict(text="only `tokentrail run` records from the dashboard")
    raise web.HTTPSeeOther(Links("/", {}).token(await state.pasted.record(request.match_info["mint"])))


async def _can_record(state: State) -> bool:
    return not state.settings.offline and bool((await state.pulse()).parts)


async def who(state: State, links: Links, query: WhoPageQuery) -> web.Response:
    """Lists the tokens that use a post, account, venue, domain, wallet, tracking id or image, and shows its
    history.
    """
    subject = resolve_subject(query.q)
    period = (
        await state.queries.count_period(subject, query.since, query.until, **query.when)
        if query.since
        else None
    )
    answer = await state.queries.who(subject, query.limit, query.offset, **query.when)
    unread = await unread_link(state.queries, answer, query.when)
    values = {"query": query, "who": answer, "unread": unread, "versions": text_versions(answer)}
    return _page("who", links, answer.as_of, period=period, **values)


async def search(state: State, links: Links, query: SearchQuery) -> web.Response:
    """Finds anything pasted, a link, a handle, a domain, a ticker or a name. A single match opens at once,
    unless it is a look-alike.
    """
    text = await state.pasted.search_text(query.q)
    found = await state.queries.search(text, query.limit, offset=query.offset, **query.when)
    # An address means itself, and not a token that took the address as its name.
    by_name = all(hit.kind == "token" for hit in found.hits) and all(t.match != "mint" for t in found.tokens)
    if by_name and len(mints := parse_pasted(text).mints) == 1:
        raise web.HTTPSeeOther(links.token(mints[0]))
    # A lone look-alike must not pass for what was asked for.
    if len(found.hits) == 1 and found.total <= 1 and not any(each.lookalike for each in found.tokens):
        (hit,) = found.hits
        raise web.HTTPSeeOther(links.token(hit.subject) if hit.kind == "token" else links.who(hit.subject))
    hits_now = (
        (await state.queries.search(text, 1)).hits if query.as_of and not (found.hits or found.total) else []
    )
    later = any(hit.kind == "token" for hit in hits_now)
    return _page("search", links, found.as_of, query=query, found=found, later=later)


async def top(state: State, links: Links, query: TopQuery) -> web.Response:
    """Lists the most reused things by period and kind, each with its first token ever."""
    answer = await state.top(query)
    return _page(
        "top",
        links,
        answer.as_of if query.as_of else None,
        overall=await overall(state),
        query=query,
        top=answer,
    )


async def backtest(state: State, links: Links, query: BacktestPageQuery) -> web.Response:
    """Shows a filter's backtest, week by week. The page waits for the count."""
    at, result, mistake = await _moment(state, query), None, None
    if query.where:
        try:
            result = await state.backtest(query)
        except UsageError as fault:
            mistake = str(fault)
    values = {"backtest": backtest_words, "dollars": dollars, "columns": COLUMNS, "mistake": mistake}
    plot = result and weekly_rates(result)
    return _page("backtest", links, at, query=query, result=result, plot=plot, **values)


async def operations(state: State, links: Links, query: AsOfQuery) -> web.Response:
    """Shows coverage, backlog, lag, providers' health, gaps and spend. Only the number of tokens follows
    `as_of`.
    """
    at, then = await _moment(state, query), None
    if at:
        _, then = (await read_subject(state.store, AsOf(at, query.basis), (ALL_TOKENS,))).counts()
    report = await state.status()
    values = {"report": report, "then": then, "workers": report.workers}
    return _page("operations", links, at, overall=await overall(state), **values)


async def _moment(state: State, query: AsOfQuery) -> datetime | None:
    return (await state.queries.tokens(1, **query.when)).as_of if query.as_of else None


def problem(request: web.Request, status: int, detail: str) -> web.Response:
    # Whatever was wrong must not stick to the links. The subject stays, so that another time can be tried.
    links = Links(request.rel_url.raw_path, {"q": request.query["q"]} if "q" in request.query else {})
    reply = _page("problem", links, None, status=status, detail=detail.removeprefix(f"{status}: "))
    reply.set_status(status)
    return reply


def _page(name: str, links: Links, at: datetime | None, **values: Any) -> web.Response:
    html = render(name, page=name, links=links, at=at, **values)
    status = 400 if values.get("mistake") else 200
    return web.Response(
        status=status, body=html.encode(errors="replace"), content_type="text/html", charset="utf-8"
    )


PAGES: dict[str, tuple[Page, type[AsOfQuery]]] = {
    "/": (live, TokensQuery),
    "/token/{mint}": (token, AsOfQuery),
    "/who": (who, WhoPageQuery),
    "/trace": (trace, TraceQuery),
    "/search": (search, SearchQuery),
    "/top": (top, TopQuery),
    "/backtest": (backtest, BacktestPageQuery),
    "/operations": (operations, AsOfQuery),
}
"""Every page takes `as_of` and `basis`, and ignores parameters that it does not know. A page's `as_of` may
also be `now`, `5m ago`, or `+60s` or `-5m`, which count from a token's launch or from the time that was
shown. Pages load nothing from other origins, so a token's image is named and never shown. The keys are `/`
for search, `a` for as of, `j` and `k` for rows, `1` to `4` for pages, `f` to filter, `p` to pause, `Esc` to
release a held list and `t` for dark or light.
"""
