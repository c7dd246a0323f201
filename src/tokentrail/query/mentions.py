"""The tokens that only speak of an account: their posts quote or mention it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from tokentrail.model.history import mention_mark
from tokentrail.model.objects import Account, ObjectType
from tokentrail.query.dossier import Use
from tokentrail.query.marks import Times, read_marks
from tokentrail.query.subjects import OBJECT, QUOTED
from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import LINKS

_TYPES: tuple[ObjectType, ...] = ("content", "account")
Ties = dict[ObjectType, dict[str, int]]
"""The objects whose links count, each with the time from which they do."""


class Spoken(Struct, frozen=True):
    """An account, or only a handle, of which posts may speak."""

    platform: str
    handle: str | None
    key: str | None


def spoken_of(use: Use) -> Spoken | None:
    """For an account that the token names."""
    if use.kind != "account" or not use.named or not use.entry.platform:
        return None
    if isinstance(use.object, Account):
        return Spoken(use.object.platform, use.object.handle, use.object.key)
    return Spoken(use.entry.platform, use.subject.key.rpartition(":")[2], None)


async def count_mentions(store: Store, view: View, account: Spoken) -> int:
    """As of the view's time, counted by the store."""
    ties = (await _ties(store, view, [account]))[account]
    links = [
        (LINKS, _links_to(type, keys) | OBJECT[type].started(view)) for type, keys in ties.items() if keys
    ]
    return await store.count_union(links, ["mint"]) if links else 0


async def read_mentions(store: Store, view: View, accounts: Collection[Spoken]) -> Times[Spoken]:
    """For any time up to the view's."""
    ties = await _ties(store, view, accounts)
    reads = [
        _starts(store, view, type, {key for each in ties.values() for key in each[type]}) for type in _TYPES
    ]
    links = dict(zip(_TYPES, await asyncio.gather(*reads), strict=True))
    found = {}
    for account, each in ties.items():
        first: dict[str, int] = {}
        for type, keys in each.items():
            for key, seen in keys.items():
                for _, mint, start, held in links[type].get(key, ()):
                    if first.setdefault(mint, time := max(seen, start, held or 0)) > time:
                        first[mint] = time
        if first:
            found[account] = sorted(first.values())
    return found


async def _ties(store: Store, view: View, accounts: Collection[Spoken]) -> dict[Spoken, Ties]:
    marks = {each: mention_mark(each.platform, each.handle) for each in accounts if each.handle}
    posts = (await read_marks(store, view, set(marks.values()))).holders
    return {
        each: {
            "content": {post: seen for seen, post in posts.get(marks.get(each, ""), ())},
            "account": {each.key: 0} if each.key else {},
        }
        for each in accounts
    }


def _links_to(type: ObjectType, keys: Collection[str]) -> dict[str, Any]:
    """Any link to a post that mentions it, and a link to the account itself by way of a quote."""
    return {"object": OneOf(keys), "type": type, **(QUOTED if type == "account" else {})}


async def _starts(
    store: Store, view: View, type: ObjectType, keys: set[str]
) -> dict[str, list[tuple[Any, ...]]]:
    """For each object, rows of (key, mint, two starts)."""
    fields = ["object", "mint", *OBJECT[type].starts[view.basis]]
    by_key = defaultdict(list)
    for row in await store.plain_values(LINKS, fields, _links_to(type, keys)) if keys else ():
        by_key[row[0]].append(row)
    return by_key
