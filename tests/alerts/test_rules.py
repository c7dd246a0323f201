"""What raises an alert, and that it comes once."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.alerts.kit import SECRET, watch, worker
from tests.support.command import tokentrail
from tests.support.recording import rig_on
from tests.support.stand_in import mint, site_page, x_post, x_user
from tokentrail.model.errors import UsageError
from tokentrail.model.times import now
from tokentrail.model.tokens import Priority
from tokentrail.recording.ingest import ingest
from tokentrail.refresh.refresher import Refresher

POST = "https://x.com/a/status/20"
RULES = [
    {"when": "linked", "watch": ["@Star", "watched.com"]},
    {"when": "reused", "tokens": 3, "minutes": 5},
    {"when": "other_mint"},
    {"when": "renamed"},
    {"when": "deleted"},
]


def told(hook):
    return sorted(
        (each["alert"]["when"], each["alert"]["mint"] or each["alert"]["subject"]) for each in hook.received
    )


async def test_each_kind_comes_once_across_two_workers_and_a_restart(store_url, hook):
    async with worker(store_url, RULES, hook.url) as one, worker(store_url, RULES, hook.url) as two:
        one.stand_in.posts["30"] = x_post(30, x_user("star"))
        await one.add("by a post", twitter="https://x.com/i/status/30")
        await two.add("by a domain", website="http://www.watched.com/")
        for number, rig in enumerate((one, two, one)):
            await rig.add(f"copy {number}", twitter=POST)
        two.stand_in.pages["other.com"] = site_page(text=f"CA: {mint('owner')}")
        await two.add("owner", website="http://other.com/")
        await two.add("borrower", website="http://other.com/")
        one.stand_in.users = {"old": x_user("old", 7), "new": x_user("new", 7)}
        await one.add("before", twitter="https://x.com/old")
        await one.add("after", twitter="https://x.com/new")
        await hook.has(5)
        two.stand_in.posts["20"] = {"type": "tombstone", "reason": "deleted"}
        await two.add("copy 3", twitter=POST)
        await hook.has(6)
    async with rig_on(store_url, clock=now) as unwatched:
        await unwatched.add("while it was down", twitter="https://x.com/star")
    async with worker(store_url, RULES, hook.url):
        await hook.has(7)
    assert told(hook) == sorted(
        [
            *(("linked", mint(name)) for name in ("by a post", "by a domain", "while it was down")),
            ("reused", mint("copy 2")),
            ("other_mint", mint("borrower")),
            ("renamed", "account:x:7"),
            ("deleted", "content:x:20"),
        ]
    )


async def test_what_the_refresh_finds_raises_alerts_for_what_is_watched(tmp_path, hook):
    rules = [{"when": when, "watch": "@cats"} for when in ("renamed", "deleted")] + [{"when": "other_mint"}]
    async with rig_on(tmp_path / "db") as rig, watch(rig, rules, hook.url):
        rig.stand_in.posts["21"] = x_post(21, x_user("dogs"))
        await rig.add("cat", twitter=POST, telegram="https://x.com/cats", website="http://cat.com/")
        await rig.add("dog", twitter="https://x.com/a/status/21")
        id = x_user("cats")["id"]
        rig.stand_in.users[f"id:{id}"] = x_user("lions", id)
        rig.stand_in.posts = dict.fromkeys(("20", "21"), {"type": "tombstone", "reason": "deleted"})  # noqa: RUF024
        rig.stand_in.pages["cat.com"] = site_page(text=f"CA: {mint('another')}")
        rig.clock.advance(minutes=61)
        await Refresher(rig.recorder, rig.app.online.sources).run_due()
        await hook.has(3)
    assert told(hook) == [
        ("deleted", "content:x:20"),
        ("other_mint", mint("cat")),
        ("renamed", f"account:x:{id}"),
    ]


async def test_history_a_backfill_and_a_slow_trickle_raise_nothing(tmp_path, hook):
    rules = [{"when": "linked", "watch": "@star"}, {"when": "reused", "tokens": 2, "minutes": 1}]
    async with rig_on(tmp_path / "db") as rig:
        await rig.add("before the rule", twitter="https://x.com/star")
        async with watch(rig, rules, hook.url):
            old = rig.seed("backfill", twitter="https://x.com/star")
            await rig.record(replace(old, created_at=rig.clock() - timedelta(days=3)))
            for name in ("slow 1", "slow 2"):
                await rig.add(name, twitter=POST)
                rig.clock.advance(seconds=61)
            await rig.add("news", twitter="https://x.com/star")
            await hook.has(1)
    assert told(hook) == [("linked", mint("news"))]


async def test_an_older_token_raises_alerts_only_for_what_is_new_on_it(store_url, hook):
    rules = [
        {"when": "linked", "watch": ["@cats", "@star"]},
        {"when": "other_mint"},
        {"when": "reused", "tokens": 2, "minutes": 5},
    ]
    async with rig_on(store_url) as rig:
        rig.stand_in.pages["cat.com"] = site_page(text=f"CA: {mint('another')}")
        for name in ("old", "older"):
            await rig.add(name, twitter=POST, website="http://cat.com/")
        async with watch(rig, rules, hook.url):
            await rig.add("old", telegram="https://x.com/star")
            await hook.has(1)
    assert [(each["alert"]["when"], each["alert"]["subject"]) for each in hook.received] == [
        ("linked", "@star")
    ]


async def test_a_bare_handle_is_the_one_on_x_whatever_is_stored(tmp_path, hook):
    rules = [{"when": "linked", "watch": ["@jacks", "t.me/jills"]}]
    async with rig_on(tmp_path / "db") as rig:
        for name, link in enumerate(("t.me/jacks", "x.com/jacks", "x.com/jills", "t.me/jills")):
            async with watch(rig, rules, hook.url):
                await rig.add(name, website=f"https://{link}")
    assert told(hook) == sorted([("linked", mint(1)), ("linked", mint(3))])


async def test_live_tokens_with_no_launch_time_count_from_when_they_were_recorded(store_url, hook):
    rules = [{"when": "reused", "tokens": 3, "minutes": 1}]
    async with rig_on(store_url) as rig:

        async def undated(name, priority=Priority.LAUNCH):
            async with watch(rig, rules, hook.url):
                await ingest(
                    rig.app.context, [replace(rig.seed(name, twitter=POST), created_at=None)], priority
                )

        await undated("too early")
        rig.clock.advance(seconds=61)
        await undated("backfill", Priority.BACKFILL)
        await rig.add("dated", twitter=POST)
        await undated("second")
        assert told(hook) == []
        await undated("third")
    assert told(hook) == [("reused", mint("third"))]


@pytest.mark.parametrize("live", [False, True])
async def test_a_backfill_tells_of_a_watched_change_only_if_a_live_token_links_it(tmp_path, hook, live):
    rules = [{"when": when, "watch": "@cats"} for when in ("renamed", "deleted")]
    async with rig_on(tmp_path / "db", reuse_seconds=0) as rig:

        async def backfill(name):
            await rig.record(replace(rig.seed(name, twitter=POST), created_at=None))

        rig.stand_in.posts["20"] = x_post(20, x_user("cats", 5))
        if live:
            await rig.add("live", twitter=POST)
        async with watch(rig, rules, hook.url):
            for number in range(21):
                await backfill(number)
            rig.stand_in.posts["20"] = x_post(20, x_user("lions", 5))
            await backfill("renamed")
            rig.stand_in.posts["20"] = {"type": "tombstone", "reason": "deleted"}
            await backfill("deleted")
    assert told(hook) == ([("deleted", "content:x:20"), ("renamed", "account:x:5")] if live else [])


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ({"when": "moon"}, "linked, reused, other_mint, renamed, deleted"),
        ({"when": "linked"}, "needs `watch`"),
        ({"when": "linked", "watch": ["@cats", "two words"]}, "watch item 2"),
        ({"when": "linked", "watch": f"tgram://{SECRET}/1"}, "watch item 1"),
        ({"when": "linked", "watch": "@cats, @dogs"}, "watch item 1"),
        ({"when": "linked", "watch": "@not.on.x"}, "@handle on X"),
        ({"when": "renamed", "notify": f"json://127.0.0.1/a json://127.0.0.1/{SECRET}"}, "more than one"),
        ({"when": "renamed", "notify": f"json://127.0.0.1/a;json://127.0.0.1/{SECRET}"}, "more than one"),
        ({"when": "reused", "tokens": 3}, "minutes"),
        ({"when": "reused", "tokens": 1001, "minutes": 1}, "<= 1000"),
        ({"when": "reused", "tokens": 2, "minutes": 10_081}, "<= 10080"),
        ({"when": "renamed", "wach": "@cats"}, "wach"),
        ({"when": "renamed", "notify": f"https://127.0.0.1/{SECRET}"}, "jsons://"),
        ({"when": "renamed", "notify": f"tgram://{SECRET}"}, "notify URL 1"),
    ],
)
async def test_a_bad_rule_is_named(tmp_path, hook, caplog, rule, named):
    with pytest.raises(UsageError, match=r"^alert 2: ") as raised:
        async with worker(tmp_path / "db", [{"when": "deleted"}, rule], hook.url):
            pass
    assert named in str(raised.value) and SECRET not in str(raised.value) + caplog.text


def test_run_refuses_a_rule_that_has_nowhere_to_go(tmp_path, hook):
    (tmp_path / "tokentrail.toml").write_text('[[alerts]]\nwhen = "renamed"\n')
    done = tokentrail("run", "--no-feeds", "--no-server", env=hook.server.env(), cwd=tmp_path, expect=2)
    assert "alert 1: it has nowhere to go" in done.stderr
