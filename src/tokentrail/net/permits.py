"""Whether a request may be sent now: keys, the paid gate, pauses and rate limits."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from tokentrail.model.errors import (
    DeferredError,
    OutageError,
    PaidUnavailableError,
    StoreError,
    ThrottledError,
)
from tokentrail.net.endpoints import Endpoints
from tokentrail.net.limiter import Budget, Lease, Limiter
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.net.priority import request_priority
from tokentrail.net.process_limits import MemoryLimiter
from tokentrail.settings import Settings

_CREDIT = ":credit"
_IN_TRANSIT_SECONDS = 0.5
"""A request that got no reply may still be on its way."""


class Permit(NamedTuple):
    limiter: Limiter
    name: str
    rate: Rate
    lease: Lease


class Permits:
    def __init__(
        self, settings: Settings, endpoints: Endpoints, limiter: Limiter | None, budget: Budget | None
    ) -> None:
        self._settings = settings
        self._endpoints = endpoints
        self._services: Limiter = MemoryLimiter() if limiter is None else limiter
        # Sites are many and seldom read twice: asking a shared limiter about each would only cost time.
        self._sites = MemoryLimiter()
        self._releasing: set[asyncio.Task[None]] = set()
        self._budget = budget
        self._stops: dict[str, tuple[float, str]] = {}

    def unusable(self, service: Service) -> str | None:
        if service.needs_key and not self._endpoints.key(service):
            return f"{service.name} needs a key: set TOKENTRAIL_{(service.key_setting or '').upper()}"
        if service.paid and not self._settings.enable_paid:
            return f"{service.name} is paid, and enable_paid is off"
        if service.paid and not self._settings.daily_budget_usd:
            return f"{service.name} is paid, and there is no budget: set daily_budget_usd"
        return self._stops[service.name][1] if self._stopped_for(service) else None

    def require_usable(self, service: Service) -> None:
        if why := self.unusable(service):
            left = self._stopped_for(service) or None
            kind = PaidUnavailableError if service.paid else ThrottledError if left else OutageError
            raise kind(why, retry_after=left)

    async def stop(self, service: Service, reason: str, seconds: float) -> None:
        self._stops[service.name] = (time.monotonic() + seconds, reason)
        await self._services.pause(self._name(service) + (_CREDIT if service.paid else ""), seconds)

    async def pause(self, service: Service | None, host: str, seconds: float) -> None:
        await (
            self._services.pause(self._name(service), seconds)
            if service
            else self._sites.pause(host, seconds)
        )

    async def acquire(
        self, service: Service | None, host: str, seconds: float, method_limit: tuple[str, Rate] | None = None
    ) -> list[Permit]:
        """For a request that takes `seconds` at most. The caller must `release` what it gets."""
        if service is None:
            limiter: Limiter = self._sites
            limits = [(host, self._endpoints.host_rate(host))]
        else:
            self.require_usable(service)
            limiter, name = self._services, self._name(service)
            if service.paid and (left := await limiter.paused_for(name + _CREDIT)):
                raise PaidUnavailableError(f"{service.name} is out of credit", retry_after=left)
            limits = [(f"{name}:{method_limit[0]}", method_limit[1])] if method_limit else []
            limits.append((name, self._endpoints.of(service).rate))
        priority, who = request_priority.get(), service.name if service else host
        give_up_at = time.monotonic() + priority.max_wait
        permits: list[Permit] = []
        try:
            for name, rate in limits:
                lease = None
                if rate:
                    lease = Lease.new(priority.max_wait + seconds)
                    permits.append(Permit(limiter, name, rate, lease))
                while wait := await limiter.take(name, rate, priority.rate_share, lease):
                    if paused := await limiter.paused_for(name):
                        raise ThrottledError(f"{who} asked us to slow down", retry_after=paused)
                    if time.monotonic() + wait > give_up_at:
                        raise DeferredError(f"waiting for our rate limit for {who}", retry_after=wait)
                    await asyncio.sleep(wait)
        except BaseException as fault:
            # The permit that was refused is not held, but one that was being asked for may be.
            refused = lease and isinstance(fault, ThrottledError | DeferredError)
            self.release(permits[:-1] if refused else permits, sent=False)
            raise
        return permits

    def release(self, permits: Sequence[Permit], *, sent: bool, answered: bool = False) -> None:
        """In the background, so that no reply waits for a shared limiter."""
        for permit in permits:
            delay = min(_IN_TRANSIT_SECONDS, permit.rate.seconds / 2) if sent and not answered else 0
            self._releasing.add(task := asyncio.create_task(_release(permit, sent, delay)))
            task.add_done_callback(self._releasing.discard)

    async def close(self) -> None:
        if self._releasing:
            await asyncio.wait(self._releasing)

    async def charge(self, request: Request) -> None:
        if self._budget is not None and request.service and request.service.paid:
            share = request_priority.get().budget_share
            await self._budget.charge(request.service.name, request.cost_usd, len(request.items) or 1, share)

    async def refund(self, request: Request) -> None:
        if self._budget is not None and request.service and request.service.paid:
            await self._budget.refund(request.service.name, request.cost_usd, len(request.items) or 1)

    def _stopped_for(self, service: Service) -> float:
        stop = self._stops.get(service.name)
        return max(stop[0] - time.monotonic(), 0) if stop else 0

    def _name(self, service: Service) -> str:
        """Limits and pauses outlive a run. Those of a spent or rejected key must not hold up a new key."""
        key = self._endpoints.key(service)
        return f"{service.name}:{blake2b(key.encode(), digest_size=3).hexdigest()}" if key else service.name


async def _release(permit: Permit, sent: bool, delay: float) -> None:
    if delay:
        await asyncio.sleep(delay)
    with suppress(StoreError):  # The lease then runs out by itself.
        await permit.limiter.release(permit.name, permit.rate, permit.lease, sent=sent)
