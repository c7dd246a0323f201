import asyncio
import json
import os
import socket
import ssl
import subprocess
import sys
import time
import tracemalloc
import zlib

import pytest
import trustme
from aiohttp import web
from msgspec.structs import replace

from tests.net.kit import API, KEY, Resolver, call, no_such_name, page
from tests.support.loopback import Loopback, ThreadedLoopback
from tokentrail.model.errors import (
    DeferredError,
    FaultError,
    NotFoundError,
    OutageError,
    PaidUnavailableError,
    ThrottledError,
    UsageError,
)
from tokentrail.net.client import Http
from tokentrail.net.messages import Rate, Request
from tokentrail.net.priority import REFRESH, request_priority
from tokentrail.net.process_limits import MemoryLimiter

KEYED = replace(API, key_setting="youtube_key")
PAID = replace(KEYED, paid=True, needs_key=True)


async def hang(_):
    await asyncio.Event().wait()


async def test_a_reply_keeps_the_public_address_and_no_cookie(server):
    server.reply("/api/a", {"n": 1}, headers={"Set-Cookie": "id=1", "X-Note": "é"})
    async with Http(server.settings()) as http:
        await http.fetch(call())
        reply = await http.fetch(call(params={"ids": "1,2"}, json={"q": 1}))
    assert (reply.url, reply.body) == ("https://api.example.com/v1/a?ids=1,2", b'{"n": 1}')
    assert (reply.headers["x-note"], "set-cookie" in reply.headers) == ("é", False)
    sent = server.requests[1]
    assert (sent.method, sent.body, "Cookie" in sent.headers) == ("POST", b'{"q":1}', False)
    assert sent.headers["User-Agent"].startswith("Mozilla/5.0 (compatible; tokentrail/")


async def test_five_redirects_are_followed_and_six_are_not(server):
    for step in range(1, 7):
        server.reply(f"/{step}", "", 302, headers={"Location": f"/{step - 1}#top"})
    server.reply("/0", "here")
    async with Http(server.settings()) as http:
        assert (await http.fetch(page("/5"))).url == "http://cat.example.com/0"
        assert (await http.fetch(page("/5", follow=False))).status == 302
        with pytest.raises(FaultError, match="more than 5"):
            await http.fetch(page("/6"))


@pytest.mark.parametrize("place", ["header", "bearer", "query"])
async def test_a_key_goes_to_its_own_origin_only(server, place):
    service = replace(KEYED, key_place=place, key_name="key")

    async def away(request):
        raise web.HTTPFound(f"http://other.example.com/b?{request.query_string}")

    server.reply("/api/a", "", 307, headers={"Location": "/api/moved"})
    server.handle("/api/moved", away)
    server.reply("/b", "", 302, headers={"Location": "http://other.example.com/c"})
    async with Http(server.settings(youtube_key=KEY)) as http:
        await http.fetch(call(service=service))
    assert [KEY in repr(each) for each in server.requests] == [True, True, False, False]


async def test_an_endpoint_keeps_its_own_key_out_of_replies_and_reasons(server):
    async def echo(request):
        return web.Response(status=401, text=f"bad key in {request.url}")

    server.handle("/rpc", echo)
    async with Http(server.settings(endpoints={"api": f"{server.url}/rpc?api-key={KEY}"})) as http:
        reply = await http.fetch(call("", params={"a": "1"}))
        assert server.requests[0].query == {"a": "1", "api-key": KEY}
        assert KEY not in repr(reply)
        await server.__aexit__()
        with pytest.raises(OutageError, match="cannot reach api") as raised:
            await http.fetch(call(""))
        assert KEY not in f"{raised.value} {raised.value.__cause__} {http.health()}"


async def test_an_endless_reply_stops_at_the_byte_cap_or_the_deadline(server):
    def endless(chunk, pause):
        async def handler(request):
            response = web.StreamResponse()
            await response.prepare(request)
            while True:
                await response.write(chunk)
                await asyncio.sleep(pause)

        return handler

    server.handle("/video", endless(b"x" * 100_000, 0))
    server.handle("/drip", endless(b"x", 0.01))
    async with Http(server.settings()) as http:
        reply = await http.fetch(page("/video"))
    assert (len(reply.body), reply.cut) == (3_000_000, True)
    async with Http(server.settings(request_timeout=0.2)) as http:
        with pytest.raises(FaultError, match="timed out"):
            await http.fetch(page("/drip"))


