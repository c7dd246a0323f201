"""One row of signals for each token, as of its launch plus a horizon. The order of values is that of `columns`."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.counts import Span
from tokentrail.index.keys import ALL_TOKENS, image_id_key
from tokentrail.index.users import Keys, read_in_order
from tokentrail.index.uses import launch_place
from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Account
from tokentrail.model.roles import Role
from tokentrail.model.status import Status
from tokentrail.model.times import MILLISECOND, from_ms, to_ms
from tokentrail.model.uses import NEVER
from tokentrail.platforms.roles import role_value
from tokentrail.query import columns, lean
from tokentrail.query.demand import demand_of, read_flows
from tokentrail.query.domains import name_in_domain
from tokentrail.query.expression import Expression
from tokentrail.query.findings import OLD_DOMAIN, age_at_launch, mismatch_of, seconds_behind
from tokentrail.query.horizon import launch_as_known
from tokentrail.query.mentions import PostsRead, mentions_of
from tokentrail.query.ranks import RULE_VERSION, Ranks, token_age
from tokentrail.query.relations import creator_of
from tokentrail.query.row_views import UNDATED_LINKS
from tokentrail.query.signals import Comparison, claimed_handle_of, claimed_of, token_subjects
from tokentrail.query.snapshot import LinkedItem, SnapshotRows, TokenSnapshot, is_home_page, moment_in
from tokentrail.query.track_records import TrackRecords
from tokentrail.query.words import counted
from tokentrail.store.base import Store

Values = tuple[Any, ...]

_BATCH = 3000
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
_ROLES = {"post": columns.POST_ROLES, "account": columns.AUDIENCE, "venue": columns.AUDIENCE}
_NO_FLOW = (0, None, None, 0, False)
_NO_RECORD = (None,) * 4
_NO_LAUNCHES: Values = (None,) * 3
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

    def arrays(self, schema: Any) -> list[Any]:
        fields = pa.struct([schema.field(name) for name in self.names])
        rows = pa.array(self.rows, fields).take(pa.array(self.places, pa.int32()))
        arrays: list[Any] = rows.flatten()
        return arrays


class Features:
    def __init__(
        self,
        store: Store,
        ranks: Ranks,
        *,
        horizon: timedelta | list[timedelta] | None,
        basis: Basis,
        view: AsOf,
        launched: Span,
        until: datetime,
        where: Expression | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        """`view` and `launched` say which tokens there are. No row is as of a time later than `until`, and with
        no horizon each is as of then. With `only`, columns other than those may be left null."""
        horizons: Sequence[timedelta | None] = horizon if isinstance(horizon, list) else [horizon]
        self._store, self._horizons, self._basis = store, horizons, basis
        self._view, self._launched, self._until, self._where = view, launched, until, where
        self._rows = _Rows(store, ranks, only, TrackRecords(store, view.asked_at or until))
        seconds = ",".join(f"{each.total_seconds():.3f}" for each in horizons if each is not None)
        self.schema = columns.arrow_schema(
            horizon_seconds=seconds, basis=basis, rank_rule_version=str(RULE_VERSION)
        )
        self._undated_links = self._unrecorded = 0

    def note(self) -> str | None:
        """After the last batch: why many rows may be empty."""
        if self._undated_links:
            count = counted(self._undated_links, "token")
            return (
                f"{count} came with links that date from after the horizon, and count none. {UNDATED_LINKS}"
            )
        if self._unrecorded:
            return f"{counted(self._unrecorded, 'token')} had not been recorded by the horizon: those rows are null."
        return None

    async def batches(self) -> AsyncIterator[Any]:
        """Arrow record batches, in launch order. With no range, tokens without a launch time come last."""
        start, end = self._launched
        while users := await read_in_order(self._store, self._view, ALL_TOKENS, (start, end), _BATCH):
            for first in range(0, len(users), 2 * _BATCH):
                yield await self._batch([(each[0], each[3]) for each in users[first : first + 2 * _BATCH]])
            start = users[-1].ranked_at + 1

    async def of(self, mints: Collection[str]) -> Any:
        """One batch, for those of these tokens that the view holds."""
        stored = await self._store.get_many(lean.TABLES.tokens, mints)
        tokens = filter(None, map(self._view.token, stored.values()))
        return await self._batch(sorted((launch_place(each)[0], each.mint) for each in tokens))

    async def _batch(self, launches: Sequence[tuple[int, str]]) -> Any:
        """A token's rows are neighbours, in the order of the horizons."""
        mints = [mint for launched, mint in launches if launched < NEVER]
        stored_rows = await SnapshotRows.read(self._store, AsOf(self._until, self._basis), mints, lean.TABLES)
        batch, *more = [await self._at(each, launches, stored_rows) for each in self._horizons]
        if more:
            size = len(launches)
            order = [each * size + place for place in range(size) for each in range(len(self._horizons))]
            batch = pa.concat_batches([batch, *more]).take(pa.array(order, pa.int32()))
        return batch.filter(self._where.matches(batch)) if self._where else batch

    async def _at(
        self, after: timedelta | None, launches: Sequence[tuple[int, str]], stored_rows: SnapshotRows
    ) -> Any:
        size, basis, until = len(launches), self._basis, to_ms(self._until)
        horizon, seconds = (NEVER, None) if after is None else (after // MILLISECOND, after.total_seconds())
        head, is_first = Block(columns.TOKEN, size), after == self._horizons[0]
        snapshots: dict[int, TokenSnapshot] = {}
        for place, (launched, mint) in enumerate(launches):
            if launched == NEVER:
                head.put(place, (mint, None, None, basis, seconds, None, True))
                continue
            if (row := stored_rows.tokens.get(mint)) and row.slot and row.launch_source != "chain":
                # The index drops the milliseconds of a launch whose slot it knows.
                held = self._view.token(row)
                launched = to_ms(held.launched_at) if held and held.launched_at else launched
            token = stored_rows.tokens.get(mint) if basis == "known" else None
            then = launch_as_known(token, horizon, until) if token and token.revisions else launched
            launched = launched if then is None else then
            at = min(launched + horizon, until)
            snapshot = None if then is None else stored_rows.snapshot(mint, AsOf(from_ms(at), basis))
            if snapshot and snapshot.token.launched_at:
                snapshots[place] = snapshot
                if not snapshot.entries and mint in stored_rows.entries:
                    recorded_at = snapshot.token.recorded_at
                    self._undated_links += is_first and any(
                        each.recorded_at == recorded_at for each in stored_rows.entries[mint]
                    )
            else:
                self._unrecorded += is_first
            head.put(
                place, (mint, launched, at, basis, seconds, at == launched + horizon, place in snapshots)
            )
        # A corrected launch time can put a token out of the order in which they must be compared.
        snapshots = dict(sorted(snapshots.items(), key=lambda each: each[1].at))
        latest = next(reversed(snapshots.values())).view if snapshots else AsOf(self._until, basis)
        blocks = [head, *await self._rows.blocks(latest, snapshots, size)]
        arrays = [array for block in blocks for array in block.arrays(self.schema)]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


class _Rows:
    """The signals of one batch after another."""

    def __init__(
        self, store: Store, ranks: Ranks, only: Collection[str] | None, records: TrackRecords
    ) -> None:
        self._store, self._ranks, self._records = store, ranks, records

        def wanted(block: Sequence[columns.Column]) -> bool:
            return only is None or any(each.name in only for each in block)

        self._own = wanted(columns.OWN)
        self._kinds = {kind for kind in columns.PARTICULAR if wanted(columns.of_kind(kind))}
        self._posts = PostsRead(store)

    async def blocks(self, latest: AsOf, snapshots: dict[int, TokenSnapshot], size: int) -> list[Block]:
        store, every = self._store, list(snapshots.values())
        self._others, self._flows = await asyncio.gather(
            Comparison.read(store, every, self._subjects, leading=1, records=self._records),
            read_flows(store, latest, [each.token.mint for each in every if self._own]),
        )
        own = Block(columns.OWN, size)
        kinds = {kind: Block(columns.of_kind(kind), size) for kind in columns.PARTICULAR}
        for place, snapshot in snapshots.items():
            if self._own:
                wallet = self._wallet(snapshot)
                own.put(
                    place, (*_listing(snapshot), *wallet, *self._shared(snapshot), *self._demand(snapshot))
                )
            for kind, use in self._chosen(snapshot).items():
                looks = await self._looks(snapshot, use, _ROLES[kind]) if kind in _ROLES else ()
                values = (*self._linked(snapshot, use), *looks, *await self._particular(snapshot, use))
                kinds[kind].put(place, values)
        return [own, *kinds.values()]

    def _wallet(self, snapshot: TokenSnapshot) -> Values:
        creator, launched_at = creator_of(snapshot.token), snapshot.token.launched_at
        if creator is None or launched_at is None:
            return (None,) * 9
        stats, said = self._others.stats(snapshot, creator.keys), _NO_LAUNCHES
        if launches := self._others.creator_launches(snapshot, creator.keys):
            seen, tokens, graduated = launches
            said = tokens, graduated if graduated >= 0 else None, (seen - to_ms(launched_at)) / 1000
        record = self._others.tally(snapshot, creator.keys)[:4] if stats.rank else _NO_RECORD
        return stats.effective - 1, stats.rank, *record, *said

    def _shared(self, snapshot: TokenSnapshot) -> Values:
        related = same = similar = None
        if snapshot.was_named and self._others.relations.own(snapshot):
            related = len(
                {mint for relation in self._others.relations.of(snapshot) for mint in relation.mints}
            )
        for mark in snapshot.token.fingerprints:
            others = self._others.stats(snapshot, (mark,)).effective - 1
            same, similar = (others, similar) if mark.startswith("image:sha256:") else (same, others)
        image_id, ticker = image_id_key(snapshot.token.image), self._others.ticker(snapshot)
        by_id = self._others.stats(snapshot, (image_id,)).effective - 1 if image_id else None
        by_ticker = (ticker.in_day, ticker.earlier, ticker.lookalike) if ticker else (None, None, None)
        return related, same, similar, by_id, *by_ticker

    def _demand(self, snapshot: TokenSnapshot) -> Values:
        if snapshot.token.mint not in self._flows:
            return _NO_FLOW
        demand = demand_of(self._flows[snapshot.token.mint], snapshot.at)
        return demand.events, demand.cumm_buy_usd, demand.cumm_sell_usd, demand.incomplete, demand.approximate

    def _linked(self, snapshot: TokenSnapshot, use: LinkedItem) -> Values:
        token, subject = snapshot.token, use.subject
        stats = self._others.stats(snapshot, subject.keys)
        ownership = use.ownership
        if ownership is None and use.kind in _ROLES and use.link and use.link.status is Status.OK:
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
            *(self._others.tally(snapshot, subject.keys)[:4] if stats.rank else _NO_RECORD),
        )

    async def _looks(self, snapshot: TokenSnapshot, use: LinkedItem, roles: tuple[Role, ...]) -> list[Any]:
        link, launched_at, at = use.link, snapshot.token.launched_at, snapshot.view.at
        if link is None or not link.metrics or launched_at is None or at is None:
            return [None] * (2 * len(roles) + 2)
        cohorts = await self._ranks.cohorts(link.platform, at)
        age = token_age(link.observed_at, launched_at)
        values: list[Any] = [(link.observed_at - launched_at).total_seconds()]
        for role in roles:
            value = role_value(link.platform, role, link.metrics)
            values += (
                value,
                cohorts.percentile(link.type, role, age, value) if cohorts and value is not None else None,
            )
        values.append(cohorts and cohorts.cutoff_ms)
        return values

    async def _particular(self, snapshot: TokenSnapshot, use: LinkedItem) -> Values:
        found = use.object
        data = found.data if found else {}
        if use.kind == "post":
            depths = [each.link_depth for each in snapshot.links if each.target == use.entry.target]
            depth = max(depths) if found and (len(depths) > 1 or not found.stub) else None
            mismatch = bool(mismatch_of(snapshot, use)) if getattr(use.author, "handle", None) else None
            return (
                depth,
                "community_note" in data or None,
                mismatch,
                use.impossible,
                claimed_handle_of(use),
                self._claimed(snapshot, use),
            )
        if use.kind == "account":
            mentions = None
            if spoken := mentions_of(use):
                _, count = self._others.users(snapshot, spoken).counts()
                mentions = await self._posts.mentions(snapshot.view, use.entry.platform, count)
            renamed = age_at_launch(snapshot.token, moment_in(data, "last_renamed_at"))
            said = data.get("rename_count"), renamed, data.get("based_in")
            if not isinstance(found, Account) or not found.handles:
                return use.named, None, None, None, mentions, self._claimed(snapshot, use), *said
            earlier = {
                mint for former in self._others.handle_history.formers(snapshot, use) for mint in former.mints
            }
            return (
                use.named,
                found.handle,
                len(found.handles),
                len(earlier),
                mentions,
                self._claimed(snapshot, use),
                *said,
            )
        if use.kind == "site":
            age = age_at_launch(snapshot.token, use.born_at)
            certificate = age_at_launch(snapshot.token, moment_in(data, "cert_valid_from"))
            old = None if age is None else age > _OLD_SECONDS
            address = is_home_page(use.entry), name_in_domain(snapshot.token, use.subject.key)
            return *address, data.get("pattern"), old, certificate, *map(data.get, _SITE_DATA)
        if use.kind == "page":
            return use.entry.source_type, data.get("pattern")
        return (use.named, self._claimed(snapshot, use)) if use.kind == "venue" else ()

    def _claimed(self, snapshot: TokenSnapshot, use: LinkedItem) -> int | None:
        return self._others.users(snapshot, keys).counts()[1] if (keys := claimed_of(use)) else None

    def _chosen(self, snapshot: TokenSnapshot) -> dict[str, LinkedItem]:
        """Of several of one kind, the first stands for the token: what it names goes before authors and places."""
        return {use.kind: use for use in reversed(snapshot.uses) if not use.depth and use.kind in self._kinds}

    def _subjects(self, snapshot: TokenSnapshot) -> list[Keys]:
        uses = self._chosen(snapshot).values()
        linked = [
            keys for use in uses for keys in (use.subject.keys, mentions_of(use), claimed_of(use)) if keys
        ]
        return [*(token_subjects(snapshot) if self._own else ()), *linked]


def _listing(snapshot: TokenSnapshot) -> Values:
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
