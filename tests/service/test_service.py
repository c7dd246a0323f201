"""The service in process: feeds, fairness, retries and reconcile."""

import asyncio
import json
from datetime import timedelta

import pytest
from aiohttp import web
from msgspec.structs import replace

from tests.service.conftest import eventually, running
from tests.sources.kit import URI
from tests.support.recording import Clock, rig_on
from tests.support.shared import shared_path
from tests.support.stand_in import StandIn, mint
from tokentrail.model.coverage import CoverageGap
from tokentrail.model.times import now, to_ms
from tokentrail.model.token_input import BadRow, TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.ops.reconcile import reconcile
from tokentrail.ops.status import status_report
from tokentrail.recording.ingest import ingest
from tokentrail.service.input_handler import InputHandler
from tokentrail.store.query import Upsert
from tokentrail.store.tables import ENTRIES, GAPS, PENDING_LOOKUPS, TOKENS


async def test_the_recorded_stream_is_taken_whole_across_a_reconnection_which_leaves_a_gap(tmp_path):
    lines = shared_path("data/responses/pumpportal/stream-9-minutes-2026-07.jsonl").read_text().splitlines()
    frames = [json.loads(line)["raw"] for line in lines]
    launched = {frame["mint"] for frame in map(json.loads, frames) if frame.get("uri")}
    halves = [frames[:100], frames[100:]]

    async def stream(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        for frame in halves.pop(0):
            await socket.send_str(frame)
        await (socket.close() if halves else socket.receive())
        return socket

    async with rig_on(tmp_path / "db", clock=now) as rig:
        rig.server.handle("/pumpportal*", stream)
        rig.server.reply("/jupiter/recent", [{"id": mint("listed"), "twitter": "x.com/cats"}])
        rig.server.reply("/ipfs/*", {"name": "Cat", "twitter": "x.com/cats/status/20"})
        # For those whose metadata is not on IPFS.
        rig.stand_in.known = {each: {"twitter": "x.com/cats/status/20"} for each in launched}

        async def met():
            stored = {each for (each,) in await rig.store.values(TOKENS, ["mint"], {})}
            statuses = {each for (each,) in await rig.store.values(ENTRIES, ["status"], {})}
            return (stored, statuses) == (launched | {mint("listed")}, {"ok"})

        async def counted():
            return service.counts["tokens_recorded"] == len(launched) + 1

        async with running(rig) as service:
            await eventually(met)
            # The listed one came with its links, and the others were looked up.
            await eventually(counted)
            assert service.health.parts() == {
                "dispatcher": True,
                "feed:pumpportal": True,
                "feed:jupiter": True,
                "feed:solana_ws": True,
            }
        assert (await status_report(rig.store, rig.app.context.settings, now())).covered_since is None
        assert await rig.store.get(TOKENS, "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v") is None
        assert rig.stand_in.calls("/fxtwitter/2/status/20") == 1


async def test_a_hanging_provider_delays_only_its_own_entries(tmp_path):
    released = asyncio.Event()

    async def hang(request):
        await released.wait()
        return web.Response(status=503)

    async with rig_on(tmp_path / "db", clock=now, feeds=False, concurrency=8, request_timeout=120) as rig:
        rig.server.handle("/telegram/*", hang)
        seeds = [rig.seed(n, telegram=f"t.me/cats{n}", twitter=f"x.com/cat{n}") for n in range(300)]
        await ingest(rig.app.context, seeds, Priority.LAUNCH)

        async def all_of_x():
            return await rig.store.count(ENTRIES, {"status": "ok", "platform": "x"}) == 300

        async with running(rig) as service:
            await eventually(all_of_x)
            assert service.in_flight <= 8 * 16
            assert await rig.store.count(ENTRIES, {"status": "pending", "platform": "telegram"}) == 300
            released.set()


@pytest.mark.parametrize(("priority", "share"), [(Priority.BACKFILL, 7), (Priority.LAUNCH, 8)])
async def test_a_backfill_leaves_room_in_the_rate_limit_for_launches(tmp_path, priority, share):
    """The launches come through another worker's ingest, so this one meets them in the store."""
    limits = {"*": "off", "fxtwitter": "10/1h"}
    async with rig_on(tmp_path / "db", clock=now, feeds=False, rate_limits=limits) as rig:
        earlier = now() - timedelta(hours=1)
        backlog = [replace(rig.seed(n, twitter=f"x.com/old{n}"), created_at=earlier) for n in range(50)]
        await ingest(rig.app.context, backlog, priority)
        names = "abc"[: 10 - share]

        async def read(count):
            return await rig.store.count(ENTRIES, {"status": "ok"}) >= count

        async with running(rig):
            await eventually(lambda: read(share))
            for name in names:
                await InputHandler(rig.app.context).launch(rig.seed(name, twitter=f"x.com/new{name}"))
            await eventually(lambda: read(10))
        assert {(await rig.entries(name))[0].status for name in names} == {"ok"}
        assert rig.stand_in.calls("/fxtwitter") == 10


async def test_the_service_retries_by_itself_after_the_backoff(tmp_path):
    clock = Clock()
    async with rig_on(tmp_path / "db", clock=clock, feeds=False) as rig:
        rig.server.reply("/fxtwitter/2/profile/*", "", status=500)
        (entry,) = await rig.add("a", twitter="x.com/cats")
        assert entry.due_at - entry.last_attempt_at == timedelta(minutes=1)
        StandIn(rig.server)
        async with running(rig):
            clock.advance(seconds=61)
            await eventually(lambda: rig.store.count(ENTRIES, {"status": "ok"}))
        assert (await rig.entries("a"))[0].attempts == 2


async def test_reconcile_records_what_a_gap_missed(tmp_path):
    async with rig_on(tmp_path / "db", solanatracker_key="k") as rig:
        end = rig.clock()
        start = end - timedelta(hours=1)
        await rig.add("had")
        await rig.store.write(
            [Upsert(GAPS, CoverageGap(start=start, end=end, reason="down", recorded_at=end))]
        )
        rows = [
            {"mint": mint(name), "createdAt": to_ms(start) + 1, "socials": {"twitter": "x.com/cats"}}
            for name in ("had", "missed")
        ]
        rig.server.reply("/solanatracker/search", {"status": "success", "data": rows, "hasMore": False})
        outcome = await reconcile(rig.recorder, rig.app.online.sources)
        assert (outcome.listed, outcome.already_recorded, outcome.recorded, outcome.gaps_filled) == (
            2,
            1,
            1,
            1,
        )
        assert (await rig.entries("missed"))[0].status == "ok"
        assert await rig.store.count(GAPS, {"filled_at": None}) == 0


async def test_reconcile_takes_only_the_range_from_a_file(rig):
    inside, outside = rig.seed("inside"), replace(rig.seed("outside"), created_at=now() - timedelta(days=2))
    rows = [inside, outside, BadRow("line 3", "no mint")]
    outcome = await reconcile(rig.recorder, rig.app.online.sources, now() - timedelta(days=1), None, rows)
    assert (outcome.recorded, outcome.rejected) == (1, 1)
    assert await rig.store.values(TOKENS, ["mint"], {}) == [(mint("inside"),)]


@pytest.mark.parametrize(
    ("launches", "given", "filled"),
    [([-1, 30, 61], False, 1), ([30], False, 0), ([-500, 500], False, 0), ([30], True, 1), ([-1], True, 0)],
)
async def test_a_file_fills_only_a_gap_that_it_covers(rig, launches, given, filled):
    start = now().replace(microsecond=500_000) - timedelta(days=1)
    end = start + timedelta(hours=1)
    await rig.store.write([Upsert(GAPS, CoverageGap(start=start, end=end, reason="down", recorded_at=end))])
    rows = [replace(rig.seed(each), created_at=start + timedelta(minutes=each)) for each in launches]
    printed = [each.replace(microsecond=0) if given else None for each in (start, end)]
    outcome = await reconcile(rig.recorder, rig.app.online.sources, *printed, rows)
    assert (outcome.gaps_filled, await rig.store.count(GAPS, {"filled_at": None})) == (filled, 1 - filled)


@pytest.mark.parametrize("order", [1, -1], ids=["listed first", "launched first"])
async def test_launch_metadata_is_read_though_a_list_stored_the_token(rig, order):
    rig.server.reply("/ipfs/*", {"twitter": "x.com/cats", "telegram": "t.me/cats"})
    listed = TokenInput(
        mint=mint("a"), source="jupiter", created_at=now(), links=[("twitter", "x.com/cats")], complete=True
    )
    launched = TokenInput(mint=mint("a"), source="pumpportal", creator=mint("dev"), uri=URI, seen_at=now())
    for seed in (listed, launched)[::order]:
        await InputHandler(rig.app.context).launch(seed)

    async def settled():
        return await rig.store.count(ENTRIES, {"status": "ok"}) == 2 and not await rig.store.count(
            PENDING_LOOKUPS, {}
        )

    async with running(rig):
        await eventually(settled)
    assert [entry.declared_at for entry in await rig.entries("a")] == [listed.created_at] * 2
    assert (await rig.store.get(TOKENS, mint("a"))).creator == mint("dev")


async def test_a_burst_of_launches_on_one_author_loses_no_write_to_conflicts(tmp_path):
    """Each read moves the author's `last_seen`, so all of them race for one row."""
    async with rig_on(tmp_path / "db", feeds=False) as rig:
        await rig.add("first", twitter="x.com/cats/status/20")
        summary = await rig.record(*(rig.seed(n, twitter=f"x.com/cats/status/{100 + n}") for n in range(128)))
        assert summary.entries == {"x": {"ok": 128}}
