"""How each service has been answering."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

State = Literal["unknown", "ok", "failing", "throttled", "down"]
_FAILURES_OF_AN_OUTAGE = 5


class ServiceHealth(Struct, kw_only=True):
    state: State = "unknown"
    """`failing` or `throttled` after one such call, `down` after five in a row, `ok` after a success."""
    since: datetime | None = None
    """When that state began."""
    requests: int = 0
    failures: int = 0
    """No reply, a 5xx, a 429, a refusal, an unreadable reply, or a "not found" for something that exists."""
    throttled: int = 0
    last_error: str | None = None
    last_error_at: datetime | None = None
    last_ok_at: datetime | None = None
    down: bool = False

    @property
    def unwell(self) -> bool:
        return self.state not in ("unknown", "ok")


class Monitor:
    def __init__(self, *, one_server: bool = True) -> None:
        """Websites share one monitor that is not `one_server`: a dead site says nothing of the next."""
        self.health = ServiceHealth()
        self.hanging = False
        """It is down, and by time-outs."""
        self._one_server = one_server
        self._failing: set[object] = set()

    def called(self) -> None:
        self.health.requests += 1

    def succeeded(self, at: datetime) -> None:
        self.health.last_ok_at = at
        self.health.down = self.hanging = False
        self._failing.clear()
        self._enter("ok", at)

    def failed(
        self,
        reason: str,
        at: datetime,
        request: object = None,
        *,
        throttled: bool = False,
        timed_out: bool = False,
    ) -> None:
        """Give `request` where the fault may be that request's own: it counts once towards an outage."""
        health = self.health
        health.failures += 1
        health.throttled += throttled
        health.last_error, health.last_error_at = reason, at
        if not self._one_server:
            return
        if not health.down:
            self._failing.add(request or object())
            health.down = len(self._failing) >= _FAILURES_OF_AN_OUTAGE
        self.hanging = health.down and timed_out
        self._enter("down" if health.down else "throttled" if throttled else "failing", at)

    def _enter(self, state: State, at: datetime) -> None:
        if self.health.state != state:
            self.health.state, self.health.since = state, at
