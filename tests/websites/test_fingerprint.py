"""The domain's fingerprint, on made-up replies."""

import asyncio

import pytest
from aiohttp import web

from tests.support.cache import MemoryMemo
from tests.support.link_reads import link_reader, read_link
from tests.support.loopback import Loopback
from tests.websites.pages import BOOTSTRAP, PAGES, RDAP_RECORD, SEARCH, calls, content_of, html, og, scan_of
from tokentrail.platforms.web import fingerprint

SITE = "http://cat.com/"
RESULT = "/urlscan/api/v1/result/scan-1/"


@pytest.fixture(autouse=True)
def site(server):
    server.reply("/*", PAGES["P2"], headers={"Server": "made-up"})


async def data_of(server, url=SITE, **options):
    return content_of(await read_link(server, url, **options)).data


def asked(server, prefix):
    return [each for each in server.requests if each.path.startswith(prefix)]


async def test_every_field(server):
    tag = '<script src="https://www.googletagmanager.com/gtag/js?id=G-AB12CD34EF"></script>'
    server.reply(
        "/",
        html(og(title="Cat", description="A coin.", site_name="Catland") + tag),
        headers={"Server": "made-up"},
    )
    server.reply(RESULT, {"meta": {"processors": {"wappa": {"data": [{"app": "A"}, {"app": "B"}]}}}})
    data = await data_of(server, "http://www.cat.com/", urlscan_key="made-up-key")
    assert data == {
        "pattern": "P2",
        "filled_by": {"title": "og:title", "summary": "og:description"},
        "domain": "cat.com",
        "domain_status": "registered",
        "domain_created_date": "2026-01-02T03:04:05Z",
        "domain_expiry_date": "2027-01-02T03:04:05Z",
        "registrar": "Names Ltd",
        "cert_valid_from": "2026-01-03T00:00:00Z",
        "cert_issuer": "Scanned CA",
        "ip": "127.0.0.1",
        "server": "made-up",
        "asn": "AS64500",
        "scan_time": "2026-01-04T00:00:00Z",
        "scan_uuid": "scan-1",
        "tech_count": 2,
        "og_site_name": "Catland",
        "is_news": False,
        "has_tracking": True,
        "has_token_tool": False,
        "tracking_ids": ["G-AB12CD34EF"],
    }
    assert {(each.method, each.headers["API-Key"]) for each in asked(server, "/urlscan")} == {
        ("GET", "made-up-key")
    }


async def test_without_a_key_urlscan_is_only_searched(server):
    assert (await data_of(server))["tech_count"] is None
    (search,) = asked(server, "/urlscan")
    assert search.query["q"] == 'page.domain.keyword:"cat.com" OR page.domain.keyword:"www.cat.com"'
    assert "API-Key" not in search.headers


async def test_a_failed_result_keeps_the_search(server):
    server.reply(RESULT, "", status=500)
    data = await data_of(server, urlscan_key="made-up-key")
    assert (data["asn"], data["tech_count"]) == ("AS64500", None)


async def test_a_rejected_key_is_not_sent_again(server):
    server.reply("/urlscan/api/v1/search/", {"message": "unknown key"}, status=401)
    async with link_reader(server, urlscan_key="made-up-key") as read:
        statuses = [(await read(f"http://{host}/")).status for host in ("cat.com", "dog.com")]
    assert statuses == ["ok", "ok"]
    assert calls(server)["urlscan"] == 1


async def test_a_domain_is_looked_up_once_for_all_its_pages(server):
    async with link_reader(server) as read:
        await asyncio.gather(
            *(read(f"http://{host}/{n}") for n in range(4) for host in ("cat.com", "www.cat.com"))
        )
        await read("http://app.cat.com/")
    assert calls(server) == {"page": 9, "bootstrap": 1, "rdap": 1, "urlscan": 2}


async def test_the_look_ups_run_beside_the_page(server):
    async def page_once_both_were_asked(_):
        while not (calls(server)["rdap"] and calls(server)["urlscan"]):
            await asyncio.sleep(0.01)
        return web.Response(text=PAGES["P2"], content_type="text/html")

    server.handle("/", page_once_both_were_asked)
    assert (await read_link(server, SITE)).status == "ok"


