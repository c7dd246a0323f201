"""Follows a table's new rows, whichever process writes them."""

from bisect import bisect_left, insort
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

from tokentrail.store.base import Store
from tokentrail.store.query import Range, Table, Where

LATE = timedelta(seconds=60)
"""A row is stamped before it is committed, so it can turn up this long behind rows with later stamps."""
Stamped = tuple[Any, ...]
"""A row's stamp, then its key."""
_BATCH = 500
_stamp = itemgetter(0)


class Tail:
    """Gives each row that is stamped from `LATE` before `start` on, as far as possible in order."""

    def __init__(
        self, store: Store, table: Table[Any], field: str, start: datetime, where: Where | None = None
    ) -> None:
        self._store = store
        self._table = table
        self._field = field
        self._where = where or {}
        self._reached = start
        self._taken: list[Stamped] = []
        self.backlog = False
        """Whether the last poll left rows for the next."""

    async def behind(self) -> list[Stamped]:
        """The rows from `LATE` before the start up to it. `poll` gives those that are not `take`n first."""
        return await self._rows(self._window())

    def take(self, row: Stamped) -> None:
        """A row that `poll` gave is given again until it is taken."""
        insort(self._taken, row)
        self._reached = max(self._reached, row[0])

    def position(self) -> tuple[Stamped, int]:
        """The furthest row taken, and how many were taken in the `LATE` before it."""
        first = bisect_left(self._taken, self._taken[-1][0] - LATE, key=_stamp)
        return self._taken[-1], len(self._taken) - first

    async def poll(self) -> list[Stamped]:
        del self._taken[: bisect_left(self._taken, self._reached - LATE, key=_stamp)]
        window, rows = self._window(), []
        if await self._store.count(self._table, self._within(window)) != len(self._taken):
            stored, taken = await self._rows(window), set(self._taken)
            self._taken = [row for row in stored if row in taken]
            rows = [row for row in stored if row not in taken]
        later = self._within(Range(gt=self._reached))
        stamps = await self._store.values(self._table, [self._field], later, [self._field], _BATCH)
        self.backlog = len(stamps) == _BATCH
        return rows + (await self._rows(Range(gt=self._reached, le=stamps[-1][0])) if stamps else [])

    def _window(self) -> Range:
        return Range(ge=self._reached - LATE, le=self._reached)

    def _within(self, stamps: Range) -> Where:
        return {**self._where, self._field: stamps}

    async def _rows(self, stamps: Range) -> list[Stamped]:
        fields = [self._field, *self._table.key]
        return sorted(await self._store.values(self._table, fields, self._within(stamps)))
