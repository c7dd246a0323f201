"""One row of signals for each token, as of its launch plus a horizon. The order of values is that of `columns`."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import pyarrow as pa
from msgspec import Struct

from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Account
from tokentrail.model.roles import Role
from tokentrail.model.status import Status
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token
from tokentrail.platforms.roles import role_value
from tokentrail.query import columns, lean
from tokentrail.query.accounts import Pasts
from tokentrail.query.demand import demand_of, read_flows
from tokentrail.query.domains import name_in_domain
from tokentrail.query.dossier import Dossier, Files, Use, is_home_page, moment_in
from tokentrail.query.findings import OLD_DOMAIN, age_at_launch
from tokentrail.query.marks import Counts, read_times
from tokentrail.query.mentions import Spoken, read_mentions, spoken_of
from tokentrail.query.ranks import RULE_VERSION, Ranks, token_age
from tokentrail.query.related import Bonds, creator_of
from tokentrail.query.reuse import sweep_time
from tokentrail.query.rosters import Rosters
from tokentrail.query.shapes import UNDATED_LINKS
from tokentrail.query.view import Basis, View
from tokentrail.query.words import counted
from tokentrail.store.base import Store
from tokentrail.store.query import Range

Values = tuple[Any, ...]

_BATCH = 2000
_READ_AHEAD = 2
_TURN = 200
"""After so many tokens the reads under way get a turn, to send their next queries."""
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
        rows = pa.array(self.rows, fields)
        if len(rows) < len(self.places):
            rows = rows.take(pa.array(self.places, pa.int32()))
        arrays: list[Any] = rows.flatten()
        return arrays


class _Batch(Struct):
    size: int
    head: Block
    latest: View
    """As of the last of its rows."""
    dossiers: dict[int, Dossier]
    """By place in the batch."""


class Features:
    def __init__(
        self,
        store: Store,
        ranks: Ranks,
        *,
        horizon: timedelta,
        basis: Basis,
        view: View,
        launched: Range | None,
        until: datetime,
    ) -> None:
        """`view` and `launched` say which tokens there are. No row is as of a time later than `until`."""
        store = store.aside()
        self._store, self._horizon, self._basis = store, horizon, basis
        self._view, self._launched, self._until = view, launched, until
        self._rows = _Rows(store, ranks, View(until, basis))
        self.schema = columns.arrow_schema(
            horizon_seconds=f"{horizon.total_seconds():.3f}", basis=basis, rank_rule_version=str(RULE_VERSION)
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
        # The store reads the next batches while Python works on this one.
        ahead: deque[asyncio.Task[_Batch]] = deque()
        try:
            async for tokens in self._tokens():
                ahead.append(asyncio.create_task(self._read(tokens)))
                if len(ahead) > _READ_AHEAD:
                    yield await self._finish(await ahead.popleft())
            while ahead:
                yield await self._finish(await ahead.popleft())
        finally:
            for task in ahead:
                task.cancel()
            await asyncio.gather(*ahead, return_exceptions=True)

    async def _tokens(self) -> AsyncIterator[list[tuple[Token, Token]]]:
        """Each as it is stored, and as the table's view has it."""
        launched = self._launched
        parts = [(self._view.dated(launched or Range()), ["launched_at", "mint"])]
        parts += [(where, ["mint"]) for where in ([] if launched else self._view.undated())]
        for where, order in parts:
            async for rows in self._store.scan(lean.TOKENS, where, order, _BATCH):
                if batch := [(row, token) for row in rows if (token := self._view.token(row))]:
                    yield batch

    async def _read(self, batch: list[tuple[Token, Token]]) -> _Batch:
        size, basis = len(batch), self._basis
        due = [token.launched_at and token.launched_at + self._horizon for _, token in batch]
        latest = View(min(max(filter(None, due), default=self._until), self._until), basis)
        mints = [row.mint for row, token in batch if token.launched_at]
        files = await Files.read(self._store, latest, mints, lean.SHELVES)
        head = Block(columns.TOKEN, size)
        dossiers: dict[int, Dossier] = {}
        for place, ((row, token), at) in enumerate(zip(batch, due, strict=True)):
            if not place % _TURN:
                await asyncio.sleep(0)
            if at is None or token.launched_at is None:
                head.put(place, (row.mint, None, None, basis, None, True))
                continue
            view = View(min(at, self._until), basis)
            dossier = files.dossier(row, view)
            if dossier and dossier.token.launched_at:
                dossiers[place] = dossier
                if not dossier.entries and row.mint in files.entries:
                    self._undated_links += any(
                        e.recorded_at == row.recorded_at for e in files.entries[row.mint]
                    )
            else:
                self._unrecorded += 1
            times = to_ms(token.launched_at), dossier.at if dossier else sweep_time(view)
            head.put(place, (row.mint, *times, basis, at == view.at, place in dossiers))
        return _Batch(size, head, latest, dossiers)

    async def _finish(self, batch: _Batch) -> Any:
        blocks = [batch.head, *await self._rows.blocks(batch.latest, batch.dossiers, batch.size)]
        arrays = [array for block in blocks for array in block.arrays(self.schema)]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


