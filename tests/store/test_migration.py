"""A store of format 1 becomes one of format 2: whole, once, and never under a running 0.1.0."""

import asyncio
import json
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import pytest
from pymongo import MongoClient

from tests.fixtures.stores import kept, restore, rows_of
from tests.store.rows import token
from tests.support.command import start, tokentrail
from tests.support.loopback import Loopback
from tests.support.servers import wait_until
from tests.test_formats import assert_whole
from tokentrail.app import open_store
from tokentrail.model.errors import StoreError
from tokentrail.model.progress import DISPLAY
from tokentrail.model.revision import rewind
from tokentrail.model.times import EPOCH, now
from tokentrail.model.uses import IndexState
from tokentrail.model.working_state import KeyValue
from tokentrail.settings import Settings
from tokentrail.store.mongo.store import MongoStore
from tokentrail.store.query import PRESENT, Delete, Upsert
from tokentrail.store.sqlite.store import SqliteStore
from tokentrail.store.tables import INDEX_STATE, KEY_VALUES, TOKENS, USES

STOPS_AT = """
import asyncio, sys, time
from contextlib import nullcontext
from tokentrail.app import open_store
from tokentrail.model.progress import DISPLAY
from tokentrail.settings import Settings
from tokentrail.store.mongo import lease, migration as mongo
from tokentrail.store.sqlite import migration as sqlite

def progress(stage, done, total):
    if stage == sys.argv[2] and done >= (total or 0) * 0.3:
        print("there", flush=True)
        sys.stdin.readline()
        sys.argv[2] = None

async def main():
    async with open_store(Settings(db=sys.argv[1])):
        pass

sqlite._BATCH_PAGES, mongo._BATCH, lease.LEASE_SECONDS = 1, 7, float(sys.argv[3])
DISPLAY.set(lambda: nullcontext(progress))
asyncio.run(main())
"""
MINT = json.loads(kept(1, "rows.json"))["tokens"][0]["mint"]


@contextmanager
def half_way(db, stage="Migrating tokens", lease=0.5):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-c", STOPS_AT, db, stage, str(lease)], text=True, **pipes)
    assert process.stdout.readline() == "there\n", process.stderr.read()
    with process:
        try:
            yield process
        finally:
            process.kill()


async def test_a_migration_that_was_killed_is_finished_by_the_next_process(db_url):
    restore(1, db_url)
    with half_way(db_url) as process:
        process.kill()
    assert_whole(1, await rows_of(db_url))


async def test_an_older_index_is_replaced_after_a_kill_too_and_by_one_process(db_url):
    restore(2, db_url)
    with half_way(db_url, "Sorting the index") as process:
        process.kill()
    stages, waiting = set(), asyncio.Event()
    DISPLAY.set(lambda: nullcontext(lambda stage, *_: (stages.add(stage), waiting.set())))
    with half_way(db_url, "Sorting the index", lease=300) as process:
        other = asyncio.create_task(rows_of(db_url))
        await asyncio.wait_for(waiting.wait(), 60)
        assert not other.done()
        process.communicate("\n")
    assert_whole(2, await other)
    assert "Indexing" not in stages
    async with open_store(Settings(db=db_url)) as store:
        assert await store.count(USES, {"curve": PRESENT}) == await store.count(TOKENS, {}) > 0
        if "://" in db_url:
            assert not [name for name in await store.database.list_collection_names() if "loading" in name]


async def test_an_older_index_is_not_replaced_under_a_running_worker(db_url):
    restore(2, db_url)
    report = KeyValue(key="worker:a", value="", expires_at=now() + timedelta(minutes=5))
    await write_as_an_older_release(db_url, Upsert(KEY_VALUES, report))
    with pytest.raises(StoreError, match="Stop its workers"):
        await rows_of(db_url)


async def test_an_older_index_is_not_replaced_under_an_import(mongo_url):
    restore(2, mongo_url)
    with half_way(mongo_url, "Sorting the index", lease=300) as process:
        await write_as_an_older_release(mongo_url, Upsert(TOKENS, token("late", 5)))
        assert "something is writing to it" in process.communicate("\n")[1]
    async with open_store(Settings(db=mongo_url)) as store:
        assert await store.count(USES, {"mint": "late"})


async def test_an_index_that_an_older_release_has_rewritten_is_made_again(db_url):
    restore(2, db_url)
    async with open_store(Settings(db=db_url)) as store:
        uses = await store.find(USES, {}, USES.key)
    theirs = Upsert(INDEX_STATE, IndexState(version=1, built_to=None))
    await write_as_an_older_release(db_url, Delete(USES, {"curve": PRESENT}), theirs)
    async with open_store(Settings(db=db_url)) as store:
        assert await store.find(USES, {}, USES.key) == uses
        assert await store.count(INDEX_STATE, {}) == 1


