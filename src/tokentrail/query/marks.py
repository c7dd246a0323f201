"""Who held a mark, and since when."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Hashable
from typing import Any, Generic, TypeVar

from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import MARKS

Name = TypeVar("Name", bound=Hashable)
Times = dict[Name, list[int]]
"""For each name, when each of its holders came to count, in order."""

# In holders, each of which takes 8 bytes.
_KEPT_FROM = 3
_OVERHEAD = 40
_MOST_KEPT = 4_000_000


class Timelines(Generic[Name]):
    """For each name, its holders in the order in which they came to count. Times are Unix milliseconds."""

    def __init__(self, holders: dict[Name, list[tuple[int, str]]]) -> None:
        for each in holders.values():
            each.sort()
        self.holders = holders

    def by(self, name: Name, at: int) -> list[str]:
        return [holder for time, holder in self.holders.get(name, ()) if time <= at]


class Counts(Generic[Name]):
    """How many held a name by a time, for batch after batch. A long timeline is read once, while room lasts."""

    def __init__(self, read: Callable[[Collection[Name]], Awaitable[Times[Name]]]) -> None:
        self._read = read
        self._fresh: Times[Name] = {}
        self._long: dict[Name, array[int]] = {}
        self._room = _MOST_KEPT

    async def load(self, names: set[Name]) -> None:
        if self._room < 0:
            for name in sorted(self._long, key=lambda name: len(self._long[name])):
                if self._room < _MOST_KEPT // 4:
                    self._room += len(self._long.pop(name)) + _OVERHEAD
        self._fresh = await self._read(names.difference(self._long))
        for name in [name for name, times in self._fresh.items() if len(times) >= _KEPT_FROM]:
            times = self._long[name] = array("q", self._fresh.pop(name))
            self._room -= len(times) + _OVERHEAD

    def count(self, name: Name, at: int) -> int:
        times = self._fresh.get(name) or self._long.get(name)
        return bisect_right(times, at) if times else 0


async def read_marks(store: Store, view: View, marks: Collection[str]) -> Timelines[str]:
    holders = defaultdict(list)
    for mark, time, holder in await _read(store, view, marks, "holder"):
        holders[mark].append((time, holder))
    return Timelines(holders)


async def read_times(store: Store, view: View, marks: Collection[str]) -> Times[str]:
    times = defaultdict(list)
    for mark, time in await _read(store, view, marks):
        times[mark].append(time)
    for each in times.values():
        each.sort()
    return times


async def _read(store: Store, view: View, marks: Collection[str], *extra: str) -> list[tuple[Any, ...]]:
    where = {"mark": OneOf(marks), **view.seen()}
    return await store.plain_values(MARKS, ["mark", view.seen_field, *extra], where) if marks else []
