"""The service and `reconcile` on a made-up Solana node."""

import asyncio
import json
import time
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.server.kit import Server
from tests.service.conftest import eventually, running
from tests.support import solana_node
from tests.support.chain_simulation import Simulation, wrongly_stored
from tests.support.command import tokentrail
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.broker.broker import Broker
from tokentrail.broker.consumer import Pace
from tokentrail.index.as_of import AsOf
from tokentrail.model.times import from_ms, now
from tokentrail.model.token_input import TokenInput
from tokentrail.net.priority import LAUNCH, RETRY
from tokentrail.ops import chain_history
from tokentrail.ops import reconcile as reconciling
from tokentrail.ops.reconcile import reconcile
from tokentrail.ops.status import status_report
from tokentrail.query.loaders.coverage_history import load_coverage, read_watermarks
from tokentrail.recording.coverage_writes import record_pruned
from tokentrail.server.hosting import serving
from tokentrail.service import feed_runner, feed_shares, gap_filler, live_coverage
from tokentrail.service.feed_runner import FeedRunner
from tokentrail.service.feed_shares import FeedShares
from tokentrail.service.health import Health
from tokentrail.settings import Settings
from tokentrail.sources.chain import rpc_history as nodes
from tokentrail.store.tables import ENTRIES, OUTCOMES, TOKENS


@pytest.fixture
async def rig(store_url, monkeypatch):
    for name in ("SAVE_SECONDS", "_AUDIT_SECONDS", "_SHARES_SECONDS", "_FIRST_BACKOFF_SECONDS"):
        monkeypatch.setattr(feed_runner, name, 0.1)
    monkeypatch.setattr(nodes, "_RETRY_SECONDS", (0.01, 0.01, 0.01))
    async with rig_on(store_url, clock=now, refresh=False) as made:
        made.node, made.zero = made.stand_in.node, int(time.time())
        made.node.begin(made.zero - 7200)
        made.server.reply("/ipfs/*", {"twitter": "x.com/cats"})
        yield made


def moment(seconds):
    return from_ms(seconds * 1000)


async def until(check):
    async def awaited():
        return check()

    await eventually(awaited)


async def holds(rig, *names):
    async def stored():
        return {each for (each,) in await rig.store.values(TOKENS, ["mint"], {})} == set(map(mint, names))

    await eventually(stored)


async def unbroken(rig, start, end, kind="launches", launchpad="all"):
    """Seconds from the test's start. Only the stored watermarks count, with no allowance for a live feed."""
    history = await load_coverage(rig.store, now() + timedelta(hours=1))
    return history.unbroken(moment(rig.zero + start), moment(rig.zero + end), AsOf(), kind, launchpad)


async def test_every_launchpad_is_recorded_live_with_its_graduations(rig):
    node, zero = rig.node, rig.zero
    async with running(rig):
        await until(node.subscribed)
        sent = [node.launch(name, zero, name) for name in ("pump", "launchlab", "dbc")]
        node.launch("cut", zero, cut=True)
        node.launch("failed", zero, failed=True)
        node.trade(zero)
        node.graduate("pump", zero + 1)
        node.graduate("dbc", zero + 1, "dbc", raised=499_000)
        node.launch("last", zero + 8)
        await holds(rig, "pump", "launchlab", "dbc", "cut", "last")
        await eventually(lambda: unbroken(rig, 1, 2))
        await eventually(lambda: unbroken(rig, 1, 2, "graduations"))
        await eventually(lambda: rig.store.count(ENTRIES, {"mint": mint("dbc"), "status": "ok"}))
    for each in sent:
        token = await rig.store.get(TOKENS, each.mint)
        assert (token.launchpad, token.slot, token.signature) == (each.launchpad, each.slot, each.signature)
        assert (token.launched_at, token.launch_source) == (moment(zero), "chain")
        assert token.creator == mint(f"creator {each.launchpad}")
    for name, raised in (("pump", 85e9), ("dbc", 499_000)):
        (report,) = (await rig.store.get(OUTCOMES, mint(name))).reports
        assert (report.graduated_at, report.raised) == (moment(zero + 1), raised)


