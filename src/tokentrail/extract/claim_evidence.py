"""Which of its addresses a text or page presents as its own token.

Mints, pools and wallets look alike, and calling a site another token's is an accusation. So an address
counts as presented only on evidence: a label, a link that takes nothing but a mint, or a launchpad's ending.
"""

from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from itertools import islice

from tokentrail.extract.labels.layout import NO_SECTION, Section
from tokentrail.extract.labels.placeholders import has_placeholder
from tokentrail.extract.labels.prose import (
    is_denied,
    is_spoken_of,
    label_after,
    label_of,
    tells_of_another,
)
from tokentrail.extract.labels.vocabulary import Label, unstyled
from tokentrail.extract.regex import regex
from tokentrail.extract.spellings import GLUED, glued_mints, is_address, without_invisibles
from tokentrail.model.addresses import NOT_TOKENS, is_launched
from tokentrail.model.claim import Claim

MOST_ADDRESSES = 200
"""Limit: the Solana addresses that are kept of a page.

How many are kept from one page or text.
"""

_ADDRESS = regex(r"(?<![0-9A-Za-z])(?:[1-9A-HJ-NP-Za-km-z]{32,44}|[1-9a-z]{42,44})(?![0-9A-Za-z])")
_ADDRESS_OR_GLUED = regex(f"{_ADDRESS.pattern}|({GLUED.pattern})")
_LABEL_REACH = 160
_LINK_REACH = 200
_MOST_MENTIONS = 1000
_MOST_OWN = 3
"""More mints than this, on evidence of one strength, make a list of other people's tokens."""

_LINK_START = regex(r"(?:://|[a-z0-9]\.[a-z]{2,10}/)\S*$")
# What stands before a mint, and never before a pool or wallet. Charts (dexscreener.com/solana/...) take either.
_MINT_LINK = regex(
    r"(?:/(?:coins?|tokens?|mint)/(?:sol(?:ana)?/)?"
    r"|(?:pump\.fun|bags\.fm|moonshot\.com)/"
    r"|[?&](?:output_?(?:mint|currency)|mint|token(?:_?(?:address|mint))?|ca|buy)="
    r"|/swap/\w+-(?:\w+_)?"
    r"|/swap\b\S*[?&]to="
    r")$"
)
_WALLET_LINK = regex(r"/(?:account|profile|wallet|portfolio|user|pools?)/$|[?&](?:ref\w*|maker|wallet)=$")


class _Strength(IntEnum):
    LINKED = 1
    """In a link to a token's page, with a launchpad's ending, or under a label that leaves doubt."""
    NAMED = 2
    """The markup or code around it is named for a contract, or its label is out of sight."""
    LABELLED = 3
    """The reader is told that it is the contract."""


