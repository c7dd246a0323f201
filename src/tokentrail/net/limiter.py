"""What the HTTP client asks before it sends. `app` picks the back end of each."""

import secrets
from typing import NamedTuple, Protocol, Self

from tokentrail.net.messages import Rate


class Lease(NamedTuple):
    """A service counts a request when it arrives, which may be at any time between its permit and its end.

    So a leased permit fills the window until `release`, and for a whole window after that.
    """

    id: int
    seconds: float
    """The longest that the request can take. The lease of a worker that died ends then."""

    @classmethod
    def new(cls, seconds: float) -> Self:
        return cls(secrets.randbits(48) + 1, seconds)


class Limiter(Protocol):
    async def take(self, name: str, rate: Rate | None, share: float = 1, lease: Lease | None = None) -> float:
        """Takes a permit and returns 0, or takes none and returns the seconds until one may be free.

        A caller with a `share` below 1 gets a permit only while less than that share of the window is used.
        """

    async def release(self, name: str, rate: Rate, lease: Lease, *, sent: bool = True) -> None:
        """The request is over. If it was never sent, its permit is free at once."""

    async def pause(self, name: str, seconds: float) -> None:
        """Gives no permit for this long."""

    async def paused_for(self, name: str) -> float:
        """The seconds left of a pause, or 0."""


class Budget(Protocol):
    async def charge(self, service: str, usd: float, items: int, share: float = 1) -> None:
        """Counts a paid call, or raises PaidUnavailableError if it would pass `share` of a cap."""

    async def refund(self, service: str, usd: float, items: int) -> None:
        """Takes back the charge for a call that the service turned away."""
