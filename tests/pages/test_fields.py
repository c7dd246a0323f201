"""Which standard or rule fills each field."""

import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from tests.pages.made_up import HOME, PROSE, STORY, html, json_ld, meta, read
from tokentrail.extract import page_reader
from tokentrail.extract.page_reader import read_page
from tokentrail.model.errors import UsageError

DESCRIBED = "<title>Cat</title>" + meta("description", "A cat.") + meta("og:type", "article")


def day(number):
    return datetime(2024, 3, number, tzinfo=UTC)


# For each field, its standards in their order: (source, markup, value).
CHAINS = {
    "title": [
        ("og:title", meta("og:title", "Alpha"), "Alpha"),
        ("json-ld:headline", json_ld(headline="Bravo"), "Bravo"),
        ("meta:title", meta("title", "Charlie"), "Charlie"),
        ("title", "<title>Delta</title>", "Delta"),
        ("twitter:title", meta("twitter:title", "Echo"), "Echo"),
    ],
    "summary": [
        ("og:description", meta("og:description", "Alpha"), "Alpha"),
        ("json-ld:articleBody", json_ld(articleBody="<p>Bravo</p>"), "Bravo"),
        ("meta:description", meta("description", "Charlie"), "Charlie"),
        ("twitter:description", meta("twitter:description", "Delta"), "Delta"),
        ("json-ld:description", json_ld(description="Echo"), "Echo"),
    ],
    "published_at": [
        ("json-ld:datePublished", json_ld(datePublished="2024-03-01"), day(1)),
        ("article:published_time", meta("article:published_time", "2024-03-02T00:00:00Z"), day(2)),
        ("itemprop", '<meta itemprop="datePublished" content="2024-03-03">', day(3)),
        ("meta:pubdate", meta("pubdate", "20240304"), day(4)),
        ("json-ld:dateCreated", json_ld(dateCreated="2024-03-05"), day(5)),
        ("json-ld:uploadDate", json_ld(uploadDate="2024-03-06"), day(6)),
    ],
    "image": [
        ("og:image", meta("og:image", "/a.png"), f"{HOME}a.png"),
        ("json-ld:image", json_ld(image=[{"url": "/b.png"}]), f"{HOME}b.png"),
        ("twitter:image", meta("twitter:image", "//moonbox.example/c.png"), f"{HOME}c.png"),
    ],
    "tags": [
        ("json-ld:keywords", DESCRIBED + json_ld(keywords="cat, moon,cat"), ["cat", "moon"]),
        ("article:tag", DESCRIBED + meta("article:tag", "a") + meta("article:tag", "b"), ["a", "b"]),
    ],
}


@pytest.mark.parametrize(
    ("field", "rank"), [(field, rank) for field, chain in CHAINS.items() for rank in range(len(chain))]
)
def test_a_standard_outranks_those_after_it(field, rank):
    source, _, value = CHAINS[field][rank]
    page = read("".join(markup for _, markup, _ in reversed(CHAINS[field][rank:])))
    assert (getattr(page, field), page.filled_by[field]) == (value, source)


def test_every_standard_that_the_reader_names_has_a_case():
    code = "".join(path.read_text() for path in Path(page_reader.__file__).parent.glob("*.py"))
    named = set(re.findall(r'"((?:og|json-ld|meta|twitter|article):\w+)"', code))
    fill_no_field = {"og:type", "og:url", "og:locale", "og:site_name"}
    assert len(named) > 10
    assert named - fill_no_field <= {source for chain in CHAINS.values() for source, _, _ in chain}


def test_missing_values_are_none():
    page = read(
        meta("og:title", " ")
        + meta("og:description", "")
        + meta("og:image", "javascript:x")
        + "<title></title>"
    )
    assert (page.title, page.summary, page.image, page.published_at, page.filled_by) == (None,) * 4 + ({},)


def test_tags_are_for_articles_only():
    page = read("<title>Cat</title>" + meta("article:tag", "cat"))
    assert (page.pattern, page.tags, "tags" in page.filled_by) == ("P3", [], False)


def test_entities_are_decoded_and_controls_dropped():
    assert read(meta("og:title", "Tom &amp;amp; Jerry&#39;s\n  \x1b[2Jday")).title == "Tom & Jerry's [2Jday"


@pytest.mark.parametrize(
    "block",
    [
        json_ld([{"@type": "Organization", "headline": "No"}, {"@type": ["NewsArticle"], "headline": "Yes"}]),
        json_ld(
            {"@graph": [{"@type": "WebPage", "headline": "No"}, {"@type": "BlogPosting", "headline": "Yes"}]}
        ),
        '<script type="application/ld+json">//<![CDATA[\n{"@type":"Article","headline":"Yes\n"};//]]></script>',
        '<script type="application/ld+json">{"headline": "No",</script><title>Yes</title>',
        f"<!-- {meta('og:title', 'No')} --><script>'{meta('og:title', 'No')}'</script><TITLE>Yes</TITLE>",
        meta("description", "Use <script> or <!--") + meta("og:title", "Yes"),
        '<script type="application/ld&#x2B;json">{"@type":"Article","headline":"Yes"}</script>',
        "<svg><title>No</title></svg><META CONTENT=Yes PROPERTY=og:title>",
    ],
)
def test_markup_as_it_is_found(block):
    assert read(block).title == "Yes"


