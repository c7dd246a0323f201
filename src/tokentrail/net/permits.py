"""Whether a request may be sent now: keys, the paid gate, pauses and rate limits."""

import asyncio
import time
from collections import defaultdict
from hashlib import blake2b

from tokentrail.model.errors import DeferredError, OutageError, PaidUnavailableError, ThrottledError
from tokentrail.net.endpoints import Endpoints
from tokentrail.net.limiter import Budget, Limiter
from tokentrail.net.limits import Arrivals, MemoryLimiter
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.net.priority import request_priority
from tokentrail.settings import Settings

_CREDIT = ":credit"


class Permits:
    def __init__(
        self, settings: Settings, endpoints: Endpoints, limiter: Limiter | None, budget: Budget | None
    ) -> None:
        self._settings = settings
        self._endpoints = endpoints
        self._services: Limiter = MemoryLimiter() if limiter is None else limiter
        # Sites are many and seldom read twice: asking a shared limiter about each would only cost time.
        self._sites = MemoryLimiter()
        self._arrivals: defaultdict[str, Arrivals] = defaultdict(Arrivals)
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

    async def acquire(self, service: Service | None, host: str) -> Arrivals | None:
        """The caller calls `end` on what it gets, once the request is over."""
        if service is None:
            return await self._wait_for_permit(self._sites, host, self._endpoints.host_rate(host), host)
        self.require_usable(service)
        if service.paid and (left := await self._services.paused_for(self._name(service) + _CREDIT)):
            raise PaidUnavailableError(f"{service.name} is out of credit", retry_after=left)
        return await self._wait_for_permit(
            self._services, self._name(service), self._endpoints.of(service).rate, service.name
        )

    async def charge(self, request: Request) -> None:
        if self._budget is not None and request.service and request.service.paid:
            share = request_priority.get().budget_share
            await self._budget.charge(request.service.name, request.cost_usd, len(request.items) or 1, share)

    async def refund(self, request: Request) -> None:
        if self._budget is not None and request.service and request.service.paid:
            await self._budget.refund(request.service.name, request.cost_usd, len(request.items) or 1)

    async def _wait_for_permit(
        self, limiter: Limiter, name: str, rate: Rate | None, who: str
    ) -> Arrivals | None:
        give_up_at = time.monotonic() + request_priority.get().max_wait
        while wait := await (self._take(limiter, name, rate) if rate else limiter.take(name, None)):
            if paused := await limiter.paused_for(name):
                raise ThrottledError(f"{who} asked us to slow down", retry_after=paused)
            if time.monotonic() + wait > give_up_at:
                raise DeferredError(f"waiting for our rate limit for {who}", retry_after=wait)
            await asyncio.sleep(wait)
        return self._arrivals[name] if rate else None

    async def _take(self, limiter: Limiter, name: str, rate: Rate) -> float:
        arrivals = self._arrivals[name]
        if wait := arrivals.wait(rate):
            return wait
        # Of other workers' requests only the permits are known, so a shared window needs a margin.
        padded = Rate(rate.count, rate.seconds + min(rate.seconds / 10, 1))
        arrivals.begin()
        try:
            wait = await limiter.take(name, padded, request_priority.get().rate_share)
        except BaseException:
            arrivals.end(sent=False)
            raise
        if wait:
            arrivals.end(sent=False)
        return wait

    def _stopped_for(self, service: Service) -> float:
        stop = self._stops.get(service.name)
        return max(stop[0] - time.monotonic(), 0) if stop else 0

    def _name(self, service: Service) -> str:
        """Limits and pauses outlive a run. Those of a spent or rejected key must not hold up a new key."""
        key = self._endpoints.key(service)
        return f"{service.name}:{blake2b(key.encode(), digest_size=3).hexdigest()}" if key else service.name
