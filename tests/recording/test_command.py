"""`record`, through the command line and the Python API."""

import json
import socket
import sqlite3

import pytest

import tokentrail as api
from tests.support.command import start, tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.recording import graph_of
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint, x_post
from tokentrail.settings import load_settings

TWEET = "https://x.com/cats/status/20"


@pytest.fixture
def stand_in():
    with ThreadedLoopback() as server:
        yield StandIn(server)


def rows_of(db):
    with sqlite3.connect(db) as connection:
        return list(connection.iterdump())


def test_the_real_tokens_are_all_stored_and_a_second_run_changes_nothing(tmp_path):
    arguments = (
        "record",
        "--from",
        shared_path("data/tokens/tokens.jsonl.gz"),
        "--offline",
        "--json",
        "--db",
        tmp_path / "db",
    )
    first = json.loads(tokentrail(*arguments).stdout)
    before = rows_of(tmp_path / "db")
    second = json.loads(tokentrail(*arguments).stdout)
    assert (first["tokens"], first["new"], second["new"]) == (29_357, 29_357, 0)
    assert first["entries"] == second["entries"]
    assert rows_of(tmp_path / "db") == before


def test_twenty_tokens_from_two_processes_cost_one_call(tmp_path, stand_in):
    stand_in.delay = 1.5
    files = [
        write_lines(
            tmp_path / f"{half}.jsonl", [{"mint": mint((half, n)), "twitter": TWEET} for n in range(10)]
        )
        for half in "ab"
    ]
    runs = [
        start(
            "record", "--from", file, "--json", "--db", tmp_path / "db", env=stand_in.server.env(), stdout=-1
        )
        for file in files
    ]
    assert [json.loads(run.communicate()[0])["entries"] for run in runs] == [{"x": {"ok": 10}}] * 2
    assert stand_in.calls("/fxtwitter") == 1


async def test_an_archived_run_replays_into_the_same_graph(tmp_path, stand_in):
    stand_in.posts["20"] = x_post(20, quote=x_post(19))
    stand_in.posts["21"] = {"type": "tombstone", "reason": "deleted", "id": "21"}
    stand_in.known[mint("bare")] = {
        "name": "Bare",
        "twitter": "x.com/bare",
        "createdAt": "2026-01-01T00:00:00Z",
    }
    links = [
        TWEET,
        TWEET,
        "x.com/a/status/21",
        "t.me/cats",
        "http://cat.example.com/",
        "http://cat.example.com/gone",
        "x.com/i/communities/1900000000000000123",
    ]
    rows = [
        {"mint": mint(n), "website": link, "seen_at": "2026-01-01T00:00:00Z"} for n, link in enumerate(links)
    ]
    record = ("record", mint("bare"), "--from", write_lines(tmp_path / "tokens.jsonl", rows))
    tokentrail(*record, "--db", tmp_path / "live", "--archive", tmp_path / "warc", env=stand_in.server.env())
    calls = len(stand_in.server.requests)
    tokentrail(
        *record, "--db", tmp_path / "replayed", "--replay", tmp_path / "warc", env=stand_in.server.env()
    )
    # A stub from a URL, and a link that a lookup found, date from the run and not from a capture.
    live, replayed = [
        await graph_of(tmp_path / name, without=("declared_at",)) for name in ("live", "replayed")
    ]
    for graph in (live, replayed):
        for row in (*graph["venues"], *graph["token_links"]):
            if "1900000000000000123" in (row.get("key") or row["object"]):
                del row["observed_at"], row["status"]
    assert len(live["token_links"]) > 10
    assert replayed == live
    assert len(stand_in.server.requests) == calls


async def test_offline_leaves_links_pending_and_a_later_run_reads_them(tmp_path, stand_in):
    file = write_lines(tmp_path / "tokens.jsonl", [{"mint": mint("a"), "twitter": TWEET}])
    server = stand_in.server.settings()
    settings = {name: getattr(server, name) for name in ("endpoints", "resolve")} | {"db": tmp_path / "db"}
    assert (await api.record(file=file, offline=True, **settings)).entries == {"x": {"pending": 1}}
    assert stand_in.server.requests == []
    assert (await api.record(file=file, **settings)).entries == {"x": {"ok": 1}}


def test_a_private_address_is_never_connected_to(tmp_path, stand_in):
    links = {"website": stand_in.server.url + "/", "twitter": "http://inward.example.com/"}
    file = write_lines(tmp_path / "tokens.jsonl", [{"mint": mint("a"), **links}])
    env = stand_in.server.env() | {"TOKENTRAIL_ALLOW_PRIVATE": "false"}
    done = tokentrail("record", "--from", file, "--json", "--db", tmp_path / "db", env=env)
    assert json.loads(done.stdout)["entries"] == {"web": {"unsupported": 2}}
    assert not [seen for seen in stand_in.server.requests if seen.path == "/"]


