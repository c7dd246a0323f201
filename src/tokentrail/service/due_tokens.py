"""What `run` gives the scheduler: a launch at once, and from the store whatever had to wait.

Nothing queues in memory. A token that finds no room is simply due in the store, and is met there.
"""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.scheduler import Queue, Scheduler
from tokentrail.model.errors import DeferredError, StoreError
from tokentrail.model.retries import ON_EVENT, WHEN_DUE
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority
from tokentrail.net.priority import (
    CATCH_UP,
    FOREGROUND,
    LAUNCH,
    RETRY,
    UNPAID_RETRY,
    RequestPriority,
    request_priority,
)
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.recording.recorder import Pass, Recorder
from tokentrail.store.query import Range
from tokentrail.store.tables import ENTRIES, PENDING_LOOKUPS

QueueName = tuple[str, Priority]
"""A platform, or the look-ups of tokens."""
Work = Callable[[], Awaitable[Pass]]

_LOOKUPS = "lookups"
_PROBES = {_LOOKUPS: 100, "web": 16}
"""Look-ups go in batches, and one site's trouble says little of the next. Other queues probe with one token."""
_REQUEST_PRIORITY = {Priority.LAUNCH: CATCH_UP, Priority.RETRY: UNPAID_RETRY, Priority.BACKFILL: RETRY}
_NEW_FOR = timedelta(seconds=60)
"""A launch is new this long, also when it is met in the store: another worker took it in, or a tick came first."""
_TASKS_PER_CONCURRENCY = 16
_TASK_SHARE = {Priority.LAUNCH: 0.75, Priority.RETRY: 0.5, Priority.BACKFILL: 0.5}
_BUSY_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 0.5
_FAULT_REST_SECONDS = 30
_UNKNOWN_REST_SECONDS = 5
"""However many events a mint has, the sources are asked about it no more often."""
_SHORT_REST_SECONDS = 1
log = logging.getLogger(__name__)


