"""One connection to RabbitMQ, and the queues that it needs."""

import asyncio
import binascii
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import aiormq
from aiormq.abc import AbstractChannel
from aiormq.exceptions import ChannelNotFoundEntity
from pamqp import decode

from tokentrail.broker.amqp_url import TLS_PATHS, broker_url
from tokentrail.broker.envelopes import Message
from tokentrail.model.errors import StoreError, UsageError
from tokentrail.settings import Settings
from tokentrail.store.servers import public_name, require_readable

REPLY_SECONDS = 15.0
_CLOSE_SECONDS = 3
# By default RabbitMQ 4 drops a message at its 20th return to the queue, and a crash returns all that we hold.
_QUORUM: dict[str, Any] = {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}

Decoder = Callable[[bytes], tuple[int, Any]]
_ours = ContextVar("ours", default=False)
"""True in the tasks of our connections, which take it over as they start."""


@cache
def _tolerate_bad_properties() -> None:
    """pamqp drops the connection at a binary message id, a timestamp in nanoseconds or headers nested too deep.

    That message would come back first on every new connection, and stop the queue for good. aiormq takes no
    decoder of ours, so pamqp's are wrapped, and stay as strict as they were for the process's other connections.
    """

    def tolerant(strict: Decoder, stand_in: Decoder, data: bytes) -> tuple[int, Any]:
        try:
            return strict(data)
        except (ValueError, OverflowError, OSError, RecursionError):
            if _ours.get():
                return stand_in(data)
            raise

    stand_ins: dict[str, Decoder] = {
        "shortstr": lambda data: (1 + data[0], data[1 : 1 + data[0]].hex()),
        "timestamp": lambda data: (8, None),
        "table": lambda data: (4 + int.from_bytes(data[:4]), {}),
    }
    for kind, stand_in in stand_ins.items():
        decode.METHODS[kind] = partial(tolerant, decode.METHODS[kind], stand_in)


class Queues:
    def __init__(self, settings: Settings) -> None:
        self.events = settings.amqp_queue
        self.launches = f"{self.events}.launches"
        self.retry = f"{self.events}.retry"
        self.dead = f"{self.events}.dead"


class BrokerConnection:
    """Every fault of the broker or of the connection is raised as a StoreError."""

    channel: AbstractChannel

    def __init__(self, settings: Settings, reply_seconds: float = REPLY_SECONDS) -> None:
        if not settings.amqp_url:
            raise UsageError("RabbitMQ is not set up: set TOKENTRAIL_AMQP_URL")
        self.name = public_name(settings.amqp_url, "amqp_url")
        self.queues = Queues(settings)
        self._settings = settings
        self._reply_seconds = reply_seconds
        try:
            self._connection = aiormq.Connection(broker_url(settings.amqp_url, self.name))
        except binascii.Error:
            raise UsageError(f"{self.name}: `cadata` must be base64, percent-encoded") from None

    @asynccontextmanager
    async def speaking(self) -> AsyncIterator[None]:
        task = asyncio.current_task()
        assert task
        cancels = task.cancelling()
        try:
            async with asyncio.timeout(self._reply_seconds):
                yield
        except TimeoutError:
            raise StoreError(f"RabbitMQ at {self.name} did not answer in {self._reply_seconds:g} s") from None
        except asyncio.CancelledError:
            # aiormq cancels whoever waits on a connection that closes.
            if task.cancelling() > cancels:
                raise
            raise StoreError(f"cannot use RabbitMQ at {self.name}: the connection closed") from None
        except Exception as fault:  # noqa: BLE001 - aiormq's errors have no common base, and one is Exception
            reason = str(fault) or type(fault).__name__
            raise StoreError(f"cannot use RabbitMQ at {self.name}: {reason}") from None

    async def open(self, *, declare: bool = True) -> None:
        _tolerate_bad_properties()
        before = _ours.set(True)
        try:
            # Here, so that a file that is being replaced as a worker reconnects is waited for.
            require_readable(self.name, self._connection.url.query, TLS_PATHS)
            async with self.speaking():
                await self._connection.connect()
                self.channel = await self._connection.channel(on_return_raises=True)
            if declare:
                await self._declare()
        except BaseException:
            await self.close()
            raise
        finally:
            _ours.reset(before)

    async def close(self) -> None:
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS), self.speaking():
                await self._connection.close()

    async def publish(self, queue: str, message: Message, delay: float | None = None) -> None:
        """Returns once the broker has confirmed that the queue holds it."""
        async with self.speaking():
            await self.channel.basic_publish(
                message.body, routing_key=queue, properties=message.properties(delay), mandatory=True
            )

    async def depth(self, queue: str) -> int:
        async with self.speaking():
            return (await self.channel.queue_declare(queue, passive=True)).message_count or 0

    async def has(self, queue: str) -> bool:
        return await self._exists(lambda probe: probe.queue_declare(queue, passive=True))

    async def require_exchange(self, exchange: str) -> None:
        if not await self._exists(lambda probe: probe.exchange_declare(exchange, passive=True)):
            async with self.speaking():
                await self.channel.exchange_declare(exchange, exchange_type="topic", durable=True)

    async def _declare(self) -> None:
        """An exchange or queue that exists is used as its owner made it."""
        queues, exchange = self.queues, self._settings.amqp_exchange
        back_to_events = {
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": queues.events,
            "x-dead-letter-strategy": "at-least-once",
            "x-overflow": "reject-publish",
        }
        for queue in (queues.dead, queues.launches, queues.retry, queues.events):
            if not await self.has(queue):
                arguments = _QUORUM | (back_to_events if queue == queues.retry else {})
                async with self.speaking():
                    await self.channel.queue_declare(queue, durable=True, arguments=arguments)
        if exchange:
            await self.require_exchange(exchange)
            async with self.speaking():
                await self.channel.queue_bind(queues.events, exchange, self._settings.amqp_routing_key)

    async def _exists(self, ask: Callable[[AbstractChannel], Awaitable[object]]) -> bool:
        async with self.speaking():
            # On a channel of its own, since "not found" closes the channel.
            probe = await self._connection.channel(publisher_confirms=False)
            try:
                await ask(probe)
            except ChannelNotFoundEntity:
                return False
            await probe.close()
            return True
