"""Both stores give the same answers, and a copy there and back changes nothing."""

import asyncio
import gzip
import json
import random
from collections import Counter

import pytest

import tokentrail
from tests.store.rows import T0
from tests.support import command
from tests.support.shared import shared_path
from tokentrail.app import open_app, open_store
from tokentrail.files.token_reader import read_inputs
from tokentrail.query.exports import COLLECTIONS
from tokentrail.recording.backfill import Backfill
from tokentrail.settings import Settings
from tokentrail.store.tables import DATA_TABLES

LATER = "2100-01-01T00:00:00Z"


def copy(source, to):
    return json.loads(command.tokentrail("copy", "--db", source, "--to", to, "--json").stdout)["rows"]


def assert_same_rows(*stores):
    async def compare():
        async with open_store(Settings(db=stores[0])) as one, open_store(Settings(db=stores[1])) as two:
            for table in DATA_TABLES:
                ours, theirs = [await store.find(table, {}, table.key) for store in (one, two)]
                assert_same(ours, theirs)

    asyncio.run(compare())


def assert_same(ours, theirs):
    """One by one, since a report on two long lists takes minutes to make."""
    for one, other in zip(ours, theirs, strict=True):
        assert one == other


def assert_same_exports(trails, folder, as_of=None):
    for name in COLLECTIONS:
        for trail, side in zip(trails, "ab", strict=True):
            trail.write_export(name, folder / f"{side}.jsonl", as_of=as_of)
        assert_same(*((folder / f"{side}.jsonl").read_bytes().splitlines() for side in "ab"))


async def record_at_a_fixed_time(path, db):
    async with open_app(Settings(db=db, offline=True), clock=lambda: T0) as app:
        return await Backfill(app.recorder, None).run(read_inputs(str(path)))


@pytest.mark.timeout(900)
def test_the_real_tokens_on_both_stores_and_through_a_copy_there_and_back(mongo, mongo_url, tmp_path):
    path, file, back = (
        shared_path("data/tokens/tokens.jsonl.gz"),
        str(tmp_path / "a.db"),
        str(tmp_path / "b.db"),
    )
    for db in (file, mongo_url):
        assert asyncio.run(record_at_a_fixed_time(path, db)).tokens == 29_357

    with tokentrail.open(file) as one, tokentrail.open(mongo_url) as two:
        assert_same_exports((one, two), tmp_path)
        with gzip.open(path) as lines:
            typed = [token.get(name) for token in map(json.loads, lines) for name in ("twitter", "website")]
        links = Counter(link for link in typed if link and tokentrail.route(link))
        asked = [link for link, _ in links.most_common(25)] + random.Random(6).sample(sorted(links), 75)
        for link in asked:
            answer = one.who(link, as_of=LATER)
            assert answer.direct >= 1
            assert two.who(link, as_of=LATER) == answer
            if halfway := answer.tokens[len(answer.tokens) // 2].launched_at:
                assert two.who(link, 5, 1, as_of=halfway) == one.who(link, 5, 1, as_of=halfway)

    with mongo.database() as there:
        assert copy(file, there)["tokens"] == copy(there, back)["tokens"] == 29_357
    assert_same_rows(file, back)


def test_a_store_whose_links_were_read_answers_alike_after_a_copy(mongo_url, tmp_path):
    file, back = str(tmp_path / "a.db"), str(tmp_path / "b.db")
    command.tokentrail("demo", "--db", file)
    rows = copy(file, mongo_url)
    assert all(rows[name] for name in ("accounts", "venues", "contents", "token_links", "metric_series"))
    assert copy(mongo_url, back) == rows
    assert_same_rows(file, back)

    with tokentrail.open(file) as one, tokentrail.open(mongo_url) as two:
        listed = one.tokens(as_of=LATER).tokens
        for as_of in (LATER, listed[len(listed) // 2].launched_at):
            assert_same_exports((one, two), tmp_path, as_of)
            page, top = one.tokens(as_of=as_of), one.top("all", as_of=as_of)
            assert (two.tokens(as_of=as_of), two.top("all", as_of=as_of)) == (page, top)
            assert page.tokens and top.rows
            for token in page.tokens:
                assert two.token(token.mint, as_of=as_of) == one.token(token.mint, as_of=as_of)
            for query in (row.url or row.subject for row in top.rows):
                assert two.who(query, as_of=as_of) == one.who(query, as_of=as_of)
        assert two.features(as_of=LATER).to_pylist() == one.features(as_of=LATER).to_pylist()