class Evidence:
    """Gathers the places where addresses stand, and weighs them into a claim."""

    def __init__(self, names: frozenset[str] = frozenset()) -> None:
        self.names = names
        """The words that the site calls itself by."""
        self._seen: dict[str, None] = {}
        self._strength: dict[str, _Strength] = {}
        self._mentions: Counter[str] = Counter()
        self._references: Counter[str] = Counter()
        self._disowned: set[str] = set()
        self._written: set[str] = set()
        self._charted: set[str] = set()
        self._likely: set[str] = set()
        self._on_sale: set[str] = set()
        self._among_others: set[str] = set()
        self._spoken_of: set[str] = set()
        self._out_of_sight: set[str] = set()
        self.supported: list[str] = []
        """The address of each sign, in the order in which the signs were found."""

    def add_hidden(self, address: str) -> bool:
        """An address can match a token without accusing any. Returns whether it is kept."""
        if address not in self._seen:
            if len(self._seen) >= MOST_ADDRESSES or address in NOT_TOKENS or not is_address(address):
                return False
            self._seen[address] = None
        return True

    def add_text(self, text: str) -> None:
        """Plain text, with any links written out."""
        previous_end = 0
        for found in islice(_ADDRESS_OR_GLUED.finditer(text), _MOST_MENTIONS):
            before = text[max(previous_end, found.start() - _LINK_REACH) : found.start()]
            address = self._unglued(found[1], before) if found[1] else found[0]
            previous_end = found.start() + len(address or found[0])
            if address and self.add_hidden(address):
                self.add_written(address, before, text[previous_end : previous_end + _LABEL_REACH])

    def _unglued(self, run: str, before: str) -> str | None:
        """Hashes and ids are long runs too, so it takes a label or a launchpad's ending."""
        mints = glued_mints(run)
        if mints and is_launched(mints[0]):
            return mints[0]
        if not mints or _LINK_START.search(before.lower()) or self.label(before) is not Label.MINT:
            return None
        for mint in mints:
            self.add_hidden(mint)
        return mints[0]

    def add_written(
        self, address: str, before: str, after: str, section: Section = NO_SECTION, *, shown: bool = True
    ) -> Label:
        """An address between these texts."""
        if _LINK_START.search(before[-_LINK_REACH:].lower()):
            url = before.rsplit(maxsplit=1)[-1]
            refers = section.label is Label.ANOTHERS or tells_of_another(before.removesuffix(url))
            self.add_link(address, url, refers=refers or is_denied(after))
            return Label.NONE
        own = label_after(before, after) or self.label(before)
        if section.label is Label.ANOTHERS:
            self._among_others.add(address)
        label = section.weigh(own, self.names)
        if own is Label.DOUBTFUL:  # Any other sign for the address settles the doubt.
            self._references[address] += 1
            return own
        if label is None and (section.label is Label.ANOTHERS or not is_launched(address)):
            self._references[address] += 1
            return section.label
        label = label or own
        if label is Label.MINT:
            self._support(address, _Strength.LABELLED if shown else _Strength.NAMED)
            self._out_of_sight.update(() if shown else [address])
        elif label is Label.LIKELY:
            self._likely.add(address)
            self._support(address, _Strength.LINKED)
        elif label is not Label.ANOTHERS and is_launched(address):
            if is_spoken_of(before[-_LABEL_REACH:], after, self.names):
                self._spoken_of.add(address)
            else:
                self._support(address, _Strength.LINKED)
        elif label in (Label.ANOTHERS, Label.NOT_A_MINT):
            self._disowned.add(address)
        if label is Label.NONE:
            self._written.add(address)
        return label

    def label(self, before: str) -> Label:
        """An earlier address has used up the words before it."""
        return label_of(_ADDRESS.split(before[-_LINK_REACH:])[-1][-_LABEL_REACH:], self.names)

    def add_named(self, address: str, label: Label) -> None:
        """By a name in the markup. One such as "wallet-box" is too loose to overrule other evidence."""
        if label is Label.MINT:
            self._support(address, _Strength.NAMED)
        elif label is not Label.ANOTHERS and is_launched(address):
            self._support(address, _Strength.LINKED)

    def add_link(self, address: str, url: str, *, refers: bool, sells: bool = False) -> None:
        """`url` ends where the address starts. The link `refers` if its words tell of another token."""
        url = url[-_LINK_REACH:].lower()
        if sells and not refers:
            self._on_sale.add(address)
        if refers:
            self._references[address] += 1
        elif _WALLET_LINK.search(url):
            return
        elif _MINT_LINK.search(url) or is_launched(address):
            self._support(address, _Strength.LINKED)
        elif "dex" in url:
            self._charted.add(address)

    def add_reference(self, address: str) -> None:
        """A place where it is a sample, an item of a list or another token."""
        self._references[address] += 1

    def _support(self, address: str, strength: _Strength) -> None:
        self.supported.append(address)
        self._strength[address] = max(strength, self._strength.get(address, strength))
        self._mentions[address] += 1

    def _is_doubted(self, address: str) -> bool:
        if address in self._disowned:
            return True
        if address in self._likely:
            return address in self._among_others and len(self._among_others) > 1
        return self._references[address] > self._mentions[address]

    def _presented(self) -> tuple[str, ...]:
        # Nobody writes out a pool's address for buyers to copy, and no chart takes a wallet.
        strengths = dict.fromkeys(sorted(self._written & self._charted), _Strength.LINKED) | self._strength
        strengths = {
            address: strength
            for address, strength in strengths.items()
            # An address in lower case cannot be named as the other token.
            if (strength is _Strength.LABELLED or not self._is_doubted(address)) and not address.islower()
        }
        if not strengths:
            return ()
        best = max(strengths.values())
        ranked = sorted((a for a in strengths if strengths[a] is best), key=lambda a: -self._mentions[a])
        if best is not _Strength.LINKED and len(ranked) <= _MOST_OWN:
            # Coins that are listed as equals may all be other people's.
            are_equals = len(ranked) > 1 and self._mentions[ranked[0]] == self._mentions[ranked[1]]
            return () if are_equals else tuple(ranked)
        rivals = sum(self._mentions[a] or 1 for a in {*ranked, *self._spoken_of} - {ranked[0]})
        return (ranked[0],) if not rivals or self._mentions[ranked[0]] > rivals else ()

    @property
    def has_labelled(self) -> bool:
        """Whether a reader is told of any address that it is the contract."""
        return any(
            strength is _Strength.LABELLED and not address.islower()
            for address, strength in self._strength.items()
        )

    def is_named(self, address: str) -> bool:
        """Whether the page, its markup or its code calls it the contract."""
        return self._strength.get(address, _Strength.LINKED) > _Strength.LINKED

    def _is_firm(self, address: str) -> bool:
        is_named = self.is_named(address) and address not in self._out_of_sight
        return is_named or self._mentions[address] > 1 or address in self._on_sale

    def claim(self, has_empty_slot: Callable[[], bool] = lambda: False, *, readable: bool = True) -> Claim:
        """Whoever says "CA: soon" has no mint yet. Slots get left behind, so it overrules only one weak sign."""
        presented = self._presented()
        is_filled = self.has_labelled or any(map(self._is_firm, presented))
        placeholder = readable and not is_filled and has_empty_slot()
        return Claim(
            presented=() if placeholder else presented,
            addresses=tuple(self._seen),
            placeholder=placeholder,
            readable=readable,
        )


def claim_of_text(text: str) -> Claim:
    """What a post, bio or channel description says about which token it belongs to."""
    text = without_invisibles(unstyled(text))
    evidence = Evidence()
    evidence.add_text(text)
    return evidence.claim(lambda: has_placeholder(text, of_tokens=False))
