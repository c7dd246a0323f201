"""What every store promises. Each test runs on SQLite and on MongoDB."""

import asyncio
import random
from collections import Counter
from datetime import UTC

import pytest
from msgspec import UNSET

from tests.store.rows import T0, at, content, token
from tokentrail.app import open_store
from tokentrail.model.errors import ConflictError, StoreError
from tokentrail.model.history import Change, FlowEvent
from tokentrail.model.revision import amend, revise
from tokentrail.model.times import to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.settings import Settings
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import (
    PRESENT,
    CompareAndSwap,
    Delete,
    Insert,
    InsertIfAbsent,
    OneOf,
    Range,
    Upsert,
)
from tokentrail.store.tables import CHANGES, CONTENTS, FLOW_EVENTS, KEY_VALUES, TOKENS


async def mints(store, where=None):
    return [row.mint for row in await store.find(TOKENS, where or {}, ["mint"])]


async def test_rows_come_back_as_they_were(store):
    row = revise(token("a", 5, name="$cat\0 🐈"), at(9), {"launched_at": at(1)})
    odd = {"hash": 2**64 - 1, "id": 2**62, "a.b": {"$ref": "x", "$id": 1}, "$set": [1.0], "n": {"\0": None}}
    sites = [content("odd", data=odd), content("big", metrics_latest={"views": 2**40})]
    change = Change(
        subject="a", type="token", observed_at=T0, kind="edited", field="f", new=T0, recorded_at=T0
    )
    await store.write(
        [Insert(TOKENS, row), *(Insert(CONTENTS, each) for each in sites), InsertIfAbsent(CHANGES, change)]
    )
    await store.write(
        [CompareAndSwap(CONTENTS, sites[0], 0), Upsert(KEY_VALUES, KeyValue(key="k", value=None))]
    )

    stored = await store.get(TOKENS, "a")
    assert stored == row
    assert stored.launched_at.tzinfo is UTC
    assert await store.get_many(CONTENTS, ["odd", "big", "absent"]) == {each.key: each for each in sites}
    assert type((await store.get(CONTENTS, "odd")).data["id"]) is int
    assert (await store.get(CHANGES, "a", "token", T0, "edited", "f")).new == "2026-03-01T12:00:00.123000Z"
    assert await store.get(KEY_VALUES, "k") == KeyValue(key="k", value=None)
    ((launched_at,),) = await store.values(TOKENS, ["launched_at"], {})
    assert (launched_at, launched_at.tzinfo) == (at(1), UTC)
    assert await store.size() > 0


async def test_a_plain_value_can_be_written_again(store):
    await store.write([Insert(TOKENS, token("a", slot=2**40))])
    ((slot,),) = await store.plain_values(TOKENS, ["slot"], {"mint": "a"})
    await store.write([Insert(TOKENS, token("b", slot=slot))])
    assert (await store.get(TOKENS, "b")).slot == 2**40


async def test_each_kind_of_write(store):
    first = token("a", name="first", creator="w")
    await store.write(
        [Insert(TOKENS, first), InsertIfAbsent(TOKENS, token("a")), InsertIfAbsent(TOKENS, token("b"))]
    )
    with pytest.raises(ConflictError, match="tokens already holds another version of a"):
        await store.write([Insert(TOKENS, token("a"))])
    assert await store.get(TOKENS, "a") == first

    second = amend(first, creator=None)
    await store.write([CompareAndSwap(TOKENS, second, 0)])
    for stale in (amend(first, name="late"), token("never stored")):
        with pytest.raises(ConflictError):
            await store.write([CompareAndSwap(TOKENS, stale, 0)])
    assert await store.find(TOKENS, {}, ["mint"]) == [second, token("b")]
    assert await mints(store, {"creator": PRESENT}) == []

    await store.write([Upsert(TOKENS, token("b", name="put")), Delete(TOKENS, {"mint": "a"})])
    await store.write([])
    assert await store.find(TOKENS, {}) == [token("b", name="put")]


