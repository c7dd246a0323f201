"""Metric ranks, and first looks apart from later growth."""

from datetime import UTC, datetime, timedelta

from tests.query.scene import id_of
from tests.support.stand_in import mint
from tokentrail.store.query import Delete
from tokentrail.store.tables import METRIC_RANKS


async def reach(scene, name, **when):
    look = (await scene.queries.token(mint(name), **when)).first_look[0]
    return next((rank for rank in look.ranks if rank.role == "reach"), None)


async def test_a_rank_is_within_its_cohort_before_its_cutoff_and_can_be_rebuilt(scene):
    scene.account(1, "star")
    hot = scene.post(1, views=40)
    posts = [scene.post(1, views=views) for views in range(1, 40)]
    await scene.rig.record(*(scene.seed(number, url) for number, url in enumerate([*posts, hot, hot, hot])))
    old = scene.clock() - timedelta(days=3)
    await scene.rig.record(
        *(scene.seed(f"old {n}", scene.post(1, views=10**6), created_at=old) for n in range(19))
    )
    scene.wait(days=3)
    await scene.rig.record(*(scene.seed(f"today {n}", scene.post(1, views=10**6)) for n in range(20)))
    await scene.launch("asked", scene.post(1, views=30))

    rank = await reach(scene, "asked")
    assert rank.to_dict() == {
        "role": "reach",
        "percentile": 73.8,  # 29 of 40 below, and half of the one level with it
        "cohort": "x content, token age 0-5m",
        "cohort_size": 40,
        "input_cutoff": "2026-03-05T00:00:00Z",
        "rule_version": 1,
    }
    assert await reach(scene, "old 0") is None
    row = (await scene.rows())["asked"]
    assert (row["post_reach_pct"], row["post_rank_cutoff"]) == (73.8, datetime(2026, 3, 5, tzinfo=UTC))
    [stored] = [row async for rows in scene.queries.export("metric_ranks") for row in rows]
    assert (stored["computed_at"], stored["rule_version"]) == (scene.clock(), 1)

    asked_at = scene.clock()
    await scene.store.write([Delete(METRIC_RANKS, {"platform": "x"})])
    scene.wait(days=1)
    assert await reach(scene, "asked", as_of=asked_at) == rank
    assert (await reach(scene, "asked")).cohort_size == 61


async def test_the_first_look_stays_when_the_counts_grow(scene):
    scene.account(1, "star")
    tweet = scene.post(1, views=100)
    await scene.launch("one", tweet)
    scene.posts[id_of(tweet)][2]["views"] = 9000
    scene.wait(minutes=6)
    await scene.refresh()
    card = await scene.queries.token(mint("one"))
    assert (card.first_look[0].roles["reach"], card.first_look[0].seconds_after_launch) == (100, 2)
    [series] = [each for each in card.series if each.type == "content"]
    assert [point.roles["reach"] for point in series.points] == [100, 9000]
    assert (await scene.rows("1h"))["one"]["post_reach"] == 100
