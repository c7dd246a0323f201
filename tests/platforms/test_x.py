"""X's rules, on made-up replies."""

import asyncio
from datetime import UTC, datetime

import pytest
from aiohttp import web

from tests.support.link_reads import link_reader, read_link
from tests.support.loopback import Loopback
from tokentrail.model import errors
from tokentrail.net.client import Http
from tokentrail.platforms.role_registry import role_value
from tokentrail.platforms.routing import route
from tokentrail.platforms.write_plan import plan_write
from tokentrail.platforms.x.platform import PLATFORM

PAID = {"twitterapi_key": "made-up-key", "enable_paid": True, "daily_budget_usd": 1}
ID = "1900000000000000123"
ID_TIME = datetime(2025, 3, 13, 1, 44, 34, 949000, tzinfo=UTC)
MINT = "7GCihgDB8fe6KNjn2MYtkzZcRjQy3t9GHdC8uHYmW2hr"
COMMUNITY = f"https://x.com/i/communities/{ID}"


@pytest.fixture
async def server():
    async with Loopback() as server:
        yield server


def user(id="7", handle="cat", **fields):
    return {"id": id, "screen_name": handle, "followers": 5, "following": 0, "statuses": 9} | fields


def post(id, **fields):
    return {"type": "status", "id": id, "text": f"post {id}", "author": user(), "likes": 1} | fields


def paid_post(id, **fields):
    return {"id": id, "text": f"post {id}", "author": {"id": "7", "userName": "cat"}, "likeCount": 1} | fields


def embedded_post(id, **fields):
    author = {"id_str": "7", "screen_name": "cat"}
    return {"__typename": "Tweet", "id_str": id, "text": "hi", "user": author, "favorite_count": 1} | fields


def serve(server, *posts):
    for each in posts:
        server.reply(f"/fxtwitter/2/status/{each['id']}", {"code": 200, "status": each})


def sell(server, *posts):
    async def handler(request):
        asked = request.query["tweet_ids"].split(",")
        return web.json_response({"tweets": [each for each in reversed(posts) if each["id"] in asked]})

    server.handle("/twitterapi/twitter/tweets", handler)


def link(id):
    return f"https://x.com/anyone/status/{id}"


def chain(reading):
    return [group.content.key for group in reading.groups]


def depths(reading):
    planned = plan_write(reading, "tweet", lambda url: url)
    return {(each.object.type, each.object.key): each.sighting.depth for each in planned}


async def test_a_chain_stops_at_depth_two(server):
    serve(
        server,
        post("4", quote=post("3")),
        post("3", quote=post("2", quote=post("1"))),
        post("2", quote=post("1")),
    )
    reading = await read_link(server, link(4))
    assert chain(reading) == ["x:4", "x:3", "x:2"]
    assert [group.parent_ref for group in reading.groups] == ["x:3", "x:2", None]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("posts", "expected", "calls"),
    [
        ([post("2", quote=post("2"))], ["x:2"], 1),
        ([post("2", quote=post("1")), post("1", quote=post("2"))], ["x:2", "x:1"], 2),
        ([post("2", quote=post("1")), post("1", quote=post("1"))], ["x:2", "x:1"], 2),
    ],
)
async def test_repeats_are_cut(server, posts, expected, calls):
    serve(server, *posts)
    reading = await read_link(server, link(2))
    assert (chain(reading), len(server.requests)) == (expected, calls)
    assert depths(reading)["account", "x:7"] == 0


@pytest.mark.parametrize("status", [404, 429, 500, 503, 200])
async def test_a_failed_second_request_keeps_the_quote(server, status):
    serve(server, post("2", quote=post("1")))
    server.reply("/fxtwitter/2/status/1", "<html>", status=status)
    quoted = (await read_link(server, link(2))).groups[1].content
    assert (quoted.text.primary, quoted.stub, quoted.status) == ("post 1", False, "ok")


@pytest.mark.parametrize(
    ("quote", "status"),
    [
        ({"type": "tombstone", "reason": "deleted"}, "not_found"),
        ({"type": "tombstone", "reason": "suspended"}, "suspended"),
        ({"type": "tombstone", "reason": "private"}, "blocked"),
        ({"type": "tombstone", "reason": "unavailable"}, "error"),
        ({}, "error"),
    ],
)
async def test_an_unreadable_quote_is_a_stub(server, quote, status):
    serve(server, post("2", quote=quote | {"id": ID}))
    reading = await read_link(server, link(2))
    stub = reading.groups[1].content
    assert (stub.key, stub.stub, stub.status, stub.published_at) == (f"x:{ID}", True, status, ID_TIME)
    assert (reading.status, stub.metrics_latest, reading.groups[1].creator) == ("ok", None, None)


