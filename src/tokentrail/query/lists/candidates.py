"""The tokens that could pass a filter, where an index can tell. A list then examines no others."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import ALL_TOKENS, RESPELLED_TICKERS, key_hash, token_hash
from tokentrail.index.users import RankedUser
from tokentrail.model.history import own_mark, tracking_mark
from tokentrail.model.objects import ObjectType
from tokentrail.model.status import Status
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range, Table, Where, beginning
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, MARKS, USES

_MOST_ROWS = 10_000
"""What is more common than this fills a page soon enough from the newest tokens."""
_Among = Collection[str] | None
"""The mints to look at. None is the whole store."""
_Source = Callable[[Store, _Among], Awaitable[set[str]]]
"""Gives every one of the tokens that has ever had a finding, and perhaps others."""


class _TooCommonError(Exception):
    pass


class Candidates:
    def __init__(self, store: Store, view: AsOf, codes: Collection[str], platform: str | None) -> None:
        self._store, self._view = store, view
        self._sources = {_SOURCES[code] for code in codes if code in _SOURCES}
        if platform and view.at is None:  # A redirect may have moved an entry to another platform since.
            self._sources.add(partial(_on_platform, platform))
        self.can_narrow = bool(self._sources)

    async def among(self, users: list[RankedUser]) -> list[RankedUser]:
        mints = await self._mints([each.mint for each in users]) if self._sources else None
        return users if mints is None else [each for each in users if each.mint in mints]

    async def if_few(self) -> list[RankedUser] | None:
        """All that the store has, in no order. None if they are many."""
        if (mints := await self._mints(None)) is None:
            return None
        where = {
            "token": OneOf([*map(token_hash, mints)]),
            "key": key_hash(ALL_TOKENS),
            **self._view.in_use(),
        }
        return (
            [*map(RankedUser._make, await self._store.plain_values(USES, RankedUser._fields, where))]
            if mints
            else []
        )

    async def _mints(self, among: _Among) -> set[str] | None:
        named = await asyncio.gather(*(_if_few(source, self._store, among) for source in self._sources))
        few = [each for each in named if each is not None]
        return set.intersection(*few) if few else None


async def _if_few(source: _Source, store: Store, among: _Among) -> set[str] | None:
    try:
        return await source(store, among)
    except _TooCommonError:
        return None


async def _few(
    store: Store,
    table: Table[Any],
    field: str,
    where: Where,
    among: _Among,
    test: Callable[[Any], bool] = bool,
) -> set[str]:
    """The field's values in the rows that fit `where`.

    With `among`, the rows are found by those values, and `test` stands for the last condition. A database that
    saw that condition might walk its index instead.
    """
    if among is not None:
        rows = await store.plain_values(table, (field, [*where][-1]), {field: OneOf(among)})
        return {value for value, tested in rows if test(tested)}
    rows = await store.values(table, [field], where, limit=_MOST_ROWS + 1)
    if len(rows) > _MOST_ROWS:
        raise _TooCommonError
    return {value for (value,) in rows}


async def _on_platform(platform: str, store: Store, among: _Among) -> set[str]:
    where = {"status": OneOf([*Status]), "platform": platform}
    return await _few(store, ENTRIES, "mint", where, among, lambda each: each == platform)


async def _respelled(store: Store, _: _Among) -> set[str]:
    return await _few(store, USES, "mint", {"key": key_hash(RESPELLED_TICKERS)}, None)


async def _renamed(store: Store, among: _Among) -> set[str]:
    """By the marks, since a handle that is learned from an old copy makes no change."""
    if among is None:
        accounts = await _repeated(store, "holder", "handle:")
        return await _few(store, LINKS, "mint", {"object": OneOf(accounts)}, None)
    links = await store.plain_values(LINKS, ("mint", "type", "object"), {"mint": OneOf(among)})
    holders = OneOf({key for _, type, key in links if type != "content"})
    marks = await store.plain_values(MARKS, ("holder", "mark"), {"holder": holders})
    handles = Counter(holder for holder, mark in marks if mark.startswith("handle:"))
    return {mint for mint, _, key in links if handles[key] > 1}


async def _borrowing(store: Store, among: _Among) -> set[str]:
    when_linked, since = await asyncio.gather(
        _few(store, LINKS, "mint", {"other_mint": Range(gt="")}, among), _changed("ownership", store, among)
    )
    return when_linked | since


async def _changed(kind: str, store: Store, among: _Among) -> set[str]:
    return await _few(store, CHANGES, "subject", {"kind": kind}, among, lambda each: each == kind)


async def _repeated(store: Store, field: str, prefix: str) -> list[str]:
    counts = await store.tally(MARKS, [field], {"mark": beginning(prefix)}, limit=_MOST_ROWS + 1)
    repeated = [value for value, count in counts if count > 1]
    if len(repeated) > _MOST_ROWS:
        raise _TooCommonError
    return repeated


async def _sharing(prefix: str, store: Store, among: _Among) -> set[str]:
    """The holders of those marks that have several."""
    if among is None:
        return await _few(
            store, MARKS, "holder", {"mark": OneOf(await _repeated(store, "mark", prefix))}, None
        )
    held = await store.plain_values(MARKS, ["mark"], {"holder": OneOf(among)})
    where = {"mark": OneOf({mark for (mark,) in held if mark.startswith(prefix)})}
    rows = await store.plain_values(MARKS, ("mark", "holder"), where)
    holders = Counter(mark for mark, _ in rows)
    return {holder for mark, holder in rows if holders[mark] > 1}


def _owning(type: ObjectType) -> _Source:
    return partial(_sharing, own_mark(type, ""))


async def _tracked(store: Store, among: _Among) -> set[str]:
    linked = None
    if among is not None:
        linked = {key for (key,) in await store.plain_values(LINKS, ["object"], {"mint": OneOf(among)})}
    owned = [own_mark("content", each) for each in await _sharing(tracking_mark(""), store, linked)]
    return await _few(store, MARKS, "holder", {"mark": OneOf(owned)}, None)


_SOURCES: dict[str, _Source] = {
    "lookalike_ticker": _respelled,
    "recycled_account": _renamed,
    "account_renamed": _renamed,
    "link_removed": partial(_changed, "link_removed"),
    "related_by_account": _owning("account"),
    "related_by_venue": _owning("venue"),
    "related_by_site": _owning("content"),
    "related_by_tracking": _tracked,
    **{f"borrowed_{kind}": _borrowing for kind in ("post", "account", "venue", "site", "page")},
}
