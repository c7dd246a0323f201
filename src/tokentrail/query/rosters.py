"""Reuse counted in memory: a subject's ties are read once, and then answer for any time."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tokentrail.query.roster import Roster, Rows, Standing
from tokentrail.query.subjects import Source, Subject, Ties
from tokentrail.query.view import Basis
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import LINKS

# In tokens, each of which takes about 100 bytes.
_KEPT_FROM = 6
_OVERHEAD = 12
_MOST_KEPT = 1_000_000


async def read_ties(
    store: Store, source: Source, keys: Collection[str], basis: Basis, extra: Sequence[str] = ()
) -> dict[str, list[tuple[Any, ...]]]:
    """For each key, rows of (key, mint, launch, launch learned, two starts, [end, depth], *extra)."""
    fields = [source.key, "mint", "launched_at", "launch_learned_at", *source.starts[basis]]
    if source.table is LINKS:
        fields += ["ended_at", "link_depth"]
    by_key = defaultdict(list)
    where = {source.key: OneOf(keys), **source.fixed}
    for row in await store.plain_values(source.table, [*fields, *extra], where) if keys else ():
        by_key[row[0]].append(row)
    return by_key


class Rosters:
    """The rosters of a batch of tokens. Long ones are kept for the batches that follow, up to a bound."""

    def __init__(self, store: Store, basis: Basis) -> None:
        self._store = store
        self._basis = basis
        self._rosters: dict[Ties, Roster] = {}
        self._new: list[Ties] = []
        self._room = _MOST_KEPT
        self._rows: dict[Source, dict[str, list[tuple[Any, ...]]]] = {}

    async def load(self, subjects: Iterable[Subject], launched_from: int = 0) -> None:
        """No token that launched before `launched_from` will be asked about again."""
        self._trim(launched_from)
        keys: dict[Source, set[str]] = defaultdict(set)
        for subject in subjects:
            if subject.ties not in self._rosters:
                for source, key in subject.ties:
                    keys[source].add(key)
        self._rows = {}
        reads = [read_ties(self._store, source, each, self._basis) for source, each in keys.items()]
        self._rows = dict(zip(keys, await asyncio.gather(*reads), strict=True))

    def standing(self, subject: Subject, at: int, mint: str, launched: int | None) -> Standing:
        """For a token that uses the subject."""
        roster = self._rosters.get(subject.ties)
        if roster is None:
            rows: list[tuple[Any, ...]] = []
            for source, key in subject.ties:
                rows += self._rows[source].get(key, ())
            if launched is not None and _only_direct_ties_of(mint, rows):
                return Standing(1, 1, 1, (launched, mint))
            roster = self._rosters[subject.ties] = Roster(rows, self._basis)
            self._new.append(subject.ties)
        return roster.standing(at, mint, launched)

    def _trim(self, launched_from: int) -> None:
        rosters = self._rosters
        for ties in self._new:
            roster = rosters[ties]
            if roster.size >= _KEPT_FROM and roster.launches_from(launched_from):
                self._room -= roster.size + _OVERHEAD
            else:
                del rosters[ties]
        self._new = []
        if self._room < 0:
            # Those with no launch to come go first, and then the short ones.
            for ties in sorted(
                rosters, key=lambda each: rosters[each].size * rosters[each].launches_from(launched_from)
            ):
                if self._room < _MOST_KEPT // 8:
                    self._room += rosters.pop(ties).size + _OVERHEAD


def _only_direct_ties_of(mint: str, rows: Rows) -> bool:
    for row in rows:  # noqa: SIM110 (a generator costs more than these few rows)
        if row[1] != mint or (len(row) > 6 and row[7]):
            return False
    return True
