"""Groups of tasks: a bounded pool over many items, and an orderly end."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any, TypeVar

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
        await drain(workers)


async def drain(tasks: Collection[asyncio.Task[Any]], seconds: float = 0) -> None:
    """Gives the tasks this long to end, and cancels the rest."""
    if tasks and seconds:
        await asyncio.wait(tasks, timeout=seconds)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
