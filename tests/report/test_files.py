"""A trace as files, as a page and as evidence, from a store of hostile names and pages."""

import asyncio
import csv
import json
import subprocess
import sys
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import networkx
import pytest
from warcio.archiveiterator import ArchiveIterator

import tokentrail as api
from tests.query.scene import START, id_of, scene_on
from tests.server.browser import chromium, visiting
from tests.server.kit import served
from tests.support.command import tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint

NAME = "</title></text></svg><img src=x onerror=alert(1)><script>alert(2)</script>\x01\u202e"
SYMBOL = '=1+1"><b id=bad>'
TEXT = "&lt;script&gt;alert(3)&lt;/script&gt; Send it all.</p><script>alert(4)</script><p>"
EARLY = "2026-03-02T12:01Z"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    async def record(path):
        async with scene_on(path) as scene:
            scene.account(1, "cats")
            post, site = scene.post(1, text=f"Buy now {NAME}"), scene.site("one.com", shows="a", text=TEXT)
            await scene.launch("a", post, site, name=NAME, symbol=SYMBOL, creator=mint("wallet"))
            await scene.launch("b", "https://x.com/a%22%3E%3Cb", site, graduated=True, peak_mcap_usd=70_000)
            await scene.launch("c", creator=mint("wallet"))
            await scene.launch("stranger", scene.site("other.com"))
            scene.gone.add(id_of(post))
            scene.site("one.com", shows="b", text=TEXT)
            scene.wait(minutes=30)
            await scene.refresh()

    path = tmp_path_factory.mktemp("case") / "trail.db"
    asyncio.run(record(path))
    return path


def replies(case):
    records = ArchiveIterator(BytesIO(case.read("captures.warc.gz")))
    return [each.content_stream().read().decode() for each in records if each.rec_type == "response"]


def test_the_command_python_and_the_api_agree(db):
    printed = json.loads(tokentrail("trace", "one.com", "--json", "--as-of", EARLY, "--db", db).stdout)
    assert [each["mint"] for each in printed["tokens"]] == [mint("a"), mint("b"), mint("c")]
    with api.open(db) as trail, served(db) as server:
        assert trail.trace("one.com", as_of=EARLY).to_dict() == printed
        assert server.json("/api/v1/trace", q="one.com", as_of=EARLY) == printed
        assert server.get("/api/v1/trace", q=mint("unknown")).status_code == 404
        assert server.get("/api/v1/trace", q="one.com", depth=99).status_code == 400
    text = tokentrail("trace", "one.com", "--db", db).stdout
    assert "3 tokens" in text and "1 graduated" in text and "Not followed" in text and "\u202e" not in text


def test_graphml_opens_in_networkx_and_csv_holds_no_formula(db, tmp_path):
    with api.open(db) as trail:
        trace = trail.write_trace("one.com", tmp_path / "ring.graphml")
    graph = networkx.read_graphml(tmp_path / "ring.graphml")
    assert (len(graph), graph.size()) == (len(trace.tokens) + len(trace.subjects), len(trace.edges))
    assert networkx.is_weakly_connected(graph)
    assert graph.nodes[mint("a")]["symbol"] == SYMBOL and graph.nodes[mint("b")]["graduated"] is True
    assert graph.edges[mint("a"), "subject:one.com"]["strength"] == "own"
    tokentrail("trace", "one.com", "-o", tmp_path / "ring.csv", "--db", db)
    with open(tmp_path / "ring.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert sorted((row["mint"], row["subject"]) for row in rows) == sorted(
        (e.mint, e.subject) for e in trace.edges
    )
    assert rows[0]["symbol"] == "'" + SYMBOL
    tokentrail("trace", "nothing.com", "-o", tmp_path / "none.csv", "--db", db)
    assert (tmp_path / "none.csv").read_text().count("\n") == 1
    assert ".graphml" in tokentrail("trace", "one.com", "-o", tmp_path / "a.png", "--db", db, expect=2).stderr


