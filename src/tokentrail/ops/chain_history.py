"""Fills gaps from a Solana node's history. Coverage grows step by step, so a killed run resumes where it was."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable
from datetime import datetime, timedelta

from msgspec import Struct

from tokentrail.concurrency.pool import for_each
from tokentrail.model.coverage import NOT_STARTED, PRUNED, merged
from tokentrail.model.errors import FaultError, ReadError
from tokentrail.model.times import EPOCH
from tokentrail.model.token_input import TokenInput
from tokentrail.outcomes.graduations import record_graduation
from tokentrail.recording import coverage_writes
from tokentrail.recording.context import Context
from tokentrail.sources.chain.decode import STREAMS
from tokentrail.sources.chain.launchpad import Event, Graduation, Stream
from tokentrail.sources.chain.rpc_history import ListedSignature, NoHistoryError, RpcNode
from tokentrail.store.query import Range
from tokentrail.store.tables import GAPS, TOKENS

_SECOND = timedelta(seconds=1)
_STEP, _AT_ONCE = 50, 4
_MOST_BUSY_TRANSACTIONS, _MOST_BUSY_PAGES = 1000, 40
_CURSOR_SAMPLE = 200
_IN_FLIGHT = timedelta(seconds=5)
"""A crash may have stored only part of a transaction this close to a gap's start."""


class Period(Struct, frozen=True):
    stream: Stream
    start: datetime
    end: datetime


class Step(Struct, frozen=True):
    reached: datetime
    """Work goes back in time: all from here to the period's end has been read."""
    already_stored: int
    gaps_closed: int


async def open_periods(
    context: Context, within: tuple[datetime, datetime] | None = None, backfill_from: datetime | None = None
) -> list[Period]:
    """Newest first, and busy streams last. What was pruned or never begun counts only `within` a range."""
    gaps = await context.store.find(GAPS, {"filled_at": None})
    pruned = max((gap.end for gap in gaps if gap.reason == PRUNED), default=EPOCH)
    periods = []
    for stream in STREAMS:
        spans = []
        for gap in gaps:
            if set(gap.scopes).isdisjoint(stream.scopes):
                continue
            first, last = within or (pruned, gap.end)
            if gap.reason == NOT_STARTED and not within:
                first = max(first, backfill_from or gap.end)
            start, end = max(gap.start, first), min(gap.end, last)
            spans += [(start, end)] if start < end else []
        periods += [Period(stream, start, end) for start, end in merged(spans)]
    return sorted(periods, key=lambda each: (not each.stream.busy, each.end, each.start), reverse=True)


async def store_graduation(context: Context, event: Graduation) -> None:
    await record_graduation(
        context, event.mint, event.at, raised=event.raised, quote_mint=event.quote_mint, pool=event.pool
    )


