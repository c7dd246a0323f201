"""Walks from a seed to tokens, to what they use and on to other tokens, and stops at hubs."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import key_hash, token_hash
from tokentrail.index.users import RankedUser, Wanted, read_users
from tokentrail.model.errors import InputError
from tokentrail.model.history import Change
from tokentrail.model.objects import Metrics
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Token
from tokentrail.model.uses import NEVER
from tokentrail.query.loaders.row_views import read_points
from tokentrail.query.loaders.snapshot import SnapshotRows
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.subject_lookup import Lookup
from tokentrail.query.trace.hubs import SAMPLE, hub_by_nature, hub_by_use
from tokentrail.query.trace.traced_uses import TracedUse, traced_uses, with_posts
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import MARKS, USES

OF_A_HUB = 50
"""A seed that is a hub gives so many of its first tokens, and leads no further."""


@dataclass(eq=False)
class SubjectNode:
    """A subject. Tokens whose link is read and tokens whose link is not meet here by a shared key."""

    about: TracedUse
    subject: Subject
    seed: bool = False
    uses: dict[str, TracedUse] = field(default_factory=dict)
    """By mint."""
    users: list[RankedUser] = field(default_factory=list)
    """The first ones in the store. They are not read for a hub that is known as one without them."""
    total: int = 0
    hub: str | None = None
    counts: list[tuple[str, Metrics]] = field(default_factory=list)
    identified: bool = False
    """What its address leads to is known, or has been looked for."""
    changes: list[Change] = field(default_factory=list)


@dataclass
class Reached:
    token: Token
    depth: int
    via: SubjectNode | None
    changes: list[Change]


class Walk:
    def __init__(self, store: Store, view: AsOf, limit: int) -> None:
        self._store, self._view, self._limit = store, view, limit
        self.tokens: dict[str, Reached] = {}
        self.nodes: list[SubjectNode] = []
        self.truncated = False
        self._by_key: dict[str, SubjectNode] = {}
        self._unread: dict[SubjectNode, None] = {}

    async def run(self, mint: str | None, seeds: Sequence[TracedUse], depth: int) -> None:
        starts = [self._node(each) for each in seeds]
        for node in starts:
            node.seed = True
        await self._read_users()
        # A seed is judged after its first tokens are read, since their links hold its audience.
        await self._add_tokens({mint: None} if mint else self._new_tokens(starts, OF_A_HUB), 0)
        waiting = [*starts, *await self._read_users()]
        await self._judge(starts)
        starts = [node for node in starts if not node.hub]
        await self._add_tokens(self._new_tokens(starts), 0)
        waiting += await self._read_users()
        await self._judge({node for node in waiting if not node.seed})
        onward = {mint} if mint else {each.mint for node in starts for each in node.users}
        for step in range(1, depth + 1):
            ready = [node for node in waiting if not node.hub and not onward.isdisjoint(node.uses)]
            if not (found := self._new_tokens(ready)):
                break
            await self._add_tokens(found, step)
            onward.update(found)
            nodes = await self._read_users()
            await self._judge(nodes)
            waiting += nodes
        self._join_twins()
        self._weaken_hosted_pages()
        await self._tie_the_rest()

    def _new_tokens(
        self, nodes: Iterable[SubjectNode], most: int | None = None
    ) -> dict[str, SubjectNode | None]:
        """At the limit, the subjects with the fewest tokens go first: they are the most telling."""
        found: dict[str, SubjectNode | None] = {}
        for node in sorted(nodes, key=lambda each: (each.total, each.subject.key)):
            self.truncated |= most is None and node.total > len(node.users)
            for user in node.users[:most]:
                if user.mint in self.tokens or user.mint in found or (user.depth and not node.seed):
                    continue
                if len(self.tokens) + len(found) >= self._limit:
                    self.truncated = True
                    return found
                found[user.mint] = node
        return found

    async def _add_tokens(self, found: dict[str, SubjectNode | None], depth: int) -> None:
        if not found:
            return
        view = self._view
        held = {"holder": OneOf(found), "type": "token", **view.seen()}
        rows, marks = await asyncio.gather(
            SnapshotRows.read(self._store, view, found), self._store.values(MARKS, ["holder", "mark"], held)
        )
        own = defaultdict(set)
        for mint, mark in marks:
            own[mint].add(mark)
        for mint, via in found.items():
            if not (snapshot := rows.snapshot(mint, view)):
                continue
            self.tokens[mint] = Reached(snapshot.token, depth, via, rows.changes_of(view, "token", mint))
            for traced in traced_uses(snapshot, own[mint]):
                node = self._node(traced)
                if mint not in node.uses or (traced.strength == "own" != node.uses[mint].strength):
                    node.uses[mint] = traced
                if traced.item and (link := traced.item.link) and link.metrics:
                    node.counts.append((link.platform, link.metrics))
                if traced.item and (thing := traced.item.object):
                    node.identified |= not thing.stub
                    changes = rows.changes_of(view, thing.type, thing.key)
                    node.changes += [each for each in changes if each not in node.changes]

    def _node(self, traced: TracedUse, node: SubjectNode | None = None) -> SubjectNode:
        keys = traced.subject.keys
        node = node or next((self._by_key[key] for key in keys if key in self._by_key), None)
        if node is None:
            node = SubjectNode(traced, replace(traced.subject, keys=()))
            self.nodes.append(node)
        if more := [key for key in keys if key not in node.subject.keys]:
            if not node.seed and len(keys) > len(node.about.subject.keys):
                node.about = traced
            node.subject = replace(node.about.subject, keys=(*node.subject.keys, *more))
            self._unread[node] = None
            for key in more:
                self._by_key.setdefault(key, node)
        return node

    async def _read_users(self) -> list[SubjectNode]:
        """Of the subjects that are new, or have gained a key. Those are returned."""
        nodes, self._unread = list(self._unread), {}
        await self._list_users(nodes, [node for node in nodes if node.seed or not _hub_by_nature(node, 0)])
        if unknown := [node for node in nodes if not node.identified and node.total > len(node.uses)]:
            await asyncio.gather(*map(self._identify, unknown))
            nodes += await self._read_users()
        return nodes

    async def _list_users(self, counted: Sequence[SubjectNode], listed: Sequence[SubjectNode]) -> None:
        at, most = self._view.ms, max(self._limit, SAMPLE)
        wanted = {node.subject.keys: Wanted(leading=0) for node in counted}
        wanted |= {node.subject.keys: Wanted(leading=most) for node in listed}
        found = await read_users(self._store, self._view.basis, (at, at), wanted) if wanted else {}
        for node in counted:
            node.total, node.users = found[node.subject.keys].at(at).counts()[1], []
        for node in listed:
            node.users = found[node.subject.keys].at(at).listed(limit=most)

    async def _identify(self, node: SubjectNode) -> None:
        """These tokens' links to it are unread, but another token's read may have shown it to be famous."""
        node.identified = True
        if node.subject.kind not in ("account", "venue", "post") or not node.about.url:
            return
        with suppress(InputError):
            named = await Lookup(self._store, self._view).named(node.about.url)
            if named.object:
                for points in (await read_points(self._store, self._view, [named.object])).values():
                    node.counts += [(each.platform, each.metrics) for each in points[-1:]]
                self._node(replace(node.about, subject=with_posts(named.subject)), node)

    async def _judge(self, nodes: Collection[SubjectNode]) -> None:
        shared = [node for node in nodes if len(node.users) > 1 and not _hub_by_nature(node, node.total)]
        reasons = await asyncio.gather(
            *(hub_by_use(self._store, self._view, node.subject, node.users) for node in shared)
        )
        by_use = dict(zip(shared, reasons, strict=True))
        for node in nodes:
            node.hub = by_use[node] if node in by_use else _hub_by_nature(node, node.total)

    def _join_twins(self) -> None:
        """Unread links to two handles begin as two subjects, and may prove to be one renamed account."""
        kept: dict[str, SubjectNode] = {}
        for node in self.nodes:
            if (first := kept.setdefault(node.subject.key, node)) is not node:
                first.uses = node.uses | first.uses
                first.hub = first.hub or node.hub
        self.nodes = list(kept.values())

    def _weaken_hosted_pages(self) -> None:
        """A launch tool gives each customer's token a page. The page is then the token's own, and not the site."""
        hosted: set[str | None] = set()
        for node in (each for each in self.nodes if each.subject.kind == "site"):
            if len(pages := {each.page for each in node.uses.values() if each.strength == "own"}) > 1:
                hosted |= pages - {None, f"web:page:{node.subject.key}"}
        for node in self.nodes if hosted else ():
            for mint, traced in node.uses.items():
                if traced.strength == "own" and traced.page in hosted:
                    reason = f"{traced.reason}; the site's other pages name other mints"
                    node.uses[mint] = replace(traced, strength="linked", reason=reason)

    async def _tie_the_rest(self) -> None:
        """The index also files a token under what it reaches less directly, such as by a redirect."""
        if unlisted := [node for node in self.nodes if node.total and not node.users]:
            keys = {key_hash(key) for node in unlisted for key in node.subject.keys}
            where = {"token": OneOf([*map(token_hash, self.tokens)]), "key": OneOf(keys), "depth": 0}
            mints = defaultdict(set)
            for key, mint in await self._store.plain_values(
                USES, ("key", "mint"), {**where, **self._view.in_use()}
            ):
                mints[key].add(mint)
            missed = [
                node
                for node in unlisted
                if any(mints[key_hash(key)] - node.uses.keys() for key in node.subject.keys)
            ]
            await self._list_users((), missed)
        for node in self.nodes:
            for user in node.users:
                if user.mint in self.tokens and user.mint not in node.uses and (node.seed or not user.depth):
                    reason = "links a post that quotes it" if user.depth else "has a link that leads to it"
                    at = from_ms(user.ranked_at) if user.ranked_at < NEVER else None
                    node.uses[user.mint] = TracedUse(node.subject, node.about.label, reason, at)


def _hub_by_nature(node: SubjectNode, total: int) -> str | None:
    if node.subject.kind == "ip" and not node.seed:
        return "a server's address, which a host's customers share"
    return hub_by_nature(node.subject, total, node.counts)
