import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import YOUTUBE_KEY, open_rig
from tokentrail.platforms.role_registry import role_value

VIDEO = f"youtu.be/{m.VIDEO}"


async def test_videos_go_fifty_to_a_call_and_are_matched_by_id():
    ids = [f"video{number:06}" for number in range(100)]
    async with open_rig(**YOUTUBE_KEY) as rig:
        rig.reply("/youtube-api/videos", m.youtube_list(*map(m.youtube_video, reversed(ids[1:]))))
        rig.reply("/youtube-api/channels", m.youtube_list(m.youtube_channel()))
        gone, *rest = await rig.read_all(f"youtu.be/{id}" for id in ids)
        asked = [seen.query for seen in rig.requests if seen.path.endswith("videos")]
    assert [(len(query["id"].split(",")), query["key"]) for query in asked] == [(50, "made-up-key")] * 2
    assert gone.status == "not_found"
    assert [each.root.key for each in rest] == [f"youtube:{id}" for id in ids[1:]]
    assert rest[0].objects[f"youtube:{m.CHANNEL}"].handle == "cats"
    assert rest[0].root.metrics_latest == {"viewCount": 5_000_000_000, "likeCount": None, "commentCount": 2}


async def test_a_broken_item_is_not_called_missing_and_costs_the_others_nothing():
    async with open_rig(**YOUTUBE_KEY) as rig:
        rig.reply("/youtube-api/videos", m.youtube_list({"id": "bbbbbbbbbb0"}, m.youtube_video()))
        good, broken = await rig.read_all([VIDEO, "youtu.be/bbbbbbbbbb0"], provider="youtube-api")
    assert (good.status, broken.status) == ("ok", "error")
    assert "snippet" in broken.reason


async def test_hidden_subscribers_are_unknown():
    hidden = m.youtube_channel(subscriberCount="0", hiddenSubscriberCount=True)
    async with open_rig(**YOUTUBE_KEY) as rig:
        rig.reply("/youtube-api/channels", m.youtube_list(hidden))
        channel = (await rig.read("youtube.com/@cats")).root
        assert rig.requests[0].query["forHandle"] == "@cats"
    assert channel.metrics_latest == {"subscriberCount": None, "videoCount": 3, "viewCount": 7}
    assert role_value("youtube", "audience", channel.metrics_latest) is None


async def test_a_spent_quota_stops_the_api_and_oembed_gives_the_same_key():
    async with open_rig(**YOUTUBE_KEY) as rig:
        rig.reply("/youtube-api/videos", {"error": {"errors": [{"reason": "quotaExceeded"}]}}, 403)
        rig.reply("/youtube/oembed", m.YOUTUBE_OEMBED)
        outcomes = [await rig.read(VIDEO), await rig.read(VIDEO)]
        assert [seen.path for seen in rig.requests] == ["/youtube-api/videos", *["/youtube/oembed"] * 2]
    assert {(each.provider, each.root.key) for each in outcomes} == {("youtube-oembed", f"youtube:{m.VIDEO}")}


async def test_an_old_custom_name_is_not_guessed_to_be_a_handle():
    async with open_rig(**YOUTUBE_KEY) as rig:
        rig.reply("/youtube/c/oldcats", m.YOUTUBE_PAGE)
        rig.reply("/youtube-api/channels", m.youtube_list(m.youtube_channel()))
        channel = (await rig.read("youtube.com/c/OldCats")).root
        assert rig.requests[-1].query["id"] == m.CHANNEL
    assert channel.metrics_latest["subscriberCount"] == 10


@pytest.mark.parametrize(
    ("body", "http_status", "status"),
    [
        ("Unauthorized", 401, "ok"),
        ("Forbidden", 403, "blocked"),
        ("Forbidden", 200, "blocked"),
        ("Not Found", 404, "not_found"),
        ("Bad Request", 400, "not_found"),
        ("Bad Request", 403, "blocked"),
        ("<html>No such route</html>", 404, "error"),
    ],
)
async def test_oembed_errors(body, http_status, status):
    async with open_rig() as rig:
        rig.reply("/youtube/oembed", body, http_status)
        assert (await rig.read(VIDEO)).status == status


async def test_behind_a_consent_form_the_feed_still_gives_the_channel():
    feed = f"""<feed xmlns="http://www.w3.org/2005/Atom"><id>yt:channel:{m.CHANNEL[2:]}</id>
    <title>Cats</title><published>2020-01-02T03:04:05+00:00</published></feed>"""
    async with open_rig() as rig:
        rig.reply("/youtube/*", "<html><title>Before you continue</title></html>")
        rig.reply("/youtube/feeds/videos.xml", feed)
        by_id, by_handle = await rig.read_all([f"youtube.com/channel/{m.CHANNEL}", "youtube.com/@cats"])
    assert (by_id.provider, by_id.root.created_at.year) == ("youtube-feed", 2020)
    assert by_handle.status == "blocked"
