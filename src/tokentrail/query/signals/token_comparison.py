"""A batch of tokens, each set against the rest of the store as of its own time."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from tokentrail.index.as_of import AsOf
from tokentrail.index.key_counts import Span
from tokentrail.index.keys import image_keys, route_of
from tokentrail.index.token_uses import entry_place, launch_place
from tokentrail.index.users import Keys, ReuseStats, Users, Wanted, read_users
from tokentrail.model.objects import Content
from tokentrail.model.times import to_ms
from tokentrail.query import words
from tokentrail.query.answers import TrackRecord
from tokentrail.query.loaders import authors
from tokentrail.query.loaders.coverage_history import CoverageHistory, load_coverage
from tokentrail.query.loaders.snapshot import LinkedItem, SnapshotRows, TokenSnapshot
from tokentrail.query.signals import certainty
from tokentrail.query.signals.copycats import TickerSignals, ticker_signals, ticker_spans
from tokentrail.query.signals.handle_history import FormerHandle, HandleHistory
from tokentrail.query.signals.relations import MOST_LAUNCHES, Relation, Relations, creator_of, tracking_keys
from tokentrail.query.signals.track_records import (
    LATEST,
    NO_TOKENS,
    LaunchCount,
    Tally,
    TrackRecords,
    launch_count,
)
from tokentrail.store.base import Store

NAMED_AT_MOST = 10
"""Limit: the tokens that one finding or related group names beside the whole count. `who` lists them all."""
_FIRST_OF_WALLET: Keys = ()


class ItemSignals(Struct, frozen=True):
    use: LinkedItem
    stats: ReuseStats | None
    formers: list[FormerHandle]
    own: bool
    record: TrackRecord | None
    certain: bool = False
    first: ReuseStats | None = None
    """Those of the token that ranks first."""


class Sharers(Struct, frozen=True):
    """The other tokens that have something."""

    count: int
    mints: list[str]
    """The first few."""


class TokenSignals(Struct, frozen=True):
    snapshot: TokenSnapshot
    items: list[ItemSignals]
    creator: ReuseStats | None
    by_creator: Sharers | None
    creator_record: TrackRecord | None
    creator_launches: LaunchCount
    relations: list[Relation]
    images: dict[str, Sharers]
    """Those of its image's fingerprints and ids that other tokens have."""
    ticker: TickerSignals | None
    later_ids: set[str]
    """The shared tracking ids that its site showed after another token's did."""


class Wants:
    """Gathers which users must be read one by one for a batch of tokens."""

    def __init__(self, coverage: CoverageHistory, leading: int) -> None:
        self._coverage, self._leading = coverage, leading
        self.wanted: dict[Keys, Wanted] = {}

    def add(self, snapshot: TokenSnapshot, subjects: Iterable[Keys], with_records: Iterable[Keys]) -> None:
        wanted, spans = self.wanted, _rank_spans(snapshot)
        for keys in subjects:
            if keys in wanted:
                wanted[keys].spans += spans
            else:
                wanted[keys] = Wanted([*spans], self._leading)
        for keys in with_records:
            if keys in wanted:
                wanted[keys].earlier = LATEST
        for use in snapshot.uses:
            keys = use.subject.keys
            if keys in wanted and certainty.is_covered(self._coverage, snapshot.view, use.kind, use.born_at):
                wanted[keys].spans.append(certainty.UNRANKED)
                wanted.setdefault(certainty.UNREAD, Wanted([], leading=0, earlier=1)).spans += spans
                if use.kind != "post" and (claimed := claimed_of(use)):
                    wanted.setdefault(claimed, Wanted([], self._leading)).spans += spans

    def add_ticker(self, snapshot: TokenSnapshot) -> None:
        for keys, edges in ticker_spans(snapshot.token):
            self.wanted.setdefault(keys, Wanted([], 0)).spans += edges


