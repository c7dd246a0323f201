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
    """With `signer`, a wallet that signed the launch, or None where only a platform's wallet did."""
    signer: str | None = None
    """The wallet that signed the launch. None where the transaction is unknown."""
    named_creator: str | None = None
    uri: str | None = None
    """Where its launch metadata lies."""
    created_at: datetime | None = None
    from_chain: bool = False
    """`created_at` and the facts of the launch were decoded from the chain, and outrank any stated ones."""
    slot: int | None = None
    position: int | None = None
    launchpad: str | None = None
    signature: str | None = None
    quote_mint: str | None = None
    first_buy: int | None = None
    """In raw units of the quote."""
    curve: str | None = None
    first_transfer_at: datetime | None = None
    first_pool_at: datetime | None = None
    seen_at: datetime | None = None
    links: list[tuple[str, str]] = []
    """(field, value as typed). URLs in the description are found later."""
    complete: bool = False
    """Its links are known, even if there are none, so it needs no lookup."""
    launch_links: bool = False
    """Its links are those of launch, not of a later snapshot."""
    graduated: bool | None = None
    """None is unknown. Like the three below, it is the word of a file or a provider."""
    graduated_at: datetime | None = None
    peak_mcap_usd: float | None = None
    peak_at: datetime | None = None


class BadRow(Struct, frozen=True):
    where: str
    """Such as `line 7`."""
    reason: str
