"""`token.flow` events."""

import asyncio
import json
import random
from contextlib import closing
from hashlib import blake2b

import pytest

from tests.service.conftest import eventually, running
from tests.support.command import tokentrail, write_lines
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.model.errors import InputError
from tokentrail.model.working_state import KeyValue
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import prune_tokens
from tokentrail.service.event_file import EventFile
from tokentrail.service.event_ids import LineIds
from tokentrail.service.input_handler import InputHandler
from tokentrail.store.query import Upsert
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, KEY_VALUES, PENDING_LOOKUPS, TOKENS


def event(name, **fields):
    return {"tokenAddress": mint(name), "approxBuyUsd": 10, "approxSellUsd": 1} | fields


def body(name, **fields):
    return json.dumps(event(name, **fields)).encode()


async def test_an_event_counts_once_by_its_id_else_by_its_message_else_as_a_trade(store_url):
    async with rig_on(store_url) as rig:
        event_ingest = InputHandler(rig.app.context)
        for message_id in ("m1", "m2"):
            await event_ingest.event(body("by event", eventId="e"), message_id)
        for message_id in ("m1", "m1", "m2"):
            await event_ingest.event(body("by message"), message_id)
        for redelivered in (False, False, True):
            await event_ingest.event(body("no id"), None, redelivered)
        await event_ingest.event(body("first seen again"), None, True)
        with pytest.raises(InputError):
            await event_ingest.event(b"{")
        counted = {
            name: [each.approximate for each in await rig.store.find(FLOW_EVENTS, {"mint": mint(name)})]
            for name in ("by event", "by message", "no id", "first seen again")
        }
        assert counted == {
            "by event": [False],
            "by message": [False] * 2,
            "no id": [True] * 2,
            "first seen again": [True],
        }


@pytest.mark.parametrize(
    ("edited", "bought"),
    [
        ([1, 20, 300, 300, 4000, 50_000], 54_621),
        ([1, 300, 300, 50_000], 50_601),
        ([1, 20, 300, 300, "{", 50_000, 600_000], 650_621),
    ],
    ids=["mended", "deleted", "one mended and grown"],
)
def test_a_file_is_counted_once_after_its_rejected_lines_are_put_right(tmp_path, stand_in, edited, bought):
    store, path = ("--db", tmp_path / "db"), tmp_path / "events"
    for amounts in ([1, "{", 300, 300, "{", 50_000], edited, edited):
        lines = [
            each if each == "{" else json.dumps(event("a", approxBuyUsd=each, twitter=None))
            for each in amounts
        ]
        path.write_text("\n".join(lines))
        run = ("run", "--events", path, "--no-server", *store)
        tokentrail(*run, env=stand_in.server.env(), expect=int("{" in amounts))
    assert (
        json.loads(tokentrail("show", mint("a"), "--json", *store).stdout)["demand"]["cumm_buy_usd"] == bought
    )
    assert json.loads(tokentrail("status", "--json", *store).stdout)["workers"] == []


@pytest.mark.parametrize(
    ("files", "bought"),
    [
        ([["{", 1], [2, 100, 1000], [3, 100, 1000]], 2206),
        ([[1, "{", 10, 100], [1, 10, 10, 100], [1, 10, 10, 100]], 121),
        ([[1, "{", 10, 10, 100], [1, 10, 10, 100]], 121),
        ([[1, "{", 10, 10, 10, 100], *[[1, 10, 10, 10, 10, 100]] * 2], 141),
        ([[1, "{", "{", 100], [1, "{", 10, 100], [1, 10, 100], [1, 20, 10, 100]], 131),
        ([[1, "{"], [1, 10, 10, 100], [1, 10, 10, 100, 1000]], 1121),
        ([[1, "{"], [1, 10, "{"], [1, 10, 10, "{"], [1, 10, 10, 10, 100], [1, 10, 10, 10, 100]], 131),
    ],
)
async def test_mending_neither_loses_nor_doubles_a_trade(rig, tmp_path, files, bought):
    for amounts in files:
        total = await _read(rig, tmp_path / "events", amounts)
    assert total == bought


