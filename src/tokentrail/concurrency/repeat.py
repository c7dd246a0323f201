"""Background work that outlives its own faults."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.pool import drain
from tokentrail.concurrency.scheduler import Job
from tokentrail.model.errors import StoreError, TokentrailError

_REST_SECONDS = 0.5
_FAULT_REST_SECONDS = 5
_DRAIN_SECONDS = 10
log = logging.getLogger(__name__)


async def repeat(
    name: str,
    work: Job,
    stop: asyncio.Event,
    fatal: type[Exception] | tuple[()] = (),
    *,
    once_more: bool = True,
) -> None:
    """Runs the work again after the seconds that it returns, and `once_more` after the stop."""
    while not (last := stop.is_set()) or once_more:
        try:
            seconds = await work() or _REST_SECONDS
        except fatal as fault:
            raise StoreError(f"recording has stopped: {fault}") from None
        except Exception as fault:
            is_bug = not isinstance(fault, TokentrailError)
            log.error("%s failed, and is tried again: %s", name, fault, exc_info=is_bug)
            seconds = _FAULT_REST_SECONDS
        if last:
            return
        await rest(stop, seconds)


@asynccontextmanager
async def in_background(stop: asyncio.Event, *work: Awaitable[None]) -> AsyncIterator[None]:
    """On exit `stop` is set, and the work has ten seconds to end."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        yield
    finally:
        stop.set()
        await drain(tasks, _DRAIN_SECONDS)
