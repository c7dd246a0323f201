"""Backtests, and the margin of Live. They are counted on other threads, and kept."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiohttp import web

from tokentrail.app import open_store
from tokentrail.settings import Settings
from tokentrail.store.base import Store

T = TypeVar("T")
Count = Callable[[Store], Awaitable[T]]
_QUICK_SECONDS = 0.05
"""What takes less is counted afresh for each request."""
_CHEAP_SECONDS = 1
_REST_PER_SECOND_SPENT = 20
_TOO_OLD_SECONDS = 300
_GLANCE_SECONDS = 20
_MOST_KEPT = 128
_MOST_QUEUED = 32
"""Limit: the different counts, such as backtests, that may be under way at once. Another gets 429."""


@dataclass(frozen=True)
class Counted(Generic[T]):
    value: T
    cost: float
    at: float

    @property
    def age(self) -> float:
        return time.monotonic() - self.at

    @property
    def due(self) -> bool:
        return self.cost < _QUICK_SECONDS or self.age > self.cost * _REST_PER_SECOND_SPENT

    @property
    def too_old(self) -> bool:
        """The cheaper an answer is, the fresher it must be."""
        return self.due and self.age > min(3 * self.cost * _REST_PER_SECOND_SPENT, _TOO_OLD_SECONDS)


class Aggregates:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(3, "count")
        self._kept: dict[Hashable, Counted[Any] | BaseException] = {}
        self._running: dict[Hashable, asyncio.Future[Counted[Any]]] = {}

    async def soon(self, key: Hashable, count: Count[T]) -> Counted[T] | None:
        """Never keeps a page waiting: the latest answer, however old, or None while the first is counted."""
        kept = self._kept.get(key)
        if not isinstance(kept, Counted) or kept.due:
            running = self.start(key, count)
            if not isinstance(kept, Counted) or kept.cost < _QUICK_SECONDS:
                await asyncio.wait([running], timeout=_QUICK_SECONDS)
        if isinstance(kept := self._kept.get(key), BaseException):
            raise kept.with_traceback(None)
        return kept

    async def recent(self, key: Hashable, count: Count[T]) -> Counted[T]:
        """Waits for a new count, unless that is slow and the last one is not too old."""
        kept = self._kept.get(key)
        if not isinstance(kept, Counted) or kept.cost < _QUICK_SECONDS or kept.too_old:
            return await asyncio.shield(self.start(key, count))
        if kept.due:
            self.start(key, count)
        return kept

    def glance(self, key: Hashable, count: Count[T]) -> Counted[T] | None:
        """For the margin of a page, which neither waits for it nor fails with it."""
        kept = self._kept.get(key)
        counted = kept if isinstance(kept, Counted) else None
        if not counted or (counted.due and counted.age > _GLANCE_SECONDS):
            with suppress(web.HTTPTooManyRequests):
                self.start(key, count)
        return counted

    def forget(self) -> None:
        """Whoever has written expects to see it, where counting again is cheap."""
        for key, kept in list(self._kept.items()):
            if isinstance(kept, Counted) and kept.cost < _CHEAP_SECONDS:
                del self._kept[key]

    def start(self, key: Hashable, count: Count[T]) -> asyncio.Future[Counted[T]]:
        if key not in self._running:
            if len(self._running) >= _MOST_QUEUED:
                raise web.HTTPTooManyRequests(text="too many different counts are under way: ask again soon")
            self._running[key] = asyncio.get_running_loop().run_in_executor(
                self._threads, lambda: asyncio.run(self._count(count))
            )
            self._running[key].add_done_callback(lambda done: self._keep(key, done))
        return self._running[key]

    async def _count(self, count: Count[T]) -> Counted[T]:
        async with open_store(self._settings) as store:
            began = time.monotonic()
            value = await count(store)
            return Counted(value, time.monotonic() - began, time.monotonic())

    def _keep(self, key: Hashable, done: asyncio.Future[Counted[Any]]) -> None:
        del self._running[key]
        self._kept.pop(key, None)
        self._kept[key] = done.exception() or done.result()
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
