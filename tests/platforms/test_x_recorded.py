"""Every recorded reply of X's providers, through the real client."""

import json
from datetime import UTC, datetime

import msgspec
import pytest

from tests.support.json_mutants import mutants
from tests.support.loopback import Loopback
from tests.support.shared import shared_path
from tokentrail.model import errors
from tokentrail.net.client import Http
from tokentrail.platforms.routing import route
from tokentrail.platforms.write_plan import plan_write
from tokentrail.platforms.x.fxtwitter import FxTwitter
from tokentrail.platforms.x.syndication import Syndication
from tokentrail.platforms.x.twitterapi import TwitterApi

RESPONSES = shared_path("data/responses")
PROVIDERS = {"fxtwitter": FxTwitter, "x-syndication": Syndication, "twitterapi-io": TwitterApi}
INDEX = {
    f"{folder}/{row['file'].removesuffix('.json')}": row
    for folder in PROVIDERS
    for row in map(json.loads, (RESPONSES / folder / "index.jsonl").read_text().splitlines())
}
POST_COUNTS = ("viewCount", "likeCount", "replyCount", "retweetCount", "quoteCount", "bookmarkCount")

POSTS = {
    # The id asked for: the chain's (id, author), and the root's counts.
    "fxtwitter/v2_status_plain": ("20", [("20", "jack")], (None, 310881, 17978, 124784, 6902, 21362)),
    "fxtwitter/v2_status_quote": (
        "1991425545578639663",
        [("1991425545578639663", "owada_hitomi"), ("1991319928625066297", "famitsu")],
        (510450, 5902, 23, 1405, 46, 497),
    ),
    "fxtwitter/v2_status_quote_of_quote": (
        "1780659559138496938",
        [("1780659559138496938", "elonmusk"), ("1780594156789755947", "GadSaad")],
        (8577846, 37091, 2997, 8483, 400, 1615),
    ),
    "fxtwitter/v2_status_quote_second_hop": (
        "1780594156789755947",
        [("1780594156789755947", "GadSaad"), ("1780561900180251131", "libbyemmons")],
        (8925787, 11006, 874, 2449, 164, 757),
    ),
    "fxtwitter/v2_status_self_quote": (
        "2074963269429661921",
        [("2074963269429661921", "teslascope"), ("2072535265533456878", "teslascope")],
        (35462, 104, 8, 0, 2, 2),
    ),
    "fxtwitter/v2_status_reply": (
        "2082640276389249363",
        [("2082640276389249363", "XDevelopers")],
        (4346, 45, 4, 7, 1, 14),
    ),
    "fxtwitter/v2_status_retweet": (
        "1789054061729173804",
        [("1789053970587271232", "suhemparack")],
        (121718, 108, 16, 26, 5, 9),
    ),
    "fxtwitter/v2_status_long_note": (
        "1985828737297080555",
        [("1985828737297080555", "XDevelopers")],
        (47353, 228, 37, 50, 5, 50),
    ),
    "fxtwitter/v2_status_community": (
        "1964084223871971826",
        [("1964084223871971826", "vo1twasdowned")],
        (40284, 2446, 3, 332, 33, 184),
    ),
    "x-syndication/tweet_plain": ("20", [("20", "jack")], (None, 307897, 17962, None, None, None)),
    "x-syndication/tweet_reply_with_parent": (
        "1903142823316049977",
        [("1903142823316049977", "GuyFisherMoney")],
        (None, 193, 5, None, None, None),
    ),
    "twitterapi-io/tweets_plain_photo": (
        "2109775146097737812",
        [("2109775146097737812", "WhiteHouse")],
        (91288, 1627, 267, 263, 32, 43),
    ),
    "twitterapi-io/tweets_quote": (
        "2109755364648337736",
        [("2109755364648337736", "solana"), ("2109654404702015576", "colosseum")],
        (35337, 103, 50, 8, 3, 1),
    ),
    "twitterapi-io/tweets_reply": (
        "2109679246784503829",
        [("2109679246784503829", "solana")],
        (2786, 15, 3, 0, 0, 0),
    ),
    "twitterapi-io/tweets_retweet": (
        "2109476604942643708",
        [("2109408642697199884", "colosseum")],
        (20124, 206, 34, 16, 9, 10),
    ),
}
ACCOUNTS = {
    "fxtwitter/v2_profile": ("XDevelopers", "2244994945", 695695, 4319, "2013-12-14T04:35:55Z"),
    "fxtwitter/v1_user": ("elonmusk", "44196397", 241513597, 110592, "2009-06-02T20:12:29Z"),
    "twitterapi-io/user_info_placeholder_values": (
        "testsubject",
        "1000000000000000001",
        42000,
        4820,
        "2014-03-03T12:00Z",
    ),
}
COMMUNITY = "twitterapi-io/community_info_schema_example"
FAILURES = {
    "fxtwitter/v2_status_not_found": ("i/status/1", errors.MaybeGoneError, "not found"),
    "fxtwitter/v2_status_tombstone_suspended": ("i/status/991500", errors.SuspendedError, "suspended"),
    "fxtwitter/v2_profile_suspended": ("cat", errors.SuspendedError, "suspended"),
    "fxtwitter/v2_profile_not_found": ("cat", errors.MaybeGoneError, "not found"),
    "x-syndication/tombstone_suspended": ("i/status/1", errors.SuspendedError, "suspended account"),
    "twitterapi-io/tweets_not_found": ("i/status/1", errors.MaybeGoneError, "not found"),
    "twitterapi-io/user_info_not_found": ("cat", errors.NotFoundError, "user not found"),
    "twitterapi-io/user_info_suspended": ("cat", errors.SuspendedError, "suspended"),
    "twitterapi-io/error_400_batch_too_large": ("i/status/1", errors.FaultError, "max 50"),
    "twitterapi-io/error_402_no_credits": ("i/status/1", errors.PaidUnavailableError, "out of credit"),
    "twitterapi-io/error_429_free_tier": ("i/status/1", errors.ThrottledError, "429"),
    # Answers of endpoints that we never call.
    "fxtwitter/v1_status_quote": ("i/status/1", errors.FaultError, "missing required field `status`"),
    "x-syndication/oembed_plain": ("i/status/20", errors.FaultError, "missing required field `id_str`"),
}


