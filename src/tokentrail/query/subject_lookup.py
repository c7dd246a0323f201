"""From what a person typed to the subject that it names."""

import asyncio
import re
from ipaddress import ip_address

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.index import keys
from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import EVERY_RANK
from tokentrail.index.users import read_in_order
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.history import handle_mark, ip_mark, tracking_mark
from tokentrail.model.objects import AnyObject, Content, ObjectType
from tokentrail.model.pasted import parse_pasted
from tokentrail.model.route import Route
from tokentrail.model.tokens import Link
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query.answers import SubjectKind
from tokentrail.query.domain_patterns import domains_like, pattern_of
from tokentrail.query.loaders import authors, subjects
from tokentrail.query.loaders.snapshot import holders_of, read_handles
from tokentrail.query.loaders.subjects import Subject
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Range
from tokentrail.store.tables import ENTRIES, LINKS, MARKS, OBJECTS, USES

_LONGEST = 8192
"""Limit: the characters in a `who` query. A longer query is refused."""
_HANDLE = re.compile(r"@([\w.-]{1,64})")
_TRACKING_ID = re.compile(r"(?:G|GT|GTM|UA|AW)-[A-Z0-9-]{4,20}", re.IGNORECASE)
_IMAGE_HASH = re.compile(r"(?:image:)?(?:sha256:|phash:)?([0-9a-f]{64}|[0-9a-f]{16})", re.IGNORECASE)
_IP_RANGE = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){1,2}(?:\.\*?)+|(?:[\d.]{7,}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*)/\d+"
)
_PORT = re.compile(r"^([\d.]+|\[.*\]):\d+$")
_LATEST_LINKS = 20
_LINKS = LINKS.without("entry_url", "metrics", "recorded_at", "launched_at", "version")


class Named(Struct, frozen=True):
    subject: Subject
    target: str
    object: AnyObject | None = None
    url: str | None = None
    platform: str | None = None
    handle: str | None = None
    """The handle that was asked for, whoever held it."""
    author: AnyObject | None = None
    """For a post, the account or venue whose handle belongs in its URL."""
    domains: tuple[str, ...] = ()
    """Those that fit a part of a domain, the most used first."""
    others: tuple[str, ...] = ()
    """What else the text names that tokens use, each as `who` takes it."""