def test_a_bad_mint_gets_one_line_and_the_rest_is_recorded(tmp_path):
    file = write_lines(
        tmp_path / "tokens.jsonl", [{"mint": "nope", "name": "x"}, {"mint": mint("a"), "name": "Cat"}]
    )
    done = tokentrail("record", "--from", file, "--offline", "--db", tmp_path / "db", expect=1)
    assert "line 1" in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout.startswith("1 token recorded")
    assert (
        "not a mint"
        in tokentrail("record", "\x1b[2Jnope", "--offline", "--db", tmp_path / "db", expect=1).stderr
    )


def test_a_missing_file_and_an_unwritable_store_get_one_line(tmp_path):
    done = tokentrail(
        "record", "--from", tmp_path / "absent.csv", "--offline", "--db", tmp_path / "db", expect=1
    )
    assert "absent.csv" in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "db").exists()
    (tmp_path / "file").write_text("not a database, and not a folder either")
    for db in (tmp_path / "file" / "db", tmp_path / "file"):
        done = tokentrail("record", mint("a"), "--offline", "--db", db, expect=1)
        assert "store" in done.stderr and done.stderr.count("\n") == 1
    assert (tmp_path / "file").read_text().startswith("not a database")


def test_no_network_gets_one_line_and_the_next_run_finishes(tmp_path, stand_in):
    file = write_lines(tmp_path / "tokens.jsonl", [{"mint": mint("a"), "twitter": TWEET}])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = stand_in.server.env() | {
            "TOKENTRAIL_ENDPOINTS": json.dumps({"*": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        }
        for arguments, code in ((("--from", file), 0), ((mint("b"),), 1)):
            assert (
                tokentrail("record", *arguments, "--db", tmp_path / "db", env=down, expect=code).stderr.count(
                    "\n"
                )
                == 1
            )
    stand_in.known[mint("b")] = {"twitter": TWEET}
    done = tokentrail(
        "record", mint("b"), "--from", file, "--json", "--db", tmp_path / "db", env=stand_in.server.env()
    )
    assert json.loads(done.stdout)["entries"] == {"x": {"ok": 2}}


def test_settings_are_layered_and_a_wrong_one_is_named(tmp_path):
    (tmp_path / "tokentrail.toml").write_text('db = "from-toml"\noffline = true\n')
    record = (
        "record",
        "--from",
        write_lines(tmp_path / "tokens.jsonl", [{"mint": mint("a"), "name": "Cat"}]),
    )
    tokentrail(*record, cwd=tmp_path)
    (tmp_path / ".env").write_text("TOKENTRAIL_DB=from-dotenv\n")
    tokentrail(*record, cwd=tmp_path)
    tokentrail(*record, cwd=tmp_path, env={"TOKENTRAIL_DB": "from-variable"})
    tokentrail(*record, "--db", "from-flag", cwd=tmp_path, env={"TOKENTRAIL_DB": "unused"})
    assert len(list(tmp_path.glob("from-*-locks"))) == 4 and not (tmp_path / "unused").exists()
    assert (
        "concurrency"
        in tokentrail(*record, cwd=tmp_path, env={"TOKENTRAIL_CONCURRENCY": "many"}, expect=2).stderr
    )


def test_a_file_given_as_a_mint_and_a_file_with_no_rows_say_so(tmp_path):
    file = tmp_path / "tokens.csv"
    file.write_text("mint,name\n")
    record = ("record", "--offline", "--db", tmp_path / "db")
    assert "--from" in tokentrail(*record, file, expect=1).stderr
    assert "0 tokens recorded" in tokentrail(*record, "--from", file).stdout


@pytest.mark.parametrize(("text", "meant"), [("yes", True), ("ON", True), ("1", True), ("No", False)])
def test_a_switch_is_read_as_people_write_it(monkeypatch, text, meant):
    monkeypatch.setenv("TOKENTRAIL_FEEDS", text)
    monkeypatch.setenv("TOKENTRAIL_OFFLINE", text)
    settings = load_settings()
    assert (settings.feeds, settings.offline) == (meant, meant)


async def test_a_gap_in_a_list_of_mints_is_a_bad_row(tmp_path):
    summary = await api.record([None, mint("a"), float("nan")], offline=True, db=tmp_path / "db")
    assert (summary.rejected, list(summary.waiting)) == (2, [mint("a")])
