import json
from datetime import timedelta

import pytest
from aiohttp import web

from tests.net.kit import KEY
from tests.sources.kit import URI, mint
from tokentrail.model.errors import OutageError, ReadError
from tokentrail.model.times import now
from tokentrail.net.client import Http
from tokentrail.sources.chain.feed import chain_logs
from tokentrail.sources.witness_feeds import Heartbeat, jupiter_recent, pumpportal

WRAPPED_SOL = "So11111111111111111111111111111111111111112"


def send_frames(server, frames, *, then_hang=False):
    async def handler(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        assert await socket.receive_json() == {"method": "subscribeNewToken"}
        for frame in frames:
            await socket.send_str(frame)
        await (socket.receive() if then_hang else socket.close())
        return socket

    server.handle("/pumpportal", handler)


async def drain(feed):
    items = []
    with pytest.raises(ReadError) as raised:
        async for item in feed:
            items.append(item)
    return items, raised.value


def create(address):
    return json.dumps({"txType": "create", "mint": address, "uri": URI, "name": 5})


async def test_only_launches_become_seeds_and_a_close_is_an_outage(server):
    migration = json.dumps({"txType": "migrate", "mint": mint(1)})
    quote_coin = json.dumps({"txType": "create", "mint": mint(2), "pool": "pump"})
    frames = ["{", "[" * 5000, "[]", create("x"), create(WRAPPED_SOL), migration, quote_coin, create(mint())]
    send_frames(server, frames)
    async with Http(
        server.settings(endpoints={"pumpportal": f"ws://127.0.0.1:{server.port}/pumpportal"})
    ) as http:
        items, failure = await drain(pumpportal(http))
    assert [type(each) for each in items[:-1]] == [Heartbeat] * 7
    assert (items[-1].mint, items[-1].uri, items[-1].name) == (mint(), URI, None)
    assert isinstance(failure, OutageError) and "closed" in str(failure)


async def test_a_refused_or_silent_socket_is_an_outage(server):
    async with Http(server.settings()) as http:
        assert "HTTP 404" in str((await drain(pumpportal(http)))[1])
        send_frames(server, [], then_hang=True)
        assert "sent nothing" in str((await drain(pumpportal(http, stall_seconds=0.1)))[1])


async def test_a_key_that_a_socket_echoes_is_hidden(server):
    """The refusal goes to the log, and into the store as the reason of a gap."""

    async def refuse(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        error = {"code": -32401, "message": f"{request.query['api-key']} has no credits"}
        async for asked in socket:
            await socket.send_json({"id": asked.json()["id"], "error": error})
        return socket

    server.handle("/node", refuse)
    async with Http(server.settings(endpoints={"solana_ws": f"{server.url}/node?api-key={KEY}"})) as http:
        _, failure = await drain(chain_logs(http))
    assert "REDACTED has no credits" in str(failure)


async def test_a_frame_past_a_megabyte_ends_the_connection(server):
    frames = [
        json.dumps({"txType": "create", "mint": mint(size % 100), "uri": URI, "name": "a" * size})
        for size in (10, 2**21)
    ]
    send_frames(server, frames, then_hang=True)
    async with Http(server.settings()) as http:
        items, failure = await drain(pumpportal(http))
    assert [each.mint for each in items if not isinstance(each, Heartbeat)] == [mint(10)]
    assert isinstance(failure, OutageError) and "sent nothing" not in str(failure)


async def test_polls_give_each_token_once_and_say_when_they_do_not_overlap(server):
    polls = iter([[2, 1], [3, 2], [3, 2], [9, 8]])

    async def recent(_):
        poll = next(polls, None)
        return web.json_response([{"id": mint(n)} for n in poll]) if poll else web.Response(status=503)

    server.handle("/jupiter/recent", recent)
    async with Http(server.settings(rate_limits={"jupiter": "2/50ms"})) as http:
        items, failure = await drain(jupiter_recent(http, every=0))
    beats = [each for each in items if isinstance(each, Heartbeat)]
    assert [each.mint for each in items if each not in beats] == [mint(n) for n in (1, 2, 3, 8, 9)]
    assert isinstance(failure, OutageError)


async def test_a_list_that_stands_still_is_an_outage(server):
    server.reply("/jupiter/recent", [{"id": mint()}])
    start = now()
    async with Http(server.settings(), clock=lambda: start + timedelta(minutes=len(server.requests))) as http:
        _, failure = await drain(jupiter_recent(http, every=0))
    assert "has not changed" in str(failure)