async def test_any_mending_among_equal_trades_counts_each_once(rig, tmp_path):
    chance, earlier = random.Random(5), 0
    for number in range(60):
        amounts = [1000 + number, *chance.choices([1, 30, "{", "{"], k=chance.randint(2, 7))]
        for _ in range(3):
            total = await _read(rig, tmp_path / str(number), amounts)
            assert total - earlier == sum(each for each in amounts if each != "{"), amounts
            edited = (chance.choice(["{", None, 1, 30]) if each == "{" else each for each in amounts)
            amounts = [*filter(None, edited), *chance.choices([1, 30], k=chance.randint(0, 2))]
        earlier = total


async def test_a_file_that_was_mended_under_format_1_is_not_counted_again(rig, tmp_path):
    def linked(chain, usd):
        return blake2b(chain.encode() + body("a", approxBuyUsd=usd), digest_size=16).hexdigest()

    hole = linked("", 1)
    for usd, chain in ((1, ""), (300, hole), (20, hole)):
        await InputHandler(rig.app.context).event(body("a", approxBuyUsd=usd), place=linked(chain, usd))
    await rig.store.write([Upsert(KEY_VALUES, KeyValue(key=f"rejected-after:{hole}", value=1))])
    for amounts in ([1, 20, 300], [1, 20, 300], [1, 20, 300, 4000]):
        assert await _read(rig, tmp_path / "events", amounts) == sum(amounts)


LONG = list(range(1, 1501))


@pytest.mark.parametrize(
    ("files", "trades"),
    [
        ([("a", [5, 5, 1]), ("b", [5, 5, 2])], [5, 5, 1, 5, 5, 2]),
        ([("a", [5, 5, 1]), ("a", [5, 5, 2])], [5, 5, 1, 5, 5, 2]),
        ([("a", [5]), ("b", [5, 2])], [5, 5, 2]),
        ([("a", [5, 2]), ("b", [5])], [5, 2, 5]),
        ([("a", [5, 2]), ("copy", [5, 2])], [5, 2]),
        ([("a", [*LONG, 1]), ("b", [*LONG, 2])], [*LONG, 1, *LONG, 2]),
        ([("a", LONG[:900]), ("rotated", LONG), ("older copy", LONG[:20])], LONG),
    ],
    ids=[
        "equal starts",
        "overwritten",
        "one line",
        "shorter",
        "copied",
        "long equal starts",
        "grown and moved",
    ],
)
async def test_each_file_counts_once_however_it_starts(rig, tmp_path, files, trades):
    for name, amounts in files * 2:
        total = await _read(rig, tmp_path / name, amounts)
    assert total == sum(trades)


@pytest.mark.parametrize(
    ("files", "trades"),
    [
        ([("a", [7]), ("a", [*LONG, 1]), ("b", [*LONG, 2])], [7, *LONG, 1, *LONG, 2]),
        ([("a", [5, 2]), ("copy", [5, 2]), ("a", [5, 2, 30])], [5, 2, 30]),
        ([("a", ["{", *LONG[:12]]), ("copy", [900, *LONG[:12]])], [900, *LONG[:12]]),
        (
            [("a", ["{", *LONG[:12]]), ("a", [900, *LONG[:12]]), ("copy", ["{", *LONG[:12]])],
            [900, *LONG[:12]],
        ),
    ],
    ids=["equal starts under a used name", "grown after a copy", "first line mended in a copy", "older copy"],
)
async def test_a_files_name_neither_loses_nor_doubles_a_trade(rig, tmp_path, files, trades):
    for name, amounts in files:
        total = await _read(rig, tmp_path / name, amounts)
    assert total == sum(trades)


