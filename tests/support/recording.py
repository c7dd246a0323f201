"""The real recorder on a controlled clock, and ways to look at what it stored."""

from contextlib import asynccontextmanager
from datetime import timedelta

import msgspec

from tests.support.loopback import Loopback
from tests.support.stand_in import StandIn, mint
from tokentrail.app import open_app, open_store
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput
from tokentrail.recording.backfill import Backfill
from tokentrail.settings import Settings
from tokentrail.store import tables

_GRAPH = (tables.TOKENS, tables.ENTRIES, tables.LINKS, *tables.OBJECTS.values(), tables.SERIES, tables.MARKS)
_OF_THE_STORE = {
    "recorded_at",
    "linked_at",
    "target_at",
    "tried_at",
    "due_at",
    "last_attempt_at",
    "image_due_at",
    "links_known_at",
}
_OF_THE_STORE |= {"version", "revisions", "attempts"}


class Clock:
    def __init__(self):
        self.at = now()

    def __call__(self):
        self.at += timedelta(milliseconds=1)
        return self.at

    def advance(self, **amount):
        self.at += timedelta(**amount)


class Rig:
    def __init__(self, app, stand_in, clock):
        self.app, self.stand_in, self.clock = app, stand_in, clock
        self.server, self.store, self.recorder = stand_in.server, app.context.store, app.recorder

    def seed(self, name, **links):
        return TokenInput(
            mint=mint(name), source="file", created_at=self.clock(), complete=True, links=[*links.items()]
        )

    async def record(self, *seeds):
        return await Backfill(self.recorder, self.app.online and self.app.online.images).run(seeds)

    async def add(self, name, **links):
        await self.record(self.seed(name, **links))
        return await self.entries(name)

    async def entries(self, name):
        entries = await self.store.find(tables.ENTRIES, {"mint": mint(name)})
        return sorted(entries, key=lambda entry: entry.position)

    async def links(self, name):
        return await self.store.find(tables.LINKS, {"mint": mint(name), "ended_at": None})

    async def depths(self, name):
        return {(link.type, link.object): link.link_depth for link in await self.links(name)}


@asynccontextmanager
async def rig_on(db, clock=None, **settings):
    async with Loopback() as server:
        clock = clock or Clock()
        async with open_app(server.settings(db=str(db), **settings), clock=clock) as app:
            yield Rig(app, StandIn(server), clock)


async def graph_of(db, without=()):
    """Every row of the graph, less the store's own clock and counters, in a fixed order."""

    def trimmed(value):
        if isinstance(value, dict):
            return {k: trimmed(v) for k, v in value.items() if k not in _OF_THE_STORE and k not in without}
        return [trimmed(each) for each in value] if isinstance(value, list) else value

    async with open_store(Settings(db=str(db))) as store:
        return {
            table.name: sorted(trimmed(msgspec.to_builtins(await store.find(table, {}))), key=repr)
            for table in _GRAPH
        }
