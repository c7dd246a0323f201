"""Records the launches of a time range that we missed."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import ReadError, UsageError
from tokentrail.model.times import EPOCH, utc
from tokentrail.model.token_input import BadRow, TokenInput
from tokentrail.record.backfill import Backfill, Summary
from tokentrail.record.recorder import Recorder
from tokentrail.sources.lookup import TokenSources
from tokentrail.store.query import Range, Upsert
from tokentrail.store.tables import GAPS, TOKENS

_MINUTE = timedelta(minutes=1)
_CHUNK = 500
_MAX_EXAMPLES = 100


class ReconcileOutcome(Struct, kw_only=True, rename="camel"):
    listed: int = 0
    already_recorded: int = 0
    recorded: int = 0
    waiting: int = 0
    rejected: int = 0
    bad_rows: list[BadRow] = []
    gaps_filled: int = 0
    stopped_by: str | None = None
    """Why the list was not read to its end."""

    def add(self, summary: Summary) -> None:
        self.recorded += summary.tokens
        self.waiting += len(summary.waiting)


async def reconcile(
    recorder: Recorder,
    sources: TokenSources,
    start: datetime | None = None,
    end: datetime | None = None,
    rows: Iterable[TokenInput | BadRow] | None = None,
) -> ReconcileOutcome:
    """Lists launches from `rows`, else from Solana Tracker. With no range and no rows it takes every open gap."""
    context, outcome = recorder.context, ReconcileOutcome()
    if start and end and start >= end:
        raise UsageError("the range must start before it ends")
    if end and not start and rows is None:
        raise UsageError("the range needs a start")
    async with context.locks.hold("batch:reconcile") as won:
        if not won:
            return ReconcileOutcome(stopped_by="another reconcile is running")
        try:
            if rows is not None:
                minutes: set[int] = set()
                await _record_missed(recorder, _launched_within(rows, start, end, minutes, outcome), outcome)
                if minutes and not outcome.rejected:
                    first = start or EPOCH + _MINUTE * (min(minutes) - 1)
                    last = end or EPOCH + _MINUTE * (max(minutes) + 2)
                    await _mark_filled(recorder, first, last, outcome, minutes)
                return outcome
            open_gaps = await context.store.values(GAPS, ["start", "end"], {"filled_at": None}, ["start"])
            for first, last in [(start, end or context.clock())] if start else open_gaps:
                await _record_missed(recorder, sources.launched_between(first, last), outcome)
                await _mark_filled(recorder, first, last, outcome)
        except ReadError as failure:
            outcome.stopped_by = str(failure)
        return outcome


async def _launched_within(
    rows: Iterable[TokenInput | BadRow],
    start: datetime | None,
    end: datetime | None,
    minutes: set[int],
    outcome: ReconcileOutcome,
) -> AsyncIterator[TokenInput]:
    """Adds to `minutes` each one in which a row launched."""
    for row in rows:
        if isinstance(row, BadRow):
            outcome.rejected += 1
            outcome.bad_rows += [row] if outcome.rejected <= _MAX_EXAMPLES else []
            continue
        at = row.created_at or row.first_transfer_at or row.seen_at
        if at:
            minutes.add(_minute(utc(at)))
        # A row with no time cannot be ruled out.
        if at is None or ((not start or utc(at) >= start) and (not end or utc(at) <= end)):
            yield row


async def _record_missed(
    recorder: Recorder, listed: AsyncIterator[TokenInput], outcome: ReconcileOutcome
) -> None:
    missed: list[TokenInput] = []
    chunk: dict[str, TokenInput] = {}

    async def sift() -> None:
        stored = await recorder.context.store.get_many(TOKENS, chunk.keys())
        outcome.listed += len(chunk)
        outcome.already_recorded += len(stored)
        missed.extend(token_input for mint, token_input in chunk.items() if mint not in stored)
        chunk.clear()

    try:
        async for token_input in listed:
            chunk[token_input.mint] = token_input
            if len(chunk) >= _CHUNK:
                await sift()
    finally:
        # What was listed before a failure is recorded all the same.
        await sift()
        outcome.add(await Backfill(recorder, None).run(missed))


async def _mark_filled(
    recorder: Recorder,
    start: datetime,
    end: datetime,
    outcome: ReconcileOutcome,
    minutes: set[int] | None = None,
) -> None:
    """A file with no launch in a gap's minutes is not a list of that time, whatever range came with it."""
    context = recorder.context
    # People copy a gap's times as they are printed, without the fraction of a second.
    within = {"start": Range(ge=start), "end": Range(lt=end + timedelta(seconds=1)), "filled_at": None}
    gaps = [
        gap
        for gap in await context.store.find(GAPS, within)
        if minutes is None or not minutes.isdisjoint(range(_minute(gap.start), _minute(gap.end) + 1))
    ]
    await context.store.write([Upsert(GAPS, replace(gap, filled_at=context.clock())) for gap in gaps])
    outcome.gaps_filled += len(gaps)


def _minute(moment: datetime) -> int:
    return (moment - EPOCH) // _MINUTE
