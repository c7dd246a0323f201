"""Track records and providers' history: the same on the card, in `who`, in lists and in features."""

import random
from datetime import timedelta

import pytest

from tests.query.histories import sum_every_key
from tests.query.scene import scene_on
from tests.support.stand_in import mint
from tokentrail.index.as_of import AsOf
from tokentrail.model.coverage import CoverageGap, Watermark
from tokentrail.model.outcomes import MarketReading, OutcomeHistory, outcome_of, outcome_times, pack_readings
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.outcomes.graduations import record_graduation
from tokentrail.query.features import feature_table
from tokentrail.query.loaders.row_views import read_briefs
from tokentrail.query.signals import token_comparison, track_records
from tokentrail.query.words import dollars
from tokentrail.recording import coverage_writes
from tokentrail.recording.ingest import ingest
from tokentrail.store.query import Upsert
from tokentrail.store.tables import GAPS

DEV = mint("dev")
FIGURES = ("earlier", "graduated", "unknown", "best_peak_usd")


@pytest.fixture
async def scene(store_url):
    async with scene_on(store_url) as made:
        yield made


async def tell(scene, label, cap=None, ago=0, **facts):
    market = cap and MarketReading(to_ms(scene.clock()) - 1000 * ago, cap)
    said = TokenInput(mint=mint(label), source="jupiter", market=market, **facts)
    await ingest(scene.rig.app.context, [said], Priority.BACKFILL)


def figures(row, kind):
    return tuple(row[f"{kind}_{name}"] for name in FIGURES)


async def test_a_record_reads_alike_everywhere(scene):
    scene.account(1, "star")
    links = scene.post(1), scene.site("cat.com"), "https://t.me/samplecoin"
    for label in range(7):
        await scene.launch(label, *links, creator=DEV)
    scene.wait(minutes=10)
    for label, cap in enumerate((5000, 41_900, 4000, 4000, 4000)):
        await tell(scene, label, cap)
    await scene.launch("new", *links, creator=DEV)
    scene.wait(minutes=2)
    before = scene.clock()
    scene.wait(minutes=1)
    await record_graduation(scene.rig.app.context, mint(0), scene.clock())
    await tell(scene, "new", 900_000)

    text = "7 earlier tokens: 0 graduated, best $41k, 2 unknown"
    card = await scene.queries.token(mint("new"), as_of=before)
    assert (card.creator_record.text, card.creator_record.best_mint) == (text, mint(1))
    assert {use.kind: use.record.text for use in card.reuse} == dict.fromkeys(
        ("post", "account", "site", "venue"), text
    )
    said = {each.code for each in card.findings if each.text.endswith(text)}
    assert said == {"creator_record", "post_record", "site_record", "venue_record"}
    assert (await scene.queries.tokens(1, as_of=before)).tokens[0].findings == card.findings
    rows = await scene.rows()
    for kind in ("creator", "post", "account", "venue", "site"):
        assert figures(rows["new"], kind) == (7, 0, 2, 41_900)
        assert figures(rows["0"], kind) == (0, 0, 0, None)
        assert figures(rows["3"], kind) == (3, None, 3, None)

    card = await scene.queries.token(mint("new"))
    assert card.creator_record.text == "7 earlier tokens: 1 graduated, best $41k, 2 unknown"
    assert (card.outcome.peak_mcap_usd, [each.mcap_usd for each in card.market]) == (900_000, [900_000])
    for query in (DEV, links[0], "@star", "cat.com"):
        who = await scene.queries.who(query, 1)
        assert (who.record.text, who.tokens[0].outcome.graduated) == (
            "8 tokens: 1 graduated, best $900k, 2 unknown",
            True,
        )
    assert (await scene.queries.top()).rows[0].first.outcome.text == "graduated, peak ≥ $5k"
    assert (await scene.queries.top(as_of=before)).rows[0].first.outcome.graduated is False
    assert [each.outcome.graduated for each in (await scene.queries.tokens(4)).tokens] == [
        False,
        None,
        None,
        False,
    ]


