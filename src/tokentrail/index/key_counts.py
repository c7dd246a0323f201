"""Sums of much-used keys, a range of ranks at a time, so that no answer reads all of a key's rows.

A sum is a cache. A write deletes the sums that it outdates, and a reader takes the rows where there is none.
"""

import asyncio
import secrets
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar, get_args

from msgspec import msgpack
from msgspec.structs import replace

from tokentrail.index.as_of import Basis
from tokentrail.index.keys import key_hash, object_key, target_key
from tokentrail.model.errors import ConflictError
from tokentrail.model.uses import NEVER, UNDATED_LINK, Use, UseCount
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import CompareAndSwap, Delete, OneOf, Op, Range, Upsert, Where
from tokentrail.store.tables import LEADERS, LINKS, USE_COUNTS, USES

Span = tuple[int, int]
"""From a `ranked_at`, and before another."""
EVERY_RANK: Span = (-NEVER, NEVER + 1000)
FEWEST_ROWS = 32
"""In a key's first sum. Each later sum holds two more, so n rows have about √n sums of at most 2√n rows."""
_SAMPLE = 8
_ADDRESS = target_key(None, "")
S = TypeVar("S", bound=tuple[Any, ...])


class _Row(NamedTuple):
    ranked_at: int
    slot: int
    position: int
    flags: int
    depth: int
    mint: str
    token: int
    known_from: int
    known_until: int | None
    reconstructed_from: int
    reconstructed_until: int | None
    kind: str | None
    subject: str | None

    def covers(self, other: "_Row") -> bool:
        """Whether a token with both rows has the same rank and depth without the other."""
        return self.ranked_at == other.ranked_at and self[:4] <= other[:4] and self.depth <= other.depth


def between(spans: Iterable[Span]) -> Iterator[Span]:
    """What lies outside the spans, which come in order."""
    reached, last = EVERY_RANK
    for start, end in (*spans, (last, last)):
        if start > reached:
            yield reached, start
        reached = max(reached, end)


def rows_in(key: int, span: Span) -> Where:
    return {"key": key, "ranked_at": Range(ge=span[0], lt=span[1])}


def apart(spans: Iterable[S]) -> list[S]:
    """In order, and without those that overlap an earlier one: two workers may have summed the same rows."""
    kept: list[S] = []
    for each in sorted(spans, key=itemgetter(0, 1)):
        if not kept or kept[-1][1] <= each[0]:
            kept.append(each)
    return kept


async def outdated_counts(store: StoreReads, changed: Collection[Use]) -> list[Op]:
    """Deletes the sums and the leaders that these rows are part of."""
    if not changed:
        return []
    by_key, by_kind = defaultdict(list), defaultdict(list)
    for use in changed:
        by_key[use.key].append(use.ranked_at)
        by_kind[use.kind].append(use.ranked_at)
    for ranks in by_kind.values():
        ranks.sort()
    keys, later = OneOf(by_key), Range(gt=min(ranks[0] for ranks in by_kind.values()))
    sums, leaders = await asyncio.gather(
        store.plain_values(
            USE_COUNTS,
            ("key", "within", "start", "end"),
            {"key": keys, "end": later},
            {"within": keys, "end": later},
        ),
        store.plain_values(LEADERS, ("kind", "start", "end"), {"end": later}),
    )
    ends, kind_ends = defaultdict(set), defaultdict(set)
    for key, within, start, end in sums:
        if any(start <= at < end for each in (key, within) for at in by_key.get(each, ())):
            ends[key].add(end)
    for kind, start, end in leaders:
        if bisect_left(by_kind[kind], start) < bisect_left(by_kind[kind], end):
            kind_ends[kind].add(end)
    return [
        *(Delete(USE_COUNTS, {"key": key, "end": OneOf(each)}) for key, each in ends.items()),
        *(Delete(LEADERS, {"end": OneOf(each), "kind": kind}) for kind, each in kind_ends.items()),
    ]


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
    where = rows_in(count.key, (count.start, count.end))
    rows = [*map(_Row._make, await store.plain_values(USES, _Row._fields, where))]
    found: dict[str, Any] = {}
    if len(names := {(row.kind, row.subject) for row in rows}) == 1:
        found["kind"], found["subject"] = names.pop()
    covering: list[_Row] = []
    if (found.get("subject") or "").startswith(_ADDRESS) and (within := await _object_of(store, rows)):
        # Stored before its rows are read, so that a change to those deletes this sum as well.
        if not await _swap(store, count := replace(count, within=within), count.version):
            return
        where = {"token": OneOf({row.token for row in rows}), "key": within}
        covering = [*map(_Row._make, await store.plain_values(USES, _Row._fields, where))]
    exceptions: set[int] = set()
    for basis in get_args(Basis):
        period = attrgetter(f"{basis}_from", f"{basis}_until")
        periods = [each for each in map(period, rows) if each[0] < NEVER]
        lasting, others = (
            [row for row in each if period(row)[1] is None and period(row)[0] < NEVER]
            for each in (rows, covering)
        )
        by_mint = {row.mint: row for row in others}
        times = [until or since for since, until in periods]
        for row in lasting if covering else ():
            if (other := by_mint.get(row.mint)) and other.covers(row):
                times.append(period(other)[0])
            else:
                exceptions.add(int(row.ranked_at))  # MessagePack refuses BSON's Int64.
        found |= {
            f"{basis}_from": min((since for since, _ in periods), default=NEVER),
            f"{basis}_settled": max(times, default=0),
            f"{basis}_effective": len(lasting),
            f"{basis}_direct": sum(not row.depth for row in lasting),
            f"{basis}_undated": sum(row.flags & UNDATED_LINK for row in lasting),
        }
    if covering and 2 * len(exceptions) < len(rows):
        found["exceptions"] = msgpack.encode(sorted(exceptions))
    else:
        found["within"] = None
    await _swap(store, replace(count, version=0, **found), count.version)


async def _swap(store: Store, count: UseCount, version: int) -> bool:
    try:
        await store.write([CompareAndSwap(USE_COUNTS, count, version)])
    except ConflictError:
        return False
    return True


async def _object_of(store: Store, rows: Sequence[_Row]) -> int | None:
    """The key of the object that most of a few of the tokens found at this address."""
    target = (rows[0].subject or "").removeprefix(_ADDRESS)
    mints = [row.mint for row in rows[:: len(rows) // _SAMPLE + 1]]
    links = await store.plain_values(LINKS, ("target", "root", "type", "object"), {"mint": OneOf(mints)})
    found = Counter(object_key(type, key) for each, root, type, key in links if root and each == target)
    return key_hash(max(sorted(found), key=found.__getitem__)) if found else None
