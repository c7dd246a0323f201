"""What the refresh calls a change of a post or an account, and what it does not. Every reply is made up."""

from datetime import timedelta

from tests.platforms import made_up
from tests.refresh.conftest import week_on
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.model.revision import rewind

TWEET = "https://x.com/a/status/20"
USER = {"id_str": "7", "screen_name": "cats", "name": "cats"}


def profile(week, handle="cat", **fields):
    week.stand_in.users[handle] = week.stand_in.users["id:7"] = x_user(handle, 7, name="Cats", **fields)


async def test_a_post_read_once_then_gone_keeps_its_text(week):
    await week.add("cat", twitter=TWEET)
    week.stand_in.posts["20"] = {"type": "tombstone", "reason": "deleted"}
    await week.at(5)
    await week.at(15)
    post = await week.row("content", "x:20")
    assert (post.status, post.text.primary) == ("not_found", "a cat")
    assert rewind(post, week.start + timedelta(minutes=4)).status == "ok"
    assert await week.sampled_at("x:20") == [0]
    del week.stand_in.posts["20"]
    await week.at(60)
    assert await week.told() == [(5, "deleted", "status"), (60, "restored", "status")]
    assert (await week.entries("cat"))[0].status == "ok"


async def test_a_rename_is_one_account_and_a_handle_that_changes_hands_is_two(week):
    profile(week)
    await week.add("first", twitter="https://x.com/cat")
    profile(week, "dog")
    week.stand_in.users["cat"] = x_user("cat", 8)
    await week.at(15)
    await week.add("second", twitter="https://x.com/cat")
    [renamed] = await week.changes()
    assert (renamed.subject, renamed.kind, renamed.old, renamed.new) == ("x:7", "renamed", "cat", "dog")
    seven, eight = await week.row("account", "x:7"), await week.row("account", "x:8")
    assert [(each.value, week.minute(each.first_seen)) for each in seven.handles] == [("cat", 0), ("dog", 15)]
    assert [(each.value, week.minute(each.first_seen)) for each in eight.handles] == [("cat", 15)]
    assert [link.handle for link in await week.links("first")] == ["cat"]


async def test_a_handle_that_answers_with_another_id_is_no_rename(week):
    week.server.reply("/github/users/cat", {"id": 7, "login": "cat", "followers": 5, "bio": "first"})
    await week.add("cat", website="https://github.com/cat")
    week.server.reply("/github/users/cat", {"id": 8, "login": "cat", "followers": 900, "bio": "second"})
    await week.at(5)
    assert await week.changes() == []
    assert await week.sampled_at("github:7") == [0]
    assert (await week.row("account", "github:7")).bio == "first"
    assert (await week.row("account", "github:8")).bio == "second"


async def test_a_suspension_and_its_end(local):
    profile(local)
    await local.add("cat", twitter="https://x.com/cat")
    local.server.reply("/fxtwitter/2/profile/id:7", {"code": 404, "reason": "suspended"}, status=404)
    await local.at(5)
    account = await local.row("account", "x:7")
    assert account.unavailable and local.minute(account.handles[0].last_seen) == 0
    local.server.reply("/fxtwitter/2/profile/id:7", {"user": x_user("cat", 7, name="Cats")})
    await local.at(15)
    assert await local.told() == [(5, "suspended", "status"), (15, "restored", "status")]


async def test_edits_are_dated_and_ownership_is_judged_again_for_each_token(week):
    profile(week, description="soon")
    await week.add("cat", twitter="https://x.com/cat")
    await week.add("copy", twitter="https://x.com/cat")
    profile(week, description=f"CA: {mint('cat')}")
    await week.at(5)
    await week.at(15)
    profile(week, description="")
    await week.at(60)

    assert [(each.old, each.new) for each in await week.changes("x:7")] == [
        ("soon", f"CA: {mint('cat')}"),
        (f"CA: {mint('cat')}", None),
    ]
    assert rewind(await week.row("account", "x:7"), week.start + timedelta(minutes=1)).bio == "soon"
    assert await week.told(mint("cat")) == [(5, "ownership", "x:7"), (60, "ownership", "x:7")]
    assert (await week.changes(mint("cat")))[0].new == {"ownership": "match", "other_mint": None}
    assert (await week.changes(mint("copy")))[0].new == {"ownership": "other", "other_mint": mint("cat")}
    assert [link.ownership for link in await week.links("cat")] == [None]


