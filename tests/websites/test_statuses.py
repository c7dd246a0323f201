"""Failures, redirects and hostile pages, over real sockets."""

import asyncio
import gzip
import socket

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver

from tests.support.link_reads import link_reader, read_link
from tests.websites.pages import MINT, PAGES, PROSE, calls, content_of, html, og
from tokentrail.model import errors
from tokentrail.model.objects import Text
from tokentrail.model.reading import Moved

SITE, REFERENCE = "http://cat.com/", "http://knowyourmeme.com/"
TITLED = "<title>Harbour cat</title>"
FAILURES = [
    (404, PAGES["P1"], {}, "not_found"),
    (410, "", {}, "not_found"),
    (401, "", {}, "blocked"),
    (403, PAGES["P2"], {}, "blocked"),
    (503, PAGES["P5"], {}, "blocked"),
    (429, "", {"x-vercel-mitigated": "challenge"}, "blocked"),
    (202, "", {"x-amzn-waf-action": "challenge"}, "blocked"),
    (404, "", {"cf-mitigated": "challenge"}, "blocked"),
    (402, "", {}, "error"),
    (500, PAGES["P2"], {}, "error"),
    (503, "", {}, "error"),
    (302, "", {}, "error"),
]


def redirect(server, path, to, delay=0):
    server.reply(path, "", status=302, headers={"Location": to}, delay=delay)


def assert_failed(reading, status, words):
    content = content_of(reading)
    assert (reading.status, content.status, words in reading.reason) == (status, status, True), reading.reason
    assert (content.key, content.text, content.data["has_tracking"]) == ("https://cat.com/", Text(), None)
    assert content.data["domain_created_date"] == "2026-01-02T03:04:05Z"
    assert reading.claim.verdict(MINT) == "unseen"


@pytest.mark.parametrize(("code", "body", "headers", "status"), FAILURES, ids=lambda value: str(value)[:9])
async def test_a_failed_site_keeps_its_fingerprint_and_a_failed_reference_nothing(
    server, code, body, headers, status
):
    server.reply("/", body, status=code, headers=headers)
    assert_failed(await read_link(server, SITE), status, f"HTTP {code}")
    with pytest.raises(errors.ReadError, match=f"HTTP {code}") as caught:
        await read_link(server, REFERENCE)
    assert (caught.value.status, caught.value.attempted) == (status, True)
    assert calls(server)["feed"] == 0


class FailingNames(AbstractResolver):
    """Fails for the names that end so. The client only looks the others up, to see that it is online."""

    def __init__(self, ending, code):
        self.ending, self.code = ending, code

    async def resolve(self, host, port=0, family=0):
        if host.endswith(self.ending):
            raise socket.gaierror(self.code, "made up")
        return [
            {
                "hostname": host,
                "host": "127.0.0.1",
                "port": port,
                "family": socket.AF_INET,
                "proto": 0,
                "flags": 0,
            }
        ]

    async def close(self):
        pass


@pytest.mark.parametrize(("code", "status"), [(socket.EAI_NONAME, "not_found"), (socket.EAI_AGAIN, "error")])
async def test_a_name_that_does_not_resolve(server, code, status):
    reading = await read_link(server, SITE, resolve={}, client={"resolver": FailingNames("cat.com", code)})
    assert_failed(reading, status, "cat.com")
    assert content_of(reading).data["ip"] == "192.0.2.7"


async def test_what_says_nothing_of_the_site_is_raised(server):
    server.reply("/", "", status=429)
    with pytest.raises(errors.ThrottledError):
        await read_link(server, SITE)
    with pytest.raises(errors.OutageError, match="no network"):
        await read_link(server, SITE, resolve={}, client={"resolver": FailingNames("", socket.EAI_AGAIN)})
    with pytest.raises(errors.DeferredError):
        await read_link(server, SITE, offline=True)
    with pytest.raises(errors.RefusedAddressError):
        await read_link(server, SITE, allow_private=False)
    assert calls(server)["page"] == 1


