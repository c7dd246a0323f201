"""A loopback webhook, and recorders that watch rules."""

import json
from contextlib import asynccontextmanager

from msgspec.structs import replace

from tests.service.conftest import eventually
from tests.support.recording import rig_on
from tokentrail.alerts.watcher import watching
from tokentrail.model.times import now
from tokentrail.net.telegram import Telegram

SECRET = "made-up-hook-secret"


class Hook:
    def __init__(self, server):
        self.server = server
        self.url = f"json://127.0.0.1:{server.port}/hook/{SECRET}"
        server.reply("/hook/*", {})

    @property
    def received(self):
        return [json.loads(seen.body) for seen in self.server.requests if seen.path.startswith("/hook/")]

    async def has(self, count):
        async def enough():
            return len(self.received) >= count

        await eventually(enough)


@asynccontextmanager
async def watch(rig, rules, *notify):
    settings = replace(rig.app.context.settings, alerts=rules, notify=list(notify))
    async with Telegram(settings) as telegram, watching(settings, rig.app.context, telegram):
        yield


@asynccontextmanager
async def worker(db, rules, *notify, clock=now, **settings):
    """It reads a profile afresh for each token, so that a rename shows at once."""
    async with rig_on(db, clock=clock, reuse_seconds=0, **settings) as rig, watch(rig, rules, *notify):
        yield rig
