"""The pages as HTML, without a browser."""

import html
import re
from datetime import datetime, timedelta

import pytest
from aiohttp.test_utils import TestClient, TestServer

import tokentrail
from tests.platforms import made_up
from tests.server.kit import OFFLINE, WITH_TOKEN, served
from tests.support.command import write_lines
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.model.times import now
from tokentrail.ops.status import WorkerReport
from tokentrail.query.lists import token_list
from tokentrail.server.dashboard.overall import overall_of
from tokentrail.server.routes import build
from tokentrail.server.state import RecorderClient, State


def test_every_link_on_every_page_leads_to_a_page(either_demo):
    seen, waiting = set(), ["/"]
    while waiting:
        reply = either_demo.get(path := waiting.pop())
        assert reply.status_code == 200, path
        assert not re.search(r"\bNone\b", reply.text) or "None are open" in reply.text, path
        if path.startswith("/who"):
            assert "No recorded token uses this" not in reply.text, path
        # One step into the filters and the past is enough: they multiply.
        if not re.search("as_of|findings|platform|period|kind|depth", path):
            found = {html.unescape(each) for each in re.findall(r'href="(/[^"]*)"', reply.text)} - seen
            seen |= found
            waiting += found
    assert sum(path.startswith("/token/") and "?" not in path for path in seen) == 15


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("honk", "HONK"),
        (" $HONK ", "HONK"),
        ("@Demo_Quackcoin", "@demo_"),
        ("moonotter.example", "moonotter.example"),
        ("mobile.twitter.com/Someone/status/2011770211660726272?s=20", "status/2011770211660726272"),
        ("G-DEMO7QUACK", "G-DEMO7QUACK"),
    ],
)
def test_the_search_box_takes_anything(demo, typed, title):
    page = demo.get(demo.get("/search", q=typed).headers["Location"])
    assert title in re.search("<title>(.*?)</title>", page.text)[1]


def test_a_mint_or_a_link_that_holds_one_finds_the_token(demo):
    honk = demo.mint("HONK")
    for typed in (honk, f"https://pump.fun/coin/{honk}"):
        assert demo.get("/search", q=typed).headers["Location"] == f"/token/{honk}"


def test_an_empty_store_says_what_to_do(empty):
    empty.json("/api/v1/top"), empty.json("/api/v1/status")
    for path, said in {
        "/": "tokentrail demo --serve",
        "/top": "Nothing was used twice",
        "/operations": "No recorder is running",
        "/search?q=cat": "Nothing found",
        "/who?q=@cat": "No recorded token uses this",
        f"/token/{mint('cat')}": "is not in this store",
    }.items():
        assert said in empty.get(path).text


@pytest.mark.parametrize("path", ["/", "/top", "/operations", "/who?q=@cat", "/search?q=cat", "/token/cat"])
def test_a_bad_time_is_named_on_every_page(demo, path):
    reply = demo.get(path, as_of="<soon>")
    assert reply.status_code == 400 and "&lt;soon&gt;&#39; is not a time" in reply.text


def test_a_trackers_parameter_is_ignored_but_a_misspelt_time_is_not(demo):
    for path in ("/", "/top", "/operations", f"/token/{demo.mint('HONK')}", "/who?q=@cat"):
        reply = demo.get(path, utm_source="chat", fbclid="1")
        assert reply.status_code == 200 and "utm_source" not in reply.text
    assert "did you mean as_of" in demo.get("/", asof="2026-01-15").text
    assert demo.get("/api/v1/tokens", utm_source="chat").status_code == 400


def test_a_bad_time_sticks_to_no_link(demo):
    assert "soon" not in "".join(re.findall(r'(?:href|value)="[^"]*"', demo.get("/", as_of="soon").text))


