"""What a column's name says that it holds, whatever its spelling and however deep it lies."""

import re
from functools import lru_cache

from msgspec import Struct

OTHER, UNKNOWN, VAGUE, SURE = -2, 0, 1, 3
"""How strongly a name says "mint": `pool_id`, `foo`, `address`, `token_address`."""

# In lower case, without separators or a prefix such as `token`. The surest comes first.
FIELDS = {
    "name": "name",
    "symbol": "symbol ticker",
    "description": "description desc",
    "image": "image imageuri imageurl icon iconurl logo logouri logourl",
    "creator": "creator creatoraddress creatorwallet deployer deployeraddress dev devwallet devaddress"
    " developeraddress",
    "uri": "uri jsonuri metadatauri metadataurl",
    "slot": "slot blockslot",
    "graduated": "graduated isgraduated",
    "peak_mcap_usd": "peakmcapusd peakmarketcapusd",
    "created_at": "createdat createdtimestamp createdtime createdon created createddate datecreated createtime"
    " timecreated datelaunched timelaunched creationtime creationtimestamp creationdate launchedat launchtime"
    " launchdate launched mintedat createat createdts launchts launchtimestamp deployedat deploytime",
    "first_transfer_at": "firsttransferat firsttransfer firsttransfertime",
    "first_pool_at": "firstpoolat paircreatedat poolcreatedat",
    # A bare `timestamp` may be a logger's: all it proves is that the token existed by then.
    "seen_at": "seenat firstseen firstseenat seen observedat detectedat loggedat timestamp datetime blocktime"
    " blocktimestamp date time",
    "graduated_at": "graduatedat graduationdate graduationtime",
    "peak_at": "peakat",
    "website": "website websites web site homepage externalurl",
    "twitter": "twitter x twitterx xtwitter tweeturl tweetlink",
    "telegram": "telegram tg",
    **{name: name for name in "discord facebook farcaster github instagram linkedin medium reddit".split()},  # noqa: SIM905
    **{name: name for name in ("tiktok", "twitch", "youtube")},
    "link": "links socials entries otherurl",
}
TIMES = frozenset(field for field in FIELDS if field.endswith("_at"))
LINKS = frozenset(list(FIELDS)[list(FIELDS).index("website") :])
_ALIASES = {
    alias: (field, order)
    for order, (field, alias) in enumerate(
        (f, alias) for f, names in FIELDS.items() for alias in names.split()
    )
}
_TOKEN = "(?:token|coin|base|mint|asset)s?"
_WRAPPING = "data|attributes|result|info|details|meta|metadata|extensions?|creation|project|official|social"
_PREFIX = re.compile(f"{_TOKEN}|{_WRAPPING}|links")
_NEUTRAL = re.compile(f"(?:{_TOKEN}|{_WRAPPING}|links|raw|content|payload|message)*")
_ADDRESS = "(?:address(?:es)?|addr|id|key|contract|token)"
_SURE_MINT = re.compile(rf"(?:{_TOKEN})*(?:mints?|ca|contractaddress)|(?:{_TOKEN})+(?:info)?{_ADDRESS}+")
_SIDE = re.compile(
    rf"(?:{_TOKEN})+(?:[abxy012]|in|out|bought|sold)(?:{_TOKEN}|{_ADDRESS})*"
    rf"|(?:input|output|from|to|main|side)(?:{_TOKEN})+{_ADDRESS}*"
)
_LINK_SUFFIX = re.compile(
    r"(?:urls?|links?|page|account|profile|channel|group|community|(handle|username))?\d?$"
)
_PART = re.compile(f"{_ADDRESS}|url|link|handle|username")
"""These say nothing without the name above them."""
_POOLS = frozenset({"pool", "pair", "amm", "market", "lp"})
_OTHER_THINGS = _POOLS | frozenset(
    "quote curve vault program authority owner wallet user holder trader buyer seller signer author creator"  # noqa: SIM905
    " dev developer deployer caller kol source referrer dex fee search platform launchpad original parent".split()
)
_PROFILE = re.compile(r"twitter|tweet|telegram|(?:x|tg)(?:account|profile|user)?$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NOTE = re.compile(r"[(\[](.{0,100})[)\]]")
# Any other note, such as "(pair)" or "(followers)", makes it a column of something else.
_ABOUT_FORM = re.compile(
    r"utc|gmt|unix|epoch|iso|8601|(?:milli|micro|nano)?sec(?:ond)?s?|time|stamp|date|optional|required|if|any|known|in"
    r"|available|provided|official|full|url|link|formerly \w+"
    r"|\b(?:[mnuµ]?s|ca|tg|mint|ticker|base58|solana)\b|yy|mm|dd|hh|ss|(?<=dd)t|z\b|[\W_]",
    re.IGNORECASE,
)
_TIME_UNIT = re.compile(r"(?:utc|gmt|unix|iso|ms)$")
_ZONE = re.compile(
    r"(?<=[\s_(\[])((?:utc|gmt)? ?[+-] ?[\d:]{1,5}|eastern|central|mountain|pacific"
    r"|[ecmp][sd]?t|[cew]es?t|[bijk]st|sgt|hkt|msk|ae[sd]t|brt"
    r"|local(?: time)?|(?<=[(\[])(?:[a-z]{3,20}/\w{3,30}|(?!unix|utc|date|epoch|iso)[a-z ]{3,20} time))[)\]]?\s?$",
    re.IGNORECASE,
)


class Name(Struct, frozen=True):
    plain: str
    parent: str
    field: str | None
    order: int
    """Among the names for one field, the lowest wins."""
    mint_rank: int
    subject: str | None
    """`token`, `pool`, or a word such as `quote` or `creator`. None where it may be whatever the row is about."""
    is_side: bool
    """It names one of the two tokens of a pool or a swap, as `mint_x` and `token1.address` do."""
    loose: bool
    """It lies under a name that is not known, as in `launchpad.name`."""
    zone: str | None

    @property
    def is_mint(self) -> bool:
        """The name alone settles it. A side's does not, as `tokens_sold` may be an amount."""
        return self.mint_rank >= SURE and not self.is_side


@lru_cache(maxsize=4096)
def name_of(path: str) -> Name:
    """`path` joins nested names with dots. `#3` marks a repeated name, and `.$date` is MongoDB's type."""
    parent, _, leaf = re.sub(r"#\d+$|(?:\.\$\w+)+$", "", path[-300:]).strip(". ").rpartition(".")
    above = [step for step in parent.split(".") if step and step != "data" and not step.isdigit()]
    if above and _PART.fullmatch(plain_name(leaf)) and not re.fullmatch(_WRAPPING, plain_name(above[-1])):
        leaf = f"{above.pop()} {leaf}"
    outer = next(filter(None, map(_subject, reversed(above))), None)
    if any(_PROFILE.match(plain_name(step)) for step in above):
        outer = "profile"  # what a linked account says of itself is not the token's word
    plain, subject = plain_name(leaf), _subject(leaf) or outer
    field, order = _field(_TIME_UNIT.sub("", plain_name(_ZONE.sub("", leaf))))
    if outer not in (None, "token") and subject != "token":
        field = "first_pool_at" if (outer, field) == ("pool", "created_at") else None
    is_side = bool(_SIDE.fullmatch(plain)) and not _SURE_MINT.fullmatch(plain)
    field = None if is_side else field  # the X of `mint_x` is no platform
    if field or subject not in (None, "token"):
        rank = OTHER
    elif is_side or _SURE_MINT.fullmatch(plain):
        rank = SURE + (plain == "mint")
    else:
        rank = VAGUE if re.fullmatch(f"{_ADDRESS}|{_TOKEN}", plain) else UNKNOWN
    loose = not all(_NEUTRAL.fullmatch(plain_name(step)) for step in above)
    zone = _ZONE.search(leaf)
    return Name(plain, parent, field, order, rank, subject, is_side, loose, zone[1] if zone else None)


def plain_name(column: str) -> str:
    noted = _NOTE.sub(lambda note: note[1] if _ABOUT_FORM.sub("", note[1]) else "", column)
    return re.sub(r"[\W_]+", "", noted).lower()


def _field(plain: str) -> tuple[str | None, int]:
    while True:
        link = _ALIASES.get(_LINK_SUFFIX.sub("", plain, count=1), ("", 0))
        if found := _ALIASES.get(plain, link if link[0] in LINKS else None):
            return found
        if not (prefix := _PREFIX.match(plain)):
            return None, len(_ALIASES)
        plain = plain[prefix.end() :]


def _subject(step: str) -> str | None:
    words = [word.lower().removesuffix("s") for word in _WORD.findall(step)]
    if other := next((word for word in words if word in _OTHER_THINGS), None):
        return "pool" if other in _POOLS else other
    return "token" if any(re.fullmatch(_TOKEN, word) for word in words) else None