@pytest.mark.parametrize(("before", "now"), [([1, 20], [1, 20]), (LONG[:12], LONG[:15])])
async def test_a_file_that_format_1_counted_is_not_counted_again(rig, tmp_path, before, now):
    chain = ""
    for usd in before:
        chain = blake2b(chain.encode() + body("a", approxBuyUsd=usd), digest_size=16).hexdigest()
        await InputHandler(rig.app.context).event(body("a", approxBuyUsd=usd), place=chain)
    for _ in range(2):
        assert await _read(rig, tmp_path / "events", now) == sum(now)


async def test_a_file_is_not_counted_again_after_its_first_tokens_were_pruned(tmp_path):
    path, old = tmp_path / "events", [body("old", approxBuyUsd=0, twitter=None, padding="x" * 900)] * 100
    async with rig_on(tmp_path / "db") as rig:
        await _read(rig, path, old)
        cutoff = rig.clock()
        assert await _read(rig, path, [*old, 10]) == 10
        pruned = await prune_tokens(rig.store, EvidenceArchive(tmp_path, 1), cutoff, cutoff)
        assert pruned["flow_events"] == 100
        assert await _read(rig, path, [*old, 10, 200]) == 210


OLD = body("old", approxBuyUsd=0, twitter=None)


@pytest.mark.parametrize(
    ("start", "before", "after"),
    [
        ([], [1, 10, 100], [1, 10, 100]),
        ([], [1, 10, 100], [1, 10, 100, 1000]),
        ([OLD] * 1500, [1, 10, 100], [1, 10, 100]),
        ([], ["{", "{", 1], [20, 1]),
    ],
    ids=["unchanged", "grown", "long", "mended after the prune"],
)
async def test_a_file_whose_rejected_line_was_deleted_counts_once_after_a_prune(
    tmp_path, start, before, after
):
    path = tmp_path / "events"
    async with rig_on(tmp_path / "db") as rig:
        await _read(rig, path, [*start, "{", OLD, OLD])
        cutoff = rig.clock()
        await _read(rig, path, [*start, OLD, OLD, *before])
        pruned = await prune_tokens(rig.store, EvidenceArchive(tmp_path, 1), cutoff, cutoff)
        assert pruned["flow_events"] == len(start) + 2
        assert await _read(rig, path, [*start, OLD, OLD, *after]) == sum(after)


async def test_a_file_that_was_cut_short_and_then_mended_counts_once(rig, tmp_path, monkeypatch):
    store_event = InputHandler.event

    async def killed_at_ten(self, line, **given):
        if line != body("a", approxBuyUsd=10):
            await store_event(self, line, **given)

    with monkeypatch.context() as patch:
        patch.setattr(InputHandler, "event", killed_at_ten)
        assert await _read(rig, tmp_path / "events", [1, "{", 10, "{", 100]) == 101
    assert await _read(rig, tmp_path / "events", [1, 10, 2000, 100]) == 2111


async def _read(rig, path, amounts):
    lines = (
        body("a", approxBuyUsd=each) if isinstance(each, int) else b"{" if each == "{" else each
        for each in amounts
    )
    path.write_bytes(b"\n".join(lines))
    with closing(EventFile(str(path))) as file:
        context = rig.app.context
        await file.run(InputHandler(context), LineIds(context), asyncio.Event(), wait_out_faults=False)
    return sum(usd for (usd,) in await rig.store.values(FLOW_EVENTS, ["buy_usd"], {}))


