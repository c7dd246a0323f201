"""What a read leaves in the graph, on both stores."""

from datetime import timedelta

from msgspec.structs import replace

from tests.platforms import made_up
from tests.support.stand_in import mint, site_page, x_post, x_user
from tokentrail.model.revision import rewind
from tokentrail.store.tables import ACCOUNTS, CHANGES, CONTENTS, LINKS, SERIES, TOKENS

TWEET = "https://x.com/cats/status/20"


async def test_two_spellings_in_two_fields_are_one_read_and_one_set_of_links(rig):
    entries = await rig.add("a", twitter=TWEET, website="twitter.com/other/status/20?s=20")
    assert [(each.status, each.target) for each in entries] == [("ok", "x:tweet:20")] * 2
    assert rig.stand_in.calls("/fxtwitter") == 1
    assert sorted(link.type for link in await rig.links("a")) == ["account", "content"]


async def test_twenty_tokens_at_once_cost_one_call_and_one_attempt(rig):
    rig.stand_in.delay = 0.05
    await rig.record(*(rig.seed(n, twitter=TWEET) for n in range(20)))
    assert rig.stand_in.calls("/fxtwitter") == 1
    assert await rig.store.count(CONTENTS, {}) == 1
    assert await rig.store.count(LINKS, {"type": "content"}) == 20
    assert sum([(await rig.entries(n))[0].attempts for n in range(20)]) == 1


async def test_a_self_quote_puts_its_author_at_depth_zero_and_the_chain_stops_at_two(rig):
    cats, dogs = x_user("cats", 7), x_user("dogs", 8)
    rig.stand_in.posts["20"] = x_post(20, cats, quote=x_post(19, cats))
    rig.stand_in.posts["19"] = x_post(19, cats, quote=x_post(18, dogs))
    rig.stand_in.posts["18"] = x_post(18, dogs, quote=x_post(17, dogs))
    await rig.add("a", twitter=TWEET)
    posts = {("content", f"x:{20 - depth}"): depth for depth in range(3)}
    assert await rig.depths("a") == posts | {("account", "x:7"): 0, ("account", "x:8"): 2}
    assert (await rig.store.get(CONTENTS, "x:20")).parent == "x:19"


async def test_meeting_an_object_again_changes_no_value_and_adds_no_sample(rig):
    await rig.add("a", twitter=TWEET)
    rig.clock.advance(minutes=11)
    rig.stand_in.posts["20"] = x_post(20, text="edited", likes=99)
    await rig.add("b", twitter=TWEET)
    post = await rig.store.get(CONTENTS, "x:20")
    (point,) = await rig.store.find(SERIES, {"object": "x:20", "type": "content"})
    assert (post.text.primary, post.metrics_latest["likeCount"]) == ("a cat", 1)
    assert point.metrics == post.metrics_latest
    assert next(link for link in await rig.links("b") if link.root).metrics["likeCount"] == 99


async def test_a_post_found_deleted_is_linked_with_its_text_kept(rig):
    await rig.add("a", twitter=TWEET)
    rig.clock.advance(minutes=11)
    before = rig.clock()
    rig.stand_in.posts["20"] = {"type": "tombstone", "reason": "deleted", "id": "20"}
    (entry,) = await rig.add("b", twitter=TWEET)
    post = await rig.store.get(CONTENTS, "x:20")
    (change,) = await rig.store.find(CHANGES, {})
    assert (entry.status, post.status, post.text.primary) == ("not_found", "not_found", "a cat")
    assert (change.kind, change.subject) == ("deleted", "x:20") and change.observed_at > before
    assert {link.type: link.status for link in await rig.links("b")} == {
        "content": "not_found",
        "account": "ok",
    }
    assert rewind(post, before).status == "ok"


async def test_a_handle_that_changes_hands_gives_two_accounts(rig):
    rig.stand_in.users["cat"] = x_user("cat", 7)
    await rig.add("a", twitter="x.com/cat")
    rig.clock.advance(days=1)
    rig.stand_in.users |= {"dog": x_user("dog", 7), "cat": x_user("cat", 8)}
    await rig.add("b", twitter="x.com/dog", website="x.com/cat")
    accounts = await rig.store.get_many(ACCOUNTS, ["x:7", "x:8"])
    assert [[each.value for each in accounts[key].handles] for key in ("x:7", "x:8")] == [
        ["cat", "dog"],
        ["cat"],
    ]
    assert accounts["x:7"].handles[0].last_seen < accounts["x:8"].handles[0].first_seen
    assert [(each.kind, each.old, each.new) for each in await rig.store.find(CHANGES, {})] == [
        ("renamed", "cat", "dog")
    ]


