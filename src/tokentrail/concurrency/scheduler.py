"""The scheduler of `record`, `run` and the refresh. Each says what is due, and this decides when it starts."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial
from typing import TypeVar

from tokentrail.concurrency.pool import drain

T = TypeVar("T", bound=Hashable)
Job = Callable[[], Awaitable[float | None]]
"""Returns the seconds to wait, as for a rate limit or an outage, or None if there is no need."""
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 10


class Queue:
    """Paces one kind of job. A start spends one credit, an answer earns two, and being put off earns none.

    So a queue that is answered runs at full width, and one that is put off sends a few probes now and then.
    """

    def __init__(self, width: int, probes: int = 0) -> None:
        self.width = self._credit = width
        self._probes, self._probe_at = min(probes, width), 0.0
        self.wait = 0.0
        """The seconds for which its last job was put off."""

    def room(self) -> int:
        if self._credit <= 0 and time.monotonic() >= self._probe_at:
            # Silence is no refusal: its jobs may be waiting for something else.
            self._credit = self._probes if self.wait else self.width
        return self._credit

    def note(self, credit: int, wait: float) -> None:
        self._credit, self.wait = min(self._credit + credit, self.width), wait
        self._probe_at = time.monotonic() + min(max(wait, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


class Scheduler:
    """Runs at most one job for each key."""

    def __init__(self) -> None:
        self.tasks: dict[Hashable, asyncio.Task[None]] = {}
        self._closed = False

    def start(self, key: Hashable, job: Job, queue: Queue | None = None) -> bool:
        if self._closed or key in self.tasks:
            return False
        self.tasks[key] = asyncio.create_task(self._run(key, job, queue))
        if queue:
            queue.note(-1, queue.wait)
        return True

    async def wait(self, seconds: float | None = None, until: str = asyncio.FIRST_COMPLETED) -> None:
        """Raises the fault of any job that has failed."""
        for task in (await asyncio.wait(self.tasks.values(), timeout=seconds, return_when=until))[0]:
            task.result()

    async def close(self, seconds: float = 0) -> None:
        self._closed = True
        await drain(list(self.tasks.values()), seconds)

    async def _run(self, key: Hashable, job: Job, queue: Queue | None) -> None:
        try:
            wait = await job()  # If it fails it keeps its key, so that `wait` finds the fault.
        except asyncio.CancelledError:
            del self.tasks[key]
            raise
        del self.tasks[key]
        if queue:
            queue.note(2 if wait is None else 0, wait or 0)


async def run_until_put_off(
    queue: Queue, items: Iterable[T], step: Callable[[T], Awaitable[float | None]]
) -> None:
    """Runs the step on each item in order, while the queue has room. The first fault cancels the rest."""
    scheduler = Scheduler()
    try:
        for item in items:
            while scheduler.tasks and (len(scheduler.tasks) >= queue.width or queue.room() <= 0):
                await scheduler.wait()
            if queue.room() <= 0:
                break
            scheduler.start(item, partial(step, item), queue)
        while scheduler.tasks:
            await scheduler.wait()
    finally:
        await scheduler.close()
