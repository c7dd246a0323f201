"""The most used keys of a kind in any span of ranks, without a count of every key.

Each block of a kind's rows keeps its leading keys. The blocks give an upper bound for every key, listed or not,
and only the keys that their bounds leave in the running are counted. As in `index.key_counts`, a write deletes the
blocks that it outdates, and a reader takes the rows where there is none.
"""

import asyncio
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, get_args

from msgspec import Struct, msgpack
from msgspec.structs import replace

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import Span, apart, between, rows_in
from tokentrail.index.keys import LinkedKind
from tokentrail.model.errors import ConflictError
from tokentrail.model.uses import NEVER, Leaders
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import CompareAndSwap, Delete, OneOf, Range, Upsert, Where
from tokentrail.store.tables import LEADERS, USE_COUNTS, USES

ROWS_IN_A_BLOCK = 2000
_NEWEST = 80
"""About so many rows stay outside the blocks, since they change most."""
_LISTED = 64
_COMMON = 16
"""A key is common from so many rows on."""
_FEW_BLOCKS = 2
"""So few are not worth their looser bounds."""


class _Counts(Struct, array_like=True, gc=False):
    """The largest first."""

    keys: list[int]
    counts: list[int]
    floor: int
    """No key that is left out has more."""

    @classmethod
    def of(cls, counts: Sequence[tuple[int, int]], most: int) -> "_Counts":
        """`counts` has the largest first."""
        floor = counts[most][1] if len(counts) > most else 0
        above = [each for each in counts if each[1] > floor]
        return cls([key for key, _ in above], [count for _, count in above], floor)


class _Block(Struct, array_like=True, gc=False):
    common: _Counts
    """With their rows in this block, which add up over the blocks."""
    rare: _Counts
    """With their rows in the whole index when the block was made.

    Of the blocks in which a key is rare, the last to be made saw the key's rows in them all. So the largest
    count bounds them, where a sum of floors would grow with the period.
    """


class _Bounds(NamedTuple):
    by_key: Counter[int]
    """How far a key's bound lies above the floor."""
    floor: int


_decode = msgpack.Decoder(_Block).decode


async def most_used(store: Store, view: AsOf, span: Span, kind: str, limit: int) -> list[tuple[str, int]]:
    """The keys with most tokens in the span, if more than one. Each is given as text, with its count."""
    where = {"end": Range(gt=span[0]), "kind": kind, "start": Range(lt=span[1]), "version": 0}
    blocks = apart(await store.plain_values(LEADERS, ("start", "end", "packed"), where))
    counted: dict[str, int] = {}
    asked: set[int] = set()
    for used in ([blocks] if len(blocks) > _FEW_BLOCKS else []) + [[]]:
        above, floor = await _bounds(store, span, kind, used)
        least = 2
        for most in (2 * limit, 10 * limit, None):
            if most is None and floor >= least:
                break
            keys = {key for key, more in above.most_common(most) if floor + more >= least} - asked
            counted |= await _count(store, view, span, kind, keys, {k for k in keys if above[k] > _COMMON})
            asked |= keys
            least = max(2, _leading(counted, limit)[-1][1]) if len(counted) >= limit else 2
        else:
            return _leading(counted, limit)
    groups = await store.tally(USES, ["subject"], {**_of_kind(kind, span), **view.in_use()}, limit=limit)
    return [(subject, count) for subject, count in groups if count > 1]


def _leading(counted: dict[str, int], limit: int) -> list[tuple[str, int]]:
    return sorted(counted.items(), key=lambda each: (-each[1], each[0]))[:limit]


async def _bounds(
    store: StoreReads, span: Span, kind: str, stored: Sequence[tuple[int, int, bytes]]
) -> _Bounds:
    """The database's index alone gives the rows of each key between the blocks, whether they count or not."""
    gaps = between(sorted([*between([span]), *((start, end) for start, end, _ in stored)]))
    most = 2 * ROWS_IN_A_BLOCK
    tallies = await asyncio.gather(
        *(store.tally(USES, ["key"], _of_kind(kind, gap), limit=most + 1) for gap in gaps)
    )
    blocks = [_decode(packed) for _, _, packed in stored]
    floor = max((each.rare.floor for each in blocks), default=0)
    above: Counter[int] = Counter()
    for rare in (each.rare for each in blocks):
        for key, count in takewhile(lambda each: each[1] > floor, zip(rare.keys, rare.counts, strict=True)):
            above[key] = max(above[key], count - floor)
    adding = [*(each.common for each in blocks), *(_Counts.of(each, most) for each in tallies)]
    for each in adding:
        for key, count in zip(each.keys, each.counts, strict=True):
            above[key] = above.get(key, 0) + count - each.floor
    return _Bounds(above, floor + sum(each.floor for each in adding))