def body_of(name):
    return (RESPONSES / f"{name}.json").read_bytes()


@pytest.fixture
async def server():
    async with Loopback() as server:
        yield server


@pytest.fixture
async def read(server):
    settings = server.settings(twitterapi_key="made-up-key", enable_paid=True, daily_budget_usd=1)
    async with Http(settings) as http:

        async def read(name, path, body=None):
            server.reply("/*", body_of(name) if body is None else body, status=INDEX[name]["status"])
            provider = PROVIDERS[name.partition("/")[0]](http, settings, None)
            return await provider.read(route(f"https://x.com/{path}"))

        yield read


@pytest.fixture
def root_of(read):
    async def root_of(name):
        return (await read(name, f"i/status/{POSTS[name][0]}")).groups[0]

    return root_of


def test_every_reply_has_a_case():
    assert {*POSTS, *ACCOUNTS, *FAILURES, COMMUNITY} == set(INDEX)


@pytest.mark.parametrize("name", POSTS)
async def test_posts(server, read, name):
    id, chain, counts = POSTS[name]
    reading = await read(name, f"i/status/{id}")
    assert [(group.content.key, group.creator.handle) for group in reading.groups] == [
        (f"x:{id}", handle) for id, handle in chain
    ]
    assert reading.groups[0].content.metrics_latest == dict(zip(POST_COUNTS, counts, strict=True))
    asked = server.requests[0]
    assert asked.path.split("/", 2)[2] == INDEX[name]["url"].partition("?")[0].split("/", 3)[3]
    assert all(
        value in INDEX[name]["url"]
        for key, value in asked.query.items()
        if key not in ("token", "about_account")
    )


@pytest.mark.parametrize("name", ACCOUNTS)
async def test_accounts(read, name):
    handle, id, followers, posts, created = ACCOUNTS[name]
    found = (await read(name, handle)).groups[0].creator
    assert (found.key, found.handle, found.created_at) == (f"x:{id}", handle, datetime.fromisoformat(created))
    assert (found.metrics_latest["followers"], found.metrics_latest["statusesCount"]) == (followers, posts)


@pytest.mark.parametrize("name", FAILURES)
async def test_failures(read, name):
    path, error, words = FAILURES[name]
    with pytest.raises(error, match=words):
        await read(name, path)


