"""Each bound on an answer's size or on memory, tried from both sides."""

import io
import random
from datetime import timedelta
from decimal import Decimal

import pytest
from PIL import Image

from tests.query.histories import History, sum_every_key
from tests.support.stand_in import mint
from tokentrail import InputError, route
from tokentrail.model.coverage import CoverageGap
from tokentrail.query.features import feature_table, stored_fields
from tokentrail.query.lists import token_list
from tokentrail.query.loaders.snapshot import SnapshotTables
from tokentrail.store import tables
from tokentrail.store.query import Upsert


async def test_a_finding_or_group_names_ten_tokens_and_counts_all(scene, monkeypatch):
    picture = io.BytesIO()
    Image.frombytes("L", (32, 32), random.Random(1).randbytes(1024)).save(picture, "PNG")
    scene.server.reply("/same.png", picture.getvalue(), content_type="image/png")
    for number in range(13):
        await scene.launch(number, creator=mint("wallet"), image="http://one.com/same.png")
    others = [mint(number) for number in range(13) if number != 3]

    for summed in (False, True):
        if summed:
            await sum_every_key(scene.store, monkeypatch)
        card = await scene.queries.token(mint(3))
        assert (await scene.findings(3))["same_image"].evidence == {"count": 12, "tokens": others[:10]}
        assert [group.via for group in card.related + card.same_image][:2] == ["wallet", "image"]
        for group in card.related + card.same_image:
            assert (group.count, [each.mint for each in group.tokens]) == (12, others[:10])
            assert len((await scene.queries.who(group.subject)).tokens) == 13


async def test_a_filtered_page_that_runs_out_of_time_gives_a_cursor(scene, monkeypatch):
    scene.account(1, "star")
    post = scene.post(1)
    await scene.launch("first", post)
    await scene.launch("second", post)
    await scene.launch("alone", scene.post(1))
    await scene.rig.record(*(scene.seed(number) for number in range(150)))

    async def page(cursor=None):
        found = await scene.queries.tokens(50, cursor, findings=["reused_post"])
        return [each.name for each in found.tokens], found.cursor

    assert await page() == (["second"], None)
    monkeypatch.setattr(token_list, "_FILL_SECONDS", 0)
    names, cursor = await page()
    assert names == []
    assert await page(cursor) == (["second"], None)


async def test_coverage_gives_the_latest_20_gaps(scene):
    await scene.launch("a")
    starts = [scene.clock() - timedelta(hours=hours) for hours in range(22, 0, -1)]
    gaps = [
        CoverageGap(start=at, end=at + timedelta(minutes=1), reason="down", recorded_at=at) for at in starts
    ]
    await scene.store.write([Upsert(tables.GAPS, gap) for gap in gaps])

    assert [gap.start for gap in (await scene.queries.token(mint("a"))).coverage.gaps] == starts[2:]


async def test_features_are_the_same_whatever_is_batched_skipped_or_summed(scene, monkeypatch):
    history = History(scene, 5)
    await history.live(60)

    async def table():
        return [await scene.rows("20m", basis=basis) for basis in ("reconstructed", "known")]

    usual = await table()
    assert len(usual[0]) > 8
    monkeypatch.setattr(feature_table, "_BATCH", 2)
    monkeypatch.setattr(
        stored_fields, "TABLES", SnapshotTables(tables.TOKENS, tables.ENTRIES, tables.LINKS, tables.OBJECTS)
    )
    assert await table() == usual
    await sum_every_key(scene.store, monkeypatch)
    assert await table() == usual


async def test_a_token_that_is_recorded_during_an_export_has_its_rank(scene, monkeypatch):
    monkeypatch.setattr(feature_table, "_BATCH", 2)
    scene.account(1, "star")
    post, launched = scene.post(1), []
    for label in "abcd":
        launched.append(scene.clock())
        await scene.launch(label, *([post] if label != "d" else ()))
    scene.wait(minutes=5)
    batches = scene.queries.features().batches()
    assert (await anext(batches))["post_rank"].to_pylist() == [1, 2]
    await scene.rig.record(scene.seed("d", post, created_at=launched[-1]))
    assert (await anext(batches))["post_rank"].to_pylist() == [3, 4]


async def test_a_data_frames_cells_are_taken_or_refused_by_name(scene):
    await scene.launch("a", "x.com/cats")
    assert len((await scene.queries.who("@cats", Decimal(1))).tokens) == 1
    for empty in (None, float("nan")):
        assert not route(empty)
        for ask in (scene.queries.token, scene.queries.who, scene.queries.search):
            with pytest.raises(InputError, match="must be text"):
                await ask(empty)
