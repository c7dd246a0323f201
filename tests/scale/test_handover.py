"""Work that passes from one worker to another."""

import asyncio
from contextlib import AsyncExitStack

from aiohttp import web

from tests.scale.publisher import eventually
from tests.service.conftest import running
from tests.support.recording import rig_on
from tests.support.stand_in import mint, x_post
from tokentrail.broker.broker import Broker
from tokentrail.model.times import now
from tokentrail.store.query import Delete, Range
from tokentrail.store.tables import CONTENTS, KEY_VALUES, TOKENS


async def test_a_read_that_outlasts_its_locks_leaves_one_result(mongo_url):
    go_on = asyncio.Event()

    async def slowly(request):
        await go_on.wait()
        return web.json_response({"status": x_post(20)})

    async with (
        rig_on(mongo_url, clock=now, request_timeout=120) as slow,
        rig_on(mongo_url, clock=now) as quick,
    ):
        slow.server.handle("/fxtwitter/2/status/20", slowly)
        seed = slow.seed("cat", twitter="x.com/cats/status/20")
        late = asyncio.create_task(slow.record(seed))
        await eventually(lambda: slow.server.requests)
        await quick.store.write([Delete(KEY_VALUES, {"key": Range(ge="lock:", lt="lock;")})])  # They ran out.
        await quick.record(seed)
        assert quick.stand_in.calls("/fxtwitter/2/status/20") == 1
        go_on.set()
        await late

        assert [(entry.status, entry.attempts) for entry in await quick.entries("cat")] == [("ok", 1)]
        assert sorted(link.type for link in await quick.links("cat")) == ["account", "content"]
        assert await quick.store.count(CONTENTS, {}) == 1


async def test_one_worker_listens_to_the_feeds_and_another_takes_over(mongo_url, redis, rabbit, monkeypatch):
    listening, at_once, published = set(), [], []
    publish = Broker.publish_launch

    async def watched(broker, seed):
        await publish(broker, seed)
        published.append(seed.mint)

    def feed(name):
        async def stream(request):
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            listening.add(name)
            at_once.append(len(listening))
            await socket.send_json({"txType": "create", "mint": mint(name), "uri": "ipfs://cat"})
            async for _ in socket:
                pass
            return socket

        return stream

    monkeypatch.setattr(Broker, "publish_launch", watched)
    settings = rabbit.fresh_settings() | {"redis_url": redis.url, "feeds": True, "refresh": False}
    async with AsyncExitStack() as stack:
        services = {}
        for name in "ab":
            rig = await stack.enter_async_context(rig_on(mongo_url, clock=now, **settings))
            rig.server.handle("/pumpportal*", feed(name))
            rig.stand_in.known = {mint(each): {"twitter": "x.com/cats"} for each in "ab"}
            services[name] = await stack.enter_async_context(AsyncExitStack())
            service = await services[name].enter_async_context(running(rig))
            await eventually(lambda service=service: "consumer" in service.health.parts())

        await eventually(lambda: rig.store.count(TOKENS, {}))
        (leader,) = listening
        listening.clear()
        await services[leader].aclose()

        async def both_recorded():
            return await rig.store.count(TOKENS, {}) == 2

        await eventually(both_recorded)
    assert at_once == [1, 1]
    assert sorted(published) == sorted(map(mint, "ab"))
