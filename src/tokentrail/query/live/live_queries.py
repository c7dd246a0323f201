"""Questions about tokens that have just come in, for alerts and the event stream."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.keys import key_hash, route_of
from tokentrail.index.users import Wanted, read_in_order, read_subject, users_among
from tokentrail.model.errors import InputError
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.tokens import Token
from tokentrail.model.uses import NEVER
from tokentrail.query.answers import Listed
from tokentrail.query.lists.token_list import Filter, read_listed
from tokentrail.query.loaders.snapshot import TokenSnapshot
from tokentrail.query.loaders.subjects import Subject, handle_target
from tokentrail.query.signals.token_comparison import read_snapshots
from tokentrail.query.subject_lookup import Lookup, Named
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range
from tokentrail.store.tables import TOKENS, USES

Place = tuple[datetime, str]
"""When a token came to use something, and its mint."""
_AT_ONCE = 200


class LiveQueries:
    def __init__(self, store: Store, known_at: datetime | None = None) -> None:
        """With a time, it answers from what the store held then."""
        self._store = store
        self._view = AsOf(at=known_at, basis="known") if known_at else AsOf()

    async def listed(self, mints: Sequence[str]) -> dict[str, Listed]:
        rows = await read_listed(self._store, self._view, Filter(), mints)
        return {row.mint: row for row in rows}

    async def snapshots(self, tokens: Sequence[Token]) -> list[TokenSnapshot]:
        return (await read_snapshots(self._store, self._view, [each.mint for each in tokens]))[1]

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
        return await users_among(self._store, self._view, subject.keys, mints)

    async def has_live_user(self, subject: Subject) -> bool:
        for key in subject.keys:
            span = EVERY_RANK
            while users := await read_in_order(
                self._store, self._view, key, span, _AT_ONCE, newest_first=True
            ):
                tokens = await self._store.get_many(TOKENS, [each.mint for each in users])
                if any(token.live for token in tokens.values()):
                    return True
                span = span[0], users[-1].ranked_at
        return False

    async def burst(self, subject: Subject, around: datetime, tokens: int, within: timedelta) -> list[Place]:
        """That many users which launched within that long of each other and around that time, or none."""
        period = Range(ge=around - within, le=around + within)
        # The period is two windows long, so one of its halves holds a burst if there are this many.
        span = to_ms(period.ge), to_ms(period.le) + 1
        users = await read_subject(self._store, self._view, subject.keys, Wanted([span], leading=0))
        dated = [(from_ms(each.ranked_at), each.mint) for each in users.listed(span, 2 * tokens)]
        places = sorted([*dated, *await self._undated(subject, period)])
        times = [at for at, _ in places]
        for start, (first, last) in enumerate(zip(times, times[tokens - 1 :], strict=False)):
            if last - first <= within:
                return places[start : start + tokens]
        return []

    async def _undated(self, subject: Subject, period: Range) -> list[Place]:
        """The live users with no launch time that were first recorded in the period, placed at that time."""
        where = {"key": OneOf([*map(key_hash, subject.keys)]), "ranked_at": NEVER, **self._view.in_use()}
        # No use is stored before its token.
        where["known_from"] = Range(ge=to_ms(period.ge), le=self._view.ms)
        mints = {mint for (mint,) in await self._store.values(USES, ["mint"], where)}
        return [
            (each.recorded_at, each.mint)
            for each in (await self._store.get_many(TOKENS, mints)).values()
            if each.live and each.launched_at is None and period.ge <= each.recorded_at <= period.le
        ]
