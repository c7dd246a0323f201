"""A filtered list gives full pages, and the same tokens as a look at every card would."""

from datetime import timedelta
from itertools import chain

import pytest

from tests.query.histories import History
from tests.query.scene import START
from tests.support.stand_in import mint
from tokentrail.query.lists import candidates, token_list
from tokentrail.query.signals.finding_codes import CODES


async def pages(ask, limit, **filter):
    found = [await ask.tokens(limit, **filter)]
    while found[-1].cursor:
        found.append(await ask.tokens(limit, found[-1].cursor, **filter))
    return [[token.mint for token in page.tokens] for page in found]


@pytest.mark.parametrize(("seed", "examined_first"), [(1, 7), (2, 700)])
async def test_a_filter_misses_no_token(scene, monkeypatch, seed, examined_first):
    monkeypatch.setattr(token_list, "_NARROWED_AT_ONCE", 7)
    monkeypatch.setattr(token_list, "_EXAMINED_FIRST", examined_first)
    history = History(scene, seed)
    await history.live(25)
    then = scene.clock()
    await history.live(25)
    await history.catch_up()
    for label in ("undated", "undated too"):
        await scene.launch(label, symbol="\u041eNE", created_at=None)
    met = set()
    for when in ({}, {"as_of": then}, {"as_of": then, "basis": "known"}):
        everyone = (await scene.queries.tokens(1000, **when)).tokens
        for code in sorted(CODES & candidates._SOURCES.keys()):
            expected = [each.mint for each in everyone if any(found.code == code for found in each.findings)]
            met |= {code} if expected else set()
            assert [*chain(*await pages(scene.queries, 3, findings=code, **when))] == expected, (code, when)
        expected = [each.mint for each in everyone if "telegram" in each.platforms]
        assert [*chain(*await pages(scene.queries, 3, platform="telegram", **when))] == expected
    assert len(met) >= 3, met


async def test_a_rare_finding_fills_its_pages(scene, monkeypatch):
    seeds = [scene.seed(n, created_at=START - timedelta(seconds=n)) for n in range(700)]
    rare = [
        scene.seed(f"rare {n}", symbol="\u041eNE", created_at=START - timedelta(hours=1 + n))
        for n in range(4)
    ]
    await scene.rig.record(*seeds, *rare)
    mints = [mint(f"rare {n}") for n in range(4)]
    monkeypatch.setattr(token_list, "_FILL_SECONDS", 600)
    assert await pages(scene.queries, 2, findings="same_ticker") == [mints[:2], mints[2:3]]
    # With no time to scan, only a finding that has an index still fills a page.
    monkeypatch.setattr(token_list, "_FILL_SECONDS", 0)
    assert await pages(scene.queries, 2, findings="lookalike_ticker") == [mints[:2], mints[2:]]
    scanned = await pages(scene.queries, 2, findings="same_ticker")
    assert scanned[0] == [] and [*chain(*scanned)] == mints[:3]
