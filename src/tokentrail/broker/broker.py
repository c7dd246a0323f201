"""The service's way to RabbitMQ."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Self

import msgspec

from tokentrail.broker.connection import BrokerConnection
from tokentrail.broker.consumer import Consumer, Handler, Pace
from tokentrail.broker.envelopes import Envelope, Message
from tokentrail.model.errors import StoreError
from tokentrail.model.token_input import TokenInput
from tokentrail.settings import Settings

_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS, _STEADY_SECONDS = 0.25, 4, 10
log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings, pace: Pace | None = None) -> None:
        self._settings = settings
        self._pace = pace or Pace()
        # Publishing has its own connection. A broker that is short of memory blocks those that publish,
        # and only consuming can relieve it.
        self._publisher: BrokerConnection | None = None
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        """Raises StoreError if the broker cannot be used. Later faults are waited out."""
        await self._publishing_link()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._publisher:
            await self._publisher.close()

    async def consume(self, event_ingest: Handler, beat: Callable[[], None]) -> None:
        """Until it is cancelled. `beat` is called each time that the broker shows itself alive."""
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            link, began = BrokerConnection(self._settings, self._pace.reply), time.monotonic()
            try:
                await link.open()
                await Consumer(link, event_ingest, self._publish, self._pace).run(
                    self._settings.amqp_prefetch, beat
                )
            except StoreError as fault:
                backoff = _FIRST_BACKOFF_SECONDS if time.monotonic() - began > _STEADY_SECONDS else backoff
                log.warning("consuming stopped, and starts again in %g s: %s", backoff, fault)
            finally:
                await link.close()
            await asyncio.sleep(backoff)
            backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    async def publish_launch(self, token_input: TokenInput) -> None:
        """Returns once the broker has confirmed it, or raises StoreError."""
        link = await self._publishing_link()
        await self._publish(
            link.queues.launches, Message(msgspec.json.encode(token_input), Envelope(launch=True)), None
        )

    async def _publish(self, queue: str, message: Message, delay: float | None) -> None:
        link = await self._publishing_link()
        try:
            await link.publish(queue, message, delay)
        except StoreError:
            if self._publisher is link:
                self._publisher = None
                await link.close()
            raise

    async def _publishing_link(self) -> BrokerConnection:
        async with self._connecting:
            if self._publisher and self._publisher.channel.is_closed:
                stale, self._publisher = self._publisher, None
                await stale.close()
            if self._publisher is None:
                link = BrokerConnection(self._settings, self._pace.reply)
                await link.open()
                self._publisher = link
            return self._publisher
