"""A long run gives back what it no longer uses."""

import asyncio
import weakref

from tests.service.conftest import eventually, running
from tests.support.recording import rig_on
from tokentrail import memory
from tokentrail.index.keys import key_hash


async def test_run_frees_cycles_and_batch_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_EVERY_SECONDS", 0.2)
    cycle = asyncio.Event()
    cycle.itself, held = cycle, weakref.ref(cycle)
    for n in range(1000):
        key_hash(str(n))

    async def released():
        return held() is None and key_hash.cache_info().currsize < 1000

    async with rig_on(tmp_path / "db", feeds=False) as rig, running(rig):
        del cycle
        await eventually(released)