async def test_an_empty_quote_is_asked_for_by_its_id(server):
    serve(server, post("2", quote={"id": "1"}), post("1"))
    assert (await read_link(server, link(2))).groups[1].content.text.primary == "post 1"


async def test_an_empty_quote_takes_the_reason_that_its_own_read_gives(server):
    serve(server, post("2", quote={"id": "1"}))
    server.reply("/fxtwitter/2/status/1", {"code": 404, "status": {"reason": "deleted"}}, status=404)
    assert (await read_link(server, link(2))).groups[1].content.status == "not_found"


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "meow " * 60 + f"CA: {MINT}"},
        {"article": {"title": "Cats", "content": {"blocks": [{"text": "meow"}, {"text": f"CA: {MINT}"}]}}},
    ],
)
async def test_a_mint_deep_in_a_long_post_or_article_is_kept(server, fields):
    serve(server, post("2", **fields))
    root = plan_write(await read_link(server, link(2)), "tweet", lambda url: url)[0]
    assert root.sighting.claim.verdict(MINT) == "match"


async def test_accounts_are_keyed_by_id_and_refreshed_by_it(server):
    server.reply("/fxtwitter/2/profile/cat", {"user": user("8", "cat")})
    server.reply("/fxtwitter/2/profile/id:8", {"user": user("8", "dog")})
    before = (await read_link(server, "https://x.com/Cat")).groups[0].creator
    after = (await read_link(server, PLATFORM.refresh_url(before))).groups[0].creator
    assert [(each.key, each.handle) for each in (before, after)] == [("x:8", "cat"), ("x:8", "dog")]
    assert role_value("x", "audience", after.metrics_latest) == 5


async def test_an_authors_omitted_counts_are_not_zeros(server):
    blank = user(followers=0, statuses=0)
    serve(server, post("2", author=blank))
    server.reply("/fxtwitter/2/profile/cat", {"user": blank})
    assert (await read_link(server, link(2))).groups[0].creator.metrics_latest is None
    assert (await read_link(server, "https://x.com/cat")).groups[0].creator.metrics_latest["followers"] == 0


async def test_a_post_without_counts_breaks_the_contract(server):
    serve(server, post("2", likes=None))
    with pytest.raises(errors.ContractError, match="none of its counts"):
        await read_link(server, link(2))


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"likes": "many"}, "likes"),
        ({"author": {"id": ""}}, "author"),
        ({"id": 2}, "id"),
    ],
)
async def test_an_unexpected_shape_names_the_field(server, fields, named):
    server.reply("/fxtwitter/2/status/2", {"status": post("2") | fields})
    server.reply("/syndication/tweet-result", "", status=503)
    with pytest.raises(errors.FaultError, match=f"fxtwitter: unexpected reply.*{named}"):
        await read_link(server, link(2))


@pytest.mark.parametrize(
    ("status", "body"), [(404, {"status": None}), (200, "<html>"), (401, {"error": "x"}), (429, "")]
)
async def test_syndication_answers_when_fxtwitter_does_not(server, status, body):
    server.reply("/fxtwitter/2/status/2", body, status=status)
    server.reply("/syndication/tweet-result", embedded_post("2"))
    assert (await read_link(server, link(2))).provider == "syndication"


async def test_a_protected_post_is_asked_of_nobody_else(server):
    server.reply("/fxtwitter/2/status/2", {"status": None, "code": 401}, status=401)
    with pytest.raises(errors.PrivateError):
        await read_link(server, link(2), **PAID)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("prose", "status"),
    [
        ("This Post was deleted by the Post author. Learn more", "not_found"),
        (
            "You're unable to view this Post because this account owner limits who can view their Posts.",
            "blocked",
        ),
        ("Age-restricted adult content.", "blocked"),
        ("This Post is unavailable.", "error"),
    ],
)
async def test_tombstones_of_syndication(server, prose, status):
    server.reply("/fxtwitter/*", "", status=503)
    server.reply(
        "/syndication/tweet-result", {"__typename": "TweetTombstone", "tombstone": {"text": {"text": prose}}}
    )
    with pytest.raises(errors.ReadError, match=prose[:20]) as caught:
        await read_link(server, link(2))
    assert caught.value.status == status


