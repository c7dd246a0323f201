import asyncio
import random
from types import SimpleNamespace

import pytest

from tokentrail.model.errors import FaultError, NotFoundError
from tokentrail.net.lookup_batcher import LookupBatcher
from tokentrail.net.messages import Rate
from tokentrail.net.priority import FOREGROUND, REFRESH, request_priority
from tokentrail.net.process_limits import MemoryLimiter

LIVE = SimpleNamespace(replaying=False)


@pytest.mark.parametrize("seed", range(5))
async def test_no_window_ever_holds_more_than_the_limit_and_no_turn_is_wasted(seed):
    rng, at, taken = random.Random(seed), 0, []
    limiter, rate = MemoryLimiter(lambda: at), Rate(rng.randint(1, 20), 100)
    for _ in range(3000):
        at += rng.choice([0, 0, 1, 3, 40])
        in_window = [each for each in taken[-rate.count :] if each > at - 100]
        wait = await limiter.take("api", rate)
        assert wait == (in_window[0] + 100 - at if len(in_window) == rate.count else 0)
        taken += [] if wait else [at]


async def test_background_work_leaves_part_of_the_window():
    limiter, rate = MemoryLimiter(lambda: 0), Rate(10, 60)
    assert [await limiter.take("api", rate, 0.5) for _ in range(6)] == [0] * 5 + [60]
    assert [await limiter.take("api", rate) for _ in range(6)] == [0] * 5 + [60]


async def test_names_that_are_done_with_are_forgotten():
    at = 0
    limiter = MemoryLimiter(lambda: at)
    await limiter.pause("kept", 1e6)
    for at in range(20_000):
        await limiter.take(f"a{at}", Rate(1, 5))
        await limiter.pause(f"b{at}", 5)
    assert len(limiter) < 2000
    assert await limiter.paused_for("kept") == 1e6 - at


async def test_a_batch_answers_each_caller_by_key():
    batches = []

    async def fetch_many(keys):
        batches.append(keys)
        return {1: "one", 2: NotFoundError("gone"), 4: "four"}

    batcher = LookupBatcher(fetch_many, size=3, http=LIVE)
    found = await asyncio.gather(*map(batcher.get, [1, 1, 2, 3, 4]), return_exceptions=True)
    assert batches == [[1, 2, 3], [4]]
    assert [str(each) for each in found] == ["one", "one", "gone", "None", "four"]


async def test_a_batch_outlives_a_cancelled_caller_and_takes_the_highest_urgency():
    async def fetch_many(keys):
        raise FaultError(f"{keys} {request_priority.get() == FOREGROUND}")

    async def get(key, pressing):
        request_priority.set(pressing)
        return await batcher.get(key)

    batcher = LookupBatcher(fetch_many, size=9, http=LIVE)
    first, second = asyncio.create_task(get(1, REFRESH)), asyncio.create_task(get(2, FOREGROUND))
    await asyncio.sleep(0)
    first.cancel()
    with pytest.raises(FaultError, match=r"\[2\] True"):
        await second