async def test_operations_apply_in_order_and_none_after_a_conflict(store):
    notes = [Upsert(KEY_VALUES, KeyValue(key="k", value=number)) for number in range(3)]
    await store.write([notes[0], Delete(KEY_VALUES, {}), Insert(TOKENS, token("a")), notes[1], notes[2]])
    assert (await store.get(KEY_VALUES, "k")).value == 2
    for conflict in (Insert(TOKENS, token("a")), CompareAndSwap(TOKENS, token("a"), 7)):
        with pytest.raises(ConflictError):
            await store.write(
                [
                    InsertIfAbsent(TOKENS, token("before")),
                    conflict,
                    InsertIfAbsent(TOKENS, token("after")),
                    notes[0],
                ]
            )
    assert await mints(store) == (["a"] if store.atomic else ["a", "before"])
    assert (await store.get(KEY_VALUES, "k")).value == 2


async def test_one_callers_fault_leaves_the_others_writes_alone(store):
    rows = [token(f"m{number % 20:02}") for number in range(60)] + [token("bad", name="\ud800")]
    random.Random(1).shuffle(rows)
    writes = [
        store.write([Insert(TOKENS, row), Upsert(KEY_VALUES, KeyValue(key=str(n), value=1))])
        for n, row in enumerate(rows)
    ]
    results = await asyncio.gather(*writes, return_exceptions=True)

    assert Counter(map(type, results)) == {type(None): 20, ConflictError: 40, StoreError: 1}
    assert await store.count(TOKENS, {}) == 20
    winners = {str(n) for n, result in enumerate(results) if result is None}
    assert {note.key for note in await store.find(KEY_VALUES, {})} == winners


async def test_two_connections_lose_no_update(store, db_url):
    async def count_up(through):
        async def attempt():
            note = await through.get(KEY_VALUES, "n")
            await through.write([CompareAndSwap(KEY_VALUES, amend(note, value=note.value + 1), note.version)])

        await through.write([InsertIfAbsent(KEY_VALUES, KeyValue(key="n", value=0))])
        for _ in range(5):
            await until_no_conflict(attempt)

    async with open_store(Settings(db=db_url)) as other:
        await asyncio.gather(*map(count_up, [store, other, store, other]))
    assert [note.value for note in await store.find(KEY_VALUES, {})] == [20]


async def test_reads_side_by_side_get_their_own_rows(store):
    await store.write([Insert(TOKENS, token(mint)) for mint in "abc"])
    found = await asyncio.gather(*(store.get(TOKENS, mint) for mint in "abzaca"))
    assert [row and row.mint for row in found] == ["a", "b", None, "a", "c", "a"]
    assert found[0] is not found[3]


def holds(value, wanted):
    if isinstance(wanted, OneOf):
        return value is not None and value in wanted.values
    if not isinstance(wanted, Range):
        return value == wanted
    if value is None:
        return wanted.or_null
    return (
        (wanted.gt is None or value > wanted.gt)
        and (wanted.ge is None or value >= wanted.ge)
        and (wanted.lt is None or value < wanted.lt)
        and (wanted.le is None or value <= wanted.le)
    )


def null_first(value):
    return (value is not None, value)


