import asyncio

from msgspec.structs import replace

from tests.support.stand_in import StandIn, mint
from tokentrail.model.revision import amend
from tokentrail.model.status import Status
from tokentrail.ops.retry import RetryOutcome, RetryRequest, retry
from tokentrail.recording.context import token_lock
from tokentrail.store.query import CompareAndSwap
from tokentrail.store.tables import ENTRIES


async def fail(rig, *names):
    """Leaves each token with one entry that has failed once, and the provider mended."""
    for name in names:
        rig.server.reply("/fxtwitter/2/profile/*", "", status=500)
        await rig.add(name, twitter=f"x.com/cat{name}")
        StandIn(rig.server)
        await rig.add(f"fine {name}", twitter=f"x.com/dog{name}")


async def test_tokens_in_backoff_do_not_use_up_the_limit(rig):
    await fail(rig, "a", "b", "c")
    rig.clock.advance(minutes=61)
    await fail(rig, "d", "e")
    outcome = await retry(rig.recorder, RetryRequest(limit=2))
    assert outcome == RetryOutcome(
        candidate_tokens=5, skipped_by_interval=2, processed=2, remaining=1, stopped_by="limit"
    )
    assert [(await rig.entries(name))[0].status for name in "abcde"] == [
        "ok",
        "ok",
        "error",
        "error",
        "error",
    ]


async def test_a_stored_url_that_no_longer_routes_stops_nothing(rig):
    await fail(rig, "a", "b")
    (entry,) = await rig.entries("a")
    await rig.store.write([CompareAndSwap(ENTRIES, amend(entry, raw="http://[soon"), entry.version)])
    assert (await retry(rig.recorder, RetryRequest(min_interval_minutes=0))).processed == 2
    assert [(await rig.entries(name))[0].status for name in "ab"] == ["unparseable", "ok"]


async def test_reopening_unparseable_routes_it_again(rig):
    (entry,) = await rig.add("a", twitter="TBA")
    await rig.store.write([CompareAndSwap(ENTRIES, amend(entry, raw="x.com/cats"), entry.version)])
    await retry(rig.recorder, RetryRequest(reopen=[Status.UNPARSEABLE]))
    (entry,) = await rig.entries("a")
    assert (entry.status, entry.target, entry.origin) == ("ok", "x:profile:cats", None)


async def test_a_held_token_is_a_skip_and_one_batch_runs_at_a_time(rig):
    await fail(rig, "a", "b")
    request = RetryRequest(min_interval_minutes=0)
    async with rig.app.context.locks.hold(token_lock(mint("a"))):
        first, second = await asyncio.gather(retry(rig.recorder, request), retry(rig.recorder, request))
    assert (first.processed, first.locked_out, second.stopped_by) == (1, 1, "another_batch")
    late = await retry(rig.recorder, replace(request, deadline_seconds=1e-9))
    assert (late.processed, late.remaining, late.stopped_by) == (0, 1, "deadline")
