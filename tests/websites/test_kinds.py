"""What each kind calls and keeps, under every pattern."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.support.link_reads import read_link
from tests.websites.pages import PAGES, calls, content_of
from tokentrail.extract.patterns import Pattern
from tokentrail.model import errors
from tokentrail.model.objects import Text
from tokentrail.platforms.provider_chain import platform_of
from tokentrail.platforms.routing import route
from tokentrail.platforms.web.urls import KINDS

URLS = {
    "web_tool": "http://axiom.trade/stories/cat",
    "web_social": "http://pinterest.com/stories/cat",
    "web_social_post": "http://truthsocial.com/@Cat/posts/115000000000000000",
    "web_directory": "http://coincommunities.org/stories/cat",
    "web_reference": "http://knowyourmeme.com/stories/cat",
    "web_site": "http://cat.com/stories/cat",
}
NEVER_READ = ("web_tool", "web_social")
READ = ("web_directory", "web_reference", "web_site")
STATUS_ELSEWHERE = {
    "P1": "ok",
    "P2": "ok",
    "P3": "ok",
    "P4": "unsupported",
    "P5": "blocked",
    "P6": "unsupported",
    "P7": "unsupported",
}
ASKS_FEED = {"P3", "P4", "P5", "P6"}


def test_every_kind_and_pattern_has_a_case():
    assert set(URLS) == {*NEVER_READ, *READ, "web_social_post"} == set(KINDS)
    assert set(PAGES) == set(STATUS_ELSEWHERE) == {pattern.value for pattern in Pattern}


@pytest.mark.parametrize(
    ("url", "kind", "domain"),
    [
        *((url, kind, url.split("/")[2]) for kind, url in URLS.items()),
        ("https://bags.fm/cat", "web_directory", "bags.fm"),
        ("https://moonshot.com/cat", "web_directory", "moonshot.com"),
        ("https://explorer.solana.com/tx/1", "web_tool", "solana.com"),
        ("https://truthsocial.com/@cat", "web_social", "truthsocial.com"),
        ("https://sites.google.com/view/cat", "web_reference", "google.com"),
        ("https://notaxiom.trade", "web_site", "notaxiom.trade"),
        ("https://moonbox.com/cat", "web_site", "moonbox.com"),
        ("https://a.cat.co.uk", "web_site", "cat.co.uk"),
        ("https://a.grok.me", "web_site", "a.grok.me"),
        ("https://cat.blog.jp", "web_site", "cat.blog.jp"),
    ],
)
def test_the_url_alone_gives_the_kind_and_owner(url, kind, domain):
    assert (route(url).source_type, route(url).domain) == (kind, domain)


@pytest.mark.parametrize("kind", NEVER_READ)
async def test_kinds_with_nothing_to_read(server, kind):
    with pytest.raises(errors.UnsupportedError):
        await read_link(server, URLS[kind])
    assert server.requests == []


async def test_a_social_post_comes_from_its_url(server):
    content = content_of(await read_link(server, URLS["web_social_post"]))
    assert content == content_of(await read_link(server, "https://truthsocial.com/@cat/115000000000000000"))
    assert content.data == {"handle": "cat", "post_id": "115000000000000000"}
    assert content.published_at == datetime(2025, 8, 9, 17, 32, 22, 187000, tzinfo=UTC)
    assert (server.requests, platform_of("web").refresh_url(content)) == ([], None)


@pytest.mark.parametrize("kind", READ)
@pytest.mark.parametrize("pattern", PAGES)
async def test_a_pattern_is_the_same_under_every_kind(server, kind, pattern):
    server.reply("/stories/cat", PAGES[pattern])
    own, has_text = kind == "web_site", STATUS_ELSEWHERE[pattern] == "ok"
    if own or has_text:
        reading = await read_link(server, URLS[kind])
        content = content_of(reading)
        assert (reading.status, content.subtype, content.data["pattern"]) == ("ok", kind, pattern)
        assert (content.key, content.platform) == (route(URLS[kind]).url, "web")
        assert (content.text != Text(), bool(content.data["filled_by"])) == (has_text, has_text)
        assert ("domain" in content.data, reading.claim is not None) == (own, own)
        assert content.data.get("registrar") == ("Names Ltd" if own else None)
        assert platform_of("web").refresh_url(content) == URLS[kind]
    else:
        with pytest.raises(errors.ReadError, match=pattern) as caught:
            await read_link(server, URLS[kind])
        assert caught.value.status == STATUS_ELSEWHERE[pattern]
    expected = {"page": 1, "feed": pattern in ASKS_FEED, "bootstrap": own, "rdap": own, "urlscan": own}
    expected["script"] = own and pattern == "P6"
    assert calls(server) == {name: 1 for name, made in expected.items() if made}


async def test_an_articles_fields(server):
    server.reply("/stories/cat", PAGES["P1"])
    content = content_of(await read_link(server, URLS["web_reference"]))
    assert content.text == Text("The harbour cat returns", "It was away for a week.")
    assert content.published_at.isoformat() == "2026-01-05T01:00:00+00:00"
    assert (content.tags, content.media_urls) == (["cats"], ["http://knowyourmeme.com/cat.png"])
    assert content.data["filled_by"]["title"] == "og:title"


@pytest.mark.parametrize("kind", READ)
async def test_only_a_tokens_own_site_is_kept_as_evidence(server, tmp_path, kind):
    server.reply("/stories/cat", PAGES["P2"])
    await read_link(server, URLS[kind], client={"evidence_dir": tmp_path})
    assert any(tmp_path.rglob("*.warc*")) == (kind == "web_site")


def test_the_platforms_load_no_client_or_parser():
    code = (
        "import sys, tokentrail.platforms.web.platform, tokentrail.platforms.x.platform;"
        "print(*{'aiohttp', 'selectolax', 'fastfeedparser', 'lxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
