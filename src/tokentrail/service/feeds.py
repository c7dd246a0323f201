"""Keeps the live feeds connected."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from tokentrail.concurrency.backoff import rest, through_outages
from tokentrail.model.errors import ReadError, StoreError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.ops.status import FEED_NOTE
from tokentrail.record.context import Context
from tokentrail.service.coverage import Coverage
from tokentrail.service.health import Health
from tokentrail.sources.feeds import Heartbeat, jupiter_recent, pumpportal

Feed = Callable[[Http], AsyncGenerator[TokenInput | Heartbeat, None]]
_FEEDS: dict[str, Feed] = {"pumpportal": pumpportal, "jupiter": jupiter_recent}
_LOCK = "feeds"
_STALL_SECONDS = 120
_IN_FLIGHT = 256
# PumpPortal bans a client that opens many connections, so a connection must last to reset the backoff.
_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS, _STEADY_SECONDS = 1, 120, 60
log = logging.getLogger(__name__)


class Feeds:
    def __init__(
        self, context: Context, http: Http, deliver: Callable[[TokenInput], Awaitable[None]], health: Health
    ) -> None:
        self._context = context
        self._http = http
        self._deliver = deliver
        self._health = health

    async def run(self, stop: asyncio.Event, *, wait_out_faults: bool) -> None:
        """Of all the workers on a store, the one that holds the lock listens."""
        while not stop.is_set():
            try:
                async with self._context.locks.hold(_LOCK) as won:
                    if won:
                        await self._lead(stop, wait_out_faults)
            except StoreError as fault:
                if not wait_out_faults:
                    raise
                log.error("the feeds are waiting for the store: %s", fault)
            await rest(stop, 2)

    async def _lead(self, stop: asyncio.Event, wait_out_faults: bool) -> None:
        room = asyncio.Semaphore(_IN_FLIGHT)

        async def store(token_input: TokenInput) -> None:
            try:
                await through_outages(lambda: self._deliver(token_input), stop, enabled=wait_out_faults)
            except StoreError:
                raise
            except Exception:
                # Strangers write these, and one that trips us must not stop the rest.
                log.exception("the launch of %s could not be taken", token_input.mint)
            finally:
                room.release()

        async def take(token_input: TokenInput) -> None:
            await room.acquire()
            tasks.create_task(store(token_input))

        try:
            async with asyncio.TaskGroup() as tasks:
                listeners = [
                    tasks.create_task(self._listen(name, feed, take)) for name, feed in _FEEDS.items()
                ]
                while not stop.is_set() and self._context.locks.holds(_LOCK):
                    await rest(stop, 1)
                for listener in listeners:
                    listener.cancel()
        except* StoreError as faults:
            raise faults.exceptions[0] from None
        finally:
            for name in _FEEDS:
                self._health.forget(FEED_NOTE + name)

    async def _listen(self, name: str, feed: Feed, take: Callable[[TokenInput], Awaitable[None]]) -> None:
        coverage, part = Coverage(self._context, name), FEED_NOTE + name
        await coverage.resume()
        self._health.beat(part, _STALL_SECONDS)
        backoff: float = _FIRST_BACKOFF_SECONDS
        self._health.connecting.add(part)
        while True:
            began = time.monotonic()
            try:
                async with aclosing(feed(self._http)) as items:
                    async for item in items:
                        self._health.beat(part, _STALL_SECONDS)
                        self._health.connecting.discard(part)
                        if isinstance(item, TokenInput):
                            await take(item)
                        await coverage.heard(item.missed if isinstance(item, Heartbeat) else None)
                failure = ReadError("it ended")
            except ReadError as fault:
                failure = fault
            except StoreError:
                raise
            except Exception as fault:
                log.exception("reading the %s feed raised", name)
                failure = ReadError(f"our reader raised {type(fault).__name__}")
            coverage.broke(str(failure))
            self._health.connecting.add(part)
            backoff = _FIRST_BACKOFF_SECONDS if time.monotonic() - began > _STEADY_SECONDS else backoff
            log.warning("the %s feed is down, and is tried again in %g s: %s", name, backoff, failure)
            await asyncio.sleep(max(backoff, failure.retry_after or 0))
            backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)
