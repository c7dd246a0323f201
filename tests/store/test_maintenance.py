"""Backups and giving space back, on both back ends."""

import asyncio
import secrets
from itertools import count

import pytest

from tests.store.rows import token
from tokentrail.app import open_store
from tokentrail.model.errors import StoreError
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Insert, Range
from tokentrail.store.tables import TOKENS


def bulky(numbers):
    return [token(f"m{number:05}", description=secrets.token_hex(1000)) for number in numbers]


async def test_a_backup_of_a_busy_store_holds_all_that_came_before(store, db_url, tmp_path):
    rows = bulky(range(500))
    await store.write([Insert(TOKENS, row) for row in rows])

    async def keep_writing(other):
        for number in count():
            await other.write([Insert(TOKENS, token(f"z{number}"))])

    (folder := tmp_path / "backups").mkdir()
    async with open_store(Settings(db=db_url)) as other:
        writing = asyncio.ensure_future(keep_writing(other))
        await store.backup(folder / "copy.db")
        assert writing.cancel()
    assert [each.name for each in folder.iterdir()] == ["copy.db"]
    async with open_store(Settings(db=str(folder / "copy.db"))) as copy:
        assert await copy.find(TOKENS, {"mint": Range(lt="z")}, ["mint"]) == rows
        with pytest.raises(StoreError, match="in use"):
            await store.backup(folder / "copy.db")


async def test_a_backup_that_fails_or_is_cancelled_leaves_the_last_one(store, tmp_path):
    await store.write([Insert(TOKENS, row) for row in bulky(range(200))])
    (folder := tmp_path / "backups").mkdir()
    (folder / "copy.db").write_text("the last one")
    backup = asyncio.ensure_future(store.backup(folder / "copy.db"))
    await asyncio.sleep(0)
    assert len(list(folder.iterdir())) == 2
    backup.cancel()
    await asyncio.wait([backup])
    assert [each.read_text() for each in folder.iterdir()] == ["the last one"]
    with pytest.raises(StoreError, match="cannot write the backup"):
        await store.backup(folder / "absent" / "copy.db")


async def test_reclaim_shrinks_the_file_and_keeps_the_rest(store, db_url, tmp_path):
    def on_disk():
        return sum(each.stat().st_size for each in tmp_path.glob("trail.db*"))

    rows = bulky(range(2000))
    await store.write([Insert(TOKENS, row) for row in rows])
    await store.reclaim()
    before = on_disk()
    await store.write([Delete(TOKENS, {"mint": Range(lt=rows[1800].mint)})])
    await store.reclaim()
    assert await store.find(TOKENS, {}, ["mint"]) == rows[1800:]
    if "://" not in db_url:
        assert on_disk() < before / 4