async def test_a_first_run_loads_the_last_hour_and_a_drop_is_filled(rig):
    node, zero = rig.node, rig.zero
    for name, at in (("too old", -4000), ("old", -3000), ("recent", -60)):
        node.launch(name, zero + at)
    async with running(rig):
        await until(node.subscribed)
        node.launch("live", zero - 30)
        await holds(rig, "old", "recent", "live")
        node.down = True
        node.drop()
        node.launch("missed", zero - 20)
        node.launch("missed on dbc", zero - 20, "dbc")

        async def reported():
            report = await status_report(rig.store, rig.app.context.settings, now())
            return [gap for gap in report.gaps if "solana_ws" in gap.reason and gap.end == report.at]

        await eventually(reported)
        node.down = False
        await until(node.subscribed)
        node.launch("back", zero - 10)
        await holds(rig, "old", "recent", "live", "missed", "missed on dbc", "back")
        await eventually(lambda: unbroken(rig, -3500, -11))
    assert not await unbroken(rig, -4000, -11)


@pytest.mark.parametrize("launchpad", ["dbc", "launchlab"])
async def test_a_lone_skipped_frame_is_found_among_trades_and_only_it_is_fetched(rig, launchpad):
    node, zero = rig.node, rig.zero
    async with running(rig):
        await until(node.subscribed)
        node.launch("first", zero - 40)
        await eventually(lambda: unbroken(rig, -60, -41))
        node.calls.clear()
        node.skip = 1
        program = node.launch("unseen", zero - 30, launchpad).program
        node.graduate("first", zero - 30)
        node.skip = 0
        for _ in range(60):
            node.trade(zero - 20, program)
        node.launch("last", zero)
        await eventually(lambda: unbroken(rig, -39, -6))
        assert await rig.store.get(TOKENS, mint("unseen"))
        await eventually(lambda: unbroken(rig, -39, -6, "graduations"))
        assert (await rig.store.get(OUTCOMES, mint("first"))).reports[0].graduated
    assert node.calls["getTransaction"] == 2


async def test_a_feed_that_cannot_be_audited_is_no_coverage(rig, monkeypatch):
    monkeypatch.setattr(live_coverage, "_AUDIT_OVERDUE_SECONDS", 0.5)
    node, zero = rig.node, rig.zero
    node.history_from = zero + 3600
    async with running(rig):
        await until(node.subscribed)
        node.launch("first", zero - 1000)
        node.launch("last", zero)

        async def reported():
            report = await status_report(rig.store, rig.app.context.settings, now())
            return [gap for gap in report.gaps if "could not be checked" in gap.reason]

        (gap,) = await eventually(reported)
    assert (gap.start, gap.launchpad) == (moment(zero - 1000), "all")


async def test_a_frame_that_was_skipped_just_before_a_drop_is_fetched(rig, monkeypatch):
    monkeypatch.setattr(feed_runner, "_AUDIT_SECONDS", 3600)
    node, zero = rig.node, rig.zero
    async with running(rig):
        await until(node.subscribed)
        node.launch("first", zero - 40)
        await eventually(lambda: unbroken(rig, -60, -41))
        node.skip = 1
        node.launch("skipped", zero - 30)
        node.launch("skipped on dbc", zero - 30, "dbc")
        node.skip = 0
        for _ in range(30):
            node.trade(zero - 25)
        node.launch("before the drop", zero - 20)
        await holds(rig, "first", "before the drop")
        node.drop()
        await until(lambda: not node.subscribed())
        await until(node.subscribed)
        node.launch("last", zero)
        await holds(rig, "first", "skipped", "skipped on dbc", "before the drop", "last")
    assert node.calls["getTransaction"] < 10, "the trades that were heard are not fetched"


async def test_frames_that_the_socket_skips_are_noticed_and_fetched(rig, monkeypatch):
    monkeypatch.setattr(feed_shares, "_SETTLE_SECONDS", 0)
    node, zero = rig.node, rig.zero
    async with running(rig) as service:
        await until(node.subscribed)
        node.launch("first", zero - 30)
        await eventually(lambda: unbroken(rig, -60, -31))
        node.skip = 1
        for n in range(30):
            node.launch(n, zero - 20)
        node.skip = 0
        twins = [node.launch(name, zero - 10) for name in "ab"]
        node.launch("last", zero)
        await holds(rig, "first", *range(30), "a", "b", "last")

        async def thin_and_placed():
            report = await status_report(rig.store, rig.app.context.settings, now())
            positions = [(await rig.store.get(TOKENS, each.mint)).position for each in twins]
            shares = [(each.delivered, each.launches, each.thin) for each in report.feeds[:1]]
            return (shares, positions) == ([(4, 34, True)], [1, 2])

        await eventually(thin_and_placed)
        async with serving(replace(rig.app.context.settings, port=0), rig.app, service) as url:
            await eventually(
                lambda: asyncio.to_thread(lambda: "12% of 34" in Server(url).get("/operations").text)
            )
        status = await asyncio.to_thread(tokentrail, "status", "--db", rig.app.context.settings.db)
    assert "solana_ws: 12% of the last 34 launches, THIN" in status.stdout