async def test_unknown_is_not_zero_and_a_token_without_a_rank_has_no_record(scene):
    await scene.launch("a", creator=DEV)
    await scene.launch("b", creator=DEV)
    await scene.launch("undated", creator=DEV, created_at=None)
    card = await scene.queries.token(mint("b"))
    assert (card.creator_record.graduated, card.creator_record.text) == (
        None,
        "1 earlier token: graduation unknown",
    )
    assert "creator_record" not in await scene.said("b")
    assert (await scene.queries.token(mint("undated"))).creator_record is None
    await tell(scene, "undated", graduated=True)
    assert (await scene.queries.who(DEV)).record.text == "3 tokens: 1 graduated, 2 unknown"


async def test_coverage_of_graduations_stands_for_a_reading_until_it_breaks(scene):
    start = scene.clock()
    scene.wait(seconds=1)
    await scene.launch("a", creator=DEV, launchpad="pump")
    await scene.launch("b", creator=DEV, launchpad="pump")
    scene.wait(minutes=30)
    mark = Watermark(launchpad="pump", kind="graduations", until=scene.clock(), live_until=scene.clock())
    await coverage_writes.advance(scene.rig.app.context, start, [mark])
    scene.wait(hours=3)
    assert figures((await scene.rows("20m"))["b"], "creator") == (1, 0, 0, None)
    assert figures((await scene.rows("2h"))["b"], "creator") == (1, None, 1, None)


async def test_a_record_on_the_known_basis_follows_when_a_gap_is_noticed(scene):
    start = scene.clock()
    scene.wait(seconds=1)
    await scene.launch("old", creator=DEV, launchpad="pump")
    scene.wait(minutes=10)
    for label in ("before", "after"):
        await scene.launch(label, creator=DEV, launchpad="pump")
        scene.wait(minutes=2)
    mark = Watermark(launchpad="pump", kind="graduations", until=scene.clock(), live_until=scene.clock())
    await coverage_writes.advance(scene.rig.app.context, start, [mark])
    times = {"start": 4, "end": 9, "noticed_at": 12, "recorded_at": 12}
    times = {name: start + timedelta(minutes=minutes) for name, minutes in times.items()}
    await scene.store.write(
        [Upsert(GAPS, CoverageGap(reason="dropped", launchpad="pump", kind="graduations", **times))]
    )
    rows = await scene.rows("30s", basis="known")
    assert figures(rows["before"], "creator") == (1, 0, 0, None)
    assert figures(rows["after"], "creator") == (2, 0, 1, None)


@pytest.mark.parametrize("known", [False, True])
def test_an_outcome_changes_only_at_its_listed_times(known):
    chance, minute = random.Random(5), 60_000
    for _ in range(300):
        readings = [
            MarketReading(age * minute + chance.choice((0, 1, minute, 9 * minute)), cap, stored_after_ms=late)
            for age in chance.sample((1, 5, 20, 60, 360, 1440, 9000), chance.randrange(7))
            for cap, late in [
                (chance.choice((None, 0, 5, 7, 9)), chance.choice((0, 0, 3 * minute, 500 * minute)))
            ]
        ]
        history, launch = OutcomeHistory(mint="m", packed_readings=pack_readings(readings)), from_ms(0)
        covered = chance.choice((None, from_ms(chance.randrange(100 * minute))))
        edges = {each.at_ms + known * each.stored_after_ms for each in readings}
        edges.update(outcome_times(None, launch, known=known))
        for at in edges.difference(outcome_times(history, launch, known=known)):
            before, after = (
                outcome_of(history, launch, from_ms(each), known=known, covered_until=covered)
                for each in (at - 1, at)
            )
            assert (before.graduated, before.peak_mcap_usd) == (after.graduated, after.peak_mcap_usd)


