"""What a page's headings, links and names in code say that an address is."""

from collections.abc import Callable
from typing import NamedTuple

from tokentrail.extract.labels.vocabulary import (
    ANOTHERS,
    CAMEL,
    DONE,
    MOST_NAME_WORDS,
    NEGATION,
    NOT_A_MINT,
    OTHERS_SECTION,
    OWN,
    TICKER,
    WALLETS_SECTION,
    WORD,
    Label,
    is_of_tokens,
    offers_to_trade,
    phrases_of,
    unknown_words,
)

_PLAIN_IN_CODE = frozenset(
    {"default", "fallback", "full", "main", "my", "our", "str", "string", "text", "value"}
)


def label_of_markup(identifiers: str) -> Label:
    """By ids, classes and attribute names, which hold any number of words about layout."""
    words = CAMEL.sub(" ", identifiers).lower().replace("_", " ")
    if ANOTHERS.search(words):
        return Label.ANOTHERS
    if NOT_A_MINT.search(words):
        return Label.NOT_A_MINT
    return Label.MINT if OWN.search(words) else Label.NONE


def is_own_constant(identifier: str, names: frozenset[str]) -> bool:
    """`TOKEN_MINT` is the site's own token. `BONK_MINT` is one only on Bonk's site."""
    words = CAMEL.sub(" ", identifier).lower().replace("_", " ")
    return bool(OWN.search(words)) and _PLAIN_IN_CODE.issuperset(unknown_words(OWN.sub(" ", words), names))


def is_own_link(text: str, names: frozenset[str], *, is_button: bool) -> bool:
    """A site's link to its own token is a button or icon, or says "Buy", where to trade or the site's name."""
    text = text.lower()
    if ANOTHERS.search(text) or "lp" in WORD.findall(text):  # A pool's shares have a mint of their own.
        return False
    if is_button or offers_to_trade(text):
        return True
    return names.issuperset(TICKER.findall(text)) and all(len(w) == 1 for w in unknown_words(text, names))


class Section(NamedTuple):
    """A heading that says what the addresses under it are."""

    label: Label = Label.NONE
    heading: str = ""
    text: Callable[[], str] = str
    """From the heading to the address. It is costly and seldom needed."""

    def weigh(self, label: Label, names: frozenset[str]) -> Label | None:
        """What becomes of an address's own label here. None if the heading overrules it."""
        if self.label is Label.NONE:
            return label
        if label is not Label.MINT:
            return None
        if self.label is Label.NOT_A_MINT:
            return Label.LIKELY if is_of_tokens(phrases_of(self.text().rstrip())[-1].lower()) else None
        return None if self._introduces_another(names) else Label.LIKELY

    def _introduces_another(self, names: frozenset[str]) -> bool:
        """Under a bare "Partners" any words may. Under a slogan such as "Hey frens" only a name does."""
        is_bare = not unknown_words(OTHERS_SECTION.sub(" ", self.heading.lower()), frozenset())
        return any(
            unknown_words(OWN.sub(" ", line).replace("$", ""), names)
            and (is_bare or len(line.split()) <= MOST_NAME_WORDS)
            for line in self.text().lower().split("\n")
        )


NO_SECTION = Section()


def label_of_section(heading: str) -> Label:
    heading = heading.lower()
    if len(heading.split()) > 4:
        return Label.NONE
    if OTHERS_SECTION.search(heading):
        return Label.ANOTHERS
    # "No presale" and "Pool burned" are boasts, and head no wallets. A lock has an address of its own.
    is_boast = NEGATION.search(heading) or DONE.search(heading.replace("locked", ""))
    if WALLETS_SECTION.search(heading) and not is_boast:
        return Label.NOT_A_MINT
    return Label.NONE
