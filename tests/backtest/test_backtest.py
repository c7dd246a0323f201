"""Backtests and filters through the command, Python, the API and the dashboard."""

import json
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from math import comb

import pytest
from msgspec.structs import replace

import tokentrail as api
from tests.query.scene import scene_on
from tests.server.browser import visiting
from tests.server.kit import OFFLINE, WITH_TOKEN, served
from tests.server.test_stream import listening
from tests.support.command import tokentrail, write_lines
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn, mint, x_post, x_user
from tokentrail.model.outcomes import MarketReading, OutcomeHistory, with_reading
from tokentrail.model.times import now, to_ms
from tokentrail.query.features.statistics import fisher, percentile, wilson
from tokentrail.store.query import Upsert
from tokentrail.store.tables import OUTCOMES

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
FIRST = "post_rank == 1"


def launch(name, at, post=None, graduates_after=None, **fields):
    row = {"mint": mint(name), "name": str(name), "created_at": at.isoformat(), "graduated": False}
    if graduates_after is not None:
        row |= {"graduated": True, "graduated_at": (at + timedelta(seconds=graduates_after)).isoformat()}
    return row | {"twitter": post and f"https://x.com/a/status/{post}"} | fields


def market(*, shuffled):
    """Four weeks. In the first three, a post's first token graduates ten times as often as its copies."""
    rng = random.Random(1)
    fates = [rng.random() < (0.3 if number % 4 == 0 and number < 1200 else 0.03) for number in range(1600)]
    if shuffled:
        rng.shuffle(fates)
    return [
        launch(
            number,
            MONDAY + number * timedelta(weeks=4) / 1600,
            100 + number // 4,
            3600 if fate else None,
            peak_mcap_usd=(80_000 if fate else 4000) + number,
        )
        for number, fate in enumerate(fates)
    ]


def recorded(folder, rows, db=None):
    db = db or folder / "t.db"
    with api.open(db, offline=True) as trail:
        trail.record(file=write_lines(folder / "launches.jsonl", rows), launch_links=True)
    return db


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    with served(recorded(tmp_path_factory.mktemp("planted"), market(shuffled=False))) as server:
        yield server


def test_a_planted_signal_is_found_and_so_is_its_end(planted):
    result = json.loads(
        tokentrail("backtest", "--at", "60s", "--where", FIRST, "--json", "--db", planted.db).stdout
    )
    rows = market(shuffled=False)
    firsts, graduated = rows[::4], sum(row["graduated"] for row in rows)
    matched, rest = result["matched"], result["rest"]
    hits = sum(row["graduated"] for row in firsts)
    assert (matched["tokens"], matched["graduated"], matched["unknown"]) == (400, hits, 0)
    assert (rest["tokens"], rest["graduated"], matched["rate"]) == (1200, graduated - hits, hits / 400)
    assert matched["interval"][0] > rest["interval"][1] and result["verdict"] == "higher"
    assert matched["peak_mcap_usd"]["p90"] == sorted(row["peak_mcap_usd"] for row in firsts)[359]
    assert [(week["start"], week["matched"]["tokens"], week["verdict"]) for week in result["weeks"]] == [
        ("2026-01-05", 100, "higher"),
        ("2026-01-12", 100, "higher"),
        ("2026-01-19", 100, "higher"),
        ("2026-01-26", 100, "unclear"),
    ]
    with api.open(planted.db) as trail:
        others = trail.backtest(FIRST).to_dict(), planted.json("/api/v1/backtest", where=FIRST)
        assert trail.backtest("post_rank > 1").verdict == "lower"
        assert trail.backtest(FIRST, since="2026-01-26").matched.tokens == 100
    assert all(other | {"as_of": None} == result | {"as_of": None} for other in others)
    text = tokentrail("backtest", "--where", FIRST, "--db", planted.db).stdout
    assert "more often than the rest" in text and "week of 2026-01-26" in text and f"{hits / 400:.1%}" in text


def test_a_shuffled_signal_is_not_found(tmp_path):
    with api.open(recorded(tmp_path, market(shuffled=True))) as trail:
        result = trail.backtest(FIRST)
    assert result.matched.graduated > 10
    assert {each.verdict for each in (result, *result.weeks)} == {"unclear"}