async def test_a_much_used_subject_has_a_record_of_its_latest_tokens(scene, monkeypatch):
    for label in range(130):
        scene.wait(seconds=1)
        await ingest(
            scene.rig.app.context,
            [scene.seed(label, creator=DEV, graduated=label % 10 == 0)],
            Priority.BACKFILL,
        )
    await sum_every_key(scene.store, monkeypatch)
    record = (await scene.queries.token(mint(120))).creator_record
    assert record.text == "the latest 100 of 120 earlier tokens: 10 graduated"
    assert (await scene.queries.who(DEV, 1)).record.text == "the latest 100 of 130 tokens: 10 graduated"
    rows = await scene.rows(since=scene.clock() - timedelta(seconds=30))
    assert {figures(row, "creator") for row in rows.values()} == {(99, 10, 0, None), (100, 10, 0, None)}


@pytest.mark.parametrize("seed", range(3))
async def test_cached_counts_equal_a_count_of_each_earlier_outcome(tmp_path, monkeypatch, seed):
    """Small batches and several horizons, so that cached outcomes run out and time goes back."""
    chance, launches = random.Random(seed), 25
    monkeypatch.setattr(feature_table, "_BATCH", 4)
    for module in (token_comparison, track_records):
        monkeypatch.setattr(module, "LATEST", 6)
    async with scene_on(tmp_path / "db") as scene:
        context = scene.rig.app.context
        for label in range(launches):
            start = scene.clock()
            await scene.launch(label, creator=DEV, launchpad=chance.choice(("pump", None)))
            for _ in range(3):
                scene.wait(seconds=chance.choice((5, 100, 600)))
                other, ago = chance.randint(max(label - 7, 0), label), chance.choice((0, 0, 200))
                then = scene.clock() - timedelta(seconds=ago)
                facts = [{"cap": chance.randrange(1, 9999), "ago": ago}] * 4
                facts += [
                    {"graduated_at": then},
                    {"graduated": False},
                    {"peak_mcap_usd": 9000 + label, "peak_at": then},
                ]
                await tell(scene, other, **chance.choice(facts))
            if chance.random() < 0.7:
                mark = Watermark(launchpad="pump", kind="graduations", until=scene.clock())
                await coverage_writes.advance(context, start, [mark])
        await sum_every_key(scene.store, monkeypatch)
        for basis in ("reconstructed", "known"):
            batches = scene.queries.features(["30s", "9m", "70m"], basis=basis).batches()
            rows = [row async for batch in batches for row in batch.to_pylist()]
            assert len(rows) == 3 * launches
            for row in rows:
                earlier = [mint(label) for label in range(int(row["name"]))][-6:]
                briefs = await read_briefs(scene.store, AsOf(row["as_of"], basis, scene.clock()), earlier)
                found = {mint: each.outcome for mint, each in briefs.items()}
                verdicts = [each.graduated for each in found.values()]
                peak = max(filter(None, (each.peak_mcap_usd for each in found.values())), default=None)
                graduated = None if set(verdicts) == {None} else verdicts.count(True)
                assert figures(row, "creator") == (len(earlier), graduated, verdicts.count(None), peak)


async def test_jupiters_count_is_dated_and_serves_the_wallets_other_tokens(scene):
    await scene.launch("old", creator=DEV)
    await scene.launch("a", creator=DEV)
    scene.wait(minutes=5)
    seen_at = scene.clock()
    await tell(scene, "a", creator=DEV, read_at=seen_at, dev_mints=12_862, dev_migrations=31)
    scene.wait(minutes=1)
    await scene.launch("b", creator=DEV)
    assert (await scene.said("a"))["same_creator"] == (
        "its creator wallet launched 12,862 tokens, 31 graduated, by Jupiter's count 5 min after launch;"
        " 3 recorded here"
    )
    for label in ("old", "b"):
        assert "12,862" in (await scene.said(label))["same_creator"]
    (fact,) = (await scene.queries.who(DEV)).history
    assert (fact.provider, fact.seen_at, fact.values) == (
        "Jupiter",
        seen_at,
        {"tokens": 12_862, "graduated": 31},
    )
    for basis in ("reconstructed", "known"):
        when = {"as_of": seen_at - timedelta(seconds=1), "basis": basis}
        assert (
            (await scene.queries.token(mint("a"), **when)).history
            == (await scene.queries.who(DEV, **when)).history
            == []
        )
        exported = [row async for batch in scene.queries.export("tokens", **when) for row in batch]
        assert {row[name] for row in exported for name in ("dev_mints", "dev_migrations", "dev_seen_at")} == {
            None
        }
        rows = await scene.rows(basis=basis)
        said = {
            name: [row[f"creator_jupiter_{each}"] for each in ("tokens", "graduated", "seconds")]
            for name, row in rows.items()
        }
        assert said == {"old": [None] * 3, "a": [None] * 3, "b": [12_862, 31, -60]}


