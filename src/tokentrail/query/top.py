"""The most reused things among the tokens that launched in a period."""

import asyncio
from collections.abc import Sequence
from typing import Any

from tokentrail.model.objects import Content, ObjectType
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import ROUTERS
from tokentrail.query import shapes
from tokentrail.query.answers import Brief, LinkedKind, TopRow
from tokentrail.query.lookup import Lookup, Named
from tokentrail.query.reuse import Users
from tokentrail.query.subjects import DOMAIN, OBJECT, QUOTED, TARGET, Source, guessed_key
from tokentrail.query.view import View
from tokentrail.query.who import label_of
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range, Where

KINDS: tuple[LinkedKind, ...] = ("post", "account", "venue", "site", "page", "search")
_PAGES = ("web_reference", "web_directory")
_OWN_SITES = {"kind": "content", "source_type": "web_site"}
_SIFTED = 5000
"""How many addresses are looked through for those that a query cannot pick out."""
_TYPES: dict[LinkedKind, ObjectType] = {"post": "content", "account": "account", "venue": "venue"}


async def read_top(
    store: Store, view: View, period: Range | None, kinds: Sequence[LinkedKind], limit: int
) -> list[TopRow]:
    """The leaders by address and by object are candidates, and each is then counted in full."""
    by_kind = await asyncio.gather(*(_leaders(store, view, period, kind, limit) for kind in kinds))
    rows = [row for each in by_kind for row in each]
    briefs = await shapes.read_briefs(store, view, {row.first.mint for row in rows if row.first})
    for row in rows:
        row.first = row.first and briefs[row.first.mint]
    return rows


async def _leaders(
    store: Store, view: View, period: Range | None, kind: LinkedKind, limit: int
) -> list[TopRow]:
    counted = {}
    for named in await _candidates(store, view, period, kind, limit):
        users = Users(store, view, named.subject, period)
        if named.subject.kind == kind and (counts := await users.counts())[1] > 1:
            counted[named.subject.key] = named, users, counts
    best = sorted(counted, key=lambda key: (-counted[key][2][1], -counted[key][2][0], key))[:limit]
    return [
        TopRow(
            kind=kind,
            subject=named.subject.key,
            label=label_of(named),
            url=named.url,
            platform=named.platform,
            text=named.object.text.primary if isinstance(named.object, Content) else None,
            direct=direct,
            effective=effective,
            first=Brief(mint=(await users.page(1))[0][1]),
        )
        for named, users, (direct, effective) in map(counted.__getitem__, best)
    ]


async def _candidates(
    store: Store, view: View, period: Range | None, kind: LinkedKind, limit: int
) -> list[Named]:
    async def leaders(source: Source, where: Where, most: int = limit, least: int = 2) -> list[str]:
        where = {**source.where(view), **where, **(view.dated(period) if period else {})}
        tally = await store.tally(source.table, [source.key], where, "mint", most)
        return [key for key, count in tally if count >= least]

    lookup = Lookup(store, view)
    if kind == "site":
        domains = await leaders(DOMAIN, _OWN_SITES)
        return [await lookup.site(domain) for domain in domains]
    named = []
    if type := _TYPES.get(kind):
        off_the_web = {"platform": OneOf(_platforms())} if kind == "post" else {}
        named = [await lookup.by_key(type, key) for key in await leaders(OBJECT[type], off_the_web)]
    covered = {key for each in named if each for _, key in each.subject.ties}
    targets = await leaders(TARGET, _entries_of(kind))
    if kind == "page":
        targets += [each for each in await leaders(TARGET, _OWN_SITES, _SIFTED) if "/" in each][:limit]
    elif kind == "post" and len(targets) < limit:
        # A deleted post that one token names and one quotes leads neither count.
        quoted = set(await leaders(OBJECT["content"], QUOTED, _SIFTED, 1))
        linked = await leaders(TARGET, _entries_of(kind), _SIFTED, 1) if quoted else []
        targets += [each for each in linked[len(targets) :] if guessed_key(each) in quoted]
    for target in targets:
        if target not in covered:
            named.append(await lookup.by_target(target))
    return [each for each in named if each]


def _platforms() -> list[str]:
    return [name for name in PLATFORMS if name != "web"]


def _entries_of(kind: LinkedKind) -> dict[str, Any]:
    if kind == "page":
        return {"kind": "content", "source_type": OneOf(_PAGES)}
    if kind != "post":
        return {"kind": kind}
    posts = {name for platform in _platforms() for name in ROUTERS[platform].source_types}
    return {"kind": "content", "source_type": OneOf(sorted({*posts, "web_social_post"}))}
