"""The consumer, between a real RabbitMQ and the real ingest."""

import asyncio
import json
from collections import Counter
from contextlib import AsyncExitStack
from datetime import UTC, datetime

import pytest

from tests.scale.publisher import eventually, publishing
from tests.support.command import tokentrail
from tests.support.servers import free_port
from tests.support.stand_in import mint
from tokentrail.app import open_app
from tokentrail.broker.broker import Broker
from tokentrail.broker.consumer import MAX_FAULTS, Pace
from tokentrail.model.errors import StoreError
from tokentrail.model.token_input import TokenInput
from tokentrail.service.input_handler import InputHandler
from tokentrail.settings import Settings
from tokentrail.store.tables import FLOW_EVENTS, TOKENS

QUICK = Pace(probe=0.2, hold=0.3, retry=0.05)


def trade(usd, **fields):
    return {"tokenAddress": mint("cat"), "approxBuyUsd": usd, "approxSellUsd": 0} | fields


class Rig:
    """`after` runs once an event is stored, and can make it seem to fail."""

    def __init__(self, amqp, app, stack):
        self.amqp, self.store, self._stack = amqp, app.context.store, stack
        self._event_ingest = InputHandler(app.context)
        self.launch = self._event_ingest.launch
        self.after = None
        self.beats = 0
        self.tries = Counter()

    async def event(self, body, *arguments, **options):
        self.tries[body] += 1
        await self._event_ingest.event(body, *arguments, **options)
        if self.after:
            await self.after(json.loads(body)["approxBuyUsd"], self.tries[body])

    async def start(self, pace=QUICK, **settings):
        self.broker = await self._stack.enter_async_context(Broker(Settings(**self.amqp | settings), pace))
        self._consuming = asyncio.create_task(self.broker.consume(self, self._beat))
        self._stack.push_async_callback(self.stop)

    async def stop(self):
        self._consuming.cancel()
        await asyncio.wait([self._consuming])
        assert self._consuming.cancelled()

    def _beat(self):
        self.beats += 1

    async def has_bought(self, *amounts):
        async def stored():
            return sorted(usd for (usd,) in await self.store.values(FLOW_EVENTS, ["buy_usd"], {}))

        async def enough():
            return len(await stored()) >= len(amounts)

        await eventually(enough)
        assert await stored() == sorted(amounts)

    async def dead_letters(self, *arguments):
        env = {f"TOKENTRAIL_{name.upper()}": value for name, value in self.amqp.items()}
        output = (await asyncio.to_thread(tokentrail, "dead-letters", *arguments, env=env)).stdout
        return json.loads(output) if "--json" in arguments else output


@pytest.fixture
async def rig(rabbit, tmp_path):
    async with AsyncExitStack() as stack:
        app = await stack.enter_async_context(open_app(Settings(db=str(tmp_path / "trail.db"), offline=True)))
        yield Rig(rabbit.fresh_settings(), app, stack)


@pytest.fixture
async def team(rig):
    async with publishing(rig.amqp) as publisher:
        yield publisher


async def holds(team, suffix, count):
    async def reached():
        return await team.depth(suffix) == count

    await eventually(reached)


async def test_malformed_and_oversized_messages_are_set_aside_while_the_rest_flow(rig, team):
    await rig.start()
    bad = [b"\x1b[2J{", b"[]", trade(9, tokenAddress="cat"), trade(9, padding="x" * 2_000_000), b""]
    await team.send(
        [trade(1), *((each, f"bad{at}") for at, each in enumerate(bad)), (trade(2), "m"), (trade(2), "m")]
    )
    await rig.has_bought(1, 2)
    await holds(team, ".dead", 5)

    listing = await rig.dead_letters("--json")
    reasons = {letter["message_id"]: letter["reason"] for letter in listing["messages"]}
    expected = ["not JSON", "not a JSON object", "no mint", "more than 65536", "not JSON"]
    assert [part in reasons[f"bad{at}"] for at, part in enumerate(expected)] == [True] * 5
    await holds(team, ".dead", 5)
    shown = await rig.dead_letters("list")
    assert "5 of 5 shown" in shown
    assert "\x1b" not in shown

    await holds(team, ".dead", 5)
    assert await rig.dead_letters("replay", "--json") == {"replayed": 5}
    await eventually(lambda: [rig.tries[body] for body in (b"[]", b"")] == [2, 2])
    await holds(team, ".dead", 5)


async def test_properties_that_the_client_library_cannot_decode_do_not_stop_the_queue(rig, team):
    await rig.start()
    for _ in range(2):
        await team.send_bare(trade(1), (b"IDID", b"\xff\xfe\x00\x80"), message_id="IDID")
    second = datetime(2026, 1, 1, tzinfo=UTC)
    in_nanoseconds = (int(second.timestamp()).to_bytes(8), int(second.timestamp() * 1e9).to_bytes(8))
    await team.send_bare(trade(2), in_nanoseconds, timestamp=second)
    await team.send_bare(trade(3), in_nanoseconds, headers={"sent": second})
    await team.send_bare(trade(4), headers={"tokentrail": "theirs"})
    deep = b""
    for _ in range(2000):
        deep = b"A" + len(deep).to_bytes(4) + deep
    flat = "x" * (len(deep) - 5)
    await team.send_bare(trade(5), (b"S" + len(flat).to_bytes(4) + flat.encode(), deep), headers={"a": flat})
    await eventually(lambda: rig.tries.total() == 6)
    await rig.has_bought(1, 2, 3, 4, 5)


