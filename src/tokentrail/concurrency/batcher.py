"""Questions that arise while one trip to a server is out travel together in the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from tokentrail.model.errors import StoreError

Q = TypeVar("Q")
A = TypeVar("A")


class Convoy(Generic[Q, A]):
    """No question joins a trip that has left, so an answer is never older than its question."""

    def __init__(self, trip: Callable[[list[Q]], Awaitable[Sequence[A]]]) -> None:
        self._trip = trip
        self._queued: list[tuple[Q, asyncio.Future[A]]] = []
        self._driver: asyncio.Task[None] | None = None

    def ask(self, question: Q) -> asyncio.Future[A]:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._queued.append((question, answer))
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return answer

    async def drained(self) -> None:
        if self._driver:
            await asyncio.wait([self._driver])

    async def _drive(self) -> None:
        while self._queued:
            riders, self._queued = self._queued, []
            try:
                answers = await self._trip([question for question, _ in riders])
            except Exception as fault:  # noqa: BLE001 - each caller raises it
                for _, future in riders:
                    if not future.done():
                        # A copy each: one shared error would gather the tracebacks of them all.
                        future.set_exception(
                            type(fault)(*fault.args) if isinstance(fault, StoreError) else fault
                        )
            else:
                for (_, future), answer in zip(riders, answers, strict=True):
                    if not future.done():
                        future.set_result(answer)
