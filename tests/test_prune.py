"""Prune, on stores that the recorder and the refresh filled from made-up replies."""

import json
from datetime import timedelta

import msgspec
import pytest

from tests.platforms import made_up
from tests.refresh.conftest import week_on
from tests.support.command import tokentrail
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.model.errors import InputError
from tokentrail.model.revision import rewind
from tokentrail.model.working_state import KeyValue
from tokentrail.ops.prune import find_account, prune_account, prune_platform, sweep_working_state
from tokentrail.query.queries import Queries
from tokentrail.store.query import Upsert
from tokentrail.store.tables import ACCOUNTS, KEY_VALUES, READS, SCHEDULE, TABLES

VIDEO = f"youtube:{made_up.VIDEO}"


async def everything(store):
    return {table.name: msgspec.json.encode(await store.find(table, {})).decode() for table in TABLES}


async def holders_of(store, text):
    return {name for name, rows in (await everything(store)).items() if text in rows}


def views(week, count):
    video = made_up.youtube_video() | {"statistics": {"viewCount": str(count)}}
    week.server.reply("/youtube-api/videos", made_up.youtube_list(video))
    week.server.reply("/youtube-api/channels", made_up.youtube_list(made_up.youtube_channel()))


@pytest.fixture
async def week(store_url):
    async with week_on(store_url, youtube_key="made-up-key") as made:
        views(made, 555_111_777)
        author = x_user("whiskers", 7, description="a secret bio")
        made.stand_in.posts["20"] = x_post(20, author, text=f"first words, CA: {mint('cat')}")
        await made.add(
            "cat", twitter="https://x.com/i/status/20", website=f"https://youtu.be/{made_up.VIDEO}"
        )
        await made.add("dog", twitter="https://x.com/i/status/21")
        author = x_user("mittens", 7, description="another secret bio")
        made.stand_in.posts["20"] = x_post(20, author, text="second words")
        yield made


async def test_a_platforms_old_counts_go_from_everywhere_and_newer_ones_stay(week):
    views(week, 555_222_777)
    await week.at(5)
    before, cutoff = await everything(week.store), week.start + timedelta(minutes=1)
    planned = await prune_platform(week.store, "youtube", cutoff)
    assert await everything(week.store) == before

    assert await prune_platform(week.store, "youtube", cutoff, dry_run=False) == planned
    assert await holders_of(week.store, "555111777") == set()
    assert await holders_of(week.store, "555222777") == {"contents", "metric_series", "reads"}
    await prune_platform(week.store, "youtube", week.start + timedelta(days=1), dry_run=False)
    assert await holders_of(week.store, "555222777") == set()
    assert (await week.row("content", VIDEO)).text.primary == "A cat"
    assert await week.sampled_at("x:20") == [0, 5]

    await week.at(15)
    assert await week.sampled_at(VIDEO) == [15]


async def test_texts_go_only_from_objects_not_seen_since(week):
    await week.at(5)
    await prune_platform(week.store, "x", week.start + timedelta(minutes=1), texts=True, dry_run=False)
    assert (await week.row("content", "x:20")).text.primary == "second words"
    later = week.start + timedelta(days=1)
    await prune_platform(week.store, "x", later, texts=True, dry_run=False)
    assert await holders_of(week.store, " words") == await holders_of(week.store, "secret") == set()
    assert await prune_platform(week.store, "x", later, texts=True) == {}
    assert rewind(await week.row("account", "x:7"), week.start + timedelta(minutes=1)).handle == "whiskers"


async def test_an_account_leaves_no_trace_and_the_rest_stands(week):
    await week.at(5)
    traces = ("whiskers", "mittens", "secret", " words", '"x:7"', ':x:7"')
    assert all([await holders_of(week.store, trace) for trace in traces])
    account = await find_account(week.store, "https://twitter.com/Whiskers")
    planned = await prune_account(week.store, account)
    assert await prune_account(week.store, account, dry_run=False) == planned

    assert {trace: await holders_of(week.store, trace) for trace in traces} == {
        trace: set() for trace in traces
    }
    assert "x:20" in {link.object for link in await week.links("cat")}
    assert (await week.row("content", "x:21")).text.primary == "a cat"
    await week.at(15)
    assert await week.store.get(ACCOUNTS, "x:7") is None


