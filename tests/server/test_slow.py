"""A store that is slow to count, or gone."""

import asyncio
import threading
from contextlib import ExitStack

import pytest
from aiohttp import web

from tests.server.kit import served, until
from tests.support.servers import Mongo
from tokentrail.server.jobs import Jobs
from tokentrail.settings import Settings


async def test_jobs_do_not_pile_up_and_stop_with_their_callers(demo):
    jobs, began, ended = Jobs(Settings(db=demo.db)), threading.Semaphore(0), threading.Semaphore(0)

    async def endless(ask):
        began.release()
        try:
            await asyncio.Event().wait()
        finally:
            ended.release()

    callers = [asyncio.create_task(jobs.run(endless)) for _ in range(32)]
    assert await asyncio.to_thread(began.acquire, timeout=60)
    with pytest.raises(web.HTTPTooManyRequests):
        await jobs.run(endless)
    for each in callers:
        each.cancel()
    assert await asyncio.to_thread(ended.acquire, timeout=60)
    assert (await jobs.run(lambda ask: ask.top("all"))).rows


def test_healthz_turns_red_when_the_store_is_gone(tmp_path):
    with ExitStack() as stack:
        mongo = stack.enter_context(Mongo(tmp_path))
        with served(f"mongodb://127.0.0.1:{mongo.port}/trail") as server:
            until(lambda: server.get("/healthz").ok)
            stack.close()
            reply = server.get("/healthz")
            assert (reply.status_code, reply.json()["parts"]) == (503, {"store": False})
            assert server.get("/metrics").ok
