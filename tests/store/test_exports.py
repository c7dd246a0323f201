import csv

import pyarrow.parquet as pq
import pytest

import tokentrail
from tokentrail.query.exports import COLLECTIONS


def header(path):
    with path.open() as file:
        return next(csv.reader(file))


@pytest.mark.parametrize("name", COLLECTIONS)
def test_an_empty_collection_has_the_columns_of_a_full_one(demo, name, tmp_path):
    with tokentrail.open(tmp_path / "empty.db", create=True) as trail:
        assert [
            trail.write_export(name, tmp_path / f"empty.{each}") for each in ("csv", "parquet", "jsonl")
        ] == [0] * 3
        assert list(trail.export(name)) == []
    assert header(tmp_path / "empty.csv") == pq.read_schema(tmp_path / "empty.parquet").names != []
    assert (tmp_path / "empty.jsonl").read_text() == ""
    with tokentrail.open(demo) as trail:
        trail.write_export(name, tmp_path / "full.csv")
    assert header(tmp_path / "empty.csv") == header(tmp_path / "full.csv")


@pytest.mark.parametrize("as_of", [None, "2026-01-15T12:10:00Z"])
def test_entries_are_those_that_the_tokens_export_nests(demo, as_of):
    with tokentrail.open(demo) as trail:
        nested = [
            each | {"mint": row["mint"]}
            for row in trail.export("tokens", as_of=as_of)
            for each in row["entries"]
        ]
        entries = list(trail.export("token_entries", as_of=as_of))
    keys = [(row["mint"], row.pop("id")) for row in entries]
    assert keys and keys == sorted(keys)
    entries.sort(key=lambda row: (row["mint"], row.pop("position")))
    assert entries == nested
