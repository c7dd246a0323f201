"""Publishes each token's row of features to RabbitMQ as the token reaches a horizon."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from functools import partial

import msgspec
from aiormq import spec

from tokentrail.broker.connection import BrokerConnection
from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.repeat import in_background, repeat
from tokentrail.model.errors import UsageError
from tokentrail.model.times import from_ms, parse_duration, to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.query.live.horizon_feed import FeatureRow, HorizonFeed
from tokentrail.recording.context import Context
from tokentrail.store.query import Upsert
from tokentrail.store.tables import KEY_VALUES

_CATCH_UP = timedelta(days=1)
_POLL_SECONDS = 0.5


@asynccontextmanager
async def publishing_features(context: Context) -> AsyncIterator[None]:
    """For each horizon of `amqp_features`, one worker at a time publishes."""
    if not context.settings.amqp_url:
        raise UsageError("`amqp_features` needs RabbitMQ: set TOKENTRAIL_AMQP_URL")
    publishers = [_Publisher(context, label) for label in dict.fromkeys(context.settings.amqp_features)]
    # So that a consumer can bind its queue before the first row comes.
    await (await _connected(context)).close()
    stop = asyncio.Event()
    async with in_background(
        stop, *(repeat("features", partial(each.run, stop), stop) for each in publishers)
    ):
        yield


class _Publisher:
    def __init__(self, context: Context, label: str) -> None:
        self._context, self._label = context, label
        self._horizon, self._key = parse_duration(label), f"features:published:{label}"
        self._began_at = context.clock()

    async def run(self, stop: asyncio.Event) -> None:
        context = self._context
        async with context.locks.hold(self._key) as won:
            if not won:
                return
            start = await self._start()
            feed = HorizonFeed(
                context.store, self._horizon, None, start, clock=context.clock, flush=context.flush
            )
            saved, link = None, await _connected(context)
            try:
                while context.locks.holds(self._key):
                    for row in await feed.poll():
                        await self._publish(link, row)
                    if feed.checked != saved:
                        await self._save(saved := feed.checked)
                    if stop.is_set() and not feed.backlog:
                        return
                    await rest(stop, 0 if feed.backlog else _POLL_SECONDS)
            finally:
                await link.close()

    async def _start(self) -> datetime:
        row, now = await self._context.store.get(KEY_VALUES, self._key), self._context.clock()
        if row is None or from_ms(row.value) < now - _CATCH_UP:
            start = max(self._began_at, now - _CATCH_UP)
            await self._save(to_ms(start))
            return start
        return from_ms(row.value)

    async def _save(self, checked: int) -> None:
        row = KeyValue(key=self._key, value=checked, expires_at=self._context.clock() + _CATCH_UP)
        await self._context.store.write([Upsert(KEY_VALUES, row)])

    async def _publish(self, link: BrokerConnection, row: FeatureRow) -> None:
        properties = spec.Basic.Properties(
            content_type="application/json", delivery_mode=2, message_id=f"{row['mint']}:{self._label}"
        )
        async with link.speaking():
            await link.channel.basic_publish(
                msgspec.json.encode(row),
                exchange=self._context.settings.amqp_features_exchange,
                routing_key=self._label,
                properties=properties,
            )


async def _connected(context: Context) -> BrokerConnection:
    """The exchange is not that of the trade events, where a binding with a wildcard would bring rows back."""
    link = BrokerConnection(context.settings)
    await link.open(declare=False)
    try:
        await link.require_exchange(context.settings.amqp_features_exchange)
    except BaseException:
        await link.close()
        raise
    return link
