import pytest

from tests.platforms import made_up as m
from tests.platforms.rig import open_rig
from tokentrail.platforms.counts import shown_count
from tokentrail.platforms.role_registry import role_value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12 345 subscribers", 12345),
        ("12\u202f345\xa0678 members", 12345678),
        ("1 member", 1),
        ("1.2K views", 1200),
        ("8.2M", 8_200_000),
        ("4.35K", 4350),
        ("5 Members", 5),
        ("1,234", 1234),
        ("views", None),
        ("9" * 19 + "B", None),
    ],
)
def test_counts_as_pages_show_them(text, expected):
    assert shown_count(text) == expected


async def test_a_renamed_channel_is_one_venue_by_name_or_by_post():
    async with open_rig() as rig:
        for name in ("cat", "dog"):
            rig.reply(f"/telegram/{name}", m.telegram_card(feed=True))
            rig.reply(f"/telegram/s/{name}", m.telegram_post(chat=1001))
        rig.reply("/telegram/dog/5", m.telegram_post(chat=1001))
        cat, dog, post = await rig.read_all(["t.me/cat", "t.me/dog", "t.me/dog/5"])
    assert cat.root.key == dog.root.key == post.root.venue
    assert (cat.root.handle, dog.root.handle) == ("cat", "dog")
    assert role_value("telegram", "audience", cat.root.metrics_latest) == 12345
    assert role_value("telegram", "reach", post.root.metrics_latest) == 1200
    assert cat.root.created_at is None


async def test_a_group_is_one_venue_by_name_or_by_post():
    by = '<div class="tgme_widget_message_author"><a class="tgme_widget_message_author_name">Cat</a></div>'
    async with open_rig() as rig:
        rig.reply("/telegram/chat", m.telegram_card("1 member"))
        rig.reply("/telegram/chat/5", m.telegram_post(before=by))
        group, post = await rig.read_all(["t.me/chat", "t.me/chat/5"])
    assert group.root.key == post.root.venue
    assert group.root.metrics_latest == {"members": 1, "online": None}


async def test_a_reply_keeps_its_own_text_lines_and_hidden_links():
    quoted = '<a class="tgme_widget_message_reply"><div class="tgme_widget_message_text">theirs</div></a>'
    text = 'one<br/>two <a href="https://cat.example.com/">here</a>'
    async with open_rig() as rig:
        rig.reply("/telegram/cat/5", m.telegram_post(text=text, before=quoted))
        post = (await rig.read("t.me/cat/5")).root
        assert rig.requests[0].query == {"embed": "1", "mode": "tme"}
    assert (post.text.primary, post.outbound_urls) == ("one\ntwo here", ["https://cat.example.com/"])


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Post not found", "not_found"),
        ("This channel can’t be displayed because it violated Telegram's Terms of Service", "suspended"),
        ("This channel can’t be displayed because it violated local laws (Germany).", "blocked"),
        ("This message couldn’t be displayed on your device due to copyright infringement.", "blocked"),
        ("Something else", "blocked"),
    ],
)
async def test_an_error_sent_as_a_post(said, status):
    async with open_rig() as rig:
        rig.reply("/telegram/cat/5", f'<div class="tgme_widget_message_error">{said}</div>')
        outcome = await rig.read("t.me/cat/5")
    assert (outcome.status, outcome.reason) == (status, f"Telegram says: {said}")


async def test_blank_cards_are_believed_while_a_known_channel_is_served():
    async with open_rig() as rig:
        rig.reply("/telegram/*", m.TELEGRAM_BLANK)
        rig.reply("/telegram/telegram", m.telegram_card())
        outcomes = await rig.read_all(["t.me/cat", "t.me/+AbCd"])
    assert [each.status for each in outcomes] == ["not_found"] * 2


@pytest.mark.parametrize("url", ["t.me/cat", "t.me/+AbCd", "t.me/cat/5"])
async def test_throttling_is_not_taken_for_a_missing_name(url):
    async with open_rig() as rig:
        rig.reply("/telegram/*", m.TELEGRAM_BLANK)
        outcomes = [await rig.read(url), await rig.read(url)]
        assert len(rig.requests) == 2
    for outcome in outcomes:
        assert (outcome.status, outcome.error.attempted) == ("error", False)
        assert "throttling" in outcome.reason


async def test_blocks_part_words_and_a_buttons_counter_is_no_text():
    address = f"Cat{'1' * 37}pump"
    buttons = "".join(
        f'<a class="tgme_widget_message_inline_button" href="{href}">{label}</a>'
        for href, label in [("https://cat.example.com/", "👍 12"), ("tg://copy", f"CA {address}")]
    )
    async with open_rig() as rig:
        text = "one<br/><pre>two</pre><blockquote>three</blockquote>four"
        rig.reply("/telegram/cat/5", m.telegram_post(text=text, before=buttons))
        post = (await rig.read("t.me/cat/5")).root
    assert (post.text.primary, post.text.body) == ("one\ntwo\nthree\nfour", f"CA {address}")
    assert (post.outbound_urls, post.data.get("truncated")) == (["https://cat.example.com/"], None)
