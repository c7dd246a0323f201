"""Background work that outlives its own faults."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from tokentrail.concurrency.backoff import rest
from tokentrail.model.errors import TokentrailError

_REST_SECONDS = 0.5
_FAULT_REST_SECONDS = 5
log = logging.getLogger(__name__)


async def repeat(name: str, work: Callable[[], Awaitable[None]], stop: asyncio.Event) -> None:
    """Runs the work again and again, and once more after the stop."""
    while True:
        last, seconds = stop.is_set(), _REST_SECONDS
        try:
            await work()
        except Exception as fault:
            log.error(
                "%s failed, and will go on: %s", name, fault, exc_info=not isinstance(fault, TokentrailError)
            )
            seconds = _FAULT_REST_SECONDS
        if last:
            return
        await rest(stop, seconds)
