"""The values of the feature columns for a batch of tokens. Their order is that of `columns`."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import Any

import pyarrow as pa
from msgspec import Struct

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.keys import image_id_key
from tokentrail.index.users import Keys, ReuseStats
from tokentrail.index.users_cache import UsersCache
from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Account
from tokentrail.model.roles import Role
from tokentrail.model.status import Status
from tokentrail.model.times import to_ms
from tokentrail.platforms.role_registry import role_value
from tokentrail.query.features import columns
from tokentrail.query.loaders.coverage_history import CoverageHistory
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot, is_home_page, moment_in
from tokentrail.query.loaders.trade_demand import demand_of, read_flows
from tokentrail.query.signals.domain_names import name_in_domain
from tokentrail.query.signals.findings import OLD_DOMAIN, age_at_launch, mismatch_of, seconds_behind
from tokentrail.query.signals.handle_history import HandleHistory
from tokentrail.query.signals.mentions import PostsRead, mentions_of
from tokentrail.query.signals.metric_ranks import Ranks, token_age
from tokentrail.query.signals.relations import Relations, creator_of
from tokentrail.query.signals.token_comparison import Comparison, Wants, claimed_handle_of, claimed_of
from tokentrail.query.signals.track_records import MOST_CACHED, NO_TOKENS, Tally, TrackRecords, launch_count
from tokentrail.store.base import Store

Values = tuple[Any, ...]

_STATUS_COLUMN = {
    Status.OK: 0,
    Status.PENDING: 1,
    Status.NOT_FOUND: 2,
    Status.SUSPENDED: 2,
    Status.BLOCKED: 3,
    Status.ERROR: 4,
    Status.EXHAUSTED: 4,
    Status.INVALID: 4,
    Status.SKIPPED_PAID: 5,
    Status.UNSUPPORTED: 6,
    Status.UNPARSEABLE: 7,
}
_NO_FLOW = (0, None, None, 0, False)
_EMPTY_RECORD = NO_TOKENS[:4]
_RECORD_OF = {kind: f"{kind}_record" for kind in columns.PARTICULAR}
_COUNTS_OF = {kind: f"{kind}_counts" for kind in columns.COUNTS}
"""Apart, since their percentiles may have to be worked out first."""
_GROUPS = {
    "listing": columns.LISTING,
    "creator": columns.CREATOR,
    "creator_record": columns.CREATOR_RECORD,
    "shared": columns.SHARED,
    "ticker": columns.TICKER,
    "demand": columns.DEMAND,
    **{
        kind: [
            each
            for each in columns.of_kind(kind)
            if each not in (*columns.record_of(kind), *columns.COUNTS.get(kind, ()))
        ]
        for kind in columns.PARTICULAR
    },
    **{name: columns.record_of(kind) for kind, name in _RECORD_OF.items()},
    **{name: columns.COUNTS[kind] for kind, name in _COUNTS_OF.items()},
}
_SITE_DATA = ("is_news", "has_tracking", "has_token_tool", "tech_count")
_OLD_SECONDS = OLD_DOMAIN.total_seconds()


class Block:
    """Some neighbouring columns, which only some rows fill. Arrow adds the nulls, far faster than Python.

    Times are Unix milliseconds, which Arrow takes faster than datetimes.
    """

    def __init__(self, names: Sequence[columns.Column], size: int) -> None:
        self.names = [column.name for column in names]
        self.rows: list[Values] = []
        self.places: list[int | None] = [None] * size

    def put(self, place: int, values: Values) -> None:
        self.places[place] = len(self.rows)
        self.rows.append(values)

    def arrays(self, schema: Any) -> dict[str, Any]:
        if not self.rows:
            return {}
        fields = pa.struct([schema.field(name) for name in self.names])
        rows = pa.array(self.rows, fields).take(pa.array(self.places, pa.int32()))
        return dict(zip(self.names, rows.flatten(), strict=True))


class _Row(Struct, gc=False):
    """A token, with the subjects that its wanted columns are about."""

    place: int
    snapshot: TokenSnapshot
    wallet: Keys
    image_id: str | None
    links: list[tuple[LinkedItem, Keys, Keys]]
    """Each with the keys of the tokens that mention it, and of those that claim its handle."""


class FeatureValues:
    """Computes one batch after another at one horizon, and only the groups of columns that are wanted."""

    def __init__(
        self,
        store: Store,
        ranks: Ranks,
        coverage: CoverageHistory,
        basis: Basis,
        only: Collection[str] | None,
        memory_share: float,
    ) -> None:
        self._store, self._ranks, self._coverage = store, ranks, coverage
        self._users, self._posts = UsersCache(store, basis), PostsRead(store)
        self._handles = HandleHistory()
        self._records = TrackRecords(store, coverage, int(MOST_CACHED * memory_share))
        self._groups = {
            name: group
            for name, group in _GROUPS.items()
            if only is None or any(each.name in only for each in group)
        }
        self._with_wallet = "creator" in self._groups or "creator_record" in self._groups
        self._kinds = {
            kind
            for kind in columns.PARTICULAR
            if self._groups.keys() & {kind, _RECORD_OF[kind], _COUNTS_OF.get(kind)}
        }

    def end_sweep(self) -> None:
        self._users.clear()
        self._handles = HandleHistory()

    async def blocks(self, snapshots: dict[int, TokenSnapshot], size: int, ahead: int) -> list[Block]:
        """The snapshots come by their places, in the order of their times."""
        if not snapshots:
            return []
        rows = [self._row(place, snapshot) for place, snapshot in snapshots.items()]
        blocks = await self._blocks(rows, size, ahead)
        if self._users.is_behind():
            self.end_sweep()
            blocks = await self._blocks(rows, size, ahead)
        return blocks

    def _row(self, place: int, snapshot: TokenSnapshot) -> _Row:
        """Of several links of one kind, the first stands for the token. What it names goes before authors."""
        wallet = creator_of(snapshot.token) if self._with_wallet else None
        image_id = image_id_key(snapshot.token.image) if "shared" in self._groups else None
        links = {}
        for use in snapshot.uses:
            if not use.depth and use.kind not in links and use.kind in self._kinds:
                links[use.kind] = use, mentions_of(use), claimed_of(use)
        return _Row(place, snapshot, wallet.keys if wallet else (), image_id, [*links.values()])

    async def _read(self, rows: list[_Row], ahead: int) -> None:
        store, groups, wants = self._store, self._groups, Wants(self._coverage, leading=1)
        for row in rows:
            snapshot = row.snapshot
            subjects = [row.wallet] if row.wallet else []
            with_records = [*subjects] if "creator_record" in groups else []
            if "shared" in groups:
                subjects += zip(snapshot.token.fingerprints)
                if row.image_id:
                    subjects.append((row.image_id,))
            for use, mentions, claimed in row.links:
                subjects += filter(None, (use.subject.keys, mentions, claimed))
                if _RECORD_OF[use.kind] in groups:
                    with_records.append(use.subject.keys)
            wants.add(snapshot, subjects, with_records)
            if "ticker" in groups:
                wants.add_ticker(snapshot)
        snapshots, first, last = [row.snapshot for row in rows], rows[0].snapshot, rows[-1].snapshot
        users, relations, handles, self._flows = await asyncio.gather(
            self._users.read((first.at, last.at), wants.wanted, ahead),
            Relations.read(store, last.view, snapshots if "shared" in groups else ()),
            self._handles.read(store, [use for row in rows for use, _, _ in row.links]),
            read_flows(store, last.view, [each.token.mint for each in snapshots if "demand" in groups]),
        )
        self._others = Comparison(users, relations, handles, self._coverage)

    async def _blocks(self, rows: list[_Row], size: int, ahead: int) -> list[Block]:
        """One pass, since a subject's users are quick to move forward in time and slow to move back."""
        await self._read(rows, ahead)
        blocks = {name: Block(group, size) for name, group in self._groups.items()}
        own = [(blocks[name], values) for name, values in self._own_values().items() if name in blocks]
        others, creator, creator_record = self._others, blocks.get("creator"), blocks.get("creator_record")
        groups: list[tuple[AsOf, list[str]]] = []
        waiting: list[tuple[Block, _Row]] = []

        def record(block: Block, row: _Row, subject: Keys, stats: ReuseStats) -> None:
            if stats.rank != 1 and (earlier := others.earlier(row.snapshot, subject)):
                groups.append((row.snapshot.view, earlier))
                waiting.append((block, row))
            elif block is creator_record:
                block.put(row.place, _creator_record(row.snapshot, NO_TOKENS if stats.rank else None))
            elif stats.rank:
                block.put(row.place, _EMPTY_RECORD)

        for row in rows:
            place, snapshot = row.place, row.snapshot
            for block, values in own:
                block.put(place, values(row))
            if row.wallet:
                stats = others.stats(snapshot, row.wallet)
                if creator:
                    creator.put(place, (stats.effective - 1, stats.rank))
                if creator_record:
                    record(creator_record, row, row.wallet, stats)
            for use, mentions, claimed in row.links:
                kind, stats = use.kind, others.stats(snapshot, use.subject.keys)
                if kind in blocks:
                    particular = await self._particular(snapshot, use, mentions, claimed)
                    blocks[kind].put(place, (*self._linked(snapshot, use, stats), *particular))
                if counts := blocks.get(_COUNTS_OF.get(kind, "")):
                    counts.put(place, await self._counts(snapshot, use, columns.ROLES[kind]))
                if _RECORD_OF[kind] in blocks:
                    record(blocks[_RECORD_OF[kind]], row, use.subject.keys, stats)
        for (block, row), tally in zip(waiting, await self._records.tally(groups, ahead), strict=True):
            block.put(
                row.place, _creator_record(row.snapshot, tally) if block is creator_record else tally[:4]
            )
        return [*blocks.values()]

    def _own_values(self) -> dict[str, Callable[[_Row], Values]]:
        return {"listing": _listing, "shared": self._shared, "ticker": self._ticker, "demand": self._demand}

    def _shared(self, row: _Row) -> Values:
        snapshot, others = row.snapshot, self._others
        related = same = similar = None
        if snapshot.was_named and others.relations.own(snapshot):
            related = len({mint for relation in others.relations.of(snapshot) for mint in relation.mints})
        for mark in snapshot.token.fingerprints:
            count = others.others(snapshot, (mark,))
            same, similar = (count, similar) if mark.startswith("image:sha256:") else (same, count)
        return related, same, similar, others.others(snapshot, (row.image_id,)) if row.image_id else None

    def _ticker(self, row: _Row) -> Values:
        ticker = self._others.ticker(row.snapshot)
        return (ticker.in_day, ticker.earlier, ticker.lookalike) if ticker else (None, None, None)

    def _demand(self, row: _Row) -> Values:
        if (flows := self._flows.get(row.snapshot.token.mint)) is None:
            return _NO_FLOW
        demand = demand_of(flows, row.snapshot.at)
        return demand.events, demand.cumm_buy_usd, demand.cumm_sell_usd, demand.incomplete, demand.approximate

    def _linked(self, snapshot: TokenSnapshot, use: LinkedItem, stats: ReuseStats) -> Values:
        token, subject = snapshot.token, use.subject
        ownership = use.ownership
        if ownership is None and use.kind in columns.ROLES and use.link and use.link.status is Status.OK:
            ownership = Ownership.NONE
        gone = use.gone_at and token.launched_at and (use.gone_at - token.launched_at).total_seconds()
        return (
            subject.key,
            use.entry.platform,
            use.status,
            subject.level,
            stats.direct,
            stats.effective,
            stats.rank,
            self._others.is_certain(snapshot, use),
            stats.tied,
            stats.tied_with_first,
            stats.added,
            stats.first and stats.first[1],
            seconds_behind(stats),
            age_at_launch(token, use.born_at),
            ownership,
            gone,
        )

    async def _counts(self, snapshot: TokenSnapshot, use: LinkedItem, roles: tuple[Role, ...]) -> Values:
        link, launched_at, at = use.link, snapshot.token.launched_at, snapshot.view.at
        if link is None or not link.metrics or launched_at is None or at is None:
            return (None,) * (2 * len(roles) + 2)
        cohorts = await self._ranks.cohorts(link.platform, at)
        age = token_age(link.observed_at, launched_at)
        values: list[Any] = [(link.observed_at - launched_at).total_seconds()]
        for role in roles:
            value = role_value(link.platform, role, link.metrics)
            values += (
                value,
                cohorts.percentile(link.type, role, age, value) if cohorts and value is not None else None,
            )
        return *values, cohorts and cohorts.cutoff_ms

    async def _particular(
        self, snapshot: TokenSnapshot, use: LinkedItem, mentioning: Keys, claiming: Keys
    ) -> Values:
        found, others = use.object, self._others
        data = found.data if found else {}
        claimed = others.count(snapshot, claiming) if claiming else None
        if use.kind == "post":
            depths = [each.link_depth for each in snapshot.links if each.target == use.entry.target]
            depth = max(depths) if found and (len(depths) > 1 or not found.stub) else None
            mismatch = bool(mismatch_of(snapshot, use)) if getattr(use.author, "handle", None) else None
            noted = "community_note" in data or None
            return depth, noted, mismatch, use.impossible, claimed_handle_of(use), claimed
        if use.kind == "account":
            mentions = None
            if mentioning:
                count = others.count(snapshot, mentioning)
                mentions = await self._posts.mentions(snapshot.view, use.entry.platform, count)
            renamed = age_at_launch(snapshot.token, moment_in(data, "last_renamed_at"))
            said = mentions, claimed, data.get("rename_count"), renamed, data.get("based_in")
            if not isinstance(found, Account) or not found.handles:
                return use.named, None, None, None, *said
            earlier = {mint for each in others.handle_history.formers(snapshot, use) for mint in each.mints}
            return use.named, found.handle, len(found.handles), len(earlier), *said
        if use.kind == "site":
            age = age_at_launch(snapshot.token, use.born_at)
            certificate = age_at_launch(snapshot.token, moment_in(data, "cert_valid_from"))
            old = None if age is None else age > _OLD_SECONDS
            address = is_home_page(use.entry), name_in_domain(snapshot.token, use.subject.key)
            return *address, data.get("pattern"), old, certificate, *map(data.get, _SITE_DATA)
        if use.kind == "page":
            return use.entry.source_type, data.get("pattern")
        return (use.named, claimed) if use.kind == "venue" else ()


