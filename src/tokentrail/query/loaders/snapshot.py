"""All that one token linked, as of one time. Cards, lists and features are all made from it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import kind_of, route_of
from tokentrail.index.token_uses import late_redirect
from tokentrail.model.claim import Ownership
from tokentrail.model.history import Change, handle_mark
from tokentrail.model.objects import AnyObject, Content, ObjectType
from tokentrail.model.status import GONE, Status
from tokentrail.model.times import utc
from tokentrail.model.tokens import Entry, Link, MetadataState, Token
from tokentrail.query.answers import LinkedKind
from tokentrail.query.loaders import authors, subjects
from tokentrail.query.loaders.mark_holders import Timelines, read_marks
from tokentrail.query.loaders.subjects import Subject
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf, Row, Table
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, OBJECTS, TOKENS

_STATUS_AFTER = {
    "deleted": Status.NOT_FOUND,
    "site_gone": Status.NOT_FOUND,
    "unreachable": Status.NOT_FOUND,
    "suspended": Status.SUSPENDED,
    "restored": Status.OK,
}
_position = attrgetter("position")


class LinkedItem(Struct, gc=False):
    """One thing that a token links: by name, or as the author, place or quote of what it names."""

    kind: LinkedKind
    subject: Subject
    entry: Entry
    link: Link | None = None
    object: AnyObject | None = None
    depth: int = 0
    named: bool = True
    status: Status = Status.PENDING
    """The latest."""
    gone_at: datetime | None = None
    """When it was first seen to be gone."""
    ownership: Ownership | None = None
    other_mint: str | None = None
    found_in: str | None = None
    born_at: datetime | None = None
    """When it was published or created, or a site's domain registered."""
    impossible: bool = False
    """Its id holds a time that had not come when the link was seen."""
    author: AnyObject | None = None
    """For a post, the account or venue whose handle belongs in its URL."""
    redirected_at: int | None = None
    """For a page of another site to which the link began to lead after launch: the `ranked_at` of that."""


class TokenSnapshot(Struct, gc=False):
    view: AsOf
    at: int
    """The view's time in Unix milliseconds."""
    token: Token
    entries: list[Entry]
    links: list[Link]
    uses: list[LinkedItem]
    """What the token's links name comes first, in their order."""
    was_named: bool = False
    """Something that it links has named its mint."""
    metadata: MetadataState = "read"

    @property
    def links_known(self) -> bool:
        return links_known(self.token, self.metadata, self.entries)


def links_known(token: Token, metadata: MetadataState, entries: Sequence[Entry]) -> bool:
    """Some links are known, or it is known to have none."""
    return bool(entries) or (token.recorded and metadata != "unread")


class SnapshotTables(Struct, frozen=True):
    """The tables that snapshots are read from."""

    tokens: Table[Token]
    entries: Table[Entry]
    links: Table[Link]
    objects: Mapping[ObjectType, Table[Any]]


_WHOLE_ROWS = SnapshotTables(TOKENS, ENTRIES, LINKS, OBJECTS)


