"""show, who, top, features and export as a user runs them, and the same from Python."""

import asyncio
import csv
import json
import re
import sys
import unicodedata
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest

import tokentrail as api
from tests.query.scene import scene_on
from tests.support.command import tokentrail, write_lines
from tests.support.stand_in import mint
from tokentrail.cli.main import main
from tokentrail.query.features.columns import COLUMNS

ID = "1900000000000000123"
TWEET = f"https://x.com/star/status/{ID}"
HOSTILE = "=cmd|' /C calc'!A0\x1b]0;owned\x07\x1b[2J\r\n!! fake finding\u202e\x9b31m"


async def record(db):
    async with scene_on(db) as scene:
        scene.account(int(ID), "star", name=HOSTILE, description=HOSTILE)
        scene.posts[ID] = int(ID), None, {"text": HOSTILE, "views": 1200, "bookmarks": None}
        await scene.launch(
            "first", TWEET, scene.site("moon.com", shows="first"), name=HOSTILE, symbol="@SUM(1)"
        )
        scene.wait(seconds=39)
        await scene.launch("copy", TWEET, "http://moon.com", HOSTILE, symbol="COPY", creator=HOSTILE)
        await scene.launch("quoting", scene.post(int(ID), "look", quotes=TWEET), "http://moon.example/")
        await scene.launch("bare")


@pytest.fixture(scope="module", params=["sqlite", "mongo"])
def db(request, tmp_path_factory):
    with ExitStack() as stack:
        url = str(tmp_path_factory.mktemp("commands") / "t.db")
        if request.param == "mongo":
            url = stack.enter_context(request.getfixturevalue("mongo").database())
        asyncio.run(record(url))
        yield url


