"""The service as a process that is stopped, killed, or runs out of disk."""

import json
import resource
import signal
import sqlite3
import subprocess
import time

import pytest

from tests.service.crashes import differences, outcome, progress, run_killed, run_to_the_end, write_events
from tests.support.command import start, tokentrail, write_lines
from tests.support.stand_in import mint


async def test_killed_and_restarted_it_ends_as_an_undisturbed_run(tmp_path, stand_in):
    stand_in.delay = 0.1
    events, env = write_events(stand_in, tmp_path / "events", 150), stand_in.server.env()
    run_to_the_end(events, tmp_path / "calm", env)
    assert run_killed(events, tmp_path / "killed", env, 4, progress(tmp_path / "calm")) >= 1
    calm = await outcome(tmp_path / "calm")
    assert (len(calm["tokens"]), len(calm["demand"])) == (150, 600)
    assert {entry["status"] for entry in calm["token_entries"]} == {"ok"}
    assert differences(calm, await outcome(tmp_path / "killed")) == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_the_reads_under_way(tmp_path, stand_in, number):
    stand_in.delay = 1
    run = start(
        "run",
        "--events",
        "-",
        "--port",
        0,
        "--db",
        tmp_path / "db",
        env=stand_in.server.env(),
        stdin=subprocess.PIPE,
    )
    print(json.dumps({"tokenAddress": mint("a"), "twitter": "x.com/cats"}), file=run.stdin, flush=True)
    while not stand_in.calls("/fxtwitter"):
        assert run.poll() is None
        time.sleep(0.01)
    run.send_signal(number)
    assert run.wait(60) == 0
    assert json.loads(run.communicate()[1].splitlines()[-1])["event"] == "stopped"
    assert json.loads(tokentrail("status", "--json", "--db", tmp_path / "db").stdout)["by_status"] == {
        "ok": 1
    }


def test_a_full_disk_stops_intake_and_corrupts_nothing(tmp_path, stand_in):
    events = [
        {"tokenAddress": mint(n), "eventId": n, "approxBuyUsd": 1, "twitter": f"x.com/search?q={n}"}
        for n in range(2000)
    ]
    arguments = (
        "run",
        "--events",
        write_lines(tmp_path / "events", events),
        "--no-server",
        "--db",
        tmp_path / "db",
    )

    def fill_at_two_megabytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    done = tokentrail(*arguments, env=stand_in.server.env(), preexec_fn=fill_at_two_megabytes, expect=1)
    assert done.stderr.splitlines()[-1].startswith(
        "tokentrail: recording has stopped: cannot write to the store"
    )
    assert sqlite3.connect(tmp_path / "db").execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    tokentrail(*arguments, env=stand_in.server.env())
    # A small write may still have fitted, and left an entry as an error that waits for its retry.
    retry = ("retry", "--min-interval", "0s", "--limit", 2000, "--db", tmp_path / "db")
    tokentrail(*retry, env=stand_in.server.env())
    status = json.loads(tokentrail("status", "--json", "--db", tmp_path / "db").stdout)
    assert (status["tokens"], status["events"]["total"], status["by_status"]) == (2000, 2000, {"ok": 2000})
