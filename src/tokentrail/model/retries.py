"""When an entry is read again, and what a read does to its attempts."""

from datetime import datetime, timedelta

from msgspec import Struct

from tokentrail.model.revision import amend, revise
from tokentrail.model.status import RETRIED, Status
from tokentrail.model.tokens import Entry, Priority
from tokentrail.model.working_state import Read

MAX_ATTEMPTS = 5
"""Limit: the failed attempts to read a link, after which it is `exhausted`. An outage or a rate limit costs
no attempt.
"""
MIN_INTERVAL = timedelta(minutes=60)
_FIRST_BACKOFF_SECONDS = 60
_LONGEST_OUTAGE_BACKOFF_SECONDS = 1800
_FAILED = frozenset({Status.ERROR, Status.BLOCKED})


class Scope(Struct, frozen=True, kw_only=True):
    """Which of a token's entries to read."""

    statuses: frozenset[Status] = RETRIED
    min_interval: timedelta = timedelta(0)
    """Since the last attempt."""
    only_due: bool = False
    """Leave out entries that are in backoff."""
    platform: str | None = None

    def admits(self, entry: Entry, now: datetime) -> bool:
        return (
            entry.status in self.statuses
            and self.platform in (None, entry.platform)
            and self.rested(entry.last_attempt_at, now)
            and not (self.only_due and (entry.due_at is None or entry.due_at > now))
        )

    def rested(self, last_attempt_at: datetime | None, now: datetime) -> bool:
        return last_attempt_at is None or now - last_attempt_at >= self.min_interval


ON_RECORD = Scope(statuses=frozenset({Status.PENDING, Status.ERROR}), min_interval=MIN_INTERVAL)
ON_EVENT = Scope(statuses=ON_RECORD.statuses, min_interval=MIN_INTERVAL, only_due=True)
WHEN_DUE = Scope(only_due=True)


def settled(
    entry: Entry, read: Read, now: datetime, *, attempted: bool = False, retry_after: float | None = None
) -> Entry:
    """The entry after one try, which ended in this read."""
    attempts = entry.attempts + attempted
    values: dict[str, object] = {"attempts": attempts, "last_attempt_at": now} if attempted else {}
    if read.status is Status.PENDING:
        # Nothing was learned, so an earlier failure stands.
        if entry.status is Status.PENDING:
            values["reason"] = read.reason
        due_at = now + timedelta(seconds=retry_after or _FIRST_BACKOFF_SECONDS)
        return amend(revise(entry, now, values), due_at=due_at if entry.status in RETRIED else None)

    status, reason = read.status, read.reason
    if status in _FAILED and attempts >= MAX_ATTEMPTS:
        status, reason = Status.EXHAUSTED, f"gave up after {attempts} attempts: {reason}"
    values |= {"status": status, "reason": reason, "provider": read.provider}
    entry = revise(entry, now, values, read.observed_at)
    if status not in _FAILED:
        return amend(entry, tried_at=now, due_at=None, waits=0)
    delay = max(_backoff_seconds(attempts, entry.waits, attempted), retry_after or 0)
    return amend(
        entry,
        tried_at=now,
        due_at=now + timedelta(seconds=delay),
        waits=0 if attempted else entry.waits + 1,
        priority=max(entry.priority, Priority.RETRY),
    )


def _backoff_seconds(attempts: int, waits: int, attempted: bool) -> int:
    if attempted:
        return _FIRST_BACKOFF_SECONDS << 2 * (attempts - 1)
    return min(_FIRST_BACKOFF_SECONDS << min(waits, 10), _LONGEST_OUTAGE_BACKOFF_SECONDS)
