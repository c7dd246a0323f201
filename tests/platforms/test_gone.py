""" "Gone" needs proof, in a first read and in the refresh. The replies are made up, in the services' shapes."""

import random
from datetime import timedelta

import pytest
from aiohttp import web
from msgspec.structs import replace

from tests.platforms import made_up
from tests.platforms.rig import open_rig
from tests.refresh.conftest import week_on
from tests.support.cache import MemoryMemo
from tests.support.shared import shared_path
from tests.support.stand_in import mint, x_post, x_user
from tokentrail.model.errors import FaultError
from tokentrail.model.times import now
from tokentrail.platforms.web.rdap import Rdap
from tokentrail.store.query import Delete
from tokentrail.store.tables import READS

PROFILE, POST = "https://x.com/cat", "https://x.com/cat/status/20"
CAT = {"id": 2064938125785505001, "screen_name": "Cat", "name": "cat", "followers_count": 12}
DOWN, WALL, PAGE_404 = ("down", 503), ("<html>Denied</html>", 403), ("<html>Nothing here</html>", 404)
FX_404 = ({"code": 404, "message": "User not found"}, 404)
VX_404, VX_FAILED = ({"error": "User not found."}, 404), ({"error": "Extract error"}, 500)
EMBED = ({"url": PROFILE, "html": "<a></a>"}, 200)


def serve(server, **replies):
    for service, (body, status) in replies.items():
        server.reply(f"/{service.replace('_', '-')}/*", body, status)


def copy_of_age(**age):
    return CAT | {"fetched_on": int((now() - timedelta(**age)).timestamp())}, 200


@pytest.fixture
async def week(tmp_path):
    async with week_on(tmp_path / "trail.db") as made:
        yield made


@pytest.mark.parametrize(
    ("fx", "vx", "oembed", "status"),
    [
        (FX_404, (CAT, 200), PAGE_404, "ok"),
        (WALL, (CAT, 200), DOWN, "ok"),
        (FX_404, VX_404, PAGE_404, "not_found"),
        (FX_404, VX_404, DOWN, "not_found"),
        (WALL, VX_404, PAGE_404, "not_found"),
        (FX_404, ({"error": "User is suspended"}, 500), EMBED, "suspended"),
        (FX_404, ({"error": "Your account is suspended and is not permitted"}, 500), EMBED, "error"),
        (FX_404, VX_404, EMBED, "error"),
        (FX_404, VX_FAILED, EMBED, "error"),
        (FX_404, VX_FAILED, DOWN, "error"),
        (FX_404, PAGE_404, WALL, "error"),
        (PAGE_404, PAGE_404, PAGE_404, "error"),
        (FX_404, (CAT | {"screen_name": "dog"}, 200), DOWN, "error"),
    ],
)
async def test_a_profile(fx, vx, oembed, status):
    async with open_rig() as rig:
        serve(rig.server, fxtwitter=fx, vxtwitter=vx, x_oembed=oembed)
        assert [(await rig.read(PROFILE)).status for _ in range(2)] == [status, status]


@pytest.mark.parametrize(
    ("fx", "syndication", "oembed", "status"),
    [
        (FX_404, PAGE_404, PAGE_404, "not_found"),
        (FX_404, ({}, 200), DOWN, "not_found"),
        (FX_404, PAGE_404, EMBED, "error"),
        (FX_404, DOWN, PAGE_404, "error"),
        (WALL, PAGE_404, PAGE_404, "error"),
        (FX_404, ({"__typename": "TweetTombstone", "tombstone": {}}, 200), WALL, "error"),
    ],
)
async def test_a_post(fx, syndication, oembed, status):
    async with open_rig() as rig:
        serve(rig.server, fxtwitter=fx, syndication=syndication, x_oembed=oembed)
        assert [(await rig.read(POST)).status for _ in range(2)] == [status, status]


async def test_an_old_copy_keeps_its_date_and_disproves_no_deletion():
    async with open_rig() as rig:
        serve(rig.server, fxtwitter=FX_404, vxtwitter=copy_of_age(hours=20), x_oembed=EMBED)
        account = (await rig.read(PROFILE)).root
        assert (account.key, account.metrics_latest["followers"]) == (f"x:{CAT['id']}", 12)
        assert timedelta(hours=20) <= now() - account.metrics_at < timedelta(hours=21)
        assert not rig.requests[1].headers["User-Agent"].startswith("Mozilla")
        serve(rig.server, x_oembed=PAGE_404)
        assert (await rig.read(PROFILE)).status == "not_found"


