"""Decides whether a token still waits for a look-up, and when the look-up is tried again. Pure."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from tokentrail.model.errors import DeferredError, ReadError
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import AT_LAUNCH, Priority, Token, metadata_state
from tokentrail.model.working_state import PendingLookup

UNKNOWN_MINT = "no source knows this mint yet"
_USERS_OWN = ("file", "event")
# Sources index within seconds, and a mint that none knows after a day is most likely no token.
_BACKOFF_SECONDS = (5, 15, 45, 120, 300, 900, 3600, 6 * 3600, 24 * 3600)
_LONGEST_OUTAGE_BACKOFF = timedelta(minutes=30)
_LONGEST_OUTAGE = timedelta(days=3)
"""A gateway hangs on a file that nobody has, just as in an outage. After this, tries thin out."""
_NEVER = datetime(9000, 1, 1, tzinfo=UTC)
"""After the last try, only another event or `record` asks again."""


def describes_token(token_input: TokenInput) -> bool:
    """Whether to store it at once. A bare mint may be no token, so it waits until a source knows it."""
    dated = token_input.created_at or token_input.first_pool_at
    return bool(token_input.complete or token_input.uri or dated or token_input.from_chain)


def needs_lookup(token: Token | None) -> bool:
    """An index has no description and only some links. A user's own row with no `uri` is taken as it is."""
    if token is None or not token.recorded:
        return True
    return metadata_state(token) == "unread" and bool(token.uri or token.source not in _USERS_OWN)


def queued(
    pending: PendingLookup | None,
    token_input: TokenInput,
    priority: Priority,
    now: datetime,
    *,
    ask_again: bool,
) -> PendingLookup:
    """The row itself if nothing changes. New facts, or `ask_again`, make it due now with all its tries."""
    if pending is None:
        return PendingLookup(
            mint=token_input.mint, hint=token_input, priority=priority, due_at=now, recorded_at=now
        )
    names = [
        name
        for name in token_input.__struct_fields__
        if getattr(token_input, name) and not getattr(pending.hint, name)
    ]
    if not names and not (ask_again and (pending.due_at > now or pending.priority > priority)):
        return pending
    merged = replace(pending.hint, **{name: getattr(token_input, name) for name in names})
    priority = min(priority, pending.priority)
    return replace(pending, hint=merged, priority=priority, due_at=now, tries=0, asked=False)


def put_off(pending: PendingLookup, failure: ReadError | None, now: datetime) -> PendingLookup:
    """Only a failure that is about this very token uses up a try."""
    pending = replace(pending, reason=str(failure) if failure else UNKNOWN_MINT)
    if isinstance(failure, DeferredError):
        return replace(pending, due_at=now + timedelta(seconds=failure.retry_after or 30))
    waited = now - pending.recorded_at
    pending.asked = True
    if waited > AT_LAUNCH:
        # What has failed for a while must not hold new launches back.
        pending.priority = max(pending.priority, Priority.RETRY)
    if failure and not (failure.attempted or failure.final):
        delay = waited / 4 if waited > _LONGEST_OUTAGE else min(waited / 4, _LONGEST_OUTAGE_BACKOFF)
        least = timedelta(seconds=failure.retry_after or _BACKOFF_SECONDS[0])
        return replace(pending, due_at=now + max(delay, least))
    if (failure and failure.final) or pending.tries >= len(_BACKOFF_SECONDS):
        return replace(pending, due_at=_NEVER)
    delay = timedelta(seconds=_BACKOFF_SECONDS[pending.tries])
    return replace(pending, due_at=now + delay, tries=pending.tries + 1)
