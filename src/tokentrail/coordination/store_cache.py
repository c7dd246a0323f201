"""The cache, kept in the store so that every process shares it."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

import msgspec

from tokentrail.coordination.locks import Locks
from tokentrail.model.times import Clock
from tokentrail.model.working_state import KeyValue
from tokentrail.store.base import Store
from tokentrail.store.query import Upsert
from tokentrail.store.tables import KEY_VALUES

T = TypeVar("T")
_WAIT_SECONDS = 30


class StoreCache:
    def __init__(self, store: Store, locks: Locks, clock: Clock) -> None:
        self._store = store
        self._locks = locks
        self._clock = clock

    async def remember(self, key: str, keep: timedelta, shape: type[T], ask: Callable[[], Awaitable[T]]) -> T:
        name = f"memo:{key}"
        if kept := await self._kept(name):
            return msgspec.json.decode(kept, type=shape)
        # Without the lock we ask all the same: that costs one more call and nothing else.
        async with self._locks.hold(name, _WAIT_SECONDS):
            if kept := await self._kept(name):
                return msgspec.json.decode(kept, type=shape)
            answer = await ask()
            row = KeyValue(
                key=name, value=msgspec.json.encode(answer).decode(), expires_at=self._clock() + keep
            )
            await self._store.write([Upsert(KEY_VALUES, row)])
            return answer

    async def _kept(self, name: str) -> str | None:
        row = await self._store.get(KEY_VALUES, name)
        return str(row.value) if row and row.expires_at and row.expires_at > self._clock() else None