@pytest.mark.parametrize("fx", [FX_404, DOWN])
async def test_an_old_copy_ties_no_newer_token_to_the_handles_previous_holder(week, fx):
    serve(week.server, vxtwitter=copy_of_age(hours=20), x_oembed=EMBED)
    week.server.reply("/fxtwitter/2/profile/*", *fx)
    old = replace(week.rig.seed("old", twitter=PROFILE), created_at=now() - timedelta(days=2))
    await week.rig.record(old)
    assert [link.object for link in await week.links("old")] == [f"x:{CAT['id']}"]

    # Since that copy, the handle has gone to another account.
    (entry,) = await week.add("new", twitter=PROFILE)
    assert (entry.status, entry.attempts, await week.links("new")) == ("error", fx is FX_404, [])
    week.server.reply("/fxtwitter/2/profile/*", {"user": x_user("cat", 7)})
    week.go_to(61)
    await week.add("new", twitter=PROFILE)
    assert [link.object for link in await week.links("new")] == ["x:7"]


@pytest.mark.parametrize("vx_works", [True, False])
async def test_false_404s_make_no_live_account_gone(week, vx_works):
    chance = random.Random(1)

    async def flaky(request):
        name = request.path.rpartition("/")[2]
        if chance.random() < 0.4:
            return web.json_response(FX_404[0], status=404)
        number = name.removeprefix("id:").removeprefix("cat")
        return web.json_response({"user": x_user(f"cat{number}", number)})

    async def vx(request):
        name = request.path.rpartition("/")[2]
        return web.json_response(
            {"id": int(name[3:]), "screen_name": name, "name": name, "followers_count": 10}
        )

    week.server.handle("/fxtwitter/2/profile/*", flaky)
    serve(week.server, vxtwitter=VX_FAILED, x_oembed=EMBED)
    if vx_works:
        week.server.handle("/vxtwitter/*", vx)
    entries = [(await week.add(n, twitter=f"{PROFILE}{n}"))[0] for n in range(1, 21)]
    assert {entry.status for entry in entries} == ({"ok"} if vx_works else {"ok", "error"})
    for minute in (5, 10, 15, 20):
        await week.at(minute)
    assert await week.changes() == []
    if vx_works:
        assert {len(await week.series(f"x:{n}")) for n in range(1, 21)} == {3}


@pytest.mark.parametrize("vx", [VX_404, ({"error": "User is suspended"}, 500), (CAT, 200)])
async def test_what_became_of_a_handle_says_nothing_of_its_former_account(week, vx):
    week.stand_in.users["cat"] = x_user("cat", 7)
    await week.add("cat", twitter=PROFILE)
    serve(week.server, vxtwitter=vx, x_oembed=PAGE_404)
    week.server.reply("/fxtwitter/2/profile/*", *FX_404)
    for minute in (15, 20, 60, 65):
        await week.at(minute)
    assert week.stand_in.calls("/fxtwitter/2/profile/id:7") == 4
    assert ((await week.row("account", "x:7")).status, await week.changes()) == ("ok", [])


async def test_a_post_is_deleted_only_once_two_providers_say_so(week):
    week.stand_in.posts["20"] = x_post(20)
    await week.add("cat", twitter=POST)
    week.server.reply("/fxtwitter/2/status/20", *FX_404)
    serve(week.server, syndication=DOWN)
    for minute in (15, 20):
        await week.at(minute)
    assert await week.changes() == []
    serve(week.server, syndication=PAGE_404)
    await week.at(60)
    assert await week.told() == [(60, "deleted", "status")]


@pytest.mark.parametrize(
    ("by_id", "told"),
    [
        (({"id": 5, "login": "dog", "followers": 1}, 200), ["renamed"]),
        (({"message": "Not Found"}, 404), ["unreachable"]),
        (DOWN, []),
    ],
)
async def test_a_github_account_without_its_login_is_asked_for_by_id(week, by_id, told):
    week.server.reply("/github/users/cat", {"id": 5, "login": "cat", "followers": 1})
    await week.add("cat", website="https://github.com/cat")
    week.server.reply("/github/users/cat", {"message": "Not Found"}, 404)
    week.server.reply("/github/user/5", *by_id)
    await week.at(5)
    assert [each.kind for each in await week.changes()] == told


async def test_a_missing_tiktok_handle_may_be_a_rename(week):
    week.server.reply("/tiktok/@cats", made_up.tiktok_page("user", userInfo={"user": made_up.TIKTOK_USER}))
    await week.add("cat", website="https://www.tiktok.com/@cats")
    week.server.reply("/tiktok/@cats", made_up.tiktok_page("user", statusCode=10221))
    await week.at(5)
    assert (week.stand_in.calls("/tiktok/@cats"), await week.changes()) == (2, [])


@pytest.mark.parametrize(
    ("said", "told"), [("Post not found", ["deleted"]), ("Channel with username @cats not found", [])]
)
async def test_a_renamed_telegram_channel_has_deleted_no_post(week, said, told):
    week.server.reply("/telegram/cats/3", made_up.telegram_post(77, 3))
    await week.add("cat", telegram="https://t.me/cats/3")
    week.server.reply("/telegram/cats/3", f'<div class="tgme_widget_message_error">{said}</div>')
    await week.at(15)
    week.go_to(30)
    assert (await week.add("dog", telegram="https://t.me/cats/3"))[0].status == "not_found"
    assert [each.kind for each in await week.changes() if each.type == "content"] == told


