import csv
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tokentrail.files.table_writer import write_rows
from tokentrail.model.errors import StoreError, TokentrailError, UsageError
from tokentrail.model.status import Status

ID = "1900000000000000123"
AT = datetime(2025, 1, 31, 12, 0, 0, 250_000, tzinfo=UTC)
ROW = {"id": ID, "at": AT, "count": 3, "gone": None, "status": Status.OK, "tags": ["a", "猫"]}
AS_JSON = ROW | {"at": "2025-01-31T12:00:00.250000Z"}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(params=["dicts", "arrow"])
def batches(request):
    return [[ROW], [], [ROW]] if request.param == "dicts" else [pa.RecordBatch.from_pylist([ROW])] * 2


def test_json_lines_go_to_standard_output(batches, capsys):
    assert write_rows(batches, None) == 2
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [AS_JSON] * 2


def test_each_format_holds_the_same_values(batches, tmp_path):
    for name in ("a.json", "a.CSV", "a.parquet"):
        assert write_rows(batches, str(tmp_path / name)) == 2
    tags = {"tags": '["a","猫"]'}
    assert json.loads((tmp_path / "a.json").read_bytes()) == [AS_JSON] * 2
    assert read_csv(tmp_path / "a.CSV") == [AS_JSON | tags | {"count": "3", "gone": ""}] * 2
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [ROW | tags] * 2
    assert len(list(tmp_path.iterdir())) == 3


def test_later_batches_may_fill_widen_and_add_columns(tmp_path):
    batches = [
        [{"late": None, "usd": 1, "hash": 5}],
        [{"late": 7, "usd": 0.5, "hash": 2**63 + 1, "new": AT}],
    ]
    write_rows(iter(batches), str(tmp_path / "a.parquet"))
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [
        {"late": None, "usd": 1.0, "hash": "5", "new": None},
        {"late": 7, "usd": 0.5, "hash": str(2**63 + 1), "new": AT},
    ]


def test_a_schema_fixes_the_columns_even_without_rows(tmp_path):
    schema = pa.schema([("id", pa.string()), ("count", pa.int32()), ("tags", pa.list_(pa.string()))])
    write_rows([], str(tmp_path / "a.csv"), schema)
    write_rows([[{"count": None}], [ROW]], str(tmp_path / "a.parquet"), schema)
    assert (tmp_path / "a.csv").read_text() == '"id","count","tags"\n'
    assert pq.read_table(tmp_path / "a.parquet")["count"].type == pa.int32()


def test_no_rows_and_no_schema_still_make_a_file(tmp_path):
    for name in ("a.csv", "a.parquet", "a.json"):
        assert write_rows([], str(tmp_path / name)) == 0
    assert (read_csv(tmp_path / "a.csv"), pq.read_table(tmp_path / "a.parquet").num_rows) == ([], 0)
    assert json.loads((tmp_path / "a.json").read_text()) == []


def test_text_cannot_become_a_formula(tmp_path):
    hostile = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    write_rows([[{"=name": text, "change": -1.5} for text in [*hostile, "a=b"]]], str(tmp_path / "a.csv"))
    rows = read_csv(tmp_path / "a.csv")
    assert [row["'=name"] for row in rows] == [*(f"'{text}" for text in hostile), "a=b"]
    assert rows[0]["change"] == "-1.5"


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, name):
    def failing():
        yield [ROW]
        raise StoreError("gone")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(StoreError):
        write_rows(failing(), str(tmp_path / name))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


def test_a_path_that_will_not_do(tmp_path):
    with pytest.raises(UsageError, match="cannot tell the format"):
        write_rows([], str(tmp_path / "a.xlsx"))
    with pytest.raises(TokentrailError, match=r"cannot write .*No such file"):
        write_rows([], str(tmp_path / "absent" / "a.csv"))
