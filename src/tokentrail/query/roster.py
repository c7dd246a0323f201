"""One subject's tokens, in a form that says where any of them stood at any time."""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from operator import itemgetter, neg
from typing import Any

from msgspec import Struct

from tokentrail.query.view import Basis

END_OF_TIME = 2**62
Rows = Sequence[tuple[Any, ...]]
"""As `rosters.read_ties` gives them."""
_MINT_WIDTH = 44
_time = itemgetter(0)


class Standing(Struct, frozen=True, gc=False):
    """Times are Unix milliseconds."""

    direct: int
    effective: int
    rank: int | None
    first: tuple[int, str] | None
    """The first token's launch time and mint."""


def start_of(row: tuple[Any, ...]) -> int:
    first: int | None = row[4]
    second: int | None = row[5]
    if first is None:
        return END_OF_TIME
    return second if second and second > first else first


class Roster:
    """Most tokens, once they count, count for ever and with their launch time. Those lie in sorted arrays."""

    __slots__ = (
        "_direct",
        "_earliest",
        "_in_order",
        "_latest",
        "_launches",
        "_mints",
        "_rest",
        "_starts",
        "size",
    )

    def __init__(self, rows: Rows, basis: Basis) -> None:
        known = basis == "known"
        starts: dict[tuple[int, str], int] = {}
        direct: dict[str, int] = {}
        unsteady = set()
        for row in rows:
            mint, launched, start = row[1], row[2], start_of(row)
            is_link = len(row) > 6
            ends, dated_late = is_link and row[6] is not None, known and row[3] and row[3] > start
            if launched is None or launched > start or ends or dated_late:
                unsteady.add(mint)
                continue
            if starts.setdefault((launched, mint), start) > start:
                starts[launched, mint] = start
            if not (is_link and row[7]) and direct.setdefault(mint, start) > start:
                direct[mint] = start
        self._rest = None
        if unsteady:
            self._rest = _Sweep([row for row in rows if row[1] in unsteady], known)
            starts = {place: start for place, start in starts.items() if place[1] not in unsteady}
            direct = {mint: start for mint, start in direct.items() if mint not in unsteady}
        order = sorted(starts)
        self._launches = array("q", map(_time, order))
        self._mints = "".join([mint.ljust(_MINT_WIDTH) for _, mint in order])
        self._in_order = in_order = array("q", map(starts.__getitem__, order))
        self._starts = array("q", sorted(in_order))
        self._direct = array("q", sorted(direct.values()))
        self._latest = array("q", accumulate(in_order, max))
        self._earliest = array("q", accumulate(in_order, min))
        self.size = len(order) + 4 * len(unsteady)

    def launches_from(self, launched: int) -> bool:
        return self._rest is not None or (bool(self._launches) and self._launches[-1] >= launched)

    def standing(self, at: int, mint: str, launched: int | None) -> Standing:
        direct, effective = bisect_right(self._direct, at), bisect_right(self._starts, at)
        first = None
        if effective:
            place = 0 if self._earliest[0] <= at else bisect_left(self._earliest, -at, key=neg)
            first = self._launches[place], self._mint(place)
        rank = None if launched is None else self._ahead(at, mint, launched) + 1
        if rest := self._rest:
            rest.advance(at)
            direct, effective = direct + len(rest.direct), effective + len(rest.ties)
            if rank and launched is not None:
                rank += bisect_left(rest.order, (launched, mint))
            if rest.order:
                first = min(first or rest.order[0], rest.order[0])
        return Standing(direct, effective, rank, first)

    def _ahead(self, at: int, mint: str, launched: int) -> int:
        low = bisect_left(self._launches, launched)
        before = low
        if not self._mints.startswith(mint.ljust(_MINT_WIDTH), low * _MINT_WIDTH):
            high = bisect_right(self._launches, launched, low)
            before += bisect_left(range(low, high), mint, key=self._mint)
        if not before or self._latest[before - 1] <= at:
            return before
        # Some did not count yet. They are counted from whichever end has fewer to look at.
        surely, at_most = bisect_right(self._latest, at), bisect_right(self._launches, at)
        if before - surely <= at_most - before:
            return surely + sum(map(at.__ge__, self._in_order[surely:before]))
        return bisect_right(self._starts, at) - sum(map(at.__ge__, self._in_order[before:at_most]))

    def _mint(self, place: int) -> str:
        return self._mints[place * _MINT_WIDTH : (place + 1) * _MINT_WIDTH].rstrip()


class _Sweep:
    """Tokens whose ties end, or that count for a time with no launch time. Going back in time starts it again."""

    _at: int
    _next: int

    def __init__(self, rows: Rows, known: bool) -> None:
        steps: list[tuple[int, int, str, int | None, bool]] = []
        for row in rows:
            mint, launched, start = row[1], row[2], start_of(row)
            end, direct = (row[6], not row[7]) if len(row) > 6 else (None, True)
            if end is not None and end <= start:
                continue
            dated_from = row[3] if known else launched
            if launched is not None and dated_from and dated_from > start:
                steps.append((start, 1, mint, None, direct))
                start = dated_from if end is None else min(dated_from, end)
                steps.append((start, -1, mint, None, direct))
            steps.append((start, 1, mint, launched, direct))
            if end is not None:
                steps.append((end, -1, mint, launched, direct))
        self._steps = sorted(steps, key=_time)
        self._restart()

    def advance(self, at: int) -> None:
        if at < self._at:
            self._restart()
        until = bisect_right(self._steps, at, self._next, key=_time)
        for _, step, mint, launched, direct in self._steps[self._next : until]:
            _count(self.ties, mint, step)
            if direct:
                _count(self.direct, mint, step)
            if launched is not None:
                if mint not in self._dated:
                    insort(self.order, (launched, mint))
                _count(self._dated, mint, step)
                if mint not in self._dated:
                    self.order.remove((launched, mint))
        self._at, self._next = at, until

    def _restart(self) -> None:
        self._at = self._next = 0
        self.ties: Counter[str] = Counter()
        self.direct: Counter[str] = Counter()
        self._dated: Counter[str] = Counter()
        self.order: list[tuple[int, str]] = []


def _count(counts: Counter[str], mint: str, step: int) -> None:
    counts[mint] += step
    if not counts[mint]:
        del counts[mint]
