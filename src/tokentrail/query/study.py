"""A batch of tokens, each set against the rest of the store as of one time."""

from collections.abc import Sequence

from msgspec import Struct

from tokentrail.model.tokens import Token
from tokentrail.query import words
from tokentrail.query.accounts import Former, Pasts
from tokentrail.query.dossier import Dossier, Files, Use
from tokentrail.query.images import Sharers, read_sharers
from tokentrail.query.related import Bond, Bonds, creator_of
from tokentrail.query.reuse import Standings
from tokentrail.query.roster import Standing
from tokentrail.query.view import View
from tokentrail.store.base import Store


class Placed(Struct, frozen=True):
    use: Use
    standing: Standing | None
    formers: list[Former]
    own: bool


class Study(Struct, frozen=True):
    dossier: Dossier
    placed: list[Placed]
    creator: Standing | None
    bonds: list[Bond]
    images: dict[str, Sharers]
    """Those of its fingerprints that other tokens have."""


async def study(
    store: Store, standings: Standings, view: View, dossiers: Sequence[Dossier], *, in_full: bool
) -> list[Study]:
    """Unless `in_full`, reuse is counted only where a finding can come of it: not for a borrowed post's author."""
    bonds = await Bonds.read(store, view, dossiers)
    owned = {id(use) for dossier in dossiers for use in bonds.own(dossier)}
    uses = [use for dossier in dossiers for use in dossier.uses]
    counted = {
        id(use): use.subject for use in uses if in_full or use.named or use.kind == "post" or id(use) in owned
    }
    creators = [creator_of(dossier.token) for dossier in dossiers]
    await standings.load([*counted.values(), *filter(None, creators)])
    pasts = await Pasts.read(store, view, [use for use in uses if not use.depth])
    images = await read_sharers(store, view, [each.token for each in dossiers])
    studies = []
    for dossier, creator, sharing in zip(dossiers, creators, images, strict=True):
        token = dossier.token
        placed = [
            Placed(
                use,
                await standings.of(use.subject, token) if id(use) in counted else None,
                [] if use.depth else pasts.formers(dossier, use),
                id(use) in owned,
            )
            for use in dossier.uses
        ]
        by_creator = await standings.of(creator, token) if creator else None
        studies.append(Study(dossier, placed, by_creator, bonds.of(dossier), sharing))
    return studies


async def read_dossiers(store: Store, view: View, rows: Sequence[Token]) -> tuple[Files, list[Dossier]]:
    files = await Files.read(store, view, [row.mint for row in rows])
    return files, [dossier for row in rows if (dossier := files.dossier(row, view))]


def label_of(use: Use) -> str:
    if use.kind == "site":
        return use.subject.key
    return words.label(use.object, use.entry.url if use.named else None, use.subject.key)