async def test_a_missing_youtube_feed_proves_nothing():
    async with open_rig() as rig:
        rig.reply("/youtube/channel/*", "<html>Before you continue</html>")
        rig.reply("/youtube/feeds/videos.xml", *PAGE_404)
        url = f"https://www.youtube.com/channel/{made_up.CHANNEL}"
        assert [(await rig.read(url)).status for _ in range(2)] == ["error", "error"]


async def test_only_a_registrys_own_404_means_unregistered():
    async with open_rig() as rig:
        rdap = Rdap(rig.http, rig.server.settings(), MemoryMemo())
        for body in ("", {"errorCode": 404}):
            rig.reply("/rdap/*", body, 404)
            assert (await rdap.look_up("cat.com")).status == "unregistered"
        rig.reply("/rdap/*", *PAGE_404)
        with pytest.raises(FaultError):
            await rdap.look_up("cat.com")


async def test_health_counts_refusals_garbage_and_false_404s_but_no_true_one():
    async with open_rig() as rig:
        serve(rig.server, fxtwitter=WALL, syndication=WALL, telegram=("\x00garbage", 200))
        rig.reply("/discord/*", {"code": 10006}, 404)
        for n in range(1, 7):
            last = await rig.read_all([f"{POST}{n}", f"t.me/cats{n}", f"discord.gg/cat{n}"])
        health = rig.http.health()
        for name, reason in {
            "fxtwitter": "403",
            "syndication": "403",
            "telegram": "unexpected reply",
        }.items():
            each = health[name]
            assert (each.state, each.requests, each.failures, each.last_ok_at) == ("down", 6, 6, None)
            assert reason in each.last_error and each.since <= each.last_error_at
        assert (health["discord"].state, health["discord"].failures) == ("ok", 0)
        assert [each.error.attempted for each in last] == [False, False, True]

        rig.reply("/fxtwitter/2/status/20", {"status": x_post(20)})
        await rig.read(POST)
        assert rig.http.health()["fxtwitter"].state == "ok"
        serve(rig.server, fxtwitter=FX_404, vxtwitter=(CAT, 200))
        await rig.read(PROFILE)
        assert rig.http.health()["fxtwitter"].state == "failing"


async def test_a_wall_that_goes_up_in_front_of_a_working_service_spends_no_attempts():
    async with open_rig() as rig:
        rig.reply("/telegram/*", made_up.telegram_card())
        assert (await rig.read("t.me/cats")).status == "ok"
        serve(rig.server, telegram=WALL)
        spent = [(await rig.read(f"t.me/cats{n}")).error.attempted for n in range(6)]
    assert spent == [True] * 4 + [False] * 2


async def test_a_run_of_429s_is_an_outage():
    async with open_rig() as rig:
        rig.reply("/discord/*", "", 429, headers={"Retry-After": "0"})
        states = []
        for _ in range(5):
            await rig.read("discord.gg/cats")
            states.append(rig.http.health()["discord"].state)
    assert states == ["throttled"] * 4 + ["down"]


async def test_a_link_that_one_provider_shortens_is_no_edit_of_the_bio(week):
    short = {"id": 7, "screen_name": "cat", "followers_count": 3, "description": "Buy: https://t.co/abc"}
    serve(week.server, vxtwitter=(short, 200))
    week.server.reply("/fxtwitter/2/profile/*", *FX_404)
    await week.add("first", twitter=PROFILE)
    for minute, name, told in ((2, "second", []), (4, "third", [(4, "edited", "bio")])):
        bio = f"Buy: https://pump.fun/coin/{mint(name)}"
        week.server.reply("/fxtwitter/2/profile/*", {"user": x_user("cat", 7, description=bio)})
        await week.store.write([Delete(READS, {})])
        week.go_to(minute)
        await week.add(name, twitter=PROFILE)
        assert ((await week.row("account", "x:7")).bio, await week.told("x:7")) == (bio, told)


async def test_the_recorded_embed_overrules_two_denials():
    embed = shared_path("data/responses/x-oembed/profile_older.json").read_bytes()
    async with open_rig() as rig:
        serve(rig.server, fxtwitter=FX_404, vxtwitter=VX_404, x_oembed=(embed, 200))
        assert "it exists" in (await rig.read("https://x.com/wordpress")).reason
        assert rig.requests[-1].query == {"url": "https://x.com/wordpress"}


async def test_garbage_from_a_sites_look_ups_counts_against_their_health():
    async with open_rig() as rig:
        rig.reply("/*", "<html><title>Cat</title></html>")
        assert (await rig.read("http://cat.com/")).status == "ok"
        health = rig.http.health()
    assert [health[name].state for name in ("urlscan", "rdap-bootstrap")] == ["failing", "failing"]
