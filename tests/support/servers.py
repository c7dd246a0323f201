"""Real MongoDB, Redis and RabbitMQ from PATH, each on free loopback ports with its data in a folder."""

import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path

import pytest

_START_SECONDS = 120
_MEMORY, _ROOM_BYTES = Path("/dev/shm"), 6e9
_handed_out = set()


def free_port():
    """Below the ports that the system hands out, so that nothing takes it while its server restarts."""
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _handed_out:
                _handed_out.add(port)
                return port


@contextmanager
def if_we_die(*command):
    """Runs the command should this process be killed inside the block, which closes the shell's input."""
    shell = ["sh", "-c", 'read -r _; eval "$0"', shlex.join(map(str, command))]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(shell, stdin=subprocess.PIPE, start_new_session=True, **quiet) as watcher:
        try:
            yield
        finally:
            watcher.kill()


@contextmanager
def quick_folder():
    """In memory where there is room: on a disk, the flushes of a new store's 50 indexes take a second."""
    roomy = _MEMORY.is_dir() and os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_BYTES
    with (
        tempfile.TemporaryDirectory(prefix="tokentrail-", dir=_MEMORY if roomy else None) as folder,
        if_we_die("sh", "-c", 'sleep 1; rm -r "$0"', folder),
    ):
        yield Path(folder)


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def wait_until(condition, what, seconds=_START_SECONDS, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
    return result


class Server:
    """A context manager. `stop` and `start` keep the port and the data."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.process = None
        self._watching = ExitStack()

    def command(self):
        raise NotImplementedError

    def environment(self):
        return {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command, log = self.command(), self.folder / "output.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=os.environ | self.environment(),
                start_new_session=True,
            )
        self._watching.enter_context(if_we_die("kill", "-9", -self.process.pid))

        def listening():
            if self.process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended:\n{log.read_text(errors='replace')[-3000:]}")
            return self._port_is_open()

        wait_until(listening, command[0])

    def _port_is_open(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def stop(self):
        """Abruptly, as in a crash."""
        if self.process:
            self.signal(signal.SIGKILL)
            self._watching.close()
            self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        # RabbitMQ's Erlang outlives its script by a moment, and `start` would take it for the new server.
        wait_until(lambda: not self._port_is_open(), "the old server to end")
        self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers on them."""
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


class Mongo(Server):
    def __init__(self, folder, *options):
        super().__init__(folder)
        self.address = f"127.0.0.1:{self.port}"
        self._options = options
        self._spare_stores = []

    def command(self):
        return [
            program("mongod"),
            *("--dbpath", self.folder, "--port", str(self.port), "--bind_ip", "127.0.0.1"),
            *("--nounixsocket", "--quiet", "--wiredTigerCacheSizeGB", "0.5"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
            *self._options,
        ]

    def client(self):
        from pymongo import MongoClient

        return MongoClient(self.address, directConnection=True, tz_aware=True)

    def hello(self):
        with self.client() as client:
            return client.admin.command("hello")

    def fresh_url(self):
        return f"mongodb://{self.address}/t{uuid.uuid4().hex[:12]}"

    @contextmanager
    def database(self):
        """A fresh database's URL. It is dropped afterwards, since each one holds dozens of files open."""
        url = self.fresh_url()
        yield url
        with self.client() as client:
            client.drop_database(url.rpartition("/")[2])

    @contextmanager
    def empty_store(self):
        """The URL of a database with no rows, which may have a store's collections and indexes already.

        Making those costs several times what a usual test does, so they are emptied and used again. The
        caller must leave them as they are.
        """
        from tokentrail.store.tables import TABLES

        url = self._spare_stores.pop() if self._spare_stores else self.fresh_url()
        with self.client() as client:
            for table in TABLES:
                client[url.rpartition("/")[2]][table.name].delete_many({})
        yield url
        self._spare_stores.append(url)


class ReplicaSet:
    def __init__(self, folder):
        options = ("--replSet", "trail", "--oplogSize", "512", "--setParameter", "enableTestCommands=1")
        self.members = [Mongo(Path(folder) / str(number), *options) for number in range(3)]

    def __enter__(self):
        with ExitStack() as stack:
            for member in self.members:
                stack.enter_context(member)
            members = [{"_id": at, "host": member.address} for at, member in enumerate(self.members)]
            # Patient, so that a busy machine causes no election that a test did not ask for.
            settings = {"electionTimeoutMillis": 30_000, "heartbeatIntervalMillis": 500}
            with self.members[0].client() as client:
                client.admin.command(
                    "replSetInitiate", {"_id": "trail", "members": members, "settings": settings}
                )
            wait_until(lambda: all(map(_has_joined, self.members)), "the members to join", pause=0.2)
            self.primary()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def fresh_url(self):
        hosts = ",".join(member.address for member in self.members)
        return f"mongodb://{hosts}/t{uuid.uuid4().hex[:12]}?replicaSet=trail"

    def primary(self):
        from pymongo.errors import OperationFailure

        candidates = cycle(self.members)

        def elected():
            replies = {member: member.hello() for member in self.members}
            if not any("primary" in reply for reply in replies.values()):
                with next(candidates).client() as client, suppress(OperationFailure):
                    client.admin.command("replSetStepUp")
            return next((member for member, reply in replies.items() if reply["isWritablePrimary"]), None)

        return wait_until(elected, "a primary", pause=0.2)

    def step_down(self):
        old = self.primary()
        with old.client() as client:
            client.admin.command("replSetStepDown", 90, secondaryCatchUpPeriodSecs=60)
        assert self.primary() is not old
        with old.client() as client:
            client.admin.command("replSetFreeze", 0)  # It may take over at the next step-down.


def _has_joined(member):
    reply = member.hello()
    return reply["isWritablePrimary"] or reply["secondary"]


class Redis(Server):
    """It saves nothing, so a restart forgets every key."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}"
        self._options = options

    def command(self):
        listen = ("--port", str(self.port), "--bind", "127.0.0.1")
        return [program("redis-server"), *listen, "--save", "", *self._options]


class _PortMapper(Server):
    """Erlang would otherwise start one on every interface, and leave it running."""

    def command(self):
        return [program("epmd"), "-address", "127.0.0.1", "-port", str(self.port)]


class Rabbit(Server):
    def __init__(self, folder, *settings, listener="tcp"):
        super().__init__(folder)
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/"
        self._mapper = _PortMapper(self.folder / "epmd")
        self._distribution_port = free_port()
        (self.folder / "plugins").write_text("[].\n")
        (self.folder / "inetrc").write_text('{host, {127,0,0,1}, ["localhost"]}.\n{lookup, [file]}.\n')
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.{listener}.1 = 127.0.0.1:{self.port}\n"
            "distribution.listener.interface = 127.0.0.1\n"
            "cluster_name = trail\n" + "".join(f"{line}\n" for line in settings)
        )

    def __enter__(self):
        self.command()
        self._mapper.__enter__()
        try:
            return super().__enter__()
        except BaseException:
            self._mapper.stop()
            raise

    def __exit__(self, *_):
        self.stop()
        self._mapper.stop()

    def command(self):
        return [program("rabbitmq-server")]

    def environment(self):
        return {
            "HOME": str(self.folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._mapper.port),
            "ERL_INETRC": str(self.folder / "inetrc"),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_NODENAME": "trail@localhost",
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder / "log"),
            "RABBITMQ_LOGS": "-",
            # Without the last three, idle schedulers spin and take a core from the workers.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": (
                "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none"
            ),
        }

    def fresh_settings(self):
        """An exchange and queues that no other test uses."""
        name = f"t{uuid.uuid4().hex[:12]}"
        return {"amqp_url": self.url, "amqp_exchange": name, "amqp_queue": f"{name}.flow"}
