"""What any release stored opens, whole, in this one."""

import json
import sqlite3
from contextlib import closing

import pytest

import tokentrail
from tests.fixtures.stores import FOLDER, kept, restore, rows_of
from tests.support.command import write_lines

FORMATS = sorted(int(each.name.split(".")[0].removeprefix("format-")) for each in FOLDER.glob("*.sqlite.gz"))
_COPIES = ("launched_at", "launch_learned_at")
DROPPED = {
    "tokens": ("launch_learned_at", "creator_learned_at"),
    "token_entries": _COPIES,
    "token_links": _COPIES,
    "reads": ("doubted",),
}
"""Fields of format 1 that repeated other fields or revisions, or were working state."""
NEW_MINT = "Fnr5zJMErNJsCJDZTs87Gk5i3rG7NhduFBT5Uumgpump"


def assert_whole(version, found):
    for name, rows in json.loads(kept(version, "rows.json")).items():
        assert rows or version > 1, f"the fixture has no {name}"
        if name == "marks":  # Those of images repeated the tokens' fingerprints.
            rows = [row for row in rows if not row["mark"].startswith("image:")]
            found[name] = [row for row in found[name] if version > 1 or not row["mark"].startswith("ip:")]
        dropped = DROPPED.get(name, ()) if version == 1 else ()
        expected = [_without(dropped, row) for row in rows]
        assert len(found[name]) == len(rows)
        assert [_part(now, row) for row, now in zip(expected, found[name], strict=True)] == expected


def _without(fields, row):
    row = {name: value for name, value in row.items() if name not in fields}
    if "revisions" in row:
        row["revisions"] = [each | {"was": _without(fields, each["was"])} for each in row["revisions"]]
    return row


def _part(value, like):
    """Without the fields that were added since, at any depth."""
    if isinstance(value, dict) and isinstance(like, dict):
        return {name: _part(value[name], each) for name, each in like.items()}
    if isinstance(value, list) and isinstance(like, list):
        return [_part(*pair) for pair in zip(value, like, strict=True)]
    return value


@pytest.mark.parametrize("version", FORMATS)
async def test_every_stored_value_is_still_there(version, db_url):
    restore(version, db_url)
    assert_whole(version, await rows_of(db_url))


@pytest.mark.parametrize("version", FORMATS)
def test_it_answers_and_takes_new_tokens(version, db_url, tmp_path):
    restore(version, db_url)
    rows = json.loads(kept(version, "rows.json"))
    post = next(entry for entry in rows["token_entries"] if str(entry["target"]).startswith("x:tweet:"))
    launch = write_lines(
        tmp_path / "new.jsonl", [{"mint": NEW_MINT, "twitter": post["url"], "created_at": "2026-12-01"}]
    )
    with tokentrail.open(db_url, offline=True) as trail:
        assert all(trail.token(token["mint"]).name == token["name"] for token in rows["tokens"])
        assert trail.features().num_rows == len(rows["tokens"])
        before = [token.mint for token in trail.who(post["url"]).tokens]
        trail.record(file=launch)
        assert post["mint"] in before
        assert [token.mint for token in trail.who(post["url"]).tokens] == [*before, NEW_MINT]


@pytest.mark.parametrize("version", FORMATS)
def test_once_opened_it_has_the_schema_of_a_new_store(version, tmp_path):
    """So a change to a row or an index needs a new format."""
    restore(version, str(tmp_path / "kept.db"))
    for name in ("kept.db", "new.db"):
        tokentrail.open(tmp_path / name, create=True).close()
    assert _schema(tmp_path / "new.db") == _schema(tmp_path / "kept.db")


def _schema(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
