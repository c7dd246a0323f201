"""What the replies of X's providers share."""

from datetime import datetime
from typing import TypeVar

from msgspec import Raw

from tokentrail.model.errors import FaultError, OutageError, ReadError
from tokentrail.net.messages import Reply
from tokentrail.platforms.replies import decode, moment

T = TypeVar("T")

ABSENT = Raw(b"null")
"""The default of a part that is decoded by itself, so that a fault in it does not lose the whole reply."""


def part(raw: Raw, shape: type[T]) -> T | None:
    """None if the part is null or has another shape."""
    try:
        return None if raw == ABSENT else decode(raw, shape)
    except FaultError:
        return None


def unexpected(reply: Reply) -> ReadError:
    """For a status that says nothing of the target."""
    if reply.status in (401, 403):
        return OutageError(f"it refuses our requests (HTTP {reply.status})")
    return FaultError(f"unexpected reply (HTTP {reply.status})")


def parse_time(text: str | None) -> datetime | None:
    """ISO 8601, or X's classic `Mon Oct 12 21:17:30 +0000 2026`."""
    if not text:
        return None
    try:
        if text[0].isdigit():
            return moment(datetime.fromisoformat(text))
        return moment(datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y"))
    except ValueError:
        return None