async def test_a_poorer_provider_gives_counts_and_no_edit(local):
    text = "meow " * 70 + f"CA: {mint('cat')}"
    local.stand_in.posts["20"] = x_post(20, x_user(id=7, description="All cats"), text=text)
    local.stand_in.users["id:7"] = x_user(id=7, description="All cats")
    await local.add("cat", twitter=TWEET)
    local.server.reply("/fxtwitter/2/status/20", "down", status=503)
    cut = {"id_str": "20", "text": text[:280], "user": USER, "favorite_count": 9}
    local.server.reply("/syndication/tweet-result", cut)
    await local.at(5)
    post = await local.row("content", "x:20")
    assert (post.metrics_latest["likeCount"], post.metrics_latest.get("viewCount")) == (9, None)
    assert post.text.primary == text and (await local.row("account", "x:7")).bio == "All cats"
    assert await local.sampled_at("x:7") == [0, 5]
    assert await local.changes() == []


async def test_a_richer_provider_completes_a_post_and_that_is_no_edit(local):
    local.server.reply("/fxtwitter/2/status/20", "down", status=503)
    cut = {"id_str": "20", "text": "a long", "user": USER, "favorite_count": 9, "note_tweet": {}}
    local.server.reply("/syndication/tweet-result", cut)
    await local.add("cat", twitter=TWEET)
    whole = x_post(20, x_user(id=7, description="All cats"), text="a long post")
    local.server.reply("/fxtwitter/2/status/20", {"status": whole})
    await local.at(5)
    assert (await local.row("content", "x:20")).text.primary == "a long post"
    assert [each for each in await local.told() if each[1] == "edited"] == []
    whole["author"]["description"] = "All dogs"
    local.server.reply("/fxtwitter/2/status/20", {"status": whole})
    await local.at(15)
    assert await local.told("x:7") == [(15, "edited", "bio")]


async def test_a_hidden_count_never_drops_to_zero(tmp_path):
    async with week_on(tmp_path / "trail.db", youtube_key="made-up-key") as week:

        def channel(**statistics):
            week.server.reply(
                "/youtube-api/channels", made_up.youtube_list(made_up.youtube_channel(**statistics))
            )

        channel(subscriberCount="50", viewCount="7", hiddenSubscriberCount=False)
        await week.add("cat", website=f"https://www.youtube.com/channel/{made_up.CHANNEL}")
        channel(subscriberCount="0", viewCount="8", hiddenSubscriberCount=True)
        await week.at(5)
        points = await week.series(f"youtube:{made_up.CHANNEL}")
        assert [(each.metrics["subscriberCount"], each.metrics["viewCount"]) for each in points] == [
            (50, 7),
            (None, 8),
        ]


async def test_counts_that_all_come_back_as_zero_are_no_point(local):
    profile(local)
    await local.add("cat", twitter="https://x.com/cat")
    profile(local, followers=0)
    await local.at(5)
    assert await local.sampled_at("x:7") == [0]


async def test_an_outage_is_no_change_and_the_slot_is_tried_again(week):
    await week.add("cat", twitter=TWEET, website="http://cat.example.com/")
    for path in ("/fxtwitter/2/status/20", "/fxtwitter/2/profile/*", "/syndication/*", "/", "/dexscreener/*"):
        week.server.reply(path, "down", status=503)
    outcome = await week.at(15)
    assert outcome.unanswered == 4 and outcome.changes == 0
    week.server.reply("/fxtwitter/2/status/20", {"status": x_post(20)})
    await week.at(17)
    assert await week.sampled_at("x:20") == [0, 17]
    assert await week.changes() == []
