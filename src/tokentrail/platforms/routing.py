"""From a link as someone typed it to what it points at. Pure: no network, no clock."""

import re
from functools import lru_cache
from importlib import import_module

from tokentrail.model.domains import edition, has_known_suffix
from tokentrail.model.route import Route, Unparseable
from tokentrail.model.url import HOST_VARIANT, Address, parse_address
from tokentrail.platforms.pasting import pieces, split_scheme, trim, visible
from tokentrail.platforms.registry import PLATFORMS, traits_of
from tokentrail.platforms.shapes import Router

MAX_LENGTH = 8192
"""Limit: the characters in a link. A longer link is `unparseable`."""
_MAX_WRAPPERS = 5
"""Limit: how deep links may be wrapped in other links. A deeper link is `unparseable`."""
_MAX_PIECES = 200
_LONGEST_CACHED = 300

ROUTERS: dict[str, Router] = {
    name: import_module(f"tokentrail.platforms.{name}.urls").SHAPES for name in PLATFORMS
}
_BY_HOST = {host: router for router in ROUTERS.values() for host in router.hosts}
_BY_FIELD = {field: url for router in ROUTERS.values() for field, url in router.fields.items()}
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), url)
    for router in ROUTERS.values()
    for pattern, url in router.spellings.items()
]

_TOO_LONG = Unparseable(reason=f"longer than {MAX_LENGTH} characters")
_NO_ADDRESS = Unparseable(reason="not a web address")

_CLEAN = re.compile(
    r"https?://(?:[a-z][a-z0-9.-]*\.[a-z]+|\d+\.\d+\.\d+\.\d+)(?::\d+)?(?:[/?#](?!.*http)[\w/?#=&%@+.~-]*)?",
    re.ASCII | re.IGNORECASE,
).fullmatch
"""Most links need no repair."""
_HANDLE = re.compile(r"@([\w.-]+(?=/?$)|\+?[\w-]+(?:[/?]\S*)?)/?")
_ELLIPSES = ("...", "…")
_FIRST_NAME = re.compile(r"/[A-Z][a-z]+ +(?:[A-Z]|[^\x00-\x7f])")
_HOST = re.compile(r"(?:[\w-]{1,63}\.)+[\w-]+|localhost", re.ASCII)
_PRIVATE_USE = re.compile(r"(?:.*\.)?(?:localhost|test|example|invalid|local|internal|lan|home|corp)")
_TYPED_IP = re.compile(r"(?:[^/@]*@)?(?:\[|\w+\.\w+\.\w+\.\w+|127\.|0x|\d{8})")
_EMAIL = re.compile(r"(?:mailto:)?[^/@:]*@[^/]*/?", re.IGNORECASE)

Routed = Route | Unparseable


def route(value: object, field: str | None = None) -> Routed:
    """Says what a link points at, with no network: its `platform`, `kind`, `id` and `target`.

    It never raises: a value that is no link gives a falsy result with a `reason`. Of several links in one
    value, the first counts. `field`, such as `twitter`, decides what a bare `@name` means.
    """
    # A data frame's empty cell is NaN or None.
    return split_links(value, field)[0][1] if isinstance(value, str) else Unparseable(reason="is not text")


def split_links(value: str, field: str | None = None, _wrappers: int = 0) -> list[tuple[str, Routed]]:
    """Each link in a value with its own text. A value of one link, or none, comes back whole."""
    if len(value) > MAX_LENGTH:
        return [(value, _TOO_LONG)]
    cached = _cached_if_clean if len(value) <= _LONGEST_CACHED else _route_if_clean
    if (clean := cached(value, _wrappers, edition())) is not None:
        return [(value, clean)]
    text = visible(value)
    routes = [
        (piece, _unless_cut(_route_word(piece, field, _wrappers), piece, text))
        for piece in pieces(text, _carries)[:_MAX_PIECES]
    ]
    links = [link for link in routes if link[1]]
    if len(links) > 1:
        # A form that fills in `https://x.com/` leaves it in front of whatever was pasted.
        links = [link for link in links if not str(link[1].target).endswith(":other:/")] or links[:1]
    if len(links) > 1:
        return links
    if not links:
        return [(value, routes[0][1] if len(routes) == 1 else Unparseable(reason="holds no link"))]
    piece, found = links[0]
    if " " in text and text.startswith(piece):
        if found.kind == "search" and "?" in piece:  # the words after the space are the query's
            found = _route_word(re.sub(r"\s", "%20", text), field, _wrappers)
        elif found.kind in ("account", "venue") and _FIRST_NAME.match(text, piece.rfind("/")):
            found = Unparseable(reason="a display name where the handle should be")
    return [(value, found)]