async def test_a_transaction_that_cannot_be_had_and_a_refused_launchpad_are_gaps(rig):
    node, zero = rig.node, rig.zero
    node.refused = {solana_node.LAUNCHLAB}
    async with running(rig):
        await until(node.subscribed)
        node.launch("first", zero - 40)
        node.launch("second", zero - 30)
        node.missing = {node.launch("lost", zero - 30, "dbc").signature}
        node.launch("last", zero)
        await eventually(lambda: unbroken(rig, -10, -6, launchpad="dbc"))
        await eventually(lambda: unbroken(rig, -39, -6, launchpad="pump"))
        assert not await unbroken(rig, -30, -30, launchpad="dbc")
        assert not await unbroken(rig, -10, -6, launchpad="launchlab")


async def test_the_watermark_does_not_pass_launches_that_the_broker_never_confirmed(rig, rabbit, monkeypatch):
    monkeypatch.setattr(gap_filler.GapFiller, "run_due", lambda self: asyncio.sleep(0))
    node, zero, stop, offered = rig.node, rig.zero, asyncio.Event(), set()
    settings = Settings(**rabbit.fresh_settings())
    async with Broker(settings):
        pass  # On a busy machine, making the queues could outlast the short wait for a reply.

    async def publish(launch):
        offered.add(launch.mint)
        await broker.publish_launch(launch)

    async with Broker(settings, Pace(reply=3)) as broker:
        listener = FeedRunner(rig.app.context, rig.app.online.http, publish, Health())
        task = asyncio.create_task(listener.run(stop, wait_out_faults=True))
        await until(node.subscribed)
        for at in range(-40, -29):
            node.launch(at, zero + at)
        await eventually(lambda: unbroken(rig, -39, -36))
        with rabbit.frozen():
            for at in range(-29, 0):
                node.launch(at, zero + at)
            await until(lambda: len(offered) == 40)
            stop.set()
            await task
    assert (await read_watermarks(rig.store))["pump", "launches"].until < moment(zero - 29)


async def test_the_service_leaves_a_pruned_period_alone(rig):
    rig.node.launch("pruned", rig.zero - 2000)
    rig.node.launch("kept", rig.zero - 500)
    await record_pruned(rig.store, moment(rig.zero - 1000), now())
    async with running(rig):
        await eventually(lambda: unbroken(rig, -999, -501, launchpad="pump"))
    await holds(rig, "kept")


def since(rig, seconds, **options):
    return reconcile(rig.recorder, rig.app.online.sources, moment(rig.zero + seconds), **options)


async def test_reconcile_needs_no_key_corrects_a_witness_and_resumes(rig, monkeypatch):
    monkeypatch.setattr(chain_history, "_STEP", 5)
    monkeypatch.setattr(nodes.RpcNode.signatures, "__defaults__", (None, 7))
    for n in range(30):
        rig.node.launch(n, rig.zero - 600 + 10 * n)
    await rig.record(TokenInput(mint=mint(3), source="pumpportal", seen_at=now(), complete=True))

    def killed(stage, done, total):
        if "launches" in stage and done > total / 5:
            raise KeyError

    with pytest.raises(KeyError):
        await since(rig, -900, progress=killed)
    before = await rig.store.count(TOKENS, {})
    outcome = await since(rig, -900)
    assert 5 < before < 30 and (outcome.recorded, outcome.stopped_by) == (30 - before, None)
    assert rig.node.calls["getTransaction"] == 30
    assert (await rig.store.get(TOKENS, mint(3))).launched_at == moment(rig.zero - 570)
    assert (await rig.entries(0))[0].status == "ok"
    assert await unbroken(rig, -899, -311)