class Comparison:
    """What the rest of the store says of a batch of tokens. Ask about the tokens in the order of their times."""

    def __init__(
        self,
        users: dict[Keys, Users],
        relations: Relations,
        handle_history: HandleHistory,
        coverage: CoverageHistory,
    ) -> None:
        self._coverage = coverage
        self._users, self.relations, self.handle_history = users, relations, handle_history
        self._tallies: dict[tuple[str, Keys], Tally] = {}

    @classmethod
    async def read(
        cls,
        store: Store,
        snapshots: Sequence[TokenSnapshot],
        subjects: Callable[[TokenSnapshot], Iterable[Keys]],
        coverage: CoverageHistory | None = None,
    ) -> "Comparison":
        """`subjects` gives those whose users will be asked for. All the snapshots are as of one time.

        Until `count_records` has had a token, its track records are empty.
        """
        view = snapshots[0].view if snapshots else AsOf()
        coverage = coverage or await load_coverage(store, view.asked_at or view.moment, view)
        wants = Wants(coverage, NAMED_AT_MOST + 1)
        for snapshot in snapshots:
            wants.add(snapshot, [*subjects(snapshot), *tracking_keys(snapshot)], _with_records(snapshot))
            wants.add_ticker(snapshot)
        return cls(
            *await asyncio.gather(
                read_users(store, view.basis, (view.ms, view.ms), wants.wanted),
                Relations.read(store, view, snapshots),
                HandleHistory().read(
                    store, [use for each in snapshots for use in each.uses if not use.depth]
                ),
            ),
            coverage,
        )

    async def count_records(self, store: Store, snapshots: Sequence[TokenSnapshot]) -> None:
        """Each wallet's first tokens are counted too, since any of them may hold a provider's count."""
        groups = {}
        for snapshot in snapshots:
            mint = snapshot.token.mint
            for keys in _with_records(snapshot):
                if keys in self._users and (earlier := self.earlier(snapshot, keys)):
                    groups[mint, keys] = snapshot.view, earlier
            wallet = None if snapshot.token.dev_seen_at else creator_of(snapshot.token)
            if wallet and wallet.keys in self._users and (first := self.sharers(snapshot, wallet.keys).mints):
                groups[mint, _FIRST_OF_WALLET] = snapshot.view, first
        tallies = await TrackRecords(store, self._coverage).tally([*groups.values()])
        self._tallies = dict(zip(groups, tallies, strict=True))

    def earlier(self, snapshot: TokenSnapshot, subject: Keys) -> list[str]:
        """The tokens that its track record covers."""
        return self._users[subject].earlier(snapshot.at, snapshot.token.mint, LATEST)

    def tally(self, snapshot: TokenSnapshot, subject: Keys) -> Tally:
        """Of the tokens before this one. It means nothing for a token without a rank."""
        return self._tallies.get((snapshot.token.mint, subject), NO_TOKENS)

    def creator_launches(self, snapshot: TokenSnapshot, wallet: Keys) -> LaunchCount:
        """The latest count that came with this token or with an earlier one of its wallet, else with a later one."""
        latest = max(launch_count(snapshot.token), self.tally(snapshot, wallet).launches)
        return latest or self.tally(snapshot, _FIRST_OF_WALLET).launches

    def _record(self, snapshot: TokenSnapshot, subject: Keys) -> TrackRecord | None:
        rank = self.stats(snapshot, subject).rank if subject in self._users else None
        return self.tally(snapshot, subject).record(rank - 1) if rank else None

    def users(self, snapshot: TokenSnapshot, subject: Keys) -> Users:
        return self._users[subject].at(snapshot.at)

    def stats(self, snapshot: TokenSnapshot, subject: Keys) -> ReuseStats:
        return self._users[subject].stats_at(snapshot.at, snapshot.token.mint)

    def count(self, snapshot: TokenSnapshot, subject: Keys) -> int:
        return self._users[subject].count_at(snapshot.at)

    def others(self, snapshot: TokenSnapshot, subject: Keys) -> int:
        return self._users[subject].others_at(snapshot.at, snapshot.token.mint)

    def is_certain(self, snapshot: TokenSnapshot, use: LinkedItem) -> bool:
        view, token = snapshot.view, snapshot.token
        if use.born_at is None or not certainty.is_covered(self._coverage, view, use.kind, use.born_at):
            return False
        users = self.users(snapshot, use.subject.keys)
        # A sighting or a first trade says only that it had launched by then.
        if token.launch_source not in ("chain", "creation") and users.stats(token.mint).rank != 1:
            return False
        claimed = self.users(snapshot, keys) if use.kind != "post" and (keys := claimed_of(use)) else None
        unread = self.users(snapshot, certainty.UNREAD)
        return certainty.is_certain(self._coverage, view, use.born_at, token.mint, users, unread, claimed)

    def _item(self, snapshot: TokenSnapshot, use: LinkedItem, *, own: bool) -> ItemSignals:
        formers = [] if use.depth else self.handle_history.formers(snapshot, use)
        if use.subject.keys not in self._users:
            return ItemSignals(use, None, formers, own, None)
        users = self.users(snapshot, use.subject.keys)
        stats = users.stats(snapshot.token.mint)
        first = users.stats(stats.first[1]) if stats.first else None
        return ItemSignals(
            use,
            stats,
            formers,
            own,
            self._record(snapshot, use.subject.keys),
            self.is_certain(snapshot, use),
            first,
        )

    def _showed_later(self, snapshot: TokenSnapshot, relation: Relation) -> bool:
        """An import may read the earliest token's site last. That site is later only if seen without the id."""
        if relation.shown_at is None or relation.use.link is None:
            return False
        seen_without = to_ms(relation.use.link.observed_at) < relation.shown_at
        stats = self.stats(snapshot, (relation.subject,))
        return seen_without or not (stats.rank == 1 or stats.tied_with_first)

    def sharers(self, snapshot: TokenSnapshot, subject: Keys) -> Sharers:
        users, mint = self.users(snapshot, subject), snapshot.token.mint
        others = [each.mint for each in users.listed(limit=NAMED_AT_MOST + 1) if each.mint != mint]
        return Sharers(users.stats(mint).effective - 1, others[:NAMED_AT_MOST])

    def ticker(self, snapshot: TokenSnapshot) -> TickerSignals | None:
        return ticker_signals(snapshot, self._users)

    def _images(self, snapshot: TokenSnapshot) -> dict[str, Sharers]:
        """A content id is left out where the image's bytes show the same tokens."""
        images: dict[str, Sharers] = {}
        for key in image_keys(snapshot.token):
            sharers = self.sharers(snapshot, (key,))
            exact = (each for mark, each in images.items() if mark.startswith("image:sha256:"))
            if sharers.count and not (key.startswith("image:ipfs:") and sharers in exact):
                images[key] = sharers
        return images

    def signals(self, snapshot: TokenSnapshot) -> TokenSignals:
        token, owned = snapshot.token, {id(use) for use in self.relations.own(snapshot)}
        items = [self._item(snapshot, use, own=id(use) in owned) for use in snapshot.uses]
        relations = self.relations.of(snapshot)
        wallet = creator_of(token)
        creator = self.stats(snapshot, wallet.keys) if wallet else None
        relates = creator is not None and creator.effective <= MOST_LAUNCHES
        return TokenSignals(
            snapshot,
            items,
            creator,
            self.sharers(snapshot, wallet.keys) if wallet and relates else None,
            self._record(snapshot, wallet.keys) if wallet else None,
            self.creator_launches(snapshot, wallet.keys) if wallet else (),
            relations,
            self._images(snapshot),
            self.ticker(snapshot),
            {each.subject for each in relations if self._showed_later(snapshot, each)},
        )


