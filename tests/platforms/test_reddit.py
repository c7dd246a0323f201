import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import open_rig
from tokentrail.platforms.role_registry import role_value

POST = "redd.it/abc12"


async def archived(thing):
    async with open_rig() as rig:
        rig.reply("/arctic-shift/posts/ids", {"data": [thing]})
        return await rig.read(POST)


async def test_counts_are_dated_by_the_crawl():
    post = (await archived(m.reddit_thing())).root
    assert post.metrics_at.timestamp() == 1_700_130_000
    assert role_value("reddit", "engage", post.metrics_latest) == 43


async def test_the_read_at_the_moment_of_posting_gives_no_counts_and_no_removal():
    outcome = await archived(m.reddit_thing(_meta={}, score=1, removed_by_category="automod_filtered"))
    assert (outcome.status, outcome.root.metrics_latest) == ("ok", None)


async def test_a_post_deleted_later_is_gone_and_keeps_its_text():
    outcome = await archived(m.reddit_thing(_meta={"was_deleted_later": True, "removal_type": "deleted"}))
    assert (outcome.status, outcome.root.status, outcome.root.text.primary) == (
        "not_found",
        "not_found",
        "A cat",
    )


async def test_a_deleted_author_is_no_account():
    outcome = await archived(m.reddit_thing(author="[deleted]", author_fullname=None, selftext="[deleted]"))
    assert list(outcome.objects) == ["reddit:t3_abc12", "reddit:t5_s1"]
    assert (outcome.root.text.body, outcome.root.data["truncated"]) == (None, True)


async def test_an_original_that_is_only_named_is_linked_as_a_stub():
    outcome = await archived(m.reddit_thing(crosspost_parent="t3_zzz99"))
    assert outcome.objects[outcome.root.parent].stub


@pytest.mark.parametrize("url", [POST, "reddit.com/r/cats", "reddit.com/u/cats"])
async def test_what_the_archive_lacks_is_never_called_missing(url):
    async with open_rig() as rig:
        rig.reply("/arctic-shift/*", {"data": []})
        rig.reply("/reddit-oembed", "<html>Blocked</html>", 403)
        assert (await rig.read(url)).status in ("error", "blocked")


async def test_a_new_subreddit_and_a_new_user_are_found_through_their_posts():
    async with open_rig() as rig:
        rig.reply("/arctic-shift/*", {"data": []})
        rig.reply("/arctic-shift/posts/search", {"data": [m.reddit_thing()]})
        place, person, other = await rig.read_all(
            ["reddit.com/r/cats", "reddit.com/u/cats", "reddit.com/u/cat"]
        )
    assert (place.root.key, person.root.key, other.status) == ("reddit:t5_s1", "reddit:t2_u1", "error")
