"""What this store covered, as of any time: whether a "first" or a "never graduated" can be relied on."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime
from itertools import accumulate, chain

import msgspec
from msgspec.structs import replace

from tokentrail.index.as_of import AsOf
from tokentrail.model.coverage import (
    ALL,
    LAUNCHPADS,
    NOT_STARTED,
    PRUNED,
    WATERMARK_KEY,
    CoverageGap,
    Kind,
    Scope,
    Watermark,
    scopes_of,
)
from tokentrail.model.times import EPOCH
from tokentrail.query import answers
from tokentrail.store.base import Store
from tokentrail.store.query import Range, beginning
from tokentrail.store.tables import GAPS, KEY_VALUES

_MOST_GAPS = 20
"""Limit: the gaps in an answer's `coverage`. Older gaps are left out."""


class CoverageHistory:
    """Answers for any view that `load_coverage` was asked for, with no further read."""

    def __init__(self, gaps: list[CoverageGap], watermarks: dict[Scope, Watermark], now: datetime) -> None:
        self.now = self._now = now
        self._watermarks = watermarks
        self._rows = gaps + [
            CoverageGap(
                start=mark.until,
                end=now,
                reason=mark.reason,
                launchpad=mark.launchpad,
                kind=mark.kind,
                noticed_at=mark.noticed_at,
                recorded_at=now,
            )
            for mark in watermarks.values()
            if mark.until < now and not mark.is_live(now)
        ]
        self._rows.sort(key=lambda gap: gap.start)
        self._by_scope: dict[Scope, list[CoverageGap]] = defaultdict(list)
        for gap in self._rows:
            for scope in gap.scopes:
                self._by_scope[scope].append(gap)
        learned = ((gap.noticed_at, gap.filled_at) for gap in self._rows if gap.kind == "graduations")
        self._learned = sorted(filter(None, chain.from_iterable(learned)))
        self._reach = {
            scope: list(accumulate((gap.end for gap in rows), max)) for scope, rows in self._by_scope.items()
        }

    def unbroken(
        self, start: datetime, end: datetime, view: AsOf, kind: Kind = "launches", launchpad: str = ALL
    ) -> bool:
        """Whether the store held every launch (or graduation) from `start` to `end`, by default on every launchpad."""
        if end > (view.at or self._now):
            return False
        for scope in scopes_of(kind, launchpad):
            if scope not in self._watermarks or _was_behind(self._watermarks[scope], end, view):
                return False
            rows = self._by_scope.get(scope, [])
            for index in range(bisect_left(self._reach.get(scope, []), start), len(rows)):
                gap = rows[index]
                if gap.start > end:
                    break
                if gap.end >= start and _is_open(gap, view):
                    return False
        return True

    def reach(self, start: datetime, view: AsOf, kind: Kind, launchpad: str) -> datetime | None:
        """Until when one launchpad's coverage ran unbroken from `start`. None if `start` was not covered."""
        scope = launchpad, kind
        if scope not in self._watermarks:
            return None
        rows, end = self._by_scope.get(scope, []), min(view.at or self._now, self._now)
        for index in range(bisect_left(self._reach.get(scope, []), start), len(rows)):
            gap = rows[index]
            if gap.start > end:
                break
            if gap.end >= start and _is_open(gap, view):
                return gap.start if gap.start > start else None
        return end if end >= start else None

    def next_change(self, at: datetime) -> datetime | None:
        """When a gap in graduations was next noticed or filled, which is when the `known` basis learns of it."""
        place = bisect_right(self._learned, at)
        return self._learned[place] if place < len(self._learned) else None

    def covered(
        self, view: AsOf, kind: Kind = "launches", launchpad: str = ALL
    ) -> list[tuple[datetime, datetime]]:
        """The periods between the gaps, oldest first. Their ends belong to the gaps."""
        scopes = scopes_of(kind, launchpad)
        if any(scope not in self._watermarks for scope in scopes):
            return []
        gaps = [gap for scope in scopes for gap in self._by_scope.get(scope, []) if _is_open(gap, view)]
        return _between(gaps, view.at or self._now)

    def gaps(self, view: AsOf, kind: Kind = "launches") -> list[CoverageGap]:
        """The open gaps, oldest first, with an outage that is going on. The time before all coverage is left out."""
        at = view.at or self._now
        began = self._began(view, kind)
        merged: list[CoverageGap] = []
        last: dict[tuple[str, str], int] = {}
        for gap in self._rows:
            if gap.kind != kind or not _is_open(gap, view):
                continue
            start, end = gap.start, min(gap.end, at)
            if gap.reason in (NOT_STARTED, PRUNED):
                if began is None or end <= began:
                    continue
                start = max(start, began)
            index = last.get((gap.launchpad, gap.reason))
            if index is not None and merged[index].end >= start:
                merged[index] = replace(merged[index], end=max(end, merged[index].end))
            else:
                last[gap.launchpad, gap.reason] = len(merged)
                merged.append(replace(gap, start=start, end=end, filled_at=None))
        return _joined(merged)

    def answer(self, view: AsOf) -> answers.Coverage:
        starts = [period[0] for name in LAUNCHPADS for period in self.covered(view, launchpad=name)[:1]]
        return answers.Coverage(
            since=min(starts, default=None),
            gaps=[
                answers.Gap(start=gap.start, end=gap.end, reason=gap.reason, launchpad=gap.launchpad)
                for gap in self.gaps(view)[-_MOST_GAPS:]
            ],
        )

    def _began(self, view: AsOf, kind: Kind) -> datetime | None:
        """When any launchpad's recording began, whatever was pruned or missed since."""
        starts = []
        for scope in scopes_of(kind):
            if scope in self._watermarks:
                rows = self._by_scope.get(scope, [])
                before = [gap for gap in rows if gap.reason == NOT_STARTED and _is_open(gap, view)]
                starts += [start for start, _ in _between(before, view.at or self._now)[:1]]
        return min(starts, default=None)


