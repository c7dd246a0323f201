"""What a source, feed or file row says about a token, before anything is stored."""

from datetime import datetime

from msgspec import Struct

from tokentrail.model.outcomes import MarketReading
from tokentrail.model.tokens import MetadataState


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
    uri_changeable: bool = False
    """The `uri` may not be that of the launch, since its owner can change it, or once could."""
    metadata: MetadataState = "unread"
    """`read` when this is what the launch metadata says, and `none` when the token has none."""
    withheld: bool = False
    """The creator's own host did not give the metadata at launch."""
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
    """A sighting of the token, which stands in for an unknown launch time."""
    read_at: datetime | None = None
    """When its links were read, where that is no sighting: a look-up may come years after the launch."""
    links: list[tuple[str, str]] = []
    """(field, value as typed). URLs in the description are found later."""
    complete: bool = False
    """Its links are known, even if there are none."""
    launch_links: bool = False
    """Its links are those of launch, not of a later snapshot."""
    graduated: bool | None = None
    """None is unknown. Like the three below, it is the word of a file or a provider."""
    graduated_at: datetime | None = None
    peak_mcap_usd: float | None = None
    peak_at: datetime | None = None
    market: MarketReading | None = None
    dev_mints: int | None = None
    """Jupiter's count of the tokens of `creator`, and below of those that graduated."""
    dev_migrations: int | None = None


class BadRow(Struct, frozen=True):
    where: str
    """Such as `line 7`."""
    reason: str


class UnresolvedRow(BadRow, frozen=True):
    """It names its token by a pool or in lower case. It is bad only if no store or look-up knows the address."""

    text: str


class FileLayout(Struct):
    """How a file was understood."""

    columns: dict[str, list[str]] = {}
    """For each field, the columns that it was read from. A nested column's name has dots."""
    left_out: list[str] = []
    """Columns that hold links or addresses, and were not read."""