async def test_the_refresh_brings_no_pruned_account_back_until_a_token_links_it(week):
    traces = ("whiskers", "mittens", "secret", " words", '"x:7"')
    week.stand_in.posts["30"] = x_post(30, x_user("fan"), quote=week.stand_in.posts["20"])
    await week.add("quoting", twitter="https://x.com/i/status/30")
    # Its author is unknown until the refresh reads it, so the prune leaves it on the schedule.
    week.stand_in.posts["31"] = x_post(31, x_user("fan"), quote={"type": "tombstone", "id": "32"})
    await week.add("unseen", twitter="https://x.com/i/status/31")
    week.stand_in.posts["32"] = x_post(32, x_user("mittens", 7), text="third words")
    await prune_account(
        week.store, await find_account(week.store, "x:7"), dry_run=False, clock=week.rig.clock
    )
    assert await week.store.get(SCHEDULE, "x:32", "content")

    await week.at(5)
    for name in ("cat", "quoting", "unseen"):
        await week.refresher.refresh_token(mint(name))
    assert [trace for trace in traces if await holders_of(week.store, trace)] == []
    assert (await week.sampled_at("x:30"))[:2] == [0, 5]

    await week.add("later", twitter="https://x.com/i/status/30")
    await week.at(15)
    assert (await week.row("account", "x:7")).bio == "another secret bio"
    assert (await week.sampled_at("x:20"))[-1] == 15


async def test_a_handle_of_two_accounts_is_refused(week):
    week.stand_in.users["whiskers"] = x_user("whiskers", 8)
    await week.add("heir", twitter="https://x.com/whiskers")
    with pytest.raises(InputError, match=r"x:7 .*x:8 "):
        await find_account(week.store, "@whiskers")
    with pytest.raises(InputError, match="no stored account"):
        await find_account(week.store, "@nobody")
    assert (await find_account(week.store, "x:8")).key == "x:8"


async def test_the_sweep_takes_only_what_has_expired(week):
    notes = {
        "for ever": None,
        "soon": week.start + timedelta(hours=1),
        "late": week.start + timedelta(days=9),
    }
    await week.store.write(
        [Upsert(KEY_VALUES, KeyValue(key=key, value=1, expires_at=at)) for key, at in notes.items()]
    )
    await sweep_working_state(week.store, week.start + timedelta(days=1))
    assert set(await week.store.get_many(KEY_VALUES, notes)) == {"for ever", "late"}
    assert await week.store.count(READS, {}) == 3
    await sweep_working_state(week.store, week.start + timedelta(days=3))
    assert await week.store.count(READS, {}) == 0


async def test_the_command_changes_nothing_without_yes(tmp_path):
    db = tmp_path / "trail.db"
    async with week_on(db) as week:
        await week.add("cat", twitter="https://x.com/i/status/20")

    def prune(*arguments, **options):
        return tokentrail("prune", "--db", db, *arguments, input="y\n", **options)

    assert "Nothing was changed" in prune("--account", "@cats").stdout
    assert json.loads(prune("--account", "@cats", "--yes", "--json").stdout)["rows"]["accounts"] == 1
    assert "no stored account" in prune("--account", "@cats", expect=1).stderr
    assert "Nothing to prune" in prune("--platform", "YouTube", "--older-than", "30d").stdout
    assert "--older-than" in prune("--platform", "x", expect=2).stderr
    assert "30d" in prune("--platform", "x", "--older-than", "30", "--yes", expect=2).stderr


@pytest.mark.parametrize("chosen", ["account", "platforms"])
async def test_every_read_still_opens_and_reuse_is_still_counted(week, chosen):
    await week.add("copy", twitter="https://x.com/i/status/20")
    await week.at(5)
    if chosen == "account":
        await prune_account(week.store, await find_account(week.store, "x:7"), dry_run=False)
    for platform in ("x", "youtube") if chosen == "platforms" else ():
        await prune_platform(week.store, platform, week.start + timedelta(days=1), texts=True, dry_run=False)

    ask = Queries(week.store, week.rig.clock)
    for as_of in (None, week.start + timedelta(minutes=1)):
        for basis in ("known", "reconstructed"):
            view = {"as_of": as_of, "basis": basis}
            card = msgspec.json.encode(await ask.token(mint("cat"), **view)).decode()
            assert "x:20" in card and "secret" not in card and " words" not in card
            assert (await ask.who("https://x.com/i/status/20", **view)).direct == 2
            assert len((await ask.tokens(**view)).tokens) == 3
            assert (await ask.top("all", **view)).rows
