"""The feature table: one row for each token and horizon, a batch of launches at a time."""

from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.key_counts import Span
from tokentrail.index.keys import ALL_TOKENS
from tokentrail.index.token_uses import launch_place
from tokentrail.index.users import read_in_order
from tokentrail.model.times import EPOCH, MILLISECOND, from_ms, to_ms
from tokentrail.model.uses import NEVER
from tokentrail.query.features import columns, stored_fields
from tokentrail.query.features.column_values import Block, FeatureValues
from tokentrail.query.features.expression import Expression
from tokentrail.query.features.horizon import launch_as_known
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.query.loaders.row_views import UNDATED_LINKS
from tokentrail.query.loaders.snapshot import SnapshotRows, TokenSnapshot
from tokentrail.query.signals.metric_ranks import RULE_VERSION, Ranks
from tokentrail.query.words import counted
from tokentrail.store.base import Store

_BATCH = 1000
_BATCHES_IN_A_SWEEP = 20
"""A much-used subject is read once for so many batches. More would save time and take memory."""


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
        self._store, self._ranks, self._horizons, self._basis = store, ranks, horizons, basis
        self._view, self._launched, self._until, self._where, self._only = view, launched, until, where, only
        self._values: list[FeatureValues] = []
        """One for each horizon, since each moves through time by itself."""
        self._since = EPOCH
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
        await self._prepare(EPOCH)
        start, end = self._launched
        size = _BATCH * max(_BATCHES_IN_A_SWEEP // len(self._horizons), 1)
        while users := await read_in_order(self._store, self._view, ALL_TOKENS, (start, end), size):
            last = next((each.ranked_at for each in reversed(users) if each.ranked_at < NEVER), 0)
            for first in range(0, len(users), _BATCH):
                launches = [(each[0], each[3]) for each in users[first : first + _BATCH]]
                # A launch in a known slot ranks at the start of its second.
                yield await self._batch(launches, max(last + 1000 - launches[0][0], 0))
            for values in self._values:
                values.end_sweep()
            start = users[-1].ranked_at + 1

    async def of(self, mints: Collection[str]) -> Any:
        """One batch, for those of these tokens that the view holds."""
        stored = await self._store.get_many(stored_fields.TABLES.tokens, mints)
        # Nothing was known of a token before it was recorded, so a new token needs no old gaps.
        recorded = [each.recorded_at for each in stored.values()] if self._horizons != [None] else []
        await self._prepare(min([self._until, *recorded]))
        tokens = filter(None, map(self._view.token, stored.values()))
        batch = await self._batch(sorted((launch_place(each)[0], each.mint) for each in tokens))
        for values in self._values:
            values.end_sweep()
        return batch

    async def _prepare(self, since: datetime) -> None:
        """For rows as of `since` or later. Only the `known` basis needs gaps that have been filled."""
        if self._values and (since >= self._since or self._basis != "known"):
            return
        store, share, self._since = self._store, 1 / len(self._horizons), since
        coverage = await load_coverage(store, self._view.asked_at or self._until, AsOf(since, self._basis))
        self._values = [
            FeatureValues(store, self._ranks, coverage, self._basis, self._only, share)
            for _ in self._horizons
        ]

    async def _batch(self, launches: Sequence[tuple[int, str]], ahead: int = 0) -> Any:
        """A token's rows are neighbours, in the order of the horizons. The sweep lasts `ahead` milliseconds more."""
        mints = [mint for launched, mint in launches if launched < NEVER]
        stored_rows = await SnapshotRows.read(
            self._store, AsOf(self._until, self._basis), mints, stored_fields.TABLES
        )
        batch, *more = [
            await self._at(after, values, launches, stored_rows, ahead)
            for after, values in zip(self._horizons, self._values, strict=True)
        ]
        if more:
            size = len(launches)
            order = [each * size + place for place in range(size) for each in range(len(self._horizons))]
            batch = pa.concat_batches([batch, *more]).take(pa.array(order, pa.int32()))
        return batch.filter(self._where.matches(batch)) if self._where else batch

    async def _at(
        self,
        after: timedelta | None,
        values: FeatureValues,
        launches: Sequence[tuple[int, str]],
        stored_rows: SnapshotRows,
        ahead: int,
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
        arrays: dict[str, Any] = {}
        for block in (head, *await values.blocks(snapshots, size, ahead)):
            arrays |= block.arrays(self.schema)
        return pa.RecordBatch.from_arrays(
            [arrays[each.name] if each.name in arrays else pa.nulls(size, each.type) for each in self.schema],
            schema=self.schema,
        )
