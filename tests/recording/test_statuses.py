"""Every status, and the rule for attempts."""

import asyncio

import pytest

from tests.support.recording import rig_on
from tests.support.stand_in import StandIn, mint
from tokentrail.model.errors import ConflictError
from tokentrail.model.retries import WHEN_DUE, Scope
from tokentrail.model.token_input import TokenInput
from tokentrail.ops.retry import RetryRequest, retry
from tokentrail.platforms.x import fxtwitter
from tokentrail.store.query import Insert
from tokentrail.store.tables import CONTENTS, PENDING_LOOKUPS, SPEND, TOKENS

PROFILE = "https://x.com/cats"
AT_ONCE = RetryRequest(min_interval_minutes=0)


async def test_what_needs_no_call_costs_no_attempt_and_garbage_stops_nothing(rig):
    entries = await rig.add(
        "a",
        website="http://[soon",
        twitter="x.com/search?q=cat",
        telegram="t.me/samplecoin",
        discord="https://axiom.trade/",
    )
    assert [(each.status, each.attempts) for each in entries] == [
        ("unparseable", 0),
        ("ok", 0),
        ("ok", 1),
        ("unsupported", 0),
    ]
    assert all(bool(each.reason) != (each.status == "ok") for each in entries)


@pytest.mark.parametrize("status", [429, 503])
async def test_an_outage_never_exhausts(rig, status):
    rig.server.reply("/fxtwitter/2/profile/*", "", status=status, headers={"Retry-After": "0"})
    await rig.add("a", twitter=PROFILE)
    for _ in range(7):
        await retry(rig.recorder, AT_ONCE)
    (entry,) = await rig.entries("a")
    assert (entry.status, entry.attempts) == ("error", 0)
    assert rig.stand_in.calls("/fxtwitter") > 5


async def test_a_bare_404_is_believed_only_when_another_provider_agrees(rig):
    rig.server.reply("/fxtwitter/2/profile/*", {"code": 404, "message": "User not found"}, status=404)
    rig.server.reply("/x-oembed/*", "down", status=503)
    assert (await rig.add("a", twitter=PROFILE))[0].status == "error"
    await retry(rig.recorder, AT_ONCE)
    assert (await rig.entries("a"))[0].status == "error"
    rig.server.reply("/vxtwitter/*", {"error": "User not found."}, status=404)
    await retry(rig.recorder, AT_ONCE)
    assert (await rig.entries("a"))[0].status == "not_found"


async def test_a_fault_in_a_generator_is_invalid_until_reopened(rig, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fxtwitter, "account_metrics", None)
        broken, other = await rig.add("a", twitter=PROFILE, telegram="t.me/cats")
    assert (broken.status, other.status) == ("invalid", "ok")
    assert (await retry(rig.recorder, AT_ONCE)).candidate_tokens == 0
    assert (
        await retry(rig.recorder, RetryRequest(reopen=["invalid"], min_interval_minutes=0))
    ).processed == 1
    assert (await rig.entries("a"))[0].status == "ok"


async def test_the_fifth_failure_is_exhausted_though_the_live_path_and_the_batch_race(rig):
    rig.server.reply("/fxtwitter/2/profile/*", "", status=500, delay=0.01)
    await rig.add("a", twitter=PROFILE)
    for _ in range(6):
        rig.clock.advance(hours=2)
        live = [rig.recorder.pending(mint("a"), scope, wait=5) for scope in (WHEN_DUE, Scope())]
        await asyncio.gather(retry(rig.recorder, AT_ONCE), *live)
    (entry,) = await rig.entries("a")
    assert (entry.status, entry.attempts, entry.due_at) == ("exhausted", 5, None)
    assert rig.stand_in.calls("/fxtwitter") == 5


async def test_a_community_is_linked_unpaid_and_filled_once_paid_reads_are_on(store_url):
    community = "https://x.com/i/communities/1900000000000000123"
    async with rig_on(store_url) as rig:
        await rig.add("b", twitter=community + "4")
        (entry,) = await rig.add("a", twitter=community)
        assert (entry.status, entry.attempts, rig.server.requests) == ("skipped_paid", 0, [])
        assert await rig.depths("a") == {("venue", "x:1900000000000000123"): 0}
        assert (await retry(rig.recorder, AT_ONCE)).candidate_tokens == 0
    paid = {"twitterapi_key": "k", "enable_paid": True, "daily_budget_usd": 0.0003}
    async with rig_on(store_url, **paid) as rig:
        info = {"id": "1900000000000000123", "name": "Cats", "member_count": 5}
        rig.server.reply("/twitterapi/twitter/community/info", {"status": "success", "community_info": info})
        for name in "ab":
            await retry(rig.recorder, RetryRequest(token_addresses=[mint(name)]))
        (link,) = await rig.links("a")
        (spend,) = await rig.store.find(SPEND, {})
        assert (link.status, (await rig.entries("a"))[0].status) == ("ok", "ok")
        (over,) = await rig.entries("b")
        assert (over.status, over.attempts) == ("skipped_paid", 0) and "budget" in over.reason
        assert (spend.calls, spend.usd) == (1, pytest.approx(0.0002))


async def test_a_mint_that_no_source_knows_waits_outside_tokens(rig):
    bare = TokenInput(mint=mint("a"), source="lookup")
    assert mint("a") in (await rig.record(bare)).waiting
    assert (await rig.store.count(TOKENS, {}), await rig.store.count(PENDING_LOOKUPS, {})) == (0, 1)
    rig.stand_in.known[mint("a")] = {"name": "Cat", "twitter": PROFILE}
    assert (await rig.record(bare)).entries == {"x": {"ok": 1}}
    calls = len(rig.server.requests)
    await rig.record(bare)
    assert (await rig.store.count(PENDING_LOOKUPS, {}), len(rig.server.requests)) == (0, calls)


async def test_inserting_a_stored_token_fails_loudly(rig):
    await rig.add("a")
    with pytest.raises(ConflictError):
        await rig.store.write([Insert(TOKENS, await rig.store.get(TOKENS, mint("a")))])


async def test_record_waits_out_our_own_rate_limit_with_no_attempt_spent(tmp_path):
    from tokentrail.model.times import now

    async with rig_on(tmp_path / "db", clock=now, rate_limits={"*": "off", "fxtwitter": "4/6s"}) as rig:
        summary = await rig.record(*(rig.seed(n, twitter=f"x.com/cat{n}") for n in range(7)))
        assert summary.entries == {"x": {"ok": 7}}
        assert [(await rig.entries(n))[0].attempts for n in range(7)] == [1] * 7


async def test_a_retry_replaces_what_a_failed_read_left_and_nothing_else(rig):
    rig.server.reply("/", "", status=500)
    failed, fine = await rig.add("a", website="http://cat.example.com/", telegram="t.me/cats")
    assert (failed.status, len(await rig.links("a"))) == ("error", 2)
    StandIn(rig.server)
    await retry(rig.recorder, AT_ONCE)
    mended, same = await rig.entries("a")
    assert (mended.status, mended.attempts, same) == ("ok", 2, fine)
    assert [link.status for link in await rig.links("a")] == ["ok", "ok"]
    assert (await rig.store.find(CONTENTS, {}))[0].text.primary == "Cat coin"
