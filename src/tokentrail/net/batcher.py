"""Gathers single look-ups into the batches that a provider allows."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from tokentrail.model.errors import ReadError
from tokentrail.net.priority import RequestPriority, request_priority

if TYPE_CHECKING:
    from tokentrail.net.client import Http

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Batcher(Generic[K, V]):
    def __init__(
        self,
        fetch_many: Callable[[list[K]], Awaitable[Mapping[K, V | ReadError]]],
        *,
        size: int,
        http: Http,
        delay: float = 0.02,
    ) -> None:
        self._fetch_many = fetch_many
        self._size = 1 if http.replaying else size
        self._delay = delay
        self._waiting: dict[K, list[asyncio.Future[V | None]]] = {}
        self._priorities: set[RequestPriority] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._running: set[asyncio.Task[None]] = set()

    async def get(self, key: K) -> V | None:
        """None when the answer leaves the key out."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[V | None] = loop.create_future()
        self._waiting.setdefault(key, []).append(answer)
        self._priorities.add(request_priority.get())
        if len(self._waiting) >= self._size:
            self._flush()
        elif self._timer is None:
            self._timer = loop.call_later(self._delay, self._flush)
        return await answer

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch = {key: answers for key, answers in self._waiting.items() if not _abandoned(answers)}
        # A batch is as pressing as its most pressing member.
        pressing = max(self._priorities, key=lambda each: (each.rate_share, each.budget_share, each.patience))
        self._waiting, self._priorities, self._timer = {}, set(), None
        if batch:
            task = asyncio.create_task(self._run(batch, pressing))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _run(self, batch: dict[K, list[asyncio.Future[V | None]]], pressing: RequestPriority) -> None:
        request_priority.set(pressing)
        found: Mapping[K, V | Exception]
        try:
            found = await self._fetch_many(list(batch))
        except Exception as fault:  # noqa: BLE001 - each caller gets it
            found = dict.fromkeys(batch, fault)
        except asyncio.CancelledError:
            for answers in batch.values():
                for answer in answers:
                    answer.cancel()
            raise
        for key, answers in batch.items():
            value = found.get(key)
            for answer in answers:
                if answer.done():
                    continue
                if isinstance(value, Exception):
                    answer.set_exception(value)
                else:
                    answer.set_result(value)


def _abandoned(answers: list[asyncio.Future[V]]) -> bool:
    return all(answer.done() for answer in answers)