class _Rows:
    """The signals of one batch after another."""

    def __init__(self, store: Store, ranks: Ranks, last: View) -> None:
        self._store, self._ranks = store, ranks
        self._rosters = Rosters(store, last.basis)
        self._mentions = Counts[Spoken](partial(read_mentions, store, last))
        self._images = Counts[str](partial(read_times, store, last))

    async def blocks(self, latest: View, dossiers: dict[int, Dossier], size: int) -> list[Block]:
        store = self._store
        every = list(dossiers.values())
        # Of several of one kind, the first stands for the token: what it names goes before authors and places.
        chosen = [{use.kind: use for use in reversed(each.uses) if not use.depth} for each in every]
        creators = [creator_of(each.token) for each in every]
        subjects = [*(use.subject for uses in chosen for use in uses.values()), *filter(None, creators)]
        launched_from = to_ms(every[0].token.launched_at or every[0].token.recorded_at) if every else 0
        accounts = [uses["account"] for uses in chosen if "account" in uses]
        _, _, _, self._bonds, self._pasts, self._flows = await asyncio.gather(
            self._mentions.load(set(filter(None, map(spoken_of, accounts)))),
            self._images.load({mark for each in every for mark in each.token.fingerprints}),
            self._rosters.load(subjects, launched_from),
            Bonds.read(store, latest, every),
            Pasts.read(store, latest, accounts),
            read_flows(store, latest, [each.token.mint for each in every]),
        )

        own = Block(columns.OWN, size)
        kinds = {kind: Block(columns.of_kind(kind), size) for kind in columns.PARTICULAR}
        for (place, dossier), uses, creator in zip(dossiers.items(), chosen, creators, strict=True):
            if not place % _TURN:
                await asyncio.sleep(0)
            token = dossier.token
            assert token.launched_at
            launched = to_ms(token.launched_at)
            by_wallet = creator and self._rosters.standing(creator, dossier.at, token.mint, launched)
            wallet = (by_wallet.effective - 1, by_wallet.rank) if by_wallet else (None, None)
            own.put(place, (*_listing(dossier), *wallet, *self._shared(dossier), *self._demand(dossier)))
            for kind, use in uses.items():
                looks = await self._looks(dossier, use, _ROLES[kind]) if kind in _ROLES else ()
                values = (*self._linked(dossier, use, launched), *looks, *self._particular(dossier, use))
                kinds[kind].put(place, values)
        return [own, *kinds.values()]

    def _shared(self, dossier: Dossier) -> Values:
        related = same = similar = None
        if dossier.was_named and self._bonds.own(dossier):
            related = len({mint for bond in self._bonds.of(dossier) for mint in bond.mints})
        for mark in dossier.token.fingerprints:
            others = (self._images.count(mark, dossier.at) or 1) - 1
            same, similar = (others, similar) if mark.startswith("image:sha256:") else (same, others)
        return related, same, similar

    def _demand(self, dossier: Dossier) -> Values:
        if dossier.token.mint not in self._flows:
            return _NO_FLOW
        demand = demand_of(self._flows[dossier.token.mint], dossier.at)
        return demand.events, demand.cumm_buy_usd, demand.cumm_sell_usd, demand.incomplete, demand.approximate

    def _linked(self, dossier: Dossier, use: Use, launched: int) -> Values:
        token, subject = dossier.token, use.subject
        standing = self._rosters.standing(subject, dossier.at, token.mint, launched)
        first_launched, first_mint = standing.first or (launched, token.mint)
        ownership = use.ownership
        if ownership is None and use.kind in _ROLES and use.link and use.link.status is Status.OK:
            ownership = Ownership.NONE
        gone = use.gone_at and token.launched_at and (use.gone_at - token.launched_at).total_seconds()
        return (
            subject.key,
            use.entry.platform,
            use.status,
            subject.level,
            standing.direct,
            standing.effective,
            standing.rank,
            first_mint,
            (launched - first_launched) / 1000,
            age_at_launch(token, use.born_at),
            ownership,
            gone,
        )

    async def _looks(self, dossier: Dossier, use: Use, roles: tuple[Role, ...]) -> list[Any]:
        link, launched_at, at = use.link, dossier.token.launched_at, dossier.view.at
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

    def _particular(self, dossier: Dossier, use: Use) -> Values:
        found = use.object
        if use.kind == "post":
            depths = [each.link_depth for each in dossier.links if each.target == use.entry.target]
            return (max(depths) if found and (len(depths) > 1 or not found.stub) else None,)
        if use.kind == "account":
            spoken = spoken_of(use)
            mentions = self._mentions.count(spoken, dossier.at) if spoken else None
            if not isinstance(found, Account) or not found.handles:
                return use.named, None, None, None, mentions
            earlier = {mint for former in self._pasts.formers(dossier, use) for mint in former.mints}
            return use.named, found.handle, len(found.handles), len(earlier), mentions
        data = found.data if found else {}
        if use.kind == "site":
            age = age_at_launch(dossier.token, use.born_at)
            certificate = age_at_launch(dossier.token, moment_in(data, "cert_valid_from"))
            old = None if age is None else age > _OLD_SECONDS
            address = is_home_page(use.entry), name_in_domain(dossier.token, use.subject.key)
            return *address, data.get("pattern"), old, certificate, *map(data.get, _SITE_DATA)
        if use.kind == "page":
            return use.entry.source_type, data.get("pattern")
        return (use.named,) if use.kind == "venue" else ()


def _listing(dossier: Dossier) -> Values:
    token, at = dossier.token, dossier.view.at
    lag = None
    if at and token.launched_at and token.recorded_at <= at:
        lag = (token.recorded_at - token.launched_at).total_seconds()
    links = {entry.target or entry.raw: entry for entry in dossier.entries}
    counts = [0] * 9
    platforms = set()
    for entry in links.values():
        counts[_STATUS_COLUMN[entry.status]] += 1
        if entry.removed_at:
            counts[8] += 1
        if entry.platform:
            platforms.add(entry.platform)
    return token.name, token.symbol, token.creator, lag, len(links), *counts, ",".join(sorted(platforms))