def test_who_is_left_out_and_who_is_unknown(tmp_path, db_url):
    young = now() - timedelta(hours=23)
    rows = [
        launch("in time", MONDAY, 1, 86_400),
        launch("next day", MONDAY, 2, 86_401),
        launch("failed", MONDAY, 3),
        launch("never read", MONDAY, 4, graduated=None),
        launch("undated graduate", MONDAY, 5, graduated=True),
        launch("at once", MONDAY, 6, 30),
        launch("young graduate", young, 7, 600),
        launch("young", young, 8),
        launch("no post", MONDAY, graduated=None),
        launch("no time", MONDAY, 9, created_at=None),
    ]
    with api.open(recorded(tmp_path, rows, db_url)) as trail:
        result, known = trail.backtest(FIRST), trail.backtest(FIRST, basis="known")
        early = trail.backtest(FIRST, as_of=MONDAY + timedelta(hours=23))
        assert trail.backtest(FIRST, "10s").matched.graduated == 2
        ahead = trail.backtest(FIRST, as_of=now() + timedelta(days=2))
        rows = trail.features(
            "23.5h", as_of=now() + timedelta(days=2), since=timedelta(days=999_999)
        ).to_pylist()
    assert {row["mint"] for row in rows if row["horizon_reached"] is False} == {
        mint("young"),
        mint("young graduate"),
    }
    assert (ahead.matched, ahead.left_out) == (result.matched, result.left_out) and ahead.as_of <= now()
    matched, rest = result.matched, result.rest
    assert (matched.tokens, matched.graduated, matched.unknown) == (5, 1, 2)
    assert (matched.rate, matched.rate_with_unknown) == (1 / 3, 1 / 5)
    assert (rest.tokens, rest.rate, rest.rate_with_unknown, rest.peak_mcap_usd.p50) == (1, None, None, None)
    assert result.left_out.to_dict() == {
        "too_young": 2,
        "graduated_before_horizon": 1,
        "not_recorded": 0,
        "no_launch_time": 1,
    }
    assert result.verdict == "unclear" and "1 token graduated at an unknown time" in result.notes[0]
    assert (known.left_out.not_recorded, known.weeks, early.left_out.too_young, early.weeks) == (7, [], 7, [])


async def test_not_graduated_takes_a_reading_at_24_hours(scene):
    launched_at = scene.clock()
    await scene.rig.record(scene.seed("1"), scene.seed("24"))
    scene.wait(hours=25)
    for hours in (1, 24):
        reading = MarketReading(to_ms(launched_at + timedelta(hours=hours)), 5000.0)
        history = with_reading(OutcomeHistory(mint=mint(str(hours))), reading, scene.clock())
        await scene.store.write([Upsert(OUTCOMES, history)])
    result = await scene.queries.backtest("name == '24'")
    assert (result.matched.rate, result.matched.unknown, result.rest.rate, result.rest.unknown) == (
        0,
        0,
        None,
        1,
    )


async def test_a_later_file_settles_the_tokens_that_an_early_one_called_not_graduated(tmp_path):
    async with scene_on(tmp_path / "t.db") as scene:
        dud, star = (scene.seed(name, graduated=False) for name in ("dud", "star"))
        scene.wait(hours=2)
        await scene.rig.record(dud, star)
        star = replace(star, graduated=True, graduated_at=scene.clock() + timedelta(hours=1))
        for _ in range(3):
            scene.wait(days=1)
            await scene.rig.record(dud, star)
        matched = (await scene.queries.backtest("true")).matched
        assert (matched.unknown, matched.rate) == (0, 0.5)
        assert len((await scene.store.get(OUTCOMES, dud.mint)).reports) == 2


def test_a_difference_that_only_the_unknowns_make_is_not_claimed(tmp_path):
    rows = [
        launch(
            n,
            MONDAY,
            n % 2 and n,
            600 if n < 40 else None,
            **({"graduated": None} if n > 40 and n % 2 else {}),
        )
        for n in range(200)
    ]
    with api.open(recorded(tmp_path, [row | {"twitter": row["twitter"] or None} for row in rows])) as trail:
        result = trail.backtest(FIRST)
    assert (result.matched.rate, result.rest.rate, result.verdict) == (1, 0.2, "unclear")
    assert "40% of the outcomes are unknown" in result.notes[0]


def test_the_statistics_equal_their_definitions():
    rng = random.Random(3)
    for _ in range(200):
        ours, theirs = rng.randrange(1, 60), rng.randrange(1, 200)
        hits, others = rng.randint(0, ours), rng.randint(0, theirs)
        both = hits + others
        chances = [
            Fraction(comb(ours, k) * comb(theirs, both - k), comb(ours + theirs, both))
            for k in range(both + 1)
        ]
        tail = min(sum(chances[hits:]), sum(chances[: hits + 1]))
        assert fisher(hits, ours, others, theirs) == pytest.approx(float(min(2 * tail, 1)), rel=1e-6)
        for bound in wilson(hits, ours):
            assert (hits / ours - bound) ** 2 == pytest.approx(1.959964**2 * bound * (1 - bound) / ours)
    assert [percentile(range(size), 90) for size in (0, 9, 10)] == [None, None, 8]


@pytest.mark.parametrize("command", ["features", "backtest"])
def test_a_mistake_is_exit_2(planted, command):
    done = tokentrail(command, "--where", "post_rnak == 1", "--db", planted.db, expect=2)
    assert "`post_rnak`. Did you mean `post_rank`?" in done.stderr and not done.stdout


@pytest.mark.parametrize("path", ["/api/v1/tokens", "/api/v1/stream", "/api/v1/backtest", "/", "/backtest"])
def test_a_mistake_is_a_400(planted, path):
    reply = planted.get(path, where="post_rnak == 1")
    assert reply.status_code == 400 and "`post_rnak`. Did you mean `post_rank`?" in reply.text


