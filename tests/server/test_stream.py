"""Server-sent events."""

import json
from contextlib import ExitStack, contextmanager

from tests.server.kit import served, until
from tests.support.command import tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint


def row(name, /, **fields):
    return {"mint": mint(name), "symbol": name, "twitter": "x.com/a/status/20"} | fields


@contextmanager
def listening(server, last_id=None, **query):
    """Yields the events that carry data."""
    options = {"params": query, "headers": {"Last-Event-ID": last_id}, "stream": True, "timeout": 60}
    with server.session.get(f"{server.url}/api/v1/stream", **options) as reply:
        assert reply.headers["Content-Type"] == "text/event-stream"

        def events():
            event = {}
            for line in reply.iter_lines(chunk_size=None):
                name, _, value = line.decode().partition(": ")
                event[name] = value
                if not line:
                    if "data" in event:
                        yield event | {"data": json.loads(event["data"])}
                    event = {}

        yield events()


def test_it_carries_new_tokens_and_resumes_without_loss_or_repeat(empty):
    empty.post("record", {"tokens": [row("before")]})
    with listening(empty) as events:
        empty.post("record", {"tokens": [row("first", name="two\n\ndata: lines")]})
        first = next(events)
    assert (first["event"], first["data"]["symbol"]) == ("token", "first")
    assert first["data"] in empty.json("/api/v1/tokens")["tokens"]
    empty.post("record", {"tokens": [row(f"missed {n}") for n in range(60)]})
    with listening(empty, first["id"]) as events:
        assert {next(events)["data"]["symbol"] for _ in range(60)} == {f"missed {n}" for n in range(60)}
        empty.post("record", {"tokens": [row("last")]})
        assert next(events)["data"]["symbol"] == "last"


def test_it_tells_when_another_process_has_read_the_links(empty, tmp_path):
    with listening(empty, updates="true") as events, ThreadedLoopback() as providers:
        StandIn(providers)
        empty.post("record", {"tokens": [row("cat")]})
        assert next(events)["data"]["entries"][0]["status"] == "pending"
        file = write_lines(tmp_path / "cat.jsonl", [row("cat")])
        tokentrail("record", "--from", file, "--db", empty.db, env=providers.env())
        read = next(events)
    assert (read["event"], read["data"]["entries"][0]["status"]) == ("read", "ok")


def test_a_launch_comes_once_its_links_are_known(empty, tmp_path):
    launch = {"mint": mint("cat"), "uri": 'data:application/json,{"twitter": "x.com/cats"}'}
    file = write_lines(tmp_path / "cat.jsonl", [launch])
    with listening(empty) as events, ThreadedLoopback() as providers:
        StandIn(providers)
        tokentrail("record", "--from", file, "--db", empty.db, "--offline")
        empty.post("record", {"tokens": [row("dog")]})
        assert next(events)["data"]["mint"] == mint("dog")
        tokentrail("record", "--from", file, "--db", empty.db, env=providers.env())
        assert [each["url"] for each in next(events)["data"]["entries"]] == ["https://x.com/cats"]


def test_a_made_up_id_and_a_hundred_and_first_stream_are_refused(tmp_path):
    def status():
        with server.session.get(f"{server.url}/api/v1/stream", stream=True) as reply:
            return reply.status_code

    with served(tmp_path / "db") as server:
        assert server.get("/api/v1/stream", {"Last-Event-ID": "7"}).status_code == 400
        with ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(listening(server))
            assert status() == 429
        until(lambda: status() == 200)
