"""The table in which a platform declares its URLs, and the matching of an address against it."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Protocol
from urllib.parse import quote, unquote, urlencode

from msgspec import Struct

from tokentrail.model.route import Kind, Route
from tokentrail.model.times import from_ms
from tokentrail.model.url import Address

TEXT = r"\S.*"
"""An id that is free text, such as a query."""

_KINDS_WITH_ID = ("account", "content", "venue")
_NEEDS_NO_QUOTING = re.compile(r"[\w/.-]*", re.ASCII).fullmatch
_SLASHES = re.compile(r"/{2,}")
_YEAR_2100_MS = 4_102_444_800_000


class SourceType(Struct, frozen=True):
    name: str
    kind: Kind
    url: str
    """The normalised address, with `{id}` and perhaps `{id2}`, and `{handle}` or `{code}`."""
    clean: Callable[[str], str] = str
    """Makes the spellings of one id the same."""
    anonymous_url: str | None = None
    """The address where the link names no handle or code. A `url` with `{handle}` needs one."""
    time: Callable[[str], datetime | None] | None = None
    namespace: str = ""
    """Keeps ids apart in the target, where one source type has several sets of them."""

    def __post_init__(self) -> None:
        # Without it, a link under a forged handle would pass as clean.
        if "{handle}" in self.url and not self.anonymous_url:
            raise ValueError(
                f"source type {self.name!r} has {{handle}} in its url, so it needs an anonymous_url"
            )


class Shape(Struct, frozen=True):
    """A URL pattern. Its groups are `handle` and `id`; an id of two parts is `id`, a slash and `id2`.

    In place of `handle` it may have `code`, which the address keeps and the target does not.
    """

    name: str
    gives: SourceType | None
    """None for a path that names nothing, but that a later shape would take for a name."""
    path: str
    """Matches the start of the decoded path, in any case, up to a character that no id goes on with."""
    param: tuple[str, str] | None = None
    """A query parameter that holds the id, and the id's pattern."""
    host: str | None = None
    """The host that it is for, where that host's paths differ from those of the main site."""


class Router(Protocol):
    """What routing needs of a platform's `SHAPES`."""

    hosts: frozenset[str]
    """`*.name` stands for every subdomain."""
    source_types: frozenset[str]
    fields: Mapping[str, str]
    """The link fields in which a bare `@name` is this platform's, each with the URL of that name."""
    spellings: Mapping[str, str]
    """Patterns of links that are no web address, each with the address that it stands for."""

    def route(self, address: Address, host: str) -> Route | str:
        """A route, or another link that this one only wraps. `host` is the entry of `hosts` that matched."""

    def url_under(self, route: Route, handle: str | None) -> str | None:
        """The route's URL under another handle, or under none. None unless the platform ignores that handle."""


_Compiled = tuple[Shape, re.Pattern[str], re.Pattern[str] | None]


