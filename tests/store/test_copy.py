import json

import pytest
from msgspec.structs import replace

from tests.store.rows import T0, content, token
from tests.support.command import tokentrail
from tokentrail.app import open_store
from tokentrail.model.errors import StoreError
from tokentrail.ops.copying import copy_store
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Insert, Upsert
from tokentrail.store.tables import CONTENTS, DATA_TABLES, TOKENS


@pytest.fixture(params=["to mongo", "to sqlite"])
async def ends(request, tmp_path, mongo_url):
    source, to = (str(tmp_path / "trail.db"), mongo_url)[:: 1 if request.param == "to mongo" else -1]
    keys = ["a", "B", "é", "\uffff", "🐈", "a\0b"]
    await write(source, *(Insert(TOKENS, token(f"m{number:04}", number)) for number in range(4500)))
    await write(source, *(Insert(CONTENTS, content(key, data={"hash": 2**64 - 1})) for key in keys))
    return source, to


async def write(db, *ops):
    async with open_store(Settings(db=db), create=True) as store:
        await store.write(ops)


async def rows_of(db):
    async with open_store(Settings(db=db)) as store:
        return {table.name: await store.find(table, {}, table.key) for table in DATA_TABLES}


async def copy(source, to, progress):
    async with open_store(Settings(db=source)) as one, open_store(Settings(db=to), create=True) as two:
        return await copy_store(one, source, two, progress)


def cut_short(stage, done, total):
    if stage == "Copying tokens" and done == 4000:
        raise InterruptedError


async def test_a_copy_that_was_cut_short_carries_on_and_takes_in_what_changed(ends, tmp_path):
    source, to = ends
    with pytest.raises(InterruptedError):
        await copy(source, to, cut_short)
    assert len((await rows_of(to))["tokens"]) == 4000

    mint = "So11111111111111111111111111111111111111112"
    assert "unfinished copy" in tokentrail("record", mint, "--offline", "--db", to, expect=1).stderr
    await write(other := str(tmp_path / "other.db"), Insert(TOKENS, token("other")))
    assert "copy of another store" in tokentrail("copy", "--db", other, "--to", to, expect=1).stderr

    await write(source, Upsert(TOKENS, token("m0001", name="changed")), Delete(TOKENS, {"mint": "m0002"}))
    for _ in range(2):
        assert (
            json.loads(tokentrail("copy", "--db", source, "--to", to, "--json").stdout)["rows"]["tokens"]
            == 4499
        )
        assert await rows_of(to) == await rows_of(source)


async def test_a_store_with_other_data_is_left_alone(ends):
    source, to = ends
    await write(to, Insert(TOKENS, token("theirs")))
    before = await rows_of(to)
    assert "holds other data" in tokentrail("copy", "--db", source, "--to", to, expect=1).stderr
    assert "the store itself" in tokentrail("copy", "--db", to, "--to", to, expect=2).stderr
    assert await rows_of(to) == before


async def test_a_source_that_keeps_changing_is_never_called_copied(ends):
    source, to = ends
    async with open_store(Settings(db=source)) as one, open_store(Settings(db=to), create=True) as two:
        count = one.count

        async def record_meanwhile(table, where):
            if table is TOKENS:
                await one.write([Insert(TOKENS, token(f"new{await count(table, {})}"))])
            return await count(table, where)

        one.count = record_meanwhile
        with pytest.raises(StoreError, match="keeps changing"):
            await copy_store(one, source, two, lambda *_: None)


async def test_a_time_finer_than_mongodb_keeps_does_not_stop_a_copy(tmp_path, mongo_url):
    fine = replace(token("a"), launched_at=T0.replace(microsecond=123_456))
    await write(source := str(tmp_path / "trail.db"), Insert(TOKENS, fine))
    assert (await copy(source, mongo_url, lambda *_: None))["tokens"] == 1