async def test_no_call_follows_the_end_of_credit(server, read):
    for path in ("i/status/1", "cat", "i/communities/1"):
        with pytest.raises(errors.PaidUnavailableError, match="out of credit"):
            await read("twitterapi-io/error_402_no_credits", path)
    assert len(server.requests) == 1


async def test_the_community_schema_makes_no_account_of_placeholders(read):
    group = (await read(COMMUNITY, "i/communities/1506777270324764673")).groups[0]
    assert (group.venue.key, group.venue_creator) == ("x:1506777270324764673", None)
    assert group.venue.metrics_latest == {"members": 123, "moderators": 123}
    assert group.venue.created_at.date().isoformat() == "2022-03-23"


async def test_depth_two_takes_a_second_request(server, read):
    server.reply("/fxtwitter/2/status/1780594156789755947", body_of("fxtwitter/v2_status_quote_second_hop"))
    reading = await read("fxtwitter/v2_status_quote_of_quote", "i/status/1780659559138496938")
    assert [group.creator.handle for group in reading.groups] == ["elonmusk", "GadSaad", "libbyemmons"]
    assert reading.groups[2].content.media_urls[0].startswith("https://video.twimg.com/")


async def test_a_self_quote_puts_its_author_at_depth_zero(read):
    reading = await read("fxtwitter/v2_status_self_quote", "i/status/2074963269429661921")
    planned = plan_write(reading, "tweet", lambda url: url)
    assert [(each.object.type, each.sighting.depth) for each in planned] == [
        ("content", 0),
        ("account", 0),
        ("content", 1),
    ]


async def test_a_post_in_a_community(root_of):
    group = await root_of("fxtwitter/v2_status_community")
    assert (group.venue.key, group.venue.name, group.venue.metrics_latest) == (
        "x:1506777270324764673",
        "Fox Twitter",
        None,
    )
    assert (group.venue_creator.handle, group.content.text.primary) == ("shreddyfox", None)


async def test_a_long_post_is_whole(root_of):
    content = (await root_of("fxtwitter/v2_status_long_note")).content
    assert len(content.text.primary) > 330
    assert content.outbound_urls == ["https://docs.x.com/x-api/activity/introduction"]
    assert content.published_at == datetime(2025, 11, 4, 21, 57, 20, tzinfo=UTC)


async def test_a_paid_post_has_its_links_mentions_and_media(root_of):
    original = (await root_of("twitterapi-io/tweets_retweet")).content
    assert original.text.primary.endswith("\nhttps://colosseum.com/worldsfair")
    assert original.mentions == ["solana", "solanamobile"]
    photo = (await root_of("twitterapi-io/tweets_plain_photo")).content
    assert "t.co" not in photo.text.primary
    assert photo.media_urls == ["https://pbs.twimg.com/media/HUdtQb6XwAAmcXN.jpg"]


@pytest.mark.parametrize("name", [name for name in POSTS if name.endswith(("reply", "reply_with_parent"))])
async def test_a_reply_names_its_parent_and_does_not_link_it(root_of, name):
    group = await root_of(name)
    assert (group.content.data["in_reply_to_status_id"].isdigit(), group.parent_ref) == (True, None)


async def test_the_syndication_token_is_the_one_that_x_sends(server, root_of):
    await root_of("x-syndication/tweet_reply_with_parent")
    assert server.requests[0].query["token"] == "4m2wdrnity2"


@pytest.mark.parametrize("name", [*POSTS, *ACCOUNTS, COMMUNITY])
async def test_a_damaged_reply_gives_whole_objects_or_a_reason(read, name):
    path = f"i/status/{POSTS[name][0]}" if name in POSTS else "cat" if name in ACCOUNTS else "i/communities/5"
    for body in mutants(body_of(name), 25, seed=name):
        try:
            reading = await read(name, path, body)
        except errors.ReadError as failure:
            assert str(failure) and "\n" not in str(failure)
            continue
        for each in plan_write(reading, "tweet", lambda url: url):
            found = each.object
            assert msgspec.json.decode(msgspec.json.encode(found), type=type(found)) == found
            assert found.key.removeprefix("x:").isdigit()
            assert all(count is None or 0 <= count < 2**63 for count in (found.metrics_latest or {}).values())