@pytest.mark.parametrize(
    ("head", "body", "source"),
    [
        ("<title>Cat lands on moon | Space | Daily</title>", "<h1>Cat <b>lands</b> on moon</h1>", "title+h1"),
        ("<title>Cat lands on moon - Moonbox</title>", "", "title-site"),
        (meta("og:site_name", "Daily") + meta("og:title", "Daily: Cat lands on moon"), "", "og:title-site"),
        ("<title>Cat lands on moon | My diary</title>", '<h1><a href="/">My diary</a></h1>', "title-site"),
        ("<title>Moonbox</title>", "<h1>Cat lands on moon</h1>", "h1"),
    ],
)
def test_a_title_is_cut_to_the_headline(head, body, source):
    page = read(head, body + PROSE)
    assert (page.title, page.filled_by["title"]) == ("Cat lands on moon", source)


def test_an_unrelated_heading_and_a_home_page_leave_the_title_alone():
    assert read("<title>Cat lands - at last</title>", "<h1>Newsletter</h1>").title == "Cat lands - at last"
    assert read("<title>Moonbox | The cat</title>", "<h1>The cat</h1>", HOME).title == "Moonbox | The cat"


def dated(byline, **options):
    return read("<title>Cat lands</title>", f"<h1>Cat lands</h1><div>{byline}</div>{PROSE}", **options)


@pytest.mark.parametrize(
    ("lang", "byline"),
    [
        ("en", "By Ann, March 4th, 2024"),
        ("en", "4 Mar 2024"),
        ("en", "This entry was posted in cats on March 4, 2024 by the editor."),
        ("en", "Updated 9 March 2024 <span>Published 4 March 2024</span>"),
        ("en", '<time datetime="2024-03-04T10:00">Monday</time>'),
        ("en", '<span itemprop="datePublished">4 March 2024</span>'),
        ("en-US", "03/04/2024"),
        ("en-GB", "04/03/2024"),
        ("de", "4. März 2024"),
        ("de", "04.03.24"),
        ("es", "4 de marzo de 2024"),
        ("ru", "4 марта 2024 г."),
        ("hu", "2024. március 4."),
        ("tr", "4 Mart 2024"),
        ("ja", "2024年3月4日"),
        ("ko", "2024년 3월 4일"),
    ],
)
def test_a_date_by_the_headline(lang, byline):
    assert dated(byline, lang=lang).published_at.date() == date(2024, 3, 4)


def test_a_date_in_the_url():
    page = dated("", url=f"{HOME}2024/03/04/cat")
    assert (page.published_at, page.filled_by["published_at"]) == (day(4), "url")


@pytest.mark.parametrize(
    ("byline", "url"),
    [
        ("Launching 4 March 2024", HOME),
        ("03/04/2024", STORY),
        ("31 February 2024", STORY),
        ("The cat was born on March 4, 2024 at the zoo, keepers said.", STORY),
        ("The cat was born on <b>March 4, 2024</b> at the zoo.", STORY),
        ("9 May 2024", f"{HOME}2024/03/cat"),
        ("It was a long day at the harbour. " * 3 + "On 4 March 2024 the cat had left the house.", STORY),
    ],
)
def test_no_date_is_better_than_a_wrong_one(byline, url):
    assert dated(byline, url=url).published_at is None


@pytest.mark.parametrize(
    "value", ["2024-03-04T23:30:00-05:00", "Mon, 04 Mar 2024 23:30:00 -0500", "March 4, 2024 11:30 PM -0500"]
)
def test_a_date_keeps_its_offset(value):
    moment = read(json_ld(datePublished=value)).published_at
    assert (moment.day, moment.hour, moment.utcoffset()) == (4, 23, timedelta(hours=-5))


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("2024-03-04 22:00:00 PST", "2024-03-04T22:00:00-08:00"),
        ("Mon, 04 Mar 2024 22:00:00 CET", "2024-03-04T22:00:00+01:00"),
        ("March 4, 2024 at 10:00 p.m. GMT+8", "2024-03-04T22:00:00+08:00"),
        ("2024-03-04 22:00 IST", "2024-03-04T00:00:00+00:00"),
    ],
)
def test_a_named_zone_gives_its_offset_or_the_day_alone(value, moment):
    assert read(json_ld(datePublished=value)).published_at.isoformat() == moment


def test_the_date_in_the_masthead_is_not_the_articles():
    body = f'<header><span class="date">Monday, March 4, 2024</span></header><h1>Cat lands</h1>{PROSE}'
    assert read("<title>Cat lands</title>", body).published_at is None
    assert read("<title>Cat lands</title>", body.replace("</header>", "")).published_at == day(4)


