"""Each finding's words and evidence, with the feature columns that say the same. Everything is made up."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.query.scene import START, id_of, scene_on
from tests.support.stand_in import mint
from tokentrail.model.tokens import Priority
from tokentrail.query.words import short
from tokentrail.recording.ingest import ingest


def has(row, **wanted):
    assert {name: row[name] for name in wanted} == wanted


async def test_the_seventh_token_on_a_tweet(scene):
    scene.account(1, "star")
    tweet = scene.post(1, created_at="Mon Mar 02 11:57:00 +0000 2026")
    for number in range(1, 9):
        await scene.launch(
            number, tweet, created_at=START + timedelta(seconds=35 + number - 1) * (number > 1)
        )
    await scene.rig.record(scene.seed("undated", tweet, created_at=None))
    scene.wait(minutes=5)
    seventh = (await scene.findings(7))["reused_post"]
    assert seventh.text == "7th token on this tweet, 41 s after the first; 9 in all"
    has(seventh.evidence, rank=7, first_mint=mint(1), seconds_behind=41, level="object")
    assert (await scene.queries.who(seventh.subject)).effective == 9
    assert await scene.said(1) == {
        "first_on_post": "first recorded token on this tweet; 8 more since; not certain to be the first",
        "post_age": "the tweet was published 3 min before launch",
    }
    assert await scene.said("undated") == {
        "reused_post": "this tweet is also linked by 8 other tokens; this one's launch time is unknown"
    }
    row = (await scene.rows("0s"))["7"]
    has(row, post_rank=7, post_effective=8, post_seconds_behind=41, post_age_seconds=221, account_named=False)


async def test_quotes_count_as_effective_and_mentions_apart(scene):
    profile = scene.account(1, "star")
    scene.account(2, "fan")
    tweet = scene.post(1, "an otter")
    facet = {"facets": [{"type": "mention", "original": "star"}]}
    await scene.launch("direct", tweet)
    await scene.launch("quoting", scene.post(2, "look", quotes=tweet))
    await scene.launch("mentioning", scene.post(2, "hi @star", raw_text=facet))
    await scene.launch("naming", profile)
    post, account = await scene.queries.who(tweet), await scene.queries.who("@STAR")
    assert (post.direct, post.effective, [each.link_depth for each in post.tokens]) == (1, 2, [0, 1])
    assert (account.direct, account.effective, account.mentions) == (2, 3, 2)
    assert (await scene.said("quoting"))[
        "quotes_reused_post"
    ] == "it quotes a tweet that 1 earlier token used"
    chain = (await scene.queries.token(mint("quoting"))).quote_chain
    assert [(each.depth, each.handle, each.text) for each in chain] == [
        (0, "fan", "look"),
        (1, "star", "an otter"),
    ]
    rows = await scene.rows()
    has(rows["quoting"], post_quote_depth=1, post_rank=1)
    has(rows["naming"], account_mentions=2, account_rank=3, account_direct=2, account_named=True)
    top = (await scene.queries.top("1h", "post")).rows
    assert [(each.text, each.direct, each.effective, each.first.name) for each in top] == [
        ("an otter", 1, 2, "direct")
    ]
    scene.wait(hours=2)
    assert (await scene.queries.top("1h")).rows == []


async def test_a_recycled_account_and_a_handle_that_changed_hands(scene):
    for number in range(3):
        await scene.launch(number, scene.account(7, "other", joined="Mon Mar 02 09:00:00 +0000 2026"))
    assert (await scene.said(0))["new_account"] == "@other was created 3 hours before launch"
    before = scene.clock()
    scene.wait(days=2, minutes=1)
    await scene.launch("new", scene.account(7, "fresh"))
    await scene.launch("squatter", scene.account(8, "other"))
    recycled = (await scene.findings("new"))["recycled_account"]
    assert (recycled.severity, recycled.text) == (
        "alert",
        "@fresh was @other 2 days before launch; 3 other tokens linked it under an old handle",
    )
    assert recycled.evidence["handles"][0]["tokens"] == [mint(number) for number in range(3)]
    assert (await scene.said(0))[
        "account_renamed"
    ] == "@other is now @fresh, first noticed 2 days after launch"
    assert "account_renamed" not in await scene.said(0, as_of=before)
    assert await scene.said("squatter") == {}
    has((await scene.rows())["new"], account_handles=2, account_tokens_under_other_handles=3, account_rank=4)
    who = await scene.queries.who("@other")
    assert [each.object for each in who.tokens] == ["x:7", "x:7", "x:7", "x:8"]
    assert who.notes == ["A handle here has been held by more than one account."]


async def test_own_and_borrowed_sites(scene):
    scene.registered["moon.com"] = START - timedelta(hours=3)
    scene.registered["old.com"] = START - timedelta(days=1000)
    await scene.launch("real", scene.site("moon.com", shows="real"), name="Moon")
    await scene.launch("copy", "http://www.moon.com/?utm_source=x")
    await scene.launch(
        "soon", scene.site("old.com", text="A coin for all cats. CA: coming soon"), symbol="OLD"
    )
    await scene.launch("plain", scene.site("plain.com"), name="Dog")
    assert await scene.said("real") == {
        "new_domain": "domain registered 3 hours before launch",
        "first_on_site": "first recorded token on this site (moon.com); 1 more since; not certain to be the first",
        "own_site": "moon.com shows this mint",
    }
    first = (await scene.queries.token(mint("copy"))).findings[0]
    assert first.text == f"moon.com shows another mint, {short(mint('real'))}"
    assert (first.code, first.evidence) == ("borrowed_site", {"other_mint": mint("real"), "found_in": None})
    assert await scene.said("soon") == {
        "site_placeholder": "old.com has an empty slot for the mint",
        "old_domain": "domain registered 2 years before launch",
        "name_in_domain": "the domain old.com contains this token's name or ticker",
    }
    assert await scene.said("plain") == {"site_no_mint": "plain.com shows no mint"}
    rows = await scene.rows()
    has(
        rows["Moon"],
        site_ownership="match",
        site_age_seconds=10800,
        site_old_domain=False,
        site_name_in_domain=True,
    )
    has(rows["soon"], site_old_domain=True, site_pattern="P2")
    has(
        rows["Dog"],
        site_old_domain=None,
        site_age_seconds=None,
        site_name_in_domain=False,
        site_tech_count=None,
    )


@pytest.mark.parametrize(
    ("domain", "name", "symbol", "held"),
    [
        ("moon-otter.xyz", "Moon Otter!", None, True),
        ("catonsol.com", None, "$CAT", True),
        ("pepe.vercel.app", "Ｐｅｐé", None, True),
        ("pump.lol", "Pump LOL", None, True),
        ("xn--z7x.com", "猫", None, True),
        ("education.com", None, "CAT", False),
        ("daily.com", "AI", "AI", False),
        ("dog.vercel.app", "Vercel", "APP", False),
        ("dog.com", "🐶", None, None),
    ],
)
async def test_a_name_in_the_domain(tmp_path, domain, name, symbol, held):
    async with scene_on(tmp_path / "t.db") as scene:
        await scene.launch("one", f"http://{domain}", name=name, symbol=symbol)
        assert [each.name_in_domain for each in (await scene.queries.token(mint("one"))).reuse] == [held]


async def test_what_goes_is_dated_and_keeps_its_text(scene):
    profile = scene.account(1, "dev")
    tweet = scene.post(1, f"CA: {mint('one')}")
    await scene.launch("one", tweet, scene.site("one.com"), profile, name="Cat")
    assert (await scene.said("one"))["own_post"] == "the tweet names this mint"
    scene.gone |= {id_of(tweet), 1}
    scene.pages["one.com"] = 404
    scene.wait(minutes=16)
    await scene.refresh()
    said = await scene.said("one")
    assert [said[f"{kind}_gone"] for kind in ("post", "site", "account")] == [
        "the tweet is gone, first noticed 16 min after launch",
        "one.com is dead, first noticed 16 min after launch",
        "@dev is suspended, first noticed 16 min after launch",
    ]
    assert (await scene.queries.token(mint("one"))).quote_chain[0].text == f"CA: {mint('one')}"
    scene.wait(hours=1)
    has((await scene.rows("15m"))["Cat"], post_status="ok", post_gone_seconds=None)
    has(
        (await scene.rows("1h"))["Cat"],
        post_status="not_found",
        post_gone_seconds=962,
        account_status="suspended",
    )


async def test_an_unfilled_site_a_news_page_and_a_link_taken_down(scene):
    scene.pages["new.com"] = "<title>Welcome to nginx!</title><h1>Welcome to nginx!</h1>"
    article = '<script type="application/ld+json">{"@type": "NewsArticle", "headline": "An otter"}</script>'
    scene.site("paper.com")
    scene.pages["paper.com"] = scene.pages["paper.com"].replace("<head>", f"<head>{article}")
    await scene.launch("a", scene.account(1, "old"), "http://new.com", "http://paper.com")
    listing = {"imageUrl": "", "socials": [{"type": "twitter", "url": scene.account(2, "new")}]}
    scene.server.reply("/dexscreener/*", [{"baseToken": {"address": mint("a")}, "info": listing}])
    scene.wait(minutes=6)
    await scene.refresh()
    texts = [each.text for each in (await scene.queries.token(mint("a"))).findings]
    assert "new.com is a template that nobody filled in" in texts
    assert "paper.com is a news page" in texts
    assert "its twitter link is missing from its listing, noticed 6 min after launch" in texts


async def test_unknown_is_neither_clean_nor_zero(scene):
    scene.account(1, "star")
    scene.pages["walled.com"] = 403
    scene.pages["app.com"] = '<div id="root"></div><script src="/app.js"></script>'
    await scene.launch("shell", "http://app.com")
    await scene.launch("none")
    await scene.launch("garbage", "soon!")
    await scene.launch("blocked", "http://walled.com")
    await scene.launch("deleted", "https://x.com/star/status/20")
    await scene.launch("hidden", scene.post(1, views=None, likes=0, replies=0))
    await ingest(
        scene.rig.app.context, [scene.seed("pending", scene.post(1), "x.com/nobody")], Priority.LAUNCH
    )
    assert await scene.said("shell") == {"site_unseen": "app.com could not be checked for a mint"}
    assert await scene.said("none") == {"no_links": "no links are on record"}
    unread = replace(scene.seed("unread"), complete=False, launch_links=False, uri="https://cat.com/1.json")
    await ingest(scene.rig.app.context, [unread], Priority.LAUNCH)
    assert (await scene.said("unread")).keys() == {"links_unknown"}
    assert await scene.said("garbage") == {"no_links": "none of its link fields holds a link"}
    assert await scene.said("blocked") == {"unread_links": "1 link blocked"}
    assert (await scene.said("pending"))["unread_links"] == "2 links not read yet"
    rows = await scene.rows()
    assert {
        value for name, value in rows["none"].items() if name.startswith(("post_", "site_", "cumm_"))
    } == {None}
    has(rows["none"], links=0, creator_tokens=None, related_tokens=None, same_image_tokens=None)
    has(rows["pending"], post_status="pending", post_level="target", post_rank=1, links_pending=2)
    has(rows["pending"], post_reach=None, post_ownership=None, post_quote_depth=None, account_handles=None)
    has(
        rows["blocked"],
        site_status="blocked",
        site_ownership="unseen",
        site_has_tracking=None,
        site_is_news=None,
    )
    has(rows["deleted"], post_status="not_found", post_reach=None, post_ownership=None, links_gone=1)
    has(rows["hidden"], post_status="ok", post_reach=None, post_engage=0, post_ownership="none")
    card = await scene.queries.token(mint("hidden"))
    assert (card.first_look[0].roles["reach"], card.demand.cumm_buy_usd) == (None, None)


async def test_the_two_bases_on_a_token_that_was_recorded_late(scene):
    scene.account(1, "star")
    scene.registered["late.com"] = START - timedelta(days=1)
    tweet = scene.post(1, views=500)
    seed = scene.seed("late", tweet, scene.site("late.com", shows="late"))
    scene.wait(hours=1)
    await scene.rig.record(seed)
    row = (await scene.rows())["late"]
    has(row, post_rank=1, account_subject="account:x:1", site_age_seconds=86400)
    has(
        row,
        post_status="pending",
        post_reach=None,
        account_handle=None,
        site_ownership=None,
        record_lag_seconds=None,
    )
    has((await scene.rows(basis="known"))[mint("late")], recorded=False, links=None, post_rank=None)
    has((await scene.rows("2h"))["late"], horizon_reached=False, post_reach=500, post_look_seconds=3600)
    with pytest.raises(LookupError, match="was not recorded yet at 2026-03-02 12:30:00"):
        await scene.queries.token(mint("late"), as_of="2026-03-02 12:30", basis="known")


async def test_a_page_below_the_home_page_does_not_speak_for_the_site(scene):
    home, about = scene.site("moon.com", shows="real"), scene.site("moon.com/about")
    await scene.launch("real", home, scene.site("moon.com/friends", shows="friend"))
    await scene.launch("home first", home, about)
    await scene.launch("home last", about, home)
    await scene.launch("deep", about)
    await scene.launch("lost", "http://moon.com/paper")
    scene.wait(minutes=5)
    borrowed = f"moon.com shows another mint, {short(mint('real'))}"
    for label in ("home first", "home last"):
        assert (await scene.said(label))["borrowed_site"] == borrowed
    assert {"own_site", "borrowed_page"} <= (await scene.said("real")).keys()
    assert (await scene.said("deep"))["site_no_mint"] == "its page on moon.com shows no mint"
    assert await scene.said("lost") == {
        "page_gone": "its page on moon.com is gone, first noticed 2 s after launch"
    }
    has((await scene.rows())["lost"], site_gone_seconds=None, page_gone_seconds=2)


async def test_a_verdict_stays_with_the_handle_that_it_was_reached_under(scene):
    await scene.launch("old", scene.account(1, "duck", description=f"CA: {mint('old')}"))
    scene.wait(hours=1)
    await scene.launch("new", scene.account(1, "goose", description=f"CA: {mint('new')}"))
    assert (await scene.said("old"))["own_account"] == "as @duck, it named this mint"
    assert (await scene.said("new"))["own_account"] == "@goose names this mint"


async def test_top_lists_what_who_counts_as_reused(scene):
    scene.account(1, "star")
    deleted = scene.post(1)
    scene.gone.add(id_of(deleted))
    await scene.launch("direct", deleted, scene.site("news.com/otter"))
    await scene.launch("quoting", scene.post(1, quotes=deleted), scene.site("news.com/otter"))
    for label in "ab":
        await scene.launch(label, scene.post(1), scene.site("news.com"))
    rows = (await scene.queries.top("24h")).rows
    assert [(row.subject, row.effective) for row in rows if row.kind in ("post", "page")] == [
        (f"x:tweet:{id_of(deleted)}", 2),
        ("web:page:news.com/otter", 2),
    ]


async def test_a_reference_is_gone_on_its_404_and_never_for_being_unreadable(scene):
    shell = '<html><head><title>News</title><script src="/app.js"></script></head><body><div id="root"></div>'
    scene.pages["knowyourmeme.com/memes/live"] = shell
    for label in ("live", "deleted"):
        await scene.launch(label, f"http://knowyourmeme.com/memes/{label}")
    rows = await scene.rows()
    has(rows["live"], page_status="unsupported", links_gone=0)
    has(rows["deleted"], page_status="not_found", links_gone=1)
    assert ["page_gone" in await scene.findings(label) for label in rows] == [False, True]
