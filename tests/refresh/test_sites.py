"""Sites that change, die and go up. Every page is made up."""

import pytest

from tests.support.stand_in import mint, site_page
from tokentrail.store.tables import CHANGES, LINKS

URL, HOST = "http://cat.example.com/", "cat.example.com"


async def site_of(week, name="cat"):
    [link] = await week.links(name)
    return await week.row("content", link.object)


async def test_moving_prices_are_no_change_and_another_title_is(week):
    week.stand_in.pages[HOST] = site_page("Cat coin $1.2M, 410 holders")
    await week.add("cat", website=URL)
    week.stand_in.pages[HOST] = site_page("Cat Coin $980K, 1,455 holders", "The cats have bought some more.")
    await week.at(5)
    assert await week.changes() == []
    week.stand_in.pages[HOST] = site_page("Dog token")
    await week.at(15)
    await week.at(60)
    [change] = await week.changes()
    assert (week.minute(change.observed_at), change.kind) == (15, "site_changed")
    assert (change.old["primary"], change.new["primary"]) == ("Cat coin $1.2M, 410 holders", "Dog token")
    assert (await site_of(week)).text.primary == "Dog token"


async def test_a_site_that_dies_keeps_its_text_and_a_wall_is_no_death(week):
    await week.add("cat", website=URL)
    week.server.reply("/", "<title>Just a moment...</title>", status=403)
    await week.at(5)
    assert await week.changes() == []
    week.server.reply("/", "gone", status=404)
    await week.at(15)
    await week.at(60)
    site = await site_of(week)
    assert await week.told() == [(15, "site_gone", "status")]
    assert (site.status, site.text.primary) == ("not_found", "Cat coin")


async def test_a_site_that_now_shows_another_mint(week):
    week.stand_in.pages[HOST] = site_page(text=f"CA: {mint('cat')}")
    await week.add("cat", website=URL)
    week.stand_in.pages[HOST] = site_page(text=f"CA: {mint('next')}")
    await week.at(5)
    await week.at(15)
    [change] = await week.changes(mint("cat"))
    assert change.field == (await site_of(week)).key
    assert change.old == {"ownership": "match", "other_mint": None}
    assert change.new == {"ownership": "other", "other_mint": mint("next")}
    assert (await week.links("cat"))[0].ownership == "match"


async def test_a_verdict_names_its_script_and_a_new_release_of_that_script_is_no_news(week):
    def release(name, token):
        week.server.reply("/", f'<title>Cat</title><div id="root"></div><script src="/{name}.js"></script>')
        week.server.reply(f"/{name}.js", f'const CA = "{mint(token)}"')

    release("a", "cat")
    await week.add("cat", website=URL)
    release("b", "next")
    await week.at(5)
    release("c", "next")
    await week.at(15)
    [link], [change] = await week.links("cat"), await week.changes(mint("cat"))
    assert (link.ownership, link.found_in) == ("match", f"http://{HOST}/a.js")
    assert change.new == {"ownership": "other", "other_mint": mint("next"), "found_in": f"http://{HOST}/b.js"}


async def test_a_site_that_goes_up_after_launch_makes_its_entry_ok(week):
    week.server.reply("/", "not yet", status=404)
    assert (await week.add("cat", website=URL))[0].status == "not_found"
    await week.at(5)
    week.server.reply("/", site_page(text=f"CA: {mint('cat')}"))
    await week.at(15)
    [link], site = await week.links("cat"), await site_of(week)
    assert (await week.entries("cat"))[0].status == "ok"
    assert (link.status, link.ownership) == ("ok", "match")
    assert (site.status, site.text.primary, site.data["pattern"]) == ("ok", "Cat coin", "P2")
    assert sum(seen.path == "/" for seen in week.server.requests) == 3


async def test_a_site_that_goes_up_under_another_key_is_followed_there(local):
    local.server.reply("/", "not yet", status=404)
    await local.add("cat", website=URL)
    local.server.reply("/", "", status=302, headers={"Location": "/home"})
    local.server.reply("/home", site_page())
    await local.at(5)
    assert (await local.entries("cat"))[0].status == "ok"
    assert (await site_of(local)).key.endswith("/home")
    local.server.reply("/home", "gone", status=404)
    await local.at(15)
    assert [each.subject for each in await local.changes() if each.kind == "site_gone"] == [
        (await site_of(local)).key
    ]


async def test_a_site_that_now_leads_to_a_platform(local):
    await local.add("cat", website=URL)
    local.server.reply("/", "", status=302, headers={"Location": "https://x.com/cats"})
    await local.at(5)
    await local.at(15)
    assert await local.told() == [(5, "site_changed", "moved_to")]


async def test_a_failed_look_up_of_the_domain_is_filled(week):
    week.server.reply("/rdap/*", "down", status=503)
    await week.add("cat", website="http://catcoin.com/")
    assert (await site_of(week)).data["domain_created_date"] is None
    events = [{"eventAction": "registration", "eventDate": "2020-02-03T00:00:00Z"}]
    week.server.reply("/rdap/*", {"ldhName": "catcoin.com", "events": events})
    await week.at(5)
    data = (await site_of(week)).data
    assert (data["domain_created_date"][:10], data["domain_status"]) == ("2020-02-03", "registered")
    assert await week.changes() == []


async def test_all_of_many_tokens_are_judged_and_only_when_the_claim_changes(local, monkeypatch):
    await local.rig.record(*(local.rig.seed(number, website=URL) for number in range(600)))
    local.stand_in.pages[HOST] = site_page(text=f"CA: {mint(0)}")
    await local.at(5)
    assert await local.store.count(CHANGES, {"kind": "ownership"}) == 600

    scanned, scan = [], local.store.scan

    async def counting(table, *arguments, **options):
        async for rows in scan(table, *arguments, **options):
            scanned.extend(rows if table is LINKS else ())
            yield rows

    monkeypatch.setattr(local.store, "scan", counting)
    await local.at(15)
    assert scanned == []
    assert await local.store.count(CHANGES, {"kind": "ownership"}) == 600


@pytest.mark.parametrize("also_linked", [False, True])
async def test_a_site_that_drops_its_landing_page_is_not_dead(week, also_linked):
    week.server.reply("/", "", 302, headers={"Location": "/en/home"})
    week.server.reply("/en/home", site_page(text=f"CA: {mint('cat')}"))
    await week.add("cat", website=URL)
    if also_linked:
        await week.add("dog", website=f"{URL}en/home")
    week.server.reply("/", site_page(text=f"CA: {mint('next')}"))
    week.server.reply("/en/home", "gone", 404)
    await week.at(5)
    assert [each.kind for each in await week.changes()] == ([] if also_linked else ["ownership"])
    week.server.reply("/", "gone", 404)
    await week.at(15)
    assert (await week.told())[-1] == (15, "site_gone", "status")
