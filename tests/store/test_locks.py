"""What every back end of locks promises, and then what leases and Redlock add."""

import asyncio
import sys
import time
import uuid
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
import redis.asyncio

from tests.scale.publisher import eventually
from tests.support.servers import Redis, free_port
from tokentrail.app import open_app, open_store
from tokentrail.coordination.budget import StoreBudget
from tokentrail.coordination.leases import LEASE_SECONDS, StoreLocks
from tokentrail.coordination.redis.connection import open_servers
from tokentrail.coordination.redis.locks import RedisLocks
from tokentrail.model.errors import PaidUnavailableError, StoreError, UsageError
from tokentrail.model.times import now
from tokentrail.settings import Settings

LEASE = 3
"""Long enough that a busy machine does not let it lapse. BRIEF is for a lease that is meant to."""
BRIEF, PATIENCE = 0.3, 60
HOLDER = """
import asyncio, json, sys
from tokentrail.app import open_app
from tokentrail.settings import Settings

async def main():
    async with open_app(Settings(offline=True, **json.loads(sys.argv[1]))) as app:
        async with app.context.locks.hold("a") as won:
            print(won, flush=True)
            await asyncio.sleep(300)
asyncio.run(main())
"""


@pytest.fixture
async def workers(shared):
    settings = Settings(offline=True, **shared)
    async with open_app(settings) as one, open_app(settings) as two:
        yield one.context, two.context


async def test_a_lock_has_one_holder_and_is_free_once_given_back(workers):
    one, two = (worker.locks for worker in workers)
    async with one.hold("a") as first, two.hold("a", 0.05) as second, two.hold("b") as other:
        assert (first, second, other) == (True, False, True)
        assert one.holds("a")
    assert not one.holds("a")
    async with two.hold("a") as won:
        assert won


async def test_holders_never_overlap(workers):
    inside, seen = [], []

    async def work(locks, name):
        async with locks.hold(name, 120) as won:
            seen.append((won, name in inside))
            inside.append(name)
            await asyncio.sleep(0.002)
            inside.remove(name)

    await asyncio.gather(*(work(each.locks, name) for each in workers * 8 for name in "abc"))
    assert seen == [(True, False)] * 48


async def test_workers_share_one_paid_budget(workers):
    settings = Settings(enable_paid=True, daily_budget_usd=1)
    budgets = [StoreBudget(each.store, each.locks, settings, now) for each in workers]
    calls = [budget.charge("apify", 0.1, 1) for budget in budgets * 8]
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert [type(result) for result in results if result] == [PaidUnavailableError] * 6


@pytest.mark.parametrize("shared", ["file", "store", "redis"], indirect=True)
async def test_a_killed_process_leaves_no_lock(shared, workers):
    arguments = ("-c", HOLDER, repr(shared).replace("'", '"'))
    process = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdout=asyncio.subprocess.PIPE)
    try:
        assert await process.stdout.readline() == b"True\n"
        async with workers[0].locks.hold("a") as won:
            assert not won
    finally:
        process.kill()
        await process.communicate()
    async with workers[0].locks.hold("a", 3 * LEASE_SECONDS) as won:
        assert won


@asynccontextmanager
async def short_leases(db=None, redis_url=None, first=LEASE):
    """Two workers' locks. The second's leases outlast the test."""
    async with AsyncExitStack() as stack:
        pair, name = [], uuid.uuid4().hex
        for seconds in (first, PATIENCE):
            if redis_url:
                pair.append(
                    RedisLocks(await stack.enter_async_context(open_servers(redis_url, name)), seconds)
                )
            else:
                store = await stack.enter_async_context(open_store(Settings(db=db), create=True))
                pair.append(StoreLocks(store, seconds))
            stack.push_async_callback(pair[-1].close)
        yield pair


leased = pytest.mark.parametrize("shared", ["store", "redis", "redlock"], indirect=True)


@leased
async def test_a_lease_renews_itself_through_longer_work(shared):
    async with short_leases(**shared) as (one, two), one.hold("a"):
        async with two.hold("a", 1.2 * LEASE) as won:
            assert not won
        assert one.holds("a")


@leased
async def test_a_holder_that_stalls_knows_it_and_leaves_the_next_holder_alone(shared):
    async with short_leases(**shared, first=BRIEF) as (one, two), AsyncExitStack() as second:
        async with one.hold("a"):
            one._renewer.cancel()  # As if its process were frozen.
            assert await second.enter_async_context(two.hold("a", PATIENCE))
            assert not one.holds("a")
        async with one.hold("a") as won:
            assert not won
        assert two.holds("a")


@leased
async def test_a_worker_cancelled_while_it_takes_or_releases_blocks_no_one(shared):
    async with short_leases(**shared, first=BRIEF) as (one, two):

        async def work(name, cancel_inside):
            if not cancel_inside:
                asyncio.current_task().cancel()
            async with one.hold(name):
                asyncio.current_task().cancel()

        ends = await asyncio.gather(work("a", True), work("b", False), return_exceptions=True)
        assert [type(end) for end in ends] == [asyncio.CancelledError] * 2
        async with two.hold("a", PATIENCE) as first, two.hold("b", PATIENCE) as second:
            assert first and second


async def test_a_lock_returns_to_a_redis_that_restarted(tmp_path):
    with Redis(tmp_path) as server:
        async with short_leases(redis_url=server.url) as (one, two), one.hold("a"):
            server.restart()
            async with redis.asyncio.from_url(server.url) as client:
                await eventually(client.dbsize)
            assert one.holds("a")
            assert not await two.take("a")
            server.stop()
            with pytest.raises(StoreError, match="cannot use Redis"):
                await two.take("b")
            await eventually(lambda: not one.holds("a"), 2 * LEASE)


async def test_redlock_needs_most_servers_and_no_more(three_redis):
    first, second, _ = three_redis
    urls = ",".join(server.url for server in three_redis)
    async with short_leases(redis_url=urls, first=PATIENCE) as (one, two):
        with first.frozen():
            began = time.monotonic()
            for _ in range(10):
                async with one.hold("a") as won, two.hold("a") as also:
                    assert (won, also) == (True, False)
            assert time.monotonic() - began < 25, "each step waited out the frozen server"
            second.stop()
            try:
                with pytest.raises(StoreError, match="cannot use Redis"):
                    await one.take("b")
            finally:
                second.start()


async def test_redis_faults_name_the_server_and_never_the_password(tmp_path):
    with Redis(tmp_path, "--requirepass", "right,one") as server:
        for url, kind, reason in [
            (f"redis://:hunter2@127.0.0.1:{server.port}", StoreError, "invalid username-password"),
            (
                f"redis://127.0.0.1:{free_port()}?password=hunter2",
                StoreError,
                "cannot use Redis at redis://127",
            ),
            (f"redis://:hunter2/x@127.0.0.1:{server.port}", UsageError, "percent-encode"),
            (f"{server.url},{server.url}", UsageError, "twice"),
            ("hunter2", UsageError, "redis_url is not a URL"),
        ]:
            with pytest.raises(kind, match=reason) as raised:
                async with open_servers(url, "t"):
                    pass
            assert "hunter2" not in str(raised.value)
        async with short_leases(redis_url=f"redis://:right,one@127.0.0.1:{server.port}") as (one, _):
            assert await one.take("a")
