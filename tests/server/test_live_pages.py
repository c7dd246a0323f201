"""The pages that update, in Chromium: their state, pausing, focus and the phone."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.server.browser import visiting
from tests.server.kit import served
from tests.server.test_browser import PHONE
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint
from tokentrail.model.times import now

pytestmark = pytest.mark.asyncio(loop_scope="module")


def launch(server, *names):
    rows = [{"mint": mint(n), "symbol": n, "twitter": "x.com/same", "created_at": str(now())} for n in names]
    assert server.post("record", {"tokens": rows}).ok


async def test_a_paused_list_stands_still_also_after_back(browser, scratch):
    launch(scratch, "PAUSED")
    async with visiting(browser, scratch) as page:
        await page.goto("/")
        await expect(page.locator("#overall")).to_contain_text("Not recording")
        rows = await page.locator("#launches .ticker").all_inner_texts()
        under_way, release = asyncio.Event(), asyncio.Event()

        async def delayed(route):
            under_way.set()
            await release.wait()
            await route.continue_()

        await page.route(f"{scratch.url}/", delayed, times=1)
        await under_way.wait()
        await page.get_by_role("button", name="Pause").click()
        launch(scratch, "LATER")
        release.set()
        await expect(page.locator("#connection")).to_contain_text("paused")
        async with page.expect_request(f"{scratch.url}/"):
            pass
        await page.locator("tr", has_text="PAUSED").locator("td.number").first.click()
        await expect(page.locator("h1")).to_contain_text("PAUSED")
        await page.go_back()
        await expect(page.locator("#pause")).to_have_text("Resume")
        assert await page.locator("#launches .ticker").all_inner_texts() == rows
        await page.locator("#pause").click()
        await expect(page.locator("#launches")).to_contain_text("LATER")


async def test_focus_moves_on_and_holds_the_list(browser, scratch):
    launch(scratch, "ONE", "TWO", "THREE")
    async with visiting(browser, scratch) as page:
        await page.goto("/")
        ids = await page.locator("tbody tr").evaluate_all("rows => rows.map(row => row.id)")
        for key in "jj":
            await page.keyboard.press(key)
        launch(scratch, "FRESH")
        await expect(page.locator("#connection")).to_contain_text("held")
        await page.keyboard.press("j")
        await expect(page.locator("tr:focus-within")).to_have_id(ids[2])
        await expect(page.locator("#launches")).not_to_contain_text("FRESH")
        await page.keyboard.press("Escape")
        await expect(page.locator("#launches")).to_contain_text("FRESH")


async def test_one_click_records_and_operations_says_when_the_recorder_stops(browser, tmp_path):
    with ThreadedLoopback() as outside:
        StandIn(outside).known[mint("cat")] = {"name": "Cat", "symbol": "CAT", "twitter": "x.com/cat"}
        with served(tmp_path / "db", "--no-feeds", env=outside.env(), command="run") as server:
            async with visiting(browser, server) as page:
                await page.goto(f"/search?q=pump.fun/coin/{mint('cat')}")
                await page.get_by_role("button", name="Record it now").click()
                await expect(page.locator("h1")).to_contain_text("CAT")
                await page.goto("/operations")
                await expect(page.locator("#overall")).to_contain_text("The newest token was recorded")
                await page.locator("tbody").first.hover()
                await page.evaluate("document.getElementById('operations').dataset.old = 1")
                await expect(page.locator("[data-old]")).to_have_count(0)
                server.process.terminate()
                await expect(page.locator("#overall.bad")).to_contain_text("This page is")


async def test_a_phone_shows_the_filter_and_pause_and_takes_a_tap_anywhere_on_a_row(browser, demo):
    async with visiting(browser, demo, **PHONE, has_touch=True) as page:
        await page.goto("/?findings=borrowed_site&platform=web")
        for chip in await page.locator(".chips [aria-current]").all():
            await expect(chip).to_be_in_viewport(ratio=1)
        await page.goto("/")
        row = page.locator("tbody tr").last
        await row.scroll_into_view_if_needed()
        await expect(page.locator("#pause")).to_be_in_viewport(ratio=1)
        await page.locator("tr", has_text="HONK").locator("td.number").first.tap()
        box = await page.locator("#findings a").first.bounding_box()
        assert min(box["width"], box["height"]) >= 32
        await page.goto("/top?period=all")
        await expect(page.locator("#top table").first).to_be_visible()
        assert await page.locator(".scroll").evaluate_all(
            "all => all.every(e => e.scrollWidth <= e.clientWidth)"
        )


async def test_the_margin_has_what_was_reused_a_moment_ago(browser, scratch):
    rows = [{"mint": mint(f"m{n}"), "twitter": "x.com/margin", "created_at": str(now())} for n in range(40)]
    async with visiting(browser, scratch) as page:
        for count in (30, 40):
            assert scratch.post("record", {"tokens": rows[:count]}).ok
            await page.goto("/")
            await expect(page.locator("#margin li").first).to_have_text(f"@margin X{count}")
