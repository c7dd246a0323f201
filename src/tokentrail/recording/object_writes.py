"""The writes that put a read's objects into the graph."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from tokentrail.model.history import Mark, MetricPoint, handle_mark, ip_mark, mention_mark, tracking_mark
from tokentrail.model.merge import Merged, merge
from tokentrail.model.objects import AnyObject, Content
from tokentrail.store.base import Store
from tokentrail.store.query import CompareAndSwap, Insert, InsertIfAbsent, Op, Upsert
from tokentrail.store.tables import CHANGES, MARKS, OBJECTS, SERIES

Merge = Callable[[AnyObject, AnyObject, datetime], Merged]
"""(stored, seen, now)"""
_MAX_MENTIONS = 50


async def object_ops(
    store: Store, objects: Sequence[AnyObject], now: datetime, merge: Merge = merge
) -> list[Op]:
    """Writing them raises ConflictError if another writer changed one of the objects meanwhile."""
    ops: list[Op] = []
    for seen in objects:
        table = OBJECTS[seen.type]
        stored = await store.get(table, seen.key)
        if stored is None:
            row = replace(seen, recorded_at=now)
            ops.append(Insert(table, row))
        else:
            met = merge(stored, seen, now)
            row = met.row
            # Changes go first: once the row is swapped, a second try would find nothing to report.
            ops += [InsertIfAbsent(CHANGES, change) for change in met.changes]
            if row.observed_at < stored.observed_at:
                ops += await _earlier_ops(store, seen, now)
            if row is not stored:
                ops.append(CompareAndSwap(table, row, stored.version))
        # Without transactions a crash can fall between a row and its point, and the next merge mends that.
        if stored is None or row.metrics_at != stored.metrics_at or not store.atomic:
            ops += [InsertIfAbsent(SERIES, point) for point in _latest_point(row, now)]
        marks = dict.fromkeys(_marks(seen))
        if marks and stored and seen.type == "content":
            # A content's new mark has every token that links it indexed again.
            for (held,) in await store.values(MARKS, ["mark"], {"holder": seen.key, "type": seen.type}):
                marks.pop(held, None)
                if held.startswith(ip_mark("")):  # A content delivery network has a new address each time.
                    marks.pop(ip_mark(seen.data.get("ip") or ""), None)
        ops += [
            InsertIfAbsent(
                MARKS,
                Mark(
                    mark=mark, type=seen.type, holder=seen.key, observed_at=seen.observed_at, recorded_at=now
                ),
            )
            for mark in marks
        ]
    return ops


async def _earlier_ops(store: Store, seen: AnyObject, now: datetime) -> list[Op]:
    """A copy that is older than the stored one has the first point, and its marks count from its time."""
    ops: list[Op] = [InsertIfAbsent(SERIES, point) for point in _latest_point(seen, now)]
    for name in _marks(seen):
        mark = await store.get(MARKS, name, seen.type, seen.key)
        if mark and mark.observed_at > seen.observed_at:
            ops.append(Upsert(MARKS, replace(mark, observed_at=seen.observed_at)))
    return ops


def _latest_point(row: AnyObject, now: datetime) -> Iterator[MetricPoint]:
    if row.metrics_latest and row.metrics_at:
        yield MetricPoint(
            object=row.key,
            type=row.type,
            observed_at=row.metrics_at,
            platform=row.platform,
            metrics=row.metrics_latest,
            recorded_at=now,
        )


def _marks(seen: AnyObject) -> Iterator[str]:
    if isinstance(seen, Content):
        yield from (mention_mark(seen.platform, handle) for handle in seen.mentions[:_MAX_MENTIONS])
        yield from map(tracking_mark, seen.data.get("tracking_ids") or ())
        if seen.platform == "web" and (address := seen.data.get("ip")):
            yield ip_mark(address)
    elif seen.handle:
        yield handle_mark(seen.platform, seen.handle)
