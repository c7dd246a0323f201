"""Creators who lie, and things that were never read: nothing false is said of either."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.query.scene import id_of
from tests.query.test_order import without_metadata
from tests.support.stand_in import mint, site_page
from tokentrail.bot.reply_text import card_reply, who_reply
from tokentrail.cli.card import card_lines
from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.ops.status import status_report
from tokentrail.outcomes.graduations import record_graduation
from tokentrail.settings import Settings

SOL = "So11111111111111111111111111111111111111112"
TRACKING_ID = "G-7Q2K9W4M1Z"


def under(handle, post):
    return f"https://x.com/{handle}/status/{id_of(post)}"


async def printed(scene, label):
    return "\n".join(card_lines(await scene.queries.token(mint(label))))


async def test_a_post_under_a_forged_handle_is_its_real_authors(scene):
    scene.account(1, "nobody")
    scene.account(2, "elonmusk")
    post = scene.post(1)
    for label in "ab":
        await scene.launch(label, under("elonmusk", post))
    await scene.launch("honest", under("NOBODY", post))
    real = under("nobody", post)
    assert (await scene.said("a"))[
        "handle_mismatch"
    ] == "its link names @elonmusk, but the tweet is by @nobody"
    assert "handle_mismatch" not in await scene.said("honest")
    card, who = await scene.queries.token(mint("a")), await scene.queries.who(under("elonmusk", post))
    (top,) = (await scene.queries.top("all", "post")).rows
    assert who.url == top.url == card.quote_chain[0].url == real
    assert who.label == top.label == card.reuse[0].label == real.removeprefix("https://")
    elon = await scene.queries.who("@elonmusk")
    assert (elon.effective, elon.claimed) == (0, 0)
    rows = await scene.rows()
    assert [rows[label]["post_handle_mismatch"] for label in ("a", "honest")] == [True, False]


async def test_a_handle_that_the_author_once_had_is_no_mismatch(scene):
    await scene.launch("before", scene.account(1, "kitten"))
    scene.wait(days=1)
    scene.account(1, "cat")
    await scene.launch("a", under("kitten", scene.post(1)))
    assert "handle_mismatch" not in await scene.said("a")


async def test_an_unread_post_only_claims_its_handle(scene):
    await scene.launch("naming", scene.account(2, "elonmusk"))
    post = scene.post(2)
    scene.gone.add(id_of(post))
    for label in "ab":
        await scene.launch(label, under("ElonMusk", post))
    who = await scene.queries.who("@elonmusk")
    assert (who.effective, who.claimed, [each.name for each in who.claimed_tokens]) == (1, 2, ["a", "b"])
    assert "2 tokens link an unread or deleted post" in who_reply(who, None)[0]
    (top,) = (await scene.queries.top("all", "post")).rows
    card = await scene.queries.token(mint("a"))
    assert top.url == (await scene.queries.who(under("elonmusk", post))).url == post
    assert "elon" not in (top.label + card.reuse[0].label).lower()
    for label in ("a", "naming"):
        (use,) = (await scene.queries.token(mint(label))).reuse
        assert (use.claimed_handle, use.claimed, len(use.claimed_tokens)) == ("elonmusk", 2, 2)
    rows = await scene.rows()
    assert (rows["naming"]["account_claimed"], rows["a"]["post_claimed"]) == (2, 2)
    assert (rows["a"]["post_handle_mismatch"], rows["a"]["account_subject"]) == (None, None)


async def test_an_unread_repository_claims_its_owner(scene):
    scene.server.reply("/github/repos/*", {"message": "Not Found"}, status=404)
    await scene.launch("a", "https://github.com/ai16z/eliza")
    assert (await scene.queries.who("github.com/ai16z")).claimed == 1


async def test_an_id_from_the_future_has_no_age_even_when_its_time_comes(scene):
    scene.account(1, "cat")
    scene.wait(days=30)
    post = scene.post(1)
    scene.gone.add(id_of(post))
    scene.wait(days=-30)
    await scene.launch("a", post)
    for _ in range(2):
        card, row = await scene.queries.token(mint("a")), (await scene.rows())["a"]
        codes = {each.code for each in card.findings}
        assert "impossible_id" in codes
        assert not codes & {"post_age", "post_gone"}
        assert (card.reuse[0].age_at_launch, row["post_age_seconds"], row["post_impossible_id"]) == (
            None,
            None,
            True,
        )
        assert not any(each.published_at for each in card.quote_chain)
        assert not any(each.get("published_at") for each in card.objects)
        scene.wait(days=60)


@pytest.mark.parametrize("read_first", ["victim", "clone"])
async def test_a_copied_tracking_id_never_alerts_on_the_victim(scene, read_first):
    seeds = {}
    for label in ("victim", "clone"):
        seeds[label] = scene.seed(label, scene.site(f"{label}.com", label, TRACKING_ID))
        scene.wait(minutes=1)
    for label in sorted(seeds, key=read_first.__ne__):
        scene.wait(seconds=5)
        await scene.rig.record(seeds[label])
    severities = [(await scene.findings(label))["related_by_tracking"].severity for label in seeds]
    assert severities == ["note", "alert" if read_first == "victim" else "note"]


async def test_a_wallet_with_over_100_launches_keeps_its_count_and_relates_nobody(scene):
    wallet = mint("wallet")
    await scene.rig.record(*(scene.seed(number, creator=wallet) for number in range(100)))
    assert (await scene.queries.token(mint(0))).related[0].count == 99
    await scene.launch(100, creator=wallet)
    finding = (await scene.findings(0))["same_creator"]
    assert (finding.severity, finding.evidence["tokens"]) == ("note", 101)
    assert (await scene.queries.token(mint(0))).related == []
    assert (await scene.rows())["0"]["creator_tokens"] == 100


async def test_links_are_unknown_until_the_metadata_is_read(scene):
    launch = await without_metadata(scene, "a")
    scene.wait(minutes=5)
    then = scene.clock()
    assert not (await scene.queries.tokens()).tokens[0].links_known
    scene.wait(minutes=5)
    await scene.rig.record(replace(launch, source="metadata", metadata="read", complete=True))
    assert "no_links" in await scene.findings("a")
    assert (await scene.findings("a", as_of=then, basis="known")).keys() == {"links_unknown"}
    row = (await scene.rows(basis="known"))["a"]
    assert (row["metadata"], row["links"], row["links_ok"], row["platforms"]) == ("unread", None, None, None)
    assert (await scene.rows("1h", basis="known"))["a"]["links"] == 0


@pytest.mark.parametrize(
    "facts", [{}, {"metadata": "read"}, {"metadata": "read", "source": "metadata", "withheld": True}]
)
async def test_links_that_were_seen_late_were_unknown_before(scene, facts):
    seed = scene.seed("a", "https://x.com/cat", launch_links=False)
    scene.wait(hours=1)
    await scene.rig.record(replace(seed, **facts))
    then = seed.created_at + timedelta(seconds=60)
    assert (await scene.findings("a", as_of=then)).keys() == {"links_unknown"}
    assert (await scene.rows())["a"]["links"] is None
    (exported,) = [row async for batch in scene.queries.export("tokens", as_of=then) for row in batch]
    assert (exported["metadata"], exported["recorded"]) == ("unread", False)
    assert not exported.keys() & {"links_known_at", "live", "version"}


async def test_status_tells_unread_metadata_from_unknown_mints(scene):
    launch = await without_metadata(scene, "stored")
    await scene.rig.record(replace(launch, mint=mint("unknown"), created_at=None, name=None))
    backlog = (await status_report(scene.store, Settings(), scene.clock())).backlog
    assert (backlog.unknown_tokens, backlog.unread_metadata) == (1, 1)


async def test_the_card_names_what_it_knows_and_no_more(scene):
    scene.pages["down.com"] = 503
    scene.pages["app.com"] = site_page(text="A coin for cats.").replace(
        "<head>", '<head><script src="/app.js"></script>'
    )
    scene.server.reply("/app.js", f'const ca="{mint("a")}"'.encode(), content_type="text/javascript")
    links = "https://x.com/i/chat/group_join/g2000000000000000000/abc", "http://down.com", "http://app.com"
    facts = {
        "launchpad": "pump",
        "slot": 77,
        "signature": "5igNature",
        "quote_mint": SOL,
        "first_buy": 15 * 10**8,
    }
    await scene.launch("a", *links, from_chain=True, **facts)
    text = await printed(scene, "a")
    for said in (
        "pump.fun",
        "slot 77",
        "5igNature",
        SOL,
        "first buy 1.5 SOL",
        "found in http://app.com/app.js",
    ):
        assert said in text
    assert "the group chat was created" in text
    assert "community" not in text
    assert "unknown" in next(line for line in text.splitlines() if "down.com" in line)


async def test_a_dead_invite_is_not_called_gone(scene):
    scene.server.reply("/discord/invites/*", {"message": "Unknown Invite", "code": 10006}, status=404)
    await scene.launch("a", "https://discord.gg/cats")
    assert "is not at its address" in (await scene.said("a"))["venue_gone"]
    assert "gone" not in await printed(scene, "a")


async def test_who_names_the_namesakes_that_it_did_not_choose(scene):
    scene.account("20", "goose")
    scene.posts["20"] = "20", None, {"text": "honk"}
    await scene.launch("post", "https://x.com/goose/status/20")
    assert not (await scene.queries.who("@goose")).notes
    await scene.launch("chat", "https://t.me/goose")
    for query, kind, token in (("@goose", "venue", "chat"), ("x:20", "post", "post")):
        who = await scene.queries.who(query)
        [note] = who.notes
        other = await scene.queries.who(note.split("`")[1].removeprefix("tokentrail who "))
        assert (who.kind, other.kind, [each.name for each in other.tokens]) == ("account", kind, [token])


async def test_who_on_a_tokens_own_page_points_to_its_card(scene):
    await scene.launch("cat")
    for query in (mint("cat"), f"https://axiom.trade/t/{mint('cat')}"):
        assert f"tokentrail show {mint('cat')}" in (await scene.queries.who(query)).notes[0]


async def test_a_graduation_that_cost_next_to_nothing_says_so(scene):
    await scene.launch("cat")
    await record_graduation(
        scene.rig.app.context, mint("cat"), scene.clock(), raised=499_000, quote_mint=WRAPPED_SOL
    )
    card = await scene.queries.token(mint("cat"))
    for lines in (card_lines(card), card_reply(card, None)):
        assert "raised 0.000499 SOL" in "\n".join(lines)
