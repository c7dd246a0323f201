import json
import subprocess
import sys
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from tests.routing.cases import GARBAGE, SPELLINGS
from tests.support.shared import shared_path
from tokentrail.model.route import Unparseable
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import ROUTERS, route
from tokentrail.platforms.shapes import Shapes

VALUES = [value for values in SPELLINGS.values() for value in values]


@pytest.mark.parametrize("target", SPELLINGS)
def test_every_spelling_and_the_route_s_own_url_give_the_target(target):
    for value in SPELLINGS[target]:
        found = route(value)
        assert found.target == target, value
        assert route(found.url).target == target, value


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_source_type_has_a_case(platform):
    routes = [route(value) for value in VALUES]
    assert {r.source_type for r in routes if r.platform == platform} == ROUTERS[platform].source_types


def test_every_shape_has_a_case(monkeypatch):
    matched, match = set(), Shapes.match

    def watched(self, address, host):
        found = match(self, address, host)
        matched.add((self.platform, found and found[0].name))
        return found

    monkeypatch.setattr(Shapes, "match", watched)
    monkeypatch.setattr("tokentrail.platforms.routing.edition", object)  # No route comes from the cache.
    for value in VALUES:
        route(value)
    declared = {(name, shape.name) for name in PLATFORMS for shape in getattr(ROUTERS[name], "shapes", ())}
    assert not declared - matched


def test_no_host_has_two_platforms():
    hosts = [host for router in ROUTERS.values() for host in router.hosts]
    assert len(hosts) == len(set(hosts))


@pytest.mark.parametrize("value", GARBAGE, ids=lambda value: ascii(value[:30]))
def test_garbage_is_unparseable_with_a_reason(value):
    found = route(value, "website")
    assert isinstance(found, Unparseable)
    assert found.reason


@pytest.mark.parametrize(
    ("value", "field", "target"),
    [
        ("@SampleCat", "twitter", "x:profile:samplecat"),
        ("https://@SampleCat", "telegram", "telegram:name:samplecat"),
        ("@sample.cat", "tiktok", "tiktok:profile:sample.cat"),
        ("@far_too_long_for_a_handle", "twitter", None),
        ("@SampleCat", None, None),
        ("SampleCat", "twitter", None),
        ("t.me/samplecat", "twitter", "telegram:name:samplecat"),
    ],
)
def test_only_a_bare_name_is_read_by_its_field(value, field, target):
    assert route(value, field).target == target


@pytest.mark.parametrize(
    ("value", "published_at"),
    [
        (f"x.com/a/status/{(1735689600000 - 1288834974657) << 22}", datetime(2025, 1, 1, tzinfo=UTC)),
        (f"tiktok.com/@a/video/{1735689600 << 32}", datetime(2025, 1, 1, tzinfo=UTC)),
        (f"truthsocial.com/@a/{1735689600000 << 16}", datetime(2025, 1, 1, tzinfo=UTC)),
        # 3 * 64**10 >> 23 is 412,316,860,416 ms after Instagram's epoch.
        ("instagram.com/p/DAAAAAAAAAA", datetime(2024, 9, 17, 1, 34, 42, 137000, tzinfo=UTC)),
        ("x.com/a/status/20", None),
        ("x.com/a/status/29000000000", None),
        ("x.com/a/status/99999999999999999999", None),
        ("tiktok.com/@a/video/107955", None),
        ("instagram.com/p/zzzzzzzzzzzzzzzzzzzz", None),
    ],
)
def test_an_id_gives_its_time_only_if_it_has_one(value, published_at):
    found = route(value)
    assert (found.kind, found.published_at) == ("content", published_at)


def test_a_route_keeps_the_author_that_the_url_names():
    found = route("twitter.com/Jack/status/20?s=20")
    assert (found.platform, found.kind, found.id, found.handle) == ("x", "content", "20", "jack")
    assert route(found.url).handle == "jack"
    assert route("x.com/i/status/20").handle is None


def test_a_site_is_requested_as_given_but_without_credentials():
    found = route("http://me:secret@www.moonbox.com/Cat/?utm_source=x#top")
    assert found.request_url == "http://www.moonbox.com/Cat/?utm_source=x"
    assert found.url == "https://moonbox.com/Cat"


def test_wrappers_are_followed_to_a_limit():
    link = "https://t.me/samplecoin"
    targets = []
    for _ in range(6):
        link = f"https://l.facebook.com/l.php?u={quote(link, safe='')}"
        targets.append(route(link).target)
    assert targets == ["telegram:name:samplecoin"] * 5 + [None]


@pytest.mark.parametrize("folder", ["data", "data/second-sample"])
def test_public_parsers_cases_route_as_labelled(folder):
    cases = [json.loads(line) for line in shared_path(f"{folder}/urls/cases.jsonl").read_text().splitlines()]
    routes = [route(case["url"]) for case in cases]
    assert [(r.platform, r.kind, r.id) for r in routes] == [
        (case["platform"], case["kind"], case.get("id")) for case in cases
    ]


def test_routing_imports_nothing_heavy():
    code = "import sys, tokentrail.platforms.link_fields; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"aiohttp", "pyarrow", "selectolax", "publicsuffixlist"} & set(loaded.split())
