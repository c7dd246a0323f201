"""Fills the service's gaps from the chain, newest first."""

import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from datetime import datetime, timedelta

from tokentrail.model.errors import ReadError
from tokentrail.model.times import parse_duration
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.model.working_state import KeyValue
from tokentrail.ops.chain_history import ChainHistory, Period, open_periods
from tokentrail.query.loaders.coverage_history import read_watermarks
from tokentrail.recording import coverage_writes
from tokentrail.recording.context import Context
from tokentrail.recording.ingest import ingest
from tokentrail.sources.chain.decode import STREAMS
from tokentrail.sources.chain.launchpad import Stream
from tokentrail.sources.chain.rpc_history import RpcNode
from tokentrail.store.query import InsertIfAbsent
from tokentrail.store.tables import KEY_VALUES

_BACKFILL_KEY = "backfill-from"
_POLL = timedelta(seconds=30)
_OLDEST_BUSY = timedelta(days=1)
_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS = 5, 3600
log = logging.getLogger(__name__)


class GapFiller:
    def __init__(self, context: Context, node: RpcNode, is_stored: Callable[[str], bool]) -> None:
        self._context = context
        self._node = node
        self._history = ChainHistory(context, node, self._store, is_stored)
        self._backfill = parse_duration(context.settings.backfill)
        self._backfill_from: datetime | None = None
        self._poll_at = 0.0
        self._backoffs: dict[tuple[Stream, datetime], tuple[float, float]] = {}
        """By a period's stream and start: when to try it again, and the wait that led to that."""

    async def run_due(self) -> None:
        while period := await self._next():
            try:
                async with aclosing(self._history.fill(period)) as steps:
                    async for _ in steps:
                        first = await self._next()
                        if first and (first.stream, first.start) != (period.stream, period.start):
                            break
                    else:
                        self._back_off(period)  # For whatever it could not close.
            except ReadError as failure:
                seconds = self._back_off(period)
                log.warning(
                    "a gap on %s stays open for %g s more: %s", period.stream.launchpad, seconds, failure
                )

    async def _next(self) -> Period | None:
        if self._backfill_from is None:
            self._backfill_from = await self._first_start()
        await self._poll()
        oldest = self._context.clock() - _OLDEST_BUSY
        periods = await open_periods(self._context, backfill_from=self._backfill_from)
        keys = {(each.stream, each.start) for each in periods}
        self._backoffs = {key: backoff for key, backoff in self._backoffs.items() if key in keys}
        for period in periods:
            due_at, _ = self._backoffs.get((period.stream, period.start), (0, 0))
            if due_at <= time.monotonic() and not (period.stream.busy and period.end < oldest):
                return period
        return None

    async def _first_start(self) -> datetime:
        """Fixed at the first run on a store, so that a restart resumes the same backfill."""
        store = self._context.store
        start = self._context.clock() - self._backfill
        row = KeyValue(key=_BACKFILL_KEY, value=start.isoformat())
        await store.write([InsertIfAbsent(KEY_VALUES, row)])
        return datetime.fromisoformat((await store.get(KEY_VALUES, _BACKFILL_KEY) or row).value)

    async def _poll(self) -> None:
        """While the socket is down, the node's lists stand in for it."""
        if time.monotonic() < self._poll_at:
            return
        now, marks = self._context.clock(), await read_watermarks(self._context.store)
        stopped = [
            scope
            for stream in STREAMS
            for scope in stream.scopes
            if not stream.busy
            and ((mark := marks.get(scope)) is None or (not mark.is_live(now) and mark.until < now - _POLL))
        ]
        if stopped:
            self._poll_at = time.monotonic() + _POLL.total_seconds()
            await coverage_writes.extend(self._context, stopped, await self._node.time())

    def _back_off(self, period: Period) -> float:
        _, before = self._backoffs.get((period.stream, period.start), (0, 0))
        seconds = min(max(4 * before, _FIRST_BACKOFF_SECONDS), _LONGEST_BACKOFF_SECONDS)
        self._backoffs[period.stream, period.start] = time.monotonic() + seconds, seconds
        return seconds

    async def _store(self, launches: list[TokenInput]) -> None:
        await ingest(self._context, launches, Priority.BACKFILL)
