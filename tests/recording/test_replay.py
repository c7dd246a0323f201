"""Replays of archives that another tool wrote: each token gets the capture of its own time."""

import io
import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import tokentrail
from tests.support import command
from tests.support.recording import graph_of
from tests.support.stand_in import mint, site_page, x_post, x_user
from tokentrail.app import open_store
from tokentrail.demo.sample import write_sample
from tokentrail.model.errors import NotFoundError
from tokentrail.model.times import now
from tokentrail.net import warc
from tokentrail.query.queries import Queries
from tokentrail.settings import Settings
from tokentrail.store import tables

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
TWEET, POST = "x.com/cats/status/20", "https://api.fxtwitter.com/2/status/20"
SITE = "https://cat.example.com/"
DELETED = {"status": {"type": "tombstone", "id": "20", "reason": "deleted"}}
WALL = "<title>Just a moment...</title>Enable JavaScript and cookies to continue"


def at(seconds):
    return START + timedelta(seconds=seconds)


def naming(name):
    return site_page(text=f"Contract address: {mint(name)}")


class Archive:
    def __init__(self, folder, db):
        self.folder, self.db, self.path = folder, db, folder / "other.warc.gz"

    def capture(self, url, seconds, body, status=200, **headers):
        text = body if isinstance(body, str) else json.dumps(body)
        headers["Content-Type"] = "text/html" if isinstance(body, str) else "application/json"
        with self.path.open("ab") as file:
            writer = WARCWriter(file)
            record = writer.create_warc_record(
                url,
                "response",
                payload=io.BytesIO(text.encode()),
                length=len(text.encode()),
                http_headers=StatusAndHeaders(f"{status} X", [*headers.items()], protocol="HTTP/1.1"),
                warc_headers_dict={"WARC-Date": f"{at(seconds):%Y-%m-%dT%H:%M:%SZ}"},
            )
            writer.write_record(record)

    def tokens(self, **launches):
        rows = [
            {"mint": mint(name), "created_at": at(seconds).isoformat(), "website": link}
            for name, (seconds, link) in launches.items()
        ]
        return command.write_lines(self.folder / "tokens.jsonl", rows)

    async def record(self, **launches):
        file = self.tokens(**launches)
        return await tokentrail.record(file=file, launch_links=True, replay=self.path, db=self.db)

    def run(self, *arguments):
        return command.tokentrail(*arguments, "--replay", self.path, "--db", self.db)

    async def rows(self, table, **where):
        async with open_store(Settings(db=self.db)) as store:
            return await store.find(table, where)

    async def link(self, name):
        (link,) = [
            each for each in await self.rows(tables.LINKS, mint=mint(name), ended_at=None) if each.root
        ]
        return link

    async def objects(self, name, **when):
        async with open_store(Settings(db=self.db)) as store:
            return {each["type"]: each for each in (await Queries(store).token(mint(name), **when)).objects}


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path, str(tmp_path / "trail.db"))


async def test_a_copy_of_a_site_from_before_the_launch_accuses_nobody(archive):
    archive.capture(SITE, -30, naming("old"))
    await archive.record(new=(0, SITE), old=(1, SITE))
    assert [(await archive.link(name)).ownership for name in ("new", "old")] == ["unseen", "match"]
    archive.capture(SITE, 15, naming("next"))
    await archive.record(next=(10, SITE))
    assert (await archive.link("next")).ownership == "match"


async def test_captures_between_two_launches_are_passed_over(archive):
    for seconds in (3, 300, 900):
        archive.capture(POST, seconds, {"status": x_post(20, likes=seconds)})
    archive.capture(POST, 3603, DELETED, 404)
    await archive.record(late=(3600, TWEET), soon=(60, TWEET), first=(0, TWEET))
    links = [await archive.link(name) for name in ("first", "soon", "late")]
    assert [(each.observed_at, each.status) for each in links] == [
        (at(3), "ok"),
        (at(3), "ok"),
        (at(3603), "not_found"),
    ]


async def test_mints_alone_are_read_in_the_order_of_their_launches(archive):
    launches = {"late": 3600, "first": 0}
    known = [{"id": mint(n), "createdAt": at(s).isoformat(), "twitter": TWEET} for n, s in launches.items()]
    archive.capture(f"https://api.jup.ag/tokens/v2/search?query={mint('late')},{mint('first')}", 3601, known)
    archive.capture(POST, 3, {"status": x_post(20)})
    archive.capture(POST, 3603, DELETED, 404)
    summary = await tokentrail.record(map(mint, launches), replay=archive.path, db=archive.db)
    assert (summary.new, summary.entries) == (2, {"x": {"ok": 1, "not_found": 1}})
    assert [(await archive.link(name)).status for name in launches] == ["not_found", "ok"]


async def test_a_page_that_is_archived_only_as_a_later_token_spells_it_serves_both(archive):
    spelled = "https://www.cat.example.com/?utm_source=x"
    archive.capture(spelled, 100, naming("b"))
    summary = await archive.record(a=(0, SITE), b=(90, spelled))
    assert (summary.entries, summary.outages) == ({"web": {"ok": 2}}, {})


async def test_a_redirect_is_not_reused_for_a_much_later_launch(archive):
    archive.capture(SITE, 3, "", 302, Location="https://x.com/search?q=cat")
    archive.capture(SITE, 3603, naming("b"))
    await archive.record(a=(0, SITE), b=(3600, SITE))
    assert [(await archive.link(name)).platform for name in "ab"] == ["x", "web"]


