"""Keeps the live feeds connected, and stores what they bring."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from contextlib import aclosing, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVarTuple

import msgspec

from tokentrail.concurrency.backoff import rest, through_outages
from tokentrail.model.coverage import FEED_SHARES_KEY, NOT_RUNNING
from tokentrail.model.errors import ReadError, StoreError
from tokentrail.model.token_input import TokenInput
from tokentrail.model.working_state import KeyValue
from tokentrail.net.client import Http
from tokentrail.net.priority import CATCH_UP, LAUNCH, RETRY
from tokentrail.ops.chain_history import store_graduation
from tokentrail.ops.status import FEED_PART
from tokentrail.recording.context import Context
from tokentrail.service.feed_shares import FeedShares
from tokentrail.service.gap_filler import GapFiller
from tokentrail.service.health import Health
from tokentrail.service.live_coverage import SAVE_SECONDS, InFlight, LiveCoverage
from tokentrail.sources.chain import pump
from tokentrail.sources.chain.feed import SOLANA_WS, Logged, Subscribed, chain_logs
from tokentrail.sources.chain.launchpad import Event, Stream
from tokentrail.sources.chain.rpc_history import RpcNode
from tokentrail.sources.witness_feeds import Heartbeat, jupiter_recent, pumpportal
from tokentrail.store.query import Upsert
from tokentrail.store.tables import KEY_VALUES

Arguments = TypeVarTuple("Arguments")
Deliver = Callable[[TokenInput], Awaitable[None]]
Feed = Callable[[Http], AsyncGenerator[TokenInput | Heartbeat | Subscribed | Logged, None]]
_CHAIN = SOLANA_WS.name
_FEEDS: dict[str, Feed] = {_CHAIN: chain_logs, "pumpportal": pumpportal, "jupiter": jupiter_recent}
_LOCK = "feeds"
_STALL_SECONDS = 180
_IN_FLIGHT, _MOST_FETCHES = 256, 2000
_AUDIT_SECONDS, _SHARES_SECONDS, _LAST_SAVE_SECONDS = 20, 5, 3
# PumpPortal bans a client that opens many connections, so a connection must last to reset the backoff.
_FIRST_BACKOFF_SECONDS, _STEADY_SECONDS = 1, 60
_LONGEST_BACKOFF_SECONDS, _LONGEST_CHAIN_BACKOFF_SECONDS = 120, 15
log = logging.getLogger(__name__)


class FeedRunner:
    def __init__(self, context: Context, http: Http, deliver: Deliver, health: Health) -> None:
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
                        patiently = partial(through_outages, stop=stop, enabled=wait_out_faults)
                        await _Listener(
                            self._context, self._http, self._deliver, self._health, patiently
                        ).run(stop)
            except StoreError as fault:
                if not wait_out_faults:
                    raise
                log.error("the feeds are waiting for the store: %s", fault)
            await rest(stop, 2)


class _Listener:
    """One turn at holding the lock."""

    def __init__(
        self,
        context: Context,
        http: Http,
        deliver: Deliver,
        health: Health,
        patiently: Callable[[Callable[[], Awaitable[None]]], Awaitable[None]],
    ) -> None:
        self._context = context
        self._http = http
        self._deliver = deliver
        self._health = health
        self._patiently = patiently
        self._live_node, self._audit_node = RpcNode(http, LAUNCH), RpcNode(http, CATCH_UP)
        self._coverage = LiveCoverage(context)
        self._gap_filler = GapFiller(context, RpcNode(http, RETRY), self._coverage.is_stored)
        self._shares = FeedShares(_FEEDS)
        self._room = asyncio.Semaphore(_IN_FLIGHT)
        self._tasks = asyncio.TaskGroup()
        self._cancelled_at_stop: set[asyncio.Task[None]] = set()

    async def run(self, stop: asyncio.Event) -> None:
        try:
            async with self._tasks:
                for name, feed in _FEEDS.items():
                    self._start(self._listen(name, feed))
                self._start(_every(SAVE_SECONDS, self._coverage.save))
                self._start(_every(_SHARES_SECONDS, self._save_shares))
                self._start(_every(_AUDIT_SECONDS, self._audit))
                self._start(_every(SAVE_SECONDS, self._gap_filler.run_due))
                while not stop.is_set() and self._context.locks.holds(_LOCK):
                    await rest(stop, 1)
                for task in self._cancelled_at_stop:
                    task.cancel()
        except* StoreError as faults:
            raise faults.exceptions[0] from None
        finally:
            for name in _FEEDS:
                self._health.forget(FEED_PART + name)
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_SAVE_SECONDS):
                    await self._coverage.save(down=NOT_RUNNING)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._tasks.create_task(work)
        self._cancelled_at_stop.add(task)
        task.add_done_callback(self._cancelled_at_stop.discard)

    async def _listen(self, name: str, feed: Feed) -> None:
        part = FEED_PART + name
        longest = _LONGEST_CHAIN_BACKOFF_SECONDS if name == _CHAIN else _LONGEST_BACKOFF_SECONDS
        self._health.beat(part, _STALL_SECONDS)
        backoff: float = _FIRST_BACKOFF_SECONDS
        while True:
            self._health.connecting.add(part)
            began = time.monotonic()
            try:
                async with aclosing(feed(self._http)) as items:
                    async for item in items:
                        self._health.beat(part, _STALL_SECONDS)
                        self._health.connecting.discard(part)
                        await self._take(name, item)
                failure = ReadError("it ended")
            except ReadError as fault:
                failure = fault
            except StoreError:
                raise
            except Exception as fault:
                log.exception("reading the %s feed raised", name)
                failure = ReadError(f"our reader raised {type(fault).__name__}")
            self._health.connecting.add(part)
            if name == _CHAIN:
                await self._coverage.save(down=str(failure))
            backoff = _FIRST_BACKOFF_SECONDS if time.monotonic() - began > _STEADY_SECONDS else backoff
            log.warning("the %s feed is down, and is tried again in %g s: %s", name, backoff, failure)
            await asyncio.sleep(max(backoff, failure.retry_after or 0))
            backoff = min(backoff * 2, longest)

    async def _take(self, feed: str, item: TokenInput | Heartbeat | Subscribed | Logged) -> None:
        match item:
            case TokenInput():
                await self._store_soon(feed, [item])
            case Subscribed(refusal=None):
                self._coverage.subscribed(item.stream)
            case Subscribed():
                log.warning("%s", item.refusal)
            case Logged() if in_flight := self._coverage.heard(item):
                await self._store_soon(feed, item.decoded.events, in_flight if item.decoded.whole else None)
                if not item.decoded.whole:
                    await self._fetch_soon(in_flight)

    async def _fetch_soon(self, in_flight: InFlight) -> None:
        if len(self._cancelled_at_stop) < _MOST_FETCHES:
            self._start(self._fetch(in_flight))
        else:
            await self._lost(in_flight, "the node gives transactions too slowly")

    async def _fetch(self, in_flight: InFlight) -> None:
        node = self._audit_node if in_flight.listed else self._live_node
        try:
            events = await node.events(in_flight.signature, in_flight.listed)
        except ReadError as failure:
            await self._lost(in_flight, str(failure))
        else:
            await self._store_soon(None if in_flight.listed else _CHAIN, events, in_flight)

    async def _store_soon(
        self, feed: str | None, events: list[Event], in_flight: InFlight | None = None
    ) -> None:
        for event in events:
            if feed and isinstance(event, TokenInput):
                self._shares.delivered(feed, event.mint)
        await self._room.acquire()
        self._tasks.create_task(self._store(events, in_flight))

    async def _store(self, events: Iterable[Event], in_flight: InFlight | None) -> None:
        try:
            for event in events:
                await self._patiently(partial(self._store_one, event))
            if in_flight:
                self._coverage.stored(in_flight)
        except StoreError:
            raise
        except Exception:
            # Strangers write these, and one that trips us must not stop the rest.
            log.exception("a launch could not be stored")
            if in_flight:
                await self._lost(in_flight, "a launch could not be stored")
        finally:
            self._room.release()

    async def _store_one(self, event: Event) -> None:
        await (
            self._deliver(event) if isinstance(event, TokenInput) else store_graduation(self._context, event)
        )

    async def _lost(self, in_flight: InFlight, reason: str) -> None:
        await self._patiently(partial(self._coverage.lost, in_flight, reason))

    async def _audit(self) -> None:
        if streams := self._coverage.streams:
            node_time = await self._audit_node.time()
            async with asyncio.TaskGroup() as audits:
                for stream in streams:
                    audits.create_task(_attempt(self._audit_stream, stream, node_time))

    async def _audit_stream(self, stream: Stream, node_time: datetime) -> None:
        audit = await self._coverage.audit(self._audit_node, stream, node_time)
        if audit.skipped:
            log.info("the %s feed skipped %d transactions on %s", _CHAIN, audit.skipped, stream.launchpad)
        if audit.skipped and stream == pump.LAUNCHES:
            self._shares.skipped(_CHAIN, audit.skipped)
        for in_flight in audit.to_fetch:
            await self._fetch_soon(in_flight)
        await self._store_soon(None, [*audit.placed])

    async def _save_shares(self) -> None:
        value = msgspec.json.encode(self._shares.report()).decode()
        expires_at = self._context.clock() + timedelta(seconds=4 * _SHARES_SECONDS)
        row = KeyValue(key=FEED_SHARES_KEY, value=value, expires_at=expires_at)
        await self._context.store.write([Upsert(KEY_VALUES, row)])


async def _every(seconds: float, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        await _attempt(step)


async def _attempt(step: Callable[[*Arguments], Awaitable[None]], *arguments: *Arguments) -> None:
    """None of these steps is worth stopping the feeds for."""
    try:
        await step(*arguments)
    except Exception as fault:
        expected = isinstance(fault, ReadError | StoreError)
        log.warning("%s failed, and is tried again: %s", step.__qualname__, fault, exc_info=not expected)