async def _count(
    store: StoreReads, view: AsOf, span: Span, kind: str, keys: set[int], large: Collection[int]
) -> dict[str, int]:
    """The tokens of those keys that have more than one. The large ones may have sums."""
    names = ("from", "settled", "effective")
    fields = ["key", "start", "end", "kind", "subject", *(f"{view.basis}_{name}" for name in names)]
    inside = {"key": OneOf(large), "end": Range(gt=span[0], le=span[1]), "version": 0}
    sums = defaultdict(list)
    for key, start, end, its_kind, subject, since, settled, count in (
        await store.plain_values(USE_COUNTS, fields, inside) if large else ()
    ):
        if start >= span[0] and its_kind == kind and not since <= view.ms < settled:
            sums[key].append((start, end, subject, count if settled <= view.ms else 0))
    counts: Counter[str] = Counter()
    ranks = Range(ge=span[0], lt=span[1])
    parts: list[Where] = [{"key": OneOf(rest), "ranked_at": ranks}] if (rest := keys - sums.keys()) else []
    for key, each in sums.items():
        kept = apart(each)
        counts[kept[0][2]] = sum(count for _, _, _, count in kept)
        gaps = between(sorted([*between([span]), *((start, end) for start, end, _, _ in kept)]))
        parts += [rows_in(key, gap) for gap in gaps]
    rows = await store.plain_values(USES, ("subject", "kind"), *({**each, **view.in_use()} for each in parts))
    counts.update(subject for subject, its_kind in rows if its_kind == kind)
    return {subject: count for subject, count in counts.items() if count > 1}


async def sum_leaders(store: Store) -> None:
    """Makes the blocks that are missing."""
    stored = await store.plain_values(LEADERS, ("start", "end", "kind"), {"version": 0})
    for kind in get_args(LinkedKind):
        # Tokens without a launch time have a block of their own, into which no new launch falls.
        spans = [each[:2] for each in apart(each for each in stored if each[2] == kind)]
        for start, end in between(sorted([*spans, (NEVER, NEVER)])):
            if end >= NEVER:
                newest = await store.values(
                    USES, ["ranked_at"], _of_kind(kind, (start, end)), ["-ranked_at"], 3 * _NEWEST
                )
                if len(newest) < 3 * _NEWEST:
                    continue
                end = newest[_NEWEST][0] + 1
                # The last block grows until it is full, so that a reader has few rows to take.
                last = next((each for each in spans if each[1] == start != NEVER), None)
                if last and await store.count(USES, _of_kind(kind, last)) < ROWS_IN_A_BLOCK:
                    start = last[0]
            while start < end:
                beyond = await store.find(
                    USES, _of_kind(kind, (start, end)), ["ranked_at"], 1, ROWS_IN_A_BLOCK
                )
                cut = beyond[0].ranked_at + 1 if beyond else end
                await _sum(store, kind, (start, cut))
                start = cut


async def _sum(store: Store, kind: str, span: Span) -> None:
    """The block is stored empty first, and filled in only if no write has deleted it meanwhile."""
    empty = Leaders(end=span[1], kind=kind, start=span[0], version=secrets.randbits(62) + 1)
    overlapping = {"end": Range(gt=empty.start), "kind": kind, "start": Range(lt=empty.end)}
    await store.write([Delete(LEADERS, overlapping), Upsert(LEADERS, empty)])
    here = await store.tally(USES, ["key"], _of_kind(kind, span))
    keys = {key for key, count in here if count < _COMMON}
    # A key that has sums is common, so its many rows need not be counted.
    keys -= {key for (key,) in await store.plain_values(USE_COUNTS, ["key"], {"key": OneOf(keys)})}
    rare = [each for each in await store.tally(USES, ["key"], {"key": OneOf(keys)}) if each[1] < _COMMON]
    are_rare = {key for key, _ in rare}
    common = [each for each in here if each[0] not in are_rare]
    packed = msgpack.encode(_Block(_Counts.of(common, _LISTED), _Counts.of(rare, _LISTED)))
    with suppress(ConflictError):
        await store.write([CompareAndSwap(LEADERS, replace(empty, version=0, packed=packed), empty.version)])


def _of_kind(kind: str, span: Span) -> Where:
    return {"kind": kind, "ranked_at": Range(ge=span[0], lt=span[1])}
