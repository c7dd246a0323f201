"""The pattern cascade and the feed rule."""

from datetime import UTC, datetime

import pytest

from tests.pages.made_up import HOME, MINT, PROSE, STORY, json_ld, meta, read
from tokentrail.extract.page_reader import read_page
from tokentrail.extract.patterns import Pattern

TITLE = "<title>Cat lands</title>"
SUMMARY = meta("description", "It took three days.")
ARTICLE = SUMMARY + meta("article:published_time", "2024-03-04")
SHELL = '<div id="root"></div><script src="/app.js"></script>'
FEED = '<link rel="alternate" type="application/rss+xml" href="/feed">'
WHEN = datetime(2024, 3, 4, tzinfo=UTC)

# (head, body). Those marked "outranks" also meet a later rule.
CASES = {
    "P5": {
        "challenge": ("<title>Just a moment...</title>", "Enable JavaScript and cookies to continue"),
        "outranks an article": ("<title>Log in | Moonbox</title>" + ARTICLE, '<input type="password">'),
        "outranks a shell": ("<title>Access denied</title>", SHELL),
        "challenge script": (TITLE, "<script>window._cf_chl_opt={}</script>"),
        "text": (TITLE, "You must be logged in to view this page."),
        "region": (TITLE, "Sorry. This website is not available in your country."),
        "filter": (TITLE, "Access to this site has been blocked by your network administrator."),
        "proxy": ("<title>502 Bad Gateway</title>", "<h1>502 Bad Gateway</h1>"),
        "password form": (TITLE, '<form>Key <input type="password"></form>'),
        "consent": ("<title>Before you continue</title>", "We use cookies."),
    },
    "P6": {
        "shell": (TITLE, SHELL),
        "noscript": (TITLE, "<noscript>" + PROSE * 4 + "</noscript>" + SHELL),
        "outranks a builder's defaults": (
            "<title>React App</title>" + meta("description", "Lorem ipsum"),
            SHELL,
        ),
        "a heading that only asks for scripts": (
            TITLE,
            "<noscript><h1>Sorry</h1></noscript>Loading…" + SHELL,
        ),
        "nothing": ("", ""),
    },
    "P7": {
        "outranks an article": (
            "<title>Hello world!</title>" + ARTICLE,
            "<p>This is your first post. Edit or delete it, then start writing!</p>" + PROSE,
        ),
        "outranks site-wide": ("<title>Moonbox</title>", "This domain is for sale."),
        "server": ("<title>Welcome to nginx!</title>", "It runs."),
        "construction": (TITLE, "This site is under construction."),
        "a bare notice": (TITLE + SUMMARY, "<h1>Cat</h1>Under construction"),
        "parking script": ("", '<script>window.location.href="/lander"</script>'),
    },
    "P4": {
        "outranks a summary": (
            meta("og:title", "The Box") + meta("og:site_name", "The Box") + SUMMARY,
            PROSE,
        ),
        "the home page's values": (meta("og:title", "Share your day") + meta("og:url", "/") + SUMMARY, PROSE),
    },
    "P1": {
        "date": (TITLE + ARTICLE, PROSE),
        "type": (TITLE + SUMMARY + json_ld({"@type": "NewsArticle"}), PROSE),
        "about walls": ("<title>Access denied: a history</title>" + ARTICLE, "Verify you are human" + PROSE),
        "a program": ("<title>Hello World</title>" + ARTICLE, PROSE),
    },
    "P2": {
        "plain": (TITLE + SUMMARY, PROSE),
        "a shell that describes itself": (TITLE + SUMMARY, SHELL),
        "a careless canonical": (TITLE + SUMMARY + '<link rel="canonical" href="/">', PROSE),
        "a token named like a wall": ("<title>Captcha</title>" + SUMMARY, "The coin for humans."),
        "an invitation": (TITLE + SUMMARY, "Sign up to chat. Log in"),
        "an empty address slot": (TITLE + SUMMARY, "CA: coming soon"),
        "an unfinished part": (TITLE + SUMMARY, "Our game is under construction"),
        "a bare notice on a filled page": (TITLE + SUMMARY, PROSE[:170] + "<p>Shop: under construction</p>"),
        "a login box": (TITLE + SUMMARY, PROSE + '<input type="password">'),
    },
    "P3": {
        "plain": (TITLE, PROSE),
        "dated": (TITLE + meta("article:published_time", "2024-03-04"), PROSE),
        "pictures": (TITLE, '<a href="/x"><img src="cat.png"></a>' + SHELL),
    },
}


def test_every_pattern_has_cases():
    assert set(CASES) == set(Pattern)


@pytest.mark.parametrize(
    "host", ["moonbox.example", "moonbox.vercel.app", "moonbox.wikipedia.org", "moonbox.bags.fm"]
)
@pytest.mark.parametrize(
    ("pattern", "name"), [(pattern, name) for pattern in CASES for name in CASES[pattern]]
)
def test_the_pattern_is_the_same_under_every_kind(pattern, name, host):
    page = read(*CASES[pattern][name], url=f"https://{host}/news/7")
    assert page.pattern == pattern, page.pattern_reason


@pytest.mark.parametrize("url", [HOME, f"{HOME}index.html", f"{HOME}en/", "https://ann.github.io/the-box/"])
def test_a_home_page_may_describe_its_site(url):
    assert read(*CASES["P4"]["outranks a summary"], url=url).pattern == "P2"


def test_an_empty_reply():
    page = read_page(b"", STORY)
    assert (page.pattern, page.key, page.ownership(MINT)) == ("P6", STORY, "unseen")


@pytest.mark.parametrize("pattern", Pattern)
def test_which_patterns_want_their_feed(pattern):
    head, body = next(iter(CASES[pattern].values()))
    assert read(head + FEED, body).wants_feed == (pattern not in ("P1", "P2", "P7"))
    assert not read(head, body).wants_feed


def test_a_feed_item_fills_only_gaps_and_the_pattern_is_judged_again():
    before = read(TITLE + FEED + meta("article:tag", "cat"))
    page = before.with_feed_item("Another title", "<p>It took &amp; gave.</p>", WHEN)
    assert (page.title, page.summary, page.published_at) == ("Cat lands", "It took & gave.", WHEN)
    assert (page.pattern, page.tags, page.wants_feed) == ("P1", ["cat"], False)
    assert page.filled_by == {
        "title": "title",
        "summary": "feed",
        "published_at": "feed",
        "tags": "article:tag",
    }
    assert (before.pattern, before.filled_by) == ("P3", {"title": "title"})


def test_an_empty_feed_item_changes_nothing():
    page = read(TITLE + FEED)
    assert page.with_feed_item(None, " ", None) == page


def test_a_feed_item_replaces_a_walls_title_but_shows_no_address():
    page = read("<title>Log in</title>" + FEED, "Members only").with_feed_item("Cat lands", "At last.", None)
    assert (page.title, page.pattern, page.ownership(MINT)) == ("Cat lands", "P2", "unseen")
