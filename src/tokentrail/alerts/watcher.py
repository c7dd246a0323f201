"""Runs the alert rules beside the recorder. One worker scans, and one at a time sends to each destination."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from tokentrail.alerts.rules import Rule, digest, load_rules
from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.repeat import in_background, repeat
from tokentrail.model.errors import InputError, ReadError, ThrottledError, UsageError
from tokentrail.net.telegram import Telegram
from tokentrail.recording.context import Context
from tokentrail.settings import Settings

if TYPE_CHECKING:
    from tokentrail.alerts.destinations import Destination

_POLL_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 300
log = logging.getLogger(__name__)


@asynccontextmanager
async def watching(settings: Settings, context: Context, telegram: Telegram) -> AsyncIterator[None]:
    """Raises UsageError for a bad rule or destination. On exit it sends what is due, for ten seconds at most."""
    rules = load_rules(settings)
    if not rules:
        yield
        return
    # apprise takes half a second to load, which a user without rules should not pay.
    from tokentrail.alerts.scanner import begin

    destinations = await _checked(rules, context, telegram)
    await begin(context, rules)
    stop, scanned = asyncio.Event(), asyncio.Event()
    scanning = asyncio.create_task(repeat("alerts", partial(_scan, context, rules, destinations, stop), stop))
    scanning.add_done_callback(lambda _: scanned.set())
    sending = [
        repeat("alerts", partial(_send, context, destination, scanned), scanned)
        for destination in chain.from_iterable(destinations.values())
    ]
    async with in_background(stop, scanning, *sending):
        yield


async def _checked(
    rules: Sequence[Rule], context: Context, telegram: Telegram
) -> dict[str, list[Destination]]:
    from tokentrail.alerts.destinations import destinations_of
    from tokentrail.query.live.live_queries import LiveQueries

    destinations = {}
    for number, rule in enumerate(rules, 1):
        for position, url in enumerate(rule.notify, 1):
            try:
                destinations[url] = destinations_of(url, telegram)
            except UsageError as fault:
                raise UsageError(f"alert {number}: notify URL {position} {fault}") from None
        for position, query in enumerate(rule.watch, 1):
            try:
                await LiveQueries(context.store).named(query)
            except InputError:
                # The value is not shown, since it may be a destination's URL.
                raise UsageError(
                    f"alert {number}: watch item {position} is not a link, @handle on X, domain, wallet, "
                    "tracking id or image hash"
                ) from None
    return destinations


async def _scan(
    context: Context,
    rules: Sequence[Rule],
    destinations: Mapping[str, Sequence[Destination]],
    stop: asyncio.Event,
) -> None:
    from tokentrail.alerts.scanner import Scanner, begin

    name = "alerts:" + digest(" ".join(sorted(rule.id for rule in rules)))
    async with context.locks.hold(name) as won:
        if won:
            scanner = Scanner(context, await begin(context, rules), destinations)
            while context.locks.holds(name):
                if scanner.clock_went_back:
                    scanner = Scanner(context, await begin(context, rules), destinations)
                if not await scanner.scan():
                    if stop.is_set():
                        return
                    await rest(stop, _POLL_SECONDS)


async def _send(context: Context, destination: Destination, stop: asyncio.Event) -> None:
    from tokentrail.alerts.outbox import Outbox

    outbox, name, backoff = Outbox(context), f"alerts:to:{destination.id}", 1
    if not await outbox.waiting(destination):
        return
    async with context.locks.hold(name) as won:
        while won and context.locks.holds(name) and (row := await outbox.waiting(destination)):
            try:
                await outbox.deliver(destination, row)
                backoff = 1
                continue
            except ThrottledError as throttled:
                await rest(stop, throttled.retry_after or backoff)
            except ReadError as failure:
                log.error(
                    "an alert was not delivered to %s, and is tried again: %s", destination.name, failure
                )
                await rest(stop, backoff)
                backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)
            if stop.is_set():
                return