async def test_every_provider_gives_the_same_post(server):
    written, target = (
        "<3 & #cats $CAT @Dog https://cat.example/?a=1&copy=2",
        "https://cat.example/?a=1&copy=2",
    )
    marked_up = "&lt;3 &amp; #cats $CAT @Dog https://t.co/a https://t.co/ab"
    picture = "https://pbs.twimg.com/media/cat.jpg"
    facets = [
        {"type": "hashtag", "original": "cats"},
        {"type": "symbol", "original": "CAT"},
        {"type": "mention", "original": "Dog"},
        {"type": "url", "original": "https://t.co/a", "replacement": target},
    ]
    entities = {
        "hashtags": [{"text": "cats"}],
        "symbols": [{"text": "CAT"}],
        "user_mentions": [{"screen_name": "Dog"}],
        "urls": [{"url": "https://t.co/a", "expanded_url": target}],
        "media": [{"url": "https://t.co/ab", "media_url_https": picture}],
    }
    sell(server, paid_post(ID, text=marked_up, entities=entities))
    readings = [await read_link(server, link(ID), **PAID)]
    server.reply("/syndication/tweet-result", embedded_post(ID, text=marked_up, entities=entities))
    readings += [await read_link(server, link(ID), **PAID)]
    serve(
        server,
        post(ID, text=written, raw_text={"facets": facets}, media={"all": [{"url": f"{picture}?name=orig"}]}),
    )
    readings += [await read_link(server, link(ID), **PAID)]

    assert [each.provider for each in readings] == ["twitterapi", "syndication", "fxtwitter"]
    first, *others = [each.groups[0].content for each in readings]
    assert others == [first, first]
    assert (first.text.primary, first.tags, first.mentions) == (written, ["cats", "$CAT"], ["dog"])
    assert (first.outbound_urls, first.media_urls, first.published_at) == ([target], [picture], ID_TIME)


async def test_a_long_post_from_syndication_is_marked_as_cut(server):
    server.reply("/syndication/tweet-result", embedded_post("2", note_tweet={"id": "abc"}))
    assert (await read_link(server, link(2))).groups[0].content.data["truncated"] is True


class Ledger:
    def __init__(self):
        self.usd = 0

    async def charge(self, service, usd, items, share=1):
        self.usd += usd


async def test_paid_posts_are_batched_matched_by_id_and_charged(server):
    ids = [str(number) for number in range(1, 61)]
    sell(server, paid_post("1", likeCount="many"), *map(paid_post, ids[2:]))
    ledger = Ledger()
    async with Http(server.settings(**PAID), budget=ledger) as http:
        provider = PLATFORM.providers[-1](http, server.settings(**PAID), None)
        reads = [provider.read(route(link(id))) for id in ids]
        broken, missing, *found = await asyncio.gather(*reads, return_exceptions=True)
    assert (type(broken), type(missing)) == (errors.FaultError, errors.MaybeGoneError)
    assert [chain(each) for each in found] == [[f"x:{id}"] for id in ids[2:]]
    assert sorted(len(each.query["tweet_ids"].split(",")) for each in server.requests) == [10, 50]
    assert {each.headers["X-API-Key"] for each in server.requests} == {"made-up-key"}
    assert ledger.usd == pytest.approx(60 * 0.15 / 1000)


async def test_a_paid_account_by_id(server):
    bio = {
        "description": "see https://t.co/a",
        "entities": {
            "description": {"urls": [{"url": "https://t.co/a", "expanded_url": "https://cat.example"}]}
        },
    }
    users = [{"id": "7", "userName": "cat", "description": "", "profile_bio": bio, "followers": 3}]
    server.reply("/twitterapi/twitter/user/batch_info_by_ids", {"users": users, "status": "success"})
    found = (await read_link(server, "https://x.com/i/user/7", **PAID)).groups[0].creator
    assert (found.key, found.bio, found.outbound_urls) == (
        "x:7",
        "see https://cat.example",
        ["https://cat.example"],
    )
    assert server.requests[-1].query == {"userIds": "7"}


@pytest.mark.parametrize("settings", [{}, PAID | {"enable_paid": False}, PAID | {"daily_budget_usd": 0}])
async def test_an_unpaid_community_is_a_stub(server, settings):
    reading = await read_link(server, COMMUNITY, **settings)
    venue = reading.groups[0].venue
    assert (reading.status, venue.key, venue.stub, venue.created_at) == (
        "skipped_paid",
        f"x:{ID}",
        True,
        ID_TIME,
    )
    assert server.requests == []


