"""Rate limits that all workers share. `net.limiter.Limiter` says what each call means."""

import math
import secrets
import time
from abc import ABC, abstractmethod
from bisect import bisect_right, insort
from collections.abc import MutableSequence
from functools import partial
from typing import NamedTuple

from tokentrail.concurrency.batcher import Batcher
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import from_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.net.limiter import Lease
from tokentrail.net.messages import Rate
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Insert
from tokentrail.store.tables import KEY_VALUES

LIMIT_KEY = "limit:"
_CROWDED_MS = 50
_CLOCK_AHEAD_MS = 30_000
"""Leases differ in length, but not by so much."""


class PermitRequest(NamedTuple):
    """Extend the pause to `pause_ms`. Then, if there is none, take one of `allowed` permits for `window_ms`.

    With a `lease`, the permit is held for `lease_ms` more. With a `lease` and no `allowed`, that lease ends,
    and its permit stays for `window_ms`.
    """

    pause_ms: int = 0
    allowed: int = 0
    window_ms: int = 0
    lease: int = 0
    lease_ms: int = 0


class Window:
    """One service's state, in Unix milliseconds: until when it is paused, and when each permit and lease leaves."""

    def __init__(self, paused_until: int, permits: MutableSequence[int], leases: dict[int, int]) -> None:
        self.paused_until = paused_until
        self.permits = permits
        self.leases = leases
        self.changed = False

    def answer(self, requests: list[PermitRequest]) -> list[int]:
        """For each, the milliseconds to wait, or 0."""
        at = math.ceil(time.time() * 1000)
        del self.permits[: bisect_right(self.permits, at)]
        self.leases = {lease: until for lease, until in self.leases.items() if until > at}
        return [self._answer(request, at) for request in requests]

    def _answer(self, request: PermitRequest, at: int) -> int:
        permits, leases, latest = self.permits, self.leases, at + request.window_ms
        if request.lease and not request.allowed:
            leases.pop(request.lease, None)
            if request.window_ms:
                insort(permits, latest)
            self.changed = True
            return 0
        if request.pause_ms:
            self.paused_until, self.changed = max(self.paused_until, at + request.pause_ms), True
        if self.paused_until > at or not request.allowed:
            return max(self.paused_until - at, 0)
        # Permits taken while a clock ran ahead, or under a longer window, must not close the service for hours.
        for position in range(bisect_right(permits, latest), len(permits)):
            permits[position], self.changed = latest, True
        for lease, until in leases.items():
            if until > latest + request.lease_ms + _CLOCK_AHEAD_MS:
                leases[lease], self.changed = latest + request.lease_ms, True
        if len(permits) >= (allowed := request.allowed - len(leases)):
            return permits[-allowed] - at if allowed > 0 else min(latest, *leases.values()) - at
        if request.lease:
            leases[request.lease] = latest + request.lease_ms
        else:
            permits.append(latest)
        self.changed = True
        return 0


class SharedLimiter(ABC):
    def __init__(self) -> None:
        self._batchers: dict[str, Batcher[PermitRequest, int]] = {}

    @abstractmethod
    async def _answer(self, name: str, requests: list[PermitRequest]) -> list[int]:
        """For each, the milliseconds to wait, or 0."""

    async def take(self, name: str, rate: Rate | None, share: float = 1, lease: Lease | None = None) -> float:
        if rate is None:
            return await self.paused_for(name)
        allowed = max(1, int(rate.count * min(share, 1)))
        id, seconds = lease or (0, 0)
        return await self._ask(name, PermitRequest(0, allowed, _ms(rate.seconds), id, _ms(seconds)))

    async def release(self, name: str, rate: Rate, lease: Lease, *, sent: bool = True) -> None:
        await self._ask(name, PermitRequest(window_ms=_ms(rate.seconds) if sent else 0, lease=lease.id))

    async def pause(self, name: str, seconds: float) -> None:
        await self._ask(name, PermitRequest(pause_ms=_ms(seconds)))

    async def paused_for(self, name: str) -> float:
        return await self._ask(name, PermitRequest())

    async def _ask(self, name: str, request: PermitRequest) -> float:
        if name not in self._batchers:
            self._batchers[name] = Batcher(partial(self._answer, name))
        return await self._batchers[name].ask(request) / 1000


class StoreLimiter(SharedLimiter):
    """One key-value row for each service."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    async def _answer(self, name: str, requests: list[PermitRequest]) -> list[int]:
        try:
            return await until_no_conflict(partial(self._attempt, LIMIT_KEY + name, requests))
        except ConflictError:
            return [_CROWDED_MS if request.allowed else 0 for request in requests]

    async def _attempt(self, key: str, requests: list[PermitRequest]) -> list[int]:
        stored = await self._store.get(KEY_VALUES, key)
        value = stored.value if stored else {}
        window = Window(
            value.get("paused_until", 0), [*value.get("turns", ())], dict(value.get("leases", ()))
        )
        waits = window.answer(requests)
        if window.changed:
            paused_until, permits, leases = window.paused_until, window.permits, window.leases
            row = KeyValue(
                key=key,
                value={
                    "paused_until": paused_until,
                    "turns": permits,
                    "leases": [*map(list, leases.items())],
                },
                expires_at=from_ms(max([paused_until, *permits, *leases.values()])),
                # Not counted up: a note that expired is swept away, and its successor would count afresh.
                version=secrets.randbits(53),
            )
            await self._store.write(
                [CompareAndSwap(KEY_VALUES, row, stored.version) if stored else Insert(KEY_VALUES, row)]
            )
        return waits


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)
