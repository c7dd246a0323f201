"""A backup that is taken while `run` records, and its restore."""

import json
import threading
from contextlib import nullcontext
from itertools import count
from subprocess import DEVNULL, PIPE

from tests.server.kit import until
from tests.support.command import start, tokentrail
from tests.support.stand_in import mint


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
