"""What the SQLite file promises: typed columns, views, and safety beside other programs."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import aclosing, closing
from datetime import datetime

import apsw
import pytest

import tokentrail
from tests.store.rows import at, token
from tests.support import command
from tokentrail.app import open_store
from tokentrail.model.errors import ConflictError
from tokentrail.model.times import to_ms
from tokentrail.settings import Settings
from tokentrail.store.query import PRESENT, Insert
from tokentrail.store.sqlite import writer
from tokentrail.store.tables import TOKENS


@pytest.fixture
def db_url(tmp_path):
    return str(tmp_path / "trail.db")


def sql(db, statement):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(statement).fetchall()


def test_its_sqlite_has_the_fix_for_the_wal_reset_bug():
    assert apsw.SQLITE_VERSION_NUMBER >= 3_051_003


async def test_a_users_trigger_hides_no_conflict(store, db_url):
    sql(db_url, "CREATE TABLE seen (mint)")
    sql(db_url, "CREATE TRIGGER note AFTER INSERT ON tokens BEGIN INSERT INTO seen VALUES (new.mint); END")
    await store.write([Insert(TOKENS, token("b", 5))])
    with pytest.raises(ConflictError, match=r"version of b$"):
        await store.write([Insert(TOKENS, token(mint, 6)) for mint in "ab"])
    assert sql(db_url, "SELECT mint FROM tokens") == [("b",)]


async def test_fields_are_typed_columns(store, db_url):
    await store.write([Insert(TOKENS, token("a", 5, name="007", live=True))])
    assert sql(db_url, "SELECT name, launched_at, live, fingerprints FROM tokens") == [
        ("007", to_ms(at(5)), 1, None)
    ]


async def test_a_query_with_pythons_sqlite3_in_the_same_process_loses_no_write(store, db_url):
    for count, mint in enumerate("abc", 1):
        await store.write([Insert(TOKENS, token(mint))])
        assert sql(db_url, "SELECT count(*) FROM tokens") == [(count,)]
        elsewhere = (
            "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT count(*) FROM tokens'))"
        )
        assert (
            subprocess.check_output([sys.executable, "-c", elsewhere, db_url], text=True) == f"({count},)\n"
        )


@pytest.mark.parametrize(("where", "order"), [({}, ["mint"]), ({"launched_at": PRESENT}, ["launched_at"])])
async def test_a_paused_scan_does_not_pin_the_log(store, db_url, where, order):
    rows = [token(f"m{number:02}", number) for number in range(30)]
    await store.write([Insert(TOKENS, row) for row in rows])
    async with aclosing(store.scan(TOKENS, where, order, batch=7)) as batches:
        first = await anext(batches)
        await store.write([Insert(TOKENS, token("a"))])
        with closing(apsw.Connection(db_url)) as other:
            assert other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall() == [(0, 0, 0)]
        assert first + [row async for batch in batches for row in batch] == rows


async def test_a_write_outwaits_another_programs_lock(db_url, monkeypatch, caplog):
    monkeypatch.setattr(writer, "_WARNING_SECONDS", 0.01)
    async with open_store(Settings(db=db_url), create=True) as store:
        with closing(apsw.Connection(db_url)) as other:
            other.execute("BEGIN IMMEDIATE")
            writing = asyncio.ensure_future(store.write([Insert(TOKENS, token("a"))]))
            while caplog.text.count("holds the write lock") < 5:
                assert not writing.done()
                await asyncio.sleep(0.01)
            other.execute("COMMIT")
            await writing
            assert await store.count(TOKENS, {}) == 1

            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(store.write([Insert(TOKENS, token("b"))]), 0.05)
            await store.close()  # Nobody waits for that write, so neither does this.


@pytest.mark.parametrize(
    ("view", "collection", "key", "time"),
    [
        ("v_tokens", "tokens", "mint", "launched_at"),
        ("v_entries", "token_entries", "raw", "declared_at"),
        ("v_links", "token_links", "object", "linked_at"),
        ("v_accounts", "accounts", "handle", "created_at"),
        ("v_venues", "venues", "name", "observed_at"),
        ("v_contents", "contents", "key", "published_at"),
    ],
)
def test_a_view_says_what_the_export_says(demo, view, collection, key, time):
    with tokentrail.open(demo) as trail:
        exported = [(row[key], row[time]) for row in trail.export(collection)]
    viewed = [
        (name, text and datetime.fromisoformat(text))
        for name, text in sql(demo, f"SELECT {key}, {time} FROM {view}")
    ]
    assert any(moment for _, moment in viewed)
    assert sorted(viewed, key=repr) == sorted(exported, key=repr)


def test_a_view_gives_a_posts_text(demo):
    lines = command.tokentrail("export", "contents", "--db", demo).stdout.splitlines()
    texts = {row["key"]: row["text"]["primary"] for row in map(json.loads, lines)}
    assert any(texts.values())
    assert dict(sql(demo, "SELECT key, text FROM v_contents")) == texts


def test_the_uses_view_ranks_as_who_does(demo):
    post = "2011770211660726272"
    with tokentrail.open(demo) as trail:
        ranked = [
            (each.mint, each.launched_at) for each in trail.who(f"https://x.com/i/status/{post}").tokens
        ]
    rows = sql(
        demo,
        f"SELECT mint, launched_at FROM v_uses WHERE kind = 'post' AND subject LIKE '%{post}' ORDER BY ranked_at",
    )
    assert len(ranked) > 1
    assert [(mint, datetime.fromisoformat(text)) for mint, text in rows] == ranked
