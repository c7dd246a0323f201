"""An account's past: the handles that earlier tokens knew it by."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter
from typing import Self

from msgspec import Struct

from tokentrail.index.as_of import AsOf, change_times
from tokentrail.model.objects import Account
from tokentrail.model.tokens import Link
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import LINKS


class FormerHandle(Struct, frozen=True):
    """A handle that the account had before the one under which this token linked it."""

    handle: str
    last_seen: datetime
    mints: list[str]
    """Earlier tokens that linked it under that handle."""


_Linked = tuple[datetime, str, datetime]
"""A token's launch and mint, and when the account was read for it."""


class _UnderHandle:
    """The links to an account that have ever borne one handle."""

    def __init__(self, handle: str, links: list[Link]) -> None:
        self._handle, self._links = handle, links
        times = [link.observed_at for link in links]
        for link in links:
            times += filter(None, (*change_times(link, "known"), *change_times(link, "reconstructed")))
        self._settled_at = max(times)
        self._settled = self._as_of(AsOf())

    def at(self, view: AsOf) -> list[_Linked]:
        """In launch order."""
        return self._settled if view.at is None or view.at >= self._settled_at else self._as_of(view)

    def _as_of(self, view: AsOf) -> list[_Linked]:
        return sorted(
            (link.launched_at or link.observed_at, link.mint, link.observed_at)
            for link in filter(None, map(view.link, self._links))
            if not link.link_depth and (link.handle or "").lower() == self._handle
        )


class HandleHistory:
    def __init__(self) -> None:
        self._accounts: dict[str, dict[str, _UnderHandle]] = {}

    async def read(self, store: Store, uses: Iterable[LinkedItem]) -> Self:
        """Adds those of the accounts that have been renamed, unless it has them."""
        renamed = {
            use.object.key for use in uses if isinstance(use.object, Account) and len(use.object.handles) > 1
        }.difference(self._accounts)
        links = defaultdict(list)
        for link in await store.find(LINKS, {"object": OneOf(renamed), "type": "account"}) if renamed else ():
            handles = {link.handle, *(each.was.get("handle") for each in link.revisions)}
            for handle in {each.lower() for each in handles if each}:
                links[link.object, handle].append(link)
        self._accounts |= {key: {} for key in renamed}
        for (key, handle), found in links.items():
            self._accounts[key][handle] = _UnderHandle(handle, found)
        return self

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
        place, formers = (token.launched_at or token.recorded_at, token.mint), []
        for name, (value, first_seen) in intervals.items():
            under = self._accounts.get(account.key, {}).get(name)
            others = under.at(snapshot.view) if under else []
            earlier = [each for each in others[: bisect_left(others, place)] if each[1] != token.mint]
            last_seen = max([first_seen, *map(itemgetter(2), earlier)])
            formers.append(FormerHandle(value, last_seen, [*dict.fromkeys(map(itemgetter(1), earlier))]))
        return sorted(formers, key=lambda each: (each.last_seen, each.handle), reverse=True)
