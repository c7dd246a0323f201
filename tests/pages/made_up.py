"""Made-up pages and addresses."""

import json
import random

from solders.pubkey import Pubkey

from tokentrail.extract.page_reader import read_page

HOME = "https://moonbox.example/"
STORY = "https://moonbox.example/news/cat-lands-on-the-moon"
PROSE = "<p>The cat left at dawn and was seen again only when the harbour lights came on.</p>" * 12


def address(seed, ending=""):
    text = str(Pubkey(bytes([200]) + random.Random(seed).randbytes(31)))
    return text[: len(text) - len(ending)] + ending


MINT, OTHER, POOL = address(1), address(2), address(3)
PUMP = address(4, "pump")


def meta(name, content):
    return f'<meta {"property" if name.startswith(("og:", "article:")) else "name"}="{name}" content="{content}">'


def json_ld(value=None, **node):
    return f'<script type="application/ld+json">{json.dumps(value or {"@type": "Article", **node})}</script>'


def html(head="", body=PROSE, lang="en"):
    return f'<!doctype html><html lang="{lang}"><head>{head}</head><body>{body}</body></html>'


def read(head="", body=PROSE, url=STORY, lang="en"):
    return read_page(html(head, body, lang).encode(), url)
