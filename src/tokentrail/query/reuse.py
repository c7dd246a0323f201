"""Reuse as of one time. The store counts the much-used subjects, so that no answer reads all their ties."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token
from tokentrail.query.roster import END_OF_TIME, Standing
from tokentrail.query.rosters import Rosters
from tokentrail.query.subjects import QUOTED, Source, Subject, Ties
from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import PRESENT, OneOf, Range
from tokentrail.store.tables import LINKS

Place = tuple[datetime | None, str]
"""A token's launch time and mint."""

MANY_TIES = 150
_ORDER = ("launched_at", "mint")


def sweep_time(view: View) -> int:
    return to_ms(view.at) if view.at else END_OF_TIME - 1


class Users:
    """The tokens of one subject: those with a launch time in its order, ties by mint, then the rest by mint."""

    def __init__(self, store: Store, view: View, subject: Subject, period: Range | None = None) -> None:
        """With a period, only the tokens that launched in it."""
        self._store, self._view, self._subject, self._period = store, view, subject, period
        self._dated: int | None = None
        self._rest: tuple[int, int] | None = None

    async def counts(self) -> tuple[int, int]:
        """Direct and effective. A database server works on the parts side by side."""
        if self._dated is None:
            await asyncio.gather(self._count_dated(), self._count_the_rest())
        dated, (undated, indirect) = await self._count_dated(), await self._count_the_rest()
        return dated + undated - indirect, dated + undated

    async def page(self, limit: int | None, offset: int = 0) -> list[Place]:
        dated = self._subject.dated(self._view, self._period or PRESENT)
        places: list[Place] = await self._store.union(dated, _ORDER, limit, offset)
        undated = [] if self._period else self._subject.undated(self._view)
        if undated and (limit is None or len(places) < limit):
            skipped = 0 if places or not offset else offset - await self._count_dated()
            mints = await self._store.union(undated, ["mint"], limit and limit - len(places), skipped)
            places += [(None, mint) for (mint,) in mints]
        return places

    async def standing(self, token: Token) -> Standing:
        rank = None
        if token.launched_at:
            rank, _ = await asyncio.gather(self._rank(token.launched_at, token.mint), self._count_the_rest())
        first = [(to_ms(launched), mint) for launched, mint in await self.page(1) if launched]
        return Standing(*await self.counts(), rank, first[0] if first else None)

    async def _count_the_rest(self) -> tuple[int, int]:
        """The undated tokens, and those that only quote."""
        if self._rest is None:
            undated, indirect = await self._count_undated(), 0
            if await self._is_quoted():
                indirect = await self._count_only_quoting() + undated - await self._count_undated(direct=True)
            self._rest = undated, indirect
        return self._rest

    async def _count_only_quoting(self) -> int:
        """Of the dated tokens. They are few, and so quicker to count than the direct ones."""
        subject, view, launched = self._subject, self._view, self._period or PRESENT
        direct = subject.dated(view, launched, direct=True)
        return await self._store.count_union(subject.quoted(view, launched), _ORDER, direct)

    async def _rank(self, launched: datetime, mint: str) -> int:
        """Counted from the newest end, which is the near one for the tokens that people look at."""
        same_time = self._subject.dated(self._view, Range(ge=launched, le=launched))
        level = [each for _, each in await self._store.union(same_time, _ORDER, None)]
        if self._dated is None:
            earlier, later = await asyncio.gather(*map(self._count, (Range(lt=launched), Range(gt=launched))))
            self._dated = earlier + len(level) + later
        else:
            later = await self._count(Range(gt=launched))
        return self._dated - later - sum(each > mint for each in level)

    async def _count_dated(self) -> int:
        if self._dated is None:
            self._dated = await self._count(self._period or PRESENT)
        return self._dated

    async def _count(self, launched: Range) -> int:
        return await self._store.count_union(self._subject.dated(self._view, launched), _ORDER)

    async def _count_undated(self, *, direct: bool = False) -> int:
        undated = [] if self._period else self._subject.undated(self._view, direct=direct)
        return await self._store.count_union(undated, ["mint"]) if undated else 0

    async def _is_quoted(self) -> bool:
        period = {"launched_at": self._period} if self._period else {}
        for source, key in self._subject.ties:
            where = {source.key: key, **source.fixed, **period, **QUOTED}
            if source.table is LINKS and await self._store.values(LINKS, ["mint"], where, limit=1):
                return True
        return False


class Standings:
    """Where tokens stand among the users of their subjects."""

    def __init__(self, store: Store, view: View) -> None:
        self._store, self._view = store, view
        self._at = sweep_time(view)
        self._rosters = Rosters(store, view.basis)
        self._counted: dict[Ties, Users] = {}

    async def load(self, subjects: Iterable[Subject]) -> None:
        fresh = [subject for subject in set(subjects) if subject.ties not in self._counted]
        keys: dict[Source, set[str]] = defaultdict(set)
        for subject in fresh:
            for source, key in subject.ties:
                keys[source].add(key)
        crowded = {
            (source, key)
            for source, each in keys.items()
            for key in await self._store.crowded(
                source.table, source.key, {source.key: OneOf(each), **source.fixed}, MANY_TIES
            )
        }
        for subject in fresh:
            if not crowded.isdisjoint(subject.ties):
                self._counted[subject.ties] = Users(self._store, self._view, subject)
        await self._rosters.load(subject for subject in fresh if subject.ties not in self._counted)

    async def of(self, subject: Subject, token: Token) -> Standing:
        if users := self._counted.get(subject.ties):
            return await users.standing(token)
        launched = to_ms(token.launched_at) if token.launched_at else None
        return self._rosters.standing(subject, self._at, token.mint, launched)
