"""Rate limits and caps on connections, inside one process."""

import asyncio
import re
import resource
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

from tokentrail.model.errors import DeferredError, UsageError
from tokentrail.model.times import parse_duration, utc
from tokentrail.net.limiter import Lease
from tokentrail.net.messages import Rate

_RATE = re.compile(r"(\d{1,9})\s*/\s*(\S.*)")
_SECONDS = re.compile(r"\d{1,13}(\.\d+)?", re.ASCII)
_SMALLEST_SWEEP = 1024


def open_files() -> int:
    """How many the process may have, sockets included."""
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return 1 << 20 if allowed == resource.RLIM_INFINITY else allowed


def parse_rate(name: str, text: str) -> Rate | None:
    """`100/60s`, `5/s` or `off`."""
    if text.strip().lower() == "off":
        return None
    if found := _RATE.fullmatch(text.strip()):
        with suppress(UsageError):
            seconds = parse_duration(found[2] if found[2][0].isdigit() else f"1{found[2]}").total_seconds()
            if int(found[1]) and seconds:
                return Rate(int(found[1]), seconds)
    # The value is not shown, since it may be a key.
    raise UsageError(f"bad setting: rate_limits[{name!r}] must be like 100/60s or off")


def asked_pause(headers: Mapping[str, str], at: datetime) -> float | None:
    """The seconds that a reply asks us to stay away, given as a delay, a Unix time or a date."""
    names = ["retry-after"]
    # A window's reset comes with every reply. It is the wait only when that window is what was used up.
    if headers.get("x-ratelimit-remaining", "0").strip() in ("0", "0.0"):
        names += ["x-rate-limit-reset-after", "x-ratelimit-reset", "x-rate-limit-reset"]
    for name in names:
        text = headers.get(name, "").strip()
        if _SECONDS.fullmatch(text):
            number = float(text)
            return number if number < 1e9 else max(number - at.timestamp(), 1)
        try:
            return max((utc(parsedate_to_datetime(text)) - at).total_seconds(), 1)
        except (ValueError, OverflowError):
            continue
    return None


class MemoryLimiter:
    """A sliding window: no stretch of `rate.seconds` ever holds more than `rate.count` permits."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._permits: dict[str, deque[float]] = {}
        """When each permit leaves its window."""
        self._leases: dict[str, set[Lease]] = {}
        self._pauses: dict[str, float] = {}
        self._sweep_at = _SMALLEST_SWEEP

    def __len__(self) -> int:
        return len(self._permits) + len(self._pauses)

    async def take(self, name: str, rate: Rate | None, share: float = 1, lease: Lease | None = None) -> float:
        at = self._clock()
        if (paused := self._pauses.get(name, at) - at) > 0:
            return paused
        if rate is None:
            return 0
        permits = self._window(name, at)
        allowed = max(1, int(rate.count * min(share, 1))) - len(self._leases.get(name, ()))
        if len(permits) >= allowed:
            return permits[-allowed] - at if allowed > 0 else rate.seconds
        if lease:
            self._leases.setdefault(name, set()).add(lease)
        else:
            permits.append(at + rate.seconds)
        return 0

    async def release(self, name: str, rate: Rate, lease: Lease, *, sent: bool = True) -> None:
        at = self._clock()
        if leases := self._leases.pop(name, set()) - {lease}:
            self._leases[name] = leases
        if sent:
            self._window(name, at).append(at + rate.seconds)

    async def pause(self, name: str, seconds: float) -> None:
        at = self._clock()
        self._sweep(at)
        self._pauses[name] = max(self._pauses.get(name, at), at + seconds)

    async def paused_for(self, name: str) -> float:
        at = self._clock()
        return max(self._pauses.get(name, at) - at, 0)

    def _window(self, name: str, at: float) -> deque[float]:
        if (permits := self._permits.get(name)) is None:
            self._sweep(at)
            permits = self._permits[name] = deque()
        while permits and permits[0] <= at:
            permits.popleft()
        return permits

    def _sweep(self, at: float) -> None:
        if len(self) >= self._sweep_at:
            self._permits = {
                name: permits for name, permits in self._permits.items() if permits and permits[-1] > at
            }
            self._pauses = {name: until for name, until in self._pauses.items() if until > at}
            self._sweep_at = max(_SMALLEST_SWEEP, 2 * len(self))


class _Line:
    def __init__(self, size: int) -> None:
        self.slots = asyncio.Semaphore(size)
        self.users = 0


class Slots:
    """Caps the requests in flight under each name, and forgets a name that has none."""

    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}

    def busy(self, name: str) -> bool:
        return name in self._lines

    async def enter(self, name: str, size: int, max_wait: float) -> None:
        if (line := self._lines.get(name)) is None:
            line = self._lines[name] = _Line(size)
        line.users += 1
        try:
            if line.slots.locked():
                async with asyncio.timeout(max_wait):
                    await line.slots.acquire()
            else:
                await line.slots.acquire()
        except TimeoutError:
            self._forget(name)
            raise DeferredError(f"waiting for a free connection to {name}", retry_after=max_wait) from None
        except BaseException:
            self._forget(name)
            raise

    def leave(self, name: str) -> None:
        self._lines[name].slots.release()
        self._forget(name)

    def _forget(self, name: str) -> None:
        line = self._lines[name]
        line.users -= 1
        if not line.users:
            del self._lines[name]
