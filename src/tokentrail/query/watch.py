"""Questions about tokens that have just come in, for alerts and the event stream."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from tokentrail.model.errors import InputError
from tokentrail.model.tokens import Token
from tokentrail.query.answers import Listed
from tokentrail.query.dossier import Dossier
from tokentrail.query.listing import Filter, _listed
from tokentrail.query.lookup import Lookup, Named
from tokentrail.query.reuse import Place, Standings, Users
from tokentrail.query.study import read_dossiers
from tokentrail.query.subjects import Subject, handle_target, route_of
from tokentrail.query.view import View
from tokentrail.query.who import marked_tokens
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range
from tokentrail.store.tables import TOKENS

_AT_ONCE = 200


class Watch:
    def __init__(self, store: Store, known_at: datetime | None = None) -> None:
        """With a time, it answers from what the store held then."""
        self._store = store
        self._view = View(at=known_at, basis="known") if known_at else View()

    async def listed(self, mints: Sequence[str]) -> dict[str, Listed]:
        rows = await _listed(self._store, Standings(self._store, self._view), self._view, Filter(), mints)
        return {row.mint: row for row in rows}

    async def dossiers(self, tokens: Sequence[Token]) -> list[Dossier]:
        return (await read_dossiers(self._store, self._view, tokens))[1]

    async def named(self, query: str) -> Named:
        """As for `who`, but a bare @handle is X's, so that its meaning does not hang on what is stored."""
        if (query := query.strip()).startswith("@"):
            route = route_of(query, "x")
            if route is None or route.target != handle_target("x", "account", query[1:]):
                raise InputError("that is no handle on X")
            query = route.url
        return await Lookup(self._store, self._view).named(query)

    async def users_among(self, subject: Subject, mints: Collection[str]) -> set[str]:
        """Those of the mints that `who` lists for the subject."""
        if not subject.ties:
            return {mint for _, mint in await marked_tokens(self._store, self._view, subject)}.intersection(
                mints
            )
        found = set()
        for source, key in subject.ties:
            where = {source.key: key, **source.where(self._view), "mint": OneOf(mints)}
            found |= {mint for (mint,) in await self._store.values(source.table, ["mint"], where)}
        return found

    async def has_live_user(self, subject: Subject) -> bool:
        latest_first = [
            mint for _, mint in reversed(await Users(self._store, self._view, subject).page(None))
        ]
        for start in range(0, len(latest_first), _AT_ONCE):
            tokens = await self._store.get_many(TOKENS, latest_first[start : start + _AT_ONCE])
            if any(token.live for token in tokens.values()):
                return True
        return False

    async def burst(self, subject: Subject, around: datetime, tokens: int, within: timedelta) -> list[Place]:
        """That many users which launched within that long of each other and around that time, or none."""
        period = Range(ge=around - within, le=around + within)
        # The period is two windows long, so one of its halves holds a burst if there are this many.
        dated = await Users(self._store, self._view, subject, period).page(2 * tokens)
        places = sorted([*dated, *await self._undated(subject, period)])
        times = [launched for launched, _ in places if launched]
        for start, (first, last) in enumerate(zip(times, times[tokens - 1 :], strict=False)):
            if last - first <= within:
                return places[start : start + tokens]
        return []

    async def _undated(self, subject: Subject, period: Range) -> list[Place]:
        """The live users with no launch time that were first recorded in the period, placed at that time."""
        mints: set[str] = set()
        for source, key in subject.ties:
            # No tie is stored before its token.
            stored = {source.starts["known"][0]: Range(ge=period.ge)}
            where = {source.key: key, **source.where(self._view), "launched_at": None, **stored}
            mints.update(mint for (mint,) in await self._store.values(source.table, ["mint"], where))
        return [
            (each.recorded_at, each.mint)
            for each in (await self._store.get_many(TOKENS, mints)).values()
            if each.live and each.launched_at is None and period.ge <= each.recorded_at <= period.le
        ]
