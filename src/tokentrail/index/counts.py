"""Sums of much-used keys, a range of ranks at a time, so that no answer reads all of a key's rows.

A sum is a cache. A write deletes the sums that it outdates, and a reader takes the rows where there is none.
"""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import get_args

from msgspec.structs import replace

from tokentrail.index.as_of import Basis
from tokentrail.model.errors import ConflictError
from tokentrail.model.uses import NEVER, UNDATED_LINK, Use, UseCount
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import CompareAndSwap, Delete, OneOf, Op, Range, Upsert, Where
from tokentrail.store.tables import USE_COUNTS, USES

Span = tuple[int, int]
"""From a `ranked_at`, and before another."""
EVERY_RANK: Span = (-NEVER, NEVER + 1000)
FEWEST_ROWS = 32
"""In a key's first sum. Each later sum holds two more, so n rows have about √n sums of at most 2√n rows."""


def between(spans: Iterable[Span]) -> Iterator[Span]:
    """What lies outside the spans, which come in order."""
    reached, last = EVERY_RANK
    for start, end in (*spans, (last, last)):
        if start > reached:
            yield reached, start
        reached = max(reached, end)


def rows_in(key: int, span: Span) -> Where:
    return {"key": key, "ranked_at": Range(ge=span[0], lt=span[1])}


async def outdated_counts(store: StoreReads, changed: Collection[Use]) -> list[Op]:
    ranks = defaultdict(list)
    for use in changed:
        ranks[use.key].append(use.ranked_at)
    if not ranks:
        return []
    where = {"key": OneOf(ranks), "end": Range(gt=min(use.ranked_at for use in changed))}
    ends = defaultdict(list)
    for key, start, end in await store.plain_values(USE_COUNTS, ("key", "start", "end"), where):
        if any(start <= at < end for at in ranks[key]):
            ends[key].append(end)
    return [Delete(USE_COUNTS, {"key": key, "end": OneOf(each)}) for key, each in ends.items()]


async def sum_uses(store: Store, keys: Collection[int]) -> None:
    """Makes the sums that these keys lack.

    A sum is stored empty before its rows are read, and filled in only if no write has deleted it meanwhile.
    """
    stored = defaultdict(list)
    fields = ("key", "start", "end")
    for key, *span in await store.plain_values(USE_COUNTS, fields, {"key": OneOf(keys), "version": 0}):
        stored[key].append((span[0], span[1]))
    gaps = [rows_in(key, gap) for key in stored for gap in between(sorted(stored[key]))]
    ranks = defaultdict(list)
    for key, at in await store.plain_values(
        USES, ("key", "ranked_at"), {"key": OneOf(set(keys).difference(stored))}, *gaps
    ):
        ranks[key].append(at)
    version = secrets.randbits(62) + 1
    empty = [
        UseCount(key=key, start=start, end=end, version=version)
        for key, each in ranks.items()
        for start, end in _spans(sorted(each), sorted(stored[key]))
    ]
    if not empty:
        return
    abandoned = Delete(USE_COUNTS, {"key": OneOf({each.key for each in empty}), "version": Range(gt=0)})
    await store.write([abandoned, *(Upsert(USE_COUNTS, each) for each in empty)])
    for start in range(0, len(empty), 64):
        await asyncio.gather(*(_fill(store, each) for each in empty[start : start + 64]))


def _spans(ranks: Sequence[int], stored: Sequence[Span]) -> Iterator[Span]:
    """A span ends with a whole second, so tokens that are tied lie in one."""
    size, at = FEWEST_ROWS + 2 * len(stored), 0
    for start, end in between(stored):
        count = 0
        while at < len(ranks) and ranks[at] < end:
            cut = min(ranks[at] // 1000 * 1000 + 1000, end)
            count, at = count + 1, at + 1
            following = ranks[at] if at < len(ranks) else EVERY_RANK[1]
            closes_gap = following >= end and end < NEVER
            if closes_gap or (count >= size and following >= cut):
                # New launches must not fall into the span of the tokens that have no launch time.
                yield (NEVER if cut > NEVER else start), (end if closes_gap else cut)
                start, count, size = cut, 0, size + 2
            elif following == NEVER > cut:
                count = 0


async def _fill(store: Store, count: UseCount) -> None:
    sums: dict[str, int] = {}
    for basis in get_args(Basis):
        fields = (f"{basis}_from", f"{basis}_until", "depth", "flags")
        found = await store.plain_values(USES, fields, rows_in(count.key, (count.start, count.end)))
        rows = [row for row in found if row[0] < NEVER]
        lasting = [row for row in rows if row[1] is None]
        sums |= {
            f"{basis}_from": min((row[0] for row in rows), default=NEVER),
            f"{basis}_settled": max((row[1] or row[0] for row in rows), default=0),
            f"{basis}_effective": len(lasting),
            f"{basis}_direct": sum(not row[2] for row in lasting),
            f"{basis}_undated": sum(row[3] & UNDATED_LINK for row in lasting),
        }
    with suppress(ConflictError):
        await store.write([CompareAndSwap(USE_COUNTS, replace(count, version=0, **sums), count.version)])
