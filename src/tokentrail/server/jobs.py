"""Long counts, such as backtests. Each runs on another thread, so that pages are served meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from tokentrail.app import open_store
from tokentrail.query.queries import Queries
from tokentrail.settings import Settings

T = TypeVar("T")
_THREADS = 3
_MOST_JOBS = 32
"""Limit: the backtests that may run or wait at once. Another gets 429."""


class Jobs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(_THREADS, "job")
        self._count = 0

    async def run(self, job: Callable[[Queries], Awaitable[T]]) -> T:
        """The job stops when its caller is cancelled, as when the client hangs up."""
        if self._count >= _MOST_JOBS:
            raise web.HTTPTooManyRequests(text="too many backtests are under way: ask again soon")
        unwanted: Future[None] = Future()
        self._count += 1
        try:
            return await asyncio.wrap_future(
                self._threads.submit(lambda: asyncio.run(self._carry_out(job, unwanted)))
            )
        finally:
            self._count -= 1
            unwanted.cancel()

    async def _carry_out(self, job: Callable[[Queries], Awaitable[T]], unwanted: Future[None]) -> T:
        async with open_store(self._settings) as store:
            work = asyncio.ensure_future(job(Queries(store)))
            asyncio.wrap_future(unwanted).add_done_callback(lambda _: work.cancel())
            return await work
