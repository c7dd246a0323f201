"""What every part of recording works with."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from tokentrail.coordination.locks import Locks
from tokentrail.model.times import Clock, now, to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import Range, Upsert
from tokentrail.store.tables import INDEX_TASKS, KEY_VALUES

LOCK_WAIT_SECONDS = 180
_LONGEST_WRITE = timedelta(seconds=30)
_FLUSH_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Context:
    store: Store
    locks: Locks
    settings: Settings
    clock: Clock

    @property
    def reuse_window(self) -> timedelta:
        return timedelta(seconds=self.settings.reuse_seconds)

    async def flush(self) -> None:
        """Returns once the writes that are under way can be read."""
        store = self.store
        if store.atomic:
            # Writes commit in order, and this one also waits for another process's transaction.
            await store.write([Upsert(KEY_VALUES, KeyValue(key="flushed", value=to_ms(self.clock())))])
            return
        # Every worker's write has a task in the store until it is indexed. An old task's worker has died.
        began = now()
        while True:
            under_way = {"recorded_at": Range(gt=now() - _LONGEST_WRITE, le=began)}
            if not await store.count(INDEX_TASKS, under_way):
                return
            await asyncio.sleep(_FLUSH_POLL_SECONDS)


def token_lock(mint: str) -> str:
    return f"token:{mint}"


def target_lock(target: str) -> str:
    return f"target:{target}"
