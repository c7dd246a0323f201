"""Which column holds what, whatever its spelling."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

# Names are in lower case without separators, and the surest comes first.
_MINT = (
    "mint mintaddress tokenmint tokenmintaddress tokenaddress contractaddress coinaddress basemint"
    " basetokenaddress ca mints mintaddresses tokenaddresses"
)
_VAGUE_MINT = "contract address addresses token tokenid id"
_TEXTS = {
    "name": "name tokenname coinname",
    "symbol": "symbol tokensymbol ticker tokenticker",
    "description": "description tokendescription desc",
    "image": "image imageuri imageurl tokenimage icon iconurl logo logouri logourl",
    "creator": "creator creatoraddress creatorwallet tokencreator deployer deployeraddress dev devwallet"
    " devaddress",
    "uri": "uri metadatauri tokenuri metadataurl",
}
_TIMES = {
    "created_at": "createdat createdtimestamp createdtime createdon created createddate datecreated createtime"
    " timecreated datelaunched timelaunched"
    " creationtime creationdate launchedat launchtime launchdate launched mintedat",
    "first_transfer_at": "firsttransferat firsttransfer firsttransfertime",
    # A bare `timestamp` may be a logger's: all it proves is that the token existed by then.
    "seen_at": "seenat firstseen firstseenat seen observedat detectedat loggedat timestamp datetime blocktime"
    " blocktimestamp date time",
}
_LINK = re.compile(
    r"(?:token|social|socials|links|extensions|metadata|project|official)?"
    r"(website|web|site|homepage|external(?=url)|tweet(?=url|link)|twitterx|xtwitter|twitter|x|telegram|tg"
    r"|discord|youtube|tiktok|instagram|reddit|github|facebook|medium|twitch|farcaster|linkedin)"
    r"(?:urls?|links?|s|page|account|profile|channel|group|community|(handle|username))?\d?"
)
_LINK_FIELDS = {
    **dict.fromkeys(("web", "site", "homepage", "external"), "website"),
    **dict.fromkeys(("x", "twitterx", "xtwitter", "tweet"), "twitter"),
    "tg": "telegram",
}
_FIELD_ORDER = {"website": 0, "twitter": 1, "telegram": 2, "discord": 3}
_LINK_GROUPS = "links socials sociallinks entries"
_NESTED = "token basetoken metadata extensions info creation"
_ROW_NUMBER = re.compile(r"n|no|id|row|index(?:level\d)?|unnamed\d*")
_NOTE = re.compile(r"[(\[](.{0,100})[)\]]")
# Any other note, such as "(pair)" or "(followers)", makes it a column of something else.
_ABOUT_FORM = re.compile(
    r"utc|gmt|unix|epoch|iso|8601|(?:milli|micro|nano)?sec(?:ond)?s?|time|stamp|date|optional|required|if|any|known|in"
    r"|available|provided|official|full|url|link|formerly \w+"
    r"|\b(?:[mnuµ]?s|ca|tg|mint|ticker|base58|solana)\b|yy|mm|dd|hh|ss|(?<=dd)t|z\b|[\W_]",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]+")
_TIME_UNIT = re.compile(r"(?:utc|gmt|unix|iso|ms)$")
_ZONE = re.compile(
    r"(?<=[\s_(\[])((?:utc|gmt)? ?[+-] ?[\d:]{1,5}|eastern|central|mountain|pacific"
    r"|[ecmp][sd]?t|[cew]es?t|[bijk]st|sgt|hkt|msk|ae[sd]t|brt"
    r"|local(?: time)?|(?<=[(\[])(?:[a-z]{3,20}/\w{3,30}|(?!unix|utc|date|epoch|iso)[a-z ]{3,20} time))[)\]]?\s?$",
    re.IGNORECASE,
)


class TimeColumn(Struct, frozen=True):
    field: str
    at: int
    zone: str | None
    """As the column's name gives it."""
    clock: int | None
    """Beside a column of dates, that of the times of day."""
    is_clock: bool
    may_name_tool: bool
    """In token metadata, `createdOn` is the launchpad."""


class Layout(Struct, frozen=True):
    """The positions in a row of what a seed needs."""

    mint: int | None
    mint_is_vague: bool
    """The column has a name, such as `address`, that other things have too."""
    texts: tuple[tuple[str, int], ...]
    times: tuple[TimeColumn, ...]
    links: tuple[tuple[str, int, bool], ...]
    """Field, position, and whether the column holds names without their `@`."""
    link_groups: tuple[int, ...]
    nested: tuple[int, ...]
    others: tuple[int, ...] = ()
    """Named columns that a seed has no use for. A table's row numbers have no name."""

    @property
    def used(self) -> set[int]:
        named = {at for _, at in self.texts} | {at for _, at, _ in self.links}
        single = (self.mint, *(each.at for each in self.times), *self.link_groups, *self.nested)
        return named | {at for at in single if at is not None}


def plain_name(column: str) -> str:
    noted = _NOTE.sub(lambda note: note[1] if _ABOUT_FORM.sub("", note[1]) else "", column)
    return _PUNCTUATION.sub("", noted).lower()


def link_field(label: str) -> str | None:
    found = _LINK.fullmatch(plain_name(label))
    return _LINK_FIELDS.get(found[1], found[1]) if found else None


@lru_cache(maxsize=1024)
def layout_of(columns: tuple[str, ...]) -> Layout:
    names = [plain_name(column) for column in columns]
    links = [
        (_LINK_FIELDS.get(found[1], found[1]), at, bool(found[2]))
        for at, name in enumerate(names)
        if (found := _LINK.fullmatch(name))
    ]
    layout = Layout(
        mint=next(iter(_positions(f"{_MINT} {_VAGUE_MINT}", names)), None),
        mint_is_vague=not _positions(_MINT, names),
        texts=tuple((field, at) for field, aliases in _TEXTS.items() for at in _positions(aliases, names)),
        times=_time_columns(columns),
        links=tuple(sorted(links, key=lambda link: (_FIELD_ORDER.get(link[0], 9), link[0], names[link[1]]))),
        link_groups=tuple(_positions(_LINK_GROUPS, names)),
        nested=tuple(_positions(_NESTED, names)),
    )
    named = {at for at, name in enumerate(names) if name and not _ROW_NUMBER.fullmatch(name)}
    return replace(layout, others=tuple(named - layout.used))


def _positions(aliases: str, names: list[str]) -> list[int]:
    return [at for alias in aliases.split() for at, name in enumerate(names) if name == alias]


def _time_columns(columns: tuple[str, ...]) -> tuple[TimeColumn, ...]:
    names = [_TIME_UNIT.sub("", plain_name(_ZONE.sub("", column))) for column in columns]
    found = [(field, at) for field, aliases in _TIMES.items() for at in _positions(aliases, names)]
    clocks = {
        at: beside[0]
        for _, at in found
        if "date" in names[at]
        and "time" not in names[at]
        and (beside := _positions(f"{names[at].replace('date', 'time')} time", names))
    }
    return tuple(
        TimeColumn(
            field=field,
            at=at,
            zone=_zone(columns[at]) or _zone(columns[clocks.get(at, at)]),
            clock=clocks.get(at),
            is_clock=at in clocks.values(),
            may_name_tool=names[at] == "createdon",
        )
        for field, at in found
    )


def _zone(column: str) -> str | None:
    found = _ZONE.search(column)
    return found[1] if found else None
