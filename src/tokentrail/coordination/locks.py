"""Named locks that hold across processes. Tasks of one process queue here, and one of them asks the back end."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_LONGEST_POLL_SECONDS = 0.05


class Locks(ABC):
    def __init__(self) -> None:
        self._queues: dict[str, asyncio.Lock] = {}
        self._wanted: Counter[str] = Counter()

    @abstractmethod
    async def take(self, name: str) -> bool:
        """Without waiting. The lock stays until it is given back or this process dies."""

    @abstractmethod
    async def give_back(self, name: str) -> None:
        """Never raises: a lock that was lost or cannot be reached frees itself."""

    @abstractmethod
    async def close(self) -> None: ...

    def holds(self, name: str) -> bool:
        """Whether a lock that was won is still ours. A back end with leases may have lost it."""
        return name in self._queues

    @asynccontextmanager
    async def hold(self, name: str, wait: float = 0) -> AsyncIterator[bool]:
        """Yields whether the lock was won within `wait` seconds."""
        deadline = time.monotonic() + wait
        queue = self._queues.setdefault(name, asyncio.Lock())
        self._wanted[name] += 1
        first = won = False
        try:
            first = await _reach_front(queue, wait, alone=self._wanted[name] == 1)
            won = first and await self._poll(name, deadline)
            yield won
        finally:
            try:
                if won:
                    await self.give_back(name)
            finally:
                if first:
                    queue.release()
                self._wanted[name] -= 1
                if not self._wanted[name]:
                    del self._wanted[name], self._queues[name]

    async def _poll(self, name: str, deadline: float) -> bool:
        pause = 0.002
        while not await self.take(name):
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL_SECONDS)
        return True


async def _reach_front(queue: asyncio.Lock, wait: float, *, alone: bool) -> bool:
    if alone:
        return await queue.acquire()
    try:
        async with asyncio.timeout(wait):
            return await queue.acquire()
    except TimeoutError:
        return False
