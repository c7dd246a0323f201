"""An account's past: the handles that earlier tokens knew it by."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from tokentrail.model.objects import Account
from tokentrail.model.tokens import Link
from tokentrail.query.snapshot import LinkedItem, TokenSnapshot
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import LINKS


class FormerHandle(Struct, frozen=True):
    """A handle that the account had before the one under which this token linked it."""

    handle: str
    last_seen: datetime
    mints: list[str]
    """Earlier tokens that linked it under that handle."""


class HandleHistory:
    def __init__(self, links: dict[str, list[Link]]) -> None:
        self._links = links

    @classmethod
    async def read(cls, store: Store, uses: Iterable[LinkedItem]) -> "HandleHistory":
        renamed = {
            use.object.key for use in uses if isinstance(use.object, Account) and len(use.object.handles) > 1
        }
        links = defaultdict(list)
        where = {"object": OneOf(renamed), "type": "account"}
        for link in await store.find(LINKS, where) if renamed else ():
            links[link.object].append(link)
        return cls(links)

    def formers(self, snapshot: TokenSnapshot, use: LinkedItem) -> list[FormerHandle]:
        """The latest first."""
        account, link, token = use.object, use.link, snapshot.token
        if not isinstance(account, Account) or len(account.handles) < 2 or link is None:
            return []
        own = (link.handle or account.handle or "").lower()
        linked = link.observed_at if snapshot.view.observed(link) else snapshot.view.at
        intervals = {
            each.value.lower(): (each.value, each.first_seen)
            for each in account.handles
            if each.value.lower() != own and (linked is None or each.first_seen <= linked)
        }
        places: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        place = (token.launched_at or token.recorded_at, token.mint)
        for other in filter(None, map(snapshot.view.link, self._links.get(account.key, ()))):
            name, theirs = (other.handle or "").lower(), (other.launched_at or other.observed_at, other.mint)
            if name in intervals and not other.link_depth and other.mint != token.mint and theirs < place:
                places[name].append(theirs)
                intervals[name] = intervals[name][0], max(intervals[name][1], other.observed_at)
        formers = [
            FormerHandle(value, seen, list(dict.fromkeys(mint for _, mint in sorted(places[name]))))
            for name, (value, seen) in intervals.items()
        ]
        return sorted(formers, key=lambda each: (each.last_seen, each.handle), reverse=True)
