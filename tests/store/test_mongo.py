"""What is particular to MongoDB."""

import asyncio

import pytest
from pymongo import MongoClient

from tests.store.rows import T0, token
from tests.support.command import tokentrail
from tokentrail.model.errors import StoreError
from tokentrail.model.revision import amend
from tokentrail.store.mongo.documents import filter_of
from tokentrail.store.mongo.store import MongoStore
from tokentrail.store.query import PRESENT, CompareAndSwap, Delete, Insert, InsertIfAbsent, OneOf, Range
from tokentrail.store.tables import TABLES, TOKENS


@pytest.fixture
def database(mongo_url):
    with MongoClient(mongo_url, tz_aware=True) as client:
        yield client.get_default_database()


@pytest.fixture
async def opened(mongo_url):
    stores = await asyncio.gather(*(MongoStore.open(mongo_url) for _ in range(3)))
    yield stores[0]
    for store in stores:
        await store.close()


async def test_documents_are_readable_and_indexed(opened, database):
    await opened.write([Insert(TOKENS, token("a", 0, name="Cat", creator="w"))])
    assert database.tokens.find_one({"launched_at": T0}, {"_id": 0, "mint": 1, "name": 1}) == {
        "mint": "a",
        "name": "Cat",
    }
    for table in TABLES:
        indexes = database[table.name].index_information()
        assert len(indexes) == len(table.indexes) + 2
        assert (indexes["key"]["unique"], [name for name, _ in indexes["key"]["key"]]) == (True, [*table.key])
    for where in (
        {"launched_at": T0},
        {"mint": OneOf("vw")},
        {"image_due_at": PRESENT},
        {"image_due_at": Range(le=T0)},
    ):
        assert "IXSCAN" in str(
            database.tokens.find(filter_of(where)).explain()["queryPlanner"]["winningPlan"]
        )


async def test_callers_side_by_side_share_bulk_writes_and_queries(opened, database):
    database.command("profile", 2)
    await asyncio.gather(*(opened.write([Insert(TOKENS, token(str(number)))]) for number in range(200)))
    assert all(await asyncio.gather(*(opened.get(TOKENS, str(number)) for number in range(200))))
    database.command("profile", 0)
    commands = list(database.system.profile.find({"ns": f"{database.name}.tokens"}))
    assert [each["op"] for each in commands] == ["insert", "query"]
    assert commands[0]["command"]["writeConcern"] == {"w": "majority", "j": True}


async def test_a_row_past_the_largest_document_is_refused_alone(opened):
    rows = [token("big", name="x" * 16_000_000), token("small")]
    writes = [opened.write([Insert(TOKENS, row)]) for row in rows]
    refused, _ = await asyncio.gather(*writes, return_exceptions=True)
    assert "over MongoDB's 16 MB" in str(refused)
    assert await opened.find(TOKENS, {}) == [token("small")]


async def test_a_later_format_is_refused(opened, database, mongo_url):
    database.tokentrail.update_one({"_id": "format"}, {"$inc": {"version": 1}})
    with pytest.raises(StoreError, match="from a later tokentrail"):
        await MongoStore.open(mongo_url)


async def test_another_programs_collections_are_left_alone(database, mongo_url):
    database.accounts.insert_one({"name": "theirs"})
    with pytest.raises(StoreError, match="another program's `accounts`"):
        await MongoStore.open(mongo_url)
    assert database.list_collection_names() == ["accounts"]


@pytest.mark.parametrize(
    ("url", "code", "reason"),
    [
        ("mongodb://me:hunter2@{up}/trail", 1, "Authentication failed"),
        ("mongodb://me:hunter2@{up}", 2, "names no database"),
        ("mongodb://me:hunter2/x@{up}/trail", 2, "percent-encode"),
        ("mongodb://me:hunter2%zz@{up}/trail", 2, "not a valid MongoDB URL"),
    ],
)
def test_a_fault_names_its_cause_and_never_the_password(mongo, url, code, reason):
    url = url.format(up=mongo.address)
    message = tokentrail("copy", "--db", url, "--to", "unused.db", expect=code).stderr
    assert reason in message
    assert "hunter2" not in message


async def test_a_write_whose_answer_is_lost_applies_once(replica_set):
    store = await MongoStore.open(replica_set.fresh_url())
    first = token("a")
    with replica_set.primary().client() as client:
        for op in (
            Insert(TOKENS, first),
            CompareAndSwap(TOKENS, amend(first), 0),
            Delete(TOKENS, {"mint": "b"}),
        ):
            stepped_down = {"code": 11602, "errmsg": "stepped down"}
            fault = {"failCommands": ["insert", "update", "delete"], "writeConcernError": stepped_down}
            fault |= {"errorLabels": ["RetryableWriteError"], "appName": "tokentrail"}
            before = client.admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=fault)
            await store.write([op])
            after = client.admin.command("configureFailPoint", "failCommand", mode="off")
            assert after["count"] > before["count"]
    assert await store.find(TOKENS, {}) == [amend(first)]
    await store.close()


async def test_writes_carry_on_through_a_step_down(replica_set):
    store = await MongoStore.open(replica_set.fresh_url())
    stepping = asyncio.create_task(asyncio.to_thread(replica_set.step_down))

    async def count_up(mint):
        row = token(mint)
        await store.write([InsertIfAbsent(TOKENS, row)])
        while not stepping.done() or row.version < 3:
            await store.write(
                [
                    Insert(TOKENS, token(f"{mint}:{row.version}")),
                    CompareAndSwap(TOKENS, amend(row), row.version),
                ]
            )
            row = amend(row)
        return row

    rows = await asyncio.gather(*map(count_up, "abcdefgh"))
    await stepping
    assert await store.find(TOKENS, {"mint": OneOf("abcdefgh")}, ["mint"]) == rows
    assert await store.count(TOKENS, {}) == sum(row.version + 1 for row in rows)
    await store.close()
