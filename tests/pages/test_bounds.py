"""Each bound that docs/reference/limits.md states, from both sides."""

import pytest

from tests.pages.hostile import LINKED
from tests.pages.made_up import HOME, MINT, address, json_ld, meta, read
from tokentrail.extract.page_reader import read_page


def test_what_is_kept_is_cut():
    head = meta("og:title", "t" * 600) + meta("og:description", "s" * 3000)
    head += json_ld(keywords=[f"word{n}" for n in range(60)])
    head += "<script>" + " ".join(f"'G-AB12CD{n:04}'" for n in range(30)) + "</script>"
    page = read(head, " ".join(map(address, range(250))))
    kept = page.title, page.summary, page.tags, page.tracking_ids, page.claim.addresses
    assert list(map(len, kept)) == [500, 2000, 50, 20, 200]


@pytest.mark.parametrize(
    ("most", "head"),
    [
        (1000, lambda count: meta("a", "b") * (count - 1) + meta("og:title", "Cat")),
        (16_000, lambda size: "<" + 'meta property="og:title" content="Cat"'.ljust(size - 1) + ">"),
        (30, lambda count: json_ld(name="b") * (count - 1) + json_ld(headline="Cat")),
        (1_000_000, lambda size: LINKED + '{"headline": "Cat"}'.ljust(size) + "</script>"),
    ],
    ids=["tags", "bytes of a tag", "JSON-LD blocks", "characters of a block"],
)
def test_what_is_read_ends(most, head):
    assert (read(head(most)).title, read(head(most + 1)).title) == ("Cat", None)


def test_links_to_styles_do_not_count_as_tags():
    assert read('<link rel="stylesheet" href="a.css">' * 2000 + meta("og:title", "Cat")).title == "Cat"


@pytest.mark.parametrize(("beyond", "addresses"), [(0, (MINT,)), (len(MINT), ())])
def test_an_address_is_found_up_to_the_last_byte_that_is_read(beyond, addresses):
    body = MINT.rjust(4 * 1024 * 1024 + beyond).encode()
    assert read_page(body, HOME).claim.addresses == addresses
