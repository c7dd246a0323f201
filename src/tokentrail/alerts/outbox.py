"""Alerts wait in the store until each destination has taken them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from tokentrail.alerts.alert_text import Alert
from tokentrail.alerts.destinations import Destination
from tokentrail.model.errors import BlockedError, ConflictError, ReadError, ThrottledError
from tokentrail.model.terminals import open_links
from tokentrail.model.times import to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.recording.context import Context
from tokentrail.store.query import Delete, Insert, InsertIfAbsent, Op, Range
from tokentrail.store.tables import KEY_VALUES

_REMEMBER = timedelta(days=30)
_GIVE_UP = timedelta(days=1)
log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store

    def remembers_from(self) -> datetime:
        return self._context.clock() - _REMEMBER

    async def raised(self, id: str) -> bool:
        return await self._store.get(KEY_VALUES, f"alert:raised:{id}") is not None

    async def add(self, alert: Alert, destinations: Sequence[Destination]) -> None:
        """Does nothing for an alert that was raised before."""
        now, name = self._context.clock(), f"alert:raised:{alert.id}"
        async with self._context.locks.hold(name, 5):
            if await self.raised(alert.id):
                return
            value = msgspec.json.encode(alert).decode()
            ops: list[Op] = [
                InsertIfAbsent(
                    KEY_VALUES,
                    KeyValue(
                        key=f"{_queue(each)}{to_ms(now)}:{alert.id}", value=value, expires_at=now + _GIVE_UP
                    ),
                )
                for each in destinations
            ]
            # Last, so that without transactions a crash repeats an alert and does not lose it.
            ops.append(Insert(KEY_VALUES, KeyValue(key=name, value=True, expires_at=now + _REMEMBER)))
            with suppress(ConflictError):
                await self._store.write(ops)

    async def waiting(self, destination: Destination) -> KeyValue | None:
        queue = _queue(destination)
        rows = await self._store.find(KEY_VALUES, {"key": Range(ge=queue, lt=queue + "~")}, ["key"], 1)
        return rows[0] if rows else None

    async def deliver(self, destination: Destination, row: KeyValue) -> None:
        """The caller holds the destination's lock. Raises a ReadError if the alert is to be tried again."""
        alert = msgspec.json.decode(row.value, type=Alert)
        remove = Delete(KEY_VALUES, {"key": row.key})
        try:
            await destination.send(
                alert, open_links(self._context.settings.public_url, alert.mint, alert.subject)
            )
        except BlockedError as refusal:
            log.error("an alert to %s was dropped: %s", destination.name, refusal)
        except ThrottledError:
            raise
        except ReadError:
            # To the back of the queue: a message that is refused must not hold up the others.
            key = f"{_queue(destination)}{to_ms(self._context.clock())}:{alert.id}"
            if key != row.key:
                await self._store.write(
                    [InsertIfAbsent(KEY_VALUES, msgspec.structs.replace(row, key=key)), remove]
                )
            raise
        await self._store.write([remove])


def _queue(destination: Destination) -> str:
    return f"alert:due:{destination.id}:"
