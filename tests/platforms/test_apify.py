"""Paid reads, shown on Instagram, which has no other kind."""

import json

import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import INSTAGRAM, PAID, open_rig
from tests.support.recording import rig_on
from tokentrail.platforms.role_registry import role_value
from tokentrail.store.tables import ENTRIES, SPEND

POST = f"instagram.com/reel/{m.SHORTCODE}"


@pytest.mark.parametrize("lacking", PAID)
async def test_nothing_is_bought_without_a_key_a_switch_and_a_budget(lacking):
    async with open_rig(**{name: value for name, value in PAID.items() if name != lacking}) as rig:
        outcome = await rig.read(POST)
        assert rig.requests == []
    assert outcome.status == "skipped_paid"
    assert lacking in outcome.reason.lower()
    assert (outcome.root.stub, outcome.root.published_at.date().isoformat()) == (True, "2026-06-19")


async def test_posts_share_a_run_and_each_gets_its_own_item():
    gone = {"url": "https://www.instagram.com/p/BBBBBBBBBBB/", "error": "not_found"}
    urls = [POST, "instagram.com/p/BBBBBBBBBBB", "instagram.com/p/CCCCCCCCCCC"]
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, [gone, m.instagram_post(likesCount=-1)], 201)
        post, missing, unanswered = await rig.read_all(urls)
        [run] = rig.requests
        assert rig.charges == [("apify", 0.0081, 3)]
    assert run.headers["authorization"] == "Bearer made-up-token"
    sent = json.loads(run.body)
    assert (len(sent["directUrls"]), sent["resultsType"], sent["resultsLimit"]) == (3, "posts", 1)
    assert post.root.key == f"instagram:{m.SHORTCODE}"
    assert post.root.metrics_latest["likesCount"] is None
    assert role_value("instagram", "engage", post.root.metrics_latest) is None
    assert (missing.status, unanswered.status) == ("not_found", "error")


async def test_an_empty_run_is_never_believed():
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, [], 201)
        assert (await rig.read(POST)).status == "error"
        assert (await rig.read(POST)).status == "error"


async def test_an_error_that_names_no_input_deletes_nothing():
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, [{"error": "not_found"}], 201)
        assert (await rig.read(POST)).status == "blocked"


@pytest.mark.parametrize(
    ("status", "kind"), [(403, "platform-feature-disabled"), (402, "not-enough-usage-to-run-paid-actor")]
)
async def test_out_of_credit_stops_every_actor_at_once(status, kind):
    async with open_rig(**PAID) as rig:
        rig.reply("/apify/*", {"error": {"type": kind, "message": "No credit"}}, status)
        rig.reply("/arctic-shift/posts/ids", {"data": [m.reddit_thing()]})
        outcomes = [await rig.read(POST), await rig.read("instagram.com/cats")]
        assert (await rig.read("redd.it/abc12")).provider == "arctic-shift"
        assert sum(seen.path.startswith("/apify") for seen in rig.requests) == 1
    for outcome in outcomes:
        assert (outcome.status, outcome.root.stub) == ("skipped_paid", True)
        assert "out of credit" in outcome.reason


async def test_too_many_runs_is_a_wait_and_not_a_lack_of_credit():
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, {"error": {"type": "concurrent-runs-limit-exceeded"}}, 402)
        assert not (await rig.read(POST)).error.attempted
        rig.reply(INSTAGRAM, [m.instagram_post()], 201)
        assert (await rig.read(POST)).status == "ok"


@pytest.mark.parametrize(
    ("status", "kind", "attempted"),
    [(400, "invalid-input", False), (404, "record-not-found", False), (400, "run-failed", True)],
)
async def test_a_fault_of_setup_spends_no_attempt(status, kind, attempted):
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, {"error": {"type": kind, "message": "Two\nlines"}}, status)
        outcome = await rig.read(POST)
    assert (outcome.status, outcome.error.attempted) == ("error", attempted)
    assert f"{kind}: Two lines" in outcome.reason


async def test_half_an_emoji_in_one_item_loses_no_run():
    async with open_rig(**PAID) as rig:
        rig.reply(INSTAGRAM, [m.instagram_post(caption="Cat \ud83d")], 201)
        assert (await rig.read(POST)).root.text.primary == "Cat ?"


@pytest.mark.parametrize(("status", "spent"), [(201, (1, 3, 0.0081)), (402, (0, 0, 0))])
async def test_a_run_is_cut_to_the_budget_and_costs_nothing_if_it_is_turned_away(tmp_path, status, spent):
    async with rig_on(tmp_path / "db", **PAID, run_budget_usd=0.01) as rig:
        busy = {"error": {"type": "concurrent-runs-limit-exceeded"}}
        rig.server.reply(INSTAGRAM, [] if status == 201 else busy, status)
        await rig.record(*(rig.seed(each, website=f"instagram.com/p/B{each * 10}") for each in "ABCDEFGH"))
        assert len(json.loads(rig.server.requests[0].body)["directUrls"]) == 3
        assert await rig.store.count(ENTRIES, {"status": "skipped_paid"}) == (5 if status == 201 else 0)
        (row,) = await rig.store.find(SPEND, {})
    assert (row.calls, row.items, round(row.usd, 6)) == spent
