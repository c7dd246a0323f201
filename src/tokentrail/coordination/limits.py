"""Rate limits that all workers share. `net.limiter.Limiter` says what each call means."""

import math
import secrets
import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import MutableSequence
from functools import partial
from typing import NamedTuple, Protocol

from tokentrail.concurrency.batcher import Batcher
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import from_ms
from tokentrail.model.working import KeyValue
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Insert
from tokentrail.store.tables import KEY_VALUES

LIMIT_KEY = "limit:"
_CROWDED_MS = 50


class Rate(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def seconds(self) -> float: ...


class PermitRequest(NamedTuple):
    """Extend the pause to `pause_ms`. Then, if there is none, take one of `allowed` permits for `window_ms`."""

    pause_ms: int = 0
    allowed: int = 0
    window_ms: int = 0


class Window:
    """One service's state, in Unix milliseconds: until when it is paused, and when each permit leaves."""

    def __init__(self, paused_until: int, permits: MutableSequence[int]) -> None:
        self.paused_until = paused_until
        self.permits = permits
        self.changed = False

    def answer(self, requests: list[PermitRequest]) -> list[int]:
        """For each, the milliseconds to wait, or 0."""
        at = math.ceil(time.time() * 1000)
        del self.permits[: bisect_right(self.permits, at)]
        return [self._answer(request, at) for request in requests]

    def _answer(self, request: PermitRequest, at: int) -> int:
        permits = self.permits
        if request.pause_ms:
            self.paused_until, self.changed = max(self.paused_until, at + request.pause_ms), True
        if self.paused_until > at or not request.allowed:
            return max(self.paused_until - at, 0)
        # Permits taken while a clock ran ahead, or under a longer window, must not close the service for hours.
        latest = at + request.window_ms
        for position in range(bisect_right(permits, latest), len(permits)):
            permits[position], self.changed = latest, True
        if len(permits) >= request.allowed:
            return permits[-request.allowed] - at
        permits.append(latest)
        self.changed = True
        return 0


class SharedLimiter(ABC):
    def __init__(self) -> None:
        self._batchers: dict[str, Batcher[PermitRequest, int]] = {}

    @abstractmethod
    async def _answer(self, name: str, requests: list[PermitRequest]) -> list[int]:
        """For each, the milliseconds to wait, or 0."""

    async def take(self, name: str, rate: Rate | None, share: float = 1) -> float:
        if rate is None:
            return await self.paused_for(name)
        allowed = max(1, int(rate.count * min(share, 1)))
        return await self._ask(name, PermitRequest(allowed=allowed, window_ms=math.ceil(rate.seconds * 1000)))

    async def pause(self, name: str, seconds: float) -> None:
        await self._ask(name, PermitRequest(pause_ms=math.ceil(seconds * 1000)))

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
        window = Window(stored.value["paused_until"], [*stored.value["turns"]]) if stored else Window(0, [])
        waits = window.answer(requests)
        if window.changed:
            paused_until, permits = window.paused_until, window.permits
            row = KeyValue(
                key=key,
                value={"paused_until": paused_until, "turns": permits},
                expires_at=from_ms(max([paused_until, *permits])),
                # Not counted up: a note that expired is swept away, and its successor would count afresh.
                version=secrets.randbits(53),
            )
            await self._store.write(
                [CompareAndSwap(KEY_VALUES, row, stored.version) if stored else Insert(KEY_VALUES, row)]
            )
        return waits
