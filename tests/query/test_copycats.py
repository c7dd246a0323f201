"""Search by ticker or name, and the copies that are found with no network."""

import json
import random
from datetime import timedelta
from hashlib import sha256

import pytest

import tokentrail
from tests.query.scene import START
from tests.server.kit import served
from tests.support.command import tokentrail as command
from tests.support.stand_in import mint
from tokentrail.index.rebuild import INDEX_VERSION, reindex
from tokentrail.model.content_ids import image_id
from tokentrail.model.names import comparable, is_disguised, lookalikes

A, E, P, X = "\u0410", "\u0415", "\u0420", "\u0425"
"""Cyrillic."""
V0 = "QmbWqxBEKC3P8tqsKc98xmWNzrzDtRLMiMPL8wBuTGsMnR"
V1 = "bafybeigdyrzt5sfp7udm7hu76uh7y26nf3efuylqabf3oclgtqy55fbzdi"


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "XYLA",
            "$xyla",
            " $ Xyla ",
            f"{X}YL{A}",
            f"XYL{A}".lower(),
            "XY\u200bLA",
            "\u202eXYLA\ufe0f",
            "\uff04\uff38YLA",
        ],
        ["CHILL", "CH\u0406LL", "CH\u0399LL", "\U0001d402HILL", "CH\U0001d408LL", "chill\u3164"],
        ["Official Trump", "OFFICIAL  TRUMP", "official\xa0trump"],
        ["\u041a\u041e\u0422", "\u043a\u043e\u0442"],
        ["\u039d\u0391\u0399", "\u03bd\u03b1\u03b9"],
        ["vine", "\u03bdine"],
    ],
)
def test_spellings_of_one_ticker_are_equal(spellings):
    assert len(set(map(comparable, spellings))) == 1


def test_different_tickers_stay_apart():
    tickers = [
        "ICE",
        "lCE",
        "1CE",
        "MOON",
        "M00N",
        "rnOON",
        "MO ON",
        "$",
        "$$",
        "🐸",
        "🐶",
        "熊猫",
        "MØØN",
        "",
    ]
    assert len(set(map(comparable, tickers))) == len(tickers)


def test_new_lookalike_data_comes_with_a_new_index_version():
    """Stores hold keys made from the old data, and only a new version has them indexed again."""
    digest = sha256(json.dumps(lookalikes(), sort_keys=True).encode()).hexdigest()[:12]
    assert digest == {3: "30fb85228917"}[INDEX_VERSION]


def test_only_a_mix_that_passes_for_latin_is_a_disguise():
    assert all(map(is_disguised, [f"XYL{A}", f"{X}YLA🐵", "P\u200eENNY", "D\u039fGE"]))
    honest = [
        "XYLA",
        P + E + P + E,
        "\u043a\u043e\u0442",
        "AI熊猫",
        "E=MC²",
        "ROSÉ",
        "D\u03a3G\u03a3N",
        "\U0001d54fAI",
    ]
    assert not any(map(is_disguised, [*honest, f"AI {P}{A}", "ch\u0131ll", "CAT\xa0", "\u200e"]))


def test_an_image_has_one_id_at_every_gateway():
    spellings = [
        *(V0, f"ipfs://{V0}", f"ipfs://ipfs/{V1}", f"https://{V1}.ipfs.dweb.link/"),
        f"https://pump.mypinata.cloud/ipfs/{V0}?img-width=256",
        f"https://img.example/proxy?url=https%3A%2F%2Fipfs.io%2Fipfs%2F{V0}",
    ]
    assert set(map(image_id, spellings)) == {V0}
    assert image_id(f"ipfs://{V0}/1.png") != image_id(f"ipfs://{V0}/2.png")
    assert image_id(f"https://cat.com/{V0}") is image_id("https://cat.com/cat.png") is None


async def test_a_ticker_is_counted_over_a_day_through_lookalikes(scene):
    await scene.launch("old", symbol="XYLA")
    scene.wait(hours=25)
    await scene.launch("first", symbol="xyla")
    await scene.launch("XYLA", symbol="ONLYNAMED")
    await scene.rig.record(scene.seed("tied-a", symbol="$XYLA"), scene.seed("tied-b", symbol="XYLA"))
    scene.wait(minutes=1)
    await scene.launch("fake", symbol=f"XYL{A}")
    await scene.launch("undated", symbol="XYLA", created_at=None)
    await scene.launch("blank", symbol="\u200e")
    await scene.launch("blank too", symbol="\u3164")
    scene.wait(minutes=5)
    for label in ("old", "first", "XYLA", "undated", "blank too"):
        assert not {"same_ticker", "lookalike_ticker"} & (await scene.said(label)).keys(), label
    for label in ("tied-a", "tied-b"):
        assert (await scene.said(label))["same_ticker"] == "2nd $XYLA in 24 h, and the 3rd on record"
    said = await scene.said("fake")
    assert said["same_ticker"] == "4th $XYLA in 24 h, and the 5th on record"
    assert said["lookalike_ticker"] == "its ticker only looks like $XYLA: it holds CYRILLIC CAPITAL LETTER A"
    columns = ("same_ticker_24h", "same_ticker_earlier", "lookalike_ticker")
    rows = {name: tuple(row[each] for each in columns) for name, row in (await scene.rows()).items()}
    assert [rows[each] for each in ("old", "first", "tied-b", "fake", "blank")] == [
        *((0, 0, False), (0, 1, False), (1, 2, False), (3, 4, True), (None, None, None))
    ]