async def test_a_message_that_keeps_raising_is_set_aside_and_counts_once_when_replayed(rig, team):
    async def raise_on_seven(usd, tries):
        if usd == 7:
            raise ZeroDivisionError("a fault of ours")

    rig.after = raise_on_seven
    await rig.start()
    for usd in (7, 7, 1):
        await team.send_bare(trade(usd))
    await holds(team, ".dead", 2)
    assert sorted(rig.tries.values()) == [1, 2 * MAX_FAULTS]
    assert "ZeroDivisionError: a fault of ours" in await rig.dead_letters()

    rig.after = None
    await holds(team, ".dead", 2)
    await rig.dead_letters("replay")
    await eventually(lambda: rig.tries.total() == 2 * MAX_FAULTS + 3)
    await rig.stop()
    await rig.has_bought(1, 7, 7)
    assert await rig.store.count(FLOW_EVENTS, {"approximate": True}) == 3
    assert await rig.dead_letters() == "No dead letters.\n"


async def test_a_store_outage_of_any_length_sets_nothing_aside(rig, team):
    async def lose_the_answer(usd, tries):
        if tries <= 3 * MAX_FAULTS:
            raise StoreError("the primary stepped down")

    rig.after = lose_the_answer
    await rig.start()
    await team.send_bare(trade(5))
    await eventually(lambda: rig.tries.total() > 3 * MAX_FAULTS)
    await rig.stop()
    await rig.has_bought(5)
    assert [await team.depth(suffix) for suffix in ("", ".retry", ".dead")] == [0, 0, 0]


async def test_stopping_finishes_what_is_held_and_prefetch_bounds_it(rig, team):
    go_on = asyncio.Event()
    rig.after = lambda usd, tries: go_on.wait()
    await rig.start(Pace(), amqp_prefetch=3)
    await team.send([trade(usd) for usd in range(10)])
    await eventually(lambda: rig.tries.total() == 3)
    stopping = asyncio.create_task(rig.stop())
    await asyncio.sleep(0.5)
    assert not stopping.done()
    go_on.set()
    await stopping
    assert rig.tries.total() == 3
    await holds(team, "", 7)


async def test_launches_pass_through_a_queue_of_their_own(rig, team):
    seed = TokenInput(mint=mint("cat"), source="pumpportal", complete=True, links=[("twitter", "x.com/cats")])
    async with Broker(Settings(**rig.amqp)) as broker:
        await broker.publish_launch(seed)
    await holds(team, ".launches", 1)
    await rig.start()
    await eventually(lambda: rig.store.get(TOKENS, seed.mint))


async def test_the_teams_own_exchange_is_used_and_a_deleted_queue_is_made_again(rig, team):
    await team.channel.exchange_declare(rig.amqp["amqp_exchange"], exchange_type="direct")
    await rig.start()
    await eventually(lambda: rig.beats)
    await team.channel.queue_delete(rig.amqp["amqp_queue"])
    beats = rig.beats
    await eventually(lambda: rig.beats > beats + 1)
    await team.send([trade(1)])
    await rig.has_bought(1)


async def test_a_stalled_broker_stops_the_beat_and_consuming_resumes(rig, rabbit, caplog):
    async with Broker(Settings(**rig.amqp)):
        pass  # On a busy machine, making the queues could outlast the short wait for a reply.
    await rig.start(Pace(probe=0.2, reply=3, goodbye=0.2))
    await eventually(lambda: rig.beats)
    with rabbit.frozen():
        await asyncio.sleep(0.3)
        beats = rig.beats
        with pytest.raises(StoreError, match="did not answer"):
            await rig.broker.publish_launch(TokenInput(mint=mint("cat"), source="pumpportal"))
        await eventually(lambda: "consuming stopped" in caplog.text)
        assert rig.beats == beats
    async with publishing(rig.amqp) as team:
        await team.send([trade(1)])
    await rig.has_bought(1)
    await eventually(lambda: rig.beats > beats)


def test_a_fault_names_its_cause_and_never_the_password(rabbit):
    for url, code, reason in [
        (f"amqp://guest:hunter2@127.0.0.1:{rabbit.port}/", 1, "ACCESS_REFUSED"),
        (f"amqp://guest:hunter2@127.0.0.1:{free_port()}/", 1, "cannot use RabbitMQ at amqp://127.0.0.1"),
        ("http://guest:hunter2@127.0.0.1/", 2, "not a RabbitMQ URL"),
        ("", 2, "set TOKENTRAIL_AMQP_URL"),
    ]:
        message = tokentrail("dead-letters", env={"TOKENTRAIL_AMQP_URL": url}, expect=code).stderr
        assert reason in message
        assert "hunter2" not in message
