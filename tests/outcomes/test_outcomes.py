"""Outcomes: what is read and when, what may be said of it, and that nothing is said too early."""

import bisect
import gzip
import json
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from aiohttp import web

import tokentrail
from tests.support import command
from tests.support.recording import Clock, rig_on
from tests.support.shared import shared_path
from tests.support.stand_in import mint
from tokentrail.model.outcomes import (
    MarketReading,
    OutcomeHistory,
    OutcomeReport,
    outcome_of,
    with_reading,
    with_report,
)
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.net.priority import LAUNCH, request_priority
from tokentrail.outcomes.graduations import record_graduation
from tokentrail.outcomes.market_sampler import MarketSampler
from tokentrail.query.features.outcome_table import SCHEMA
from tokentrail.query.queries import Queries
from tokentrail.recording.ingest import ingest
from tokentrail.store.tables import OUTCOMES, TOKENS

START = datetime(2026, 3, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


class StoppedClock(Clock):
    def __init__(self):
        self.at = START

    def __call__(self):
        return self.at


@pytest.fixture
async def rig(store_url):
    async with rig_on(store_url, StoppedClock()) as made:
        made.sampler = MarketSampler(made.app.context, made.app.online.sources.jupiter)
        yield made


def serve(rig, row_of):
    """Returns the list of the mints of each call."""
    calls = []

    async def search(request):
        calls.append(request.query["query"].split(","))
        return web.json_response(
            [{"id": each} | row for each in calls[-1] if (row := row_of(each)) is not None]
        )

    rig.server.handle("/jupiter/search", search)
    return calls


async def launch(rig, *mints, at=None):
    rows = [
        TokenInput(mint=each, source="file", created_at=at or rig.clock(), complete=True) for each in mints
    ]
    await ingest(rig.app.context, rows, Priority.LAUNCH)


async def sample_at(rig, at):
    rig.clock.at = at
    while await rig.sampler.run_due() < 1:
        pass


async def table(rig, at=None, basis="reconstructed"):
    batches = [each async for each in Queries(rig.store, rig.clock).outcomes(as_of=at, basis=basis)]
    return {row["mint"]: row for row in pa.Table.from_batches(batches, SCHEMA).to_pylist()}


async def test_tokens_are_read_at_fixed_ages_in_full_batches_and_absent_is_unknown(rig):
    mints = [mint(str(n)) for n in range(250)]
    unlisted, capless, usual = mints[:3]

    def row_of(each):
        cap = {} if each == capless else {"mcap": (rig.clock() - START) // MINUTE}
        return (
            None
            if each == unlisted
            else cap | {"dev": mint("dev"), "audit": {"devMints": 12, "devMigrations": 1}}
        )

    calls = serve(rig, row_of)
    await launch(rig, *mints)
    await sample_at(rig, START + 4 * MINUTE)
    await sample_at(rig, START + 5 * MINUTE)
    assert [len(each) for each in calls] == [100, 100]
    for minutes in (6, 30, 61, 420, 1441, 10081, 99_999):
        await sample_at(rig, START + minutes * MINUTE)
    assert [len(each) for each in calls] == [100, 100, 50] * 5
    rows = await table(rig)
    caps = [rows[usual][f"mcap_usd_{age}"] for age in ("1h", "6h", "24h", "7d")]
    assert (rows[usual]["graduated"], rows[usual]["peak_mcap_usd"], caps) == (
        False,
        10081,
        [61, None, 1441, 10081],
    )
    assert (rows[capless]["graduated"], rows[capless]["peak_mcap_usd"]) == (False, None)
    assert {name for name, value in rows[unlisted].items() if value is not None} == {"mint", "launched_at"}
    token = await rig.store.get(TOKENS, usual)
    assert (token.dev_mints, token.dev_migrations) == (12, 1)
    assert 5 * MINUTE <= token.dev_seen_at - START <= 6 * MINUTE


async def test_a_backlog_fills_four_fifths_of_the_window_and_a_look_up_does_not_wait(tmp_path):
    async with rig_on(tmp_path / "db", StoppedClock(), rate_limits={"jupiter": "5/600s"}) as rig:
        jupiter = rig.app.online.sources.jupiter
        rig.sampler, calls = MarketSampler(rig.app.context, jupiter), serve(rig, lambda _: {"mcap": 1})
        await launch(rig, *map(mint, range(600)))
        await sample_at(rig, START + 5 * MINUTE)
        assert len(calls) == 4
        request_priority.set(LAUNCH)
        assert mint("live") in await jupiter.read_batch([mint("live")])


async def test_an_outage_loses_no_reading_and_an_old_check_is_no_verdict(rig):
    await launch(rig, mint("a"))
    rig.server.reply("/jupiter/search", "no", 403)
    await sample_at(rig, START + 6 * MINUTE)
    serve(rig, lambda _: {"mcap": 5000})
    await sample_at(rig, START + 7 * MINUTE)
    rig.clock.at = START + timedelta(days=3)
    verdicts = [(await table(rig, START + n * MINUTE))[mint("a")]["graduated"] for n in (6, 8, 60, 70)]
    assert verdicts == [None, False, False, None]


async def test_the_chain_may_tell_of_a_graduation_before_the_launch_is_stored(rig):
    calls, graduated_at = serve(rig, lambda _: {"mcap": 70_000}), START + 10 * MINUTE
    rig.clock.at = START + 20 * MINUTE
    for _ in range(2):
        await record_graduation(
            rig.app.context, mint("a"), graduated_at, raised=2**64 - 1, quote_mint=mint("q")
        )
    await sample_at(rig, START + 21 * MINUTE)
    await launch(rig, mint("a"), at=START)
    for minutes in range(22, 40):
        await sample_at(rig, START + minutes * MINUTE)
    assert len(calls) == 4 and len((await rig.store.get(OUTCOMES, mint("a"))).reports) == 1
    row = (await table(rig, START + 11 * MINUTE))[mint("a")]
    assert (row["graduated"], row["graduated_at"], row["raised"]) == (True, graduated_at, 2.0**64)
    assert (await table(rig, START + 9 * MINUTE))[mint("a")]["graduated"] is None


def test_unbroken_coverage_stands_for_a_reading():
    at = START + timedelta(days=2)
    assert outcome_of(None, START, at, covered_until=at).graduated is False
    assert outcome_of(None, START, at, covered_until=START + 30 * MINUTE).graduated is None


def test_an_outcome_equals_that_of_a_store_that_stopped_then():
    rng = random.Random(3)
    for _ in range(300):
        events = []
        for _ in range(rng.randint(0, 8)):
            happened = START + rng.randrange(3000) * MINUTE
            stored = happened + rng.choice([0, 0, 500]) * MINUTE
            said = rng.choice(
                [{"graduated": True, "graduated_at": happened}, {"peak_mcap_usd": 9, "peak_at": happened}]
            )
            report = OutcomeReport(
                source=rng.choice(["chain", "file"]), observed_at=stored, recorded_at=stored, **said
            )
            events.append(
                (
                    happened,
                    stored,
                    report if rng.random() < 0.3 else MarketReading(to_ms(happened), rng.randrange(12)),
                )
            )
        at = START + rng.randrange(3500) * MINUTE
        for known in (False, True):
            whole, stopped = history(events), history([each for each in events if each[known] <= at])
            assert outcome_of(whole, START, at, known=known) == outcome_of(stopped, START, at, known=known)


def history(events):
    made = OutcomeHistory(mint="a")
    for _, stored, event in sorted(events, key=lambda each: each[1]):
        made = (
            with_report(made, event)
            if isinstance(event, OutcomeReport)
            else with_reading(made, event, stored)
        )
    return made


def test_a_file_brings_labels_and_undated_ones_count_from_its_import(tmp_path):
    file, db = tmp_path / "tokens.csv", tmp_path / "db"
    file.write_text(
        "mint,created_at,twitter,graduated,graduated_at,peak_mcap_usd,peak_at\n"
        f"{mint('dated')},2026-03-01T00:00:00Z,,true,2026-03-01T01:00:00Z,90000,2026-03-01T02:00:00Z\n"
        f"{mint('undated')},2026-03-01T00:01:00Z,,true,,80000,\n"
        f"{mint('failed')},2026-03-01T00:02:00Z,,false,,,\n"
        f"{mint('unknown')},2026-03-01T00:03:00Z,,,,,\n"
    )
    with tokentrail.open(db, offline=True) as trail:
        trail.record(file=file)
        now, then = trail.outcomes().to_pydict(), trail.outcomes(as_of="2026-03-01T01:30:00Z").to_pydict()
    assert (now["graduated"], now["peak_mcap_usd"]) == ([True, True, False, None], [90000, 80000, None, None])
    assert (then["graduated"], then["peak_mcap_usd"]) == ([True, None, None, None], [None] * 4)
    printed = command.tokentrail("outcomes", "--db", str(db)).stdout
    assert [json.loads(line)["graduated"] for line in printed.splitlines()] == now["graduated"]


def test_a_date_alone_does_not_put_an_outcome_at_the_start_of_its_day(tmp_path):
    (file := tmp_path / "tokens.csv").write_text(
        "mint,created_at,graduation_date,peak_mcap_usd,peak_at\n"
        f"{mint('cat')},2026-03-01T10:00:00Z,2026-03-01,90000,2026-03-02\n"
    )
    with tokentrail.open(tmp_path / "db", offline=True) as trail:
        trail.record(file=file)
        [now], [then] = (trail.outcomes(as_of=at).to_pylist() for at in (None, "2026-03-02T00:01:00Z"))
        assert trail.backtest("recorded").left_out.graduated_before_horizon == 0
    assert (now["graduated"], now["graduated_at"], now["peak_mcap_usd"]) == (True, None, 90000)
    assert (then["graduated"], then["peak_mcap_usd"]) == (None, None)


def test_a_file_of_labels_alone_reaches_the_stored_tokens(tmp_path):
    (tmp_path / "tokens.csv").write_text(f"mint,twitter\n{mint('a')},x.com/cats\n")
    (tmp_path / "labels.csv").write_text(f"mint,graduated\n{mint('a')},true\n")
    with tokentrail.open(tmp_path / "db", offline=True) as trail:
        for name in ("tokens.csv", "labels.csv"):
            trail.record(file=tmp_path / name)
        assert trail.outcomes()["graduated"].to_pylist() == [True]


def test_the_demo_has_outcomes(tmp_path):
    command.tokentrail("demo", "--db", str(tmp_path / "db"))
    with tokentrail.open(tmp_path / "db") as trail:
        rows = trail.outcomes().to_pydict()
    assert set(rows["graduated"]) == {True, False, None}
    assert (rows["peak_mcap_usd"][0], rows["mcap_usd_1h"][0]) == (655_000, 412_000)


async def test_real_graduates_equal_a_direct_computation(tmp_path):
    """The series are laid on one clock, each graduating 20 minutes after its launch."""
    with gzip.open(shared_path("data/launches/graduates-2025-12-series.jsonl.gz")) as lines:
        series = {row["mint"]: row["points"] for row in map(json.loads, lines)}
    graduated_at = START + 20 * MINUTE

    def cap(each, minutes):
        index = bisect.bisect_right(series[each], (minutes - 20) * 60, key=lambda point: point[0])
        return series[each][index - 1][1] if index else None

    def row_of(each):
        found = cap(each, (rig.clock() - START) // MINUTE)
        return {} if found is None else {"mcap": found, "graduatedAt": graduated_at.isoformat()}

    # Times at which the service runs. The schedule has a reading due at each.
    ages = {"5m": 6, "1h": 61, "6h": 361, "24h": 1441, "7d": 10081}
    times = sorted([*ages.values(), 66, 81, 141, 741, 2901])
    async with rig_on(tmp_path / "db", StoppedClock()) as rig:
        rig.sampler = MarketSampler(rig.app.context, rig.app.online.sources.jupiter)
        calls = serve(rig, row_of)
        await launch(rig, *series)
        for minutes in times:
            await sample_at(rig, START + minutes * MINUTE)
        rows, early = await table(rig), await table(rig, START + 100 * MINUTE, "known")
    assert len(calls) == len(times) * -(-len(series) // 100)
    for each in series:
        caps = [cap(each, minutes) for minutes in times[1:]]
        assert (rows[each]["graduated"], rows[each]["graduated_at"]) == (True, graduated_at)
        assert (rows[each]["peak_mcap_usd"], early[each]["peak_mcap_usd"]) == (max(caps), max(caps[:3]))
        assert {age: rows[each][f"mcap_usd_{age}"] for age in ages} == {
            age: cap(each, at) for age, at in ages.items()
        }