async def test_what_the_node_lacks_or_cannot_list_stays_open(rig, monkeypatch):
    monkeypatch.setattr(chain_history, "_MOST_BUSY_TRANSACTIONS", 5)
    sent = [rig.node.launch(n, rig.zero - 600 + 100 * n) for n in range(6)]
    for _ in range(6):
        rig.node.trade(rig.zero - 100)
    rig.node.history_from, rig.node.missing = rig.zero - 550, {sent[3].signature}
    outcome = await since(rig, -900)
    assert outcome.recorded == 4 and "does not reach back" in outcome.stopped_by
    assert any("dbc" in each and "too many" in each for each in outcome.left_open)
    covered = [await unbroken(rig, at, at, launchpad="pump") for at in (-600, -400, -300, -200)]
    assert covered == [False, True, False, True]
    assert not await unbroken(rig, -200, -200)


async def test_history_is_read_within_the_limit_that_the_node_states(rig, monkeypatch):
    monkeypatch.setattr(nodes, "_LIMIT_WINDOW_SECONDS", 1)
    monkeypatch.setattr(solana_node, "LIMIT_WINDOW_SECONDS", 1)
    rig.node.method_limit = 10
    for n in range(20):
        rig.node.launch(n, rig.zero - 100 + n)
    assert (await since(rig, -900)).recorded == 20
    assert rig.node.calls[429] == 0


async def test_the_live_feed_and_the_backfill_share_the_nodes_limit(rig, monkeypatch):
    monkeypatch.setattr(nodes, "_LIMIT_WINDOW_SECONDS", 1)
    monkeypatch.setattr(solana_node, "LIMIT_WINDOW_SECONDS", 1)
    rig.node.method_limit = 10
    readers = [rig.app.online.sources.node(priority) for priority in (LAUNCH, RETRY)]
    signatures = [rig.node.launch(n).signature for n in range(12)]
    assert all(await asyncio.gather(*(node.events(each) for node in readers for each in signatures)))
    assert rig.node.calls[429] == 0


async def test_a_files_rows_are_recorded_as_they_are_read(rig, monkeypatch):
    monkeypatch.setattr(reconciling, "_CHUNK", 10)
    read, progress = [], []

    def rows():
        for n in range(35):
            read.append(n)
            yield rig.seed(n)

    def note(stage, done, total):
        progress.append((done, len(read)))

    outcome = await reconcile(rig.recorder, rig.app.online.sources, rows=rows(), progress=note)
    assert (outcome.recorded, progress) == (35, [(10, 10), (20, 20), (30, 30)])


def test_the_command_takes_a_duration(tmp_path, stand_in):
    stand_in.node.begin(time.time() - 100_000)
    stand_in.node.launch("too old", time.time() - 90_000)
    stand_in.node.launch("a", time.time() - 80_000)
    stand_in.node.launch("b")
    done = tokentrail(
        "reconcile",
        "--since",
        int(time.time()) - 86_400,
        "--json",
        "--db",
        tmp_path / "db",
        env=stand_in.server.env(),
    )
    assert json.loads(done.stdout)["recorded"] == 2
    assert json.loads(tokentrail("status", "--json", "--db", tmp_path / "db").stdout)["covered_since"]


def test_a_feed_is_thin_only_once_launches_have_settled_and_while_they_are_recent():
    at = 0
    shares = FeedShares(["chain", "portal"], lambda: at)
    for n in range(100):
        for feed in ["chain", "portal"][: 1 + (n < 22)]:
            shares.delivered(feed, str(n))
    for at, expected in (  # noqa: B007 - the clock reads it
        (1, [(None, False)] * 2),
        (60, [(1, False), (0.22, True)]),
        (700, [(None, False)] * 2),
    ):
        assert [(each.share, each.thin) for each in shares.report()] == expected


async def test_nothing_is_lost_through_drops_429s_and_kills(tmp_path):
    async with Simulation(tmp_path) as simulation:
        await simulation.play(30, speed=2, kills=1, drops=1)
        launches = await simulation.settle(60)
        tokens, _, lost = await simulation.compare(launches)
    assert len(launches) > 100 and wrongly_stored(launches, tokens) == [] == lost
    assert [outside for _, outside in simulation.lacked_at_kills] == [0]
    assert tokens.keys() <= {each.mint for each in simulation.node.launches}
