import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import PAID, TIKTOK_VIDEOS, open_rig

VIDEO = f"tiktok.com/@cats/video/{m.TIKTOK}"
ITEM = {"id": m.TIKTOK, "playCount": 9, "authorMeta": {"id": "77", "name": "cats", "fans": 3}}


@pytest.mark.parametrize(
    ("code", "message", "status"),
    [
        (10204, "item doesn't exist", "not_found"),
        (10204, "status_self_see", "blocked"),
        (10204, "", "blocked"),
        (10216, "", "blocked"),
        (10221, "", "not_found"),
        (10231, "", "blocked"),
    ],
)
async def test_failures_sent_as_http_200(code, message, status):
    async with open_rig() as rig:
        rig.reply("/tiktok/*", m.tiktok_page("video", statusCode=code, statusMsg=message))
        rig.reply("/tiktok-oembed", {"message": "Something went wrong", "code": 400}, 400)
        assert (await rig.read(VIDEO)).status == status


async def test_money_is_spent_only_when_the_page_is_refused_and_buys_the_same_objects():
    async with open_rig(**PAID) as rig:
        rig.reply(TIKTOK_VIDEOS, [ITEM], 201)
        rig.reply("/tiktok/*", m.tiktok_video_page(authorStats={"followerCount": 3, "heartCount": -5}))
        free = await rig.read(VIDEO)
        assert rig.charges == []
        rig.reply("/tiktok/*", "<html></html>")
        paid = await rig.read(VIDEO)
        assert rig.charges == [("apify", 0.0037, 1)]
        assert rig.requests[-1].query["maxTotalChargeUsd"] == "0.50"
    assert (free.provider, paid.provider) == ("tiktok-page", "apify-tiktok")
    assert {key: each.metrics_latest for key, each in free.objects.items()} == {
        key: each.metrics_latest for key, each in paid.objects.items()
    }


async def test_the_page_of_another_video_is_refused():
    async with open_rig() as rig:
        rig.reply("/tiktok/*", m.tiktok_video_page(id="7700000000000000002"))
        assert "another video" in (await rig.read(VIDEO, provider="tiktok-page")).reason


async def test_a_page_without_its_promised_counts_is_invalid():
    async with open_rig() as rig:
        rig.reply("/tiktok/*", m.tiktok_video_page(stats={}))
        assert (await rig.read(VIDEO)).status == "invalid"
