"""The other tokens that have a token's image. The store counts the much-used images."""

from collections.abc import Sequence

from msgspec import Struct

from tokentrail.model.tokens import Token
from tokentrail.query import reuse
from tokentrail.query.marks import read_marks
from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import MARKS

NAMED_AT_MOST = 10
"""Of the tokens behind one finding or group."""


class Sharers(Struct, frozen=True):
    count: int
    mints: list[str]
    """The first few."""


async def read_sharers(store: Store, view: View, tokens: Sequence[Token]) -> list[dict[str, Sharers]]:
    """For each token and each of its fingerprints, the other tokens that have it, if any do."""
    marks = {mark for token in tokens for mark in token.fingerprints}
    crowded = await store.crowded(MARKS, "mark", {"mark": OneOf(marks)}, reuse.MANY_TIES) if marks else []
    few = await read_marks(store, view, marks.difference(crowded))
    holders = {mark: [mint for _, mint in each] for mark, each in few.holders.items()}
    counts = {mark: len(mints) for mark, mints in holders.items()}
    held = {(mark, mint) for mark, mints in holders.items() for mint in mints}
    for mark in crowded:
        where = {"mark": mark, **view.seen()}
        first = await store.values(MARKS, ["holder"], where, [view.seen_field, "holder"], NAMED_AT_MOST + 1)
        holders[mark], counts[mark] = [mint for (mint,) in first], await store.count(MARKS, where)
        ours = OneOf([token.mint for token in tokens if mark in token.fingerprints])
        rows = await store.find(MARKS, {"mark": mark, "type": "token", "holder": ours})
        held.update((mark, row.holder) for row in rows if view.saw(row))
    return [
        {
            mark: Sharers(others, [mint for mint in holders[mark] if mint != token.mint][:NAMED_AT_MOST])
            for mark in token.fingerprints
            if (others := counts.get(mark, 0) - ((mark, token.mint) in held))
        }
        for token in tokens
    ]
