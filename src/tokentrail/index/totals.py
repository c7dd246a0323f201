"""Counts of whole tables for `status`, kept for a range of `recorded_at` at a time.

As in `index.key_counts`, a write deletes the totals that it outdates, and a reader counts the rows where there is none.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tokentrail.index.key_counts import EVERY_RANK, Span, between
from tokentrail.index.leaders import sum_leaders
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.uses import Total
from tokentrail.store.base import Store, StoreReads
from tokentrail.store.query import PRESENT, CompareAndSwap, Delete, Op, Range, Table, Upsert, Where
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, TOKENS, TOTALS

ROWS_IN_A_TOTAL = 4000
Group = tuple[str | None, ...]
"""An entry's status, platform and provider, or one of the names below."""
ALL: Group = ("all",)
IMAGE_DUE: Group = ("image_due",)
COMPLETE: Group = ("complete",)
Written = tuple[str, int | None]
"""A table's name and a row's `recorded_at`. None stands for any row."""

_FILTERS: dict[Table[Any], dict[Group, Where]] = {
    TOKENS: {ALL: {}, IMAGE_DUE: {"image_due_at": PRESENT}},
    FLOW_EVENTS: {ALL: {}, COMPLETE: {"buy_usd": PRESENT, "sell_usd": PRESENT}},
}
_COUNTED = (ENTRIES, *_FILTERS)
_EARLIEST, _LATEST = (to_ms(each.replace(tzinfo=UTC)) for each in (datetime.min, datetime.max))  # noqa: DTZ901


async def read_totals(store: StoreReads, table: Table[Any], since: datetime | None = None) -> Counter[Group]:
    start = to_ms(since) if since else EVERY_RANK[0]
    stored = [each for each in await _stored(store, table) if each.start >= start]
    gaps = between([(EVERY_RANK[0], start), *((each.start, each.end) for each in stored)])
    counts: Counter[Group] = Counter()
    for groups in (
        *(each.counts for each in stored),
        *await asyncio.gather(*(_count(store, table, gap) for gap in gaps)),
    ):
        for group, count in groups:
            counts[group] += count
    return counts


def written_by(ops: Sequence[Op]) -> set[Written]:
    times = {
        (op.table.name, None if isinstance(op, Delete) else op.row.recorded_at)
        for op in ops
        if op.table in _COUNTED
    }
    return {(name, at and to_ms(at)) for name, at in times}


async def outdated_totals(store: StoreReads, written: Collection[Written]) -> list[Op]:
    ops: list[Op] = [Delete(TOTALS, {"table": name}) for name, at in written if at is None]
    times = {name: [at for each, at in written if each == name and at is not None] for name, _ in written}
    parts = [{"table": name, "end": Range(gt=min(each))} for name, each in times.items() if each]
    for name, end, start in await store.plain_values(TOTALS, TOTALS.key, *parts):
        if any(start <= at < end for at in times[name]):
            ops.append(Delete(TOTALS, {"table": name, "end": end, "start": start}))
    return ops


async def sum_totals(store: Store) -> None:
    """Makes the totals and the leaders that are missing, but for the newest rows, which change most."""
    for table in _COUNTED:
        for start, end in between((each.start, each.end) for each in await _stored(store, table)):
            while start < end:
                where = _recorded_in((start, end))
                last = await store.find(table, where, ["recorded_at"], 1, ROWS_IN_A_TOTAL)
                if not last and end == EVERY_RANK[1]:
                    break
                cut = to_ms(last[0].recorded_at) + 1 if last else end
                await _sum(store, table, (start, cut))
                start = cut
    await sum_leaders(store)


async def _sum(store: Store, table: Table[Any], span: Span) -> None:
    """The total is stored empty first, and filled in only if no write has deleted it meanwhile."""
    empty = Total(table=table.name, start=span[0], end=span[1], version=secrets.randbits(62) + 1)
    overlapping = {"table": table.name, "end": Range(gt=empty.start), "start": Range(lt=empty.end)}
    await store.write([Delete(TOTALS, overlapping), Upsert(TOTALS, empty)])
    whole = replace(empty, version=0, counts=await _count(store, table, span))
    with suppress(ConflictError):
        await store.write([CompareAndSwap(TOTALS, whole, empty.version)])


async def _stored(store: StoreReads, table: Table[Any]) -> list[Total]:
    totals: list[Total] = []
    for each in await store.find(TOTALS, {"table": table.name, "version": 0}, ["end"]):
        if not totals or totals[-1].end <= each.start:  # Two workers may have counted the same rows.
            totals.append(each)
    return totals


async def _count(store: StoreReads, table: Table[Any], span: Span) -> list[tuple[Group, int]]:
    where = _recorded_in(span)
    if table is ENTRIES:
        groups = await store.tally(table, ["status", "platform", "provider"], where)
        return [(group[:-1], group[-1]) for group in groups]
    return [(group, await store.count(table, {**where, **more})) for group, more in _FILTERS[table].items()]


def _recorded_in(span: Span) -> Where:
    return {"recorded_at": Range(ge=from_ms(max(span[0], _EARLIEST)), lt=from_ms(min(span[1], _LATEST)))}
