"""Where in an archive's time the running task stands."""

from contextvars import ContextVar
from datetime import datetime, timedelta

since: ContextVar[datetime | None] = ContextVar("since", default=None)
"""A replay passes over a request's captures from before this time, as long as it has a later one."""


def after(*seen: datetime | None) -> datetime:
    """The first moment after all of these, of which at least one is given."""
    return max(filter(None, seen)) + timedelta(milliseconds=1)
