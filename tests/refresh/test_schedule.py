"""When samples are taken, and when they are not. Every reply is made up."""

import asyncio
import random
from datetime import timedelta

from aiohttp import web

from tests.refresh.conftest import DAY, SLOTS, week_on
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.app import open_app
from tokentrail.model.schedule import Schedule
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput
from tokentrail.refresh.backlog import refresh_backlog
from tokentrail.refresh.refresher import Refresher
from tokentrail.store.tables import SCHEDULE

POST, AUTHOR = "x:20", "x:7"


async def launch(week, name, id=20, author=7):
    week.stand_in.posts[str(id)] = x_post(id, x_user(f"user{author}", author))
    await week.add(name, twitter=f"https://x.com/a/status/{id}")


async def test_a_week_yields_the_scheduled_samples_and_nothing_else(week):
    await launch(week, "first")
    await week.add("channel", telegram="https://t.me/samplecoin")
    ticks = sorted({*range(1, 20), *range(30, 8 * DAY, 450), *SLOTS, *(slot - 1 for slot in SLOTS), 15 * DAY})
    for minute in ticks:
        week.stand_in.posts["20"]["views"] = minute
        if minute in (12, 930):
            week.go_to(minute)
            await week.add(f"meets it again at {minute}", twitter="https://x.com/b/status/20")
        await week.at(minute)

    for key in (POST, AUTHOR, "telegram:@samplecoin"):
        assert await week.sampled_at(key) == [0, *SLOTS]
    points, post = await week.series(POST), await week.row("content", POST)
    assert [point.metrics["viewCount"] for point in points] == [1, *SLOTS]
    assert (post.metrics_latest, post.metrics_at) == (points[-1].metrics, points[-1].observed_at)
    assert post.revisions == [] and await week.changes() == []
    assert week.stand_in.calls("/fxtwitter/2/profile") == 0, "the author came with the post"
    assert await week.store.count(SCHEDULE, {}) == 0


async def test_a_missed_slot_is_skipped_and_counted(week):
    await launch(week, "cat")
    outcome = await week.at(90)
    assert (await week.at(91)).sampled == 0
    assert await week.sampled_at(POST) == [0, 90]
    assert (outcome.sampled, outcome.dropped, outcome.remaining) == (3, 6, 0)

    backlog = await refresh_backlog(week.store, week.start + timedelta(minutes=90))
    assert backlog.platforms["x"].sampled == {"1h": 2}
    assert backlog.platforms["x"].dropped == {"5m": 2, "15m": 2}
    assert (backlog.followed, backlog.due, backlog.sampled_today, backlog.dropped_today) == (3, 0, 3, 6)
    assert (await refresh_backlog(week.store, week.start + timedelta(hours=7))).due == 3

    await week.at(1000)  # The slot of 6 hours has closed, and that of 24 has not opened.
    assert await week.sampled_at(POST) == [0, 90]


