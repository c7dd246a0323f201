"""Whole tokens are pruned, by hand and by `keep`, and recording leaves the room to do it."""

import asyncio
import errno
import json
import os
import shutil
from datetime import timedelta
from types import SimpleNamespace

import msgspec
import pytest

from tests.server.kit import served, until
from tests.service.conftest import eventually, running
from tests.support.command import tokentrail, write_lines
from tests.support.recording import rig_on
from tests.support.servers import Mongo, quick_folder
from tests.support.stand_in import mint, x_post, x_user
from tests.test_prune import everything, holders_of
from tokentrail.app import open_store
from tokentrail.cli import prune
from tokentrail.disk import room_to_prune
from tokentrail.model.errors import StoreError
from tokentrail.model.times import now
from tokentrail.model.working_state import KeyValue
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import prune_tokens, rows_of
from tokentrail.ops.status import status_report
from tokentrail.query.queries import Queries
from tokentrail.service.input_handler import InputHandler
from tokentrail.service.service import RecordingService
from tokentrail.settings import Settings
from tokentrail.store.query import Delete, Upsert
from tokentrail.store.tables import CONTENTS, DATA_TABLES, GAPS, KEY_VALUES, TOKENS

SHARED, OWN = "https://x.com/i/status/20", "https://x.com/i/status/777000777"


async def old_and_new(rig):
    """Returns a time between the launches."""
    rig.stand_in.posts["777000777"] = x_post(
        777000777, x_user("bygone", 555000555), text=f"CA: {mint('old')}"
    )
    await rig.add("old", twitter=SHARED, website=OWN)
    for name in ("old", "never known"):
        await InputHandler(rig.app.context).event(json.dumps({"tokenAddress": mint(name)}).encode())
    rig.clock.advance(minutes=1)
    cutoff = rig.clock()
    await rig.add("new", twitter=SHARED)
    return cutoff


async def assert_only_the_new_token_is_left(rig):
    for trace in (mint("old"), mint("never known"), "777000777", "555000555", "bygone"):
        assert await holders_of(rig.store, trace) == set()
    assert await rig.store.get(CONTENTS, "x:20")
    assert [each.mint for each in (await Queries(rig.store).who(SHARED)).tokens] == [mint("new")]


async def test_a_token_goes_whole_with_what_it_alone_linked(db_url, tmp_path):
    async with rig_on(db_url) as rig:
        cutoff, archive = await old_and_new(rig), EvidenceArchive(tmp_path, 1)
        assert await holders_of(rig.store, mint("old")) >= {"marks", "flow_events"}
        assert (await prune_tokens(rig.store, archive, cutoff, rig.clock()))["tokens"] == 1
        await assert_only_the_new_token_is_left(rig)
        assert any("pruned" in gap.reason for gap in await rig.store.find(GAPS, {}))
        pruned = await everything(rig.store)
        assert await prune_tokens(rig.store, archive, cutoff, rig.clock()) == {}
        assert await everything(rig.store) == pruned
        await rig.add("later", twitter=OWN)
        assert await rig.store.get(CONTENTS, "x:777000777")


@pytest.mark.parametrize("writes", [2, 4, 6, 9, 12, 15])
async def test_the_next_prune_finishes_one_that_was_cut_short(tmp_path, monkeypatch, writes):
    async with rig_on(tmp_path / "db") as rig:
        cutoff, archive = await old_and_new(rig), EvidenceArchive(tmp_path, 1)
        write, left = rig.store.write, iter(range(writes))

        async def failing(ops):
            if next(left, None) is None:
                raise StoreError("cut short")
            await write(ops)

        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(rig.store, "write", failing)
            await prune_tokens(rig.store, archive, cutoff, rig.clock())
        await Queries(rig.store).token(mint("new"))
        await prune_tokens(rig.store, archive, cutoff, rig.clock())
        await assert_only_the_new_token_is_left(rig)


async def test_an_object_that_is_linked_during_the_prune_stays(tmp_path, monkeypatch):
    async with rig_on(tmp_path / "db") as rig:
        cutoff, write = await old_and_new(rig), rig.store.write

        async def racing(ops):
            if ops and isinstance(ops[0], Delete) and ops[0].table is CONTENTS:
                await rig.add("racer", twitter=OWN)
            await write(ops)

        monkeypatch.setattr(rig.store, "write", racing)
        await prune_tokens(rig.store, EvidenceArchive(tmp_path, 1), cutoff, rig.clock())
        assert await rig.links("racer") and await rig.store.get(CONTENTS, "x:777000777")


def test_every_table_is_pruned_or_known_to_belong_to_no_token():
    unowned = {
        each.name
        for each in DATA_TABLES
        if not any(rows_of(each, type) for type in ("token", "account", "venue", "content"))
    }
    assert unowned == {"metric_ranks", "reads", "spend", "gaps", "notes"}


def test_the_command_counts_first_and_then_gives_the_space_back(tmp_path):
    rows = [
        {
            "mint": mint(str(n)),
            "created_at": f"2024-0{1 if n else 3}-01T00:00:00Z",
            "description": os.urandom(400).hex(),
        }
        | {"twitter": f"https://x.com/user{n}"}
        for n in range(1500)
    ]
    store = ("--db", tmp_path / "db")
    tokentrail("record", "--offline", "--from", write_lines(tmp_path / "rows.jsonl", rows), *store)
    size, prune = (tmp_path / "db").stat().st_size, ("prune", "--before", "1 Feb 2024", "--json", *store)
    assert json.loads(tokentrail(*prune).stdout)["rows"] == {"tokens": 1499}
    assert json.loads(tokentrail(*prune, "--yes").stdout)["rows"]["tokens"] == 1499
    assert (tmp_path / "db").stat().st_size < size / 4
    assert json.loads(tokentrail("status", "--json", *store).stdout)["tokens"] == 1
    assert "--before" in tokentrail("prune", "--before", "soon", *store, expect=2).stderr
    tokentrail(*prune, "--platform", "x", expect=2)


