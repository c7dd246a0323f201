"""Follows tokens as they reach a horizon, and gives the rows that `features --basis known` gives afterwards."""

import logging
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any

from tokentrail.index.key_counts import rows_in
from tokentrail.index.keys import ALL_TOKENS, key_hash
from tokentrail.model.times import MILLISECOND, Clock, from_ms, now, to_ms
from tokentrail.query.live.change_feed import LATE
from tokentrail.query.queries import Queries
from tokentrail.store.base import Store
from tokentrail.store.tables import USES

FeatureRow = dict[str, Any]
SETTLE = timedelta(seconds=2)
"""A write commits a little after the time that it bears, so a row is read this long after its horizon."""
_AT_ONCE = 200
_RECHECK_EVERY_MS = 10_000
_DOUBT_A_JUMP_SECONDS = 60
log = logging.getLogger(__name__)


class _SteadyClock:
    """Follows a jump ahead only once it has lasted. A row that is read before its horizon is a false row."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._at, self._read_at = clock(), time.monotonic()
        self._jumped_at: float | None = None

    def __call__(self) -> datetime:
        at, tick = self._clock(), time.monotonic()
        expected = self._at + timedelta(seconds=tick - self._read_at)
        if at > expected + SETTLE:
            self._jumped_at = self._jumped_at or tick
            if tick - self._jumped_at < _DOUBT_A_JUMP_SECONDS:
                return expected
        self._at, self._read_at, self._jumped_at = at, tick, None
        return at


class HorizonFeed:
    """Gives each row once. It is read a second time `LATE` after, in case a write was slower than `settle`.

    A row that matches only then is given then. After a fault, make a new feed from `checked`.
    """

    def __init__(
        self,
        store: Store,
        horizon: timedelta,
        where: str | None,
        start: datetime,
        *,
        settle: timedelta = SETTLE,
        clock: Clock = now,
        flush: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """It gives the rows that are as of a time after `start`. `flush` waits for the writes under way."""
        self._store, self._queries = store, Queries(store, clock)
        self._horizon, self._where, self._settle = horizon, where, settle
        self._clock, self._flush = _SteadyClock(clock), flush
        self.position = self.checked = to_ms(start)
        """The rows up to these Unix milliseconds have been read once, and twice."""
        self._given: dict[str, int] = {}
        self.backlog = False
        """Whether the last poll left rows for the next."""

    async def poll(self) -> list[FeatureRow]:
        at = self._clock()
        # The clock may have been set back.
        self.position, self.checked = min(self.position, to_ms(at)), min(self.checked, to_ms(at))
        due = to_ms(at - self._settle)
        rows, self.position = await self._read(self.position, due)
        self._given |= {row["mint"]: to_ms(row["as_of"]) for row in rows}
        final = min(self.position, due - LATE // MILLISECOND)
        if final - self.checked >= _RECHECK_EVERY_MS:
            rows += await self._recheck(final)
        self.backlog = self.position < due or final - self.checked >= _RECHECK_EVERY_MS
        return rows

    async def _recheck(self, end: int) -> list[FeatureRow]:
        rows, self.checked = await self._read(self.checked, end)
        given = {mint for mint, at in self._given.items() if at <= self.checked}
        self._given = {mint: at for mint, at in self._given.items() if mint not in given}
        for mint in given - {row["mint"] for row in rows}:
            log.warning("%s matched a filter, but a write that committed late has undone that", mint)
        return [row for row in rows if row["mint"] not in given]

    async def _read(self, after: int, end: int) -> tuple[list[FeatureRow], int]:
        """The rows that are as of a time in that period, or in its first part, and where that part ends."""
        if end <= after:
            return [], after
        horizon = self._horizon // MILLISECOND

        def launched_by(last: int) -> Any:
            # The index keeps a token under every launch time that it ever had.
            return rows_in(key_hash(ALL_TOKENS), (after - horizon + 1, last - horizon + 1))

        times = await self._store.values(USES, ["ranked_at"], launched_by(end), ["ranked_at"], _AT_ONCE)
        if not times:
            return [], end
        if len(times) == _AT_ONCE:
            end = times[-1][0] + horizon
        if self._flush:
            await self._flush()
        mints = {mint for (mint,) in await self._store.values(USES, ["mint"], launched_by(end))}
        features = self._queries.features(self._horizon, where=self._where, as_of=from_ms(end), basis="known")
        rows = (await features.of(mints)).to_pylist()
        return [
            row for row in rows if row["recorded"] and row["horizon_reached"] and to_ms(row["as_of"]) > after
        ], end
