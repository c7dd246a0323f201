"""What every part of recording works with."""

from dataclasses import dataclass
from datetime import timedelta

from tokentrail.coordination.locks import Locks
from tokentrail.model.times import Clock
from tokentrail.settings import Settings
from tokentrail.store.base import Store

LOCK_WAIT_SECONDS = 180


@dataclass(frozen=True)
class Context:
    store: Store
    locks: Locks
    settings: Settings
    clock: Clock

    @property
    def reuse_window(self) -> timedelta:
        return timedelta(seconds=self.settings.reuse_seconds)


def token_lock(mint: str) -> str:
    return f"token:{mint}"


def target_lock(target: str) -> str:
    return f"target:{target}"