def test_times_may_be_relative(demo):
    def goes_to(path, **query):
        return demo.get(path, **query).headers["Location"]

    honk = demo.mint("HONK")
    launched = datetime.fromisoformat(demo.json(f"/api/v1/tokens/{honk}")["launched_at"])
    minute_after = f"/token/{honk}?as_of={launched + timedelta(seconds=60):%Y-%m-%dT%H:%M:%SZ}"
    assert goes_to(f"/token/{honk}", as_of="+60s") == goes_to(f"/token/{honk}?as_of=+60s") == minute_after
    assert goes_to("/top", as_of="NOW", basis="known", period="1h") == "/top?period=1h"
    assert goes_to("/", as_of="+60s") == "/"
    assert goes_to("/", as_of="+1h", shown="2026-01-15 12:00") == "/?as_of=2026-01-15T13:00:00Z"
    assert demo.get(goes_to("/", as_of="5m ago")).status_code == 200


def test_a_token_that_launched_later_is_not_launched_yet(demo):
    for typed in ("honk", demo.mint("HONK")):
        page = demo.session.get(f"{demo.url}/search", params={"q": typed, "as_of": "2026-01-01"}).text
        assert "Not launched yet" in page and "MINT</code>" not in page


def test_blank_and_equal_names_are_told_apart(scratch):
    names = {"blank": "\u3164\u200b", "twin 1": "TWIN", "twin 2": "TWIN"}
    rows = [{"mint": mint(n), "symbol": s, "name": s, "twitter": "x.com/twins"} for n, s in names.items()]
    scratch.post("record", {"tokens": rows})
    for path in ("/", "/who?q=@twins"):
        page = scratch.get(path).text
        for name in names:
            label = re.search(f'<a href="/token/{mint(name)}">(.*?)</a>', page)[1]
            assert f"{mint(name)[:8]}…" in label and "\u3164" not in label
    assert re.search(r"twins</bdi></a> <span[^>]*>X<", scratch.get("/top?period=all").text)


@pytest.mark.parametrize(
    ("parts", "quiet", "expected"),
    [
        (None, 1, ("warn", "Not recording")),
        ({"feed:a": True, "feed:b": True}, 1, ("good", "Recording")),
        ({"feed:a": True, "feed:b": False}, 1, ("warn", "Degraded")),
        ({"feed:a": False, "feed:b": False, "dispatcher": True}, 1, ("bad", "Stalled")),
        ({"feed:a": True, "feed:b": True}, 600, ("warn", "No launches")),
    ],
)
def test_the_overall_state(parts, quiet, expected):
    at = now()
    workers = [WorkerReport(name="w", at=at, parts=parts, providers={})] if parts else []
    tone, title, detail = overall_of(workers, at - timedelta(seconds=quiet), at)
    assert (tone, title) == expected and ("1 s ago" if quiet == 1 else "10 min ago") in detail


def evidence(server, ticker, finding):
    card = server.get(f"/token/{server.mint(ticker)}").text
    return server.get(html.unescape(re.search(f'{finding}[^<]*</bdi> <a href="([^"]+)"', card)[1])).text


def test_the_evidence_for_a_bio_that_names_the_mint_has_both_bios_with_dates(demo):
    page = evidence(demo, "HONK", "names this mint")
    assert re.search(f"as noticed 2026-01-15 12:46:33</p><p[^>]*>[^<]*{demo.mint('HONK')}", page)
    assert re.search(f"First read 2026-01-15 12:13:23</p><p[^>]*>[^<]*{demo.mint('QUACK')}", page)
    assert re.search("renamed from.*?noticed 2026-01-15 12:46:33", page, re.DOTALL)


def test_the_evidence_for_a_tweet_that_is_gone_has_its_status(demo):
    assert re.search("<h1>.*>not found<.*never read", evidence(demo, "YAK", "the tweet is gone"), re.DOTALL)


