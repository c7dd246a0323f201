"""An alert rule, and what is published, against the feature table as it is read afterwards."""

import asyncio
import json
import os
from contextlib import asynccontextmanager, closing
from dataclasses import replace as replace_field
from datetime import timedelta

import aiormq
import apsw
import msgspec
import pytest
from msgspec.structs import replace

from tests.alerts.kit import watch
from tests.query.histories import History, differences
from tests.query.scene import START, scene_on
from tests.service.conftest import eventually
from tests.support.command import tokentrail
from tests.support.stand_in import mint
from tokentrail.alerts.destinations import destinations_of
from tokentrail.alerts.outbox import Outbox
from tokentrail.alerts.rules import load_rules
from tokentrail.alerts.scanner import Scanner, begin
from tokentrail.broker.feature_publisher import publishing_features
from tokentrail.model.errors import UsageError
from tokentrail.model.tokens import Priority
from tokentrail.query.features.columns import COLUMNS
from tokentrail.query.live import horizon_feed
from tokentrail.query.signals import metric_ranks
from tokentrail.recording.ingest import ingest
from tokentrail.settings import Settings
from tokentrail.store.tables import TOKENS

RULES = [
    {"name": "every", "where": "links >= 0"},
    {"name": "alone", "where": "post_effective == 1 or site_subject is null and not creator_rank > 3"},
    {"name": "slow", "where": "account_audience_pct > 30 or site_ownership != 'none'", "at": "5m"},
]
POST = "https://x.com/a/status/20"


@pytest.fixture(autouse=True)
def _the_scenes_clock_is_believed_at_once(monkeypatch):
    monkeypatch.setattr(horizon_feed, "_DOUBT_A_JUMP_SECONDS", 0)


class Alerts:
    """Scans when the test says so, since the scene's clock stands still."""

    def __init__(self, scene, hook, rules):
        self.scene, self.hook, self.rules, self.scanner = scene, hook, rules, None

    async def scan(self):
        if self.scanner is None:
            context = self.scene.rig.app.context
            spans = await begin(context, load_rules(Settings(alerts=self.rules, notify=[self.hook.url])))
            self.scanner = Scanner(context, spans, {self.hook.url: destinations_of(self.hook.url, None)})
        while await self.scanner.scan():
            pass

    async def after(self, seconds):
        self.scene.wait(seconds=seconds)
        await self.scan()

    async def fired(self):
        async with watch(self.scene.rig, self.rules, self.hook.url):
            await eventually(self._all_sent)
        return sorted((each["alert"] for each in self.hook.received), key=lambda each: each["mint"])

    async def _all_sent(self):
        return not await Outbox(self.scene.rig.app.context).waiting(*destinations_of(self.hook.url, None))


async def matched(scene, rule):
    batches = scene.queries.features(rule.get("at", "60s"), where=rule["where"], basis="known").batches()
    rows = [row async for batch in batches for row in batch.to_pylist()]
    return msgspec.to_builtins(sorted(rows, key=lambda row: row["mint"]))


async def stored(scene, *seeds):
    await ingest(scene.rig.app.context, seeds, Priority.LAUNCH)


@asynccontextmanager
async def uncommitted(scene, seed):
    """The token bears the time of the block's start, and is committed at its end."""
    write, reached, released = scene.store.write, asyncio.Event(), asyncio.Event()

    async def held(ops):
        if any(op.table is TOKENS for op in ops):
            reached.set()
            await released.wait()
        await write(ops)

    scene.store.write = held
    storing = asyncio.create_task(stored(scene, seed))
    await reached.wait()
    del scene.store.write
    yield
    released.set()
    await storing


class Day(History):
    """Besides, launch times are corrected either way at any age, and writes straddle horizons."""

    def __init__(self, scene, seed, alerts):
        super().__init__(scene, seed)
        self.alerts, self.rough = alerts, []

    async def live(self, steps):
        acts = {self.launch: 6, self.scene.refresh: 2, self.catch_up: 1, self.trade: 1, self.straddle: 1}
        acts |= {self.launch_roughly: 4, self.correct: 4, self.restart: 1}
        for _ in range(steps):
            await self.alerts.after(self.random.choice((1, 2, 10, 20, 30, 45)))
            self.random.choice((self.publish, self.rename, self.delete, self.rewrite, self.grow))()
            await self.random.choices(list(acts), list(acts.values()))[0]()

    async def launch_roughly(self):
        seed = self.scene.seed(f"rough {self.scene.clock()}", self.urls[-1])
        self.rough.append(seed)
        seen = seed.created_at - timedelta(seconds=self.random.choice((0, 0, 30, 90)))
        await self.scene.rig.record(replace(seed, created_at=None, first_transfer_at=seen))

    async def correct(self):
        if self.rough:
            seed = self.rough.pop(self.random.choice((0, -1)))
            created_at = seed.created_at - timedelta(seconds=self.random.choice((1, 10, 40, 4000)))
            await self.scene.rig.record(replace(seed, created_at=created_at))

    async def straddle(self):
        self.publish()
        await stored(self.scene, self.scene.seed(f"first {self.scene.clock()}", self.urls[-1]))
        await self.alerts.after(59.5)
        async with uncommitted(self.scene, self.scene.seed(f"copy {self.scene.clock()}", self.urls[-1])):
            await self.alerts.after(1.5)

    async def restart(self):
        self.alerts.scanner = None
        await self.launch()
        self.scene.wait(seconds=self.random.choice((5, 70, 900)))
        await self.launch()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "1"))))
