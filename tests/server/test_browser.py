"""The dashboard in Chromium."""

import re

import pytest
from playwright.async_api import expect

from tests.server.browser import visiting
from tests.server.kit import WITH_TOKEN, served
from tests.support.command import tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint, site_page, x_post, x_user

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True}


async def search(page, text):
    await page.get_by_role("searchbox").fill(text)
    await page.keyboard.press("Enter")


async def walk(page, typed, first, second):
    await page.goto("/")
    await search(page, typed)
    await expect(page.locator(".head code")).to_have_text(first)
    await page.locator("#reuse tr", has_text="tweet").get_by_role("link").first.click()
    await expect(page.locator("#axis circle").first).to_be_visible()
    await page.locator(f'#tokens a[href="/token/{second}"]').click()
    await expect(page.locator(".head code")).to_have_text(second)
    await expect(page.locator("#findings")).to_contain_text("2nd token on this tweet")


async def fits_a_phone(page, paths):
    for path in paths:
        assert (await page.goto(path)).ok
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path


async def test_from_a_search_to_a_token_to_its_post_to_another_token(browser, either_demo):
    async with visiting(browser, either_demo) as page:
        await walk(page, "otter", either_demo.mint("OTTER"), either_demo.mint("OTR"))
        await expect(page.locator("#graph")).to_contain_text("OTTER")
        await expect(page.locator("#links")).to_contain_text("shows another mint")
        await expect(page.locator("#metrics")).to_contain_text("launch")
        await expect(page.locator("main")).to_contain_text("Registered")
        await search(page, "slide")
        await expect(page.locator("#quotes .depth-2")).to_contain_text("An otter boarded")
        await search(page, "@demo_honkcoin")
        await expect(page.locator("#handles li b")).to_have_text(["@demo_quackcoin", "@demo_honkcoin"])


async def test_the_same_walk_on_the_real_tokens(browser, tmp_path):
    file = shared_path("data/tokens/tokens.jsonl.gz")
    tokentrail("record", "--from", file, "--offline", "--launch-links", "--db", tmp_path / "db")
    with served(tmp_path / "db") as server:
        rows = server.json("/api/v1/top")["rows"]
        post = next(row["subject"] for row in rows if row["subject"].startswith("x:tweet:"))
        first, second, *_ = (each["mint"] for each in server.json("/api/v1/who", q=post)["tokens"])
        async with visiting(browser, server) as page:
            await walk(page, first, first, second)
        async with visiting(browser, server, **PHONE) as page:
            await fits_a_phone(page, ["/", "/top", "/search?q=doge", f"/who?q={post}", f"/token/{first}"])


async def test_it_works_by_keyboard_alone(browser, demo):
    async def press(*keys):
        for key in keys:
            await page.keyboard.press(key)

    async with visiting(browser, demo, color_scheme="dark") as page:
        await page.goto("/")
        await press("j", "j", "j", "k", "Enter")
        await expect(page.locator("h1")).to_contain_text("MOTH")
        await press("/", *"honk", "Enter")
        await expect(page.locator("h1")).to_contain_text("HONK")
        await press("t", "2")
        await expect(page.locator("h1")).to_have_text("Top reused")
        await expect(page.locator("body")).to_have_css("background-color", "rgb(243, 245, 248)")
        await press("a", *"2026-01-15", "Enter")
        await expect(page.locator(".banner.warn")).to_contain_text("2026-01-15 00:00:00 UTC")
        await press("Tab")
        await expect(page.locator(":focus")).to_have_text("Skip to the content")


async def test_the_as_of_time_holds_on_every_page(browser, demo):
    async with visiting(browser, demo) as page:
        await page.goto("/")
        await page.get_by_label("As of").fill("2026-01-15 12:01")
        await page.get_by_role("button", name="Go").click()
        await expect(page.locator("#launches .ticker")).to_have_text(["OTR", "OTTER"])
        await page.get_by_role("link", name="Moon Otter").click()
        await page.locator("#reuse tr", has_text="tweet").get_by_role("link").first.click()
        await expect(page.locator("#tokens .ticker")).to_have_text(["OTTER", "OTR"])
        await page.get_by_role("link", name="Top", exact=True).click()
        await expect(page.locator("#top td.number b").first).to_have_text("2")
        await page.get_by_role("link", name="Operations").click()
        await expect(page.locator(".stats div", has_text="Tokens by then").locator("dd")).to_have_text(
            "2launched"
        )
        await search(page, "honk")
        await expect(page.locator("main")).to_contain_text("Not launched yet")
        await page.get_by_role("link", name="Back to now").click()
        await expect(page.locator("h1")).to_contain_text("HONK")