async def test_x_says_at_first_sight_that_an_account_was_renamed(scene):
    def about(count, **ago):
        last = (scene.clock() - timedelta(**ago)).isoformat() if count else None
        return {"based_in": "Japan", "username_changes": {"count": count, "last_changed_at": last}}

    await scene.launch("fresh", scene.account(1, "cat", about_account=about(5, hours=3)))
    await scene.launch("long ago", scene.account(2, "dog", about_account=about(1, days=400)))
    await scene.launch("never", scene.account(3, "eel", about_account=about(0)))
    await scene.launch("unsaid", scene.account(4, "fox"))
    said = await scene.said("fresh")
    assert (
        said["recently_renamed"] == "X says that @cat changed its handle 5 times, last 3 hours before launch"
    )
    assert said["account_country"] == "X says that @cat is based in Japan"
    assert (await scene.said("long ago"))["renamed_before"].endswith(
        "its handle once, 400 days before launch"
    )
    assert not {"recently_renamed", "renamed_before"} & (await scene.said("never")).keys()
    assert [each.text for each in (await scene.queries.who("@eel")).history] == [
        "never changed its handle",
        "is based in Japan",
    ]
    rows = await scene.rows()
    assert [row["account_renames"] for row in rows.values()] == [5, 1, 0, None]
    assert (rows["fresh"]["account_renamed_seconds"], rows["fresh"]["account_country"]) == (3 * 3600, "Japan")
    assert (await scene.rows("1s"))["fresh"]["account_renames"] is None


async def test_a_community_note_counts_from_when_it_was_seen_and_stays_text(scene):
    scene.account(1, "star")
    url = scene.post(1)
    await scene.launch("a", url, symbol="<img src=x>\x1b[2J\n‮")
    scene.posts[url.rpartition("/")[2]][2]["community_note"] = {"text": "<script>No</script> cat."}
    scene.wait(minutes=6)
    await scene.refresh()
    card = await scene.queries.token(mint("a"))
    assert [(each.kind, each.seen_at) for each in card.history] == [("community_note", scene.clock())]
    assert [(await scene.rows(at))["a"]["post_community_note"] for at in ("60s", "10m")] == [None, True]
    assert "X says that the tweet got a community note: <script>No</script> cat." in repr(card)
    assert repr(card).splitlines()[:3] == ["<img src=x> [2J   a", "Token", f"  mint      {mint('a')}"]
    html = card._repr_html_()
    assert "&lt;script&gt;No" in html and "<script" not in html and "<img" not in html and html.isprintable()


def test_packed_readings_lose_nothing():
    chance = random.Random(1)

    def amount():
        return chance.choice((None, 0.0, 7.0, round(chance.random() * 1e6, 2), chance.random(), 1e18))

    readings = [
        MarketReading(
            10**12 + at,
            amount(),
            amount(),
            chance.choice((None, 0, 10**15)),
            amount(),
            at,
            chance.choice(("jupiter", "x")),
        )
        for at in range(300)
    ]
    assert OutcomeHistory(mint="a", packed_readings=pack_readings(reversed(readings))).readings == readings


def test_dollars_are_never_rounded_up():
    amounts = (0, 999.9, 1000, 4199, 41_999, 999_999, 1_250_000, 2e15)
    assert [*map(dollars, amounts)] == ["$0", "$999", "$1k", "$4.1k", "$41k", "$999k", "$1.2M", "$2,000T"]
