from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from aiohttp import web

from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.refresh.refresher import Refresher
from tokentrail.store.tables import CHANGES, OBJECTS, SERIES

SLOTS = [5, 15, 60, 360, 1440, 10080]
DAY = 1440


class Week:
    """The recorder and the refresh on one clock. Times are in minutes from the start."""

    def __init__(self, rig):
        self.rig, self.store, self.server, self.stand_in = rig, rig.store, rig.server, rig.stand_in
        self.add, self.entries, self.links = rig.add, rig.entries, rig.links
        self.refresher = Refresher(rig.recorder, rig.app.online.sources)
        self.start = rig.clock()
        self.profiles = {}
        self.server.handle("/dexscreener/*", self._profiles)

    def go_to(self, minutes):
        self.rig.clock.at = self.start + timedelta(minutes=minutes, seconds=20)

    async def at(self, minutes, **options):
        self.go_to(minutes)
        return await self.refresher.run_due(**options)

    def minute(self, moment):
        return int((moment - self.start).total_seconds() // 60)

    async def series(self, key):
        return await self.store.find(SERIES, {"object": key}, order=["observed_at"])

    async def sampled_at(self, key):
        return [self.minute(point.observed_at) for point in await self.series(key)]

    async def changes(self, subject=None):
        found = await self.store.find(CHANGES, {"subject": subject} if subject else {})
        return sorted(found, key=lambda change: (change.observed_at, change.kind, change.field))

    async def told(self, subject=None):
        return [
            (self.minute(each.observed_at), each.kind, each.field) for each in await self.changes(subject)
        ]

    async def row(self, type, key):
        return await self.store.get(OBJECTS[type], key)

    def list_links(self, name, *urls):
        self.profiles[mint(name)] = {
            "imageUrl": "",
            "socials": [{"type": "twitter", "url": url} for url in urls],
        }

    async def _profiles(self, request):
        asked = request.path.rpartition("/")[2].split(",")
        pairs = [{"baseToken": {"address": each}, "info": self.profiles.get(each)} for each in asked]
        return web.json_response(pairs)


@asynccontextmanager
async def week_on(db, **settings):
    async with rig_on(db, **settings) as rig:
        yield Week(rig)


@pytest.fixture
async def week(store_url):
    async with week_on(store_url) as made:
        yield made


@pytest.fixture
async def local(tmp_path):
    """For rules that do not depend on the back end."""
    async with week_on(tmp_path / "trail.db") as made:
        yield made
