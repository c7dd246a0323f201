"""One platform's share of a batch: early slots first, for as long as its limits and its time allow."""

import time
from functools import partial

from tokentrail.concurrency.pool import for_each
from tokentrail.concurrency.scheduler import Queue, run_until_put_off
from tokentrail.model.schedule import LISTINGS, RANKS, Schedule
from tokentrail.model.working_state import Scheduled
from tokentrail.platforms.registry import traits_of
from tokentrail.recording.context import Context
from tokentrail.refresh.backlog import add_counts
from tokentrail.refresh.batch_summary import RefreshSummary
from tokentrail.refresh.schedule_rows import ScheduleRows
from tokentrail.refresh.task import RefreshTask, Take, in_waves
from tokentrail.store.query import Range
from tokentrail.store.tables import SCHEDULE

_READING_SECONDS = 10
_CHUNK = 500
_MAX_CHUNKS = 20
_RETRY_SECONDS = 60
_DOUBT_SECONDS = 240
"""A provider that says "not found" because it cannot reach the platform needs time to recover."""
_WIDTH = 16
_LISTINGS_AT_ONCE = 90
"""Enough to fill the batches in which listings are looked up."""


class PlatformBatch:
    def __init__(
        self, context: Context, schedule: Schedule, platform: str, take: Take, outcome: RefreshSummary
    ) -> None:
        self._context = context
        self._schedule = schedule
        self._platform = platform
        self._take = take
        self._outcome = outcome
        self._schedule_rows = ScheduleRows(context, schedule)
        self._queue = Queue(_LISTINGS_AT_ONCE if platform == LISTINGS else traits_of(platform).reads_at_once)
        self._deadline = time.monotonic() + _READING_SECONDS
        self._reads_left = 0

    async def run(self, limit: int) -> int:
        """The part of `limit` that is left: none if a provider has had enough."""
        context, schedule_rows = self._context, self._schedule_rows
        self._reads_left = limit
        async with context.locks.hold(f"refresh:{self._platform}") as won:
            if not won:
                return limit
            try:
                for rank in RANKS:
                    await self._serve(rank)
            finally:
                self._outcome.sampled += schedule_rows.sampled.total()
                self._outcome.dropped += schedule_rows.dropped.total()
                await add_counts(
                    context.store,
                    self._platform,
                    context.clock(),
                    schedule_rows.sampled,
                    schedule_rows.dropped,
                )
        return self._reads_left

    def _may_read(self) -> bool:
        return self._reads_left > 0 and time.monotonic() < self._deadline

    async def _serve(self, rank: int) -> None:
        handled: set[tuple[object, ...]] = set()
        for _ in range(_MAX_CHUNKS):
            # Once it can read no more, it still counts and moves the rows whose slots have closed.
            now = self._context.clock()
            until = now if self._may_read() else now - self._schedule.width(rank)
            where = {"platform": self._platform, "slot": rank, "due_at": Range(le=until)}
            found = await self._context.store.find(SCHEDULE, where, order=["due_at"], limit=_CHUNK)
            rows = [row for row in found if (row.type, row.object, row.due_at) not in handled]
            if not rows:
                return
            handled.update((row.type, row.object, row.due_at) for row in rows)
            tasks: list[RefreshTask] = []
            await for_each(rows, partial(self._catch_up, tasks), _WIDTH)
            for wave in in_waves(tasks):
                await run_until_put_off(self._queue, wave if self._may_read() else (), self._read)
                if self._queue.room() <= 0:
                    self._reads_left = 0

    async def _catch_up(self, tasks: list[RefreshTask], row: Scheduled) -> None:
        if task := await self._schedule_rows.catch_up(row):
            tasks.append(task)

    async def _read(self, task: RefreshTask) -> float | None:
        if task.taken or not self._may_read():
            return None
        schedule_rows = self._schedule_rows
        task.taken = True
        self._reads_left -= 1
        answer = await self._take(task, schedule_rows.task_of)
        self._outcome.add(answer)
        for served in answer.served:
            await schedule_rows.finish(served, schedule_rows.sampled)
        match answer.state:
            case "unreadable":
                await schedule_rows.finish(task, None)
            case "refused":
                await schedule_rows.finish(task, schedule_rows.dropped)
            case "failed":
                await schedule_rows.postpone(task, _RETRY_SECONDS, tried=True)
            case "doubted":
                await schedule_rows.postpone(task, _DOUBT_SECONDS, tried=True)
            case "excused":
                await schedule_rows.postpone(task, answer.retry_after or _RETRY_SECONDS, tried=False)
                return answer.retry_after or _RETRY_SECONDS
        return None
