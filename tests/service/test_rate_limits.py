"""Rate limits as the provider sees them."""

import asyncio
import time

import pytest
from aiohttp import web

from tests.support.loopback import Loopback
from tokentrail.app import open_app
from tokentrail.net.client import Http
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.net.priority import LAUNCH
from tokentrail.sources.chain import rpc_history as nodes


async def test_requests_that_arrive_late_do_not_crowd_the_next_window():
    service, counted = Service(name="late", base_url="https://late.example", rate=Rate(2, 0.3)), []

    async def count(request):
        await asyncio.sleep(0.25 if len(server.requests) <= 2 else 0)
        counted.append(time.monotonic())
        return web.Response()

    async with Loopback() as server, Http(server.settings(rate_limits={})) as http:
        server.handle("/*", count)
        for _ in range(2):
            await asyncio.gather(*(http.fetch(Request(url=service.base_url, service=service)) for _ in "ab"))
    assert min(counted[2] - counted[0], counted[3] - counted[1]) >= 0.3


@pytest.mark.parametrize("mishap", ["late", "wrong shape", "no header", "another worker"])
async def test_a_nodes_limit_for_one_method_holds_as_the_node_counts(tmp_path, monkeypatch, mishap):
    monkeypatch.setattr(nodes, "_LIMIT_WINDOW_SECONDS", 0.3)
    counted = []

    async def count(request):
        nth = len(server.requests)
        await asyncio.sleep(0.25 if mishap == "late" and nth == 2 else 0)
        counted.append(time.monotonic())
        if nth == 2 and mishap in ("wrong shape", "no header"):
            return web.json_response({"result": []} if mishap == "no header" else {"status": 1})
        return web.json_response({"result": []}, headers={"x-ratelimit-method-limit": "2"})

    async with Loopback() as server:
        server.handle("/*", count)
        settings = server.settings(db=str(tmp_path / "trail.db"))
        async with open_app(settings) as one, open_app(settings) as two:
            apps = (one, two if mishap == "another worker" else one)
            readers = [app.online.sources.node(LAUNCH) for app in apps]
            await readers[0].signatures("a")
            second = asyncio.create_task(readers[1].signatures("a"))
            await asyncio.wait([second], timeout=0.1 if mishap == "late" else None)
            await asyncio.gather(second, *(reader.signatures("a") for reader in readers * 2))
    assert min(later - earlier for earlier, later in zip(counted, counted[2:], strict=False)) >= 0.3
