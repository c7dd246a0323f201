"""Runs a step over many items, a bounded number at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


async def for_each(items: Iterable[T], step: Callable[[T], Awaitable[object]], width: int) -> None:
    """The first fault cancels the rest and is raised as itself."""
    left = iter(items)

    async def work() -> None:
        for item in left:
            await step(item)

    workers = [asyncio.create_task(work()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
