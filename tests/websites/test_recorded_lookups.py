"""Every recorded reply of RDAP and urlscan, through the real client."""

import json

import msgspec
import pytest

from tests.support.cache import MemoryMemo
from tests.support.json_mutants import mutants
from tests.support.link_reads import read_link
from tests.support.shared import shared_path
from tests.websites.pages import PAGES, SEARCH, content_of
from tokentrail.model import errors
from tokentrail.net.client import Http
from tokentrail.platforms.web.rdap import Rdap
from tokentrail.platforms.web.urlscan import count_technologies, latest_scan

RESPONSES = shared_path("data/responses")
INDEX = {
    row["file"]: (row["status"], (RESPONSES / folder / row["file"]).read_bytes())
    for folder in ("rdap", "urlscan")
    for row in map(json.loads, (RESPONSES / folder / "index.jsonl").read_text().splitlines())
}
BOOTSTRAP = "iana_bootstrap_dns.json"
REGISTRATIONS = {
    "com_registry_google.json": [
        "registered",
        "1997-09-15T04:00:00Z",
        "2028-09-14T04:00:00Z",
        "MarkMonitor Inc.",
    ],
    "com_registrar_google.json": [
        "registered",
        "1997-09-15T07:00:00Z",
        "2028-09-13T07:00:00Z",
        "MarkMonitor Inc.",
    ],
    "no_registry_without_expiration.json": ["registered", "2017-01-24T12:09:23Z", None, "Domeneshop AS"],
    "org_registrar_dates_without_zone.json": [
        "registered",
        "2008-08-18T13:19:55Z",
        "2029-08-18T13:19:55Z",
        "NAMECHEAP INC",
    ],
    "xyz_registry_abc.json": [
        "registered",
        "2014-03-20T12:59:17Z",
        "2027-03-20T23:59:59Z",
        "MarkMonitor Inc.",
    ],
    "error_404_org_json_body.json": ["unregistered", None, None, None],
    "error_404_com_empty_body.txt": ["unregistered", None, None, None],
}
SEARCHES = {
    "search_small_site.json": ("ayyza.com", ["159.69.55.137", "AS24940", None, "2023-09-26T10:37:17Z", "R3"]),
    "search_page_domain_example.json": (
        "example.com",
        [
            "2606:2800:220:1:248:1893:25c8:1946",
            "AS15133",
            "ECS (nyb/1D13)",
            "2023-01-13T00:00:00Z",
            "DigiCert TLS RSA SHA256 2020 CA1",
        ],
    ),
    "search_bare_domain_matches_other_sites.json": ("wikipedia.org", [None] * 5),
    "search_no_hits.json": ("example.com", [None] * 5),
}
RESULT, REFUSED = "result_wikipedia.json", "error_403_result_without_key.json"


@pytest.fixture
async def http(server):
    async with Http(server.settings()) as http:
        yield http


def serve(server, path, name):
    status, body = INDEX[name]
    server.reply(path, body, status=status)


def values(struct):
    return list(msgspec.to_builtins(struct).values())


def test_every_reply_has_a_case():
    assert {BOOTSTRAP, *REGISTRATIONS, *SEARCHES, RESULT, REFUSED} == set(INDEX)


async def test_ianas_list(server, http):
    serve(server, "/rdap-bootstrap/rdap/dns.json", BOOTSTRAP)
    servers = await Rdap(http, server.settings(), MemoryMemo()).bootstrap()
    assert (servers["com"], servers["kg"]) == ("https://rdap.verisign.com/com/v1/", "http://rdap.cctld.kg/")
    assert (len(servers), "io" in servers) == (1200, False)


@pytest.mark.parametrize("name", REGISTRATIONS)
async def test_registrations(server, http, name):
    serve(server, "/rdap/domain/*", name)
    assert values(await Rdap(http, server.settings(), MemoryMemo()).look_up("cat.com")) == REGISTRATIONS[name]
    assert server.requests[-1].headers["Accept"] == "application/rdap+json"


@pytest.mark.parametrize("name", SEARCHES)
async def test_searches(server, http, name):
    serve(server, SEARCH, name)
    host, expected = SEARCHES[name]
    uuid, time, *seen = values(await latest_scan(http, host))
    assert seen == expected
    assert bool(uuid) == bool(time) == any(expected)


async def test_results(server, http):
    serve(server, "/urlscan/api/v1/result/*", RESULT)
    assert await count_technologies(http, "7f0aa2ab") == 1
    serve(server, "/urlscan/api/v1/result/*", REFUSED)
    with pytest.raises(errors.ReadError, match="403"):
        await count_technologies(http, "7f0aa2ab")


@pytest.mark.parametrize(
    "name", ["com_registry_google.json", "com_registrar_google.json", "xyz_registry_abc.json"]
)
async def test_damaged_replies_never_fail_the_page(server, name):
    server.reply("/", PAGES["P2"])
    small_list = json.dumps({"services": [[["com"], ["https://registry.example/"]]]})
    sources = {
        "/rdap-bootstrap/rdap/dns.json": small_list,
        "/rdap/domain/*": INDEX[name][1],
        SEARCH: INDEX["search_small_site.json"][1],
        "/urlscan/api/v1/result/*": INDEX[RESULT][1],
    }
    for bodies in zip(*(mutants(body, 60, seed=name) for body in sources.values()), strict=True):
        for path, body in zip(sources, bodies, strict=True):
            server.reply(path, body)
        reading = await read_link(server, "http://ayyza.com/", urlscan_key="made-up-key")
        data = content_of(reading).data
        assert (reading.status, data["domain"]) == ("ok", "ayyza.com")
        assert json.loads(json.dumps(data)) == data
        assert all(
            isinstance(data[field], str | None) for field in ("registrar", "asn", "domain_created_date")
        )
