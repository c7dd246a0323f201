"""Every address that a request is aimed at here is this test's own server."""

import pytest
from aiohttp import web

from tests.net.kit import Resolver, call, page
from tests.support.loopback import Loopback
from tokentrail.model.errors import FaultError, OutageError, RefusedAddressError
from tokentrail.net import address_guard
from tokentrail.net.client import Http
from tokentrail.net.messages import Request

PRIVATE = "::ffff:127.0.0.1"


@pytest.fixture
def loopback_is_public(monkeypatch):
    """127.0.0.1 plays a public host, and its mapped spelling a private one."""
    monkeypatch.setattr(address_guard, "is_public", lambda host: host == "127.0.0.1")


def guarded(server, **overrides):
    return server.settings(**{"allow_private": False, "resolve": {}} | overrides)


def test_which_addresses_are_public():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 192.0.0.9 198.18.0.1
        224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%lo fc00::1 fec0::1 ff0e::1 ::10.0.0.1 ::ffff:10.0.0.1
        64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 2002:a00:1:: 2001::1 2001:db8::1 example.com"""
    public = "8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::"
    assert [each for each in private.split() if address_guard.is_public(each)] == []
    assert [each for each in public.split() if not address_guard.is_public(each)] == []


@pytest.mark.parametrize(
    "host",
    "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. ①②⑦.0.0.1 %31%32%37.0.0.1 "  # noqa: SIM905
    "[::ffff:127.0.0.1] [::ffff:7f00:1] cat.example.com@127.0.0.1 inside.example.com".split(),
)
async def test_a_private_address_is_refused_in_every_spelling(server, host):
    async with Http(guarded(server), resolver=Resolver(lambda _: ["127.0.0.1"])) as http:
        with pytest.raises(RefusedAddressError, match="private"):
            await http.fetch(page(host=f"{host}:{server.port}"))
    assert server.requests == []


@pytest.mark.parametrize(
    "url", ["ftp://cat.example.com/", "javascript:alert(1)", "http://[soon", "", "\ud800"]
)
async def test_only_web_addresses_are_read(server, url):
    async with Http(server.settings()) as http:
        with pytest.raises(RefusedAddressError):
            await http.fetch(Request(url=url))


async def test_the_resolve_setting_is_judged_too(server):
    async with Http(server.settings(allow_private=False)) as http:
        with pytest.raises(RefusedAddressError):
            await http.fetch(page())
    assert server.requests == []


async def test_one_private_answer_among_public_ones_refuses_the_name(server, loopback_is_public):
    async with Http(guarded(server), resolver=Resolver(lambda _: ["127.0.0.1", PRIVATE])) as http:
        with pytest.raises(RefusedAddressError):
            await http.fetch(page(host=f"cat.example.com:{server.port}"))
    assert server.requests == []


async def test_a_rebinding_name_is_dialled_at_the_address_that_was_judged(server, loopback_is_public):
    answers = iter([["127.0.0.1"], [PRIVATE]])
    resolver = Resolver(lambda _: next(answers))
    async with Http(guarded(server), resolver=resolver) as http, Loopback() as inside:
        assert (await http.fetch(page(host=f"cat.example.com:{server.port}"))).ip == "127.0.0.1"
        assert len(resolver.asked) == 1
        with pytest.raises(RefusedAddressError):
            await http.fetch(page(host=f"cat.example.com:{inside.port}"))
        assert inside.requests == []


@pytest.mark.parametrize("target", [f"[{PRIVATE}]", "inside.example.com"])
async def test_a_redirect_to_a_private_address_is_not_followed(server, loopback_is_public, target):
    server.reply("/", "", 302, headers={"Location": f"http://{target}:{server.port}/secret"})
    async with Http(guarded(server), resolver=Resolver(lambda _: [PRIVATE])) as http:
        with pytest.raises(RefusedAddressError):
            await http.fetch(Request(url=server.url))
    assert [each.path for each in server.requests] == ["/"]


async def test_a_trusted_endpoint_lends_neither_its_connection_nor_its_trust(server):
    own = f"own.example.com:{server.port}"
    server.reply("/api/a", {})
    server.reply("/api/away", "", 302, headers={"Location": f"{server.url}/secret"})
    settings = guarded(server, endpoints={"api": f"http://{own}/api"})
    async with Http(settings, resolver=Resolver(lambda _: ["127.0.0.1"])) as http:
        assert (await http.fetch(call())).status == 200
        with pytest.raises(RefusedAddressError):
            await http.fetch(page("/api/a", host=own))
        with pytest.raises(FaultError, match="private"):
            await http.fetch(call("/away"))
    assert [each.path for each in server.requests] == ["/api/a", "/api/away"]


async def test_behind_a_proxy_names_are_still_judged(server, loopback_is_public):
    async def forward(request):
        return web.Response(text=request.headers["Proxy-Authorization"])

    resolver = Resolver(lambda host: ["127.0.0.1" if host == "cat.example.com" else PRIVATE])
    async with Loopback() as proxy:
        proxy.handle("/", forward)
        settings = guarded(server, proxy=proxy.url.replace("//", "//me:hunter22@"))
        async with Http(settings, resolver=resolver) as http:
            reply = await http.fetch(page(host=f"cat.example.com:{server.port}"))
            for host in ("inside.example.com", "intranet", f"[{PRIVATE}]"):
                with pytest.raises(RefusedAddressError):
                    await http.fetch(page(host=f"{host}:{server.port}"))
    assert (reply.body[:6], reply.ip) == (b"Basic ", None)
    assert (len(proxy.requests), server.requests) == (1, [])
    async with Http(settings, resolver=resolver) as http:
        with pytest.raises(OutageError, match="cannot reach the proxy") as raised:
            await http.fetch(page(host=f"cat.example.com:{server.port}"))
    assert "hunter22" not in str(raised.value)