async def test_run_prunes_by_keep(tmp_path):
    async with rig_on(tmp_path / "db", clock=now, feeds=False, keep="30d") as rig:
        old = msgspec.structs.replace(rig.seed("old"), created_at=now() - timedelta(days=31))
        await rig.record(old, rig.seed("new"))

        async def pruned():
            return await rig.store.values(TOKENS, ["mint"], {}) == [(mint("new"),)]

        async with running(rig):
            await eventually(pruned)


@pytest.mark.parametrize("keep", ["30", "6m", "forever"])
def test_a_keep_that_would_delete_everything_is_refused(tmp_path, keep):
    run = ("run", "--offline", "--events", "-", "--no-server", "--db", tmp_path / "db")
    said = tokentrail(*run, input="", env={"TOKENTRAIL_KEEP": keep}, expect=2).stderr
    assert "keep = " in said and keep in said


def free(monkeypatch, megabytes, total=10**11):
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: SimpleNamespace(total=total, free=megabytes * 10**6)
    )


async def test_recording_stops_at_the_reserve_and_prune_goes_on(tmp_path, monkeypatch):
    async with rig_on(tmp_path / "db", feeds=False) as rig:
        cutoff = await old_and_new(rig)
        free(monkeypatch, 200)
        with pytest.raises(StoreError, match=r"nearly full.*prune"):
            await RecordingService(rig.recorder).run(asyncio.Event())
        with pytest.raises(StoreError, match=r"nearly full.*prune"):
            await rig.add("one more")
        await prune_tokens(rig.store, EvidenceArchive(tmp_path, 1), cutoff, rig.clock())
        await assert_only_the_new_token_is_left(rig)


async def test_run_holds_ballast_which_prune_frees_on_a_full_disk(tmp_path, monkeypatch):
    db, ballast = tmp_path / "db", tmp_path / "db-ballast"
    async with rig_on(db, feeds=False) as rig, running(rig):
        await eventually(lambda: asyncio.to_thread(lambda: ballast.exists() and ballast.stat().st_size))

    def run_prune():
        prune.command.main(["--before", "2020-01-01", "--yes", "--db", str(db)], standalone_mode=False)

    await asyncio.to_thread(run_prune)
    assert ballast.exists()
    free(monkeypatch, 0)
    await asyncio.to_thread(run_prune)
    assert not ballast.exists()
    with pytest.raises(StoreError, match=r"too full to prune.*free 128 MB"), room_to_prune(str(db)):
        raise OSError(errno.ENOSPC, "No space left on device")
    free(monkeypatch, 0, total=40 * 10**6)
    with pytest.raises(StoreError, match=r"free 10 MB"), room_to_prune(str(db)):
        raise OSError(errno.ENOSPC, "No space left on device")


async def test_a_store_that_cannot_open_on_a_full_disk_says_so(tmp_path, monkeypatch):
    free(monkeypatch, 0)
    (tmp_path / "db").mkdir()
    with pytest.raises(StoreError, match="disk is full"):
        async with open_store(Settings(db=str(tmp_path / "db"))):
            pass


async def test_status_gives_the_days_left(tmp_path, monkeypatch):
    settings, at = Settings(db=str(tmp_path / "db")), now().replace(second=0, microsecond=0)
    async with open_store(settings, create=True) as store:
        free(monkeypatch, 756)
        assert (await status_report(store, settings, at)).disk.days_left is None
        key = "size:" + (at - timedelta(days=1)).isoformat(timespec="minutes")
        await store.write([Upsert(KEY_VALUES, KeyValue(key=key, value=await store.size() - 10**8))])
        disk = (await status_report(store, settings, at)).disk
        assert disk.days_left == 5 and "full in 5 days" in disk.warnings[0]


def test_status_and_operations_say_when_the_archive_is_near_its_cap(db_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = EvidenceArchive.of(Settings(db=str(db_url))).place
    folder.mkdir()
    (folder / "sites-2026-01-01.warc.gz").write_bytes(bytes(950))
    env = {"TOKENTRAIL_SITE_ARCHIVE_BYTES": "1000", "TOKENTRAIL_OFFLINE": "true"}
    with served(db_url, env=env) as server:
        assert "archive is at 95%" in until(
            lambda: "Disk free" in (page := server.get("/operations").text) and page
        )
    shown = tokentrail("status", "--db", db_url, env=env).stdout
    assert "archive is at 95%" in shown and "GB free" in shown


def test_a_mongodb_user_who_may_not_compact_can_prune():
    with quick_folder() as folder, Mongo(folder, "--auth") as mongo:
        with mongo.client() as client:  # MongoDB lets loopback make the first user.
            roles = ["readWriteAnyDatabase"]
            client.admin.command("createUser", "user", pwd="secret", roles=roles)
        store = ("--db", f"mongodb://user:secret@{mongo.address}/trail?authSource=admin")
        tokentrail("demo", *store)
        done = tokentrail("prune", "--before", "2026-01-15T12:00:30Z", "--yes", "--json", *store)
    assert json.loads(done.stdout)["rows"]["tokens"] == 1
    assert "keeps the freed space" in done.stderr
