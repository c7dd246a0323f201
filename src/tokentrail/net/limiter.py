"""What the HTTP client asks before it sends. `app` picks the back end of each."""

from typing import Protocol

from tokentrail.net.messages import Rate


class Limiter(Protocol):
    async def take(self, name: str, rate: Rate | None, share: float = 1) -> float:
        """Takes a permit and returns 0, or takes none and returns the seconds until one may be free.

        A caller with a `share` below 1 gets a permit only while less than that share of the window is used.
        """

    async def pause(self, name: str, seconds: float) -> None:
        """Gives no permit for this long."""

    async def paused_for(self, name: str) -> float:
        """The seconds left of a pause, or 0."""


class Budget(Protocol):
    async def charge(self, service: str, usd: float, items: int, share: float = 1) -> None:
        """Counts a paid call, or raises PaidUnavailableError if it would pass `share` of a cap."""

    async def refund(self, service: str, usd: float, items: int) -> None:
        """Takes back the charge for a call that the service turned away."""
