"""Records the launches of a time range that we missed."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from tokentrail.model.coverage import ALL, LAUNCHPADS, merged, scopes_of
from tokentrail.model.errors import ReadError, UsageError
from tokentrail.model.launch import launch_time
from tokentrail.model.progress import Progress
from tokentrail.model.times import EPOCH
from tokentrail.model.token_input import BadRow, TokenInput
from tokentrail.net.priority import CATCH_UP
from tokentrail.ops.chain_history import ChainHistory, open_periods
from tokentrail.query.loaders.coverage_history import read_watermarks
from tokentrail.recording import coverage_writes
from tokentrail.recording.backfill import Backfill
from tokentrail.recording.recorder import Recorder
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.decode import STREAMS
from tokentrail.sources.chain.rpc_history import RpcNode
from tokentrail.sources.token_sources import TokenSources
from tokentrail.store.query import Range
from tokentrail.store.tables import GAPS, TOKENS

_MINUTE = timedelta(minutes=1)
_CHUNK = 2000
_MAX_EXAMPLES = 100


class ReconcileOutcome(Struct, kw_only=True, rename="camel"):
    listed: int = 0
    already_recorded: int = 0
    recorded: int = 0
    waiting: int = 0
    rejected: int = 0
    bad_rows: list[BadRow] = []
    gaps_filled: int = 0
    left_open: list[str] = []
    """The periods that the chain could not fill, and why."""
    stopped_by: str | None = None
    """Why the list was not read to its end."""


async def reconcile(
    recorder: Recorder,
    sources: TokenSources,
    start: datetime | None = None,
    end: datetime | None = None,
    rows: Iterable[TokenInput | BadRow] | None = None,
    progress: Progress | None = None,
) -> ReconcileOutcome:
    """Lists launches from `rows`, else from Solana Tracker if there is a key, else from the chain.

    With no range and no rows it takes every open gap.
    """
    context, job = recorder.context, _Reconciliation(recorder, progress or (lambda stage, done, total: None))
    if end and not start and rows is None:
        raise UsageError("the range needs a start")
    if start and start >= (end or context.clock()):
        raise UsageError("the range must start before it ends")
    within = (start, min(end or context.clock(), context.clock())) if start else None
    async with context.locks.hold("batch:reconcile") as won:
        if not won:
            return ReconcileOutcome(stopped_by="another reconcile is running")
        try:
            if rows is not None:
                await job.from_rows(rows, start, end)
            elif context.settings.solanatracker_key:
                await job.from_tracker(sources, within)
            else:
                await job.from_chain(sources.node(CATCH_UP), within)
        except ReadError as failure:
            job.outcome.stopped_by = str(failure)
        return job.outcome


class _Reconciliation:
    def __init__(self, recorder: Recorder, progress: Progress) -> None:
        self._recorder = recorder
        self._context = recorder.context
        self._progress = progress
        self.outcome = ReconcileOutcome()

    async def from_chain(self, node: RpcNode, within: tuple[datetime, datetime] | None) -> None:
        context, outcome = self._context, self.outcome
        known = await read_watermarks(context.store)
        if scopes := [scope for stream in STREAMS for scope in stream.scopes if within or scope in known]:
            reached = await node.time()
            await coverage_writes.extend(context, scopes, min(reached, within[1]) if within else reached)
        history = ChainHistory(context, node, self._record)
        periods = await open_periods(context, within)
        # Nearly all the calls are for pump.fun's launches, so those go last and set the time left.
        periods.sort(key=lambda each: (each.stream.busy, each.stream == pump.LAUNCHES))
        total = sum((each.end - each.start for each in periods if each.stream == pump.LAUNCHES), timedelta())
        done = timedelta()
        for period in periods:
            main, name = period.stream == pump.LAUNCHES, period.stream.launchpad
            stage = f"Seconds of {name}'s {' and '.join(period.stream.kinds)}"
            before, whole = (done, total) if main else (timedelta(), period.end - period.start)
            try:
                async for step in history.fill(period):
                    outcome.listed += step.already_stored
                    outcome.already_recorded += step.already_stored
                    outcome.gaps_filled += step.gaps_closed if main else 0
                    covered = before + (period.end - step.reached)
                    self._progress(stage, int(covered.total_seconds()), int(whole.total_seconds()))
            except ReadError as failure:
                outcome.stopped_by = str(failure) if main else outcome.stopped_by
                if len(outcome.left_open) < _MAX_EXAMPLES:
                    kinds = " and ".join(period.stream.kinds)
                    outcome.left_open.append(
                        f"{name}'s {kinds} within {period.start:%F %T} to {period.end:%F %T}: {failure}"
                    )
            done += period.end - period.start if main else timedelta()

    async def from_tracker(self, sources: TokenSources, within: tuple[datetime, datetime] | None) -> None:
        context, scopes = self._context, scopes_of("launches")
        periods = [each for each in await open_periods(context) if "launches" in each.stream.kinds]
        for first, last in [within] if within else merged((each.start, each.end) for each in periods):
            await self._record_missed(sources.launched_between(first, last))
            if within:
                # Its list lags the chain.
                await coverage_writes.extend(context, scopes, min(last, context.clock() - _MINUTE))
            self.outcome.gaps_filled += await coverage_writes.fill(context, scopes, first, last)

    async def from_rows(
        self, rows: Iterable[TokenInput | BadRow], start: datetime | None, end: datetime | None
    ) -> None:
        minutes: set[int] = set()
        launchpads: set[str | None] = set()
        outcome = self.outcome

        async def launched_within() -> AsyncIterator[TokenInput]:
            for row in rows:
                if isinstance(row, BadRow):
                    outcome.rejected += 1
                    outcome.bad_rows += [row] if outcome.rejected <= _MAX_EXAMPLES else []
                    continue
                launchpads.add(row.launchpad if row.launchpad in LAUNCHPADS else None)
                if at := launch_time(row)[0]:
                    minutes.add(_minute(at))
                # A row with no time cannot be ruled out.
                if at is None or ((not start or at >= start) and (not end or at <= end)):
                    yield row

        await self._record_missed(launched_within())
        if not minutes or outcome.rejected:
            return
        # People copy a gap's times as they are printed, without the fraction of a second.
        last = (end or EPOCH + _MINUTE * (max(minutes) + 2)) + timedelta(seconds=1)
        where = {"start": Range(ge=start or EPOCH + _MINUTE * (min(minutes) - 1)), "end": Range(lt=last)}
        scopes = {scope for name in launchpads for scope in scopes_of("launches", name or ALL)}
        gaps = await self._context.store.values(GAPS, ["start", "end"], {**where, "filled_at": None})
        for first, last in sorted(set(gaps)):
            # A file with no launch in a gap's minutes is not a list of that time, whatever range came with it.
            if not minutes.isdisjoint(range(_minute(first), _minute(last) + 1)):
                outcome.gaps_filled += await coverage_writes.fill(self._context, scopes, first, last)

    async def _record_missed(self, listed: AsyncIterator[TokenInput]) -> None:
        chunk: dict[str, TokenInput] = {}
        try:
            async for token_input in listed:
                chunk[token_input.mint] = token_input
                if len(chunk) >= _CHUNK:
                    full, chunk = chunk, {}
                    await self._record(list(full.values()), only_new=True)
                    self._progress("Launches", self.outcome.listed, None)
        finally:
            # What was listed before a failure is recorded all the same.
            await self._record(list(chunk.values()), only_new=True)

    async def _record(self, launches: list[TokenInput], *, only_new: bool = False) -> None:
        """A launch from the chain corrects a stored token, so it is recorded whether new or not."""
        stored = await self._context.store.get_many(TOKENS, [each.mint for each in launches])
        await Backfill(self._recorder, None).run(
            each for each in launches if not (only_new and each.mint in stored)
        )
        new = {each.mint for each in launches} - stored.keys()
        waiting = len(new) - len(await self._context.store.get_many(TOKENS, new))
        self.outcome.listed += len(launches)
        self.outcome.already_recorded += len(stored)
        self.outcome.recorded += len(new) - waiting
        self.outcome.waiting += waiting


def _minute(moment: datetime) -> int:
    return (moment - EPOCH) // _MINUTE
