"""A subject is a thing that tokens share, with the stored rows that tie a token to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from tokentrail.model.objects import Account, AnyObject, Content, ObjectType
from tokentrail.model.route import Route
from tokentrail.query.answers import Level, LinkedKind, SubjectKind
from tokentrail.query.view import Basis, View
from tokentrail.store.query import Range, Selection, Table, Where
from tokentrail.store.tables import ENTRIES, LINKS, TOKENS


@dataclass(frozen=True, eq=False)
class Source:
    """One index of ties. A row counts once its two `starts` are past or null, and a link until it ends."""

    table: Table[Any]
    key: str
    starts: Mapping[Basis, tuple[str, str]]
    fixed: Where = field(default_factory=dict)

    def started(self, view: View) -> dict[str, Any]:
        starts = self.starts[view.basis] if view.at else ()
        return {**self.fixed, **{name: Range(le=view.at, or_null=True) for name in starts}}

    def where(self, view: View) -> Where:
        where = self.started(view)
        if self.table is LINKS:
            where["ended_at"] = view.at and Range(gt=view.at, or_null=True)
        return where


def _starts(known: str, *reconstructed: str) -> dict[Basis, tuple[str, str]]:
    return {"known": (known, known), "reconstructed": (reconstructed[0], reconstructed[-1])}


TARGET = Source(ENTRIES, "target", _starts("target_at", "declared_at", "holds_from"))
DOMAIN = Source(ENTRIES, "domain", TARGET.starts)
# A link that leads elsewhere counts for the address as it was typed, too.
ORIGIN = Source(ENTRIES, "origin", _starts("recorded_at", "declared_at"))
ORIGIN_DOMAIN = Source(ENTRIES, "origin_domain", ORIGIN.starts)
OBJECT: dict[ObjectType, Source] = {
    type: Source(LINKS, "object", _starts("linked_at", "declared_at", "holds_from"), {"type": type})
    for type in ("account", "venue", "content")
}
CREATOR = Source(
    TOKENS,
    "creator",
    {"known": ("recorded_at", "creator_learned_at"), "reconstructed": ("launched_at", "launched_at")},
)

QUOTED = {"link_depth": Range(gt=0)}

Ties = tuple[tuple[Source, str], ...]


class Subject(Struct, frozen=True, gc=False):
    kind: SubjectKind
    key: str
    """What `who` takes."""
    ties: Ties
    level: Level = "target"

    def dated(self, view: View, launched: Range, *, direct: bool = False) -> list[Selection]:
        return [
            (source.table, {**where, **view.dated(launched)}) for source, where in self._rows(view, direct)
        ]

    def quoted(self, view: View, launched: Range) -> list[Selection]:
        """The dated ties that are not direct."""
        return [(table, {**where, **QUOTED}) for table, where in self.dated(view, launched) if table is LINKS]

    def undated(self, view: View, *, direct: bool = False) -> list[Selection]:
        return [
            (source.table, {**where, **undated})
            for source, where in self._rows(view, direct)
            if view.at is None or "launched_at" not in source.starts[view.basis]
            for undated in view.undated()
        ]

    def _rows(self, view: View, direct: bool) -> Iterable[tuple[Source, Where]]:
        for source, key in self.ties:
            depth = {"link_depth": 0} if direct and source.table is LINKS else {}
            yield source, {source.key: key, **source.where(view), **depth}


def kind_of(platform: str | None, kind: str | None, source_type: str | None) -> LinkedKind | None:
    """None for a link that leads to nothing worth counting, such as a launch tool."""
    if kind == "content":
        if platform != "web" or source_type == "web_social_post":
            return "post"
        return None if source_type in ("web_tool", "web_social") else "page"
    return _PLAIN_KINDS.get(kind)


_PLAIN_KINDS: dict[str | None, LinkedKind] = {"account": "account", "venue": "venue", "search": "search"}


def kind_of_object(found: AnyObject) -> LinkedKind:
    if not isinstance(found, Content):
        return "account" if isinstance(found, Account) else "venue"
    return kind_of(found.platform, "content", found.subtype) or "page"


def site(domain: str) -> Subject:
    return Subject("site", domain, ((DOMAIN, domain), (ORIGIN_DOMAIN, domain)))


def wallet(address: str) -> Subject:
    return Subject("wallet", address, ((CREATOR, address),))


def of_target(kind: SubjectKind, target: str) -> Subject:
    """Where nothing was read. A post's key follows from its id, so tokens that quote it count even so."""
    ties = _target_ties(target)
    if kind == "post" and not target.startswith("web:"):
        ties += ((OBJECT["content"], guessed_key(target)),)
    return Subject(kind, target, ties)


def of_object(
    kind: LinkedKind, found: AnyObject, target: str | None, holders: Mapping[str, Sequence[str]]
) -> Subject:
    """`target` is the address by which it was reached, and `holders` has the keys under each of its handles.

    Tokens whose link is unread count by their address, unless that handle has had another holder.
    """
    key = found.key
    ties: Ties = ((OBJECT[found.type], key),)
    targets = {target}
    if isinstance(found, Content):
        target = target or target_of(found.url)
        return Subject(kind, target or key, ties + _target_ties(target) if target else ties, "object")
    if found.type == "venue" and not target:
        targets.add(target_of(found.url))
    for handle, keys in holders.items():
        by_handle = handle_target(found.platform, found.type, handle)
        if found.identity == "resolved" and any(each != key and ":@" not in each for each in keys):
            targets.discard(by_handle)
        else:
            targets.add(by_handle)
            ties += tuple([(OBJECT[found.type], each) for each in keys if each != key and ":@" in each])
    ties += tuple([(TARGET, each) for each in sorted(filter(None, targets))])
    return Subject(kind, f"{found.type}:{key}", ties, "object")


def handles_of(found: AnyObject) -> list[str]:
    """In lower case."""
    if isinstance(found, Content) or not found.handle:
        return []
    if isinstance(found, Account) and len(found.handles) > 1:
        return list(dict.fromkeys(each.value.lower() for each in found.handles))
    return [found.handle.lower()]


def guessed_key(target: str) -> str:
    platform, _, id = target.split(":", 2)
    return f"{platform}:{id}"


def handle_target(platform: str, type: ObjectType, handle: str) -> str | None:
    """Telegram alone gives accounts and venues one kind of name."""
    prefix = _handle_prefix(platform) if type == "account" or platform == "telegram" else None
    return prefix and prefix + handle.lower()


def target_of(url: str | None) -> str | None:
    found = route_of(url)
    return found.target if found else None


@lru_cache(maxsize=8192)
def route_of(value: str | None, field: str | None = None) -> Route | None:
    if not value:
        return None
    from tokentrail.platforms.routing import route

    return route(value, field) or None


@cache
def _handle_prefix(platform: str) -> str | None:
    found = route_of("@sample", platform)
    return found.target.removesuffix("sample") if found else None


def _target_ties(target: str) -> Ties:
    if target.startswith("web:") or ":short:" in target:
        return (TARGET, target), (ORIGIN, target)
    return ((TARGET, target),)