async def test_a_redirect_to_another_scheme_is_refused(server):
    redirect(server, "/", "ftp://cat.com/")
    with pytest.raises(errors.RefusedAddressError):
        await read_link(server, SITE)


@pytest.mark.parametrize(
    "to",
    [
        "http://x.com/cat/status/20",
        "http://t.me/samplecoin",
        "http://bit.ly/Ab12",
        "http://pump.fun/coin/cat",
        "http://knowyourmeme.com/memes/cat",
        "http://google.com/url?q=http://dog.com/",
    ],
)
@pytest.mark.parametrize("by_refresh", [False, True])
async def test_a_hop_to_a_platform_or_another_kind_is_not_requested(server, to, by_refresh):
    redirect(server, "/", "/go")
    if by_refresh:
        server.reply("/go", html(f'<meta http-equiv="refresh" content="0; url={to}">', ""))
    else:
        redirect(server, "/go", to)
    assert await read_link(server, SITE) == Moved(to)
    assert calls(server)["page"] == 2


async def test_five_hops_are_followed_and_a_sixth_is_not(server):
    for number in range(1, 6):
        redirect(server, f"/{number}", f"/{number - 1}")
    server.reply("/0", PAGES["P2"])
    redirect(server, "/", "/5")
    assert content_of(await read_link(server, f"{SITE}5")).key == "https://cat.com/0"
    assert_failed(await read_link(server, SITE), "error", "more than 5 redirects")


async def test_a_redirect_loop(server):
    redirect(server, "/", "/")
    assert_failed(await read_link(server, SITE), "error", "more than 5 redirects")
    assert calls(server)["page"] == 6


async def test_pages_that_refresh_to_each_other_end_on_a_page(server):
    server.reply("/", html(TITLED + '<meta http-equiv="refresh" content="0; url=/b">'))
    server.reply("/b", html(TITLED + '<meta http-equiv="refresh" content="0; url=/">'))
    assert content_of(await read_link(server, SITE)).key == "https://cat.com/b"


async def test_all_hops_share_one_deadline(server):
    for path, to in (("/", "/1"), ("/1", "/2"), ("/2", "/3")):
        redirect(server, path, to, delay=0.25)
    server.reply("/3", PAGES["P2"])
    assert_failed(await read_link(server, SITE, request_timeout=0.6), "error", "timed out")


async def test_a_site_that_moved_has_the_row_and_fingerprint_of_its_new_domain(server):
    redirect(server, "/", "http://www.dog.org/home")
    server.reply("/home", PAGES["P2"])
    content = content_of(await read_link(server, SITE))
    assert (content.key, content.data["domain"], content.data["asn"]) == (
        "https://dog.org/home",
        "dog.org",
        None,
    )
    assert "/rdap/domain/dog.org" in [each.path for each in server.requests]


@pytest.mark.parametrize(("pattern", "code"), [("P5", 200), ("P5", 403), ("P7", 200)])
async def test_two_sites_that_end_on_one_wall_or_parking_page_share_nothing(server, pattern, code):
    redirect(server, "/", "http://wall.org/check")
    tracked = PAGES[pattern].replace(
        "</head>", '<script src="https://www.googletagmanager.com/gtag/js?id=G-AB12CD34EF"></script></head>'
    )
    server.reply("/check", tracked, status=code)
    for domain in ("cat.com", "dog.com"):
        content = content_of(await read_link(server, f"http://{domain}/"))
        assert (content.key, content.data["domain"]) == (f"https://{domain}/", domain)
        assert (content.data["pattern"], content.data["tracking_ids"], content.text) == (pattern, [], Text())


@pytest.mark.parametrize(
    ("canonical", "key"),
    [
        ("https://nytimes.com/a", "/story?p=1"),
        ("https://cat.com/", "/story?p=1"),
        ("https://cat.com/real", "/real"),
    ],
)
async def test_a_canonical_is_the_key_only_where_it_can_be_believed(server, canonical, key):
    server.reply(
        "/story", html(f'<link rel="canonical" href="{canonical}">' + og(title="A", description="B"))
    )
    assert content_of(await read_link(server, f"{SITE}story?p=1&utm_source=x")).key == f"https://cat.com{key}"
    assert [each.query for each in server.requests if each.path == "/story"] == [
        {"p": "1", "utm_source": "x"}
    ]