async def test_the_deadline_covers_all_hops(server):
    server.reply("/", "", 302, headers={"Location": "/"}, delay=0.4)
    async with Http(server.settings(request_timeout=1)) as http:
        with pytest.raises(FaultError, match="timed out"):
            await http.fetch(page())
    assert len(server.requests) <= 3


async def test_a_bomb_is_not_inflated(server):
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(bytes(1_000_000)) for _ in range(100)) + packer.flush()
    server.reply("/", bomb, headers={"Content-Encoding": "gzip"})
    server.reply("/broken", b"not gzip", headers={"Content-Encoding": "gzip"})
    async with Http(server.settings()) as http:
        tracemalloc.start()
        reply = await http.fetch(page())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with pytest.raises(FaultError):
            await http.fetch(page("/broken"))
    assert (reply.body, reply.cut) == (bytes(3_000_000), True)
    assert peak < 20_000_000


async def test_a_slow_host_holds_up_only_itself_and_its_queue_spends_no_attempt(server):
    server.handle("/slow", hang)
    server.reply("/", "quick")
    request_priority.set(REFRESH)
    async with Http(server.settings(connections_per_host=2)) as http:
        slow = [asyncio.create_task(http.fetch(page("/slow"))) for _ in range(2)]
        assert (await http.fetch(page(host="dog.example.com"))).body == b"quick"
        with pytest.raises(DeferredError):
            await http.fetch(page())
        for task in slow:
            task.cancel()
        assert (await http.fetch(page())).body == b"quick"


async def test_few_connections_are_left_open_to_sites(server):
    async with Http(server.settings()) as http:
        for number in range(100):
            await http.fetch(page(host=f"site{number}.example.com"))
    assert any(each.headers.get("Connection") == "close" for each in server.requests)
    assert "Connection" not in server.requests[0].headers


async def test_a_dead_name_is_told_from_a_dead_network(server):
    def only_providers(host):
        return no_such_name(host) if host.endswith("example.com") else ["127.0.0.1"]

    def flaky(host):
        if host.endswith("example.com"):
            raise socket.gaierror(socket.EAI_AGAIN, "try again")
        return ["127.0.0.1"]

    resolver = Resolver(only_providers)
    async with Http(server.settings(resolve={}, endpoints={}), resolver=resolver) as http:
        with pytest.raises(NotFoundError, match=r"cat\.example\.com does not exist"):
            await http.fetch(page())
        with pytest.raises(OutageError):
            await http.fetch(call())
        resolver.answer = flaky
        with pytest.raises(FaultError):
            await http.fetch(page())
        resolver.answer, resolver.asked = no_such_name, []
        for _ in range(10):
            with pytest.raises(OutageError, match="no network"):
                await http.fetch(page())
        assert len(resolver.asked) < 20


@pytest.mark.parametrize(("status", "kind"), [(500, FaultError), (502, OutageError), (503, OutageError)])
async def test_a_5xx_is_a_fault_of_a_service_and_a_reply_of_a_site(server, status, kind):
    server.reply("/*", "", status)
    async with Http(server.settings()) as http:
        assert (await http.fetch(page())).status == status
        with pytest.raises(kind, match=str(status)):
            await http.fetch(call())


async def test_many_distinct_failures_are_an_outage_but_one_repeated_is_not(server):
    server.reply("/api/*", "", 500)
    server.reply("/api/good", {})
    async with Http(server.settings()) as http:
        for path in ["/0"] * 8 + ["/1", "/2", "/3"]:
            with pytest.raises(FaultError):
                await http.fetch(call(path))
        with pytest.raises(OutageError):
            await http.fetch(call("/4"))
        assert http.health()["api"].down
        await http.fetch(call("/good"))
        health = http.health()["api"]
    assert (health.requests, health.failures, health.down) == (13, 12, False)


async def test_a_hanging_service_gets_one_request_at_a_time(server):
    server.handle("/api/*", hang)
    async with Http(server.settings(request_timeout=0.5)) as http:
        for _ in range(2):
            server.requests.clear()
            failures = await asyncio.gather(
                *(http.fetch(call(f"/{n}")) for n in range(9)), return_exceptions=True
            )
    assert len(server.requests) <= 1
    assert not any(each.attempted for each in failures)


@pytest.mark.parametrize("header", ["Retry-After", "x-ratelimit-reset"])
async def test_a_429_pauses_only_its_service_or_host(server, header):
    value = "120" if header == "Retry-After" else str(int(time.time()) + 120)
    server.reply("/*", "", 429, headers={header: value})
    server.reply("/fine", "")
    async with Http(server.settings()) as http:
        for request in (call(), call("/b"), page(), page("/fine")):
            with pytest.raises(ThrottledError) as raised:
                await http.fetch(request)
            assert 60 < raised.value.retry_after <= 120
        assert len(server.requests) == 2
        assert (await http.fetch(page("/fine", host="dog.example.com"))).status == 200