def test_features_the_list_and_one_tokens_row_agree(planted):
    where = "post_rank == 1 and post_effective == 2 and launched_at < '2026-01-06'"
    printed = tokentrail("features", "--at", "30m", "--where", where, "--db", planted.db).stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["name"] for row in rows] == [str(number) for number in range(0, 58, 4)]
    assert planted.json(f"/api/v1/tokens/{rows[0]['mint']}/features", at="30m") == rows[0]
    assert planted.json(f"/api/v1/tokens/{rows[0]['mint']}/features", at="now")["post_effective"] == 4
    assert planted.get(f"/api/v1/tokens/{mint('nobody')}/features").status_code == 404
    listed, page = [], {"cursor": ""}
    while page["cursor"] is not None:
        page = planted.json("/api/v1/tokens", where=where, at="30m", limit=7, cursor=page["cursor"])
        listed += [each["mint"] for each in page["tokens"]]
    assert listed == [row["mint"] for row in reversed(rows)]
    with api.open(planted.db) as trail:
        assert (
            trail.token_features(mint(1), "30m") == trail.features("30m", until="2026-01-06").to_pylist()[1]
        )
        assert [
            each.name for each in trail.tokens(2, where="post_rank == 1 and post_effective == 4").tokens
        ] == ["1596", "1592"]


def test_several_horizons_and_a_relative_since(planted):
    options = "--since", "1h", "--as-of", "2026-01-05T01:20Z", "--db", planted.db

    def rows(*horizons):
        printed = tokentrail("features", *(f"--at={each}" for each in horizons), *options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    both = rows("30m", "60s")
    assert [(row["name"], row["horizon_seconds"]) for row in both] == [
        (n, at) for n in "123" for at in (60, 1800)
    ]
    assert (both[::2], both[1::2]) == (rows("60s"), rows("30m"))


def test_the_stream_filters_and_carries_features(tmp_path):
    with served(tmp_path / "t.db", env=OFFLINE | WITH_TOKEN) as server:
        with (
            listening(server, where="post_rank == 2", features="true") as at_once,
            listening(server, where="post_rank > 1", at="5s") as at_horizon,
        ):
            # The first write is slow, and the next must come before the horizon.
            assert server.post("record", {"tokens": [launch("early", MONDAY, 19)]}).ok
            at = now()
            rows = [launch(n, at + timedelta(milliseconds=n), 20, graduated=None) for n in range(3)]
            assert server.post("record", {"tokens": rows}).ok
            first, second, third = next(at_once), next(at_horizon), next(at_horizon)
        assert [each["data"]["name"] for each in (first, second, third)] == ["1", "1", "2"]
        assert first["data"]["features"]["post_rank"] == 2
        assert third["data"]["features"] == server.json(
            f"/api/v1/tokens/{mint(2)}/features", at="5s", basis="known"
        )
        with listening(server, str(int(to_ms(at)) + 5001), where="post_rank > 1", at="5s") as resumed:
            assert next(resumed)["data"]["name"] == "2"


def test_the_stream_tries_a_token_again_once_its_links_are_read(tmp_path):
    with ThreadedLoopback() as providers, served(tmp_path / "t.db", env=OFFLINE | WITH_TOKEN) as server:
        StandIn(providers).posts["20"] = x_post(20, x_user("star"))
        with listening(server, where="post_status == 'ok' or name == 'bare'") as events:
            server.post("record", {"tokens": [launch("unread", MONDAY, 20)]})
            server.post("record", {"tokens": [launch("bare", MONDAY)]})
            assert next(events)["data"]["name"] == "bare"
            tokentrail("record", mint("unread"), "--db", server.db, env=providers.env())
            event = next(events)
    assert (event["event"], event["data"]["name"]) == ("token", "unread")


@pytest.mark.asyncio(loop_scope="module")
async def test_the_page_plots_each_week_and_leads_to_the_live_matches(planted, browser):
    async with visiting(browser, planted) as page:
        await page.goto("/backtest")
        await page.get_by_label("Filter").fill("post_rnak == 1")
        await page.keyboard.press("Enter")
        assert "Did you mean `post_rank`?" in await page.get_by_role("alert").inner_text()
        await page.get_by_label("Filter").fill(FIRST)
        await page.keyboard.press("Enter")
        assert "more often than the rest" in await page.locator("#verdict").inner_text()
        heights = [float(await dot.get_attribute("cy")) for dot in await page.locator("g.info .dot").all()]
        assert len(heights) == 4 and max(heights[:3]) < heights[3]
        await page.get_by_text("See the latest matches").click()
        await page.wait_for_selector("#launches tbody tr")
        shown = [await row.get_attribute("id") for row in await page.locator("#launches tbody tr").all()]
        assert shown[:2] == [mint(1596), mint(1592)]
        assert await page.get_by_label("Filter").input_value() == FIRST
