"""Tokens that share something which is their own: a wallet, or an account, venue, site or tracking id."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tokentrail.model.history import own_mark, tracking_mark
from tokentrail.model.launchpads import LAUNCHPAD_WALLETS
from tokentrail.model.objects import ObjectType
from tokentrail.model.tokens import Token
from tokentrail.query import subjects
from tokentrail.query.domains import home_of
from tokentrail.query.dossier import Dossier, Use
from tokentrail.query.marks import Timelines, read_marks
from tokentrail.query.subjects import Subject
from tokentrail.query.view import View
from tokentrail.store.base import Store

Owned = tuple[ObjectType, str]


class Bond(Struct, frozen=True, gc=False):
    via: Literal["account", "venue", "site", "tracking"]
    subject: str
    use: Use
    mints: list[str]
    """The other tokens."""


def creator_of(token: Token) -> Subject | None:
    return (
        subjects.wallet(token.creator) if token.creator and token.creator not in LAUNCHPAD_WALLETS else None
    )


class Bonds:
    def __init__(self, owners: Timelines, tracked: Timelines) -> None:
        self._owners, self._tracked = owners, tracked

    @classmethod
    async def read(cls, store: Store, view: View, dossiers: Sequence[Dossier]) -> "Bonds":
        owned: set[Owned] = set()
        ids: set[str] = set()
        for dossier in dossiers:
            for use, each in _maybe_own(dossier):
                owned.add(each)
                ids.update(map(tracking_mark, _tracking_ids(use)))
        tracked = await read_marks(store, view, ids)
        owned.update(("content", page) for pages in tracked.holders.values() for _, page in pages)
        return cls(await read_marks(store, view, {own_mark(*each) for each in owned}), tracked)

    def own(self, dossier: Dossier) -> list[Use]:
        return [use for use, _, _ in self._owned(dossier)]

    def of(self, dossier: Dossier) -> list[Bond]:
        bonds = []
        for use, key, owners in self._owned(dossier):
            if len(owners) > 1 and use.kind in ("account", "venue", "site"):
                others = [mint for mint in owners if mint != dossier.token.mint]
                bonds.append(Bond(use.kind, use.subject.key, use, others))
            for id in _tracking_ids(use):
                if others := self._on_other_domains(dossier, id, key):
                    bonds.append(Bond("tracking", tracking_mark(id), use, others))
        return bonds

    def _owned(self, dossier: Dossier) -> Iterator[tuple[Use, str, list[str]]]:
        for use, owned in _maybe_own(dossier):
            owners = self._owners.by(own_mark(*owned), dossier.at)
            if dossier.token.mint in owners:
                yield use, owned[1], owners

    def _on_other_domains(self, dossier: Dossier, id: str, own_page: str) -> list[str]:
        """A launch tool that gives each token a page puts its own id on them all. So does a site builder."""
        pages = self._tracked.by(tracking_mark(id), dossier.at)
        if pages == [own_page]:
            return []
        builders = [builder for _, builder in set(map(home_of, pages)) if builder]
        if len(builders) > len(set(builders)):
            return []
        mints: dict[str, None] = {}
        for page in pages:
            if home_of(page) != home_of(own_page):
                mints.update(dict.fromkeys(self._owners.by(own_mark("content", page), dossier.at)))
        mints.pop(dossier.token.mint, None)
        return list(mints)


def _maybe_own(dossier: Dossier) -> Iterator[tuple[Use, Owned]]:
    """An account stays a token's own after its bio has moved on to the next one."""
    for use in dossier.uses if dossier.was_named else ():
        if use.link and not use.depth and use.kind in ("account", "venue", "site"):
            yield use, (use.link.type, use.link.object)


def _tracking_ids(use: Use) -> list[str]:
    return (use.object.data.get("tracking_ids") or []) if use.kind == "site" and use.object else []
