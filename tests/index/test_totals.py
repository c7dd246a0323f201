"""Totals equal a plain count of the tables, whatever is written after they were made."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.query.scene import START
from tests.support.stand_in import mint
from tokentrail.app import open_store
from tokentrail.index import totals
from tokentrail.index.indexer import Indexer
from tokentrail.index.totals import ALL, COMPLETE, IMAGE_DUE, read_totals, sum_totals
from tokentrail.model.errors import StoreError
from tokentrail.model.history import FlowEvent
from tokentrail.model.status import Status
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.recording.link_entries import new_entries, new_token
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Insert, InsertIfAbsent, Upsert
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, TOKENS, TOTALS


@pytest.fixture(autouse=True)
def small_totals(monkeypatch):
    monkeypatch.setattr(totals, "ROWS_IN_A_TOTAL", 4)


def launch(number, chance):
    at = START + timedelta(seconds=chance.randrange(25))
    links = [("twitter", f"x.com/cat{number}"), ("website", "cat.com")][: chance.randint(1, 2)]
    image = chance.choice((None, "https://cat.com/cat.png"))
    given = TokenInput(mint=mint(number), source="file", links=links, image=image)
    event = FlowEvent(
        id=str(number), mint=given.mint, recorded_at=at, buy_usd=1.0, sell_usd=chance.choice((None, 2.0))
    )
    return [
        *(InsertIfAbsent(ENTRIES, each) for each in new_entries(given, None, at, Priority.BACKFILL)),
        Insert(TOKENS, new_token(given, at, Priority.BACKFILL)),
        InsertIfAbsent(FLOW_EVENTS, event),
    ]


async def assert_right(store):
    entries, tokens, events = [await store.find(table, {}) for table in (ENTRIES, TOKENS, FLOW_EVENTS)]
    assert await read_totals(store, ENTRIES) == Counter((e.status, e.platform, e.provider) for e in entries)
    due, complete = sum(bool(each.image_due_at) for each in tokens), sum(bool(e.sell_usd) for e in events)
    assert await read_totals(store, TOKENS) == Counter({ALL: len(tokens), IMAGE_DUE: due})
    since = START + timedelta(seconds=11)
    assert (await read_totals(store, TOKENS, since))[ALL] == sum(each.recorded_at >= since for each in tokens)
    assert await read_totals(store, FLOW_EVENTS) == Counter({ALL: len(events), COMPLETE: complete})


async def test_totals_follow_inserts_changes_and_deletes(db_url):
    chance = random.Random(1)
    async with open_store(Settings(db=db_url), create=True) as store:
        await store.write([op for number in range(30) for op in launch(number, chance)])
        for number in range(30, 42):
            await sum_totals(store)
            assert await store.count(TOTALS, {"version": 0}) > 8
            entry, token = [chance.choice(await store.find(table, {})) for table in (ENTRIES, TOKENS)]
            await store.write(
                [
                    launch(number, chance),
                    [Upsert(ENTRIES, replace(entry, status=Status.OK, provider=f"p.{number}"))],
                    [Upsert(TOKENS, replace(token, image_due_at=None if token.image_due_at else START))],
                    [Delete(table, {"mint": token.mint}) for table in (TOKENS, ENTRIES, FLOW_EVENTS)],
                ][number % 4]
            )
            await assert_right(store)


async def test_a_write_in_the_middle_of_a_count_is_not_lost(db_url, monkeypatch):
    chance, count, numbers = random.Random(2), totals._count, iter(range(20, 26))

    async def count_then_write(store, table, span):
        counted = await count(store, table, span)
        if number := next(numbers, None):
            await store.write(launch(number, chance))
        return counted

    async with open_store(Settings(db=db_url), create=True) as store:
        await store.write([op for number in range(20) for op in launch(number, chance)])
        with monkeypatch.context() as patch:
            patch.setattr(totals, "ROWS_IN_A_TOTAL", 20)
            patch.setattr(totals, "_count", count_then_write)
            await sum_totals(store)
        await assert_right(store)


async def test_the_next_process_outdates_the_totals_of_a_failed_one(mongo_url, monkeypatch):
    async def fail(*_):
        raise StoreError("the server is away")

    chance = random.Random(3)
    async with open_store(Settings(db=mongo_url), create=True) as store:
        await store.write([op for number in range(20) for op in launch(number, chance)])
        await sum_totals(store)
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(Indexer, "_index", fail)
            await store.write([InsertIfAbsent(FLOW_EVENTS, FlowEvent(id="x", mint="m", recorded_at=START))])
    async with open_store(Settings(db=mongo_url)) as store:
        await assert_right(store)
