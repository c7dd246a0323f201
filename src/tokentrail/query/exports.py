"""Whole collections, streamed in an order that is the same on every store."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec.structs import asdict, replace

from tokentrail.files.table_writer import Header
from tokentrail.index.as_of import AsOf
from tokentrail.model.errors import UsageError
from tokentrail.model.tokens import Entry, Token
from tokentrail.query.answers import EntryView
from tokentrail.query.loaders import row_views
from tokentrail.query.loaders.snapshot import grouped, links_known
from tokentrail.query.loaders.trade_demand import demand_of, read_flows
from tokentrail.store import tables
from tokentrail.store.base import Store
from tokentrail.store.query import PRESENT, OneOf, Table

Shapes = list[dict[str, Any]]

_EXPORTED: tuple[Table[Any], ...] = (
    tables.TOKENS,
    tables.ENTRIES,
    *tables.OBJECTS.values(),
    tables.LINKS,
    tables.SERIES,
    tables.CHANGES,
    tables.FLOW_EVENTS,
    tables.METRIC_RANKS,
)
COLLECTIONS = {table.name: table for table in _EXPORTED}
_TOKEN_WORKING = ("live", "image_due_at", "image_tries", "links_known_at")
_LINK_WORKING = ("ended_at", "holds_from", "recorded_at")
_ENTRY_PLACE = ("mint", "id", "position")
_DATED_BY = {tables.FLOW_EVENTS: "recorded_at", tables.METRIC_RANKS: "input_cutoff"}


def check_collection(name: str) -> None:
    if name not in COLLECTIONS:
        raise UsageError(f"there is no collection {name[:40]!r}: choose from {', '.join(COLLECTIONS)}")


async def read_collection(store: Store, view: AsOf, name: str) -> AsyncIterator[Shapes]:
    table, empty = COLLECTIONS[name], True
    async for batch in _batches(store, view, table):
        empty = empty and not batch
        yield batch
    if empty:
        yield Header(_columns(table))


def _columns(table: Table[Any]) -> list[str]:
    if table is tables.ENTRIES:
        return [*_ENTRY_PLACE, *EntryView.__struct_fields__]
    hidden = (
        *row_views.WORKING_FIELDS,
        *{tables.TOKENS: _TOKEN_WORKING, tables.LINKS: _LINK_WORKING}.get(table, ()),
    )
    fields = [name for name in table.row.__struct_fields__ if name not in hidden]
    if table is tables.TOKENS:
        return list(dict.fromkeys(["mint", *fields, "entries", "demand"]))
    return ["type", *fields] if table in tables.OBJECTS.values() else fields


async def _batches(store: Store, view: AsOf, table: Table[Any]) -> AsyncIterator[Shapes]:
    scanned: Table[Any] = tables.TOKENS if table is tables.ENTRIES else table
    async for rows in store.scan(scanned, {}, scanned.key):
        if table is tables.TOKENS:
            yield await _tokens(store, view, rows)
        elif table is tables.ENTRIES:
            tokens = await _with_entries(store, view, rows)
            yield [
                _entry(each, token)
                for token, entries in tokens
                for each in sorted(entries, key=attrgetter("id"))
            ]
        elif table is tables.LINKS:
            yield [_link(view, link) for link in map(view.link, rows) if link]
        elif table in tables.OBJECTS.values():
            yield await _objects(store, view, rows)
        else:
            time = attrgetter(_DATED_BY.get(table, view.seen_field))
            yield [row_views.fields_of(row) for row in rows if view.at is None or time(row) <= view.at]


async def _with_entries(store: Store, view: AsOf, rows: Sequence[Token]) -> list[tuple[Token, list[Entry]]]:
    entries = await grouped(store, tables.ENTRIES, "mint", [row.mint for row in rows])
    found = []
    for token in filter(None, map(view.token, rows)):
        stored = entries.get(token.mint, ())
        then = sorted(filter(None, map(view.entry, stored)), key=attrgetter("position"))
        metadata = view.metadata(token, stored)
        found.append((replace(token, metadata=metadata, recorded=links_known(token, metadata, then)), then))
    return found


def _entry(entry: Entry, token: Token) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _ENTRY_PLACE} | asdict(row_views.entry_view(entry, token))


async def _tokens(store: Store, view: AsOf, rows: Sequence[Token]) -> Shapes:
    flows, at = await read_flows(store, view, [row.mint for row in rows]), view.ms
    found = []
    for token, then in await _with_entries(store, view, rows):
        shape = {"mint": token.mint, **row_views.fields_of(token, _TOKEN_WORKING)}
        shape["entries"] = [asdict(row_views.entry_view(entry, token)) for entry in then]
        shape["demand"] = asdict(demand_of(flows.get(token.mint, ()), at))
        found.append(shape)
    return found


def _link(view: AsOf, link: Any) -> dict[str, Any]:
    shape = row_views.fields_of(link, _LINK_WORKING)
    return shape if view.observed(link) else shape | {"observed_at": None, "linked_at": None}


async def _objects(store: Store, view: AsOf, rows: Sequence[Any]) -> Shapes:
    objects = [found for found in map(view.object, rows) if found]
    if later := [found.key for found in objects if not view.observed(found)]:
        links = await store.find(tables.LINKS, {"object": OneOf(later), "type": objects[0].type})
        linked = {link.object for link in links if view.link(link)}
        objects = [found for found in objects if view.observed(found) or found.key in linked]
    points = await row_views.read_points(store, view, objects)
    sightings = await _sightings(store, view, [found.key for found in objects if found.type == "account"])
    return [
        row_views.object_shape(view, found, points.get((found.type, found.key), []), sightings[found.key])
        for found in objects
    ]


async def _sightings(store: Store, view: AsOf, accounts: list[str]) -> dict[str, list[datetime]]:
    """When a link saw each account under a handle."""
    sightings = defaultdict(list)
    where = {"object": OneOf(accounts), "type": "account", "handle": PRESENT}
    async for links in store.scan(tables.LINKS, where):
        for link in map(view.link, links):
            if link and link.handle:
                sightings[link.object].append(link.observed_at)
    return sightings