@pytest.mark.parametrize(
    "trouble",
    [
        {"status": 429},
        {"status": 500},
        {"status": 503},
        {"status": 403},
        {"body": "<html>"},
        {"body": {}},
        {"delay": 600},
    ],
    ids=str,
)
async def test_a_failed_look_up_leaves_nulls_and_is_not_remembered(server, monkeypatch, trouble):
    cache = MemoryMemo()
    for path in ("/rdap/domain/*", SEARCH):
        server.reply(path, **{"body": ""} | trouble)
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "LOOKUP_SECONDS", 0.2)
        reading = await read_link(server, SITE, cache=cache, request_timeout=600)
    data = content_of(reading).data
    assert (reading.status, data["domain"], data["ip"]) == ("ok", "cat.com", "127.0.0.1")
    assert (data["domain_status"], data["domain_created_date"], data["asn"]) == (None, None, None)

    server.reply("/rdap/domain/*", RDAP_RECORD)
    server.reply(SEARCH, scan_of("cat.com"))
    data = await data_of(server, cache=cache)
    assert (data["registrar"], data["asn"]) == ("Names Ltd", "AS64500")


async def test_sites_on_a_shared_host_are_apart_and_have_no_age(server):
    server.reply(SEARCH, scan_of("cat.vercel.app"))
    async with link_reader(server) as read:
        cat, dog = [content_of(await read(f"http://{name}.vercel.app/")) for name in ("cat", "dog")]
    assert (cat.data["domain"], dog.data["domain"]) == ("cat.vercel.app", "dog.vercel.app")
    assert (cat.data["domain_status"], cat.data["domain_created_date"]) == ("shared_host", None)
    assert (cat.data["asn"], dog.data["asn"]) == ("AS64500", None)
    assert calls(server) == {"page": 2, "urlscan": 2}


async def test_an_ip_address_is_looked_up_nowhere(server):
    data = await data_of(server, f"{server.url}/")
    assert (data["domain"], data["domain_status"], calls(server)) == ("127.0.0.1", "ip_address", {"page": 1})


@pytest.mark.parametrize(
    ("host", "bootstrap_status", "status", "name"),
    [
        ("www.cat.co.uk", 200, "registered", "cat.co.uk"),
        ("cat.io", 200, "registered", "cat.io"),
        ("猫.com", 200, "registered", "xn--z7x.com"),
        ("cat.gg", 200, "no_server", None),
        ("cat.com", 500, "registered", "cat.com"),
        ("cat.org", 500, None, None),
    ],
)
async def test_which_name_is_asked_about(server, host, bootstrap_status, status, name):
    server.reply("/rdap-bootstrap/rdap/dns.json", BOOTSTRAP, status=bootstrap_status)
    assert (await data_of(server, f"http://{host}/"))["domain_status"] == status
    assert [each.path for each in asked(server, "/rdap/")] == ([f"/rdap/domain/{name}"] if name else [])


async def test_a_users_own_server_wins(server):
    async with Loopback() as registry:
        registry.reply("/mine/domain/cat.gg", RDAP_RECORD)
        data = await data_of(server, "http://cat.gg/", rdap_servers={".GG": f"{registry.url}/mine"})
    assert (data["registrar"], calls(server)["bootstrap"]) == ("Names Ltd", 0)


async def test_one_registrys_429_pauses_no_other(server):
    listed = [[["com"], ["http://busy.example/busy/"]], [["org"], ["http://calm.example/calm/"]]]
    server.reply("/rdap-bootstrap/rdap/dns.json", {"services": listed})
    server.reply("/busy/*", "", status=429, headers={"Retry-After": "600"})
    server.reply("/calm/*", RDAP_RECORD)
    endpoints = {name: f"{server.url}/{name}" for name in ("rdap-bootstrap", "urlscan")}
    async with link_reader(server, endpoints=endpoints) as read:
        found = [
            content_of(await read(f"http://{host}/")).data["registrar"]
            for host in ("a.com", "b.com", "c.org")
        ]
    assert (found, len(asked(server, "/busy"))) == ([None, None, "Names Ltd"], 1)


async def test_a_replay_gives_the_same_reading(server, tmp_path):
    server.reply("/", "", status=301, headers={"Location": "/home"})
    live = await read_link(server, SITE, archive=str(tmp_path))
    made = len(server.requests)
    assert await read_link(server, SITE, replay=[str(tmp_path)]) == live
    assert len(server.requests) == made