async def test_a_sites_claim(server):
    server.reply("/", html(TITLED, f"{PROSE}<p>CA: {MINT}</p>"))
    claim = (await read_link(server, SITE)).claim
    assert (claim.verdict(MINT), claim.verdict(MINT[::-1])) == ("match", "other")


BROKEN_JSON_LD = '<script type="application/ld+json">{"headline": "Wrong", </script>'
ODD_PAGES = {
    "empty": lambda: (b"", {}, "P6", None),
    "broken JSON-LD": lambda: (html(BROKEN_JSON_LD + TITLED), {}, "P3", "Harbour cat"),
    "50 MB": lambda: (html(TITLED, PROSE * 125_000), {}, "P3", "Harbour cat"),
    "gzip bomb": lambda: (
        gzip.compress(html(TITLED).encode() + b" " * 100_000_000, 1),
        {"Content-Encoding": "gzip"},
        "P3",
        "Harbour cat",
    ),
    "100,000 nested tags": lambda: (html(TITLED, PROSE + "<div>" * 100_000), {}, "P3", "Harbour cat"),
    "Shift_JIS": lambda: (
        html('<meta charset="Shift_JIS"><title>港の猫</title>').encode("shift_jis"),
        {"Content-Type": "text/html"},
        "P3",
        "港の猫",
    ),
    "EUC-KR": lambda: (
        html("<title>항구의 고양이</title>").encode("euc-kr"),
        {"Content-Type": "text/html; charset=EUC-KR"},
        "P3",
        "항구의 고양이",
    ),
    "a picture": lambda: (b"\x89PNG" + TITLED.encode(), {"Content-Type": "image/png"}, "P6", None),
}


@pytest.mark.parametrize("name", ODD_PAGES)
async def test_odd_pages(server, name):
    body, headers, pattern, title = ODD_PAGES[name]()
    server.reply("/", body, headers=headers)
    reading = await read_link(server, SITE)
    content = content_of(reading)
    assert (reading.status, content.data["pattern"], content.text.primary) == ("ok", pattern, title)


@pytest.mark.parametrize(("size", "status"), [(65_000, "ok"), (66_000, "error")])
async def test_a_header_may_have_64_kib(server, size, status):
    server.reply("/", TITLED, headers={"Content-Security-Policy": "a" * size})
    assert (await read_link(server, SITE)).status == status


async def test_a_redirect_to_an_overlong_address_is_refused(server):
    redirect(server, "/", "/" + "a" * 33_000)
    with pytest.raises(errors.RefusedAddressError, match="longer than 32768"):
        await read_link(server, SITE)


def endless(chunk, pause, content_type):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        while True:
            await response.write(chunk)
            await asyncio.sleep(pause)

    return handler


async def test_a_reply_that_drips_ends_at_the_deadline(server):
    server.handle("/", endless(b"<p>", 0.05, "text/html"))
    assert_failed(await read_link(server, SITE, request_timeout=0.4), "error", "timed out")


async def test_an_endless_video_ends_at_the_byte_cap(server):
    server.handle("/", endless(b"\0" * 65_536, 0, "video/mp4"))
    reading = await read_link(server, SITE)
    assert (content_of(reading).data["pattern"], reading.claim.readable) == ("P6", False)


async def test_a_cancelled_read_leaves_no_look_up_running(server):
    server.reply("/", "", delay=60)
    server.reply("/rdap/domain/*", "", delay=60)
    async with link_reader(server) as read:
        reading = asyncio.create_task(read(SITE))
        while not calls(server)["rdap"]:
            await asyncio.sleep(0.01)
        reading.cancel()
        await asyncio.wait([reading])
        assert not [task for task in asyncio.all_tasks() if "Lookups" in task.get_coro().__qualname__]