def test_the_case_holds_proof_of_a_deleted_post_and_of_each_copy(db, tmp_path):
    tokentrail("evidence", "one.com", "-o", tmp_path / "case.zip", "--db", db)
    with ZipFile(tmp_path / "case.zip") as case:
        sums = dict(reversed(line.split()) for line in case.read("SHA256SUMS").decode().splitlines())
        assert sums == {name: sha256(case.read(name)).hexdigest() for name in case.namelist()[:-1]}
        bodies, cards = replies(case), json.loads(case.read("tokens.json"))
        warc = case.extract("captures.warc.gz", tmp_path)
    assert [sum(text in body for body in bodies) for text in ("Buy now", "Send it all", "<html>")] == [
        1,
        2,
        2,
    ]
    assert cards[0]["quote_chain"][0]["status"] == "not_found"
    checked = subprocess.check_output(
        [Path(sys.executable).with_name("warcio"), "check", "-v", warc], text=True
    )
    assert checked.count("digest pass") == len(bodies) + 1


def test_a_case_holds_nothing_from_after_its_time(db, tmp_path):
    with api.open(db) as trail:
        trail.write_evidence("one.com", tmp_path / "case.zip", as_of=EARLY, basis="known")
    with ZipFile(tmp_path / "case.zip") as case:
        assert sum("Send it all" in body for body in replies(case)) == 1
        assert f"CA: {mint('b')}" not in case.read("report.html").decode()
    empty = tokentrail(
        "evidence", "one.com", "-o", tmp_path / "no.zip", "--as-of", START.date(), "--db", db, expect=1
    )
    assert "no recorded token" in empty.stderr and not (tmp_path / "no.zip").exists()


def test_check_keeps_evidence_by_default(tmp_path):
    with ThreadedLoopback() as server:
        StandIn(server).known[mint("a")] = {"name": "a", "twitter": "https://x.com/i/status/20"}
        tokentrail("check", mint("a"), "--db", tmp_path / "db", env=server.env())
    with api.open(tmp_path / "db") as trail:
        assert trail.write_evidence(mint("a"), tmp_path / "case.zip").captures == 1


async def assert_only_text(page):
    assert await page.locator("body script, #bad, [onerror], main img, body > img, iframe").count() == 0


async def test_hostile_names_and_pages_stay_text_in_chromium(db, tmp_path):
    tokentrail("evidence", "one.com", "-o", tmp_path / "case.zip", "--db", db)
    with ZipFile(tmp_path / "case.zip") as case:
        report = Path(case.extract("report.html", tmp_path)).as_uri()
    async with chromium() as browser:
        page, asked = await browser.new_page(bypass_csp=True), []
        page.on("request", lambda request: asked.append(request.url))
        await page.goto(report)
        await assert_only_text(page)
        text = await page.locator("body").inner_text()
        assert NAME[:-2] in text and "<script>alert(3)</script> Send it all." in text and asked == [report]
        assert SYMBOL in await page.locator("svg.operation:visible").text_content()
        assert (await page.pdf()).startswith(b"%PDF")
        with served(db) as server:
            async with visiting(browser, server) as page:
                await page.goto(f"/token/{mint('a')}")
                await assert_only_text(page)
                assert "<script>alert(3)</script>" in await page.locator("#copies").inner_text()
                assert await page.locator("#copies del").all_inner_texts() == [f"CA: {mint('a')}"]
                assert await page.locator("#copies ins").all_inner_texts() == [f"CA: {mint('b')}"]
                await page.get_by_role("link", name="Trace").click()
                await page.locator("#graph").wait_for()
                await assert_only_text(page)
                assert await page.locator("#graph circle:visible").count() == 3
                assert "now shows another mint" in await page.locator("#timeline").inner_text()
                await page.set_viewport_size({"width": 360, "height": 740})
                assert await page.evaluate("document.documentElement.scrollWidth") <= 360
                await page.get_by_role("link", name="Depth 0").click()
                await page.wait_for_url("**depth=0")
                assert await page.locator("#graph circle:visible").count() == 1
                await page.goto(f"/token/{mint('a')}?as_of={EARLY}")
                assert await page.locator("#copies li").count() == 1
