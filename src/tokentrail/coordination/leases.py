"""Locks that last a few seconds and renew themselves, so that a dead process's locks free on their own."""

import asyncio
import secrets
import time
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from tokentrail.coordination.locks import Locks
from tokentrail.model.errors import ConflictError, StoreError
from tokentrail.model.times import now
from tokentrail.model.working_state import KeyValue
from tokentrail.store.base import Store
from tokentrail.store.query import CompareAndSwap, Delete, Insert, Op, Range
from tokentrail.store.tables import KEY_VALUES

LEASE_SECONDS = 8.0
LEASE_KEY = "lock:"
_RENEWALS_PER_LEASE = 6
_TRUSTED_SHARE = 0.875
"""The rest of a lease allows for clocks that disagree."""


@dataclass
class _Lease:
    token: int
    asked_at: float


class LeaseLocks(Locks):
    def __init__(self, seconds: float = LEASE_SECONDS) -> None:
        super().__init__()
        self._seconds = seconds
        self._held: dict[str, _Lease] = {}
        self._renewer: asyncio.Task[None] | None = None

    @abstractmethod
    async def _claim(self, name: str, token: int) -> bool: ...

    @abstractmethod
    async def _extend(self, name: str, token: int) -> bool:
        """False if the lock is another's."""

    @abstractmethod
    async def _release(self, name: str, token: int) -> None:
        """Leaves the lock alone if it is another's."""

    async def take(self, name: str) -> bool:
        lease = _Lease(secrets.randbits(53), time.monotonic())
        if not await self._claim(name, lease.token):
            return False
        self._held[name] = lease
        if self._renewer is None:
            self._renewer = asyncio.create_task(self._keep_renewing())
        return True

    async def give_back(self, name: str) -> None:
        if lease := self._held.pop(name, None):
            with suppress(StoreError):
                await self._release(name, lease.token)

    def holds(self, name: str) -> bool:
        lease = self._held.get(name)
        return lease is not None and time.monotonic() - lease.asked_at < self._seconds * _TRUSTED_SHARE

    async def close(self) -> None:
        if self._renewer:
            self._renewer.cancel()
            await asyncio.wait([self._renewer])
        await asyncio.gather(*map(self.give_back, list(self._held)))

    async def _keep_renewing(self) -> None:
        pause = self._seconds / _RENEWALS_PER_LEASE
        while True:
            await asyncio.sleep(pause)
            # Most locks are given back within milliseconds, and never need it.
            older = time.monotonic() - pause / 2
            await asyncio.gather(
                *(self._renew(name, lease) for name, lease in self._held.items() if lease.asked_at < older)
            )

    async def _renew(self, name: str, lease: _Lease) -> None:
        if self._held.get(name) is not lease:
            return
        asked_at = time.monotonic()
        with suppress(StoreError):  # It is ours until it runs out, and the next round tries again.
            if await self._extend(name, lease.token):
                lease.asked_at = asked_at
            elif self._held.get(name) is lease:
                del self._held[name]


class StoreLocks(LeaseLocks):
    """For MongoDB without Redis. The workers' clocks must agree to within a second."""

    def __init__(self, store: Store, seconds: float = LEASE_SECONDS) -> None:
        super().__init__(seconds)
        self._store = store

    async def _claim(self, name: str, token: int) -> bool:
        ops: list[Op] = []
        if held := await self._store.get(KEY_VALUES, LEASE_KEY + name):
            if held.expires_at and held.expires_at > now():
                return False
            # Only if it is still run out: its holder may be renewing it just now.
            ops.append(Delete(KEY_VALUES, {"key": held.key, "expires_at": Range(le=now())}))
        return await self._wins([*ops, Insert(KEY_VALUES, self._row(name, token))])

    async def _extend(self, name: str, token: int) -> bool:
        return await self._wins([CompareAndSwap(KEY_VALUES, self._row(name, token), token)])

    async def _release(self, name: str, token: int) -> None:
        await self._store.write([Delete(KEY_VALUES, {"key": LEASE_KEY + name, "version": token})])

    def _row(self, name: str, token: int) -> KeyValue:
        expires_at = now() + timedelta(milliseconds=int(self._seconds * 1000))
        return KeyValue(key=LEASE_KEY + name, value=None, expires_at=expires_at, version=token)

    async def _wins(self, ops: list[Op]) -> bool:
        try:
            await self._store.write(ops)
        except ConflictError:
            return False
        return True