def token_subjects(snapshot: TokenSnapshot) -> list[Keys]:
    """What the token itself has, apart from its links."""
    wallet = creator_of(snapshot.token)
    return [*([wallet.keys] if wallet else ()), *((mark,) for mark in image_keys(snapshot.token))]


def finding_subjects(snapshot: TokenSnapshot) -> list[Keys]:
    """Those that a list shows, or of which a finding can come. A quoted post's author is none."""
    uses = [use for use in snapshot.uses if not use.depth or use.kind == "post"]
    return [*token_subjects(snapshot), *(use.subject.keys for use in uses)]


def _with_records(snapshot: TokenSnapshot) -> list[Keys]:
    wallet = creator_of(snapshot.token)
    return [*([wallet.keys] if wallet else ()), *(use.subject.keys for use in snapshot.uses)]


def _rank_spans(snapshot: TokenSnapshot) -> list[Span]:
    """The seconds in which the token may rank: that of its launch, and those of the links that it added."""
    launch = launch_place(snapshot.token)
    seconds = {launch[0] // 1000}
    for entry in snapshot.entries:
        seconds.add(entry_place(entry, snapshot.token, launch)[0] // 1000)
    for use in snapshot.uses:
        if use.redirected_at:
            seconds.add(use.redirected_at // 1000)
    return [(1000 * second, 1000 * second + 1000) for second in seconds]


async def read_snapshots(
    store: Store, view: AsOf, mints: Collection[str]
) -> tuple[SnapshotRows, list[TokenSnapshot]]:
    """In the order of the mints, those that the view holds."""
    stored_rows = await SnapshotRows.read(store, view, mints)
    return stored_rows, [snapshot for mint in mints if (snapshot := stored_rows.snapshot(mint, view))]


def label_of(use: LinkedItem) -> str:
    if use.kind == "site":
        return use.subject.key
    url = use.entry.url if use.named else None
    if use.kind == "post":
        url = authors.true_url(url or (use.object.url if use.object else None), use.author)
        return authors.post_label(url, use.author) if url else use.subject.key
    return words.label(use.object, url, use.subject.key)


def claimed_handle_of(use: LinkedItem) -> str | None:
    """An account's handle, or the handle in the URL of a post whose author is unknown."""
    if use.kind != "post":
        return authors.claimed_handle(use.kind, use.object, use.entry.url if use.named else None)
    if not use.named or (isinstance(use.object, Content) and (use.object.creator or use.object.venue)):
        return None
    route = route_of(use.entry.url)
    return route.handle if route else None


def claimed_of(use: LinkedItem) -> Keys:
    return authors.claimed_keys(use.entry.platform, claimed_handle_of(use))
