"""Stored rows in the shape that users see: without working fields, and with nothing from after the view."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec

from tokentrail.index.as_of import AsOf
from tokentrail.index.users import ReuseStats
from tokentrail.model.history import Change, MetricPoint
from tokentrail.model.objects import Account, AnyObject, Handle, Metrics, ObjectType
from tokentrail.model.outcomes import MarketReading
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Entry, Token, timing_of
from tokentrail.platforms.role_registry import role_value, roles_of
from tokentrail.query import words
from tokentrail.query.answers import (
    Brief,
    ChangeView,
    EntryView,
    First,
    MarketPoint,
    OutcomeView,
    Point,
    Series,
)
from tokentrail.query.loaders.authors import true_url
from tokentrail.query.loaders.coverage_history import CoverageHistory
from tokentrail.query.loaders.snapshot import grouped
from tokentrail.query.loaders.token_outcomes import Outcomes
from tokentrail.query.token_fields import read_tokens
from tokentrail.store.base import Store
from tokentrail.store.tables import SERIES

UNDATED_LINKS = (
    "Links count from when they were declared. A file's links date from its import, unless it was"
    " recorded with --launch-links."
)
WORKING_FIELDS = ("version", "revisions")
_entry_fields = attrgetter(*EntryView.__struct_fields__)


def notes_if_empty(view: AsOf, found: object) -> list[str]:
    return [UNDATED_LINKS] if not found and view.at and view.basis == "reconstructed" else []


def entry_view(entry: Entry, token: Token) -> EntryView:
    fields = dict(zip(EntryView.__struct_fields__, _entry_fields(entry), strict=True))
    fields["timing"] = timing_of(entry, token)
    return EntryView(**fields)


def first_of(token: Brief, stats: ReuseStats) -> First:
    """`stats` are that token's own."""
    ranked_at = from_ms(stats.ranked_at) if stats.added and stats.ranked_at else token.launched_at
    return First(**msgspec.structs.asdict(token), ranked_at=ranked_at, added=stats.added, tied=stats.tied)


def change_views(changes: Iterable[Change]) -> list[ChangeView]:
    return [
        ChangeView(
            subject=each.subject,
            type=each.type,
            kind=each.kind,
            field=each.field,
            old=each.old,
            new=each.new,
            observed_at=each.observed_at,
            text=words.change(each),
        )
        for each in sorted(changes, key=attrgetter("observed_at", "subject", "kind", "field"))
    ]


def brief(token: Token, outcome: OutcomeView | None = None) -> Brief:
    return Brief(
        mint=token.mint, name=token.name, symbol=token.symbol, launched_at=token.launched_at, outcome=outcome
    )


def market_point(reading: MarketReading) -> MarketPoint:
    return MarketPoint(
        observed_at=reading.at,
        mcap_usd=reading.mcap_usd,
        liquidity_usd=reading.liquidity_usd,
        holders=reading.holders,
        volume_24h_usd=reading.volume_24h_usd,
        source=reading.source,
    )


async def read_briefs(
    store: Store, view: AsOf, mints: Collection[str], coverage: CoverageHistory | None = None
) -> dict[str, Brief]:
    """With their outcomes. A caller that has the view's coverage spares two reads."""
    rows, outcomes = await asyncio.gather(
        read_tokens(store, view, mints, ("name", "symbol", "launched_at", "launchpad")),
        Outcomes.read(store, view, mints, coverage),
    )
    briefs = {
        token.mint: brief(token, outcomes.shown(token, view))
        for token in map(view.token, rows.values())
        if token
    }
    return {mint: briefs.get(mint) or Brief(mint=mint, outcome=OutcomeView()) for mint in mints}


async def read_points(
    store: Store, view: AsOf, objects: Iterable[AnyObject]
) -> dict[tuple[ObjectType, str], list[MetricPoint]]:
    wanted = {(each.type, each.key) for each in objects if each.platform != "web"}
    points = await grouped(store, SERIES, "object", {key for _, key in wanted})
    return {
        (type, key): sorted(
            (point for point in points.get(key, ()) if point.type == type and view.saw(point)),
            key=attrgetter("observed_at"),
        )
        for type, key in wanted
    }


def roles_in(platform: str, metrics: Metrics) -> dict[str, int | None]:
    """None is a hidden count. A role that this kind of object lacks is left out."""
    return {
        role: role_value(platform, role, metrics)
        for role, names in roles_of(platform).items()
        if not metrics.keys().isdisjoint(names)
    }


def series_of(found: AnyObject, label: str, points: Sequence[MetricPoint]) -> Series:
    return Series(
        object=found.key,
        type=found.type,
        platform=found.platform,
        label=label,
        points=[
            Point(
                observed_at=each.observed_at,
                metrics=each.metrics,
                roles=roles_in(each.platform, each.metrics),
            )
            for each in points
        ],
    )


def intervals_of(account: Account, sightings: Iterable[datetime]) -> list[Handle]:
    """The stored `last_seen` moves without a trace, so it is worked out again from dated sightings."""
    intervals = sorted(account.handles, key=attrgetter("first_seen"))
    moments = list(sightings)
    ends = [*(each.first_seen for each in intervals[1:]), None]
    return [
        Handle(
            interval.value,
            interval.first_seen,
            max([interval.first_seen, *(at for at in moments if end is None or at < end)]),
        )
        for interval, end in zip(intervals, ends, strict=False)
    ]


def object_shape(
    view: AsOf, found: AnyObject, points: Sequence[MetricPoint], sightings: Iterable[datetime] = ()
) -> dict[str, Any]:
    shape = {"type": found.type, **fields_of(found)}
    shape["metrics_latest"] = points[-1].metrics if points else None
    shape["metrics_at"] = points[-1].observed_at if points else None
    if isinstance(found, Account):
        seen = [*sightings, *(point.observed_at for point in points)]
        shape["handles"] = [msgspec.structs.asdict(each) for each in intervals_of(found, seen)]
    if found.type == "content" and found.stub and found.platform != "web":
        shape["url"] = true_url(found.url, None)
    if not view.observed(found):
        shape["observed_at"] = shape["recorded_at"] = None
    return shape


def fields_of(row: msgspec.Struct, without: Iterable[str] = ()) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(row, builtin_types=(datetime,))
    for name in (*WORKING_FIELDS, *without):
        fields.pop(name, None)
    return fields
