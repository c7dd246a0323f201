"""What a source, feed or file row says about a token, before anything is stored."""

from datetime import datetime

from msgspec import Struct


class TokenInput(Struct, kw_only=True):
    mint: str
    source: str
    """`file`, `event`, or the name of the token source or feed."""
    name: str | None = None
    symbol: str | None = None
    description: str | None = None
    image: str | None = None
    creator: str | None = None
    uri: str | None = None
    """Where its launch metadata lies."""
    created_at: datetime | None = None
    first_transfer_at: datetime | None = None
    seen_at: datetime | None = None
    links: list[tuple[str, str]] = []
    """(field, value as typed). URLs in the description are found later."""
    complete: bool = False
    """Its links are known, even if there are none, so it needs no lookup."""
    launch_links: bool = False
    """Its links are those of launch, not of a later snapshot."""


class BadRow(Struct, frozen=True):
    where: str
    """Such as `line 7`."""
    reason: str
