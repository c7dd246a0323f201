"""From what a person typed to the subject that it names."""

import re

from msgspec import Struct

from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.history import handle_mark, tracking_mark
from tokentrail.model.objects import AnyObject, ObjectType
from tokentrail.model.route import Route
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query import subjects
from tokentrail.query.answers import SubjectKind
from tokentrail.query.dossier import holders_of, read_handles
from tokentrail.query.reuse import Users, sweep_time
from tokentrail.query.subjects import OBJECT, TARGET, Subject
from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import Range
from tokentrail.store.tables import ENTRIES, LINKS, MARKS, OBJECTS

_LONGEST = 8192
_HANDLE = re.compile(r"@([\w.-]{1,64})")
_TRACKING_ID = re.compile(r"(?:G|GT|GTM|UA|AW)-[A-Z0-9-]{4,20}", re.IGNORECASE)
_IMAGE_HASH = re.compile(r"(?:image:)?(?:sha256:|phash:)?([0-9a-f]{64}|[0-9a-f]{16})", re.IGNORECASE)
_LATEST_LINKS = 20


class Named(Struct, frozen=True):
    subject: Subject
    """An image or a tracking id has no ties of its own: its key is a mark."""
    target: str
    object: AnyObject | None = None
    url: str | None = None
    platform: str | None = None
    handle: str | None = None
    """The handle that was asked for, whoever held it."""


class Lookup:
    def __init__(self, store: Store, view: View) -> None:
        self._store, self._view = store, view

    async def named(self, text: str) -> Named:
        text = text.strip().encode(errors="replace").decode()
        found = await self._named(text) if len(text) <= _LONGEST else None
        if found is None:
            raise InputError(
                f"{text[:80]!r} is not a link, @handle, domain, wallet, tracking id or image hash"
            )
        return found

    async def handles(self, name: str) -> list[Named]:
        """The name on each platform that has such names, X first."""
        routes = [subjects.route_of(f"@{name}", platform) for platform in sorted(PLATFORMS, key="x".__ne__)]
        return [await self._route(route) for route in routes if route]

    async def _named(self, text: str) -> Named | None:
        head, _, rest = text.partition(":")
        if handle := _HANDLE.fullmatch(text):
            choices = await self.handles(handle[1])
            for each in choices:
                if await Users(self._store, self._view, each.subject).page(1):
                    return each
            return choices[0] if choices else None
        if head in OBJECTS and rest:
            return await self.by_key(head, rest) or _unread("link", text)
        if head == "tracking" or _TRACKING_ID.fullmatch(text):
            return _marked("tracking", text if rest else tracking_mark(text.upper()))
        if image := _IMAGE_HASH.fullmatch(text):
            return _marked(
                "image", f"image:{'sha256' if len(image[1]) == 64 else 'phash'}:{image[1].lower()}"
            )
        if head in PLATFORMS and rest:
            return await self._key_or_target(text)
        if is_mint(text):
            return Named(subjects.wallet(text), text)
        route = subjects.route_of(text)
        if route is None:
            return await self._bare_id(text) or await self._stored_site(text.lower())
        if route.domain and "://" not in text and "/" not in text.rstrip("/") and route.kind == "content":
            return await self.site(route.domain)
        return await self._route(route)

    async def site(self, domain: str) -> Named:
        page = await self._linked(f"web:page:{domain}")
        return Named(subjects.site(domain), domain, page, f"https://{domain}/", "web")

    async def by_key(self, type: ObjectType, key: str, target: str | None = None) -> Named | None:
        """None unless some token had linked it."""
        row = await self._store.get(OBJECTS[type], key)
        found = row and self._view.object(row)
        where = {"object": key, **OBJECT[type].where(self._view)}
        if not found or not await self._store.values(LINKS, ["mint"], where, limit=1):
            return None
        return await self._of_object(found, target)

    async def by_target(self, target: str) -> Named:
        """A target that some token has, or none."""
        where = {"target": target, **TARGET.where(self._view)}
        for entry in await self._store.find(ENTRIES, where, ["launched_at", "mint"], 1):
            then = self._view.entry(entry)
            if then and (route := subjects.route_of(then.url)) and route.target == target:
                return await self._route(route)
        quoted = await self.by_key("content", subjects.guessed_key(target), target)
        return quoted or _unread("link", target)

    async def _key_or_target(self, text: str) -> Named:
        for type in OBJECTS:
            if found := await self.by_key(type, text):
                return found
        platform, _, rest = text.partition(":")
        if rest.startswith("@") and (route := subjects.route_of(rest, platform)):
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
        return named if await Users(self._store, self._view, named.subject).page(1) else None

    async def _route(self, route: Route) -> Named:
        kind = subjects.kind_of(route.platform, route.kind, route.source_type)
        handle = None
        if route.id and route.target == subjects.handle_target(route.platform, "account", route.id):
            handle = route.id
        found = await self._holder(route.platform, handle) if handle else None
        found = found or await self._linked(route.target)
        if found is None and kind:
            type: ObjectType = "account" if kind == "account" else "venue" if kind == "venue" else "content"
            key = route.url if route.platform == "web" else subjects.guessed_key(route.target)
            guessed = None if handle else await self.by_key(type, key)
            found = guessed.object if guessed else None
        if found is None:
            subject = subjects.of_target(kind or "link", route.target)
            return Named(subject, route.target, None, route.url, route.platform, handle)
        subject = (await self._of_object(found, route.target)).subject
        if (TARGET, route.target) not in subject.ties:
            # The handle has changed hands. It was asked for, so the tokens of its other holders are listed too.
            subject = Subject(subject.kind, route.target, (*subject.ties, (TARGET, route.target)))
        return Named(subject, route.target, found, route.url, route.platform, handle)

    async def _of_object(self, found: AnyObject, target: str | None) -> Named:
        holders = holders_of(
            found, await read_handles(self._store, self._view, [found]), sweep_time(self._view)
        )
        kind = subjects.kind_of_object(found)
        if found.type == "content" and (route := subjects.route_of(found.url)) and route.kind == "search":
            kind = "search"
        subject = subjects.of_object(kind, found, target, holders)
        return Named(
            subject, subject.key if found.type == "content" else found.key, found, found.url, found.platform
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
        where = {"target": target, "root": True}
        until = {"observed_at": Range(le=view.at)} if view.at else {}
        if view.at and view.basis == "known":
            until = {"linked_at": Range(le=view.at)}
        rows = await self._store.find(LINKS, {**where, **until}, ["-observed_at"], _LATEST_LINKS)
        links = [link for row in rows if (link := view.link(row))]
        if not links:
            return None
        link = max(links, key=lambda each: (each.observed_at, each.object))
        row = await self._store.get(OBJECTS[link.type], link.object)
        return view.object(row) if row else None


def _marked(kind: SubjectKind, mark: str) -> Named:
    return Named(Subject(kind, mark, ()), mark)


def _unread(kind: SubjectKind, target: str) -> Named:
    return Named(subjects.of_target(kind, target), target)