class DueTokens:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._context = recorder.context
        concurrency = self._context.settings.concurrency
        self._most_tasks = concurrency * _TASKS_PER_CONCURRENCY
        self._queues = {
            (kind, priority): Queue(concurrency, _PROBES.get(kind, 1))
            for priority in Priority
            for kind in (_LOOKUPS, *PLATFORMS)
        }
        self._scheduler = Scheduler()
        self._tasks = self._scheduler.tasks
        self._lookups = 0
        self._resting: dict[str, float] = {}
        """Mints that are left alone until then."""
        self._freed = asyncio.Event()
        self.counts: Counter[str] = Counter()

    @property
    def in_flight(self) -> int:
        return len(self._tasks)

    def kick(self, token_input: TokenInput) -> None:
        pressing = FOREGROUND if token_input.source == "event" else LAUNCH
        if token_input.complete:
            self._start(
                token_input.mint, partial(self._recorder.pending, token_input.mint, ON_EVENT), pressing
            )
        elif self._lookups < self._most_tasks // 2 and token_input.mint not in self._resting:
            self._start(token_input.mint, partial(self._look_up, token_input, Priority.LAUNCH), pressing)

    def note_recorded(self, mint: str, entries: list[Entry]) -> None:
        self.counts["tokens_recorded"] += 1
        statuses = {entry.target or entry.raw: entry.status for entry in entries}
        log.info("recorded %s", mint, extra={"fields": {"mint": mint, "entries": statuses}})

    async def tick(self) -> float:
        """Starts what is due, and returns the seconds until it is worth looking again."""
        at = time.monotonic()
        self._resting = {mint: until for mint, until in self._resting.items() if until > at}
        self._freed.clear()
        started: Counter[str] = Counter()
        # Offline, what is due in the store needs the network, and stays due.
        for name in self._queues if self._recorder.reader else ():
            started[name[0]] += await self._start_due(name, started[name[0]])
        await rest(self._freed, _IDLE_TICK_SECONDS - _BUSY_TICK_SECONDS)
        return _BUSY_TICK_SECONDS

    async def is_idle(self, until: datetime) -> bool:
        """Whether nothing is running, and no launch can have its first read or lookup by that time."""
        store = self._context.store
        if self._tasks or not self._recorder.reader:
            return not self._tasks
        soon = {"priority": Priority.LAUNCH, "due_at": Range(le=until)}
        seconds = max((until - self._context.clock()).total_seconds(), 0)
        for platform in PLATFORMS:
            pending = soon | {"platform": platform, "status": Status.PENDING}
            has_permits = self._queues[platform, Priority.LAUNCH].wait <= seconds
            if has_permits and await store.values(ENTRIES, ["mint"], pending, limit=1):
                return False
        # Those that have not been asked about are due first, so a large backlog is seldom read far.
        for limit in (16, None):
            if not all(each.asked for each in await store.find(PENDING_LOOKUPS, soon, ["due_at"], limit)):
                return False
        return not self._tasks

    async def drain(self, seconds: float) -> None:
        """What does not finish in time stays pending in the store."""
        if self._tasks:
            log.info("stopping: reads under way get %g s; a second signal stops at once", seconds)
        await self._scheduler.close(seconds)

    async def _start_due(self, name: QueueName, just_started: int) -> int:
        (kind, priority), queue = name, self._queues[name]
        tasks_left = int(self._most_tasks * _TASK_SHARE[priority]) - len(self._tasks)
        room = min(queue.room(), self._room_for(kind, priority) - just_started, tasks_left)
        if room <= 0:
            return 0
        started = 0
        new_from = self._context.clock() - _NEW_FOR
        for mint, launched_at in await self._due(name, room):
            is_new = priority is Priority.LAUNCH and launched_at is not None and launched_at > new_from
            if kind == _LOOKUPS:
                work = partial(self._look_up, TokenInput(mint=mint, source="lookup"), priority)
            else:
                work = partial(self._recorder.pending, mint, WHEN_DUE)
            started += self._start(mint, work, LAUNCH if is_new else _REQUEST_PRIORITY[priority], name)
        return started

    def _room_for(self, kind: str, priority: Priority) -> int:
        if kind != _LOOKUPS:
            return self._recorder.room(kind, _REQUEST_PRIORITY[priority])
        return self._context.settings.concurrency * (4 if priority is Priority.LAUNCH else 1) - self._lookups

    async def _due(self, name: QueueName, room: int) -> list[tuple[str, datetime | None]]:
        """Mints, with their launch times where these are known."""
        kind, priority = name
        store, where = self._context.store, {"priority": priority, "due_at": Range(le=self._context.clock())}
        # The newest launch goes first: it can still be seen as it was, and someone may be waiting for it.
        order = ["-due_at" if priority is Priority.LAUNCH else "due_at"]
        limit = room + len(self._tasks) + len(self._resting)
        if kind == _LOOKUPS:
            due = {
                mint: None for (mint,) in await store.values(PENDING_LOOKUPS, ["mint"], where, order, limit)
            }
        else:
            where["platform"] = kind
            due = dict(await store.values(ENTRIES, ["mint", "launched_at"], where, order, limit))
        free = [each for each in due.items() if each[0] not in self._tasks and each[0] not in self._resting]
        # Workers see the same rows. In another order each, they seldom reach for the same lock.
        return random.sample(free[:room], k=min(room, len(free)))

    async def _look_up(self, token_input: TokenInput, priority: Priority) -> Pass:
        self._lookups += 1
        try:
            return await self._recorder.fresh(token_input, priority, WHEN_DUE)
        finally:
            self._lookups -= 1

    def _start(self, mint: str, work: Work, pressing: RequestPriority, name: QueueName | None = None) -> bool:
        job, queue = partial(self._run, mint, work, pressing, name), name and self._queues[name]
        return len(self._tasks) < self._most_tasks and self._scheduler.start(mint, job, queue)

    async def _run(
        self, mint: str, work: Work, pressing: RequestPriority, name: QueueName | None
    ) -> float | None:
        request_priority.set(pressing)
        began = self._context.clock()
        try:
            self._learn(mint, done := await work())
        except Exception as fault:
            # One token's fault never stops the others. It is still due, so it comes round again.
            log.error("recording %s failed: %s", mint, fault, exc_info=not isinstance(fault, StoreError))
            self.counts["faults"] += 1
            self._rest(mint, _FAULT_REST_SECONDS)
            return 0
        return name and self._put_off_for(name, done, began)

    def _learn(self, mint: str, done: Pass) -> None:
        for entry in done.tried:
            self.counts[f"entries:{entry.platform}:{entry.status}"] += 1
        if done.new:
            self.note_recorded(mint, done.entries)
        if done.state in ("locked_out", "idle") or isinstance(done.failure, DeferredError):
            self._rest(mint, _SHORT_REST_SECONDS)
        elif done.state == "waiting":
            self._rest(mint, _UNKNOWN_REST_SECONDS)
        elif done.state == "missing":
            # Its entries are written and its own row is about to be.
            self._rest(mint, _FAULT_REST_SECONDS)

    def _put_off_for(self, name: QueueName, done: Pass, began: datetime) -> float | None:
        (kind, priority), now = name, self._context.clock()
        # An outage moves a launch's entry on to the retries, so only there does it hold a queue back.
        waits = [
            (each.due_at - now).total_seconds()
            for each in done.tried
            if each.platform == kind and each.due_at
            if _deferred(each, began) or (each.waits and priority is not Priority.LAUNCH)
        ]
        if done.failure and not done.failure.attempted:
            waits.append(done.failure.retry_after or _UNKNOWN_REST_SECONDS)
        if not waits:
            self._freed.set()
        return min(waits, default=None)

    def _rest(self, mint: str, seconds: float) -> None:
        self._resting[mint] = time.monotonic() + seconds


def _deferred(entry: Entry, began: datetime) -> bool:
    """Its status does not tell: a retry that our own rate limit puts off keeps that of its last failure."""
    return entry.tried_at is None or entry.tried_at < began
