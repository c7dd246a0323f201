"""Who may read and write."""

import asyncio
from base64 import b64encode

import pytest
from aiohttp.test_utils import TestClient, TestServer

from tests.server.kit import BEARER, TOKEN
from tests.support.command import tokentrail
from tokentrail.app import open_store
from tokentrail.server.routes import build
from tokentrail.server.state import RecorderClient, State
from tokentrail.settings import Settings

WRITES = ("retry", "reconcile", "record")
BASIC = {"Authorization": "Basic " + b64encode(f"anyone:{TOKEN}".encode()).decode()}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "stranger.example"},
        {"Host": "localhost.stranger.example:8417"},
        {"Host": "127.0.0.1.stranger.example"},
        {"Origin": "https://stranger.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(scratch, headers):
    replies = [scratch.get(path, headers) for path in ("/", "/api/v1/status", "/api/v1/stream", "/metrics")]
    replies.append(scratch.post("retry", {}, BEARER | headers))
    assert [reply.status_code for reply in replies] == [403] * 5
    assert not any("Access-Control-Allow-Origin" in reply.headers for reply in replies)


def test_its_own_names_and_a_link_from_elsewhere_are_let_in(scratch):
    for headers in (
        {"Host": "localhost:8417"},
        {"Host": "[::1]:8417"},
        {"Origin": scratch.url},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        assert scratch.get("/", headers).status_code == 200


def test_every_reply_carries_the_policy(demo):
    for path in ("/", "/nothing", "/static/app.js", "/api/v1/status", "/search"):
        policy = demo.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "*" not in policy


@pytest.mark.parametrize("name", WRITES)
def test_a_write_needs_the_token_as_a_bearer(scratch, name):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}, BASIC):
        assert scratch.post(name, {}, headers).status_code == 401
    assert scratch.post(name, b"{").status_code == 400


@pytest.mark.parametrize("name", WRITES)
def test_with_no_token_set_nobody_may_write(demo, name):
    for headers in ({}, BEARER, {"Authorization": "Bearer"}, {"Authorization": "Bearer None"}):
        assert demo.post(name, {}, headers).status_code == 401


async def test_another_spelling_of_a_write_needs_the_token_too(scratch):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(scratch.url.rpartition(":")[2]))
    writer.write(b"POST /%69nternal/social-recording/retry HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert b" 401 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_it_does_not_start_off_loopback_without_a_token(tmp_path, host):
    done = tokentrail("serve", "--host", host, "--port", 0, "--db", tmp_path / "db", expect=2, timeout=60)
    assert "TOKENTRAIL_API_TOKEN" in done.stderr


async def test_off_loopback_reads_need_the_token(demo):
    """The socket stays on loopback: the application is only told otherwise."""
    settings = Settings(db=demo.db, api_token=TOKEN)
    async with open_store(settings) as store:
        app = build(State(settings, store, RecorderClient(None)), on_loopback=False)
        async with TestClient(TestServer(app), headers={"Host": "trail.example"}) as client:
            for path in ("/", "/api/v1/tokens", "/api/v1/stream", "/metrics", "/openapi.json"):
                assert (await client.get(path)).status == 401
            for headers in (BEARER, BASIC):
                assert (await client.get("/api/v1/tokens", headers=headers)).status == 200
            assert (await client.get("/", headers=BASIC | {"Origin": "http://other.example"})).status == 403
