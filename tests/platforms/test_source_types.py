"""Every source type has a provider, and a test of what it gives without any key."""

import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import open_rig
from tokentrail.platforms import provider_chain
from tokentrail.platforms.provider_chain import platform_of, uncovered_source_types
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.role_registry import roles_of
from tokentrail.platforms.routing import route
from tokentrail.platforms.write_plan import claim_of

DOCS = Path(__file__).parents[2] / "docs"
# The kinds of website have the same check in tests/websites/test_kinds.py.
HERE = [platform for platform in PLATFORMS if platform != "web"]
CHANNEL = [f"youtube:{m.CHANNEL}"]
IN_CATS = ["reddit:t5_s1", "reddit:t2_u1"]

# link, replies by path, status, keys
CASES = [
    ("x.com/cat/status/20", {"/fxtwitter/2/status/20": {"status": m.X_POST}}, "ok", ["x:20", "x:7"]),
    ("x.com/Cat", {"/fxtwitter/2/profile/cat": {"user": m.X_USER}}, "ok", ["x:7"]),
    ("x.com/i/user/7", {"/fxtwitter/2/profile/id:7": {"user": m.X_USER}}, "ok", ["x:7"]),
    ("x.com/i/communities/19", {}, "skipped_paid", ["x:19"]),
    ("x.com/i/chat/group_join/g19/AbCdE12345", {}, "ok", ["x:19"]),
    ("x.com/intent/post?text=meow", {}, "ok", ["x:intent:meow"]),
    ("x.com/i/trending/19", {}, "ok", ["x:trend:19"]),
    ("x.com/i/spaces/1AbC", {}, "ok", ["x:page:spaces/1AbC"]),
    (
        "t.me/cat",
        {"/telegram/cat": m.telegram_card(feed=True), "/telegram/s/cat": m.telegram_post()},
        "ok",
        ["telegram:1001"],
    ),
    ("t.me/cat/5", {"/telegram/cat/5": m.telegram_post()}, "ok", ["telegram:1001/5", "telegram:1001"]),
    ("t.me/+AbCd", {"/telegram/+AbCd": m.telegram_card("1 member", "Join Group")}, "ok", ["telegram:+AbCd"]),
    (
        f"youtu.be/{m.VIDEO}",
        {"/youtube/oembed": m.YOUTUBE_OEMBED},
        "ok",
        [f"youtube:{m.VIDEO}", "youtube:@cats"],
    ),
    (f"youtube.com/channel/{m.CHANNEL}", {f"/youtube/channel/{m.CHANNEL}": m.YOUTUBE_PAGE}, "ok", CHANNEL),
    ("youtube.com/@Cats", {"/youtube/@cats": m.YOUTUBE_PAGE}, "ok", CHANNEL),
    ("youtube.com/c/OldCats", {"/youtube/c/oldcats": m.YOUTUBE_PAGE}, "ok", CHANNEL),
    (
        f"tiktok.com/@stale/photo/{m.TIKTOK}",
        {f"/tiktok/@stale/video/{m.TIKTOK}": m.tiktok_video_page()},
        "ok",
        [f"tiktok:{m.TIKTOK}", "tiktok:77"],
    ),
    (
        "tiktok.com/@Cats",
        {"/tiktok/@cats": m.tiktok_page("user", userInfo={"user": m.TIKTOK_USER})},
        "ok",
        ["tiktok:77"],
    ),
    ("tiktok.com/tag/Cats", {}, "ok", ["tiktok:tag:cats"]),
    (f"instagram.com/reel/{m.SHORTCODE}", {}, "skipped_paid", [f"instagram:{m.SHORTCODE}"]),
    ("instagram.com/Cats", {}, "skipped_paid", ["instagram:@cats"]),
    ("instagram.com/explore/tags/cats", {}, "ok", ["instagram:tag:cats"]),
    (
        "redd.it/abc12",
        {"/arctic-shift/posts/ids": {"data": [m.reddit_thing()]}},
        "ok",
        ["reddit:t3_abc12", *IN_CATS],
    ),
    (
        "reddit.com/r/cats/comments/abc12/slug/def34",
        {"/arctic-shift/comments/ids": {"data": [m.reddit_thing(id="def34", body="Meow")]}},
        "ok",
        ["reddit:t1_def34", *IN_CATS],
    ),
    (
        "reddit.com/r/Cats",
        {"/arctic-shift/subreddits/search": {"data": [{"id": "s1", "display_name": "cats"}]}},
        "ok",
        ["reddit:t5_s1"],
    ),
    (
        "reddit.com/u/cats",
        {"/arctic-shift/users/search": {"data": [{"id": "u1", "author": "Cats"}]}},
        "ok",
        ["reddit:t2_u1"],
    ),
    (
        "github.com/Cats/coin",
        {"/github/repos/cats/coin": m.GITHUB_REPOSITORY},
        "ok",
        ["github:repository:7", "github:7"],
    ),
    ("github.com/Cats", {"/github/users/cats": m.GITHUB_OWNER}, "ok", ["github:7"]),
    ("discord.gg/cats", {"/discord/invites/cats": m.DISCORD_INVITE}, "ok", ["discord:1100000000000000001"]),
]
READ = [case[0] for case in CASES if case[1]]