class Lookup:
    def __init__(self, store: Store, view: AsOf) -> None:
        self._store, self._view = store, view

    async def named(self, text: str, *, part_of_domain: bool = False) -> Named:
        """With `part_of_domain`, a word that names nothing else is looked for in the linked domains."""
        text = text.strip().encode(errors="replace").decode()
        if _IP_RANGE.fullmatch(text):
            # As a link or a part of a domain it would fit nothing, and the range would look unused.
            raise InputError(f"{text[:80]} is a range of IP addresses: give one address")
        found = await self._named(text) if len(text) <= _LONGEST else None
        if found is None or (found.subject.kind == "link" and found.url):
            found = await self._wallet_in(text, if_used=bool(found)) or found
        if found is None and part_of_domain and (pattern := pattern_of(text)):
            found = like if (like := await self._sites_like(pattern)).domains else None
        if found is None:
            raise InputError(
                f"{text[:80]!r} is not a link, @handle, domain or part of one, IP address, wallet,"
                " tracking id, image hash or IPFS id"
            )
        return found

    async def handles(self, name: str) -> list[Named]:
        """The name on each platform that has such names, in the registry's order."""
        routes = [keys.route_of(f"@{name}", platform) for platform in PLATFORMS]
        return await asyncio.gather(*(self._route(route) for route in routes if route))

    async def _named(self, text: str) -> Named | None:
        head, _, rest = text.partition(":")
        if handle := _HANDLE.fullmatch(text):
            choices = await self.handles(handle[1])
            if used := [each for each in choices if await self._is_used(*each.subject.keys)]:
                return replace(used[0], others=tuple(each.target for each in used[1:]))
            return choices[0] if choices else None
        if address := _address(text):
            return address
        if ("*" in text or text.startswith(".")) and (pattern := pattern_of(text)):
            return await self._sites_like(pattern)
        if head in OBJECTS and rest:
            return await self.by_key(head, rest) or _unread("link", text)
        if id := _TRACKING_ID.fullmatch(text.removeprefix("tracking:")):
            return _marked("tracking", tracking_mark(id[0].upper()))
        if head == "tracking" and rest:
            return _marked("tracking", text)
        key = keys.image_id_key(text.removeprefix("image:"))
        # A gateway's URL may also be some token's website.
        if key and (not text.lower().startswith("http") or await self._is_used(key)):
            return _marked("image", key)
        if image := _IMAGE_HASH.fullmatch(text):
            return _marked(
                "image", f"image:{'sha256' if len(image[1]) == 64 else 'phash'}:{image[1].lower()}"
            )
        if head in PLATFORMS and rest:
            return await self._key_or_target(text)
        if is_mint(text):
            return Named(subjects.wallet(text), text)
        route = keys.route_of(text)
        if route is None:
            return await self._bare_id(text) or await self._stored_site(text.lower())
        if route.domain and "://" not in text and "/" not in text.rstrip("/") and route.kind == "content":
            return await self.site(route.domain)
        return await self._route(route)

    async def _wallet_in(self, text: str, *, if_used: bool) -> Named | None:
        """The one address in a message or an explorer's link."""
        addresses = parse_pasted(text).addresses
        if len(addresses) != 1 or addresses[0].lowered:
            return None
        wallet = subjects.wallet(addresses[0].text)
        return Named(wallet, wallet.key) if not if_used or await self._is_used(*wallet.keys) else None

    async def site(self, domain: str) -> Named:
        page = await self._linked(f"web:page:{domain}")
        return Named(subjects.site(domain), domain, page, f"https://{domain}/", "web")

    async def by_key(self, type: ObjectType, key: str, target: str | None = None) -> Named | None:
        """None unless some token had linked it."""
        row = await self._store.get(OBJECTS[type], key)
        found = row and self._view.object(row)
        if not found or not await self._was_linked(type, key):
            return None
        return await self._of_object(found, target)

    async def by_target(self, target: str) -> Named:
        """A target that some token has, or none."""
        for kind in (None, "post"):
            if named := await self.by_index_key(keys.target_key(kind, target), target):
                return named
        return _unread("link", target)

    async def by_index_key(self, key: str, target: str | None = None) -> Named | None:
        """The subject of a site's, a target's or an object's key. None unless some token had used it."""
        head, _, rest = key.partition(":")
        if head == "site":
            return await self.site(rest)
        if head in OBJECTS and (named := await self.by_key(head, rest, target)):
            return named
        first = await read_in_order(self._store, self._view, key, EVERY_RANK, 1)
        for row in await self._store.find(ENTRIES, {"mint": first[0].mint}) if first else ():
            entry = self._view.entry(row)
            route = keys.route_of(entry.url) if entry else None
            if route and key == keys.target_key(
                keys.kind_of(route.platform, route.kind, route.source_type), route.target
            ):
                return await self._route(route)
        return None

    async def _sites_like(self, pattern: str) -> Named:
        domains = tuple(await domains_like(self._store, self._view, pattern))
        subject = Subject("site", pattern, tuple(map(keys.site_key, domains or [pattern])))
        return Named(subject, pattern, platform="web", domains=domains)

    async def _was_linked(self, type: ObjectType, key: str) -> bool:
        if self._view.at is None or type != "content":
            return await self._is_used(keys.object_key(type, key))
        # The index files a post's unread links under the same key, and they vouch for no later read.
        where = {"object": key, "type": type, "declared_at": Range(le=self._view.at)}
        return any(map(self._view.link, await self._store.find(LINKS, where, ["linked_at"], _LATEST_LINKS)))

    async def _is_used(self, *names: str) -> bool:
        where = {"key": OneOf([*map(keys.key_hash, names)]), **self._view.in_use()}
        return bool(await self._store.values(USES, ["key"], where, limit=1))

    async def _key_or_target(self, text: str) -> Named:
        # A platform may number its accounts, venues and posts apart.
        if found := {type: named for type in OBJECTS if (named := await self.by_key(type, text))}:
            first, *others = found
            return replace(found[first], others=tuple(keys.object_key(type, text) for type in others))
        platform, _, rest = text.partition(":")
        if rest.startswith("@") and (route := keys.route_of(rest, platform)):
            return await self._route(route)
        # A handle that only posts' URLs bear has no link of its own to be found by.
        if (route := keys.route_of(f"@{rest.rpartition(':')[2]}", platform)) and route.target == text:
            return await self._route(route)
        return await self.by_target(text) if ":" in rest else _unread("link", text)

    async def _bare_id(self, text: str) -> Named | None:
        mark = tracking_mark(text)
        where = {"mark": mark, **self._view.seen()}
        return (
            _marked("tracking", mark) if await self._store.values(MARKS, ["holder"], where, limit=1) else None
        )

    async def _stored_site(self, domain: str) -> Named | None:
        """Under a suffix that the router does not know, only a token's link shows that a name is a domain."""
        named = await self.site(domain)
        return named if await self._is_used(*named.subject.keys) else None

    async def _route(self, route: Route) -> Named:
        kind = keys.kind_of(route.platform, route.kind, route.source_type)
        handle = None
        if route.id and route.target == subjects.handle_target(route.platform, "account", route.id):
            handle = route.id
        found = await self._holder(route.platform, handle) if handle else None
        found = found or await self._linked(route.target)
        if found is None and kind:
            type: ObjectType = "account" if kind == "account" else "venue" if kind == "venue" else "content"
            key = route.url if route.platform == "web" else keys.guessed_object(route.target)
            guessed = None if handle else await self.by_key(type, key)
            found = guessed.object if guessed else None
        if found is None:
            subject = subjects.of_target(kind or "link", route.target)
            return Named(
                subject, route.target, None, authors.true_url(route.url, None), route.platform, handle
            )
        named = await self._of_object(found, route.target)
        subject, url = named.subject, authors.true_url(route.url, named.author)
        if keys.target_key(kind, route.target) not in subject.keys:
            # The handle has changed hands. It was asked for, so the tokens of its other holders are listed too.
            subject = Subject(
                subject.kind, route.target, (*subject.keys, keys.target_key(kind, route.target))
            )
        return Named(subject, route.target, found, url, route.platform, handle, named.author)

    async def _of_object(self, found: AnyObject, target: str | None) -> Named:
        holders = holders_of(found, await read_handles(self._store, self._view, [found]), self._view.ms)
        kind = subjects.kind_of_object(found)
        if found.type == "content" and (route := keys.route_of(found.url)) and route.kind == "search":
            kind = "search"
        subject = subjects.of_object(kind, found, target, holders)
        if not isinstance(found, Content):
            return Named(subject, found.key, found, found.url, found.platform)
        type, key = authors.author_key(found)
        row = await self._store.get(OBJECTS[type], key) if key else None
        author = self._view.object(row) if row else None
        return Named(
            subject, subject.key, found, authors.true_url(found.url, author), found.platform, None, author
        )

    async def _holder(self, platform: str, handle: str) -> AnyObject | None:
        """The account that was last seen to take the handle. One known by its id goes before one that is not."""
        where = {"mark": handle_mark(platform, handle), **self._view.seen()}
        marks = await self._store.values(MARKS, ["observed_at", "holder", "type"], where)
        for _, key, type in sorted(marks, key=lambda mark: (":@" not in mark[1], mark), reverse=True):
            row = await self._store.get(OBJECTS[type], key)
            if row and (found := self._view.object(row)):
                return found
        return None

    async def _linked(self, target: str) -> AnyObject | None:
        """What the target was last found to be."""
        view = self._view
        # A link's `observed_at` moves when a later read replaces a failed one. Its `linked_at` never does.
        times = ["linked_at"] if view.basis == "known" else ["linked_at", "observed_at"]
        links: list[Link] = []
        for time in times:
            where = {"target": target, "root": True, time: Range(le=view.at)}
            rows = await self._store.find(_LINKS, where, ["-linked_at"], _LATEST_LINKS)
            links += [link for row in rows if (link := view.link(row)) and view.observed(link)]
        if not links:
            return None
        link = max(links, key=lambda each: (each.observed_at, each.object))
        row = await self._store.get(OBJECTS[link.type], link.object)
        return view.object(row) if row else None


def _address(text: str) -> Named | None:
    """The sites that were seen at an IP address, and links to the address itself."""
    try:
        address = ip_address(_PORT.sub(r"\1", text.removeprefix("ip:")).strip("[]"))
    except ValueError:
        return None
    mark, host = ip_mark(str(address)), f"[{address}]" if address.version == 6 else str(address)
    return Named(Subject("ip", mark, (mark, keys.site_key(host))), str(address))


def _marked(kind: SubjectKind, mark: str) -> Named:
    return Named(Subject(kind, mark, (mark,)), mark)


def _unread(kind: SubjectKind, target: str) -> Named:
    return Named(subjects.of_target(kind, target), target)