async def test_filters_have_addresses_and_pages_fit_a_phone(browser, demo):
    async with visiting(browser, demo, **PHONE) as page:
        await page.goto("/")
        await page.get_by_role("link", name="Borrowed site", exact=True).click()
        await expect(page).to_have_url(re.compile("findings=borrowed_site"))
        await expect(page.locator("#launches .ticker")).to_have_text(["OTR"])
        token = f"/token/{demo.mint('OTTER')}"
        await fits_a_phone(page, ["/", "/top", "/operations", "/who?q=@demo_honkcoin", token])
        for path in (f"/token/{demo.mint('HONK')}", "/trace?q=@demo_honkcoin"):
            await fits_a_phone(page, [path])
            other = await page.locator("#graph svg.picture:visible a", has_text="QUACK").last.bounding_box()
            assert other["x"] + other["width"] <= 360 and other["height"] >= 9


async def test_a_launch_appears_without_a_reload(browser, scratch):
    async with visiting(browser, scratch) as page:
        await page.goto("/")
        scratch.post("record", {"tokens": [{"mint": mint("new"), "symbol": "NEW", "twitter": "x.com/new"}]})
        await expect(page.locator("tr", has_text="NEW")).to_contain_text("@new pending")


async def test_what_strangers_wrote_stays_text(browser, tmp_path):
    with ThreadedLoopback() as outside:
        bait = f"{outside.url}/bait"
        markup = f"\"'></title></svg><script id=x>alert(1)</script><img id=x src={bait} onerror=alert(1)>{{{{7*7}}}}"
        stand_in, author = StandIn(outside), x_user("cats", name=markup, description=markup, avatar_url=bait)
        stand_in.users["cats"], stand_in.posts["20"] = author, x_post(20, author, text=markup)
        stand_in.pages["cat.com"] = site_page(markup.replace("<", "&lt;").replace('"', "&quot;"))
        links = {"twitter": "x.com/cats/status/20", "telegram": "x.com/cats", "website": "http://cat.com/"}
        words = {"name": markup, "symbol": "\u202e" + markup, "description": markup + "W" * 500}
        rows = [
            {"mint": mint(n), "created_at": f"2026-01-1{n}", "image": bait, **words, **links} for n in (1, 2)
        ]
        rows.append(
            {"mint": mint(3), "image": "javascript:alert(1)", "website": "javascript:alert(1)//cat.com"}
        )
        rows[-1] |= {"twitter": "data:text/html,<script>alert(1)</script>", "telegram": markup}
        with served(tmp_path / "db", env=outside.env() | WITH_TOKEN) as server:
            assert server.post("record", {"tokens": rows}).json()["new"] == 3
            outside.requests.clear()
            async with visiting(browser, server, **PHONE) as page:
                for path in (
                    *("/", "/top?period=all", f"/token/{mint(1)}", "/who?q=@cats", "/who?q=x:tweet:20"),
                    *("/who?q=cat.com", f"/search?q={markup}", f"/?as_of={markup}", f"/token/{mint(3)}"),
                ):
                    await page.goto(path)
                    await expect(page.locator("main")).to_contain_text("</svg><script id=x>")
                    assert await page.locator("#x, main img, main script").count() == 0, path
                    assert "\u202e" not in await page.locator("main").inner_text()
                    targets = await page.locator("a").evaluate_all(
                        "all => all.map(a => a.getAttribute('href'))"
                    )
                    assert all(re.match("/(?!/)|#|https?://", each) for each in targets), path
                    assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
                await expect(page.locator("#links")).to_contain_text("javascript:alert(1)//cat.com")
            assert outside.requests == []


async def test_a_page_of_another_origin_can_neither_read_nor_frame_it(browser, demo):
    with ThreadedLoopback() as other:
        other.reply("/", f'<iframe src="{demo.url}/"></iframe>')
        async with await browser.new_context() as context:
            page = await context.new_page()
            await page.goto(other.url)
            read = "url => fetch(url).then(reply => reply.text(), () => 'refused')"
            assert await page.evaluate(read, f"{demo.url}/api/v1/tokens") == "refused"
            assert "Launches" not in await page.frames[1].content()