def _route_if_clean(value: str, wrappers: int, _edition: object) -> Routed | None:
    return _follow(parse_address(value), wrappers) if _CLEAN(value) and not value.endswith("...") else None


_cached_if_clean = lru_cache(maxsize=8192)(_route_if_clean)
"""Four in ten links repeat a recent one, and each link is routed again to be indexed and to be read."""


def may_be_cut(found: Routed) -> bool:
    """A post's or a community's id may be. After a name, an ellipsis is mostly the sentence's."""
    return isinstance(found, Route) and (found.kind == "content" or found.source_type == "community")


def _unless_cut(found: Routed, piece: str, text: str) -> Routed:
    """What is left of an id before an ellipsis is another post's id. The path above it still holds."""
    if isinstance(found, Route) and may_be_cut(found) and found.id:
        above, _, last = piece.rstrip(".…").rpartition("/")
        is_cut = any(f"{above}/{last}{mark}" in text for mark in _ELLIPSES)
        if (
            is_cut
            and found.id.rpartition("/")[2].lower() == last.lower()
            and len(last) < traits_of(found.platform).whole_id
        ):
            return _route_word(above, None, _MAX_WRAPPERS)
    return found


def _carries(head: str, tail: str) -> bool:
    outer = parse_address(f"https://{split_scheme(head)[1]}")
    if not outer or _owner(outer.host)[1]:
        return False
    return not split_scheme(tail)[1].removeprefix("www.").startswith(outer.host.removeprefix("www."))


def _route_word(word: str, field: str | None, wrappers: int) -> Routed:
    scheme, rest = split_scheme(word)
    if handle := _HANDLE.fullmatch(rest):
        profile = _BY_FIELD.get((field or "").lower())
        found = _follow(parse_address(profile.format(handle[1])), wrappers) if profile else None
        if found and (found.kind in ("account", "venue") or (found.kind != "other" and "/" in handle[1])):
            return found
        return Unparseable(reason="not a possible name" if profile else "a name, but of no known platform")
    for pattern, url in _SPELLINGS:
        if spelled := pattern.fullmatch(rest):
            return _follow(parse_address(spelled.expand(url)), wrappers)
    if _EMAIL.fullmatch(rest):
        return Unparseable(reason="an e-mail address")
    address = parse_address(f"{scheme or 'https'}://{rest if '/' in rest else trim(rest)}")
    if address and address.is_ip and not _TYPED_IP.match(rest):
        return _NO_ADDRESS  # to a browser, `https://1` is the address 0.0.0.1
    if address and not scheme and not address.port and _PRIVATE_USE.fullmatch(address.host):
        return _NO_ADDRESS
    return _follow(address, wrappers)


def _follow(address: Address | None, wrappers: int) -> Routed:
    """Routes an address, looking through links that only wrap another."""
    if not address:
        return _NO_ADDRESS
    router, host = _owner(address.host)
    if (not host or "*" in host) and not _may_exist(address):
        return _NO_ADDRESS
    found = router.route(address, host)
    if not isinstance(found, str):
        return found if len(found.url) <= MAX_LENGTH else _TOO_LONG
    if wrappers == _MAX_WRAPPERS:
        return Unparseable(reason=f"wrapped in more than {_MAX_WRAPPERS} redirect links")
    return split_links(found, None, wrappers + 1)[0][1]


def _may_exist(address: Address) -> bool:
    """`coming.soon` only looks like a host."""
    if not _HOST.fullmatch(host := address.host):
        return address.is_ip
    return has_known_suffix(host) or address.is_ip or _PRIVATE_USE.fullmatch(host) is not None


def _owner(host: str) -> tuple[Router, str]:
    """The host's platform, and the entry of its `hosts` that matched, which is empty for a website."""
    if host in _BY_HOST:
        return _BY_HOST[host], host
    while ".m." in host:
        host = host.replace(".m.", ".")
    while variant := HOST_VARIANT.match(host):
        host = host[variant.end() :]
    if host not in _BY_HOST:
        first, _, rest = host.partition(".")
        host = f"{first}.*" if "." in rest and f"{first}.*" in _BY_HOST else f"*.{rest}"
    return (_BY_HOST[host], host) if host in _BY_HOST else (ROUTERS["web"], "")