@pytest.mark.parametrize("ampersand", ["&", "&amp;", "&amp;amp;"])
def test_an_images_parameters_are_not_entities(ampersand):
    url = f"{HOME}a.png?w=1&timestamp=2&region=us"
    assert read(meta("og:image", url.replace("&", ampersand))).image == url
    assert read(json_ld(image=url.replace("&", ampersand[:5]))).image == url


@pytest.mark.parametrize("value", ["0001-01-01T00:00:00Z", "1970-01-01", "soon", 7, {"a": 1}])
def test_an_empty_date_falls_through(value):
    assert read(
        json_ld(datePublished=value) + meta("article:published_time", "2024-03-02")
    ).published_at == day(2)


@pytest.mark.parametrize(
    ("url", "canonical", "key"),
    [
        (f"{STORY}?utm_source=x", None, STORY),
        (STORY, "/p/7/", f"{HOME}p/7"),
        (STORY, "https://blog.moonbox.example/7", "https://blog.moonbox.example/7"),
        (STORY, "https://newspaper.example/7", STORY),
        (STORY, "/", STORY),
        (STORY, "/index.html", STORY),
        (STORY, "http://[soon", STORY),
        (f"{HOME}?p=1", "/", f"{HOME}?p=1"),
        ("https://cat.vercel.app/", "https://dog.vercel.app/", "https://cat.vercel.app/"),
    ],
)
def test_the_key(url, canonical, key):
    page = read(f'<link rel="canonical" href="{canonical}">' if canonical else "", url=url)
    assert page.key == key
    assert page.canonical == (None if url.startswith(key) else key)


def test_feed_and_oembed_links():
    page = read(
        '<base href="/en/"><link rel=alternate type="application/rss+xml" href="comments/feed">'
        '<link rel=alternate type="application/atom+xml" href="feed?a=1&amp;b=2">'
        '<link rel=alternate type="application/json+oembed" href="/oembed">'
    )
    assert (page.feed_url, page.oembed_url) == (f"{HOME}en/feed?a=1&b=2", f"{HOME}oembed")


@pytest.mark.parametrize(
    ("markup", "body", "destination"),
    [
        ("<meta http-equiv=Refresh content=\"0; URL='https://to.example/a'\">", "", "https://to.example/a"),
        ('<noscript><meta http-equiv=refresh content="0;url=/a"></noscript>', "", f"{HOME}a"),
        ('<noscript><meta http-equiv=refresh content="0;url=/a"></noscript>', PROSE, None),
        ('<meta http-equiv=refresh content="600;url=/a">', "", None),
        ('<meta http-equiv=refresh content="5">', "", None),
        (f'<meta http-equiv=refresh content="0;url={STORY}">', "", None),
        ('<meta http-equiv=refresh content="0;url=javascript:x">', "", None),
    ],
)
def test_meta_refresh(markup, body, destination):
    assert read(markup, body).refresh_url == destination


@pytest.mark.parametrize(("charset", "title"), [("Shift_JIS", "月に行った猫"), ("EUC-KR", "달에 간 고양이")])
def test_the_charset_comes_from_the_bom_the_header_or_the_meta(charset, title):
    plain, declared = (
        html(f"<title>{title}</title>"),
        html(f'<meta charset="{charset}"><title>{title}</title>'),
    )
    assert read_page(declared.encode(charset), HOME).title == title
    assert read_page(plain.encode(charset), HOME, f"text/html; charset={charset}").title == title
    assert read_page(declared.encode("utf-16"), HOME, f"text/html; charset={charset}").title == title


def test_a_url_that_is_none_is_named():
    with pytest.raises(UsageError, match="not a web address"):
        read_page(b"", "ftp://moonbox.example/")


def test_tracking_ids():
    page = read(
        '<script src="https://www.googletagmanager.com/gtag/js?id=G-AB12CD34EF"></script>'
        "<script>gtag('config','G-AB12CD34EF');gtag('config','G-XXXXXXXXXX');ga('create','UA-5550123-2');"
        "fbq('init', '555012399887766')</script>",
        "<p>Flight G-ZZ12CD34EF</p>",
    )
    assert page.tracking_ids == ["G-AB12CD34EF", "UA-5550123-2", "facebook:555012399887766"]


@pytest.mark.parametrize(
    ("markup", "flag"),
    [
        (json_ld({"@type": "NewsArticle"}), "is_news"),
        ('<script src="https://plausible.io/js/script.js"></script>', "has_tracking"),
        ('<iframe src="https://dexscreener.com/solana/x?embed=1"></iframe>', "has_token_tool"),
        ('<script src="https://terminal.jup.ag/main-v2.js"></script>', "has_token_tool"),
        (json_ld(headline="x") + '<a href="https://dexscreener.com/">plausible.io/js</a>', None),
    ],
)
def test_flags(markup, flag):
    page = read(body=markup)
    assert [name for name in ("is_news", "has_tracking", "has_token_tool") if getattr(page, name)] == [
        flag
    ] * bool(flag)


def test_text_in_place_of_bytes_is_named():
    with pytest.raises(UsageError, match="bytes"):
        read_page("<title>Cat</title>", HOME)
