"""The paid budget. It is counted in the store, so that it is shared by all workers and outlives any restart."""

from tokentrail.coordination.locks import Locks
from tokentrail.model.errors import PaidUnavailableError
from tokentrail.model.times import Clock
from tokentrail.model.working_state import Spend
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import Upsert
from tokentrail.store.tables import SPEND

_WAIT_SECONDS = 30
_ROUNDING_USD = 1e-9


class StoreBudget:
    def __init__(self, store: Store, locks: Locks, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._locks = locks
        self._settings = settings
        self._clock = clock
        self._run_usd = 0.0

    async def charge(self, service: str, usd: float, items: int, share: float = 1) -> None:
        async with self._locks.hold("budget", _WAIT_SECONDS) as won:
            if not won:
                raise PaidUnavailableError("another worker holds the paid budget")
            today = await self._store.find(SPEND, {"day": self._day()})
            if usd:
                self._check(usd, sum(row.usd for row in today), share)
            row = next((row for row in today if row.service == service), None)
            row = row or Spend(day=self._day(), service=service)
            row.calls, row.items, row.usd = row.calls + 1, row.items + items, row.usd + usd
            await self._store.write([Upsert(SPEND, row)])
            self._run_usd += usd

    async def refund(self, service: str, usd: float, items: int) -> None:
        """If the lock is busy or the day has turned, the charge stands: that errs on the safe side."""
        async with self._locks.hold("budget", _WAIT_SECONDS) as won:
            row = await self._store.get(SPEND, self._day(), service) if won else None
            if row and row.items >= items:
                row.calls, row.items, row.usd = row.calls - 1, row.items - items, max(row.usd - usd, 0)
                await self._store.write([Upsert(SPEND, row)])
                self._run_usd -= usd

    async def items_today(self, service: str) -> int:
        row = await self._store.get(SPEND, self._day(), service)
        return row.items if row else 0

    def _check(self, usd: float, day_usd: float, share: float) -> None:
        daily, per_run = self._settings.daily_budget_usd, self._settings.run_budget_usd
        kept_back = f"the rest of the daily budget of ${daily:g} is kept for traded tokens"
        if not share:
            kept_back = "a paid read is tried again only by the retry batch"
        left = {
            f"the daily budget of ${daily:g} is spent": daily - day_usd,
            kept_back: daily * share - day_usd,
        }
        if per_run is not None:
            left[f"this run's budget of ${per_run:g} is spent"] = per_run - self._run_usd
        for reason, amount in left.items():
            if usd > amount + _ROUNDING_USD:
                fault = PaidUnavailableError(reason)
                fault.affordable = max(min(left.values()), 0) / usd
                raise fault

    def _day(self) -> str:
        return self._clock().date().isoformat()
