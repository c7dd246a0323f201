"""A backup that is taken while `run` records, and its restore."""

import fcntl
import json
import sqlite3
import threading
from contextlib import closing, nullcontext
from functools import partial
from itertools import count
from subprocess import DEVNULL, PIPE

from tests.server.kit import until
from tests.support.command import start, tokentrail
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.app import open_store
from tokentrail.model.token_input import TokenInput
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.prune_tokens import prune_tokens
from tokentrail.service.input_handler import InputHandler
from tokentrail.settings import Settings
from tokentrail.store.tables import GAPS, PENDING_LOOKUPS, SCHEDULE, TOKENS


def test_a_backup_of_a_busy_store_restores_on_its_back_end(db_url, tmp_path, request):
    def status(db):
        return json.loads(tokentrail("status", "--json", "--db", db).stdout)

    def event(n):
        return json.dumps({"tokenAddress": mint(str(n)), "twitter": f"x.com/user{n % 7}"}) + "\n"

    def feed():
        for n in count(1):
            run.stdin.write(event(n))
            run.stdin.flush()
            if done.wait(0.01):
                return

    arguments = ("run", "--offline", "--events", "-", "--no-server", "--db")
    tokentrail(*arguments, db_url, input=event(0))
    done, backup = threading.Event(), tmp_path / "backup.db"
    with start(*arguments, db_url, stdin=PIPE, stderr=DEVNULL) as run:
        (feeder := threading.Thread(target=feed)).start()
        try:
            before = until(lambda: (tokens := status(db_url)["tokens"]) > 20 and tokens)
            saved = json.loads(tokentrail("backup", "-o", backup, "--json", "--db", db_url).stdout)["tokens"]
        finally:
            done.set()
            feeder.join()
    assert run.returncode == 0 and before <= saved <= status(db_url)["tokens"]

    on_mongo = "://" in str(db_url)
    with request.getfixturevalue("mongo").database() if on_mongo else nullcontext(backup) as restored:
        if on_mongo:
            tokentrail("copy", "--db", backup, "--to", restored)
        assert status(restored)["by_status"]["pending"] >= saved
        tokentrail(*arguments, restored, input=event(-7))
        assert status(restored)["tokens"] == saved + 1
        assert mint("0") in tokentrail("who", "x.com/user0", "--json", "--db", restored).stdout


def test_a_backup_replaces_nothing_unasked(tmp_path):
    db, old = tmp_path / "db", tmp_path / "old"
    tokentrail("record", "--offline", mint("a"), "--db", db)
    old.write_text("precious")
    for output, says in (
        (old, "--force"),
        (db, "itself"),
        (f"{db}-wal", "itself"),
        (tmp_path / ("x" * 300), "too long"),
        (tmp_path, "file's name"),
        (old / "x", "no folder"),
    ):
        assert says in tokentrail("backup", "-o", output, "--db", db, expect=2).stderr
    assert old.read_text() == "precious"
    tokentrail("backup", "-o", old, "--force", "--db", db)
    tokentrail("status", "--db", old)


def test_a_backup_replaces_one_that_was_only_looked_at(tmp_path):
    db, backup = tmp_path / "db", tmp_path / "backup.db"
    tokentrail("demo", "--db", db)
    tokentrail("backup", "-o", backup, "--db", db)
    with closing(sqlite3.connect(f"{backup.as_uri()}?mode=ro", uri=True)) as reader:
        reader.execute("SELECT * FROM v_tokens").fetchall()
        assert (
            "in use" in tokentrail("backup", "-o", backup, "--force", "--db", db, expect=1, fresh=True).stderr
        )
    assert (tmp_path / "backup.db-wal").exists()
    tokentrail("backup", "-o", backup, "--force", "--db", db)


def test_a_backup_clears_up_after_a_killed_one_and_not_a_running_one(tmp_path):
    killed, running = (tmp_path / f"tokentrail-backup.{name}.partial" for name in ("killed", "running"))
    for folder in (killed, running):
        folder.mkdir()
        (folder / "monday.db").write_text("half")
    tokentrail("record", "--offline", mint("a"), "--db", tmp_path / "db")
    with (running / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        tokentrail("backup", "-o", tmp_path / "tuesday.db", "--db", tmp_path / "db")
    assert list(tmp_path.glob("*.partial")) == [running]


async def backup_during(rig, table, work, path, monkeypatch):
    """The work happens just before the backup reads that table."""
    scan, waiting = rig.store.scan, [work]

    async def interrupted(scanned, *arguments, **options):
        if scanned is table and waiting:
            await waiting.pop()()
        async for rows in scan(scanned, *arguments, **options):
            yield rows

    monkeypatch.setattr(rig.store, "scan", interrupted)
    await rig.store.backup(path)
    assert not waiting


async def test_a_launch_during_a_backup_of_mongodb_keeps_its_waiting_work(mongo_url, tmp_path, monkeypatch):
    async with rig_on(mongo_url) as rig:
        launch = TokenInput(mint=mint("a"), source="chain", created_at=rig.clock(), uri=rig.server.url)
        work = partial(InputHandler(rig.app.context).launch, launch)
        await backup_during(rig, TOKENS, work, tmp_path / "backup.db", monkeypatch)
        async with open_store(Settings(db=str(tmp_path / "backup.db"))) as restored:
            for table in (TOKENS, PENDING_LOOKUPS, SCHEDULE):
                assert (rows := await restored.find(table, {})) and rows == await rig.store.find(table, {})


async def test_a_prune_during_a_backup_of_mongodb_is_a_gap_in_the_backup(mongo_url, tmp_path, monkeypatch):
    async with rig_on(mongo_url) as rig:
        await rig.add("old", twitter="x.com/i/status/20")
        cutoff = rig.clock()
        work = partial(prune_tokens, rig.store, EvidenceArchive(tmp_path, 1), cutoff, cutoff)
        await backup_during(rig, TOKENS, work, tmp_path / "backup.db", monkeypatch)
    async with open_store(Settings(db=str(tmp_path / "backup.db"))) as restored:
        assert await restored.count(TOKENS, {}) == 0
        assert {gap.end for gap in await restored.find(GAPS, {"filled_at": None})} == {cutoff}
