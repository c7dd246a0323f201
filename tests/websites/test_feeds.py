"""The feed rule."""

import asyncio
import json
import random

import pytest

from tests.support.json_mutants import mutants
from tests.support.link_reads import link_reader, read_link
from tests.websites.pages import PAGES, calls, content_of, rss
from tokentrail.model.objects import Text
from tokentrail.platforms.web import rss as feeds

BLOG = "http://knowyourmeme.com"
OWN_TITLE = "The harbour cat returns"
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Cat</title><link href="/a"/>
<published>2026-01-05T01:00:00Z</published><content type="html">About Cat</content></entry></feed>"""
JSON_ITEM = {
    "id": "1",
    "url": f"{BLOG}/a",
    "title": "Cat",
    "summary": "About Cat",
    "date_published": "2026-01-05T01:00:00Z",
}
JSON_FEED = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [JSON_ITEM]})


@pytest.fixture(autouse=True)
def thin_pages(server):
    server.reply("/*", PAGES["P3"])


@pytest.mark.parametrize(
    "feed",
    [rss((f"{BLOG}/b", "Dog"), ("https://www.knowyourmeme.com/a/?utm_source=rss", "Cat")), ATOM, JSON_FEED],
    ids=["rss", "atom", "json"],
)
async def test_the_pages_own_item_fills_only_the_gaps(server, feed):
    server.reply("/feed.xml", feed)
    content = content_of(await read_link(server, f"{BLOG}/a"))
    assert (content.text, content.data["pattern"]) == (Text(OWN_TITLE, "About Cat"), "P1")
    assert content.published_at.isoformat() == "2026-01-05T01:00:00+00:00"
    assert content.data["filled_by"]["summary"] == "feed"


async def test_an_item_makes_a_shell_readable(server):
    server.reply("/a", PAGES["P6"])
    server.reply("/feed.xml", rss((f"{BLOG}/a", "Cat")))
    assert content_of(await read_link(server, f"{BLOG}/a")).text == Text("Cat", "About Cat")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (
            rss((f"{BLOG}/?p=1", "Cat"), (f"{BLOG}/b", "Dog"), ("", "Nowhere"), ("http://[soon", "Broken")),
            200,
        ),
        (PAGES["P1"], 200),
        (f"{BLOG}/elsewhere.xml", 200),
        ("", 200),
        (rss((f"{BLOG}/", "Cat")), 404),
        ("", 500),
    ],
    ids=["other pages", "html", "an address", "empty", "404", "500"],
)
async def test_a_feed_without_this_page_fills_nothing_and_is_asked_once(server, body, status):
    server.reply("/feed.xml", body, status=status)
    async with link_reader(server) as read:
        for _ in range(2):
            content = content_of(await read(f"{BLOG}/"))
            assert (content.text, content.published_at, content.data["pattern"]) == (
                Text(OWN_TITLE),
                None,
                "P3",
            )
    assert calls(server) == {"page": 2, "feed": 1}


@pytest.mark.parametrize(("before", "pattern"), [(199, "P1"), (200, "P3")])
async def test_the_first_200_items_are_read(server, before, pattern):
    server.reply("/feed.xml", rss(*((f"{BLOG}/{n}", "Dog") for n in range(before)), (f"{BLOG}/a", "Cat")))
    assert content_of(await read_link(server, f"{BLOG}/a")).data["pattern"] == pattern


async def test_one_feed_serves_a_domains_pages(server):
    server.reply("/feed.xml", rss(*((f"{BLOG}/?p={number}", f"no. {number}") for number in range(5))))
    async with link_reader(server) as read:
        readings = await asyncio.gather(*(read(f"{BLOG}/?p={number}") for number in range(5)))
    assert [content_of(each).text.body for each in readings] == [f"About no. {number}" for number in range(5)]
    assert calls(server)["feed"] == 1


@pytest.mark.parametrize("trouble", [{"delay": 600}, {"status": 429}])
async def test_a_slow_or_throttled_feed_does_not_fail_the_page(server, monkeypatch, trouble):
    monkeypatch.setattr(feeds, "FEED_SECONDS", 0.2)
    server.reply("/feed.xml", rss((f"{BLOG}/a", "Cat")), **trouble)
    assert content_of(await read_link(server, f"{BLOG}/a", request_timeout=600)).data["pattern"] == "P3"


async def test_a_damaged_feed_never_fails_the_page(server):
    rng = random.Random(3)
    damaged = list(mutants(JSON_FEED, 40, seed=3))
    for whole in (rss((f"{BLOG}/a", "Cat")), ATOM) * 20:
        at = rng.randrange(len(whole))
        damaged.append(whole[:at] + rng.choice(["", "<", "&", "\0", "9999"]) + whole[at + rng.randrange(9) :])
    for feed in damaged:
        server.reply("/feed.xml", feed)
        assert content_of(await read_link(server, f"{BLOG}/a")).text.primary == OWN_TITLE
