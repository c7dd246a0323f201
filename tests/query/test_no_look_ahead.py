"""Nothing that happens after a time moves an answer as of that time. SEEDS=50 tries more histories."""

import os
import random
from datetime import timedelta

import pytest

from tests.query.histories import SITES, History, answers, differences, sum_every_key
from tests.query.scene import START, scene_on
from tokentrail.model.coverage import KINDS, LAUNCHPADS, Watermark, scopes_of
from tokentrail.query.signals import metric_ranks
from tokentrail.recording import coverage_writes

SEEDS = range(int(os.environ.get("SEEDS", "3")))


@pytest.fixture(autouse=True)
def _small_cohorts(monkeypatch):
    monkeypatch.setattr(metric_ranks, "SMALLEST_COHORT", 2)


@pytest.fixture(params=[*(("sqlite", seed) for seed in SEEDS), ("mongo", 1000)], ids=str)
def case(request, tmp_path):
    """A maker of empty stores, and a seed."""
    kind, seed = request.param
    if kind == "sqlite":
        yield (lambda name: tmp_path / f"{name}.db"), seed
    else:
        mongo = request.getfixturevalue("mongo")
        with mongo.empty_store() as first, mongo.empty_store() as second:
            yield {"first": first, "second": second}.get, seed


async def listen(scene):
    """The feed has run from the start."""
    now, context = scene.clock(), scene.rig.app.context
    marks = [
        Watermark(launchpad=each, kind=kind, until=now, live_until=now)
        for each in LAUNCHPADS
        for kind in KINDS
    ]
    await coverage_writes.advance(context, START - timedelta(days=100), marks)


async def test_known_equals_the_answer_of_a_store_that_stopped_then(case, monkeypatch):
    store, seed = case
    async with scene_on(store("first")) as scene:
        history, stops = History(scene, seed), []
        for _ in range(3):
            await history.live(12)
            await listen(scene)
            questions = history.questions()
            stops.append((scene.clock(), questions, await answers(scene.queries, questions, basis="known")))
        await history.live(12)
        await history.catch_up()
        await coverage_writes.record_gap(
            scene.rig.app.context, scopes_of("launches"), START, stops[1][0], "found late"
        )
        await listen(scene)
        if seed % 2:
            await sum_every_key(scene.store, monkeypatch)
        for at, questions, then in stops:
            moved = differences(then, await answers(scene.queries, questions, as_of=at, basis="known"))
            assert not moved, "\n".join(moved)
        assert differences(then, await answers(scene.queries, questions, basis="known"))


async def test_two_futures_give_one_reconstructed_past(case):
    """Each future reads the same late tokens, after renames, edits and launches of its own."""
    store, seed = case
    pasts, presents = [], []
    for name in ("first", "second"):
        async with scene_on(store(name)) as scene:
            history = History(scene, seed)
            await history.live(24)
            at, questions, late = scene.clock(), history.questions(), history.unread
            # A post that is deleted before its first read takes its author with it: that is less known, not more.
            history.random, history.unread, history.may_delete = random.Random(f"{name} {seed}"), [], False
            history.seeds = []
            scene.wait(seconds=40)  # Further than a correction moves a launch.
            history.settled = scene.clock()
            for change in (history.rename, history.rename, history.grow, history.publish):
                change()
            for user in scene.users:
                scene.account(user, description=name)
            for address in SITES:
                scene.site(address, shows=name)
            await scene.rig.record(*late)
            history.may_delete = True
            await history.live(14)
            pasts.append(await answers(scene.queries, questions, as_of=at))
            presents.append(await answers(scene.queries, questions))
    assert not (moved := differences(*pasts)), "\n".join(moved)
    assert differences(*presents)


@pytest.mark.parametrize("basis", ["reconstructed", "known"])
async def test_a_card_that_the_store_counts_agrees_with_the_feature_row(scene, monkeypatch, basis):
    await History(scene, 11).live(40)
    profile, facet = scene.account(90, "star"), {"facets": [{"type": "mention", "original": "star"}]}
    scene.account(91, "fan")
    for turn in range(3):
        await scene.launch(f"naming {turn}", profile)
        await scene.launch(f"quoting {turn}", scene.post(91, quotes=scene.post(90)))
        await scene.launch(f"both {turn}", scene.post(91, "hi @star", scene.post(90), raw_text=facet))
        await scene.launch(f"mentioning {turn}", scene.post(91, "hi @star", raw_text=facet))
        scene.wait(minutes=15)
    await sum_every_key(scene.store, monkeypatch)
    rows = [row for row in (await scene.rows("20m", basis=basis)).values() if row["links"]]
    assert [row["account_mentions"] for row in rows if row["name"].startswith("naming")] == [6, 9, 9]
    assert any(row["same_image_tokens"] for row in rows)
    assert any(row["account_graduated"] for row in rows)
    for row in rows:
        card = await scene.queries.token(row["mint"], as_of=row["as_of"], basis=basis)
        same = [group.count for group in card.same_image if group.via == "image"]
        records = {"creator": card.creator_record}
        records |= {use.kind: use.record for use in card.reuse if use.subject == row[f"{use.kind}_subject"]}
        for kind, record in records.items():
            figures = [row[f"{kind}_{name}"] for name in ("earlier", "graduated", "unknown", "best_peak_usd")]
            names = ("counted", "graduated", "unknown", "best_peak_usd")
            assert figures == [record and record[name] for name in names]
        assert sum(same) == (row["same_image_tokens"] or 0)
        for kind in ("post", "account", "site"):
            if subject := row[f"{kind}_subject"]:
                use = next(each for each in card.reuse if each.subject == subject)
                for name in ("direct", "effective", "rank", "mentions"):
                    assert getattr(use, name) == row.get(f"{kind}_{name}"), (row["name"], kind, name)
