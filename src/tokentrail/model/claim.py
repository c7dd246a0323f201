"""What a page or text says about which token it belongs to."""

from enum import StrEnum

from msgspec import Struct

_FEW_MINTS = 3
SLOT = "slot"
"""Stands for the placeholder among the keys of `Claim.found_in`."""


class Ownership(StrEnum):
    MATCH = "match"
    OTHER = "other"
    PLACEHOLDER = "placeholder"
    NONE = "none"
    UNSEEN = "unseen"


class Claim(Struct, frozen=True, kw_only=True):
    """Kept apart from the verdict, because one read serves many tokens."""

    presented: tuple[str, ...] = ()
    """Mints that it presents as its own, the likeliest first."""
    addresses: tuple[str, ...] = ()
    """Every address that counts as a match; none of them accuses. Some were only seen in lower case."""
    placeholder: bool = False
    readable: bool = True
    found_in: dict[str, str] = {}
    """The URL of the script, JSON file or frame that gave an address. What the document gave is not listed."""

    def is_about(self, mint: str) -> bool:
        """Whether it names this mint and few others. A list of many is a directory's or a caller's."""
        spelling = self._spelling(mint)
        named = self.presented if spelling in self.presented else self.addresses
        return spelling is not None and len(named) <= _FEW_MINTS

    def verdict(self, mint: str) -> Ownership:
        if self._spelling(mint):
            return Ownership.MATCH
        if not self.readable:
            return Ownership.UNSEEN
        if self.presented:
            return Ownership.OTHER
        return Ownership.PLACEHOLDER if self.placeholder else Ownership.NONE

    def source(self, mint: str) -> str | None:
        """The URL of the file that gave the verdict on this mint, unless the document itself did."""
        if spelling := self._spelling(mint):
            return self.found_in.get(spelling)
        return self.found_in.get(self.presented[0] if self.presented else SLOT) if self.readable else None

    def _spelling(self, mint: str) -> str | None:
        """DexScreener, among others, writes mints in lower case."""
        spellings = (mint, mint.lower())
        return next((each for each in spellings if each in self.presented or each in self.addresses), None)