async def test_a_ticker_wholly_in_cyrillic_is_a_lookalike_only_of_an_earlier_plain_one(scene):
    for label, symbol in enumerate([P + E + P + E, P + E + P + E, "PEPE", P + E + P + E]):
        await scene.launch(label, symbol=symbol)
    assert ["lookalike_ticker" in await scene.said(label) for label in range(4)] == [
        False,
        False,
        False,
        True,
    ]


async def test_a_token_that_was_recorded_later_is_not_known_earlier(scene):
    await scene.launch("copy", symbol="CAT", image=f"ipfs://{V0}")
    then = scene.clock()
    scene.wait(minutes=10)
    await scene.launch(
        "original", symbol="CAT", image=f"https://{V1}.ipfs.w3s.link", created_at=START - timedelta(hours=1)
    )
    await scene.launch("other", image="https://cat.com/cat.png")
    assert {"same_ticker", "same_image"} <= (await scene.said("copy", as_of=then)).keys()
    assert not {"same_ticker", "same_image"} & (await scene.said("copy", as_of=then, basis="known")).keys()
    assert (await scene.queries.search("cat", as_of=then, basis="known")).total == 1
    rows = await scene.rows("1s")
    assert [rows[each]["same_image_id_tokens"] for each in ("original", "copy", "other")] == [0, 1, None]
    subject = (await scene.findings("copy"))["same_image"].subject
    for query in (subject, V0, V1, f"ipfs://{V1}", f"https://ipfs.io/ipfs/{V0}"):
        assert [each.name for each in (await scene.queries.who(query)).tokens] == ["original", "copy"], query


async def test_a_much_used_ticker_is_counted_and_paged_from_its_sums(scene):
    chance = random.Random(1)
    hours = sorted(chance.choices(range(1, 120), k=200), reverse=True)
    seeds = [
        scene.seed(
            n, created_at=START - timedelta(hours=each), **({"symbol": "MOON"} if n % 5 else {"name": "Moon"})
        )
        for n, each in enumerate(hours)
    ]
    await scene.rig.record(*seeds)
    await reindex(scene.store)
    pages = [await scene.queries.search("$moon", 30, offset=offset) for offset in range(0, 240, 30)]
    assert {each.total for each in pages} == {200}
    listed = [each for page in pages for each in page.tokens]
    assert [each.mint for each in listed] == [
        each.mint for each in sorted(seeds, key=lambda s: (s.created_at, s.mint))
    ]
    assert sum(each.match == "name" for each in listed) == 40
    rows = await scene.rows("0s")
    for n in range(1, 200, 15):
        expected = sum(hours[n] < each <= hours[n] + 24 for m, each in enumerate(hours) if m % 5)
        found = (await scene.findings(n)).get("same_ticker")
        assert (found.evidence["rank"] - 1 if found else 0) == rows[str(n)]["same_ticker_24h"] == expected


def test_search_gives_the_same_tokens_through_every_interface(tmp_path):
    db, file = tmp_path / "t.db", tmp_path / "tokens.jsonl"
    tokens = [
        ("Chill Guy", "CHILL"),
        ("chill", "CG"),
        ("<b>\x1b[2J", "CH\u0406LL"),
        ("Lone", f"L{A}MB"),
        ("Mute", "\u3164"),
    ]
    rows = [
        {"mint": mint(n), "name": name, "symbol": symbol, "created_at": 1_750_000_000 + n}
        for n, (name, symbol) in enumerate(tokens)
    ]
    file.write_text("\n".join(map(json.dumps, reversed(rows))))
    command("record", "--from", file, "--offline", "--db", db)
    printed = json.loads(command("search", "$chill", "--json", "--db", db).stdout)
    assert [(each["mint"], each["match"], each["lookalike"]) for each in printed["tokens"]] == [
        *((mint(0), "ticker", False), (mint(1), "name", False), (mint(2), "ticker", True))
    ]
    assert [each["subject"] for each in printed["hits"]] == [mint(0), mint(1), mint(2)]
    assert mint(0) in command("search", "chill", "guy", "--db", db).stdout
    text = command("search", "mute", "--db", db).stdout
    assert "Mute" in text and "$" not in text
    text = command("search", "chill", "--offset", 2, "--db", db).stdout
    assert "3 tokens" in text and "look-alike ticker" in text and mint(1) not in text and "\x1b" not in text
    with tokentrail.open(db) as trail:
        assert trail.search("CHILL", 1, offset=1).to_dict()["tokens"] == printed["tokens"][1:2]
        assert trail.search("\u200b").total == 0
    with served(db) as server:
        answer = server.json("/api/v1/search", q="Chill", offset=1)
        assert (answer["total"], answer["tokens"]) == (3, printed["tokens"][1:])
        page = server.get("/search", q="chill", limit=1).text
        assert "3 tokens" in page and mint(0) in page and "offset=1" in page
        assert server.get("/search", q="chill guy").headers["Location"] == f"/token/{mint(0)}"
        assert "look-alike ticker" in server.get("/search", q="lamb").text
