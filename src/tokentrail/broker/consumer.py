"""Takes messages over one connection. Each is acknowledged only once it is durable somewhere else."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import msgspec
from aiormq.abc import DeliveredMessage
from msgspec.structs import replace

from tokentrail.broker.connection import REPLY_SECONDS, BrokerConnection
from tokentrail.broker.envelopes import Message, message_of
from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.pool import drain
from tokentrail.model.errors import InputError, StoreError
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput

MAX_FAULTS = 5
_DRAIN_SECONDS = 10
_LONGEST_REST_SECONDS = 5
_LONGEST_REASON = 500
_LARGEST_PREFETCH = 65_535
log = logging.getLogger(__name__)


class Handler(Protocol):
    async def launch(self, token_input: TokenInput) -> None: ...

    async def event(
        self, body: bytes, message_id: str | None, redelivered: bool, *, delivery: str
    ) -> None: ...


Publish = Callable[[str, Message, float | None], Awaitable[None]]


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    probe: float = 2
    reply: float = REPLY_SECONDS
    hold: float = 60
    """How long a message waits in the worker for the store. Meanwhile the backlog stays in the queue."""
    retry: float = 30
    goodbye: float = 5


class Consumer:
    def __init__(self, link: BrokerConnection, event_ingest: Handler, publish: Publish, pace: Pace) -> None:
        self._link = link
        self._event_ingest = event_ingest
        self._publish = publish
        self._pace = pace
        self._tags: list[str] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._ending = asyncio.Event()
        self._unsettled: StoreError | None = None
        self._quiet_until = 0.0

    async def run(self, prefetch: int, beat: Callable[[], None]) -> None:
        """Raises StoreError when the connection is lost."""
        link, queues = self._link, self._link.queues
        try:
            async with link.speaking():
                await link.channel.basic_qos(prefetch_count=min(prefetch, _LARGEST_PREFETCH))
                for queue in (queues.launches, queues.events):
                    started = await link.channel.basic_consume(queue, self._on_message)
                    self._tags.append(started.consumer_tag or "")
            while self._unsettled is None:
                # A socket can stay open to a broker that has hung. Only an answer shows that it lives.
                probe = asyncio.create_task(link.depth(queues.events))
                probe.add_done_callback(lambda done: done.cancelled() or done.exception())
                # aiormq closes the channel of a cancelled call, and held messages still need it.
                await asyncio.shield(probe)
                if not link.channel.consumers.keys() >= set(self._tags):  # type: ignore[attr-defined]
                    raise StoreError(f"RabbitMQ at {link.name} cancelled our consumer")
                beat()
                await asyncio.sleep(self._pace.probe)
            raise self._unsettled
        finally:
            await self._finish()

    async def _finish(self) -> None:
        """Whatever is not acknowledged by then returns to the queue with the connection."""
        self._ending.set()
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(self._pace.goodbye), self._link.speaking():
                for tag in self._tags:
                    await self._link.channel.basic_cancel(tag)
        await drain(self._tasks, _DRAIN_SECONDS)
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(self._pace.goodbye), self._link.speaking():
                await self._link.channel.close()  # Its answer shows that the acknowledgements arrived.

    async def _on_message(self, message: DeliveredMessage) -> None:
        # In a task of our own: aiormq would cancel this one, mid-write, when the connection drops.
        task = asyncio.create_task(self._handle(message))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, message: DeliveredMessage) -> None:
        try:
            if await self._settle(message_of(message)):
                async with self._link.speaking():
                    await self._link.channel.basic_ack(message.delivery_tag or 0, wait=False)
        except StoreError as fault:
            self._unsettled = fault

    async def _settle(self, message: Message) -> bool:
        """Whether it may be acknowledged."""
        queues, faults = self._link.queues, message.envelope.faults
        try:
            await self._deliver_with_backoff(message)
        except InputError as fault:
            log.warning("a message was set aside: %s", fault)
            await self._pass_on(queues.dead, message, str(fault), faults)
        except StoreError as fault:
            if self._ending.is_set():
                return False
            # Never to the dead letters, however long it takes: the fault is not the message's.
            await self._pass_on(queues.retry, message, str(fault), faults)
        except Exception as fault:
            log.exception("a message could not be recorded, at try %d of %d", faults + 1, MAX_FAULTS)
            queue = queues.retry if faults + 1 < MAX_FAULTS else queues.dead
            await self._pass_on(
                queue, message, f"recording it raised {type(fault).__name__}: {fault}", faults + 1
            )
        return True

    async def _deliver_with_backoff(self, message: Message) -> None:
        give_up_at, seconds = time.monotonic() + self._pace.hold, 0.25
        while True:
            try:
                return await self._deliver(message)
            except StoreError as fault:
                if self._ending.is_set() or time.monotonic() + seconds > give_up_at:
                    raise
                if time.monotonic() > self._quiet_until:
                    self._quiet_until = time.monotonic() + _LONGEST_REST_SECONDS
                    log.error("recording is waiting for the store: %s", fault)
            await rest(self._ending, seconds)
            seconds = min(seconds * 2, _LONGEST_REST_SECONDS)

    async def _deliver(self, message: Message) -> None:
        envelope = message.envelope
        if not envelope.launch:
            return await self._event_ingest.event(
                message.body, envelope.message_id, envelope.redelivered, delivery=envelope.delivery
            )
        try:
            token_input = msgspec.json.decode(message.body, type=TokenInput)
        except (ValueError, msgspec.DecodeError) as fault:
            raise InputError(f"the launch cannot be read: {fault}") from None
        return await self._event_ingest.launch(token_input)

    async def _pass_on(self, queue: str, message: Message, reason: str, faults: int) -> None:
        reason = reason[:_LONGEST_REASON].encode(errors="replace").decode()
        envelope = replace(message.envelope, reason=reason, faults=faults, failed_at=now())
        delay = self._pace.retry if queue == self._link.queues.retry else None
        await self._publish(queue, Message(message.body, envelope), delay)
