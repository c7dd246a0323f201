"""The index's rows. They are derived from the graph, and `tokentrail reindex` makes them again.

Times are Unix milliseconds.
"""

from datetime import datetime

from msgspec import Struct

NEVER = 4_000_000_000_000_000
"""Later than any time. As `ranked_at`, it puts a token without a launch time last."""

UNDATED_LINK = 1
"""A flag: the link ranks by launch, but nobody saw that it was there at launch."""
ADDED_LINK = 2
"""A flag: the link came after launch, and ranks from then."""
PRECISE_TIME = 4
"""A flag: the milliseconds of `ranked_at` tell the order within its second."""


class Use(Struct, gc=False):
    """That a token used a key over a period. One token's rows for one key never overlap on a basis."""

    key: int
    ranked_at: int
    token: int
    """A hash of the mint, by which a token's rows are found."""
    part: int
    mint: str
    slot: int
    position: int
    """One more than the place in the slot. Both are 0 where unknown."""
    depth: int
    """1 if the token reaches the key only through a quote, or has it as its name and not as its ticker."""
    flags: int
    known_from: int
    known_until: int | None
    reconstructed_from: int
    reconstructed_until: int | None
    kind: str | None
    subject: str | None
    """The key as text. It and `kind` are set for the things that `top` lists."""
    curve: int | None = None
    """On one row of each token: a hash of its bonding curve's address, which finds the token in turn."""


class UseCount(Struct, kw_only=True):
    """The sums of a much-used key's rows from `start` and before `end`. Without it, readers take the rows.

    On each basis no row counts before `_from`, and the sums hold from `_settled` on.
    """

    key: int
    start: int
    end: int
    version: int = 0
    """Other than 0 while the rows are being summed."""
    known_from: int = 0
    known_settled: int = 0
    known_effective: int = 0
    known_direct: int = 0
    known_undated: int = 0
    reconstructed_from: int = 0
    reconstructed_settled: int = 0
    reconstructed_effective: int = 0
    reconstructed_direct: int = 0
    reconstructed_undated: int = 0
    kind: str | None = None
    subject: str | None = None
    """It and `kind` are those of the rows, if all the rows agree."""
    within: int | None = None
    """For an address: the key of the object behind it. Once settled, that key has these tokens too."""
    exceptions: bytes = b""
    """The `ranked_at` of the rows for which that is not so, as a MessagePack list."""


class Leaders(Struct, kw_only=True):
    """The most used keys of one kind, among the rows from `start` and before `end`: see `index.leaders`."""

    end: int
    kind: str
    start: int
    version: int = 0
    """Other than 0 while the rows are being counted."""
    packed: bytes = b""


class Total(Struct, kw_only=True):
    """The counts of a table's rows that were recorded from `start` and before `end`, by group."""

    table: str
    start: int
    end: int
    version: int = 0
    """Other than 0 while the rows are being counted."""
    counts: list[tuple[tuple[str | None, ...], int]] = []


class IndexState(Struct, kw_only=True):
    version: int
    built_to: str | None
    """The last table that a first build has filled. None once the build is whole."""


class IndexTask(Struct, kw_only=True):
    """Written ahead of a change to a store without transactions, and removed once the index has followed."""

    id: str
    mints: list[str]
    contents: list[str]
    written: list[tuple[str, int | None]] = []
    """The rows whose totals the change outdates: see `index.totals`."""
    removed: list[Use] = []
    """The uses that go. Afterwards nothing else says which sums held them."""
    recorded_at: datetime
