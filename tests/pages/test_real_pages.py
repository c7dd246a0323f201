"""Scores on real pages, which are read where they lie."""

import gzip
import json
import runpy

from benchmarks.sites import scored
from tests.pages.made_up import MINT
from tests.support.shared import shared_path
from tokentrail.extract.page_reader import read_page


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


def test_no_real_site_is_accused_falsely_by_its_document():
    folders = [shared_path(f"data/{name}") for name in ("scripted-sites", "second-sample/token-sites")]
    sites = [found for folder in folders for _, _, found in scored(folder)]

    def share(column):
        counts = [found[column] for found in sites if column in found]
        return sum(counts) / len(counts)

    assert share("false other") == 0
    # Without their scripts, which are not at hand here.
    assert min(share("own mint matched"), share("another's told")) >= 0.85
    assert share("placeholders found") >= 0.7
