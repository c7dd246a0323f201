"""Follows a table's new rows, whichever process writes them and whatever its clock says."""

import time
from bisect import bisect_left, bisect_right, insort
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

from tokentrail.model.times import Clock, now
from tokentrail.store.base import Store
from tokentrail.store.query import Range, Table, Where

LATE = timedelta(seconds=60)
"""A row is stamped before it is committed, so it can turn up this long behind rows with later stamps."""
SKEW = timedelta(seconds=5)
"""Clocks that are right differ by less."""
Stamped = tuple[Any, ...]
"""A row's stamp, then its key."""
_BATCH = 500
_stamp = itemgetter(0)


class SlewedClock:
    """Follows a clock back at once, but forward at twice the real pace at most, so a short jump is ignored."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._at, self._read_at = clock(), time.monotonic()

    def __call__(self) -> datetime:
        before, self._read_at = self._read_at, time.monotonic()
        self._at = min(self._clock(), self._at + timedelta(seconds=2 * (self._read_at - before)))
        return self._at


class ChangeFeed:
    """Gives each row that is stamped from `LATE` before `start` on, as far as possible in order.

    A row from the future is given at once, and the rows that come after it with true stamps are given too.
    """

    def __init__(
        self,
        store: Store,
        table: Table[Any],
        field: str,
        start: datetime,
        where: Where | None = None,
        clock: Clock = now,
    ) -> None:
        self._store = store
        self._table = table
        self._field = field
        self._where = where or {}
        self._clock = SlewedClock(clock)
        self._polled_at = self._clock()
        self._furthest = min(start, self._polled_at)
        self._floor = self._furthest - LATE
        """Every row from here to `_furthest` is either in `_taken` or still to be given."""
        self._taken: list[Stamped] = []
        self.backlog = False
        """Whether the last poll left rows for the next."""

    async def behind(self) -> list[Stamped]:
        """The rows from `LATE` before the start up to it. `poll` gives those that are not `take`n first."""
        return await self._rows(self._window())

    async def skip_future(self) -> None:
        """Rows that are already stored are no news to a new reader, whatever their stamps."""
        for row in await self._rows(Range(gt=self._polled_at + SKEW)):
            self.take(row)

    def take(self, row: Stamped) -> None:
        """A row that `poll` gave is given again until it is taken."""
        insort(self._taken, row)
        self._furthest = max(self._furthest, row[0])

    def position(self) -> tuple[Stamped, int] | None:
        """The furthest row taken that is not from the future, and how many were taken in the `LATE` before it."""
        end = bisect_right(self._taken, self._clock() + SKEW, key=_stamp)
        if not end:
            return None
        last = self._taken[end - 1]
        return last, end - bisect_left(self._taken, last[0] - LATE, key=_stamp)

    async def poll(self) -> list[Stamped]:
        await self._move_floor()
        window, rows = self._window(), []
        if await self._store.count(self._table, self._within(window)) != len(self._taken):
            stored, taken = await self._rows(window), set(self._taken)
            self._taken = [row for row in stored if row in taken]
            rows = [row for row in stored if row not in taken]
        later = self._within(Range(gt=self._furthest))
        stamps = await self._store.values(self._table, [self._field], later, [self._field], _BATCH)
        self.backlog = len(stamps) == _BATCH
        return rows + (await self._rows(Range(gt=self._furthest, le=stamps[-1][0])) if stamps else [])

    async def _move_floor(self) -> None:
        before, self._polled_at = self._polled_at, self._clock()
        floor = min(self._furthest, before, self._polled_at) - LATE
        if floor < self._floor - SKEW:
            # The clock was set back. What now lies in the future was stored before that, and has been given.
            self._taken[:0] = await self._rows(Range(gt=self._polled_at, lt=self._floor))
            self._floor = floor
        self._floor = max(self._floor, floor)
        del self._taken[: bisect_left(self._taken, self._floor, key=_stamp)]

    def _window(self) -> Range:
        return Range(ge=self._floor, le=self._furthest)

    def _within(self, stamps: Range) -> Where:
        return {**self._where, self._field: stamps}

    async def _rows(self, stamps: Range) -> list[Stamped]:
        fields = [self._field, *self._table.key]
        return sorted(await self._store.values(self._table, fields, self._within(stamps)))
