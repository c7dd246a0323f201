"""`tokentrail run` as a process that is watched from outside, through Linux's /proc."""

import asyncio
import fcntl
import importlib
import json
import os
import pkgutil
import re
import shutil
import signal
import socket
import sqlite3
import statistics
import struct
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.support.faults import LIMITS

_ROOT = Path(__file__).parent.parent
_TASKS_FILE = "tasks"
_OPEN = ("sockets", "spare_sockets", "outside_sockets", "files", "store_files")
_CUT_OFF = "SOAK_IN_NAMESPACE"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_LOOPBACK_OR_NONE = ("0100007F", "00000000")


class Run:
    def __init__(self, process, folder, world, port):
        self.process, self.folder, self.world = process, folder, world
        self.url = f"http://127.0.0.1:{port}"
        self.began = time.monotonic()

    def sample(self):
        """Of the recorder and its children together. Memory leaves out mapped files, which the system can drop.

        A spare socket is any but a feed's, or one on which a provider has just had a request.
        """
        assert self.process.poll() is None, self.log()[-3000:]
        pid = self.process.pid
        children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
        found = {"at": time.monotonic() - self.began, "mb": 0, "cpu": 0} | dict.fromkeys(_OPEN, 0)
        sockets = set()
        for each in (pid, *children.split()):
            with suppress(OSError):
                stat = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
                found["cpu"] += (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
                status = Path(f"/proc/{each}/status").read_text()
                found["mb"] += sum(map(int, re.findall(r"RssAnon:\s+(\d+)", status))) * 1024 / 1e6
                for file in Path(f"/proc/{each}/fd").iterdir():
                    with suppress(OSError):
                        name = os.readlink(file)
                        if name.startswith("socket:"):
                            sockets.add(name[8:-1])
                        else:
                            found["store_files" if name.endswith(".db") else "files"] += 1
        in_use = set(self.world.ask("in_use"))
        found["sockets"] = found["spare_sockets"] = len(sockets)
        for table in ("tcp", "tcp6", "udp", "udp6"):
            path = Path(f"/proc/{pid}/net/{table}")
            for row in map(str.split, path.read_text().splitlines()[1:] if path.exists() else ()):
                if row[9] in sockets:
                    found["spare_sockets"] -= int(row[1].partition(":")[2], 16) in in_use
                    found["outside_sockets"] += not row[2].startswith(_LOOPBACK_OR_NONE) or table[-1] == "6"
        inode = f":{(self.folder / 'trail.db-locks').stat().st_ino} "
        found["locks"] = Path("/proc/locks").read_text().count(inode)
        return found | {"tasks": int((self.folder / _TASKS_FILE).read_text())}

    def watch(self, seconds, every=1):
        end, samples = time.monotonic() + seconds, [self.sample()]
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(every, left))
            samples.append(self.sample())
        return samples

    def rows(self, sql, *values):
        with closing(sqlite3.connect(self.folder / "trail.db", timeout=60)) as store:
            return store.execute(sql, values).fetchall()

    def backlog(self):
        ((entries,),) = self.rows("SELECT count(*) FROM token_entries WHERE status = 'pending'")
        return {
            "pending_entries": entries,
            "tokens_not_looked_up": self.rows("SELECT count(*) FROM waiting")[0][0],
        }

    def log(self):
        return (self.folder / "log").read_text()

    def complaints(self):
        lines = self.log().splitlines()
        return [
            line for line in lines if not line.startswith("{") or json.loads(line)["level"].lower() == "error"
        ]

    def stop(self):
        """Seconds until it had drained."""
        began = time.monotonic()
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(120) == 0, self.log()[-3000:]
        return round(time.monotonic() - began, 1)


@contextmanager
def running(world, folder, **settings):
    """With the feeds, the server, the refresh and the alerts on. It yields once the feed is connected."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "benchmarks.watched", "run", "--port", str(port), "--db", "trail.db"]
    # The user's own proxy, keys or servers would take it off this machine.
    env = {name: value for name, value in os.environ.items() if not name.startswith("TOKENTRAIL_")}
    env |= world.env(**settings) | {"PYTHONPATH": f"{_ROOT / 'src'}:{_ROOT}"}
    with open(folder / "log", "w") as log:
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)
    try:
        run = Run(process, folder, world, port)
        wait_for(lambda: process.poll() is not None or world.ask("listeners"), 120)
        run.sample()
        yield run
    finally:
        process.kill()
        process.wait()


def wait_for(check, seconds, every=0.05):
    end = time.monotonic() + seconds
    while not (found := check()) and time.monotonic() < end:
        time.sleep(every)
    return found


def usage(samples):
    later = samples[len(samples) // 2 :]
    slope = statistics.linear_regression([each["at"] for each in later], [each["mb"] for each in later]).slope
    first, last = samples[0], samples[-1]
    return {
        "peak_mb": round(max(each["mb"] for each in samples)),
        "mb_at_each_fifth": [round(samples[(len(samples) - 1) * n // 5]["mb"]) for n in range(6)],
        "mb_a_minute_in_second_half": round(slope * 60, 2),
        "cpu_percent_of_a_core": round(100 * (last["cpu"] - first["cpu"]) / (last["at"] - first["at"]), 1),
        "most": {name: max(each[name] for each in samples) for name in (*_OPEN, "tasks", "locks")},
    }


def against_limits(world):
    """For each service that was asked: its fullest window, its limit without a key, and the window's seconds.

    Where a provider's own limit is unknown, the limit is the one that tokentrail sets itself.
    """
    import tokentrail.platforms
    import tokentrail.sources
    from tokentrail.net.messages import Service

    limits = {"rdap": (10, 2)}
    for package in (tokentrail.platforms, tokentrail.sources):
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            found = vars(importlib.import_module(module.name)).values()
            rated = (each for each in found if isinstance(each, Service) and each.rate)
            limits |= {each.name: (each.rate.count, each.rate.seconds) for each in rated}
    limits |= LIMITS
    fullest = world.ask("fullest", {name: seconds for name, (_, seconds) in limits.items()})
    return {name: (count, *limits[name]) for name, count in sorted(fullest.items())}


def cut_off_network():
    """Starts this module again in a network namespace that holds only loopback. False if the system allows none."""
    if os.environ.get(_CUT_OFF):
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        return True
    unshare = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        return False
    return os.execvpe("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]], os.environ | {_CUT_OFF: "1"})


def _counting_tasks(run):
    """The one thing that cannot be seen from outside."""

    def count():
        Path(_TASKS_FILE + ".new").write_text(str(len(asyncio.all_tasks())))
        os.replace(_TASKS_FILE + ".new", _TASKS_FILE)
        asyncio.get_running_loop().call_later(0.5, count)

    def counted(*arguments, **options):
        count()
        return run(*arguments, **options)

    return counted


if __name__ == "__main__":
    from tokentrail.cli.main import main
    from tokentrail.service.service import RecordingService

    RecordingService.run = _counting_tasks(RecordingService.run)
    main()
