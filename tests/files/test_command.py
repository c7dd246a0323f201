"""`--column` and `--dry-run`, through the command line and the Python API."""

import json

import pytest

import tokentrail as api
from tests.files.test_files import CAT, DOG, POOL
from tests.support.command import tokentrail


@pytest.fixture
def file(tmp_path):
    (tmp_path / "in.csv").write_text(f"a,b,pool,\x1b[2Jchat\n{CAT},{DOG},{POOL},https://t.me/cat\n")
    return tmp_path / "in.csv"


@pytest.mark.parametrize("command", ["record", "reconcile"])
def test_a_dry_run_shows_the_choice_and_makes_no_store(command, file):
    arguments = (command, "--from", file, "--dry-run", "--db", file.with_name("db"))
    assert "any of 'a', 'b' may be the mint" in tokentrail(*arguments, expect=1).stderr
    assert [
        " ".join(line.split()) for line in tokentrail(*arguments, "--column", "mint=b").stdout.splitlines()
    ] == [
        "mint <- b",
        "telegram <- [2Jchat",
        "Links or addresses not read (see --column): a, pool",
        "1 token found. Nothing was stored.",
    ]
    assert list(file.parent.iterdir()) == [file]


def test_a_run_says_how_it_understood_the_file(file):
    arguments = ("record", "--from", file, "--offline", "--db", file.with_name("db"), "--column")
    assert "FIELD=NAME" in tokentrail(*arguments, "b", expect=2).stderr
    assert "<- b" in tokentrail(*arguments, "mint=b").stderr
    assert json.loads(tokentrail(*arguments, "mint=b", "--json").stdout)["layout"]["left_out"] == [
        "a",
        "pool",
    ]


def test_from_python(file):
    with api.open(file.with_name("db"), offline=True) as trail:
        dry = trail.record(file=file, columns={"mint": "a"}, dry_run=True)
        assert (dry.tokens, dry.layout.columns["mint"], file.with_name("db").exists()) == (1, ["a"], False)
        assert trail.record(file=file, columns={"mint": "a"}).new == 1
