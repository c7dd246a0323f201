"""Gathers single requests into batches, and gives each caller its own answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from tokentrail.model.errors import StoreError

Q = TypeVar("Q")
A = TypeVar("A")


class Batcher(Generic[Q, A]):
    """No request joins a batch that has left, so an answer is never older than its request.

    By default one batch is out at a time, and the next leaves when it returns. Otherwise a batch leaves whatever
    else is out: after `delay` seconds, after `quiet_turns` of the event loop with no request, or once it `is_full`.
    """

    def __init__(
        self,
        send: Callable[[list[Q]], Awaitable[Sequence[A | Exception]]],
        *,
        delay: float | None = None,
        quiet_turns: int = 0,
        is_full: Callable[[list[Q]], bool] = lambda batch: False,
    ) -> None:
        self._send, self._delay, self._is_full = send, delay, is_full
        self._quiet_turns = quiet_turns
        self._requests: list[Q] = []
        self._futures: list[asyncio.Future[A]] = []
        self._timer: asyncio.Handle | None = None
        self._running: set[asyncio.Task[None]] = set()

    def ask(self, request: Q) -> asyncio.Future[A]:
        """The request is sent even if its future is cancelled."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[A] = loop.create_future()
        self._requests.append(request)
        self._futures.append(future)
        if self._delay is None and not self._quiet_turns:
            if all(task.done() for task in self._running):
                self._start(self._run_in_turn())
        elif self._is_full(self._requests):
            self._flush()
        elif self._delay is None:
            self._flush_after(self._quiet_turns)
        elif not self._timer:
            self._timer = loop.call_later(self._delay, self._flush)
        return future

    async def drained(self) -> None:
        if self._running:
            await asyncio.wait(self._running)

    def _flush_after(self, turns: int) -> None:
        if self._timer:
            self._timer.cancel()
        if turns:
            self._timer = asyncio.get_running_loop().call_soon(self._flush_after, turns - 1)
        else:
            self._flush()

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._start(self._run(*self._take()))

    def _take(self) -> tuple[list[Q], list[asyncio.Future[A]]]:
        batch = self._requests, self._futures
        self._requests, self._futures, self._timer = [], [], None
        return batch

    def _start(self, work: Awaitable[None]) -> None:
        self._running.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._running.discard)

    async def _run_in_turn(self) -> None:
        while self._requests:
            await self._run(*self._take())

    async def _run(self, requests: list[Q], futures: list[asyncio.Future[A]]) -> None:
        try:
            answers = await self._send(requests)
        except Exception as fault:  # noqa: BLE001 - each caller raises it
            # A copy each: one shared error would gather the tracebacks of them all.
            answers = [type(fault)(*fault.args) if isinstance(fault, StoreError) else fault for _ in futures]
        except asyncio.CancelledError:
            for future in futures:
                future.cancel()
            raise
        for future, answer in zip(futures, answers, strict=True):
            if future.done():
                continue
            if isinstance(answer, Exception):
                future.set_exception(answer)
            else:
                future.set_result(answer)
