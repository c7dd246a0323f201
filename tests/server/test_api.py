"""The read API."""

import json

import pytest
import requests

from tests.server.kit import served, until
from tests.support.command import tokentrail

THEN = "2026-01-15T12:02:30Z"
HANDLE = "@demo_riverdesk"


def printed(server, *arguments):
    return json.loads(tokentrail(*arguments, "--json", "--db", server.db).stdout)


def test_answers_equal_what_the_commands_print(either_demo):
    server, late = either_demo, "2026-02-01"
    mint = server.mint("HONK")
    card = server.json(f"/api/v1/tokens/{mint}", as_of=late)
    assert card["findings"] and card == printed(server, "show", mint, "--as-of", late)
    who = server.json("/api/v1/who", q=HANDLE, as_of=late)
    assert who["effective"] == 5 and who == printed(server, "who", HANDLE, "--as-of", late)
    top = server.json("/api/v1/top", as_of=THEN)
    assert top["rows"] and top == printed(server, "top", "--as-of", THEN)
    unstable = {"at": None, "store_bytes": None, "disk": None}
    status = server.json("/api/v1/status")
    assert status["tokens"] == 15 and status | unstable == printed(server, "status") | unstable


def test_pages_of_tokens_and_of_users_add_up_to_the_whole(either_demo):
    whole, paged, cursor = either_demo.json("/api/v1/tokens")["tokens"], [], ""
    while cursor is not None:
        page = either_demo.json("/api/v1/tokens", limit=4, cursor=cursor)
        paged, cursor = paged + page["tokens"], page["cursor"]
    assert len(whole) == 15 and paged == whole
    pages = [either_demo.json("/api/v1/who", q=HANDLE, limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [each["rank"] for page in pages for each in page["tokens"]] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("query", "symbols"),
    [
        ({"platform": "tiktok"}, ["FROG"]),
        ({"findings": "borrowed_site"}, ["OTR"]),
        ({"findings": ["recycled_account", "own_site"]}, ["HONK"]),
        ({"findings": "recycled_account,borrowed_site"}, []),
        ({"as_of": THEN}, ["OTTY", "OTR", "OTTER"]),
        ({"as_of": THEN, "basis": "known"}, []),
    ],
)
def test_filters(demo, query, symbols):
    assert [each["symbol"] for each in demo.json("/api/v1/tokens", **query)["tokens"]] == symbols


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/api/v1/tokens/nothing", 404, "nothing"),
        ("/api/v1/tokens?asof=2026-01-01", 400, "asof"),
        ("/api/v1/tokens?as_of=soon", 400, "soon"),
        ("/api/v1/tokens?limit=1001", 400, "1000"),
        ("/api/v1/tokens?cursor=x", 400, "cursor"),
        ("/api/v1/tokens?platform=myspace", 400, "telegram"),
        ("/api/v1/tokens?findings=nope", 400, "borrowed_site"),
        ("/api/v1/tokens?findings=no_links,reused-post", 400, "reused_post"),
        ("/api/v1/who", 400, "`q`"),
        ("/api/v1/who?q=" + "a" * 2001, 400, "2000"),
        ("/api/v1/who?q=two+words", 400, "two words"),
        ("/api/v1/top?period=fortnight", 400, "fortnight"),
        ("/api/v1/top?limit=101", 400, "100"),
        ("/api/v1/nothing", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named(demo, path, status, named):
    reply = demo.get(path)
    assert reply.status_code == status and named in reply.json()["detail"]


def test_an_endless_address_or_header_is_refused(demo):
    assert demo.get("/api/v1/who", q="a" * 70_000).status_code == 400
    assert demo.get("/", headers={"Cookie": "a" * 20_000}).status_code == 400
    assert demo.get("/healthz").ok


def test_demo_serves_its_sample(tmp_path):
    with served(tmp_path / "demo.db", "--serve", command="demo") as server:
        assert "Moon Otter" in server.get("/").text
    assert server.process.returncode == 0


def test_the_port_comes_free_when_the_process_is_killed(demo):
    def refuses():
        try:
            return not server.get("/healthz")
        except requests.ConnectionError:
            return True

    with served(demo.db) as server:
        assert server.json("/healthz") == {"ok": True, "parts": {"store": True}}
        taken = tokentrail("serve", "--port", server.url.rpartition(":")[2], "--db", demo.db, expect=1)
        assert "already in use" in taken.stderr
        server.process.kill()
        until(refuses)