async def test_queries_agree_with_plain_python(store):
    chance = random.Random(7)
    choices = {"creator": [None, "W", "w", "é", "$w"], "launched_at": [None, *map(at, range(4))]}
    rows = [
        token(f"m{number:03}", chance.choice([None, 0, 1, 2, 3]), creator=chance.choice(choices["creator"]))
        for number in range(150)
    ]
    await store.write([Insert(TOKENS, row) for row in chance.sample(rows, len(rows))])

    def term(values):
        bounds = {name: chance.choice(values) for name in chance.sample(["gt", "ge", "lt", "le"], 2)}
        some = OneOf(chance.sample(values, chance.randrange(4)))
        return chance.choice(
            [chance.choice(values), some, PRESENT, Range(**bounds, or_null=chance.random() < 0.5)]
        )

    for _ in range(80):
        where = {name: term(values) for name, values in choices.items() if chance.random() < 0.6}
        kept = [row for row in rows if all(holds(getattr(row, name), where[name]) for name in where)]
        kept.sort(key=lambda row: null_first(row.launched_at), reverse=True)
        order, limit = ["-launched_at", "mint"], chance.choice([None, 0, 7])
        pairs = [(row.creator, row.launched_at) for row in kept]

        assert await store.find(TOKENS, where, order, limit, offset=2) == kept[2:][:limit]
        batches = [batch async for batch in store.scan(TOKENS, where, order, batch=40)]
        assert batches == [kept[start : start + 40] for start in range(0, len(kept), 40)]
        assert await store.values(TOKENS, ["creator", "launched_at"], where, order, limit) == pairs[:limit]
        assert await store.count(TOKENS, where) == len(kept)
        assert await store.count(TOKENS, where, ["creator", "launched_at"]) == len(set(pairs))
        for distinct in (None, "launched_at"):
            groups = dict.fromkeys((creator for creator, _ in pairs), 0)
            for creator, launched_at in set(pairs) if distinct else pairs:
                groups[creator] += not distinct or launched_at is not None
            expected = sorted(groups.items(), key=lambda group: (-group[1], null_first(group[0])))
            assert await store.tally(TOKENS, ["creator"], where, distinct, limit) == expected[:limit]


async def test_batched_reads_give_the_same_rows(store):
    rows = [token("a", 0, creator='"],é\\'), token("b", None, description="long"), token("c", 2)]
    trade = FlowEvent(id="1", mint="a", recorded_at=T0, buy_usd=0.1 + 0.2)
    await store.write([*(Insert(TOKENS, row) for row in rows), Insert(FLOW_EVENTS, trade)])
    batched, some, none = store.batched(), {"mint": OneOf({"a", "b"})}, {"mint": OneOf(["z"])}

    assert await batched.get_many(TOKENS, {"a", "b"}) == {"a": rows[0], "b": rows[1]}
    assert await batched.find(TOKENS, {}, ["-mint"], 2) == [rows[2], rows[1]]
    assert set(await batched.plain_values(TOKENS, ["creator", "launched_at"], some)) == {
        (rows[0].creator, to_ms(at(0))),
        (None, None),
    }
    assert await batched.plain_values(FLOW_EVENTS, ["buy_usd"], {"mint": "a"}) == [(0.1 + 0.2,)]
    assert await batched.find(TOKENS, none) == await batched.plain_values(TOKENS, ["mint"], none) == []
    together = await asyncio.gather(
        batched.find(TOKENS, {}, ["mint"], 1, 1),
        batched.plain_values(TOKENS, ["mint"], none, {"mint": "c"}, {"mint": "a"}),
        batched.values(FLOW_EVENTS, ["id"], {}),
    )
    assert together == [[rows[1]], [("c",), ("a",)], [("1",)]]
    lean = await batched.get(TOKENS.without("description"), "b")
    assert (lean.mint, lean.description) == ("b", UNSET)
    assert await store.get(TOKENS, "b") == rows[1]


async def test_a_field_of_data_can_be_queried(store):
    sites = [content("a", data={"domain": "cat.io"}), content("b", data={"domain": None}), content("c")]
    await store.write([Insert(CONTENTS, site) for site in sites])
    assert await store.values(CONTENTS, ["key", "data.domain"], {"data.domain": PRESENT}) == [("a", "cat.io")]
    assert await store.tally(CONTENTS, ["data.domain"], {}) == [(None, 2), ("cat.io", 1)]


async def test_reading_makes_no_store(db_url):
    for _ in range(2):
        with pytest.raises(StoreError, match="there is no store at"):
            async with open_store(Settings(db=db_url)):
                pass
