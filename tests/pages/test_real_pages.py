"""Scores on real pages, which are read where they lie."""

import gzip
import json
import runpy

from tests.pages.made_up import MINT
from tests.support.shared import shared_path
from tokentrail.extract.reader import read_page


def labelled(name):
    folder = shared_path(f"data/{name}")
    for line in (folder / "index.jsonl").read_text(encoding="utf-8").splitlines():
        label = json.loads(line)
        yield label, read_page(gzip.decompress((folder / label["file"]).read_bytes()), label["url"])


def test_titles_and_dates():
    pages = list(labelled("pages"))
    answers = [
        {
            "file": label["file"],
            "title": page.title,
            "published": page.published_at and page.published_at.isoformat(),
        }
        for label, page in pages
    ]
    score = runpy.run_path(str(shared_path("tools/score_pages.py")))["score"](
        [label for label, _ in pages], answers
    )
    assert score["title"]["accuracy"] >= 0.87
    assert score["published"]["accuracy"] >= 0.86
    assert score["published"]["precision"] >= 0.91
    assert [label["url"] for label, page in pages if page.claim.presented] == []
    assert sum(page.pattern in ("P1", "P2", "P3") for _, page in pages) >= 0.98 * len(pages)


def test_token_sites():
    patterns, verdicts = [], []
    for label, page in labelled("token-sites"):
        mints, pattern = label["contract_addresses"], label.get("pattern")
        assert set(page.claim.presented) <= set(mints), label["file"]
        verdict = page.ownership(MINT)
        if mints:
            verdicts.append(verdict == "other" and page.ownership(mints[0]) == "match")
        elif label.get("ca_placeholder"):
            verdicts.append(verdict == "placeholder")
        elif pattern:
            verdicts.append(verdict == ("unseen" if pattern in ("P5", "P6") else "none"))
        if pattern and not label.get("ca_placeholder"):
            patterns.append(page.pattern == pattern)
    assert sum(patterns) >= 0.92 * len(patterns) > 0
    assert sum(verdicts) >= 0.92 * len(verdicts) > 0
