import pytest

from tokentrail.platforms.link_fields import link_values


def entries(links, description=None):
    return [(field, raw, found.target) for field, raw, found in link_values(links, description)]


def test_a_broken_link_is_kept_and_does_not_stop_the_next():
    assert entries(
        [("website", "http://[soon"), ("twitter", " "), ("telegram", "https://t.me/samplecoin")]
    ) == [
        ("website", "http://[soon", None),
        ("telegram", "https://t.me/samplecoin", "telegram:name:samplecoin"),
    ]


@pytest.mark.parametrize("between", [" ", "\n", ", ", ",", " | ", "", " and "])
def test_a_field_with_two_urls_gives_two_entries(between):
    assert entries([("website", f"https://moonbox.com/cat{between}https://x.com/cat")]) == [
        ("website", "https://moonbox.com/cat", "web:page:moonbox.com/cat"),
        ("website", "https://x.com/cat", "x:profile:cat"),
    ]


def test_a_repeat_counts_once_in_a_field_but_each_field_keeps_its_entry():
    found = entries([("website", "x.com/cat twitter.com/Cat"), ("twitter", "x.com/cat")])
    assert [field for field, _, _ in found] == ["website", "twitter"]


def test_links_in_a_description():
    description = (
        "Live on pump.fun.Join t.me/samplecoin! (https://en.wikipedia.org/wiki/Cat_(meme)), "
        "www.moonbox.com🚀 Website: catbox.xyz. Not box.com/a, cat@x.com/b, @cat or https://soon"
    )
    assert [(field, raw) for field, raw, _ in entries([], description)] == [
        ("description", "t.me/samplecoin"),
        ("description", "https://en.wikipedia.org/wiki/Cat_(meme)"),
        ("description", "www.moonbox.com"),
        ("description", "catbox.xyz"),
    ]


def test_sixteen_at_most_and_fields_first():
    found = entries([("twitter", "@cat")], " ".join(f"https://moonbox.com/{n}" for n in range(99)))
    assert (len(found), found[0][2]) == (16, "x:profile:cat")


@pytest.mark.parametrize(
    ("description", "links"),
    [
        (
            "推特https://x.com/catcoin欢迎，电报https://t.me/catcoin加入",
            ["https://x.com/catcoin", "https://t.me/catcoin"],
        ),
        (
            "https://moonbox.comへようこそhttps://t.me/catcoin에서",
            ["https://moonbox.com", "https://t.me/catcoin"],
        ),
        ("Go to https://moonbox.com...wow", ["https://moonbox.com"]),
        ("https://zh.wikipedia.org/wiki/哆啦A梦", ["https://zh.wikipedia.org/wiki/哆啦A梦"]),
        ("https://x.com/search?q=cat猫", ["https://x.com/search?q=cat猫"]),
    ],
)
def test_a_link_ends_where_the_prose_goes_on(description, links):
    assert [raw for _, raw, _ in entries([], description)] == links
