"""The commands against servers that take only TLS and a password."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import bson
import pytest
import redis

from tests.scale.publisher import eventually, publishing
from tests.support.command import start, tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.secured_servers import PASSWORD, USER, SecuredServers
from tests.support.servers import free_port, if_we_die, quick_folder
from tests.support.stand_in import StandIn, mint
from tokentrail.app import open_app, open_store
from tokentrail.broker.broker import Broker
from tokentrail.model.errors import TokentrailError
from tokentrail.model.status import Status
from tokentrail.settings import Settings
from tokentrail.store.tables import ENTRIES

SETTINGS = ("db", "redis_url", "amqp_url")
SECRET = "hunter"
"""Both ends of the password, which read the same when it is percent-encoded."""
RUN = ("run", "--no-feeds", "--no-refresh")


@pytest.fixture(scope="module")
def servers():
    assert PASSWORD.startswith(SECRET) and PASSWORD.endswith(SECRET)
    with quick_folder() as folder, SecuredServers(folder).running() as running:
        yield running


@pytest.fixture
def providers():
    with ThreadedLoopback() as server:
        yield StandIn(server)


def variables(**settings):
    return {f"TOKENTRAIL_{name.upper()}": str(value) for name, value in settings.items()}


def output(*arguments, **options):
    done = tokentrail(*arguments, timeout=120, **options)
    assert SECRET not in done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def refused(providers, tmp_path):
    """Each case is a setting, its URL, and words of the message. A worker that is let in never exits."""

    def check(number, case):
        setting, url, cause = case
        env = providers.server.env() | variables(**{"db": tmp_path / f"{number}.db", setting: url})
        with start(*RUN, "--no-server", env=env, cwd=tmp_path) as worker:
            try:
                message = worker.communicate(timeout=90)[1]
            finally:
                worker.kill()
        assert worker.returncode == 1, message
        assert cause in message, url
        assert f"{url.partition('://')[0]}://{url.partition('@')[2].partition(':')[0]}:" in message
        assert SECRET not in message
        assert "Traceback" not in message

    def check_all(cases):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check, range(len(cases)), cases))

    return check_all


async def test_a_worker_records_and_the_commands_read_and_the_password_stays_in_the_settings(
    servers, providers, tmp_path
):
    settings = servers.rabbit.fresh_settings() | {name: servers.url(name) for name in SETTINGS}
    env, port = providers.server.env() | variables(**settings), free_port()
    log, link = tmp_path / "worker.log", "t.me/cats"
    events = [{"tokenAddress": mint(n), "approxBuyUsd": 5, "telegram": link} for n in range(2)]

    async def ask(*arguments, **more):
        return await asyncio.to_thread(output, *arguments, env=env | variables(**more), cwd=tmp_path)

    async def has_read_all(store):
        assert worker.poll() is None, log.read_text()
        return await store.count(ENTRIES, {"status": Status.OK}) == len(events)

    async with Broker(Settings(**settings)), publishing(settings) as team:
        await team.send([*events, b"not an event"])
    with (
        log.open("w") as stream,
        start(*RUN, "--port", port, env=env, stdout=stream, stderr=stream, cwd=tmp_path) as worker,
        if_we_die("kill", "-9", worker.pid),
    ):
        try:
            async with publishing(settings) as team:
                await eventually(lambda: team.depth(".dead"))
            async with open_store(Settings(db=settings["db"]), create=True) as store:
                await eventually(lambda: has_read_all(store))
            async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as browser:
                for path in ("/", "/api/v1/status", "/metrics"):
                    async with browser.get(path) as reply:
                        assert SECRET not in await reply.text()
            worker.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(worker.wait, 60) == 0
        finally:
            worker.kill()
    assert "Traceback" not in log.read_text()

    who, card, status, dead, doctor, _ = await asyncio.gather(
        ask("who", link, "--json"),
        ask("show", mint(0), "--json"),
        ask("status"),
        ask("dead-letters"),
        ask("doctor", offline=True),
        ask("copy", "--to", "copy.db"),
    )
    assert mint(0) in who and mint(1) in who
    assert link in card
    assert "telegram" in status
    assert "not an event" in dead
    assert "4 ok, 0 not ok" in doctor
    assert mint(1) in await ask("export", "tokens", db="copy.db")

    with servers.mongo_client(username=USER, password=PASSWORD) as client:
        names = client.trail.list_collection_names()
        stored = b"".join(bson.encode(row) for name in names for row in client.trail[name].find())
    assert mint(0).encode() in stored
    with redis.Redis.from_url(settings["redis_url"]) as client:
        # The worker took its locks here.
        assert client.info("commandstats")["cmdstat_set"]["calls"] >= len(events)
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert SECRET.encode() not in stored + files


def test_an_unknown_authority_another_name_and_a_wrong_password_are_refused(servers, refused):
    wrong_password = {
        "db": "Authentication failed",
        "redis_url": "invalid username-password",
        "amqp_url": "ACCESS_REFUSED",
    }
    # MongoDB sends its authority's certificate along, and the others do not.
    unknown = dict.fromkeys(SETTINGS, "unable to get local issuer") | {
        "db": "certificate in certificate chain"
    }
    with_a_member_down = servers.url("db", host=f"127.0.0.1:{free_port()},localhost")
    cases = [("db", with_a_member_down, "certificate is not valid for 'localhost'")]
    for name in SETTINGS:
        cases += [
            (name, servers.url(name, trusting=False), unknown[name]),
            (name, servers.url(name, host="localhost"), "certificate is not valid for 'localhost'"),
            (name, servers.url(name, password=PASSWORD * 2), wrong_password[name]),
        ]
    refused(sorted(cases, key=lambda case: case[0] != "db"))  # MongoDB's waits then overlap.


async def test_a_slip_in_the_url_never_weakens_tls(servers, tmp_path):
    mongo, rabbit = (servers.url(name, trusting=False) for name in ("db", "amqp_url"))
    for setting, url, cause in [
        ("db", mongo.replace("tls=true", "tls=True"), "tls must be 'true' or 'false'"),
        ("db", mongo.replace("tls=true", "tsl=true"), "Unknown option"),
        ("redis_url", servers.url("redis_url").replace("rediss:", "redis:"), "begin it with rediss://"),
        ("amqp_url", servers.url("amqp_url").replace("amqps:", "amqp:"), "begin it with amqps://"),
        ("amqp_url", rabbit.replace("amqps:", "amqp:") + "?ssl=true", "unknown option"),
        ("amqp_url", rabbit + "?no_verify_ssl=false", "must be 0 or 1"),
        ("amqp_url", rabbit + "?cadata=abc", "must be base64"),
        *((name, servers.url(name, trusting=tmp_path / "none"), "not readable") for name in SETTINGS),
    ]:
        settings = Settings(**{"db": str(tmp_path / "trail.db"), setting: url}, offline=True)
        with pytest.raises(TokentrailError, match=cause) as raised:
            async with Broker(settings) if setting == "amqp_url" else open_app(settings):
                pass
        assert SECRET not in str(raised.value)


def test_a_refused_minority_of_redis_servers_is_named(servers, providers, tmp_path):
    trusted, untrusted = servers.url("redis_url"), servers.url("redis_url", trusting=False)
    urls = [trusted, trusted.replace("?", "/1?"), f"{untrusted}/2"]
    env = providers.server.env() | variables(db=tmp_path / "trail.db", redis_url=",".join(urls))
    logs = output(*RUN, "--no-server", "--events", "-", input="", env=env, cwd=tmp_path)
    assert f"rediss://127.0.0.1:{servers.redis.port}/2" in logs
    assert "certificate verify failed" in logs
