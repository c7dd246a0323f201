"""The three POST routes, health and metrics, beside a real recorder."""

import asyncio
import socket

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from tests.server.kit import TOKEN, WITH_TOKEN, Server, served, until
from tests.service.conftest import running
from tests.support.loopback import ThreadedLoopback
from tests.support.recording import rig_on
from tests.support.stand_in import StandIn, mint
from tokentrail.model.times import now
from tokentrail.server.hosting import serving
from tokentrail.service import feed_runner


@pytest.fixture
def stand_in():
    with ThreadedLoopback() as server:
        yield StandIn(server)


def row(name, **fields):
    return {"mint": mint(name), "symbol": name, "created_at": "2026-01-15T12:00:00Z"} | fields


def outcome(server, name, body):
    reply = server.post(name, body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def statuses(server, name):
    return [entry["status"] for entry in server.json(f"/api/v1/tokens/{mint(name)}")["entries"]]


def test_record_then_retry(db_url, stand_in):
    async def refuse(request):
        return web.Response(status=403)

    stand_in.known[mint("looked up")] = {"name": "Cat", "twitter": "x.com/cats"}
    stand_in.server.handle("/walled", refuse)
    walled = [row(f"w{n}", website=f"http://cat{n}.com/walled") for n in range(3)]
    with served(db_url, env=stand_in.server.env() | WITH_TOKEN) as server:
        assert server.json("/api/v1/status")["tokens"] == 0
        body = {"tokenAddresses": [mint("looked up"), mint("unknown")], "tokens": [*walled, {"mint": "no"}]}
        done = outcome(server, "record", body)
        assert (done["tokens"], done["new"], done["rejected"]) == (4, 4, 1)
        assert done["entries"] == {"web": {"blocked": 3}, "x": {"ok": 1}}
        assert list(done["waiting"]) == [mint("unknown")] and "4" in done["badRows"][0]["where"]
        until(lambda: server.json("/api/v1/status")["tokens"] == 4)

        counters = {"candidateTokens": 3, "lockedOut": 0, "failed": 0}
        rested = counters | {"skippedByInterval": 3, "processed": 0, "remaining": 0, "stoppedBy": None}
        assert outcome(server, "retry", None) == rested
        stand_in.server.reply("/walled", "<title>Cat</title><p>A coin for cats and all who are fond of them.")
        limited = counters | {"skippedByInterval": 0, "processed": 2, "remaining": 1, "stoppedBy": "limit"}
        assert outcome(server, "retry", {"minIntervalMinutes": 0, "limit": 2}) == limited
        assert sorted(statuses(server, f"w{n}") for n in range(3)) == [["blocked"], ["ok"], ["ok"]]
        late = outcome(server, "retry", {"minIntervalMinutes": 0, "deadlineSeconds": 1e-9})
        assert (late["processed"], late["stoppedBy"]) == (0, "deadline")
        other = outcome(server, "retry", {"minIntervalMinutes": 0, "tokenAddresses": [mint("looked up")]})
        assert other["candidateTokens"] == 0


def test_a_batch_takes_ten_tokens_and_fifty_at_most_while_paid_providers_are_on(tmp_path, stand_in):
    stand_in.server.reply("/walled", "", status=403)
    env = stand_in.server.env() | WITH_TOKEN | {"TOKENTRAIL_ENABLE_PAID": "true"}
    with served(tmp_path / "db", env=env) as server:
        outcome(
            server, "record", {"tokens": [row(str(n), website="http://cat.com/walled") for n in range(51)]}
        )
        assert outcome(server, "retry", {"minIntervalMinutes": 0})["processed"] == 10
        assert outcome(server, "retry", {"minIntervalMinutes": 0, "limit": 500})["processed"] == 50


def test_reconcile_records_only_what_was_missed(db_url, stand_in):
    with served(db_url, env=stand_in.server.env() | WITH_TOKEN) as server:
        outcome(server, "record", {"tokens": [row("had", twitter="x.com/cats")]})
        listed = [row("had"), row("missed", twitter="x.com/dogs"), row("early", created_at="2026-01-01")]
        done = outcome(server, "reconcile", {"since": "2026-01-15", "until": "2026-01-16", "tokens": listed})
        assert (done["listed"], done["alreadyRecorded"], done["recorded"], done["stoppedBy"]) == (
            2,
            1,
            1,
            None,
        )
        assert statuses(server, "missed") == ["ok"]
        assert server.get(f"/api/v1/tokens/{mint('early')}").status_code == 404
        assert "no history" in outcome(server, "reconcile", {"since": "24h"})["stoppedBy"]


@pytest.mark.parametrize(
    ("name", "body", "named"),
    [
        ("retry", {"limit": 0}, "limit"),
        ("retry", {"min_interval": 1}, "minIntervalMinutes"),
        ("retry", {"reopen": ["ok"]}, "never reopened"),
        ("retry", {"tokenAddresses": ["cat"]}, "not a mint"),
        ("retry", {"tokenAddresses": [mint(1)] * 1001}, "1000"),
        ("record", {}, "tokenAddresses"),
        ("record", {"tokens": [mint(1)] * 1001}, "1000"),
        ("record", b"\xff", "bad request body"),
        ("record", b'{"tokens": [{"a": ' + b"[" * 500_000, "bad request body"),
        ("reconcile", {"since": "soon"}, "soon"),
        ("reconcile", {"tokens": [mint(1)] * 1001}, "1000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_named(scratch, name, body, named):
    reply = scratch.post(name, body)
    assert reply.status_code == 400 and named in reply.json()["detail"]


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(scratch):
    head = "POST /internal/social-recording/record HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000001\r\n"
    with socket.create_connection(("127.0.0.1", int(scratch.url.rpartition(":")[2])), 30) as connection:
        connection.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert scratch.post("record", (b" " * 1_000_000 for _ in range(5))).status_code == 413


def test_run_takes_writes_and_reports_on_itself(tmp_path, stand_in):
    def samples():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {(each.name, *each.labels.values()): each.value for of in families for each in of.samples}

    env = stand_in.server.env() | WITH_TOKEN
    with served(tmp_path / "db", "--no-feeds", env=env, command="run") as server:
        outcome(server, "record", {"tokens": [row("cat", twitter="x.com/cats")]})
        until(lambda: samples().get(("tokentrail_entries", "ok")) == 1)
        until(lambda: ("tokentrail_part_up", "dispatcher") in samples())
        found = samples()
        assert found["tokentrail_tokens",] == found["tokentrail_part_up", "dispatcher"] == 1
        assert found["tokentrail_provider_requests_total", "fxtwitter"] == 1
        assert server.json("/healthz") == {"ok": True, "parts": {"store": True, "dispatcher": True}}
        until(lambda: "dispatcher" in server.get("/operations").text)
    assert server.process.returncode == 0


async def test_healthz_turns_red_when_a_feed_stalls(tmp_path, monkeypatch):
    monkeypatch.setattr(feed_runner, "_STALL_SECONDS", 0.2)
    async with (
        rig_on(tmp_path / "db", clock=now, feeds=True, port=0) as rig,
        running(rig) as service,
        serving(rig.app.context.settings, rig.app, service) as url,
    ):
        server = Server(url)
        await asyncio.to_thread(until, lambda: 'feed:pumpportal":false' in server.get("/healthz").text)
        reply, metrics = [await asyncio.to_thread(server.get, path) for path in ("/healthz", "/metrics")]
    assert reply.status_code == 503 and not reply.json()["ok"] and reply.json()["parts"]["store"]
    assert 'tokentrail_part_up{part="feed:pumpportal"} 0.0' in metrics.text
