"""Coverage, written as the feeds and `reconcile` write it, and read as answers read it."""

import random
from datetime import timedelta

from msgspec.structs import replace

from tests.query.scene import StillClock
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.index.as_of import AsOf
from tokentrail.model.coverage import LAUNCHPADS, NOT_RUNNING, PRUNED, CoverageGap, Watermark, scopes_of
from tokentrail.query.loaders.coverage_history import load_coverage
from tokentrail.recording import coverage_writes
from tokentrail.store.query import Upsert
from tokentrail.store.tables import GAPS

MINUTE = timedelta(minutes=1)
LAUNCHES, PUMP = scopes_of("launches"), scopes_of("launches", "pump")


async def listen(rig, minutes):
    """A feed runs for so long. Returns when it began and ended."""
    start = rig.clock()
    rig.clock.at += minutes * MINUTE
    end = rig.clock()
    marks = [Watermark(launchpad=name, kind="launches", until=end, live_until=end) for name in LAUNCHPADS]
    await coverage_writes.advance(rig.app.context, start, marks)
    return start, end


async def test_an_imported_old_token_is_no_coverage(scene):
    await scene.rig.record(replace(scene.seed("old"), created_at=scene.clock() - timedelta(days=700)))
    assert (await scene.queries.token(mint("old"))).coverage.since is None
    start, _ = await listen(scene.rig, 5)
    found = (await scene.queries.token(mint("old"))).coverage
    assert (found.since, found.gaps) == (start, [])


async def test_a_stopped_recorder_and_an_outage_that_goes_on_are_in_the_answer(scene):
    await scene.launch("a")
    _, end = await listen(scene.rig, 5)
    scene.wait(minutes=3)
    (gap,) = (await scene.queries.token(mint("a"))).coverage.gaps
    assert (gap.start, gap.end, gap.reason, gap.launchpad) == (end, scene.clock(), NOT_RUNNING, "all")
    await coverage_writes.interrupt(scene.rig.app.context, "the node is down")
    assert (await scene.queries.token(mint("a"))).coverage.gaps[0].reason == "the node is down"


async def test_a_feed_that_fell_behind_and_caught_up_is_a_gap_only_in_what_was_known_then(scene):
    start, end = await listen(scene.rig, 5)
    for live in (False, True):
        scene.wait(minutes=2)
        until = scene.clock() if live else end + MINUTE / 2
        mark = Watermark(launchpad="pump", kind="launches", until=until, live_until=until if live else None)
        await coverage_writes.advance(scene.rig.app.context, start, [mark])
    history, at = await load_coverage(scene.store, scene.clock()), end + 3 * MINUTE
    for view, held in ((AsOf(at, "known"), False), (AsOf(at, "reconstructed"), True), (AsOf(), True)):
        assert history.unbroken(start + MINUTE, end + MINUTE, view, launchpad="pump") == held


async def test_a_gap_of_format_1_holds_for_every_launchpad_until_each_is_filled(scene):
    start, end = await listen(scene.rig, 10)
    old = CoverageGap(
        start=start + MINUTE, end=start + 2 * MINUTE, reason="pumpportal: down", recorded_at=end
    )
    await scene.store.write([Upsert(GAPS, old)])
    assert await coverage_writes.fill(scene.rig.app.context, PUMP, old.start, old.end) == 1
    history = await load_coverage(scene.store, end)
    assert {gap.launchpad for gap in history.gaps(AsOf())} == {"dbc", "launchlab"}
    assert history.unbroken(old.start, end, AsOf(), launchpad="pump")
    assert not history.unbroken(old.start, end, AsOf())
    assert not history.unbroken(old.start, end, AsOf(), "graduations", "pump")


async def test_a_pruned_period_is_a_gap_at_any_time(scene):
    start, end = await listen(scene.rig, 10)
    for minutes in (4, 2):
        await coverage_writes.record_pruned(scene.store, start + minutes * MINUTE, end)
    history, cut = await load_coverage(scene.store, end), start + 4 * MINUTE
    for view in (AsOf(), AsOf(end - MINUTE, "known")):
        assert [(gap.start, gap.end, gap.reason) for gap in history.gaps(view)] == [(start, cut, PRUNED)]
        assert history.answer(view).since == cut
        assert not history.unbroken(cut - MINUTE, cut + MINUTE, view)
        assert history.unbroken(cut + MINUTE, cut + 2 * MINUTE, view)


async def test_random_histories_agree_with_a_list_of_minutes(store_url):
    chance, half = random.Random(7), MINUTE / 2
    async with rig_on(store_url, clock=StillClock()) as rig:
        zero, known_from = rig.clock(), {}
        for _ in range(25):
            rig.clock.at += chance.randint(1, 3) * MINUTE
            if chance.random() < 0.6:
                start, end = await listen(rig, chance.randint(1, 4))
                for n in range((start - zero) // MINUTE, (end - zero) // MINUTE):
                    known_from[n] = zero
            else:
                first, last = sorted(chance.sample(range(-5, (rig.clock() - zero) // MINUTE + 1), 2))
                await coverage_writes.extend(rig.app.context, LAUNCHES, zero + last * MINUTE)
                await coverage_writes.fill(
                    rig.app.context, LAUNCHES, zero + first * MINUTE, zero + last * MINUTE
                )
                for n in range(first, last):
                    known_from.setdefault(n, rig.clock())
        total = (rig.clock() - zero) // MINUTE
        whole = await load_coverage(rig.store, rig.clock())
        for at in range(1, total, 3):
            for basis in ("known", "reconstructed"):
                view = AsOf(zero + at * MINUTE + half, basis)
                own = await load_coverage(rig.store, rig.clock(), view)
                assert own.answer(view) == whole.answer(view)
                for n in range(-6, at):
                    held = n in known_from and (basis != "known" or known_from[n] <= view.at)
                    moment = zero + n * MINUTE + half
                    assert whole.unbroken(moment, moment, view) == held
                    assert any(start < moment < end for start, end in own.covered(view)) == held
