"""Rate limits that two workers share."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.loopback import Loopback
from tokentrail.app import open_app, open_store
from tokentrail.coordination.file_limits import FileLimiter
from tokentrail.coordination.redis.connection import open_servers
from tokentrail.coordination.redis.limits import RedisLimiter
from tokentrail.coordination.shared_limits import StoreLimiter
from tokentrail.model.errors import DeferredError, ThrottledError
from tokentrail.net.limiter import Lease
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.platforms.routing import route
from tokentrail.settings import Settings

every_kind = pytest.mark.parametrize("shared", ["file", "store", "redis", "redlock"], indirect=True)


@pytest.fixture
async def limiters(shared):
    async with AsyncExitStack() as stack:

        async def limiter():
            if urls := shared.get("redis_url"):
                return RedisLimiter(await stack.enter_async_context(open_servers(urls, shared["db"])))
            if "://" not in shared["db"]:
                return FileLimiter(Path(shared["db"]))
            return StoreLimiter(await stack.enter_async_context(open_store(Settings(**shared), create=True)))

        yield [await limiter(), await limiter()]


@every_kind
async def test_turns_are_counted_across_workers(limiters):
    rate = Rate(10, 600)
    assert [await limiters[0].take("x", rate, 0.3) > 0 for _ in range(4)] == [False, False, False, True]
    waits = await asyncio.gather(*(limiter.take("x", rate) for limiter in limiters * 3))
    assert waits == [0] * 6
    assert await limiters[1].take("x", rate) == 0
    assert 500 < await limiters[0].take("x", rate) <= 600
    assert await limiters[1].take("y", rate) == 0


@every_kind
async def test_no_stretch_of_the_window_holds_more_than_the_limit(limiters):
    rate, turns = Rate(4, 0.3), []

    async def press(limiter):
        for _ in range(3):
            while True:
                asked = time.time()
                if not (wait := await limiter.take("x", rate)):
                    break
                await asyncio.sleep(wait / 2)
            turns.append((asked, time.time()))

    await asyncio.gather(*map(press, limiters * 3))
    for start, _ in turns:
        certainly_inside = [
            turn for turn in turns if start <= turn[0] and turn[1] < start + rate.seconds - 0.002
        ]
        assert len(certainly_inside) <= rate.count


@every_kind
async def test_a_lease_is_freed_if_unsent_and_runs_out_if_its_worker_dies(limiters):
    (one, two), lease = limiters, Lease.new(600)
    assert await one.take("x", Rate(1, 5), lease=lease) == 0
    assert await two.take("x", Rate(1, 5)) == 5
    await one.release("x", Rate(1, 5), lease, sent=False)
    assert await two.take("x", Rate(1, 5)) == 0
    assert await one.take("y", Rate(1, 0.05), lease=Lease.new(0.05)) == 0
    await asyncio.sleep(0.11)
    assert await two.take("y", Rate(1, 0.05)) == 0


@every_kind
async def test_a_pause_holds_every_worker_and_is_never_shortened(limiters):
    one, two = limiters
    assert (await two.paused_for("x"), await two.take("x", None)) == (0, 0)
    await one.pause("x", 600)
    await one.pause("x", 1)
    for wait in (await two.paused_for("x"), await two.take("x", None), await two.take("x", Rate(5, 1))):
        assert 500 < wait <= 600
    await one.pause("y", 0.05)
    await asyncio.sleep(0.1)
    assert await two.take("y", Rate(1, 1)) == 0


@every_kind
async def test_two_workers_together_keep_to_a_providers_limit(shared):
    async with Loopback() as server:
        service = Service(name="fxtwitter", base_url=server.url)
        settings = server.settings(rate_limits={"*": "3/1h"}, **shared)
        async with open_app(settings) as one, open_app(settings) as two:
            for app in (one, two, one):
                await app.online.http.fetch(Request(url=f"{server.url}/a", service=service))
            with pytest.raises(DeferredError):
                await two.online.http.fetch(Request(url=f"{server.url}/a", service=service))
        assert len(server.requests) == 3


@every_kind
async def test_a_request_that_arrives_late_holds_its_place_against_other_workers(shared):
    service, counted = Service(name="late", base_url="https://late.example", rate=Rate(1, 0.2)), []

    async def count(request):
        nth = len(server.requests)
        await asyncio.sleep(0.5 if nth == 1 else 0)
        counted.append((nth, time.monotonic()))
        return web.Response()

    async with Loopback() as server:
        server.handle("/*", count)
        settings, request = (
            server.settings(rate_limits={}, **shared),
            Request(url=service.base_url, service=service),
        )
        async with open_app(settings) as one, open_app(settings) as two:
            await asyncio.gather(*(app.online.http.fetch(request) for app in (one, two)))
    assert [nth for nth, _ in counted] == [1, 2] and counted[1][1] - counted[0][1] >= 0.2


async def test_githubs_bare_429_holds_the_next_run_for_a_minute_but_not_a_new_token(tmp_path):
    async with Loopback() as server:
        unspent = {"X-RateLimit-Remaining": "41", "X-RateLimit-Reset": str(int(time.time()) + 3000)}
        server.reply("/github/*", "", status=429, headers=unspent)
        for token, calls in ((None, 1), (None, 1), ("made-up-token", 2)):
            async with open_app(server.settings(db=str(tmp_path / "trail.db"), github_token=token)) as app:
                with pytest.raises(ThrottledError) as caught:
                    await app.online.reader.read(route("github.com/cat"))
            assert 30 < caught.value.retry_after <= 60.01 and len(server.requests) == calls


async def test_turns_of_a_clock_that_ran_ahead_close_one_window_only(tmp_path, monkeypatch):
    limiter, real = FileLimiter(tmp_path / "trail.db"), time.time()
    for ahead, wait in ((3600, 0), (0, 10), (11, 0)):
        monkeypatch.setattr(time, "time", lambda ahead=ahead: real + ahead)
        assert await limiter.take("x", Rate(1, 10)) == wait


@pytest.mark.parametrize("full", range(3))
async def test_a_turn_that_one_redis_refuses_is_spent_on_none(three_redis, full):
    """As after the others restarted. Turns that nobody got would keep their windows shut."""
    urls, rate = ",".join(server.url for server in three_redis), Rate(2, 600)
    async with open_servers(urls, uuid.uuid4().hex) as servers:
        for _ in range(2):
            assert await RedisLimiter([servers[full]]).take("x", rate) == 0
        limiter = RedisLimiter(servers)
        assert all(await asyncio.gather(*(limiter.take("x", rate) for _ in range(3))))
        others = RedisLimiter(servers[:full] + servers[full + 1 :])
        assert [await others.take("x", rate) > 0 for _ in range(3)] == [False, False, True]
