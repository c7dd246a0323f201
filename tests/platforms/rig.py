"""Reads links as the recorder does, through the real client, from a loopback server."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tests.support.cache import MemoryMemo
from tests.support.loopback import Loopback
from tokentrail.model.errors import ReadError
from tokentrail.net.client import Http
from tokentrail.platforms.provider_chain import Reader
from tokentrail.platforms.routing import route
from tokentrail.platforms.write_plan import plan_write

PAID = {"apify_token": "made-up-token", "enable_paid": True, "daily_budget_usd": 5}
YOUTUBE_KEY = {"youtube_key": "made-up-key"}


def actor(name):
    return f"/apify/v2/actors/{name}/run-sync-get-dataset-items"


TIKTOK_VIDEOS = actor("clockworks~tiktok-scraper")
TIKTOK_PROFILES = actor("clockworks~tiktok-profile-scraper")
INSTAGRAM = actor("apify~instagram-scraper")
REDDIT = actor("harshmaur~reddit-scraper")


@dataclass
class Outcome:
    status: str
    reason: str | None = None
    objects: dict = field(default_factory=dict)
    """By key, as the write plan would store them, the root first."""
    error: ReadError | None = None
    provider: str | None = None

    @property
    def root(self):
        return next(iter(self.objects.values()))


class Spending:
    def __init__(self):
        self.charges = []

    async def charge(self, service, usd, items, share=1):
        self.charges.append((service, round(usd, 6), items))

    async def refund(self, service, usd, items):
        self.charges.remove((service, round(usd, 6), items))


class Rig:
    def __init__(self, server, http, settings, spending):
        self.server, self.http, self.charges = server, http, spending.charges
        self.reply, self.requests = server.reply, server.requests
        self.reader = Reader(http, settings, MemoryMemo())

    async def read(self, url, *, provider=None):
        """Through the platform's chain of providers, or through the one named."""
        where = route(url)
        try:
            if provider:
                [only] = [each for each in self.reader.providers(where.platform) if each.name == provider]
                reading = await only.read(where)
            else:
                reading = await self.reader.read(where)
        except ReadError as error:
            return Outcome(error.status, str(error), error=error)
        planned = plan_write(reading, where.source_type, str)
        objects = {each.object.key: each.object for each in planned}
        return Outcome(reading.status, reading.reason, objects, provider=reading.provider)

    async def read_all(self, urls, **options):
        return await asyncio.gather(*(self.read(url, **options) for url in urls))


@asynccontextmanager
async def open_rig(**overrides):
    async with Loopback() as server:
        settings, spending = server.settings(**overrides), Spending()
        async with Http(settings, budget=spending) as http:
            yield Rig(server, http, settings, spending)