def test_every_source_type_has_a_generator():
    assert uncovered_source_types() == []


def test_a_source_type_without_a_generator_is_reported(monkeypatch):
    def without_providers(platform):
        generator = platform_of(platform)
        return replace(generator, providers=()) if platform == "discord" else generator

    monkeypatch.setattr(provider_chain, "platform_of", without_providers)
    assert uncovered_source_types() == ["discord:invite"]


@pytest.mark.parametrize("platform", HERE)
def test_every_source_type_has_a_case(platform):
    declared = import_module(f"tokentrail.platforms.{platform}.urls").SHAPES.source_types
    routes = [route(case[0]) for case in CASES]
    tested = {each.source_type for each in routes if each.platform == platform}
    assert tested == declared - {"search", "short", "other"}


@pytest.mark.parametrize(("url", "served", "status", "keys"), CASES, ids=[case[0] for case in CASES])
async def test_without_a_key(url, served, status, keys):
    async with open_rig() as rig:
        for path, body in served.items():
            rig.reply(path, body)
        outcome = await rig.read(url)
        assert (outcome.status, list(outcome.objects)) == (status, keys)
        assert [seen.path for seen in rig.requests] == list(served)
    for found in outcome.objects.values():
        assert (found.identity == "inferred") == (":@" in found.key)
        assert found.type != "account" or found.handle
        address = platform_of(found.platform).refresh_url(found)
        assert address or not served
        again = route(address or found.url)
        assert again.platform == found.platform
        assert again.kind != "other"


@pytest.mark.parametrize("url", READ)
@pytest.mark.parametrize("status", [200, 302, 403, 429, 503])
async def test_a_wall_is_never_taken_for_a_missing_thing(url, status):
    async with open_rig() as rig:
        rig.reply("/*", "<html><title>Just a moment...</title><p>Log in to go on</p></html>", status)
        # Twice, as a stopped provider is passed over.
        for outcome in (await rig.read(url), await rig.read(url)):
            assert outcome.status in ("blocked", "error")
            assert outcome.reason


@pytest.mark.parametrize("platform", HERE)
def test_each_provider_has_a_probe_that_it_reads(platform):
    for provider in platform_of(platform).providers:
        probe = route(provider.probe)
        assert probe.platform == platform
        assert probe.source_type in provider.source_types


def test_every_platform_but_github_and_the_web_has_roles():
    assert [platform for platform in PLATFORMS if not roles_of(platform)] == ["github", "web"]


def test_providers_load_without_the_heavy_libraries():
    code = (
        "import sys; from tokentrail.platforms.provider_chain import uncovered_source_types as load; load();"
        "print(sorted({'aiohttp', 'selectolax', 'fastfeedparser', 'lxml'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_docs_name_every_service_and_role():
    page = (DOCS / "reference" / "services.md").read_text()
    for platform in PLATFORMS:
        for service in filter(None, (provider.service for provider in platform_of(platform).providers)):
            assert f"| `{service.name}` |" in page
        for names in roles_of(platform).values():
            assert f"| {', '.join(f'`{name}`' for name in names)} |" in page


@pytest.mark.parametrize(
    ("url", "path", "body"),
    [
        (f"youtu.be/{m.VIDEO}", "/youtube/oembed", m.YOUTUBE_OEMBED),
        (
            "redd.it/a1",
            "/reddit-oembed",
            {"title": "A cat", "html": 'href="https://www.reddit.com/r/cats/comments/a1'},
        ),
    ],
)
async def test_a_title_alone_does_not_show_that_a_post_names_no_token(url, path, body):
    async with open_rig() as rig:
        rig.reply(path, body)
        outcome = await rig.read(url)
    assert (outcome.root.text.primary, claim_of(outcome.root).readable) == ("A cat", False)