@pytest.fixture
def run(db, capfd, monkeypatch):
    """In this process, which is quicker than starting one."""

    def command(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["tokentrail", "--db", db, *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        said = capfd.readouterr()
        assert ended.value.code == expect, said.err
        return said

    return command


def test_the_card_puts_findings_first(db):
    lines = tokentrail("show", mint("copy"), "--db", db).stdout.splitlines()
    assert lines[0] == f"$COPY copy  {mint('copy')}"
    assert lines[2] == "Outcome unknown"
    assert lines[4:6] == [
        f"!! moon.com shows another mint, {mint('first')}",
        " ! 2nd token on this tweet, 41 s after the first; 3 in all",
    ]
    assert [line for line in lines if line in ("Posts", "Links", "Reuse", "First look")] == [
        "Posts",
        "Links",
        "Reuse",
        "First look",
    ]
    assert any("1,200 views" in line and "saves unknown" in line for line in lines)
    assert re.match(r"As of .* UTC, reconstructed\.", lines[-1])


def test_the_json_shapes_are_those_of_python(run, db):
    when = {"as_of": "2026-03-02T14:05:00+02:00", "basis": "known"}
    flags = ("--json", "--as-of", when["as_of"], "--basis", "known")
    card, who, top = (
        json.loads(run(*each, *flags).out) for each in (["show", mint("first")], ["who", TWEET], ["top"])
    )
    assert (card["mint"], card["name"], card["launched_at"]) == (
        mint("first"),
        HOSTILE,
        "2026-03-02T12:00:00Z",
    )
    entry = {
        "field": "twitter",
        "raw": TWEET,
        "target": f"x:tweet:{ID}",
        "status": "ok",
        "reason": None,
        "attempts": 1,
    }
    assert entry.items() <= card["entries"][0].items() and card["entries"][0]["url"].endswith(ID)
    link = {
        "target": f"x:tweet:{ID}",
        "type": "account",
        "object": f"x:{ID}",
        "link_depth": 0,
        "ownership": None,
    }
    assert any(link.items() <= each.items() for each in card["links"])
    assert any(
        (each["type"], each["key"], each.get("handle")) == ("account", f"x:{ID}", "star")
        for each in card["objects"]
    )
    assert (who["target"], who["direct"], who["effective"]) == (f"x:tweet:{ID}", 2, 3)
    last = {"mint": mint("quoting"), "rank": 3, "launched_at": "2026-03-02T12:00:43Z", "link_depth": 1}
    assert last.items() <= who["tokens"][2].items()
    assert {(each["as_of"], each["basis"]) for each in (card, who, top)} == {
        ("2026-03-02T12:05:00Z", "known")
    }
    with api.open(db) as trail:
        asked = trail.token(mint("first"), **when), trail.who(TWEET, **when), trail.top(**when)
    assert [each.to_dict() for each in asked] == [card, who, top]
    assert asked[1]["direct"] == asked[1].direct == 2


@pytest.mark.parametrize(
    "command",
    [
        ("show", mint("first")),
        ("show", mint("copy")),
        ("who", TWEET),
        ("who", "@star"),
        ("top",),
        ("features",),
    ],
    ids=" ".join,
)
def test_strangers_text_stays_text_in_a_terminal(run, command):
    for out in (run(*command).out, run(*command, "--json").out):
        assert "=cmd" in out
        assert [c for c in out if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")] == []
        assert "\n!! fake" not in out


def test_an_id_and_a_hostile_name_in_every_format(run, tmp_path):
    def read(*command):
        for extension in ("jsonl", "csv", "parquet"):
            run(*command, "-o", tmp_path / f"out.{extension}")
        with open(tmp_path / "out.csv", newline="") as table, open(tmp_path / "out.jsonl") as lines:
            return (
                list(map(json.loads, lines)),
                list(csv.DictReader(table)),
                pq.read_table(table.name[:-3] + "parquet").to_pylist(),
            )

    formats = read("features")
    assert {rows[0]["post_subject"] for rows in formats} == {f"x:tweet:{ID}"}
    assert [rows[0]["name"] for rows in formats] == [HOSTILE, f"'{HOSTILE}", HOSTILE]
    assert formats[1][0]["symbol"] == "'@SUM(1)"
    assert [(rows[3]["mint"], rows[3]["post_rank"]) for rows in formats] == [
        (mint("bare"), each) for each in (None, "", None)
    ]
    assert all(list(rows[0]) == [each.name for each in COLUMNS] for rows in formats)
    assert {rows[0]["key"] for rows in read("export", "accounts")} == {f"x:{ID}"}


def test_who_pages_and_takes_what_other_answers_name(run):
    out = run("who", TWEET, "--limit", 1, "--offset", 1).out
    assert "3 tokens: 2 directly and 1 through a quote." in out and "1 more: use --offset 2" in out
    assert re.search(rf"2 +2026-03-02 12:00:41 +\+41 s +\$COPY copy +{mint('copy')}", out)
    for use in json.loads(run("show", mint("quoting"), "--json").out)["reuse"]:
        assert json.loads(run("who", use["subject"], "--json").out)["effective"] == use["effective"]
    assert "No recorded token uses it" in run("who", "nobody.com").out
    assert "tokentrail show" in run("who", mint("copy")).out


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (("show", mint("nobody")), 1, "is not in this store"),
        (("show", "\x1b[2J\udcff"), 1, "not"),
        (("show", mint("copy"), "--as-of", "2026-03-01"), 1, "was not launched yet"),
        (("show", mint("copy"), "--as-of", "teatime"), 2, "teatime"),
        (("show", mint("copy"), "--as-of", "9999-01-01"), 2, "9999"),
        (("who", "two words"), 1, "is not a link"),
        (("who", "x.com/" + "a" * 9000), 1, "is not a link"),
        (("top", "--period", "soon"), 2, "is not a duration"),
        (("top", "--limit", 1001), 2, "from 1 to 1,000"),
        (("features", "--at", "-5s"), 2, "is not a duration"),
        (("features", "--since", "2026-03-03", "--until", "2026-03-02"), 2, "before"),
        (("features", "-o", "out.xlsx"), 2, ".parquet"),
        (("features", "-o", "no/such/folder.csv"), 1, "cannot write"),
    ],
)
def test_a_mistake_gets_one_line(run, command, code, words):
    said = run(*command, expect=code)
    assert said.out == "" and words in said.err and said.err.count("\n") == 1 and "\x1b" not in said.err


def test_python_raises_the_same(db):
    with api.open(db) as trail:
        with pytest.raises(api.InputError):
            trail.token(mint("nobody"))
        with pytest.raises(api.UsageError, match="basis"):
            trail.who(TWEET, basis="guessed")
        names = trail.features(since="2026-03-02 12:00:41", until="2026-03-02 12:00:45")["name"]
        assert names.to_pylist() == ["copy", "quoting"]
        assert trail.features(since="2030-01-01").shape == (0, len(COLUMNS))
        page = trail.tokens(3)
        assert [each.mint for each in trail.tokens(3, page.cursor).tokens] == [mint("first")]
        assert [each.name for each in trail.tokens(findings=["borrowed_site"]).tokens] == ["copy"]
    with pytest.raises(api.UsageError, match="closed"):
        trail.top()


def test_no_store_is_made_by_reading_and_undated_links_are_explained(tmp_path):
    db = tmp_path / "t.db"
    assert "no store" in tokentrail("top", "--db", db, expect=1).stderr
    assert not db.exists()
    file = write_lines(
        tmp_path / "in.jsonl", [{"mint": mint(1), "created_at": "2026-01-01", "twitter": TWEET}]
    )
    with api.open(db, offline=True) as trail:
        trail.record(file=file)
        assert trail.who(TWEET).effective == 1
        assert "--launch-links" in trail.who(TWEET, as_of="2026-01-02").notes[0]
        with pytest.warns(UserWarning, match="--launch-links"):
            assert trail.features()["post_rank"].to_pylist() == [None]
        trail.record(file=file, launch_links=True)
        assert trail.features()["post_rank"].to_pylist() == [1]
