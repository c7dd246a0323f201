"""Tokens are related only by what is their own. The pages and posts are made up."""

import gzip
import json
import re
from datetime import timedelta

from tests.query.histories import History
from tests.support.shared import shared_path
from tests.support.stand_in import mint
from tokentrail.model.token_input import TokenInput

ID = "G-7Q2K9W4M1Z"
HUBS = r"axiom\.trade|j7tracker|vvaifu\.fun|binance\.com|coinbase\.com|wikipedia\.org|x\.com/elonmusk"
HOSTS = r"https?://[\w-]+\.(?:my\.canva\.site|carrd\.co|vercel\.app|webflow\.io)/?$"


async def related(scene, name):
    card = await scene.queries.token(mint(name))
    return {group.via: [each.name for each in group.tokens] for group in card.related}


async def test_planted_groups_are_found_among_real_tokens_that_form_no_cluster(scene):
    """At worst: every hub's page names the mints that link it, and carries its host's one tracking id."""
    with gzip.open(shared_path("data/tokens/tokens.jsonl.gz"), "rt") as lines:
        rows = [(row["mint"], url) for row in map(json.loads, lines) if (url := row.get("website"))]
    scene.account(44, "elonmusk")
    chosen = [
        each for hub in HUBS.split("|") for each in [row for row in rows if re.search(hub, row[1])][:12]
    ]
    chosen += list(
        {url.rstrip("/").lower(): (each, url) for each, url in rows if re.match(HOSTS, url)}.values()
    )[:90]
    seeds = []
    for each, url in chosen:
        address = url.partition("://")[2].partition("?")[0].rstrip("/").lower()
        host = address.partition("/")[0]
        if status := re.search(r"elonmusk/status/(\d+)", url):
            scene.posts[status[1]] = 44, None, {"text": "Mars"}
        # A host that only serves files adds nothing to them.
        tracking = None if host.endswith("vercel.app") else f"G-7Q2K9{host.split('.')[-2].upper()[:5]:X<5}"
        scene.site(address, tracking=tracking, text=f"A page about this coin. CA: {each}")
        links = [("website", f"http://{address}")]
        seeds.append(
            TokenInput(mint=each, source="file", created_at=scene.clock(), complete=True, links=links)
        )
    await scene.rig.record(*seeds)
    for number, handle in enumerate(("ant", "bee", "cat")):
        scene.wait(hours=1)
        await scene.launch(handle, scene.account(7, handle, description=f"CA: {mint(handle)}"))
        await scene.launch(number, scene.site(f"planted{number}.com", shows=str(number), tracking=ID))
    scene.wait(minutes=2)

    rows = await scene.rows("7d")
    assert {
        name: row["related_tokens"] for name, row in rows.items() if row["related_tokens"]
    } == dict.fromkeys(("ant", "bee", "cat", "0", "1", "2"), 2)
    assert sum(row["related_tokens"] == 0 for row in rows.values()) > 60
    assert await related(scene, "cat") == {"account": ["ant", "bee"]}
    assert await related(scene, 0) == {"tracking": ["1", "2"]}
    said = await scene.said("cat") | await scene.said(0)
    assert said["related_by_account"] == "@cat has also named the mint of 2 other tokens"
    assert (
        said["related_by_tracking"]
        == f"its site shares the tracking id {ID} with 2 other tokens; no other is known to have had it first"
    )
    assert [each.name for each in (await scene.queries.who(ID.lower())).tokens] == ["0", "1", "2"]


async def test_an_account_that_announces_launches_relates_them_and_one_that_lists_them_later_does_not(scene):
    scene.account(1, "dev")
    scene.account(2, "exchange")
    for name in ("a", "b"):
        await scene.launch(name, scene.post(1, f"Live now. CA: {mint(name)}"))
    for name in ("c", "d"):
        listing = scene.post(2, f"We list it today. CA: {mint(name)}")
        await scene.launch(name, listing, created_at=scene.clock() - timedelta(days=2), launch_links=False)
    await scene.launch("borrower", scene.post(1, f"Live now. CA: {mint('a')}"))
    assert [await related(scene, name) for name in ("a", "c", "borrower")] == [{"account": ["b"]}, {}, {}]
    assert (await scene.said("borrower"))["borrowed_post"].startswith("the tweet shows another mint, ")


async def test_a_site_that_is_used_again_and_an_id_on_a_host_that_only_serves_files(scene):
    for name in ("a", "b"):
        scene.wait(minutes=1)
        await scene.launch(name, scene.site("again.com", shows=name))
    for name in ("c", "d"):
        await scene.launch(name, scene.site(f"{name}.vercel.app", shows=name, tracking=ID))
    assert (await scene.said("b"))["related_by_site"] == "again.com has also shown the mint of 1 other token"
    assert await related(scene, "c") == {"tracking": ["d"]}


async def test_wallets_and_images(scene):
    History(scene, 1)
    launchpad = "TSLvdd1pWpHVjahSpsvCXUbgwsL3JAcvokwaKt1eokM"
    for name, wallet, image in (
        ("a", mint("w"), 0),
        ("b", mint("w"), 1),
        ("c", launchpad, 0),
        ("d", launchpad, 0),
    ):
        await scene.launch(name, creator=wallet, image=f"http://{name}.com/{image}.png")
    assert (await scene.said("b"))[
        "same_creator"
    ] == "its creator wallet launched 1 other token; this is its 2nd"
    same = (await scene.findings("c"))["same_image"]
    assert same.text == "the same image is on 2 other tokens"
    assert [each.name for each in (await scene.queries.who(same.subject.rpartition(":")[2])).tokens] == [
        "a",
        "c",
        "d",
    ]
    assert [await related(scene, name) for name in "ac"] == [{"wallet": ["b"]}, {}]
    assert "launch tool's wallet" in (await scene.queries.who(launchpad)).notes[0]
    rows = await scene.rows("2s")
    assert [(rows[name]["creator_tokens"], rows[name]["same_image_tokens"]) for name in "bd"] == [
        (1, 0),
        (None, 2),
    ]


async def test_a_later_page_of_the_site_that_had_an_id_first_gets_no_alert(scene):
    for name, address in {"victim": "victim.com", "clone": "clone.com", "second": "victim.com/two"}.items():
        scene.wait(minutes=1)
        await scene.launch(name, scene.site(address, shows=name, tracking=ID))
    said = [(await scene.said(name))["related_by_tracking"] for name in ("victim", "clone", "second")]
    assert ["and another had it first" in text for text in said] == [False, True, False]