class ChainHistory:
    def __init__(
        self,
        context: Context,
        node: RpcNode,
        store: Callable[[list[TokenInput]], Awaitable[None]],
        is_stored: Callable[[str], bool] = lambda signature: False,
    ) -> None:
        """`is_stored` names transactions that need no fetch, such as the trades that a feed heard."""
        self._context = context
        self._node = node
        self._store = store
        self._is_stored = is_stored
        self._cursors: dict[Stream, dict[datetime, str]] = defaultdict(dict)
        """The last row of each page that was passed on the way to a period."""

    async def fill(self, period: Period) -> AsyncGenerator[Step, None]:
        """Raises a ReadError if some of the period stays open."""
        stream, start = period.stream, period.start
        upper = end = min(period.end, await self._node.time())
        if end <= start:
            raise NoHistoryError("the node has not reached that time yet")
        pages = self._pages(stream, start, end)
        failure: ReadError | None = None
        async for rows in _all_or_nothing(pages) if stream.busy else pages:
            stored = await self._stored(rows, start)
            for first in range(0, len(rows), _STEP):
                chunk = rows[first : first + _STEP]
                wanted = [row for row in chunk if row.signature not in stored]
                failures = await self._fetch(wanted)
                if len(failures) == _STEP or any(row.at is None for row, _ in failures):
                    raise failures[0][1]
                closed = 0
                # A transaction that cannot be had leaves only its own moment open.
                for row, failure in failures:  # noqa: B007 - the last one is raised at the end
                    closed += await self._close(stream, (row.at or upper) + _SECOND, upper)
                    upper = min(upper, (row.at or upper) - _SECOND)
                reached = min((row.at for row in chunk if row.at), default=upper)
                # More rows may share that second, so the gap's own start is left to the last step.
                if start < reached < upper:
                    closed += await self._close(stream, reached, upper)
                    upper = reached
                yield Step(max(upper, start), len(chunk) - len(wanted), closed)
        yield Step(start, 0, await self._close(stream, start, upper))
        if failure:
            raise failure

    async def _close(self, stream: Stream, start: datetime, end: datetime) -> int:
        return await coverage_writes.fill(self._context, stream.scopes, start, end) if start < end else 0

    async def _pages(
        self, stream: Stream, start: datetime, end: datetime
    ) -> AsyncGenerator[list[ListedSignature], None]:
        """The period's transactions that succeeded, newest first."""
        before = await self._cursor(stream, end)
        page = await self._node.signatures(stream.address, before)
        if before and not page:
            page = await self._node.signatures(stream.address)  # This node may not know the cursor.
        while page:
            last = page[-1]
            if last.at and last.at > end + _SECOND:
                self._cursors[stream][last.at] = last.signature
                yield []
            else:
                yield [
                    row
                    for row in page
                    if row.err is None
                    and start - _SECOND < (row.at or end) < end + _SECOND
                    and not self._is_stored(row.signature)
                ]
            if any(row.at and row.at <= start - _SECOND for row in page):
                return
            page = await self._node.signatures(stream.address, last.signature)
            if page and page[-1].signature == last.signature:
                raise FaultError("the node gives the same page again")
        raise NoHistoryError(f"the node's history of {stream.launchpad} does not reach back to {start:%F %T}")

    async def _cursor(self, stream: Stream, end: datetime) -> str | None:
        """A signature soon after `end`. A node lists only backwards, and a day is 40 pages."""
        later = {at: each for at, each in self._cursors[stream].items() if at > end + _SECOND}
        if "launches" in stream.kinds:
            where = {"launched_at": Range(gt=end + _SECOND)}
            for token in await self._context.store.find(TOKENS, where, ["launched_at"], _CURSOR_SAMPLE):
                if (
                    token.launch_source == "chain"
                    and token.launchpad == stream.launchpad
                    and token.launched_at
                ):
                    later[token.launched_at] = token.signature or ""
        return later[min(later)] or None if later else None

    async def _stored(self, rows: list[ListedSignature], start: datetime) -> set[str | None]:
        if not (times := [row.at for row in rows if row.at]):
            return set()
        where = {"launched_at": Range(ge=max(min(times), start + _IN_FLIGHT), le=max(times))}
        return {
            token.signature
            async for tokens in self._context.store.scan(TOKENS, where)
            for token in tokens
            if token.launch_source == "chain"
        }

    async def _fetch(self, rows: list[ListedSignature]) -> list[tuple[ListedSignature, ReadError]]:
        """Stores what the transactions hold, also when the node fails midway. Gives those that it lacks."""
        events: list[Event] = []
        failures: dict[str, ReadError] = {}

        async def fetch(row: ListedSignature) -> None:
            try:
                events.extend(await self._node.events(row.signature, row))
            except (NoHistoryError, FaultError) as failure:
                failures[row.signature] = failure

        try:
            await for_each(rows, fetch, _AT_ONCE)
        except ReadError:
            await self._keep(events)
            raise
        await self._keep(events)
        return [(row, failures[row.signature]) for row in rows if row.signature in failures]

    async def _keep(self, events: list[Event]) -> None:
        # Launches last: a transaction whose launch is stored is not fetched again.
        for event in events:
            if isinstance(event, Graduation):
                await store_graduation(self._context, event)
        if launches := [event for event in events if isinstance(event, TokenInput)]:
            await self._store(sorted(launches, key=lambda each: (each.slot or 0, each.position or 0)))


async def _all_or_nothing(
    pages: AsyncGenerator[list[ListedSignature], None],
) -> AsyncGenerator[list[ListedSignature], None]:
    """Lists a busy stream's period before any of it is fetched, to see that it is affordable."""
    rows: list[ListedSignature] = []
    count = 0
    try:
        async for page in pages:
            rows += page
            count += 1
            if len(rows) > _MOST_BUSY_TRANSACTIONS or count > _MOST_BUSY_PAGES:
                raise ReadError("a node lists its launches only among its trades, and there are too many")
    except NoHistoryError:
        yield rows
        raise
    yield rows
