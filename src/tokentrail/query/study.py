"""A batch of tokens, each set against the rest of the store as of its own time."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from tokentrail.index.counts import Span
from tokentrail.index.users import Keys, ReuseStats, Users, Wanted, read_users
from tokentrail.index.uses import entry_place, launch_place
from tokentrail.query import words
from tokentrail.query.accounts import Former, Pasts
from tokentrail.query.dossier import Dossier, Files, Use
from tokentrail.query.related import Bond, Bonds, creator_of
from tokentrail.query.view import View
from tokentrail.store.base import Store

NAMED_AT_MOST = 10
"""Of the tokens behind one finding or group."""


class Placed(Struct, frozen=True):
    use: Use
    standing: ReuseStats | None
    formers: list[Former]
    own: bool


class Sharers(Struct, frozen=True):
    """The other tokens that have something."""

    count: int
    mints: list[str]
    """The first few."""


class Study(Struct, frozen=True):
    dossier: Dossier
    placed: list[Placed]
    creator: ReuseStats | None
    by_creator: Sharers | None
    bonds: list[Bond]
    images: dict[str, Sharers]
    """Those of its fingerprints that other tokens have."""


class Comparison:
    """What the rest of the store says of a batch of tokens. Ask about the tokens in the order of their times."""

    def __init__(self, users: dict[Keys, Users], bonds: Bonds, pasts: Pasts) -> None:
        self._users, self.bonds, self.pasts = users, bonds, pasts

    @classmethod
    async def read(
        cls,
        store: Store,
        dossiers: Sequence[Dossier],
        subjects: Callable[[Dossier], Iterable[Keys]],
        leading: int = NAMED_AT_MOST + 1,
    ) -> "Comparison":
        """`subjects` gives those whose users will be asked for. All the dossiers are on one basis."""
        latest = max(dossiers, key=lambda each: each.at).view if dossiers else View()
        times = min((each.at for each in dossiers), default=0), latest.ms
        wanted: dict[Keys, Wanted] = {}
        for dossier in dossiers:
            spans = _rank_spans(dossier)
            for keys in subjects(dossier):
                if keys in wanted:
                    wanted[keys].spans += spans
                else:
                    wanted[keys] = Wanted([*spans], leading)
        return cls(
            *await asyncio.gather(
                read_users(store, latest.basis, times, wanted),
                Bonds.read(store, latest, dossiers),
                Pasts.read(store, [use for each in dossiers for use in each.uses if not use.depth]),
            )
        )

    def users(self, dossier: Dossier, subject: Keys) -> Users:
        return self._users[subject].at(dossier.at)

    def stats(self, dossier: Dossier, subject: Keys) -> ReuseStats:
        return self._users[subject].at(dossier.at).stats(dossier.token.mint)

    def sharers(self, dossier: Dossier, subject: Keys) -> Sharers:
        users, mint = self.users(dossier, subject), dossier.token.mint
        others = [each.mint for each in users.listed(limit=NAMED_AT_MOST + 1) if each.mint != mint]
        return Sharers(users.stats(mint).effective - 1, others[:NAMED_AT_MOST])

    def study(self, dossier: Dossier) -> Study:
        token, owned = dossier.token, {id(use) for use in self.bonds.own(dossier)}
        placed = [
            Placed(
                use,
                self.stats(dossier, use.subject.keys) if use.subject.keys in self._users else None,
                [] if use.depth else self.pasts.formers(dossier, use),
                id(use) in owned,
            )
            for use in dossier.uses
        ]
        wallet = creator_of(token)
        images = {mark: self.sharers(dossier, (mark,)) for mark in token.fingerprints}
        return Study(
            dossier,
            placed,
            self.stats(dossier, wallet.keys) if wallet else None,
            self.sharers(dossier, wallet.keys) if wallet else None,
            self.bonds.of(dossier),
            {mark: sharers for mark, sharers in images.items() if sharers.count},
        )


def token_subjects(dossier: Dossier) -> list[Keys]:
    """What the token itself has, apart from its links."""
    wallet = creator_of(dossier.token)
    return [*([wallet.keys] if wallet else ()), *((mark,) for mark in dossier.token.fingerprints)]


def finding_subjects(dossier: Dossier) -> list[Keys]:
    """Those of which a finding can come. A borrowed post's author is none."""
    uses = [use for use in dossier.uses if use.named or use.kind == "post" or dossier.was_named]
    return [*token_subjects(dossier), *(use.subject.keys for use in uses)]


def _rank_spans(dossier: Dossier) -> list[Span]:
    """The seconds in which the token may rank: that of its launch, and those of the links that it added."""
    launch = launch_place(dossier.token)
    seconds = {
        launch[0] // 1000,
        *(entry_place(each, dossier.token, launch)[0] // 1000 for each in dossier.entries),
    }
    return [(1000 * second, 1000 * second + 1000) for second in seconds]


async def read_dossiers(store: Store, view: View, mints: Collection[str]) -> tuple[Files, list[Dossier]]:
    """In the order of the mints, those that the view holds."""
    files = await Files.read(store, view, mints)
    return files, [dossier for mint in mints if (dossier := files.dossier(mint, view))]


def label_of(use: Use) -> str:
    if use.kind == "site":
        return use.subject.key
    return words.label(use.object, use.entry.url if use.named else None, use.subject.key)