async def test_a_later_link_revives_an_object_on_its_first_grid(week):
    await launch(week, "cat")
    await week.at(7 * DAY)
    assert await week.store.count(SCHEDULE, {}) == 0
    for day in (10, 16):
        week.go_to(day * DAY)
        await launch(week, f"day {day}")
        for minute in (day * DAY + 6, day * DAY + 61, (day // 7 + 1) * 7 * DAY):
            await week.at(minute)
    await week.at(28 * DAY)
    assert await week.sampled_at(POST) == [0, 7 * DAY, 14 * DAY, 21 * DAY]
    assert await week.sampled_at(AUTHOR) == await week.sampled_at(POST)
    assert await week.store.count(SCHEDULE, {}) == 0


async def test_a_link_made_while_nothing_ran_still_earns_its_weekly_slot(local):
    await launch(local, "cat")
    local.go_to(9 * DAY)
    await launch(local, "dog")
    await local.at(12 * DAY)
    await local.at(14 * DAY)
    assert await local.sampled_at(POST) == [0, 14 * DAY]


async def test_an_author_is_sampled_only_in_its_own_slots(week):
    await launch(week, "first")
    week.go_to(3)
    await launch(week, "second", id=21)
    for minute in (5, 9, 15, 19):
        await week.at(minute)
    assert await week.sampled_at("x:21") == [3, 9, 19]
    assert await week.sampled_at(AUTHOR) == [0, 5, 15]


async def test_an_owner_that_came_without_counts_is_read_for_itself(local):
    local.server.reply("/github/users/cats", {"id": 7, "login": "Cats", "followers": 4, "bio": "Cats"})
    await local.add("cat", website="https://github.com/Cats/coin", twitter="https://github.com/Cats")
    await local.at(5)
    assert await local.sampled_at("github:7") == [0, 5]
    assert await local.changes() == []


async def test_backfilled_tokens_are_refreshed_only_on_request(week):
    links = [("twitter", "https://x.com/a/status/20")]
    week.stand_in.posts["20"] = x_post(20, x_user(id=7))
    created = week.start - timedelta(days=30)
    await week.rig.record(
        TokenInput(mint=mint("old"), source="file", created_at=created, links=links, complete=True)
    )
    assert (await week.at(5)).sampled == 0
    week.go_to(8)
    assert (await week.refresher.refresh_token(mint("old"))).sampled == 3
    assert await week.sampled_at(POST) == await week.sampled_at(AUTHOR) == [0, 8]
    assert week.stand_in.calls("/fxtwitter") == 2


async def test_workers_side_by_side_sample_each_slot_once(week):
    for number in range(12):
        await launch(week, number, id=100 + number, author=number % 3 + 1)
    week.go_to(5)
    async with open_app(week.rig.app.context.settings, clock=week.rig.clock) as other:
        workers = [week.refresher, week.refresher, Refresher(other.recorder, other.online.sources)]
        outcomes = await asyncio.gather(*(worker.run_due() for worker in workers))
    assert sum(outcome.sampled for outcome in outcomes) == 12 + 3 + 12
    assert week.stand_in.calls("/fxtwitter") == 24
    for key in ("x:100", "x:111", "x:1", "x:3"):
        assert await week.sampled_at(key) == [0, 5]


async def test_late_slots_wait_behind_early_ones(local):
    await launch(local, "old")
    local.go_to(54)
    await launch(local, "new", id=21, author=8)
    outcome = await local.at(60, limit=1)
    assert await local.sampled_at("x:21") == [54, 60]
    assert await local.sampled_at(POST) == [0]
    assert outcome.remaining == 3


async def test_half_of_a_rate_limit_is_left_to_new_launches(tmp_path):
    async with week_on(tmp_path / "trail.db", rate_limits={"*": "off", "fxtwitter": "20/1h"}) as week:
        for number in range(8):
            await launch(week, number, id=100 + number)
        outcome = await week.at(5)
        assert week.stand_in.calls("/fxtwitter") == 10
        assert outcome.dropped == 6
        for number in range(8, 18):
            await launch(week, number, id=100 + number)
            assert (await week.entries(number))[0].status == "ok"


async def test_a_hanging_provider_holds_up_no_other(local):
    await local.add("slow", telegram="https://t.me/samplecoin")
    await launch(local, "cat")
    release = asyncio.Event()

    async def hang(request):
        await release.wait()
        return web.Response(status=503)

    async def until_sampled(minutes):
        async with asyncio.timeout(30):
            while await local.sampled_at(POST) != minutes:
                await asyncio.sleep(0.01)

    local.server.handle("/telegram/*", hang)
    batch = asyncio.create_task(local.at(5))
    await until_sampled([0, 5])
    local.go_to(15)
    await until_sampled([0, 5, 15])
    assert not batch.done()
    release.set()
    await batch


async def test_an_empty_schedule_follows_nothing(tmp_path):
    async with week_on(tmp_path / "trail.db", refresh_schedule=[]) as week:
        await launch(week, "cat")
        assert (await week.at(5)).sampled == 0
        assert await week.store.count(SCHEDULE, {}) == 0


def test_slots_of_any_grid_are_ordered_and_never_overlap():
    chance, origin = random.Random(7), now()
    for _ in range(100):
        grid = Schedule([f"{chance.randrange(1, 20_000)}m" for _ in range(chance.randrange(1, 20))])
        for slot in range(len(grid) + 3):
            opens = origin + grid.offset(slot)
            assert opens < grid.closes(origin, slot) < origin + grid.offset(slot + 1)
            assert grid.latest(origin, opens) == slot
            assert grid.latest(origin, opens - timedelta(milliseconds=1)) == slot - 1