async def write_as_an_older_release(db, *ops):
    """Without a look at the index."""
    store = await (MongoStore if "://" in db else SqliteStore).open(db, create=False)
    await store.write(ops)
    await store.close()


async def test_a_kill_while_the_file_is_overwritten_leaves_the_old_store(old_release, tmp_path):
    restore(1, db := str(tmp_path / "trail.db"))
    with half_way(db, "Writing the store") as process:
        process.kill()
    tokentrail("show", MINT, "--db", db, env=old_release)
    assert_whole(1, await rows_of(db))
    assert not list(tmp_path.glob("*-migration"))
    with closing(sqlite3.connect(db)) as store:
        facts = [
            store.execute(f"PRAGMA {each}").fetchone()[0]
            for each in ("integrity_check", "journal_mode", "auto_vacuum")
        ]
    assert facts == ["ok", "wal", 2]


async def test_a_full_disk_leaves_the_old_store(old_release, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    restore(1, db := str(tmp_path / "trail.db"))
    failed = tokentrail("show", MINT, "--db", db, preexec_fn=small_disk, expect=1)
    assert "left as it is" in failed.stderr and "MB of free disk" in failed.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["trail.db"]
    tokentrail("show", MINT, "--db", db, env=old_release)
    assert_whole(1, await rows_of(db))


async def test_one_process_migrates_and_the_others_wait(db_url):
    restore(1, db_url)
    stages, waiting = set(), asyncio.Event()
    DISPLAY.set(lambda: nullcontext(lambda stage, *_: (stages.add(stage), waiting.set())))
    with half_way(db_url, lease=300) as process:
        others = asyncio.gather(rows_of(db_url), rows_of(db_url))
        await asyncio.wait_for(waiting.wait(), 60)
        assert not others.done()
        assert "migrating" in process.communicate("\n")[1]
    for rows in await others:
        assert_whole(1, rows)
    assert process.returncode == 0
    assert not any(stage.startswith("Migrating") for stage in stages)


async def test_it_refuses_while_the_old_release_runs_and_then_keeps_it_out(old_release, db_url):
    restore(1, db_url)
    async with Loopback() as server:
        arguments = ("run", "--events", "-", "--no-server", "--no-refresh", "--db", db_url)
        with start(*arguments, env=old_release | server.env(), stdin=subprocess.PIPE) as worker:
            try:
                await asyncio.to_thread(wait_until, lambda: has_a_worker(db_url), "the old worker")
                with pytest.raises(StoreError, match=r"Stop every tokentrail 0\.1\.0"):
                    await rows_of(db_url)
                assert worker.poll() is None
                tokentrail("show", MINT, "--db", db_url, env=old_release)
            finally:
                worker.terminate()
                await asyncio.to_thread(worker.communicate)
    assert (await rows_of(db_url))["tokens"][0]["mint"] == MINT
    assert (
        "from a later tokentrail"
        in tokentrail("show", MINT, "--db", db_url, env=old_release, expect=1).stderr
    )


def has_a_worker(db):
    if "://" in db:
        with MongoClient(db) as client:
            return client.get_database().notes.find_one({"key": {"$regex": "^worker:"}})
    with closing(sqlite3.connect(db)) as store:
        return store.execute("SELECT 1 FROM notes WHERE key LIKE 'worker:%'").fetchone()


async def test_old_fields_go_new_ones_can_be_queried_and_users_additions_stay(db_url):
    restore(1, db_url)
    revisions = [{"at": "2026-01-20T00:00:00Z", "was": {"retired": 1, "name": "$before"}}]
    if "://" in db_url:
        with MongoClient(db_url) as client:
            tokens = client.get_database().tokens
            tokens.update_one(
                {"mint": MINT}, {"$set": {"retired": 2, "revisions": revisions}, "$unset": {"live": 1}}
            )
            tokens.create_index("name")
    else:
        with closing(sqlite3.connect(db_url)) as store, store:
            changed = "json_remove(json_set(doc, '$.retired', 2, '$.revisions', json(?)), '$.live')"
            store.execute(f"UPDATE tokens SET doc = {changed} WHERE mint = ?", [json.dumps(revisions), MINT])
            store.executescript("CREATE TABLE [my notes] (a, b); INSERT INTO [my notes] VALUES (1, 'x')")

    async with open_store(Settings(db=db_url)) as store:
        (token,) = await store.find(TOKENS, {"mint": MINT, "live": False})
        assert rewind(token, EPOCH).name == "$before"
        if "://" in db_url:
            assert "retired" not in await store.database.tokens.find_one({"mint": MINT})
            assert "name_1" in await store.database.tokens.index_information()
    if Path(db_url).suffix == ".db":
        with closing(sqlite3.connect(db_url)) as store:
            assert store.execute("SELECT * FROM [my notes]").fetchall() == [(1, "x")]