async def test_over_a_day_a_rule_fires_on_exactly_the_rows_that_match_afterwards(
    scene, hook, seed, monkeypatch
):
    monkeypatch.setattr(metric_ranks, "SMALLEST_COHORT", 2)
    alerts = Alerts(scene, hook, RULES)
    day = Day(scene, seed, alerts)
    await alerts.scan()
    for _ in range(4):
        await day.live(20)
        await alerts.after(5 * 3600)
    while day.rough:
        await day.correct()
    await day.catch_up()
    await alerts.after(600)
    fired, counts = await alerts.fired(), []
    for rule in RULES:
        rows = await matched(scene, rule)
        sent = [each["features"] for each in fired if each["rule"] == rule["name"]]
        moved = differences(*({row["mint"]: row for row in each} for each in (sent, rows)))
        assert not moved and len(sent) == len(rows), "\n".join(moved)
        counts.append(len(rows))
    assert 0 < min(counts) <= max(counts[1:]) < counts[0] < await scene.store.count(TOKENS, {})


async def test_a_correction_counts_only_if_it_comes_before_the_horizon(scene):
    seeds = [scene.seed(name, POST) for name in ("before", "after", "too late")]
    await stored(scene, *(replace(each, created_at=None, first_transfer_at=START) for each in seeds))
    for seed, wait, earlier in zip((seeds[0], seeds[2], seeds[1]), (20, 20, 60), (5, 30, 5), strict=True):
        scene.wait(seconds=wait)
        await stored(scene, replace(seed, created_at=START - timedelta(seconds=earlier)))
    rows = {row["mint"]: row for row in (await scene.rows(basis="known")).values()}
    moments = [((rows[each.mint]["as_of"] - START).seconds, rows[each.mint]["recorded"]) for each in seeds]
    assert moments == [(55, True), (60, True), (30, False)]


async def test_a_correction_that_reorders_launches_leaves_each_token_its_own_row(scene):
    await stored(scene, scene.seed("one"))
    scene.wait(seconds=10)
    await stored(scene, replace(scene.seed("two"), created_at=None, first_transfer_at=scene.clock()))
    scene.wait(seconds=100)
    await stored(scene, scene.seed("two", created_at=START - timedelta(seconds=5)))
    rows = await scene.rows(basis="known")
    assert {name: row["mint"] for name, row in rows.items()} == {"one": mint("one"), "two": mint("two")}


async def test_a_rule_fires_at_its_horizon_and_only_on_news(scene, hook):
    await stored(scene, scene.seed("old", POST))
    scene.wait(seconds=61)
    alerts = Alerts(scene, hook, [{"where": "post_rank >= 1", "at": "60s"}])
    await alerts.scan()
    await stored(scene, scene.seed("new", POST, symbol="@all"))
    await alerts.after(61.9)
    assert await alerts.fired() == []
    await alerts.after(0.1)
    assert [each["mint"] for each in await alerts.fired()] == [mint("new")]
    (sent,) = hook.received
    assert sent["title"] == "＠all matches at 60s" and "post rank: 2" in sent["message"]


async def test_a_clock_that_runs_ahead_for_a_moment_fires_no_rule_early(tmp_path, hook, monkeypatch):
    async with scene_on(tmp_path / "t.db") as scene:
        rules = [{"name": str(count), "where": f"post_effective == {count}"} for count in (1, 2)]
        alerts = Alerts(scene, hook, rules)
        await alerts.scan()
        await stored(scene, scene.seed("first", POST))
        monkeypatch.setattr(horizon_feed, "_DOUBT_A_JUMP_SECONDS", 60)
        await alerts.after(3600)
        await alerts.after(-3599)
        await stored(scene, scene.seed("copy", POST))
        await alerts.after(200)
        monkeypatch.setattr(horizon_feed, "_DOUBT_A_JUMP_SECONDS", 0)  # This jump has lasted.
        await alerts.scan()
        assert [each["rule"] for each in await alerts.fired()] == ["2", "2"]


