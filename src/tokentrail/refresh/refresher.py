"""The refresh: the only thing that changes a known value."""

from __future__ import annotations

import asyncio
import logging
from functools import partial
from typing import TYPE_CHECKING

from tokentrail.concurrency.pool import for_each
from tokentrail.concurrency.scheduler import Scheduler
from tokentrail.model.errors import InputError, TokentrailError
from tokentrail.model.objects import AnyObject
from tokentrail.model.schedule import Schedule
from tokentrail.net.priority import REFRESH, request_priority
from tokentrail.recording.recorder import Recorder
from tokentrail.refresh.backlog import QUEUES, due_by_queue
from tokentrail.refresh.batch import PlatformBatch
from tokentrail.refresh.batch_summary import RefreshSummary
from tokentrail.refresh.object_sampler import ObjectSampler
from tokentrail.refresh.recheck import recheck_due
from tokentrail.refresh.task import RefreshTask, TaskOf, TaskResult, in_waves
from tokentrail.refresh.token_links import Listings
from tokentrail.store.tables import LINKS, OBJECTS, TOKENS

if TYPE_CHECKING:
    from tokentrail.sources.token_sources import TokenSources

_LOOK_AGAIN_SECONDS = 1
_TOKEN_WIDTH = 8
log = logging.getLogger(__name__)


class Refresher:
    def __init__(self, recorder: Recorder, sources: TokenSources) -> None:
        self._context = recorder.context
        self._schedule = Schedule(self._context.settings.refresh_schedule)
        self._sampler = ObjectSampler(recorder)
        self._listings = Listings(recorder, sources)

    async def run_due(self, limit: int = 500) -> RefreshSummary:
        """One batch, of at most `limit` reads for each platform. Any number of workers may call it at once."""
        outcome = RefreshSummary()
        await recheck_due(self._context, self._take, limit, outcome)
        if not self._schedule:
            return outcome
        reads_left, scheduler = dict.fromkeys(QUEUES, limit), Scheduler()

        async def serve(platform: str) -> None:
            request_priority.set(REFRESH)
            batch = PlatformBatch(self._context, self._schedule, platform, self._take, outcome)
            reads_left[platform] = await batch.run(reads_left[platform])

        async def start_idle_platforms() -> None:
            for platform in await due_by_queue(self._context.store, self._context.clock()):
                if reads_left[platform] > 0:
                    scheduler.start(platform, partial(serve, platform))

        try:
            await start_idle_platforms()
            first = set(scheduler.tasks.values())
            while scheduler.tasks:
                await scheduler.wait(_LOOK_AGAIN_SECONDS, asyncio.FIRST_EXCEPTION)
                # While a slow platform keeps the batch open, the others go on with what falls due.
                if not first.isdisjoint(scheduler.tasks.values()):
                    await start_idle_platforms()
        finally:
            await scheduler.close()
        outcome.remaining = sum((await due_by_queue(self._context.store, self._context.clock())).values())
        return outcome

    async def refresh_token(self, mint: str, add_to: RefreshSummary | None = None) -> RefreshSummary:
        """Everything that one token links, now. Raises InputError if the token is not stored."""
        store, now, outcome = self._context.store, self._context.clock(), add_to or RefreshSummary()
        if await store.get(TOKENS, mint) is None:
            raise InputError(f"{mint[:60]} is not in the store: record it first")
        tasks: dict[tuple[str, str], RefreshTask] = {("token", mint): RefreshTask("token", mint, None, now)}
        for link in await store.find(LINKS, {"mint": mint}):
            if link.ended_at is None and (stored := await store.get(OBJECTS[link.type], link.object)):
                tasks[link.type, link.object] = RefreshTask(link.type, link.object, stored, now)

        async def task_of(seen: AnyObject) -> RefreshTask | None:
            return tasks.get((seen.type, seen.key))

        async def read(task: RefreshTask) -> None:
            if not task.taken:
                task.taken = True
                answer = await self._take(task, task_of)
                outcome.add(answer)
                outcome.sampled += len(answer.served)

        for wave in in_waves(list(tasks.values())):
            await for_each(wave, read, _TOKEN_WIDTH)
        return outcome

    async def _take(self, task: RefreshTask, task_of: TaskOf) -> TaskResult:
        try:
            if task.stored is None:
                return await self._listings.look_up(task)
            return await self._sampler.sample(task, task.stored, task_of)
        except TokentrailError as fault:
            return TaskResult("failed", str(fault))
        except Exception as fault:
            # Left due, this one object would stop every batch after it.
            log.exception("refreshing %r raised", task.key)
            return TaskResult("failed", f"our refresh raised {type(fault).__name__}: {fault}")
