"""Small made-up inputs in the shapes of bug reports and of files that people saved. `data/cases.jsonl` lists them."""

import asyncio
import json
import shlex
from pathlib import Path

import msgspec
import pytest

from tests.support.command import tokentrail
from tokentrail.app import open_store
from tokentrail.platforms.routing import route
from tokentrail.settings import Settings
from tokentrail.store.tables import CONTENTS, ENTRIES, LINKS, PENDING_LOOKUPS, TOKENS

DATA = Path(__file__).parent / "data"
CASES = {case["id"]: case for case in map(json.loads, (DATA / "cases.jsonl").read_text().splitlines())}

MOTH, LAMP = "9sKyojmTLwvdFCsDGSjW4bVhjK9Rwq5TZCerjy1Apump", "Et2wDXYAAQBpb83TMxgL1cc66Fa8rQjNrKG3QwYupump"
CREATOR = "GJjEipxN3DueQ7b51J4kDEcTUj5nFmgqkPMaEmDkqwZ1"
X, TELEGRAM, SITE = "x:profile:moonmoth_sol", "telegram:name:moonmoth_sol", "web:page:moonmoth.xyz"
TWEET, NOON = "x:tweet:2011523109871100000", "2026-01-15T12:00:00Z"
OTHER = {"ownership": ("other", LAMP)}
MATCH, UNSEEN = ({"ownership": (verdict, None)} for verdict in ("match", "unseen"))

EXPECTED = {
    "pool-as-mint-a": {"mints": {MOTH}, "name": "Moon Moth", "targets": {X, TELEGRAM, SITE}},
    "pool-as-mint-c": {"mints": {MOTH}},
    "wrong-launch-a": {"launch_source": "first_pool", "creator": CREATOR},
    "wrong-launch-c": {"launched_at": NOON},
    "uri-unread-a": {"targets": {X, TELEGRAM}},
    "handle-path-a": {"targets": {TWEET, "x:profile:lampcat_sol"}},
    "handle-path-c": {"targets": {X, TELEGRAM}},
    "links-dropped-a": {"targets": {X, SITE}},
    "links-dropped-c": {"links": 3},
    "links-dropped-d": {"links": 2},
    "wrapper-a": {"mints": {MOTH}, "targets": {X, TELEGRAM, SITE}},
    "mint-key-a": {"mints": {MOTH}, "creator": CREATOR, "launched_at": NOON, "targets": {X}},
    "mint-key-c": {"mints": {MOTH}, "targets": {X, TELEGRAM, SITE}},
    "mint-key-d": {"mints": {MOTH}, "name": None},
    "mint-key-e": {"mints": {MOTH, LAMP}},
    "tg-glued-a": MATCH | {"text": f"Official CA\n{MOTH}\nWebsite soon"},
    "post-part-a": MATCH,
    "post-part-b": OTHER,
    "post-part-c": OTHER,
    "not-seen-a": OTHER,
    "not-seen-c": UNSEEN,
    "not-seen-d": UNSEEN,
    "not-seen-e": UNSEEN,
    "metadata-a": {"links": 2},
    "metadata-b": {"links": 2},
    "metadata-c": {"refused": "metadata is unread"},
    "mint-spelling-a": MATCH,
    "mint-spelling-c": MATCH,
    "events-a": {"mints": {MOTH}, "statuses": {"pending"}},
    "events-c": {"mints": {MOTH}, "statuses": {"pending"}},
    "cut-link-a": {"targets": {X}},
    "mirror-a": {"targets": {TWEET}},
    "mirror-b": {"targets": {"instagram:post:C1aBcDeFgHi"}},
    "mirror-c": {"targets": {SITE}},
    "format-a": {"refused": "SQLite"},
    "format-b": {"mints": {MOTH}, "name": "Moon Moth"},
    "format-c": {"refused": "console log"},
}


def run(case, folder, **options):
    usual = "tokentrail record --from FILE " + ("--replay WARC" if "warc" in case else "--offline")
    before, _, after = case.get("command", usual).partition("tokentrail ")
    paths = {name.upper(): DATA / case[name] for name in ("file", "warc") if name in case}
    env = dict(word.split("=") for word in before.split())
    arguments = [paths.get(word, word) for word in shlex.split(after)]
    return tokentrail(*arguments, "--db", folder / "db", env=env, cwd=folder, timeout=120, **options)


async def stored(db):
    async with open_store(Settings(db=str(db))) as store:
        tokens, waiting, entries, links, contents = [
            await store.find(table, {}) for table in (TOKENS, PENDING_LOOKUPS, ENTRIES, LINKS, CONTENTS)
        ]
    targets = {entry.target for entry in entries}
    return (msgspec.to_builtins(tokens[0]) if tokens else {}) | {
        "mints": {row.mint for row in tokens + waiting},
        "targets": targets,
        "links": len(targets - {None}),
        "statuses": {entry.status for entry in entries},
        "ownership": next(((link.ownership, link.other_mint) for link in links if link.root), None),
        "text": contents and contents[0].text.primary,
    }


@pytest.mark.parametrize("id", CASES)
def test_a_case_gives_its_expected_result(id, tmp_path):
    case, expected = CASES[id], EXPECTED[id]
    if "refused" in expected:
        said = run(case, tmp_path, expect=1).stderr.splitlines()
        [message] = [line for line in said if line.startswith("tokentrail:")]
        assert expected["refused"] in message
        return
    if case["how"] == "route":
        got = {"targets": {route(case["input"]).target}}
    else:
        run(case, tmp_path)
        got = asyncio.run(stored(tmp_path / "db"))
    assert {name: got.get(name) for name in expected} == expected
