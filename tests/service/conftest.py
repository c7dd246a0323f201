import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.support.loopback import ThreadedLoopback
from tests.support.recording import rig_on
from tests.support.stand_in import StandIn
from tokentrail.model.times import now
from tokentrail.service.service import RecordingService


@pytest.fixture
def stand_in():
    with ThreadedLoopback() as server:
        yield StandIn(server)


@pytest.fixture
async def rig(tmp_path):
    async with rig_on(tmp_path / "db", clock=now, feeds=False) as made:
        yield made


@asynccontextmanager
async def running(rig):
    online = rig.app.online
    service, stop = (
        RecordingService(rig.recorder, online.http, online.sources, online.images),
        asyncio.Event(),
    )
    task = asyncio.create_task(service.run(stop))
    try:
        yield service
    finally:
        stop.set()
        await task


async def eventually(check, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := await check()):
            await asyncio.sleep(0.02)
    return found
