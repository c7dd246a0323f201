"""The few tokens that could pass a filter, where an index can name them. A list then examines no others."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import ALL_TOKENS, RESPELLED_TICKERS, key_hash, token_hash
from tokentrail.index.users import User
from tokentrail.model.history import own_mark, tracking_mark
from tokentrail.model.objects import ObjectType
from tokentrail.model.status import Status
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range, Table, Where, beginning
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, MARKS, USES

_MOST_ROWS = 10_000
"""What is more common than this fills a page soon enough from the newest tokens."""
_Source = Callable[[Store], Awaitable[set[str]]]
"""Gives every token that has ever had a finding, and perhaps others."""


class _TooCommonError(Exception):
    pass


async def read_candidates(
    store: Store, view: AsOf, codes: Collection[str], platform: str | None
) -> list[User] | None:
    """In no order. None if any token could pass."""
    sources = {_SOURCES[code] for code in codes if code in _SOURCES}
    if platform and view.at is None:  # A redirect may have moved an entry to another platform since.
        sources.add(partial(_on_platform, platform))
    named = await asyncio.gather(*(_if_few(source, store) for source in sources))
    if not (few := [each for each in named if each is not None]):
        return None
    hashes = [*map(token_hash, set.intersection(*few))]
    where = {"token": OneOf(hashes), "key": key_hash(ALL_TOKENS), **view.in_use()}
    return [*map(User._make, await store.plain_values(USES, User._fields, where))] if hashes else []


async def _if_few(source: _Source, store: Store) -> set[str] | None:
    try:
        return await source(store)
    except _TooCommonError:
        return None


async def _few(store: Store, table: Table[Any], field: str, where: Where) -> set[str]:
    rows = await store.values(table, [field], where, limit=_MOST_ROWS + 1)
    if len(rows) > _MOST_ROWS:
        raise _TooCommonError
    return {value for (value,) in rows}


async def _on_platform(platform: str, store: Store) -> set[str]:
    return await _few(store, ENTRIES, "mint", {"status": OneOf([*Status]), "platform": platform})


async def _respelled(store: Store) -> set[str]:
    return await _few(store, USES, "mint", {"key": key_hash(RESPELLED_TICKERS)})


async def _renamed(store: Store) -> set[str]:
    """By the marks, since a handle that is learned from an old copy makes no change."""
    accounts = await _repeated(store, "holder", "handle:")
    return await _few(store, LINKS, "mint", {"object": OneOf(accounts)})


async def _borrowing(store: Store) -> set[str]:
    when_linked = await _few(store, LINKS, "mint", {"other_mint": Range(gt="")})
    return when_linked | await _few(store, CHANGES, "subject", {"kind": "ownership"})


async def _link_removed(store: Store) -> set[str]:
    return await _few(store, CHANGES, "subject", {"kind": "link_removed"})


async def _repeated(store: Store, field: str, prefix: str) -> list[str]:
    counts = await store.tally(MARKS, [field], {"mark": beginning(prefix)}, limit=_MOST_ROWS + 1)
    repeated = [value for value, count in counts if count > 1]
    if len(repeated) > _MOST_ROWS:
        raise _TooCommonError
    return repeated


async def _sharing(prefix: str, store: Store) -> set[str]:
    """The holders of those marks that have several."""
    return await _few(store, MARKS, "holder", {"mark": OneOf(await _repeated(store, "mark", prefix))})


def _owning(type: ObjectType) -> _Source:
    return partial(_sharing, own_mark(type, ""))


async def _tracked(store: Store) -> set[str]:
    pages = await _sharing(tracking_mark(""), store)
    return await _few(store, MARKS, "holder", {"mark": OneOf([own_mark("content", each) for each in pages])})


_SOURCES: dict[str, _Source] = {
    "lookalike_ticker": _respelled,
    "recycled_account": _renamed,
    "account_renamed": _renamed,
    "link_removed": _link_removed,
    "related_by_account": _owning("account"),
    "related_by_venue": _owning("venue"),
    "related_by_site": _owning("content"),
    "related_by_tracking": _tracked,
    **{f"borrowed_{kind}": _borrowing for kind in ("post", "account", "venue", "site", "page")},
}
