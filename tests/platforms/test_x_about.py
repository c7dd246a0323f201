"""What X says about an account or a post: renames, country and community notes. Also group chats."""

import json
from datetime import timedelta

from tests.platforms.rig import open_rig
from tests.refresh.conftest import week_on
from tests.support.stand_in import x_post, x_user
from tokentrail.model.revision import rewind
from tokentrail.model.times import now
from tokentrail.net.warc import append_capture


def author(renames):
    changes = {"count": renames, "last_changed_at": "2021-01-01T00:00:00.000Z" if renames else None}
    return x_user("cat", 7, about_account={"based_in": "Japan", "username_changes": changes})


async def test_values_are_dated_when_seen_and_absence_erases_none(tmp_path):
    note = {"text": "Not a cat.", "facets": [{"type": "url", "replacement": "https://dog.example/"}]}
    async with week_on(tmp_path / "trail.db") as week:
        week.stand_in.posts["20"] = x_post(20, author(0), community_note=None)
        await week.add("cat", twitter="https://x.com/cat/status/20")
        assert week.server.requests[0].query == {"about_account": "1"}
        week.stand_in.posts["20"] = x_post(20, author(2), community_note=note)
        await week.at(15)
        week.stand_in.posts["20"] = x_post(20, x_user("cat", 7, about_account={"username_changes": "odd"}))
        await week.at(60)
        account, post = await week.row("account", "x:7"), await week.row("content", "x:20")
    assert account.data == {
        "based_in": "Japan",
        "rename_count": 2,
        "last_renamed_at": "2021-01-01T00:00:00+00:00",
    }
    assert post.data == {"community_note": "Not a cat.", "community_note_urls": ["https://dog.example/"]}
    before = week.start + timedelta(minutes=10)
    assert rewind(account, before).data == {"based_in": "Japan", "rename_count": 0}
    assert rewind(post, before).data == {}


async def test_a_group_chat_is_one_venue_whatever_its_invitation(tmp_path):
    chat = "https://x.com/i/chat/group_join/g2064938125785505001"
    async with week_on(tmp_path / "trail.db") as week:
        for code in ("AbCdE12345", "zzzzzzzzzz"):
            [entry] = await week.add(code, twitter=f"{chat}/{code}")
            assert (entry.status, entry.kind, entry.url) == ("ok", "venue", f"{chat}/{code}")
            assert [link.object for link in await week.links(code)] == ["x:2064938125785505001"]
        await week.at(5)
        venue = await week.row("venue", "x:2064938125785505001")
    assert (venue.subtype, venue.created_at.date().isoformat()) == ("group_chat", "2026-06-11")
    assert week.stand_in.calls("/fxtwitter") == 0


async def test_captures_with_and_without_the_parameter_replay_in_order(tmp_path):
    path, url = tmp_path / "old.warc", "https://api.fxtwitter.com/2/profile/"
    append_capture(path, f"{url}dog", json.dumps({"user": x_user("dog", 8)}), at=now())
    append_capture(path, f"{url}cat", json.dumps({"user": x_user("cat", 7)}), at=now() - timedelta(days=1))
    append_capture(path, f"{url}cat?about_account=1", json.dumps({"user": author(3)}), at=now())
    async with open_rig(replay=[str(path)]) as rig:
        assert (await rig.read("x.com/dog")).root.key == "x:8"
        assert [(await rig.read("x.com/cat")).root.data.get("rename_count") for _ in range(2)] == [None, 3]