class SnapshotRows:
    """The rows of a batch of tokens, from which each one's snapshot is made as of any time up to the view's."""

    def __init__(self) -> None:
        self.tokens: dict[str, Token] = {}
        self.entries: dict[str, list[Entry]] = {}
        self.links: dict[str, list[Link]] = {}
        self.objects: dict[ObjectType, dict[str, Any]] = {}
        self.changes: dict[str, list[Change]] = {}
        self.handles: Timelines = Timelines({})

    @classmethod
    async def read(
        cls, store: Store, view: AsOf, mints: Collection[str], tables: SnapshotTables = _WHOLE_ROWS
    ) -> "SnapshotRows":
        stored_rows = cls()
        stored_rows.tokens, stored_rows.entries, stored_rows.links = await asyncio.gather(
            store.get_many(tables.tokens, mints),
            grouped(store, tables.entries, "mint", mints),
            grouped(store, tables.links, "mint", mints),
        )
        keys: dict[ObjectType, set[str]] = {type: set() for type in OBJECTS}
        for links in stored_rows.links.values():
            for link in links:
                keys[link.type].add(link.object)
        # The links name most of the objects' handles, so these reads need not wait for the objects.
        handles = {
            handle_mark(link.platform, link.handle)
            for links in stored_rows.links.values()
            for link in links
            if link.handle
        }
        objects, stored_rows.changes, stored_rows.handles = await asyncio.gather(
            asyncio.gather(*(store.get_many(tables.objects[type], keys[type]) for type in OBJECTS)),
            grouped(store, CHANGES, "subject", {*stored_rows.entries, *chain(*keys.values())}),
            read_marks(store, view, handles),
        )
        stored_rows.objects = dict(zip(OBJECTS, objects, strict=True))
        others = _handle_marks([row for each in objects for row in each.values()]) - handles
        stored_rows.handles.holders |= (await read_marks(store, view, others)).holders
        for changes in stored_rows.changes.values():
            changes.sort(key=attrgetter("observed_at", "kind", "field"))
        return stored_rows

    def snapshot(self, mint: str, view: AsOf) -> TokenSnapshot | None:
        token = view.token(self.tokens[mint]) if mint in self.tokens else None
        if token is None:
            return None
        entries = [entry for each in self.entries.get(mint, ()) if (entry := view.entry(each))]
        snapshot = TokenSnapshot(view, view.ms, token, entries, [], [])
        snapshot.metadata = view.metadata(token, self.entries.get(mint, ()))
        if entries:
            entries.sort(key=_position)
            self._add_uses(snapshot)
        return snapshot

    def changes_of(self, view: AsOf, type: str, subject: str) -> list[Change]:
        return [each for each in self.changes.get(subject, ()) if each.type == type and view.saw(each)]

    def _add_uses(self, snapshot: TokenSnapshot) -> None:
        view, uses = snapshot.view, snapshot.uses
        by_target: dict[str | None, Entry] = {}
        for entry in snapshot.entries:
            by_target.setdefault(entry.target, entry)
        stored = self.links.get(snapshot.token.mint, ())
        links = snapshot.links = [
            link for each in stored if each.target in by_target and (link := view.link(each))
        ]
        links.sort(
            key=lambda each: (each.link_depth, not each.root, by_target[each.target].position, each.object)
        )
        roots = {link.target: link for link in links if link.root}
        met: set[tuple[str, str]] = set()
        for target, entry in by_target.items():
            kind = kind_of(entry.platform, entry.kind, entry.source_type)
            if kind is None or target is None:
                continue
            link = roots.get(target)
            if link and (link.type, link.object) in met:
                continue
            use = (link and self._linked(snapshot, entry, link, kind)) or _unlinked(entry, target, kind)
            if link:
                met.add((link.type, link.object))
            if entry.source_type == "web_site" and entry.domain:
                _add_site(uses, use, entry.domain, self._registered(snapshot, entry, use, stored))
            else:
                uses.append(use)
        for link in links:
            if (link.type, link.object) not in met and not link.root:
                met.add((link.type, link.object))
                if other := self._linked(snapshot, by_target[link.target], link, None):
                    uses.append(other)
        for use in uses:
            if use.kind == "post" and isinstance(use.object, Content):
                type, key = authors.author_key(use.object)
                objects = (each.object for each in uses if each.object and each.object.type == type)
                use.author = next((each for each in objects if each.key == key), None)

    def _linked(
        self, snapshot: TokenSnapshot, entry: Entry, link: Link, kind: LinkedKind | None
    ) -> LinkedItem | None:
        view = snapshot.view
        row = self.objects[link.type].get(link.object)
        found = row and view.object(row)
        if found is None:
            return None
        # A Telegram name may turn out to be a bot or a user.
        kind = kind if kind and link.type == "content" else subjects.kind_of_object(found)
        holders = holders_of(found, self.handles, snapshot.at)
        # The typed address ranks from launch, and would make the token the first on a page that it took later.
        late = late_redirect(link, entry, snapshot.token) if link.platform == "web" else None
        subject = subjects.of_object(kind, found, link.target if link.root and not late else None, holders)
        born_at = found.published_at if isinstance(found, Content) else found.created_at
        use = LinkedItem(
            kind, subject, entry, link, found, link.link_depth, link.root, link.status, born_at=born_at
        )
        use.redirected_at = late
        if link.status in GONE:
            use.gone_at = link.observed_at
        if link.object in self.changes:
            for change in self.changes_of(view, link.type, link.object):
                if change.kind in _STATUS_AFTER:
                    _apply_status(use, change, link.observed_at if view.observed(link) else None)
        if found.status is Status.ERROR and use.status is Status.OK:
            use.status = Status.ERROR  # The migration withdrew an unproven "gone", which leaves it unknown.
        if link.root and found.stub and kind in ("post", "venue"):
            _date_by_id(use)
        use.ownership, use.other_mint, use.found_in = link.ownership, link.other_mint, link.found_in
        if link.ownership is Ownership.MATCH:
            snapshot.was_named = True
        if link.mint in self.changes:
            changes = self.changes_of(view, "token", link.mint)
            use.ownership, use.other_mint = verdict(link, changes)
            use.found_in = found_in(link, changes)
            verdicts = [each.new["ownership"] for each in changes if each.kind == "ownership"]
            snapshot.was_named |= Ownership.MATCH in verdicts
        return use

    def _registered(
        self, snapshot: TokenSnapshot, entry: Entry, use: LinkedItem, stored: Sequence[Link]
    ) -> datetime | None:
        """A registration is public from its first day, so a reconstruction takes it from a later read too."""
        view = snapshot.view
        pages = [use.object]
        if view.basis == "reconstructed":
            pages += [
                self.objects["content"].get(each.object) for each in stored if each.target == entry.target
            ]
        for page in pages:
            if page and page.data.get("domain") == entry.domain:
                created = moment_in(page.data, "domain_created_date")
                if created and (page is use.object or view.at is None or created <= view.at):
                    return created
        return None


