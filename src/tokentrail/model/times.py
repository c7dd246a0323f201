"""Times are aware, UTC and cut to milliseconds, so that every back end keeps them alike."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tokentrail.model.errors import UsageError

Clock = Callable[[], datetime]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
_UNIT_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([a-z]*)")
_LONGEST_SECONDS = 100 * 365 * 86400
"""Limit: the seconds in a duration, which is 100 years. A longer one is refused, as is a time outside the
years 1971 to 8999.
"""


def utc(moment: datetime) -> datetime:
    """A time without a zone is taken as UTC."""
    if moment.tzinfo is not UTC:
        moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    excess = moment.microsecond % 1000
    return moment - timedelta(microseconds=excess) if excess else moment


def now() -> datetime:
    return EPOCH + MILLISECOND * (time.time_ns() // 1_000_000)


def from_ms(unix_ms: float) -> datetime:
    return EPOCH + MILLISECOND * int(unix_ms)


def to_ms(moment: datetime) -> int:
    since = moment - EPOCH  # Dividing it by a millisecond takes twice as long.
    return since.days * 86_400_000 + since.seconds * 1000 + since.microseconds // 1000


def parse_duration(text: str) -> timedelta:
    found = _DURATION.fullmatch(text.strip().lower())
    if found and found[2] in _UNIT_SECONDS:
        seconds = float(found[1]) * _UNIT_SECONDS[found[2]]
        if seconds <= _LONGEST_SECONDS:
            return timedelta(seconds=seconds)
    raise UsageError(f"{text!r} is not a duration: write it like 60s, 5m, 24h or 7d")
