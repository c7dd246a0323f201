"""Writes coverage: watermarks, and gaps as they open and are filled."""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from datetime import datetime

import msgspec
from msgspec.structs import replace

from tokentrail.model.coverage import (
    KINDS,
    NOT_STARTED,
    PRUNED,
    WATERMARK_KEY,
    CoverageGap,
    Scope,
    Watermark,
    scopes_of,
)
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import EPOCH
from tokentrail.model.working_state import KeyValue
from tokentrail.query.loaders.coverage_history import read_watermarks
from tokentrail.recording.context import Context
from tokentrail.store.base import Store
from tokentrail.store.query import Delete, Op, Range, Upsert
from tokentrail.store.tables import GAPS, KEY_VALUES

_LOCK_WAIT_SECONDS = 30
_BEHIND = "the feed was behind"


async def record_pruned(store: Store, before: datetime, now: datetime) -> None:
    """Call it before the first token goes. Only a `reconcile` that names the period fills it again."""
    gaps = [_gap(scope, EPOCH, before, PRUNED, now) for kind in KINDS for scope in scopes_of(kind)]
    await store.write([await _widened(store, gap) for gap in gaps])


async def record_gap(
    context: Context, scopes: Iterable[Scope], start: datetime, end: datetime, reason: str
) -> None:
    async with _changing(context):
        now = context.clock()
        ops = [await _widened(context.store, _gap(each, start, end, reason, now, now)) for each in scopes]
        await context.store.write(ops)


async def advance(context: Context, since: datetime, marks: Iterable[Watermark]) -> None:
    """A feed has stored everything from `since` to each of these watermarks."""
    async with _changing(context) as stored:
        now = context.clock()
        ops: list[Op] = []
        for mark in marks:
            scope = mark.launchpad, mark.kind
            before = stored.get(scope)
            ops += _gap_up_to(scope, before, since, now)
            reached = max(before.until, since) if before else since
            mark = replace(mark, until=max(mark.until, reached))
            behind_since = before.behind_since if before else None
            if mark.live_until is None:
                mark.behind_since = behind_since or reached
                mark.stopped_at = _noticed(before, now)
            elif before and behind_since and behind_since < mark.until:
                # Nothing was lost, but the store did not hold these launches while the feed was behind.
                late = _gap(scope, behind_since, mark.until, _BEHIND, now, _noticed(before, now))
                ops.append(Upsert(GAPS, replace(late, filled_at=now)))
            ops.append(_put(mark))
        await context.store.write(ops)


async def interrupt(context: Context, reason: str) -> None:
    """The feed is down, so the time after the watermarks is a gap from now on."""
    async with _changing(context) as stored:
        now = context.clock()
        marks = [
            replace(mark, live_until=None, reason=reason, stopped_at=_noticed(mark, now))
            for mark in stored.values()
        ]
        await context.store.write([_put(mark) for mark in marks if mark not in stored.values()])


async def extend(context: Context, scopes: Collection[Scope], end: datetime) -> None:
    """Stores the time from each stopped watermark to `end` as a gap, so that `fill` can close it."""
    async with _changing(context) as stored:
        now = context.clock()
        ops: list[Op] = []
        for launchpad, kind in scopes:
            mark = stored.get((launchpad, kind))
            if mark is None or (mark.until < end and not mark.is_live(now)):
                ops += _gap_up_to((launchpad, kind), mark, end, now)
                moved = (
                    replace(mark, until=end) if mark else Watermark(launchpad=launchpad, kind=kind, until=end)
                )
                ops.append(_put(moved))
        await context.store.write(ops)


async def fill(context: Context, scopes: Collection[Scope], start: datetime, end: datetime) -> int:
    """Everything in these scopes from `start` to `end` is stored. Returns how many gaps that closes whole.

    The filled part stays as a row, since it is still a gap in what was known before now.
    """
    async with _changing(context):
        now = context.clock()
        ops: list[Op] = []
        closed = set()
        where = {"filled_at": None, "start": Range(le=end), "end": Range(ge=start)}
        for gap in await context.store.find(GAPS, where):
            first, last = max(gap.start, start), min(gap.end, end)
            whole = (first, last) == (gap.start, gap.end)
            if not any(scope in scopes for scope in gap.scopes) or (first == last and not whole):
                continue
            parts = []
            for scope in gap.scopes:
                own = replace(gap, launchpad=scope[0])
                if scope not in scopes:
                    parts.append(own)
                    continue
                # Without transactions, a fault between these leaves more open than need be, never less.
                parts += [replace(own, start=last)] if last < gap.end else []
                parts.append(replace(own, start=first, end=last, filled_at=now))
                parts += [replace(own, end=first)] if first > gap.start else []
            ops += [Upsert(GAPS, part) for part in parts]
            if len(gap.scopes) > 1:
                ops.append(Delete(GAPS, GAPS.key_of(gap)))
            if whole and gap.kind == "launches":
                closed.add((first, last))
        await context.store.write(ops)
        return len(closed)


@asynccontextmanager
async def _changing(context: Context) -> AsyncIterator[dict[Scope, Watermark]]:
    async with context.locks.hold("coverage", _LOCK_WAIT_SECONDS) as won:
        if not won:
            raise ConflictError(f"another worker has held the coverage for {_LOCK_WAIT_SECONDS} s")
        yield await read_watermarks(context.store)


async def _widened(store: Store, gap: CoverageGap) -> Op:
    """An open gap with the same key is never made shorter."""
    earlier = await store.find(GAPS, {**GAPS.key_of(gap), "filled_at": None})
    noticed_at = earlier[0].noticed_at if earlier else gap.noticed_at
    return Upsert(GAPS, replace(gap, end=max(each.end for each in (gap, *earlier)), noticed_at=noticed_at))


def _gap_up_to(scope: Scope, mark: Watermark | None, end: datetime, now: datetime) -> list[Op]:
    start, reason = (mark.until, mark.reason) if mark else (EPOCH, NOT_STARTED)
    return [Upsert(GAPS, _gap(scope, start, end, reason, now, _noticed(mark, now)))] if start < end else []


def _noticed(mark: Watermark | None, now: datetime) -> datetime | None:
    return min(mark.noticed_at, now) if mark and mark.noticed_at else None


def _gap(
    scope: Scope,
    start: datetime,
    end: datetime,
    reason: str,
    now: datetime,
    noticed_at: datetime | None = None,
) -> CoverageGap:
    return CoverageGap(
        start=start,
        end=end,
        reason=reason,
        launchpad=scope[0],
        kind=scope[1],
        noticed_at=noticed_at,
        recorded_at=now,
    )


def _put(mark: Watermark) -> Op:
    key = f"{WATERMARK_KEY}{mark.launchpad}:{mark.kind}"
    return Upsert(KEY_VALUES, KeyValue(key=key, value=msgspec.json.encode(mark).decode()))