@pytest.mark.parametrize(
    "creator",
    [{"id": "7", "userName": "cat", "followers": 3}, {"id": "7", "screen_name": "cat", "followers_count": 3}],
)
async def test_a_community_has_its_creator_in_either_spelling(server, creator):
    info = {"name": "Cats", "member_count": 40, "moderator_count": 1, "created_at": 17, "creator": creator}
    server.reply("/twitterapi/twitter/community/info", {"community_info": info, "status": "success"})
    reading = await read_link(server, COMMUNITY, **PAID)
    venue, founder = reading.groups[0].venue, reading.groups[0].venue_creator
    assert (venue.name, venue.stub, venue.created_at, reading.paid) == ("Cats", False, ID_TIME, True)
    assert role_value("x", "audience", venue.metrics_latest) == 40
    assert (founder.key, founder.handle, founder.metrics_latest["followers"]) == ("x:7", "cat", 3)
    assert route(PLATFORM.refresh_url(venue)).target == route(COMMUNITY).target


@pytest.mark.parametrize("body", [{"status": "success"}, {"community_info": {}}, {"community_info": None}])
async def test_a_missing_community(server, body):
    server.reply("/twitterapi/twitter/community/info", body)
    with pytest.raises(errors.NotFoundError):
        await read_link(server, COMMUNITY, **PAID)


async def test_a_rejected_key_spends_no_attempt_and_is_not_tried_again(server):
    server.reply("/twitterapi/*", "", status=401)
    async with link_reader(server, **PAID) as read:
        with pytest.raises(errors.OutageError, match="rejects the key"):
            await read(COMMUNITY)
        assert (await read(COMMUNITY)).status == "skipped_paid"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("path", "subtype"),
    [
        ("search?q=%24CAT", "search"),
        ("intent/tweet?text=meow", "intent"),
        (f"i/trending/{ID}", "trend"),
        ("i/spaces/1vOxwjaWEbdJB", "page"),
    ],
)
async def test_url_only_kinds_cost_no_call(server, path, subtype):
    reading = await read_link(server, f"https://x.com/{path}")
    content = reading.groups[0].content
    assert (reading.status, content.subtype, server.requests) == ("ok", subtype, [])
    assert PLATFORM.refresh_url(content) is None


@pytest.mark.parametrize("odd", [-1, 2**63])
async def test_an_impossible_count_is_unknown_and_loses_no_post(server, odd):
    serve(server, post("2", views=odd, author=user(likes=odd)))
    [group] = (await read_link(server, link(2))).groups
    assert (group.content.metrics_latest["viewCount"], group.content.metrics_latest["likeCount"]) == (None, 1)
    assert group.creator.metrics_latest["favouritesCount"] is None


async def test_half_an_emoji_loses_no_post(server):
    serve(server, post("2", text="🐈 \\ud83d \ud83d", author=user(name="\udc08")))
    [group] = (await read_link(server, link(2))).groups
    assert (group.content.text.primary, group.creator.display_name) == ("🐈 \\ud83d ?", "?")


async def test_a_wall_in_front_of_a_provider_spends_no_attempt(server):
    server.reply("/*", "<html>Access denied</html>", status=403)
    for url in ("x.com/cat", COMMUNITY):
        with pytest.raises(errors.OutageError):
            await read_link(server, url, **PAID)


async def test_an_author_without_a_bio_is_not_taken_to_name_no_token(server):
    server.reply("/syndication/tweet-result", embedded_post("2"))
    _, author = plan_write(await read_link(server, link(2)), "tweet", str)
    assert (author.object.stub, author.sighting.claim.verdict(MINT)) == (True, "unseen")


@pytest.mark.parametrize("keyed", [False, True])
async def test_a_link_behind_an_articles_words_is_read(server, keyed):
    entity = {"type": "LINK", "data": {"url": f"https://pump.fun/coin/{MINT}"}}
    content = {
        "blocks": [{"text": "Buy here", "entityRanges": [{"key": 0}]}],
        "entityMap": {"0": entity} if keyed else [{"key": "0", "value": entity}],
    }
    serve(server, post("2", article={"title": "Why", "content": content}))
    root = plan_write(await read_link(server, link(2)), "tweet", lambda url: url)[0]
    assert root.sighting.claim.verdict(MINT) == "match"
