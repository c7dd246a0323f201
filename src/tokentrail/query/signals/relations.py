"""Tokens that share something which is their own: a wallet, or an account, venue, site or tracking id."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tokentrail.index.as_of import AsOf
from tokentrail.index.users import Keys
from tokentrail.model.history import own_mark, tracking_mark
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.objects import ObjectType
from tokentrail.model.tokens import Token
from tokentrail.query.loaders import subjects
from tokentrail.query.loaders.mark_holders import Timelines, read_marks
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.signals.domain_names import home_of
from tokentrail.store.base import Store

Owned = tuple[ObjectType, str]
MOST_LAUNCHES = 100
"""Limit: the launches of a wallet that still relates its tokens to each other. A bigger wallet keeps only
its count.

A wallet with more may be a launch tool's, which signs for strangers.
"""


class Relation(Struct, frozen=True, gc=False):
    via: Literal["account", "venue", "site", "tracking"]
    subject: str
    use: LinkedItem
    mints: list[str]
    """The other tokens."""
    shown_at: int | None = None
    """For a tracking id that another of their sites showed before this one: when this one first did."""


def creator_of(token: Token) -> Subject | None:
    return (
        subjects.wallet(token.creator) if token.creator and token.creator not in LAUNCHPAD_WALLETS else None
    )


class Relations:
    def __init__(self, owners: Timelines, tracked: Timelines) -> None:
        self._owners, self._tracked = owners, tracked

    @classmethod
    async def read(cls, store: Store, view: AsOf, snapshots: Sequence[TokenSnapshot]) -> "Relations":
        owned: set[Owned] = set()
        ids: set[str] = set()
        for snapshot in snapshots:
            for use, each in _maybe_own(snapshot):
                owned.add(each)
                ids.update(map(tracking_mark, _tracking_ids(use)))
        tracked = await read_marks(store, view, ids)
        owned.update(("content", page) for pages in tracked.holders.values() for _, page in pages)
        return cls(await read_marks(store, view, {own_mark(*each) for each in owned}), tracked)

    def own(self, snapshot: TokenSnapshot) -> list[LinkedItem]:
        return [use for use, _, _ in self._owned(snapshot)]

    def of(self, snapshot: TokenSnapshot) -> list[Relation]:
        relations = []
        for use, key, owners in self._owned(snapshot):
            if len(owners) > 1 and use.kind in ("account", "venue", "site"):
                others = [mint for mint in owners if mint != snapshot.token.mint]
                relations.append(Relation(use.kind, use.subject.key, use, others))
            for id in _tracking_ids(use):
                if pages := self._on_other_domains(snapshot, id, key):
                    relations.append(self._by_tracking(snapshot, use, tracking_mark(id), key, pages))
        return relations

    def _by_tracking(
        self, snapshot: TokenSnapshot, use: LinkedItem, mark: str, own_page: str, pages: dict[str, str]
    ) -> Relation:
        seen = {page: time for time, page in self._tracked.holders[mark]}
        home = home_of(own_page)
        shown_at = min((time for page, time in seen.items() if home_of(page) == home), default=None)
        is_later = shown_at is not None and min(seen[page] for page in pages.values()) < shown_at
        return Relation("tracking", mark, use, list(pages), shown_at if is_later else None)

    def _owned(self, snapshot: TokenSnapshot) -> Iterator[tuple[LinkedItem, str, list[str]]]:
        for use, owned in _maybe_own(snapshot):
            owners = self._owners.by(own_mark(*owned), snapshot.at)
            if snapshot.token.mint in owners:
                yield use, owned[1], owners

    def _on_other_domains(self, snapshot: TokenSnapshot, id: str, own_page: str) -> dict[str, str]:
        """Other tokens, each with its first page that showed the id.

        A launch tool that gives each token a page puts its own id on them all. So does a site builder.
        """
        pages = self._tracked.by(tracking_mark(id), snapshot.at)
        if pages == [own_page]:
            return {}
        builders = [builder for _, builder in set(map(home_of, pages)) if builder]
        if len(builders) > len(set(builders)):
            return {}
        mints: dict[str, str] = {}
        for page in pages:
            if home_of(page) != home_of(own_page):
                for mint in self._owners.by(own_mark("content", page), snapshot.at):
                    mints.setdefault(mint, page)
        mints.pop(snapshot.token.mint, None)
        return mints


def _maybe_own(snapshot: TokenSnapshot) -> Iterator[tuple[LinkedItem, Owned]]:
    """An account stays a token's own after its bio has moved on to the next one."""
    for use in snapshot.uses if snapshot.was_named else ():
        if use.link and not use.depth and use.kind in ("account", "venue", "site"):
            yield use, (use.link.type, use.link.object)


def tracking_keys(snapshot: TokenSnapshot) -> list[Keys]:
    return [(tracking_mark(id),) for use, _ in _maybe_own(snapshot) for id in _tracking_ids(use)]


def _tracking_ids(use: LinkedItem) -> list[str]:
    return (use.object.data.get("tracking_ids") or []) if use.kind == "site" and use.object else []
