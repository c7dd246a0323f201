"""The three URLs, as people mistype them, and servers that do not answer."""

import asyncio
import socket
from itertools import product
from urllib.parse import quote

import pytest

from tests.support.command import tokentrail
from tests.support.loopback import Loopback
from tests.support.servers import free_port
from tokentrail.broker.connection import BrokerConnection
from tokentrail.coordination.redis.connection import Server
from tokentrail.model.errors import UsageError
from tokentrail.settings import Settings
from tokentrail.store.mongo.connection import connect
from tokentrail.store.servers import public_name

# These parse a URL and connect to nothing.
PARSERS = {
    "mongodb": lambda url: connect(url, name := public_name(url, "db")).name + name,
    "redis": lambda url: Server(url, "t").name,
    "amqp": lambda url: BrokerConnection(Settings(amqp_url=url)).name,
}


@pytest.mark.parametrize("scheme", PARSERS)
async def test_no_part_of_a_password_is_shown_whatever_it_holds(scheme):
    marks = [*":/?#[]@%&=, ℀", ""]
    logins = [f"me:{start}{a}hunter{b}hunter" for start, a, b in product(["", "123"], marks, marks)]
    urls = [f"{scheme}://{login}@127.0.0.1:1/0" for login in logins]
    for url in [*urls, f"{scheme}://me:hunter/0", f"{scheme}://me:hunter127.0.0.1:1/0"]:
        try:
            shown = PARSERS[scheme](url)
        except UsageError as fault:
            shown = str(fault)
        assert "hunter" not in shown, url
    encoded = f"{scheme}://me:{quote(''.join(marks), safe='')}@[::1]:1/0"
    assert PARSERS[scheme](encoded).endswith(f"{scheme}://[::1]:1/0")


def test_an_option_that_redis_does_not_know_is_a_mistake_in_the_settings():
    with pytest.raises(UsageError, match="unknown option"):
        Server("redis://127.0.0.1:1?timeout_ms=5", "t")


async def test_a_worker_names_the_server_that_is_down_or_silent_and_exits(tmp_path):
    async def start(setting, scheme, port):
        env = {"TOKENTRAIL_DB": str(tmp_path / f"{scheme}{port}.db")} | server.env()
        env[f"TOKENTRAIL_{setting}"] = f"{scheme}://me:hunter2@127.0.0.1:{port}/0"
        arguments = ("run", "--no-feeds", "--no-server")
        done = await asyncio.to_thread(tokentrail, *arguments, env=env, expect=1, timeout=120, cwd=tmp_path)
        assert f"at {scheme}://127.0.0.1:{port}/0" in done.stderr
        assert "hunter2" not in done.stderr + done.stdout

    settings = {"AMQP_URL": "amqp", "DB": "mongodb", "REDIS_URL": "redis"}
    async with Loopback() as server:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            ports = (silent.getsockname()[1], free_port())
            await asyncio.gather(*(start(*each, port) for each in settings.items() for port in ports))
