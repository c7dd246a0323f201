import asyncio
import gzip
import io
import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from msgspec.structs import replace
from warcio import ArchiveIterator, StatusAndHeaders, WARCWriter

from tests.net.kit import API, KEY, call, page
from tokentrail.model.errors import (
    InputError,
    NotArchivedError,
    NotFoundError,
    ReadError,
    StoreError,
)
from tokentrail.net.client import Http
from tokentrail.net.messages import Certificate, Request
from tokentrail.net.warc import append_capture

AT = datetime(2026, 3, 1, 12, 0, 0, 123000, tzinfo=UTC)


def bodies(folder):
    found = []
    for path in sorted(folder.rglob("*.warc.gz")):
        with path.open("rb") as file:
            records = ArchiveIterator(file, check_digests="raise")
            found += [each.content_stream().read() for each in records if each.rec_type == "response"]
    return found


def replay(server, *places):
    return Http(server.settings(replay=[str(place) for place in places]))


async def outcome(http, request):
    try:
        return replace(await http.fetch(request), seconds=0)
    except ReadError as failure:
        return type(failure), str(failure)


@pytest.mark.parametrize("name", ["folder", "one.warc", "one.warc.gz"])
async def test_a_replay_gives_what_the_live_run_met(server, tmp_path, name):
    server.reply("/", "", 301, headers={"Location": "/café"})
    server.reply("/café", gzip.compress("héllo".encode()), headers={"Content-Encoding": "gzip", "X-A": "é"})
    server.reply("/long", "x" * 500)
    server.reply("/api/a", {"n": 1})
    server.reply("/api/broken", "", 500)
    requests = [page(), page("/long", max_bytes=99), page("/none"), page(host="dead.example.com")]
    requests += [call(json={"a": 1}), call(json={"a": 2}), call(params={"b": "c d"}), call("/broken")]
    names = server.settings().resolve | {"dead.example.com": "none"}
    async with Http(server.settings(archive=str(tmp_path / name), resolve=names)) as http:
        live = [await outcome(http, each) for each in requests]
    assert (live[0].body.decode(), live[1].cut, live[3][0]) == ("héllo", True, NotFoundError)
    server.requests.clear()
    async with replay(server, tmp_path / name) as http:
        assert [await outcome(http, each) for each in requests] == live
        for other in (page("/other"), call(json={"a": 3}), call()):
            with pytest.raises(NotArchivedError):
                await http.fetch(other)
    assert server.requests == []


@pytest.mark.parametrize("place", ["header", "bearer", "query"])
async def test_no_key_is_archived_and_none_is_needed_to_replay(server, tmp_path, place):
    async def echo(request):
        return web.Response(text=f"{request.url} {request.headers}", headers={"X-Asked": str(request.url)})

    service = replace(API, key_setting="apify_token", key_place=place, needs_key=True, paid=True)
    server.handle("/own/*", echo)
    settings = server.settings(
        apify_token=KEY,
        enable_paid=True,
        daily_budget_usd=1,
        archive=str(tmp_path / "a.warc"),
        endpoints={"api": f"{server.url}/own/{KEY[::-1]}"},
    )
    async with Http(settings) as http:
        await http.fetch(call(service=service))
    kept = (tmp_path / "a.warc").read_text()
    assert KEY not in kept and KEY[::-1] not in kept
    async with replay(server, tmp_path) as http:
        assert b"REDACTED" in (await http.fetch(call(service=service))).body


async def test_captures_come_in_time_order_and_the_last_repeats(server, tmp_path):
    certificate = Certificate(AT, "Made-up CA")
    for name, minutes, status in (("a", 3, 200), ("b", 1, 200), ("c", 2, 429), ("d", 0, 429)):
        at = AT + timedelta(minutes=minutes)
        append_capture(
            tmp_path / f"{name}.warc", page().url, name, at=at, status=status, certificate=certificate
        )
    async with replay(server, tmp_path) as http:
        replies = [await http.fetch(page()) for _ in range(3)]
    assert [each.body for each in replies] == [b"b", b"a", b"a"]
    assert (replies[0].at, replies[0].certificate) == (AT + timedelta(minutes=1), certificate)


async def test_an_item_is_found_in_the_batch_that_held_it(server, tmp_path):
    path, base = tmp_path / "a.warc.gz", API.base_url
    append_capture(path, f"{base}/q?ids=1%2C2&limit=3&key=theirs", "query", at=AT)
    append_capture(path, f"{base}/p/1,2", "path", at=AT)
    append_capture(path, f"{base}/b", "body", at=AT, request_body=b'{"ids": ["1", "2"], "most": 3}')
    async with replay(server, path) as http:

        def asking(item):
            return [
                call("/q", params={"ids": item}, items=(item,)),
                call(f"/p/{item}", items=(item,)),
                call("/b", json={"ids": [item], "most": 1}, items=(item,)),
            ]

        replies = [await http.fetch(each) for each in asking("2")]
        assert [each.body for each in replies] == [b"query", b"path", b"body"]
        assert b'"1", "2"' in replies[2].request_body
        assert [(await outcome(http, each))[0] for each in asking("3")] == [NotArchivedError] * 3


