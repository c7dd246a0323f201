"""The whole error tree. Each class is named for what the caller does next."""

from datetime import datetime
from typing import ClassVar

from tokentrail.model.status import Status


class TokentrailError(Exception):
    """Carries a one-line message that is fit to show to a user."""


class UsageError(TokentrailError, ValueError):
    """A setting or argument is wrong."""


class InputError(TokentrailError, ValueError):
    """A file, row, mint or event cannot be understood."""


class UnknownTokenError(InputError, LookupError):
    """The store holds no such token, or did not at that time."""


class StoreError(TokentrailError):
    """The store, or the server that holds its locks, cannot be read or written."""


class ConflictError(StoreError):
    """Another writer was first: read again and decide again."""


class ReadError(TokentrailError):
    """A read gave no objects. The message becomes the entry's reason."""

    status: ClassVar[Status] = Status.ERROR
    attempted: ClassVar[bool] = True
    """Whether the read spends one of the entry's five attempts."""
    final: ClassVar[bool] = False
    """Whether to stop here and not ask the next provider."""
    answered: ClassVar[bool] = False
    """Whether the provider did its job, so that this counts for its health and not against it."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.provider: str | None = None
        self.observed_at: datetime | None = None
        """The time of the reply behind it, which in a replay is the capture's."""
        self.counted = False
        """It is in its service's health already."""


class FaultError(ReadError):
    """This request failed (time-out, 5xx, a reply of an unexpected shape); a later one may not."""


class NotFoundError(ReadError):
    """The platform says that it does not exist."""

    status, final, answered = Status.NOT_FOUND, True, True


class NoSuchNameError(NotFoundError):
    """Nobody has the name in the address. What once had that name may live on under another."""


class InconclusiveError(ReadError):
    """A sound reply that neither gives the target nor says that it is gone."""

    answered = True


class MaybeGoneError(InconclusiveError):
    """A "not found" that may be the provider's own failure: believed once another provider agrees."""


class SuspendedError(ReadError):
    status, final, answered = Status.SUSPENDED, True, True


class BlockedError(ReadError):
    """A login wall or bot block, which another provider may get past."""

    status = Status.BLOCKED


class WithheldError(BlockedError):
    """The platform serves us, but does not show this one thing: for its age limit or in our country."""

    answered = True


class PrivateError(WithheldError):
    """Its owner has hidden it from everyone, so no other provider is asked."""

    final = True


class UnsupportedError(ReadError):
    """There is nothing to read."""

    status, attempted, final = Status.UNSUPPORTED, False, True


class RefusedAddressError(UnsupportedError):
    """The address guard will not connect there."""


class ContractError(ReadError):
    """Our own contract is broken, and will be the same way every time."""

    status, final = Status.INVALID, True


class OutageError(ReadError):
    """Our network or a whole provider is down, or it rejects our key: not this entry's fault."""

    attempted = False


class ThrottledError(OutageError):
    """The other side says that we ask too often."""


class DeferredError(ReadError):
    """Our own rate limit or a lock would take too long to wait for."""

    status, attempted, final = Status.PENDING, False, True


class PaidUnavailableError(ReadError):
    """A paid provider is off, over budget or out of credit."""

    status, attempted = Status.SKIPPED_PAID, False
    affordable = 0.0
    """The share of the call's price that the budget has left, from 0 to under 1."""


class NotArchivedError(ReadError):
    """A replay does not hold this request."""

    status, attempted = Status.PENDING, False