async def test_a_write_that_is_slower_than_settle_delays_an_alert_and_loses_none(scene, hook, caplog):
    rules = [
        {"name": "copied", "where": "post_effective == 2"},
        {"name": "alone", "where": "post_effective == 1"},
    ]
    alerts = Alerts(scene, hook, rules)
    await alerts.scan()
    await stored(scene, scene.seed("first", POST))
    await alerts.after(59)
    async with uncommitted(scene, scene.seed("copy", POST)):
        await alerts.after(20)
    await alerts.after(60)
    copied = [each["features"] for each in await alerts.fired() if each["rule"] == "copied"]
    assert len(copied) == 2 and copied == await matched(scene, rules[0])
    assert f"{mint('first')} matched a filter, but a write that committed late" in caplog.text


async def test_a_rule_waits_for_writes_that_another_programs_lock_holds_up(tmp_path, hook):
    async with scene_on(tmp_path / "t.db") as scene:
        alerts = Alerts(scene, hook, [{"where": "post_effective == 1"}])
        await alerts.scan()
        await stored(scene, scene.seed("first", POST))
        await alerts.after(59)
        with closing(apsw.Connection(str(tmp_path / "t.db"))) as other:
            other.set_busy_timeout(10_000)
            other.execute("BEGIN IMMEDIATE")
            async with uncommitted(scene, scene.seed("copy", POST)):
                scene.wait(seconds=20)
                scanning = asyncio.create_task(alerts.scan())
                asyncio.get_running_loop().call_later(0.5, other.execute, "COMMIT")
            await scanning
        assert await alerts.fired() == []


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"where": "post_rnak == 1"}, "alert 1: bad filter: .* `post_rank`"),
        ({"where": "links > 1", "at": "soon"}, "not a duration"),
        ({"where": "not recorded"}, "recorded by the horizon"),
        ({"where": "links > 1", "watch": "@jack"}, "takes no `watch`"),
        ({"when": "matches"}, "`where`"),
    ],
)
def test_a_bad_rule_is_refused(rule, said):
    with pytest.raises(UsageError, match=said):
        load_rules(Settings(alerts=[rule], notify=["json://127.0.0.1:1/"]))


async def test_a_column_is_the_same_whichever_others_are_computed(tmp_path):
    async with scene_on(tmp_path / "t.db") as scene:
        await History(scene, 3).live(30)
        (whole,) = [batch async for batch in scene.queries.features("20m").batches()]
        for name, _, _ in COLUMNS:
            (part,) = [batch async for batch in scene.queries.features("20m", only=[name]).batches()]
            assert part[name] == whole[name], name


async def test_rows_are_published_to_rabbitmq_and_a_restart_loses_none(tmp_path, rabbit):
    exchange, received = f"features.{tmp_path.name}", {}

    async def take(message):
        received[message.header.properties.message_id] = message.routing_key, json.loads(message.body)

    async def has(count):
        async def enough():
            return len(received) >= count

        await eventually(enough)

    async with scene_on(tmp_path / "t.db") as scene, aiormq.Connection(rabbit.url) as connection:
        settings = Settings(
            amqp_url=rabbit.url, amqp_features=["30s", "60s"], amqp_features_exchange=exchange
        )
        context, channel = replace_field(scene.rig.app.context, settings=settings), await connection.channel()
        async with publishing_features(context):
            queue = (await channel.queue_declare(exclusive=True)).queue
            await channel.queue_bind(queue, exchange, "#")
            await channel.basic_consume(queue, take, no_ack=True)
            await scene.launch("first", POST)
            scene.wait(seconds=31)
            await has(1)
        await scene.launch("second", POST)
        scene.wait(minutes=10)
        async with publishing_features(context):
            await has(4)
        assert received == {
            f"{row['mint']}:{at}": (at, row)
            for at in ("30s", "60s")
            for row in await matched(scene, {"where": "true", "at": at})
        }


def test_run_refuses_to_publish_without_rabbitmq(tmp_path):
    (tmp_path / "events").touch()
    options = "--offline", "--no-server", "--events", tmp_path / "events", "--db", tmp_path / "t.db"
    done = tokentrail("run", *options, env={"TOKENTRAIL_AMQP_FEATURES": "30s,60s"}, expect=2)
    assert "`amqp_features` needs RabbitMQ" in done.stderr