async def load_coverage(store: Store, now: datetime, view: AsOf | None = None) -> CoverageHistory:
    """Two reads. With a `view`, only what that view needs is read; without, the result serves every view."""
    where = {}
    if view is not None:
        where = {"filled_at": Range(gt=view.at, or_null=True) if view.at and view.basis == "known" else None}
    # Watermarks first: a gap is written before the watermark that passes it.
    watermarks = await read_watermarks(store)
    return CoverageHistory(await store.find(GAPS, where), watermarks, now)


async def read_watermarks(store: Store) -> dict[Scope, Watermark]:
    rows = await store.find(KEY_VALUES, {"key": beginning(WATERMARK_KEY)})
    marks = (msgspec.json.decode(row.value, type=Watermark) for row in rows)
    return {(mark.launchpad, mark.kind): mark for mark in marks}


def _was_behind(mark: Watermark, end: datetime, view: AsOf) -> bool:
    """Once the feed has caught up, all that time is stored as a gap in what was known. So it is one now."""
    if mark.behind_since is None or end < mark.behind_since:
        return False
    return view.at is None or mark.stopped_at is None or mark.stopped_at <= view.at


def _is_open(gap: CoverageGap, view: AsOf) -> bool:
    if view.at is None:
        return gap.filled_at is None
    if view.basis == "known" and gap.noticed_at and gap.noticed_at > view.at:
        return False
    return gap.start <= view.at and (
        gap.filled_at is None or (view.basis == "known" and gap.filled_at > view.at)
    )


def _between(gaps: list[CoverageGap], end: datetime) -> list[tuple[datetime, datetime]]:
    periods, reached = [], EPOCH
    for gap in sorted(gaps, key=lambda gap: gap.start):
        if gap.start > reached:
            periods.append((reached, gap.start))
        reached = max(reached, gap.end)
    return [*periods, (reached, end)] if reached < end else periods


def _joined(gaps: list[CoverageGap]) -> list[CoverageGap]:
    """One outage of every launchpad is one gap."""
    alike: dict[tuple[datetime, datetime, str], list[CoverageGap]] = defaultdict(list)
    for gap in gaps:
        alike[gap.start, gap.end, gap.reason].append(gap)
    joined = []
    for same in alike.values():
        whole = {gap.launchpad for gap in same} >= set(LAUNCHPADS)
        joined += [replace(same[0], launchpad=ALL)] if whole else same
    return sorted(joined, key=lambda gap: gap.start)
