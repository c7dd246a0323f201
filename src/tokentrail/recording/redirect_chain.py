"""The way that entries take from a link as it was typed to its destination."""

from datetime import datetime

from tokentrail.model.revision import revise
from tokentrail.model.route import Route
from tokentrail.model.tokens import Entry, Token
from tokentrail.model.working_state import Read
from tokentrail.recording.link_entries import routed_fields
from tokentrail.store.base import Store
from tokentrail.store.tables import ENTRIES


class RedirectChain:
    def __init__(self, token: Token, entries: list[Entry], route: Route) -> None:
        self.token = token
        self.route = self._start = route
        self.passed: set[str] = set()
        self.attempted = False
        self.earlier: Read | None = None
        self.last_tried_at = max((entry.tried_at for entry in entries if entry.tried_at), default=None)
        self._entries = entries
        self._moved_to: str | None = None
        self._writes = 0

    @property
    def declared_at(self) -> datetime:
        return min(entry.declared_at for entry in self._entries)

    @property
    def public_since(self) -> datetime | None:
        """The earliest time from which the token may have had the link."""
        is_added = all(entry.timing == "added" for entry in self._entries)
        return self.declared_at if is_added else self.token.launched_at

    def move(self, destination: Route, url: str) -> None:
        self.passed.add(self.route.target)
        self.route, self._moved_to = destination, url

    def turn_back(self) -> None:
        self.route, self._moved_to = self._start, None

    def rerouted(self, entry: Entry, now: datetime, observed_at: datetime) -> Entry:
        values = routed_fields(self.route)
        if self._moved_to:
            values["moved_to"] = self._moved_to
        if entry.target != self.route.target:
            values |= {"target_at": now, "origin": entry.origin or entry.target}
            if entry.target and not entry.origin:
                values["origin_domain"] = entry.domain
            # A short link's destination is set when it is made, unless that is younger than the link.
            # A site can be pointed elsewhere any day.
            is_younger = self._moved_to and self.route.is_younger(entry.declared_at, observed_at)
            if is_younger or any(":short:" not in target for target in self.passed):
                values["holds_from"] = observed_at
        return revise(entry, now, values, observed_at)

    async def entries_to_write(self, store: Store) -> list[Entry]:
        """After a conflict, those that no one else has tried meanwhile, as happens if our lock was lost."""
        self._writes += 1
        if self._writes == 1:
            return self._entries
        tried = {entry.id: entry.tried_at for entry in self._entries}
        stored = await store.find(ENTRIES, {"mint": self.token.mint})
        return [entry for entry in stored if entry.id in tried and entry.tried_at == tried[entry.id]]
