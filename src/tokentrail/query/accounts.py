"""An account's past: the handles that earlier tokens knew it by."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from tokentrail.model.objects import Account
from tokentrail.model.times import from_ms, to_ms
from tokentrail.query.dossier import Dossier, Use
from tokentrail.query.roster import start_of
from tokentrail.query.rosters import read_ties
from tokentrail.query.subjects import OBJECT
from tokentrail.query.view import View
from tokentrail.store.base import Store


class Former(Struct, frozen=True):
    """A handle that the account had before the one under which this token linked it."""

    handle: str
    last_seen: datetime
    mints: list[str]
    """Earlier tokens that linked it under that handle."""


class Pasts:
    def __init__(self, links: dict[str, list[tuple[Any, ...]]]) -> None:
        self._links = links

    @classmethod
    async def read(cls, store: Store, view: View, uses: Iterable[Use]) -> "Pasts":
        renamed = {
            use.object.key for use in uses if isinstance(use.object, Account) and len(use.object.handles) > 1
        }
        return cls(await read_ties(store, OBJECT["account"], renamed, view.basis, ["handle", "observed_at"]))

    def formers(self, dossier: Dossier, use: Use) -> list[Former]:
        """The latest first."""
        account, link, token = use.object, use.link, dossier.token
        if not isinstance(account, Account) or len(account.handles) < 2 or link is None:
            return []
        own = (link.handle or account.handle or "").lower()
        linked = link.observed_at if dossier.view.observed(link) else dossier.view.at
        spells = {
            each.value.lower(): (each.value, to_ms(each.first_seen))
            for each in account.handles
            if each.value.lower() != own and (linked is None or each.first_seen <= linked)
        }
        places: dict[str, list[tuple[int, str]]] = defaultdict(list)
        place = (to_ms(token.launched_at or token.recorded_at), token.mint)
        known, at = dossier.view.basis == "known", dossier.at
        for row in self._links.get(account.key, ()):
            _, mint, launched, learned, _, _, ended, depth, handle, observed = row
            name = (handle or "").lower()
            counts = start_of(row) <= at and not (ended and ended <= at) and (known or observed <= at)
            if name in spells and counts and not depth and mint != token.mint:
                dated = launched is not None and not (known and learned and learned > at)
                if (other := (launched if dated else observed, mint)) < place:
                    places[name].append(other)
                    spells[name] = spells[name][0], max(spells[name][1], observed)
        formers = [
            Former(value, from_ms(seen), list(dict.fromkeys(mint for _, mint in sorted(places[name]))))
            for name, (value, seen) in spells.items()
        ]
        return sorted(formers, key=lambda each: (each.last_seen, each.handle), reverse=True)