async def test_a_failure_keeps_the_time_of_its_capture(archive):
    warc.append(archive.path, warc.records(SITE, b"", NotFoundError("no such name"), at(3)))
    archive.capture(SITE, 3603, naming("b"))
    await archive.record(a=(0, SITE), b=(3600, SITE))
    first, second = await archive.link("a"), await archive.link("b")
    assert (first.status, first.observed_at, second.ownership) == ("not_found", at(3), "match")


async def test_a_retry_gets_the_next_capture_and_a_wall_leaves_no_trace_on_the_page(archive):
    archive.capture(SITE, 3, WALL, 403)
    archive.capture(SITE, 63, naming("a"))
    await archive.record(a=(0, SITE))
    archive.run("retry", "--min-interval", "0")
    assert (await archive.link("a")).ownership == "match"
    page, wall = [(await archive.objects("a", as_of=at(seconds)))["content"] for seconds in (70, 10)]
    assert (page["data"]["pattern"], wall["data"]["pattern"]) == ("P2", "P5")
    assert await archive.rows(tables.CHANGES) == []


async def test_a_retry_that_leads_elsewhere_ends_the_failed_attempts_link(archive):
    archive.capture(SITE, 3, "", 500)
    archive.capture(SITE, 63, "", 302, Location="https://x.com/search?q=cat")
    await archive.record(a=(0, SITE))
    assert (await archive.link("a")).status == "error"
    archive.run("retry", "--min-interval", "0")
    assert (await archive.link("a")).object == "x:search:cat"


async def test_each_refresh_gets_the_next_capture(archive):
    archive.capture(POST, 3, {"status": x_post(20)})
    archive.capture(POST, 300, {"status": x_post(20, likes=5)})
    archive.capture(POST, 900, DELETED, 404)
    await archive.record(a=(0, TWEET))
    for _ in range(2):
        archive.run("refresh", mint("a"), "--now")
    points = await archive.rows(tables.SERIES, object="x:20")
    assert sorted(each.metrics["likeCount"] for each in points) == [1, 5]
    assert [(each.kind, each.observed_at) for each in await archive.rows(tables.CHANGES)] == [
        ("deleted", at(900))
    ]


async def test_a_name_is_found_in_any_letter_case_and_a_site_s_path_is_not(archive):
    archive.capture(
        "https://api.fxtwitter.com/2/profile/CatCoin", 3, {"code": 200, "user": x_user("CatCoin")}
    )
    archive.capture(SITE + "Page", 3, naming("b"))
    summary = await archive.record(a=(0, "x.com/CatCoin"), b=(0, SITE + "page"))
    assert summary.entries == {"web": {"pending": 1}, "x": {"ok": 1}}


async def test_a_crowd_of_links_to_one_platform_is_all_read(archive):
    links = [f"https://x.com/cats/status/{id}" for id in range(100, 132)]
    for link in links:
        archive.capture(POST[:-2] + link[-3:], 3, {"status": x_post(link[-3:])})
    file = archive.tokens(a=(0, " ".join(links[:16])), b=(0, " ".join(links[16:])))
    summary = await tokentrail.record(file=file, replay=archive.path, db=archive.db, concurrency=2)
    assert summary.entries == {"x": {"ok": 32}}


def test_what_the_archive_lacks_is_said(archive):
    archive.capture(SITE, 3, naming("a"))
    posts = {f"t{n}": (0, f"reddit.com/r/cats/comments/abc{n}") for n in range(101)}
    (line,) = archive.run("record", "--from", archive.tokens(**posts)).stderr.splitlines()
    assert "101 of the links" in line and "not in the archive" in line and "apify" not in line


@pytest.mark.parametrize("order", ["cba", "cab", "bac"])
async def test_an_earlier_capture_counts_from_its_own_time(tmp_path, db_url, order):
    archive = Archive(tmp_path, db_url)
    launches = {"a": 0, "b": 3600, "c": 7200}
    for name, seconds in launches.items():
        author = x_user(f"cat_{name}", 7, description=f"bio {name}")
        archive.capture(POST, seconds + 3, {"status": x_post(20, author, text=f"text {name}", likes=seconds)})
    await archive.record(**{order[0]: (launches[order[0]], TWEET)})
    then = now()
    known = await archive.objects(order[0], as_of=then, basis="known")
    for name in order[1:]:
        await archive.record(**{name: (launches[name], TWEET)})

    early = await archive.objects("a", as_of=at(60))
    assert early["content"]["text"]["primary"] == "text a"
    assert early["content"]["metrics_latest"]["likeCount"] == 0
    assert (early["account"]["handle"], early["account"]["bio"]) == ("cat_a", "bio a")
    assert [each["value"] for each in early["account"]["handles"]] == ["cat_a"]
    assert (await archive.objects("a", as_of=at(1)))["content"]["text"]["primary"] is None
    present = (await archive.objects("a"))["account"]
    assert [each["value"] for each in present["handles"]] == ["cat_a", "cat_b", "cat_c"]
    assert (present["handle"], present["bio"]) == ("cat_c", f"bio {order[0]}")
    assert ("renamed", "cat_a") in [(each.kind, each.old) for each in await archive.rows(tables.CHANGES)]
    assert await archive.objects(order[0], as_of=then, basis="known") == known


async def test_the_demo_gives_one_graph_in_any_order_of_rows_and_reads(tmp_path):
    file, replies = write_sample(tmp_path)
    rows, graphs = file.read_text().splitlines(keepends=True), []
    for concurrency in (1, 128):
        random.Random(concurrency).shuffle(rows)
        file.write_text("".join(rows))
        db = tmp_path / f"{concurrency}.db"
        await tokentrail.record(file=file, launch_links=True, replay=replies, db=db, concurrency=concurrency)
        graphs.append(await graph_of(db))
    assert graphs[0] == graphs[1]