async def test_an_inferred_account_is_joined_only_within_the_reuse_window(rig):
    rig.server.reply("/youtube/@*", made_up.YOUTUBE_PAGE)
    await rig.add("long ago", website="youtu.be/aaaaaaaaaa1")
    rig.clock.advance(hours=1)
    await rig.add("just now", website="youtu.be/aaaaaaaaaa2")
    await rig.add("channel", website="youtube.com/@cats")
    await rig.add("after", website="youtu.be/aaaaaaaaaa2")

    async def account_of(name):
        return [link.object for link in await rig.links(name) if link.type == "account"]

    assert await account_of("just now") == await account_of("after") == [f"youtube:{made_up.CHANNEL}"]
    assert await account_of("long ago") == ["youtube:@cats"]


async def test_a_short_link_becomes_its_destination(rig):
    rig.server.reply("/AbCdEf123", "", status=301, headers={"Location": TWEET})
    entries = await rig.add("a", twitter="http://bit.ly/AbCdEf123", website=TWEET)
    assert [(each.status, each.target) for each in entries] == [("ok", "x:tweet:20")] * 2
    assert entries[0].origin and entries[0].attempts == 1
    assert len(await rig.links("a")) == 2
    assert rig.stand_in.calls("/fxtwitter") == 1


async def test_short_links_that_loop_end_in_error(rig):
    rig.server.reply("/AbCdEf123", "", status=301, headers={"Location": "http://bit.ly/ZyXwVu987"})
    rig.server.reply("/ZyXwVu987", "", status=301, headers={"Location": "http://bit.ly/AbCdEf123"})
    (entry,) = await rig.add("a", twitter="http://bit.ly/AbCdEf123")
    assert (entry.status, entry.attempts, entry.origin) == ("error", 1, None)
    assert "redirects" in entry.reason


async def test_a_site_read_before_the_launch_is_read_again_unless_it_matches(rig):
    rig.stand_in.pages["cat.example.com"] = site_page(text=f"Contract address: {mint('a')}")
    site = "http://cat.example.com/"
    await rig.add("early", website=site)
    await rig.add("a", website=site)
    assert sum(seen.path == "/" for seen in rig.server.requests) == 1
    rig.stand_in.pages["cat.example.com"] = site_page(text=f"Contract address: {mint('b')}")
    await rig.add("b", website=site)
    verdicts = [
        (link.ownership, link.other_mint) for name in ("early", "a", "b") for link in await rig.links(name)
    ]
    assert verdicts == [("other", mint("a")), ("match", None), ("match", None)]


async def test_a_later_row_adds_links_and_launch_links_backdate(rig):
    first = replace(rig.seed("a", twitter=TWEET), created_at=None)
    await rig.record(first)
    launch = rig.clock() - timedelta(days=1)
    await rig.record(
        replace(first, created_at=launch, launch_links=True, links=[*first.links, ("telegram", "t.me/cats")])
    )
    await rig.record(replace(first, created_at=launch + timedelta(hours=1), links=[]))
    rows = [*await rig.entries("a"), *await rig.links("a")]
    assert (await rig.store.get(TOKENS, mint("a"))).launched_at == launch
    assert len(rows) == 5
    assert {(row.launched_at, row.declared_at) for row in rows} == {(launch, launch)}


async def test_tokens_with_one_image_share_its_fingerprints_for_one_download(rig):
    from io import BytesIO

    from PIL import Image

    picture = BytesIO()
    Image.radial_gradient("L").save(picture, "PNG")
    cid = "Qm" + "a" * 44
    rig.server.reply(f"/ipfs/{cid}", picture.getvalue(), content_type="image/png")
    await rig.record(*(replace(rig.seed(name), image=f"https://ipfs.io/ipfs/{cid}") for name in "ab"))
    a, b = [(await rig.store.get(TOKENS, mint(name))).fingerprints for name in "ab"]
    assert a == b and [each.split(":")[1] for each in a] == ["sha256", "phash"]
    assert rig.stand_in.calls("/ipfs") == 1