@pytest.mark.parametrize("zipped", [True, False])
async def test_another_tools_archive(server, tmp_path, zipped):
    packed = gzip.compress(b"page")
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    wire = [("Transfer-Encoding", "chunked"), ("Content-Encoding", "gzip")]
    with (tmp_path / "theirs").open("wb") as file:
        writer = WARCWriter(file, gzip=zipped)

        def record(url, kind, line, body=b"", headers=()):
            head = StatusAndHeaders(line, list(headers), protocol="HTTP/1.1" if kind == "response" else "")
            return writer.create_warc_record(url, kind, io.BytesIO(body), len(body), http_headers=head)

        writer.write_record(writer.create_warcinfo_record("theirs", {"software": "other"}))
        for url, line, asked, body, headers in (
            ("http://cat.example.com", "HEAD / HTTP/1.1", b"", b"", []),
            ("http://CAT.example.com:80", "GET / HTTP/1.1", b"", chunked, wire),
            (f"{API.base_url}/a?key=theirs", "POST /v1/a HTTP/1.1", b'{"b": 1, "a": 2}', b"posted", []),
        ):
            response = record(url, "response", "200 OK", body, headers)
            writer.write_request_response_pair(record(url, "request", line, asked), response)
        digest = response.rec_headers["WARC-Payload-Digest"]
        head = StatusAndHeaders("200 OK", [], protocol="HTTP/1.1")
        writer.write_record(writer.create_revisit_record(page("/again").url, digest, url, "2026", head))
    async with replay(server, tmp_path / "theirs") as http:
        found = [await http.fetch(each) for each in (page(), call(json={"a": 2, "b": 1}), page("/again"))]
    assert [each.body for each in found] == [b"page", b"posted", b"posted"]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
async def test_a_file_cut_anywhere_gives_whole_replies_or_none(server, tmp_path, name):
    path, rng = tmp_path / name, random.Random(1)
    second = rng.randbytes(3000)
    append_capture(path, page("/1").url, "first", at=AT)
    first_length = path.stat().st_size
    append_capture(path, page("/2").url, second, at=AT)
    whole = path.read_bytes()
    for length in range(first_length, len(whole), 23):
        path.write_bytes(whole[:length])
        async with replay(server, path) as http:
            assert (await http.fetch(page("/1"))).body == b"first"
            found = await outcome(http, page("/2"))
            assert found[0] is NotArchivedError if isinstance(found, tuple) else found.body == second


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"mint,name\n1,2\n", "not a WARC"),
        (b"a b c d 1\nx\n", "not a WARC"),
        ("whole", "unpack"),
    ],
)
async def test_a_file_that_cannot_be_replayed_is_named(server, tmp_path, content, message):
    path = tmp_path / "a.warc"
    if content == "whole":
        for _ in range(2):
            append_capture(path, page().url, "x", at=AT)
        content = gzip.compress(path.read_bytes())
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        async with replay(server, path):
            pass


async def test_writers_that_race_and_are_killed_leave_a_whole_file(server, tmp_path):
    program = """
import os, signal, resource, sys
from tokentrail.model.times import now
from tokentrail.net.warc import append_capture
for number in range(30):
    append_capture(sys.argv[1], f"http://cat.example.com/{sys.argv[2]}/{number}", os.urandom(20_000), at=now())
# The kernel kills this process when the next record is half written.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
append_capture(sys.argv[1], "http://cat.example.com/torn", os.urandom(2_000_000), at=now())
"""
    path = tmp_path / "a.warc.gz"
    writers = [subprocess.Popen([sys.executable, "-c", program, path, name]) for name in "ab"]
    assert all(each.wait() < 0 for each in writers)
    assert path.stat().st_size == 2_000_000
    async with replay(server, path) as http:
        assert (await outcome(http, page("/torn")))[0] is NotArchivedError
    append_capture(path, page().url, "after", at=AT)
    assert [len(each) for each in bodies(tmp_path)] == [20_000] * 60 + [5]


async def test_evidence_is_first_and_changed_copies_across_restarts(server, tmp_path):
    for body in ("one", "one", "two", "two", "one"):
        server.reply("/*", body)
        async with Http(server.settings(), evidence_dir=tmp_path) as http:
            await asyncio.gather(*map(http.fetch, [page(evidence=True)] * 2 + [page("/feed"), call()]))
    assert bodies(tmp_path) == [b"one", b"two", b"one"]


async def test_evidence_stops_at_its_cap_and_says_so(server, tmp_path, caplog):
    server.reply("/*", os.urandom(10_000))
    async with Http(server.settings(site_archive_bytes=50_000), evidence_dir=tmp_path) as http:
        for number in range(9):
            await http.fetch(Request(url=f"http://site{number}.example/", evidence=True))
    assert len(bodies(tmp_path)) == 4
    assert sum(each.stat().st_size for each in tmp_path.glob("*.gz")) <= 50_000
    assert "site_archive_bytes" in caplog.text and "site_archive_bytes" in http.health()["archive"].last_error


async def test_an_archive_that_cannot_be_written_is_an_error(server, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder.warc").mkdir()
    for place in ("file/inside", "folder.warc"):
        with pytest.raises(StoreError, match="archive"):
            async with Http(server.settings(archive=str(tmp_path / place))) as http:
                await http.fetch(Request(url=server.url))
