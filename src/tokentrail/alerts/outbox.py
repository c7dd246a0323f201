"""Alerts wait in the store until each destination has taken them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from tokentrail.alerts.destinations import Alert, Destination
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import to_ms
from tokentrail.model.working import KeyValue
from tokentrail.record.context import Context
from tokentrail.store.query import Delete, Insert, InsertIfAbsent, Op, Range
from tokentrail.store.tables import KEY_VALUES

_REMEMBER = timedelta(days=30)
_GIVE_UP = timedelta(days=1)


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
        notes = await self._store.find(KEY_VALUES, {"key": Range(ge=queue, lt=queue + "~")}, ["key"], 1)
        return notes[0] if notes else None

    async def deliver(self, destination: Destination, note: KeyValue) -> bool:
        """The caller holds the destination's lock."""
        if not await destination.send(msgspec.json.decode(note.value, type=Alert)):
            # To the back of the queue: a message that is refused must not hold up the others.
            id = note.key.rpartition(":")[2]
            moved = msgspec.structs.replace(
                note, key=f"{_queue(destination)}{to_ms(self._context.clock())}:{id}"
            )
            await self._store.write(
                [InsertIfAbsent(KEY_VALUES, moved), Delete(KEY_VALUES, {"key": note.key})]
                if moved != note
                else []
            )
            return False
        await self._store.write([Delete(KEY_VALUES, {"key": note.key})])
        return True


def _queue(destination: Destination) -> str:
    return f"alert:due:{destination.id}:"