@pytest.mark.parametrize("mode", ["--offline", "--replay"])
def test_run_finishes_its_events_without_the_network(tmp_path, stand_in, mode):
    env, run = stand_in.server.env(), ("run", "--no-server", "--events", tmp_path / "events")
    write_lines(tmp_path / "events", [event("a", twitter="x.com/cats")])
    if mode == "--replay":
        tokentrail(*run, "--archive", tmp_path / "warc", "--db", tmp_path / "live", env=env)
    more = [event("b", twitter="x.com/dogs", website="https://dogs.example.com"), event("unknown")]
    write_lines(tmp_path / "events", [event("a", twitter="x.com/cats"), *more])
    flags = [mode, tmp_path / "warc"] if mode == "--replay" else [mode]
    tokentrail(*run, *flags, "--db", tmp_path / "db", env=env, timeout=100)
    status = json.loads(tokentrail("status", "--json", "--db", tmp_path / "db").stdout)
    assert status["by_status"] == ({"ok": 1, "pending": 2} if mode == "--replay" else {"pending": 3})
    assert (status["events"]["total"], status["backlog"]["unknown_tokens"]) == (3, 1)


def test_an_offline_run_without_events_says_what_it_needs(tmp_path):
    assert "--events" in tokentrail("run", "--offline", "--db", tmp_path / "db", expect=2).stderr
    assert not (tmp_path / "db").exists()


def test_run_reads_a_file_once_however_often_it_is_given(tmp_path, stand_in):
    stand_in.known[mint("a")] = {"name": "Cat", "twitter": "x.com/cats"}
    events = [
        event("a"),
        event("a"),
        event("a", approxBuyUsd=None),
        event("unknown"),
        event("b", telegram="t.me/cats"),
    ]
    store = ("--db", tmp_path / "db")
    for _ in range(2):
        done = tokentrail(
            "run",
            "--events",
            write_lines(tmp_path / "events", events),
            "--port",
            0,
            *store,
            env=stand_in.server.env(),
        )
    assert json.loads(done.stderr.splitlines()[-1])["events"] == 5
    demand = json.loads(tokentrail("show", mint("a"), "--json", *store).stdout)["demand"]
    assert (demand["cumm_buy_usd"], demand["cumm_sell_usd"]) == (20, 3)
    status = json.loads(tokentrail("status", "--json", *store).stdout)
    assert (status["tokens"], status["by_status"], status["events"]) == (
        2,
        {"ok": 2},
        {"total": 5, "incomplete": 1},
    )
    assert status["backlog"]["unknown_tokens"] == 1
    assert "fxtwitter" in tokentrail("status", *store).stdout


def test_a_malformed_line_on_standard_input_is_named_and_the_rest_flow(tmp_path, stand_in):
    lines = "{broken\n\n" + json.dumps(event("a", twitter="x.com/cats"))
    run = ("run", "--events", "-", "--no-server", "--db", tmp_path / "db")
    assert "line 1 is rejected" in tokentrail(*run, input=lines, env=stand_in.server.env(), expect=1).stderr
    assert json.loads(tokentrail("status", "--json", "--db", tmp_path / "db").stdout)["by_status"] == {
        "ok": 1
    }


async def test_a_token_that_no_source_knows_is_recorded_by_the_timer(rig):
    await InputHandler(rig.app.context).event(body("late"))
    async with running(rig):
        await eventually(lambda: _tried(rig))
        assert await rig.store.count(TOKENS, {}) == 0
        rig.stand_in.known[mint("late")] = {"twitter": "x.com/cats"}
        await eventually(lambda: rig.store.count(ENTRIES, {"status": "ok"}))
    assert (await rig.store.count(PENDING_LOOKUPS, {}), await rig.store.count(FLOW_EVENTS, {})) == (0, 1)


async def _tried(rig):
    return any(each.tries for each in await rig.store.find(PENDING_LOOKUPS, {}))


def test_a_line_of_many_megabytes_is_rejected_and_the_rest_flow(tmp_path, stand_in):
    events = write_lines(tmp_path / "events", [event("a", symbol="A" * 5_000_000), event("b")])
    run = ("run", "--events", events, "--no-server", "--db", tmp_path / "db")
    logged = tokentrail(*run, env=stand_in.server.env(), expect=1).stderr
    assert "line 1 is rejected" in logged and len(logged) < 5000
    assert json.loads(logged.splitlines()[-1])["events"] == 1