async def test_a_videos_author_has_its_tokens_after_its_handle_is_joined_to_its_id(tmp_path):
    async with rig_on(tmp_path / "db") as rig:
        rig.server.reply("/youtube/@*", made_up.YOUTUBE_PAGE)
        await rig.add("video", website="https://youtu.be/dQw4w9WgXcQ")
        await rig.add("channel", website="https://www.youtube.com/@Cats")
    with served(tmp_path / "db") as server:
        card = server.get(f"/token/{mint('video')}").text
        author = re.search(r'id="quotes".*?href="(/who\?q=account[^"]+)"', card, re.DOTALL)[1]
        page = server.get(author).text
    assert ":@" in author and all(f"/token/{mint(name)}" in page for name in ("video", "channel"))


def test_a_row_of_top_has_the_true_first_and_opens_with_the_periods_count(tmp_path):
    ages = {"ORIGINAL": 300, "OLD": 200, "COPY": 30, "LAST": 10}
    rows = [
        {
            "mint": mint(n),
            "symbol": n,
            "twitter": "x.com/a/status/20",
            "created_at": str(now() - timedelta(minutes=age)),
        }
        for n, age in ages.items()
    ]
    with served(tmp_path / "db", env=OFFLINE | WITH_TOKEN) as server:
        server.post("record", {"tokens": rows})
        [row] = server.json("/api/v1/top", period="1h", kind="post")["rows"]
        assert (row["effective"], row["total"]) == (2, 4)
        assert (row["first"]["symbol"], row["first_in_period"]["symbol"]) == ("ORIGINAL", "COPY")
        top = server.get("/top?period=1h&kind=post").text
        assert "ORIGINAL" in top and "COPY" not in top
        page = server.get(html.unescape(re.search(r'href="(/who[^"]+)"', top)[1])).text
    assert re.search(r'In the period</dt><dd><a href="[^"]*offset=2[^>]*>2<', page)
    assert "all time</dt><dd>4" in page


async def test_a_rare_finding_fills_its_page(tmp_path, monkeypatch):
    monkeypatch.setattr(token_list, "_FILL_SECONDS", 600)
    async with rig_on(tmp_path / "db", offline=True) as rig:
        links = {n: {"twitter": f"x.com/a/status/{20 + n}"} for n in (0, 450, 900)}
        await rig.record(*(rig.seed(n, **links.get(n, {})) for n in range(1400)))
        app = build(State(rig.app.context.settings, rig.store, RecorderClient(None)), on_loopback=True)
        async with TestClient(TestServer(app)) as client:
            reply = await client.get(
                "/", params={"findings": "first_on_post", "limit": 2, "as_of": "2100-01-01"}
            )
            page = await reply.text()
            reply = await client.get("/api/v1/tokens", params={"findings": "first_on_post", "limit": 2})
            assert [each["mint"] for each in (await reply.json())["tokens"]] == [mint(900), mint(450)]
    assert re.findall(r'<tr id="(\w+)"', page) == [mint(900), mint(450)] and "Older" in page


def test_a_copied_image_relates_no_tokens_and_an_invisible_ticker_is_no_blank_node(scratch, tmp_path):
    image = "ipfs://QmbWqxBEKC3P8tqsKc98xmWNzrzDtRLMiMPL8wBuTGsMnR"
    rows = [
        {"mint": mint(f"copied {n}"), "symbol": "\u3164", "image": image, "created_at": 1_750_000_000 + n}
        for n in (1, 2)
    ]
    with tokentrail.open(scratch.db, offline=True) as trail:
        trail.record(file=write_lines(tmp_path / "copies.jsonl", rows))
    page = scratch.get(f"/token/{rows[1]['mint']}").text
    assert "same image" in page and "related" not in page.lower() and "\u3164" not in page


def test_a_step_from_the_end_of_the_calendar_is_no_crash(demo):
    for as_of, shown in (("-5m", "0001-01-01T00:00:00Z"), ("+60s", "9999-12-31T23:59:59Z")):
        assert demo.get("/", as_of=as_of, shown=shown).status_code == 303
