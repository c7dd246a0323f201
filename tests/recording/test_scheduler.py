"""The scheduler that `record`, `run` and the refresh share."""

import asyncio

import pytest

from tokentrail.concurrency.scheduler import Queue, Scheduler, run_until_put_off


@pytest.mark.parametrize(("refused", "tried"), [((), 200), (range(0, 200, 3), 200), (range(50, 200), 57)])
async def test_a_queue_stops_only_when_it_is_put_off_more_than_answered(refused, tried):
    started, running, widest = [], set(), 0

    async def step(item):
        nonlocal widest
        started.append(item)
        running.add(item)
        widest = max(widest, len(running))
        await asyncio.sleep(0)
        running.remove(item)
        return 30 if item in refused else None

    await run_until_put_off(Queue(4), range(200), step)
    assert started == list(range(len(started)))
    assert tried - 4 <= len(started) <= tried
    assert (widest, running) == (4, set())


async def test_a_fault_is_raised_as_itself_and_cancels_the_other_jobs():
    async def step(item):
        await asyncio.sleep(0 if item == 2 else 60)
        raise KeyError(item)

    before = asyncio.all_tasks()
    with pytest.raises(KeyError, match="2"):
        await run_until_put_off(Queue(4), range(10), step)
    assert asyncio.all_tasks() == before


async def test_a_key_has_one_job_at_a_time_and_is_free_after_a_cancellation():
    scheduler, never = Scheduler(), asyncio.Event()
    assert [scheduler.start(key, never.wait) for key in "aab"] == [True, False, True]
    await asyncio.sleep(0)
    scheduler.tasks["a"].cancel()
    await asyncio.sleep(0)
    assert scheduler.start("a", never.wait)
    await scheduler.close(0.01)
    assert (scheduler.tasks, scheduler.start("c", never.wait)) == ({}, False)