class Shapes:
    """The first shape that matches wins. A URL that matches none is the platform's `other`."""

    def __init__(
        self,
        platform: str,
        *,
        home: str,
        hosts: Iterable[str],
        shapes: Iterable[Shape],
        own_paths: Iterable[str] = (),
        kept_params: Iterable[str] = (),
        fields: Mapping[str, str] | None = None,
        spellings: Mapping[str, str] | None = None,
        unwrap: Callable[[Address], str | None] | None = None,
    ) -> None:
        """`hosts` share the paths of `home`, and `own_paths` do not. An `other` keeps `kept_params`."""
        self.platform = platform
        self.home = home
        self.shapes = tuple(shapes)
        self._own_paths = frozenset(own_paths) | {shape.host for shape in self.shapes if shape.host}
        self.hosts = frozenset(hosts) | self._own_paths
        self.source_types = frozenset(shape.gives.name for shape in self.shapes if shape.gives) | {"other"}
        self.fields = fields or {}
        self.spellings = spellings or {}
        self._kept_params = tuple(kept_params)
        self._unwrap = unwrap
        # Without it, `who @name` would say that no token uses a name that tokens link here.
        if platform not in self.fields and any(s.gives and s.gives.kind == "account" for s in self.shapes):
            raise ValueError(
                f"{platform} has accounts, so its `fields` must give the URL of a name: {platform!r}"
            )

    @cached_property
    def _under_any_handle(self) -> dict[str, SourceType]:
        types = filter(None, (shape.gives for shape in self.shapes))
        return {each.name: each for each in types if each.anonymous_url and "{handle}" in each.url}

    def url_under(self, route: Route, handle: str | None) -> str | None:
        gives = self._under_any_handle.get(route.source_type)
        if gives is None or gives.anonymous_url is None or route.id is None:
            return None
        id, _, id2 = quote(route.id).partition("/")
        template = gives.url if handle else gives.anonymous_url
        return template.format(id=id, id2=id2, handle=quote(handle or "", safe=""))

    @cached_property
    def _by_host(self) -> dict[str | None, list[_Compiled]]:
        table: dict[str | None, list[_Compiled]] = {host: [] for host in (None, *self._own_paths)}
        for shape in self.shapes:
            path = re.compile(rf"(?:{shape.path})(?![\w-])", re.IGNORECASE | re.ASCII)
            value = re.compile(rf"(?:{shape.param[1]})(?![\w-])", re.ASCII | re.S) if shape.param else None
            table[shape.host].append((shape, path, value))
        return table

    def route(self, address: Address, host: str) -> Route | str:
        if self._unwrap and (inner := self._unwrap(address)):
            return inner
        found = self.match(address, host)
        if found and (gives := found[0].gives):
            return self._named(gives, found[1], found[2], address)
        return self._other(address, host)

    def match(self, address: Address, host: str) -> tuple[Shape, str, str | None] | None:
        """The shape, the id and the handle."""
        path = _tidy(unquote(address.path) if "%" in address.path else address.path)
        for shape, path_pattern, value_pattern in self._by_host[host if host in self._own_paths else None]:
            found = path_pattern.match(path)
            if not found:
                continue
            groups = found.groupdict()
            if shape.param and value_pattern:
                value = value_pattern.match(address.param(shape.param[0]) or "")
                if not value:
                    continue
                id = value[0]
            else:
                id = f"{groups['id']}/{groups['id2']}" if "id2" in groups else groups.get("id", "")
            return shape, id, groups.get("handle") or groups.get("code")
        return None

    def _named(self, gives: SourceType, id: str, handle: str | None, address: Address) -> Route | str:
        id = gives.clean(id.replace("\0", "\ufffd"))  # SQLite's JSON functions cut a key at a NUL
        if not id:
            return self.home
        template = gives.url if handle else gives.anonymous_url or gives.url
        in_url, in_url2 = id if _NEEDS_NO_QUOTING(id) else quote(id), ""
        if "{id2}" in template:
            in_url, _, in_url2 = in_url.partition("/")
        return Route(
            platform=self.platform,
            kind=gives.kind,
            source_type=gives.name,
            id=id if gives.kind in _KINDS_WITH_ID else None,
            target=f"{self.platform}:{gives.name}:{gives.namespace}{id}",
            url=template.format(id=in_url, id2=in_url2, handle=handle, code=handle),
            request_url=address.request_url if gives.kind == "short" else None,
            handle=handle.lower() if handle and "{code}" not in template else None,
            published_at=gives.time(id) if gives.time else None,
        )

    def _other(self, address: Address, host: str) -> Route:
        query = urlencode([(name, value) for name in self._kept_params if (value := address.param(name))])
        page = f"{quote(_tidy(address.path), safe='/%@+=')}{query and '?'}{query}"
        prefix = (address.host if "*" in host else host) if host in self._own_paths else ""
        return Route(
            platform=self.platform,
            kind="other",
            source_type="other",
            target=f"{self.platform}:other:{prefix}{page}",
            url=f"https://{prefix}{page}" if prefix else self.home + page,
        )


def _tidy(path: str) -> str:
    return (_SLASHES.sub("/", path) if "//" in path else path).rstrip("/") or "/"


def words(names: str) -> str:
    """A pattern for any one of these words."""
    return f"(?:{'|'.join(names.split())})"


def fold_query(text: str) -> str:
    """Searches ignore case and spacing. Long words keep their case, as they may be addresses."""
    return " ".join(word if len(word) >= 32 else word.lower() for word in text.replace("\0", " ").split())


def id_time(unix_ms: int, earliest_ms: int) -> datetime | None:
    """The time that an id encodes. Ids from before the scheme began, and made-up ones, encode none."""
    return from_ms(unix_ms) if earliest_ms <= unix_ms < _YEAR_2100_MS else None