async def grouped(store: Store, table: Table[Row], by: str, keys: Collection[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in await store.find(table, {by: OneOf(keys)}) if keys else ():
        groups[getattr(row, by)].append(row)
    return groups


async def read_handles(store: Store, view: AsOf, objects: Collection[AnyObject]) -> Timelines:
    return await read_marks(store, view, _handle_marks(objects))


def _handle_marks(objects: Collection[AnyObject]) -> set[str]:
    marks = {handle_mark(each.platform, handle) for each in objects for handle in subjects.handles_of(each)}
    for each in objects:
        marks.update(
            handle_mark(each.platform, old) for was in each.revisions if (old := was.was.get("handle"))
        )
    return marks


def holders_of(found: AnyObject, handles: Timelines, at: int) -> dict[str, list[str]]:
    names = subjects.handles_of(found)
    return {each: handles.by(handle_mark(found.platform, each), at) for each in names} if names else {}


def verdict(link: Link, token_changes: Sequence[Change]) -> tuple[Ownership | None, str | None]:
    """The latest verdict on whose the object is, and the mint that it presents in this one's place."""
    if (change := _latest_verdict(link, token_changes)) is None:
        return link.ownership, link.other_mint
    return change["ownership"] and Ownership(change["ownership"]), change.get("other_mint")


def found_in(link: Link, token_changes: Sequence[Change]) -> str | None:
    change = _latest_verdict(link, token_changes)
    return change.get("found_in") if change else link.found_in


def _latest_verdict(link: Link, token_changes: Sequence[Change]) -> dict[str, Any] | None:
    for change in reversed(token_changes):
        if change.kind == "ownership" and change.field == link.object and _is_later(change, link):
            return dict(change.new)
    return None


def _is_later(change: Change, link: Link) -> bool:
    return link.status is Status.PENDING or change.observed_at >= link.observed_at


def moment_in(data: dict[str, Any], name: str) -> datetime | None:
    text = data.get(name)
    return utc(datetime.fromisoformat(text)) if text else None


def _unlinked(entry: Entry, target: str, kind: LinkedKind) -> LinkedItem:
    use = LinkedItem(kind, subjects.of_target(kind, target), entry, status=entry.status)
    if entry.status in GONE:
        seen = [each.observed_at or each.at for each in entry.revisions if "status" in each.was]
        use.gone_at = seen[-1] if seen else None
    if kind in ("post", "venue"):
        _date_by_id(use)
    return use


def _date_by_id(use: LinkedItem) -> None:
    """For what was never read."""
    route = route_of(use.entry.url)
    if route and route.published_at:
        use.impossible = authors.is_impossible(use.entry, route.published_at)
        use.born_at = None if use.impossible else use.born_at or route.published_at
        use.gone_at = None if use.impossible else use.gone_at


def _add_site(uses: list[LinkedItem], page: LinkedItem, domain: str, registered: datetime | None) -> None:
    """A site is counted by its domain, and judged by its home page if that is linked too.

    A page below the home page is counted by itself as well. That it is gone says nothing of the site.
    """
    site = replace(page, kind="site", subject=subjects.site(domain), born_at=registered)
    place = next((at for at, use in enumerate(uses) if use.subject == site.subject), None)
    if place is None:
        uses.append(site)
    if not is_home_page(page.entry):
        site.gone_at = None
        uses.append(page)
    elif place is not None and not is_home_page(uses[place].entry):
        uses[place] = site


def is_home_page(entry: Entry) -> bool:
    return "/" not in (entry.target or "")


def _apply_status(use: LinkedItem, change: Change, linked: datetime | None) -> None:
    status = _STATUS_AFTER[change.kind]
    if linked is None or change.observed_at > linked:
        use.status, use.gone_at = status, change.observed_at if status in GONE else None
    elif status is use.status and status in GONE:
        use.gone_at = change.observed_at