def _creator_record(snapshot: TokenSnapshot, tally: Tally | None) -> Values:
    """Jupiter's count is the latest that came with this token or with an earlier one of its wallet."""
    token, record = snapshot.token, tally[:4] if tally else (None,) * 4
    launches = max(launch_count(token), tally.launches if tally else ())
    if not (launches and token.launched_at):
        return *record, None, None, None
    seen, tokens, graduated = launches
    return *record, tokens, graduated if graduated >= 0 else None, (seen - to_ms(token.launched_at)) / 1000


def _listing(row: _Row) -> Values:
    snapshot = row.snapshot
    token, at = snapshot.token, snapshot.view.at
    lag = None
    if at and token.launched_at and token.recorded_at <= at:
        lag = (token.recorded_at - token.launched_at).total_seconds()
    own = token.name, token.symbol, token.creator, lag, snapshot.metadata
    if not snapshot.links_known:
        return *own, *[None] * 11
    links = {entry.target or entry.raw: entry for entry in snapshot.entries}
    counts = [0] * 9
    platforms = set()
    for entry in links.values():
        counts[_STATUS_COLUMN[entry.status]] += 1
        if entry.removed_at:
            counts[8] += 1
        if entry.platform:
            platforms.add(entry.platform)
    return *own, len(links), *counts, ",".join(sorted(platforms))
