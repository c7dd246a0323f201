"""Lists and replays the messages that were set aside."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime

from aiormq.abc import DeliveredMessage
from msgspec import Struct

from tokentrail.broker.connection import BrokerConnection
from tokentrail.broker.envelopes import Envelope, Message, message_of
from tokentrail.settings import Settings

_SHOWN_BYTES = 2000
_AT_ONCE = 100


class DeadLetter(Struct, kw_only=True):
    kind: str
    message_id: str | None
    failed_at: datetime | None
    reason: str | None
    bytes: int
    body: str
    """Its beginning."""


class DeadLetters(Struct):
    total: int = 0
    messages: list[DeadLetter] = []


async def list_dead_letters(settings: Settings, limit: int) -> DeadLetters:
    """They stay in the queue: what is not acknowledged returns to it with the connection."""
    async with _dead_queue(settings) as (link, total):
        listing = DeadLetters(total)
        while len(listing.messages) < min(total, limit) and (message := await _next(link)):
            letter = message_of(message)
            listing.messages.append(
                DeadLetter(
                    kind="launch" if letter.envelope.launch else "event",
                    message_id=letter.envelope.message_id,
                    failed_at=letter.envelope.failed_at,
                    reason=letter.envelope.reason,
                    bytes=len(letter.body),
                    body=letter.body[:_SHOWN_BYTES].decode(errors="replace"),
                )
            )
        return listing


async def replay_dead_letters(settings: Settings, limit: int | None) -> int:
    """Only as many as were there at the start, so that one which fails again is not replayed again."""
    async with _dead_queue(settings) as (link, total):
        wanted, replayed = total if limit is None else min(total, limit), 0
        while replayed < wanted:
            batch: list[DeliveredMessage] = []
            while len(batch) < min(_AT_ONCE, wanted - replayed) and (message := await _next(link)):
                batch.append(message)
            if not batch:
                break
            await asyncio.gather(*(_send_back(link, message_of(message)) for message in batch))
            async with link.speaking():
                await link.channel.basic_ack(batch[-1].delivery_tag or 0, multiple=True)
            replayed += len(batch)
        return replayed


async def _send_back(link: BrokerConnection, letter: Message) -> None:
    was = letter.envelope
    envelope = Envelope(
        delivery=was.delivery, launch=was.launch, message_id=was.message_id, redelivered=was.redelivered
    )
    # Straight to our queue. The exchange would hand it to the team's other consumers a second time.
    await link.publish(
        link.queues.launches if was.launch else link.queues.events, Message(letter.body, envelope)
    )


async def _next(link: BrokerConnection) -> DeliveredMessage | None:
    async with link.speaking():
        message = await link.channel.basic_get(link.queues.dead)
    return message if message.delivery_tag else None


@asynccontextmanager
async def _dead_queue(settings: Settings) -> AsyncIterator[tuple[BrokerConnection, int]]:
    link = BrokerConnection(settings)
    await link.open(declare=False)
    try:
        yield link, await link.depth(link.queues.dead)
        async with link.speaking():
            await link.channel.close()
    finally:
        await link.close()
