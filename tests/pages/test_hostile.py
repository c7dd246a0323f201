"""Hostile and mangled pages. A quadratic step would take hours here, and end in the suite's time-out."""

import random

import pytest

from tests.pages.hostile import HOSTILE
from tests.pages.made_up import HOME, MINT, STORY, html, json_ld
from tests.pages.test_fields import CHAINS
from tests.pages.test_ownership import BODIES
from tokentrail.extract.claim_evidence import claim_of_text
from tokentrail.extract.page_reader import read_page
from tokentrail.extract.spellings import is_address
from tokentrail.model.addresses import is_mint


def read_soundly(body, url=STORY):
    page = read_page(body, url)
    for name in ("title", "summary", "image", "site_name", "canonical", "feed_url", "refresh_url"):
        value = getattr(page, name)
        assert value is None or (value.strip().encode() and "\x1b" not in value and len(value) < 20_000)
    for name in ("title", "summary", "published_at", "image", "tags"):
        assert bool(getattr(page, name)) == (name in page.filled_by)
    assert page.published_at is None or page.published_at.tzinfo
    assert page.key.startswith(HOME) or page.canonical
    assert set(page.claim.presented) <= set(page.claim.addresses)
    assert all(map(is_address, page.claim.addresses)) and all(map(is_mint, page.claim.presented))
    assert page.has_tracking or not page.tracking_ids
    assert all(url.startswith("https://") for url in page.script_urls)
    assert isinstance(page.has_token_tool, bool)
    return page


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_page_keeps_its_title(name):
    assert read_soundly(HOSTILE[name]().encode()).title == "Cat lands"


def test_a_page_may_end_anywhere():
    body = (
        b'<title>Cat</title><META charset="utf-8"><meta http-equiv=refresh content="0;/a"><!-- a --><script>1'
    )
    titles = [read_soundly(body[:end]).title for end in range(len(body))]
    assert set(titles[len("<title>Cat</title>") :]) == {"Cat"}


def test_what_follows_deep_nesting_is_read():
    body = html("<title>Cat</title>", "<div>" * 100_000 + f"CA: {MINT}")
    assert read_page(body.encode(), HOME).claim.presented == (MINT,)


@pytest.mark.parametrize("seed", range(5))
def test_mangled_pages(seed):
    rng = random.Random(seed)
    pieces = [markup for chain in CHAINS.values() for _, markup, _ in chain]
    pieces += [body[:300] for bodies in BODIES.values() for body in bodies]
    pieces += [
        '<link rel=canonical href="/a">',
        '<base href="//[">',
        "<h1>Alpha</h1>4 May 2024",
        "<time datetime=",
    ]
    noise = [
        b"<",
        b">",
        b'"',
        b"'",
        b"\0",
        b"\xff",
        b"\x1b",
        b"&#",
        b"\\ud800",
        b"<!--",
        b"%",
        "٣²İ".encode(),
    ]
    for _ in range(300):
        body = bytearray("".join(rng.choices(pieces, k=rng.randint(1, 8))).encode())
        for _ in range(rng.randint(0, 6)):
            at = rng.randint(0, len(body))
            body[at : at + rng.choice([0, 0, 1, 9])] = rng.choice(noise)
        read_soundly(bytes(body), rng.choice([HOME, STORY]))
        claim_of_text(body.decode(errors="replace"))


def test_json_ld_of_any_shape():
    rng = random.Random(7)
    names = ["@type", "@graph", "@id", "@value", "headline", "image", "url", "keywords", "datePublished"]
    names += ["publisher", "name", "mainEntity", "articleBody"]
    leaves = [
        None,
        1,
        True,
        "",
        "Article",
        "WebSite",
        "\ud800",
        "/\ud800",
        "2024-13-45",
        "2024-03-04 9:99 +99:99",
    ]

    def value(depth):
        shape = rng.randrange(3) if depth else 0
        if shape == 1:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        return {name: value(depth - 1) for name in rng.sample(names, 4)} if shape else rng.choice(leaves)

    for _ in range(1000):
        read_soundly(html(json_ld([value(3), value(2)])).encode())