async def test_a_bot_check_that_answers_429_is_a_page(server):
    server.reply("/", "checkpoint", 429, headers={"x-vercel-mitigated": "challenge"})
    async with Http(server.settings()) as http:
        assert (await http.fetch(page())).body == b"checkpoint"


async def test_our_rate_limit_waits_briefly_and_then_defers(server):
    service = replace(KEYED, rate=Rate(2, 600), keyed_rate=Rate(3, 600))
    for key, allowed in ((None, 2), (KEY, 3)):
        async with Http(server.settings(rate_limits={}, youtube_key=key)) as http:
            for _ in range(allowed):
                await http.fetch(call(service=service))
            with pytest.raises(DeferredError):
                await http.fetch(call(service=service))
    async with Http(server.settings(rate_limits={"api": "2/100ms", "*": "off"})) as http:
        began = time.monotonic()
        await asyncio.gather(*(http.fetch(call()) for _ in range(6)))
        assert time.monotonic() - began >= 0.2


async def test_the_paid_gate_and_budget(server):
    class Budget:
        spent = 0

        async def charge(self, service, usd, items, share=1):
            if self.spent + usd > share:
                raise PaidUnavailableError("over budget")
            self.spent += usd

    on = {"youtube_key": KEY, "enable_paid": True, "daily_budget_usd": 1}
    for missing in on:
        async with Http(server.settings(**{name: on[name] for name in on if name != missing})) as http:
            assert missing in http.unusable(PAID).lower()
            with pytest.raises(PaidUnavailableError):
                await http.fetch(call(service=PAID))
    limiter = MemoryLimiter()
    async with Http(server.settings(**on), budget=Budget(), limiter=limiter) as http:
        await http.fetch(call(service=PAID, cost_usd=0.6))
        with pytest.raises(PaidUnavailableError, match="over budget"):
            await http.fetch(call(service=PAID, cost_usd=0.6))
        await http.stop(PAID, "no credit left", 60)
        assert http.unusable(PAID) == "no credit left"
    async with Http(server.settings(**on), limiter=limiter) as another_process:
        with pytest.raises(PaidUnavailableError, match="credit"):
            await another_process.fetch(call(service=PAID))
    assert len(server.requests) == 1


async def test_offline_sends_nothing(server):
    async with Http(server.settings(offline=True)) as http:
        with pytest.raises(DeferredError):
            await http.fetch(page())
    assert server.requests == []


@pytest.mark.parametrize(
    "bad",
    [
        {"rate_limits": {"x": "fast"}},
        {"endpoints": {"x": KEY}},
        {"proxy": f"socks5://a:{KEY}@b"},
        {"resolve": {"a": "b"}},
    ],
)
async def test_a_bad_setting_is_named_without_its_key(server, bad):
    with pytest.raises(UsageError, match=next(iter(bad))) as raised:
        async with Http(server.settings(**bad)):
            pass
    assert KEY not in str(raised.value)


def tls_for(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("cat.example.com").configure_cert(context)
    return context


async def test_an_unknown_certificate_is_a_fault():
    async with Loopback(tls_for(trustme.CA())) as server, Http(server.settings()) as http:
        with pytest.raises(FaultError, match="bad TLS certificate"):
            await http.fetch(Request(url="https://cat.example.com/"))


def test_a_reply_has_its_peer_and_certificate_also_on_a_reused_connection(tmp_path):
    program = """
import json, uvloop
from tokentrail.net.client import Http
from tokentrail.net.messages import Request
from tokentrail.settings import load_settings

async def main():
    async with Http(load_settings()) as http:
        replies = [await http.fetch(Request(url="https://cat.example.com/")) for _ in range(2)]
    print(json.dumps([[r.ip, r.certificate.issuer, r.certificate.valid_from.year] for r in replies]))
uvloop.run(main())
"""
    authority = trustme.CA(organization_name="Made-up CA")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ThreadedLoopback(tls_for(authority)) as server:
        env = os.environ | server.env() | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
        printed = subprocess.check_output([sys.executable, "-c", program], env=env, cwd=tmp_path)
    assert json.loads(printed) == [["127.0.0.1", "Made-up CA", 2000]] * 2
