"""The always-on recorder: ingest, the scheduler and the periodic tasks, until it is stopped."""

from __future__ import annotations

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import TYPE_CHECKING

from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.pool import drain
from tokentrail.concurrency.repeat import repeat
from tokentrail.concurrency.scheduler import Job
from tokentrail.disk import DiskFullError
from tokentrail.model.errors import StoreError
from tokentrail.net.client import Http
from tokentrail.recording.images import Images
from tokentrail.recording.recorder import Recorder
from tokentrail.service.due_tokens import DueTokens
from tokentrail.service.event_file import EventFile
from tokentrail.service.event_ids import LineIds
from tokentrail.service.feed_runner import FeedRunner
from tokentrail.service.health import Health
from tokentrail.service.input_handler import InputHandler
from tokentrail.service.periodic_tasks import PeriodicTasks
from tokentrail.sources.token_sources import TokenSources

if TYPE_CHECKING:
    from tokentrail.broker.broker import Broker

DRAIN_SECONDS = 20
_STALL_SECONDS = 60
_BROKER_STALL_SECONDS = 30
_WORTH_WAITING = timedelta(seconds=120)
"""At the end of its input the service waits this long for a rate limit, and no longer."""


class RecordingService:
    def __init__(
        self,
        recorder: Recorder,
        http: Http | None = None,
        sources: TokenSources | None = None,
        images: Images | None = None,
    ) -> None:
        """With the recorder alone it is offline: it stores events, and leaves their links to a later run."""
        self._context = recorder.context
        self._http = http
        self._due = DueTokens(recorder)
        self._handler = InputHandler(self._context, self._due.kick, self._due.note_recorded)
        self.health = Health()
        self.health.beat("dispatcher", _STALL_SECONDS)  # So that a first tick that never ends is a stall too.
        self._periodic_tasks = PeriodicTasks(recorder, http, sources, images, self.health)
        self._wait_out_faults = "://" in self._context.settings.db

    @property
    def in_flight(self) -> int:
        return self._due.in_flight

    @property
    def counts(self) -> Counter[str]:
        """Since this process started: launches, events, incomplete_events, rejected_events, tokens_recorded,
        faults, and `entries:PLATFORM:STATUS` for each try at an entry."""
        return self._handler.counts + self._due.counts

    async def run(
        self, stop: asyncio.Event, events: EventFile | None = None, *, keep_running: bool = False
    ) -> None:
        """Returns on `stop`, or when `events` was the only input and all of it is recorded.

        Raises StoreError when a local store can no longer be written.
        """
        settings = self._context.settings
        listens = settings.feeds if settings.feeds is not None else not (settings.amqp_url or events)
        async with AsyncExitStack() as stack:
            broker = await stack.enter_async_context(self._broker()) if settings.amqp_url else None
            # Unwound last to first: ingest stops, then nothing new starts, then running work drains.
            stack.push_async_callback(self._periodic_tasks.sign_off)
            stack.push_async_callback(self._due.drain, DRAIN_SECONDS)
            loops = {"dispatcher": self._tick, **self._periodic_tasks.enabled()}
            cancelled = [asyncio.create_task(self._repeat(name, step, stop)) for name, step in loops.items()]
            stack.push_async_callback(drain, cancelled)
            inputs: list[asyncio.Task[None]] = []
            stack.push_async_callback(drain, inputs, DRAIN_SECONDS)
            stack.callback(stop.set)
            if broker:
                self._broker_beat()
                cancelled.append(asyncio.create_task(broker.consume(self._handler, self._broker_beat)))
            if listens and self._http:
                feeds = FeedRunner(
                    self._context,
                    self._http,
                    broker.publish_launch if broker else self._handler.launch,
                    self.health,
                )
                inputs.append(
                    asyncio.create_task(
                        feeds.run(stop, wait_out_faults=self._wait_out_faults or bool(broker))
                    )
                )
            if events:
                ends = not (keep_running or listens or broker)
                inputs.append(asyncio.create_task(self._read_events(events, stop, ends)))
            await _until_stop_or_fault(stop, [*inputs, *cancelled])

    def _broker(self) -> Broker:
        from tokentrail.broker.broker import Broker

        return Broker(self._context.settings)

    def _broker_beat(self) -> None:
        self.health.beat("consumer", _BROKER_STALL_SECONDS)

    async def _tick(self) -> float:
        seconds = await self._due.tick()
        self.health.beat("dispatcher", _STALL_SECONDS)
        return seconds

    async def _read_events(self, events: EventFile, stop: asyncio.Event, ends: bool) -> None:
        await events.run(self._handler, LineIds(self._context), stop, wait_out_faults=self._wait_out_faults)
        ended_at, replaying = self._context.clock(), self._http and self._http.replaying
        while ends and not stop.is_set():
            # Waiting never brings what a replay lacks.
            if await self._due.is_idle(ended_at if replaying else self._context.clock() + _WORTH_WAITING):
                stop.set()
            await rest(stop, 0.1)

    async def _repeat(self, name: str, step: Job, stop: asyncio.Event) -> None:
        # The report writes every few seconds, so it is what notices a full disk while no launch comes.
        fatal = StoreError if name == "report" and not self._wait_out_faults else DiskFullError
        await repeat(name, step, stop, fatal, once_more=False)


async def _until_stop_or_fault(stop: asyncio.Event, tasks: list[asyncio.Task[None]]) -> None:
    """The caller sets `stop` after a fault."""
    running: set[asyncio.Task[object]] = {asyncio.create_task(stop.wait()), *tasks}
    while not stop.is_set():
        done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
