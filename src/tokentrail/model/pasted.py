"""What a pasted text names: a mint with noise around it, a terminal's URL, a pool, a wallet or a post id."""

import re
from enum import Flag, auto
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from tokentrail.model.addresses import NOT_TOKENS, is_launched, is_mint


class Role(Flag):
    """What an address may be. Mints, pools and wallets have one form, so only the URL around it can tell."""

    MINT = auto()
    POOL = auto()
    """A bonding curve counts as a pool."""
    WALLET = auto()


_MARKET = Role.MINT | Role.POOL
_ANY = _MARKET | Role.WALLET


class PastedAddress(Struct, frozen=True):
    text: str
    roles: Role = _ANY
    lowered: bool = False
    """Its letter case is lost, as in DexScreener's links. Only a store or a look-up can restore it."""

    @property
    def is_surely_mint(self) -> bool:
        by_ending = Role.MINT in self.roles and is_launched(self.text)
        return not self.lowered and (self.roles == Role.MINT or by_ending)


class Pasted(Struct, frozen=True):
    addresses: tuple[PastedAddress, ...] = ()
    """In the order of the text, each once, without SOL, stablecoins and programs."""
    post_id: str | None = None
    """Set when the whole text is the id of a post on X."""

    @property
    def mints(self) -> list[str]:
        """The addresses that can be recorded as they stand."""
        return [each.text for each in self.addresses if Role.MINT in each.roles and not each.lowered]


# The first pattern that matches the start of `host/path` decides. On any other site an address may be anything.
_TERMINALS = [
    (re.compile(rf"(?:[\w-]+\.)*(?:{pattern})", re.IGNORECASE), roles)
    for pattern, roles in (
        (r"pump\.fun/profile/|gmgn\.ai/sol/address/", Role.WALLET),
        (r"axiom\.trade/meme/|geckoterminal\.com/(?:[\w-]+/)?solana/pools/", Role.POOL),
        (r"terminal\.pump\.fun/|dexscreener\.com/solana/|photon-sol\.tinyastro\.io/", _MARKET),
        (r"padre\.gg/trade/|bullx\.io/terminal", _MARKET),
        (r"pump\.fun/|axiom\.trade/t/|gmgn\.ai/sol/token/|birdeye\.so/(?:solana/)?token/", Role.MINT),
        (r"geckoterminal\.com/(?:[\w-]+/)?solana/tokens/|jup\.ag/(?:tokens|swap)", Role.MINT),
        (r"solscan\.io/token/|(?:lets)?bonk\.fun/token/|bags\.fm/", Role.MINT),
    )
]
_SUBJECT_PARAMETERS = ("address", "outputmint", "buy", "inputmint", "sell")
"""On a terminal, other parameters hold the wallet of a referrer or of a trader who is filtered for."""
_REFERRER = re.compile(r"/@[^/]*|(?<=/)[^/]*_")
_WORD = re.compile(r"""[^\s<>"'`()\[\]{}|,;]+""")
_URL = re.compile(r"(?<![\w.-])((?:[a-z0-9-]+\.)+[a-z]{2,}/[^?#]*)(?:\?([^#]*))?", re.IGNORECASE)
_CANDIDATE = re.compile(r"(?<![0-9A-Za-z])[1-9A-Za-z]{32,44}(?![0-9A-Za-z])")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_HEXADECIMAL = re.compile(r"[0-9a-f]+")
_POST_ID = re.compile(r"[1-9][0-9]{16,19}")
_NOT_TOKENS = frozenset(each.lower() for each in NOT_TOKENS)
_LONGEST = 8192


def parse_pasted(text: str) -> Pasted:
    """`CA: MINT 🚀` gives MINT with every role, and `axiom.trade/meme/POOL` gives POOL as a pool.

    Only the first 8,192 characters are read.
    """
    text = _INVISIBLE.sub("", text[:_LONGEST]).strip()
    if _POST_ID.fullmatch(text):
        return Pasted(post_id=text)
    found: dict[str, PastedAddress] = {}
    for word in _WORD.findall(text):
        for address in _in_word(word) if len(word) >= 32 else ():
            key = address.text.lower()
            if known := found.get(key):
                # Each mention narrows what it may be, and one of them may have kept its case.
                exact = address if known.lowered else known
                address = PastedAddress(exact.text, known.roles & address.roles or known.roles, exact.lowered)
            found[key] = address
    return Pasted(tuple(found.values()))


def _in_word(word: str) -> list[PastedAddress]:
    if url := _URL.search(word):
        for pattern, roles in _TERMINALS:
            if pattern.match(url[1]):
                query = {name.lower(): value for name, value in parse_qsl(url[2] or "")}
                named = " ".join(query.get(name, "") for name in _SUBJECT_PARAMETERS)
                path = _REFERRER.sub("", unquote(url[1]))
                return _addresses(word[: url.start()], _ANY) + _addresses(f"{path} {named}", roles)
    return _addresses(unquote(word), _ANY)


def _addresses(text: str, roles: Role) -> list[PastedAddress]:
    found = []
    for candidate in _CANDIDATE.findall(text):
        lower = candidate.lower()
        if lower in _NOT_TOKENS or _HEXADECIMAL.fullmatch(lower):
            continue
        # A real address is all in one case less than once in ten billion times.
        if candidate in (lower, candidate.upper()):
            found.append(PastedAddress(lower, roles, lowered=True))
        elif is_mint(candidate):
            found.append(PastedAddress(candidate, roles))
    return found
