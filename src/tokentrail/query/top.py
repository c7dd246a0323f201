"""The most reused things among the tokens that launched in a period."""

import asyncio
from collections.abc import Sequence
from typing import get_args

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK, Span
from tokentrail.index.leaders import most_used
from tokentrail.index.users import ReuseStats, Wanted, read_users
from tokentrail.model.objects import Content
from tokentrail.query.answers import First, LinkedKind, TopRow
from tokentrail.query.loaders import row_views
from tokentrail.query.subject_lookup import Lookup, Named
from tokentrail.query.who import label_of
from tokentrail.store.base import Store

KINDS: tuple[LinkedKind, ...] = get_args(LinkedKind)


async def read_top(
    store: Store, view: AsOf, period: Span | None, kinds: Sequence[LinkedKind], limit: int
) -> list[TopRow]:
    """The most used keys are candidates, and the subject of each is then counted in full."""
    span = period or EVERY_RANK
    by_kind = await asyncio.gather(*(_candidates(store, view, span, kind, limit) for kind in kinds))
    edges = [(edge - 1, edge + 1) for edge in period or ()]
    wanted = {named.subject.keys: Wanted(edges, after=span[0]) for each in by_kind for named in each}
    users = await read_users(store, view.basis, (view.ms, view.ms), wanted)
    rows = []
    places: dict[tuple[str, str], ReuseStats] = {}
    for kind, candidates in zip(kinds, by_kind, strict=True):
        counted = {}
        for named in candidates:
            using = users[named.subject.keys].at(view.ms)
            direct, effective = using.counts(span)
            if effective > 1:
                first, in_period = using.listed(limit=1)[0].mint, using.listed(span, 1)[0].mint
                places |= {(named.subject.key, mint): using.stats(mint) for mint in (first, in_period)}
                counted[named.subject.key] = TopRow(
                    kind=kind,
                    subject=named.subject.key,
                    label=label_of(named),
                    url=named.url,
                    platform=named.platform,
                    text=named.object.text.primary if isinstance(named.object, Content) else None,
                    direct=direct,
                    effective=effective,
                    total=using.counts()[1],
                    first=First(mint=first),
                    first_in_period=First(mint=in_period),
                )
        rows += sorted(counted.values(), key=lambda row: (-row.effective, -row.direct, row.subject))[:limit]
    briefs = await row_views.read_briefs(
        store, view, {each.mint for row in rows for each in (row.first, row.first_in_period) if each}
    )
    for row in rows:
        row.first, row.first_in_period = (
            each and row_views.first_of(briefs[each.mint], places[row.subject, each.mint])
            for each in (row.first, row.first_in_period)
        )
    return rows


async def count_period(store: Store, view: AsOf, named: Named, period: Span) -> tuple[int, int]:
    """How many of a subject's tokens came before the period, and how many in it."""
    wanted = {named.subject.keys: Wanted([(edge - 1, edge + 1) for edge in period])}
    using = (await read_users(store, view.basis, (view.ms, view.ms), wanted))[named.subject.keys].at(view.ms)
    return using.counts((EVERY_RANK[0], period[0]))[1], using.counts(period)[1]


async def _candidates(store: Store, view: AsOf, span: Span, kind: LinkedKind, limit: int) -> list[Named]:
    """Twice as many as are shown, since a subject may lead both by its address and by its object."""
    leaders = await most_used(store, view, span, kind, 2 * limit)
    lookup = Lookup(store, view)
    found = await asyncio.gather(*(lookup.by_index_key(key) for key, _ in leaders))
    # Of two that are one subject the last is shown, and an object knows its present handle.
    return sorted(
        (each for each in found if each and each.subject.kind == kind), key=lambda each: not each.handle
    )
