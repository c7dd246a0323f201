"""Waiting that a stop cuts short."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from tokentrail.model.errors import ConflictError, StoreError

T = TypeVar("T")
_LONGEST_WAIT_SECONDS = 10
log = logging.getLogger(__name__)


async def rest(stop: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await stop.wait()


async def through_outages(step: Callable[[], Awaitable[T]], stop: asyncio.Event, *, enabled: bool) -> T:
    """A server comes back, so ingest waits for it. A local file that cannot be written needs a person."""
    seconds = 0.5
    while True:
        try:
            return await step()
        except StoreError as fault:
            # A conflict is with another writer, who will finish.
            if not (enabled or isinstance(fault, ConflictError)) or stop.is_set():
                raise StoreError(f"recording has stopped: {fault}") from None
            log.error("recording is waiting for the store: %s", fault)
            await rest(stop, seconds)
            seconds = min(seconds * 2, _LONGEST_WAIT_SECONDS)
