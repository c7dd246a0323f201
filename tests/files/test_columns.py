"""Lists and columns are found by what they hold as well as by name."""

import gzip
import io
import json
import zipfile

import openpyxl
import pytest
from solders.keypair import Keypair

from tests.files.test_files import CAT, DOG, EMU, NOON, POOL, WALLET, encoded, outline
from tokentrail.files.token_reader import read_inputs
from tokentrail.model.addresses import pump_curve
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.launch import launch_time
from tokentrail.model.token_input import FileLayout, TokenInput

SOL = "So11111111111111111111111111111111111111112"
PLAIN = f"Bat{'1' * 41}"
"""A mint with no launchpad's mark."""


@pytest.fixture
def read(tmp_path):
    def read(content, **choices):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / "tokens").write_bytes(encoded(text))
        read.layout = FileLayout()
        return list(read_inputs(str(tmp_path / "tokens"), choices, read.layout))

    return read


@pytest.mark.parametrize("padding", [0, 2_500_000], ids=["small", "streamed"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: {"code": 0, "data": {"hot": rows, "tags": ["a"]}},
        lambda rows: {"fresh": rows[:1], "done": rows[1:]},
        lambda rows: {"holders": [{"address": WALLET}], "found": rows},
        lambda rows: {"_default": {str(n): row for n, row in enumerate(rows)}},
        lambda rows: {"seen": {row["address"]: row for row in rows}},
        lambda rows: [{"page": rows[:1]}, {"page": rows[1:]}],
    ],
)
def test_the_list_is_found_under_any_name(read, wrap, padding):
    rows = [{"address": PLAIN, "symbol": "BAT"}, {"address": CAT, "symbol": "CAT"}]
    content = wrap(rows)
    if padding and isinstance(content, dict):
        content |= {"log": ["a" * 1000] * (padding // 1000)}
    assert [(row.mint, row.symbol) for row in read(content)] == [(PLAIN, "BAT"), (CAT, "CAT")]


def test_a_tokens_own_lists_are_not_the_list(read):
    token = {"pools": [{"tokenAddress": CAT}] * 2, "top": [{"address": WALLET}], "token": {"mint": CAT}}
    assert outline(read(token)) == [CAT]
    assert outline(read({"address": PLAIN, "top": [{"address": WALLET}]})) == [PLAIN]


def test_an_empty_page_has_no_rows(read):
    assert outline(read(f'{{"tokens": []}}\n{{"tokens": ["{CAT}"]}}\n')) == [CAT]


def test_a_table_as_pandas_saves_it_in_json(read):
    rows = read({"mint": {"0": CAT, "1": PLAIN}, "creator": {"0": WALLET, "1": None}})
    assert [(row.mint, row.creator) for row in rows] == [(CAT, WALLET), (PLAIN, None)]


@pytest.mark.parametrize(
    "text",
    [
        f"Dirección,Nota\n{CAT},a\n",
        f"pairAddress,baseToken.address,quoteToken.address\n{POOL},{CAT},{SOL}\n",
        f"id,relationships.base_token.data.id\nsolana_{POOL},solana_{CAT}\n",
        f"base_mint,quote_mint,name\n{SOL},{CAT},Solana\n",
        f"link,price\nhttps://pump.fun/coin/{CAT},1\n",
        f"mint\nCA: {CAT} 🚀\n",
        f"1. https://gmgn.ai/sol/token/ref_{CAT}\n",
    ],
)
def test_the_mint_is_found(read, text):
    assert read(text) == [TokenInput(mint=CAT, source="file")]


@pytest.mark.parametrize(
    "text",
    [
        f"a,b\n{CAT},{DOG}\n",
        f"address,similar\n{PLAIN},{DOG}\n",
        f"who,amount\n{WALLET},1\n",
        f"address,name\n{POOL},CAT / SOL\n",
        f"address,quote_symbol\n{POOL},SOL\n",
    ],
)
def test_a_doubt_about_the_mint_stops_the_file_until_it_is_settled(read, text):
    with pytest.raises(InputError, match="--column mint=NAME"):
        read(text)
    header, row = (line.split(",")[0] for line in text.splitlines())
    assert outline(read(text, mint=header.upper())) == [row]


def test_a_cell_that_names_no_single_mint_is_rejected(read):
    cells = [CAT, f"https://axiom.trade/meme/{POOL}", f"{DOG} or {EMU}", SOL]
    rows = read("mint,price\n" + "".join(f"{cell},1\n" for cell in cells))
    assert outline(rows) == [CAT, "line 3", "line 4", "line 5"]


def test_an_address_that_may_be_a_pool_is_looked_up_and_not_stored(read):
    [row] = read(f"mint,name,twitter\nhttps://dexscreener.com/solana/{POOL},Cat,x.com/cat\n")
    assert not row.complete


def test_a_pools_time_creator_and_slot_are_not_the_tokens(read):
    facts = {"createdAt": "2025-01-31T12:00Z", "deployer": WALLET, "slot": 7}
    [row] = read([{"pairAddress": POOL, "tokenAddress": CAT} | facts])
    assert (row.created_at, row.first_pool_at, row.creator, row.slot) == (None, NOON, None, None)
    assert read.layout.left_out == ["pairAddress", "deployer"]
    [row] = read([{"mint": CAT, "poolAddress": POOL} | facts])
    assert (row.created_at, row.first_pool_at, row.creator, row.slot) == (NOON, None, WALLET, 7)
    [row] = read([{"pairAddress": POOL, "tokenAddress": CAT} | facts], created_at="createdAt")
    assert row.created_at == NOON


def test_a_creation_after_the_first_pool_is_an_indexers(read):
    [row] = read([{"id": CAT, "createdAt": "2025-06-01T00:00Z", "firstPool": {"createdAt": 1738324800}}])
    assert (row.created_at, row.first_pool_at) == (None, NOON)


def test_links_are_found_by_their_values_and_the_rest_are_named(read):
    row = {"mint": CAT, "canal": "https://t.me/cat", "chart": "https://example.org/1"}
    row |= {"creator": {"address": WALLET, "twitter": "https://x.com/dave"}, "launchpad": {"name": "Pad"}}
    row |= {"twitter_info": {"website": "https://example.org/2"}}
    [token] = read([row])
    assert (token.links, token.creator, token.name) == ([("telegram", "https://t.me/cat")], WALLET, None)
    assert read.layout == FileLayout(
        {"mint": ["mint"], "telegram": ["canal"], "creator": ["creator.address"]},
        ["chart", "creator.twitter", "twitter_info.website"],
    )
    assert read([row], website="chart", telegram="")[0].links == [("website", "https://example.org/1")]


def test_a_column_that_first_comes_late_is_read(read):
    rows = [{"mint": CAT, "extra": "-"}] * 1200 + [{"token_address": DOG, "extra": "https://x.com/dog"}]
    last = read("\n".join(map(json.dumps, rows)))[-1]
    assert (last.mint, last.links) == (DOG, [("twitter", "https://x.com/dog")])


def test_a_repeated_name_is_two_columns(read):
    assert len(read(f"mint,site,site\n{CAT},x.com/cat,cat.xyz\n")[0].links) == 2


def test_a_wrong_choice_is_named(read):
    with pytest.raises(InputError, match="no column 'nope', only 'mint', 'name'"):
        read(f"mint,name\n{CAT},Cat\n", website="nope")
    with pytest.raises(UsageError, match="'webiste' is no field"):
        read(f"mint,name\n{CAT},Cat\n", webiste="name")


def test_a_uri_without_link_columns_leaves_the_links_unknown(read):
    assert not read(f"mint,name,uri\n{CAT},Cat,https://example.org/1\n")[0].complete
    assert read(f"mint,name,uri,twitter\n{CAT},Cat,https://example.org/1,\n")[0].complete


def test_outcomes(read):
    rows = f'{CAT},TRUE,1738324800,"$1,234.5",2025-01-31T12:00Z\n{DOG},no,,,\n{EMU},,,,\n{EMU},,,52.1K,\n'
    cat, dog, emu, bad = read(f"mint,graduated,graduated_at,peak_mcap_usd,peak_at\n{rows}")
    assert (cat.graduated, cat.graduated_at, cat.peak_mcap_usd, cat.peak_at) == (True, NOON, 1234.5, NOON)
    assert (dog.graduated, emu.graduated, cat.complete) == (False, None, False)
    assert "not a plain number" in bad.reason


def test_a_workbook(read):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Mine"],
        [],
        ["CA", "Launched", "Name", "X"],
        [CAT, NOON.replace(tzinfo=None), "A,\nb"],
        ["abc", 1],
    ):
        sheet.append(row)
    book.save(saved := io.BytesIO())
    for content in (saved.getvalue(), gzip.compress(saved.getvalue())):
        cat, bad = read(content)
        assert (cat.mint, cat.created_at, cat.name, bad.where) == (CAT, NOON, "A,\nb", "line 5")


def archive():
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as file:
        file.writestr("tokens.csv", CAT)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"SQLite format 3\0", "SQLite"),
        (b"\x28\xb5\x2f\xfd....", "compressed"),
        (archive(), "ZIP"),
        ("<!DOCTYPE html><p>Just a moment", "web page"),
        (f"{{\n  mint: '{CAT}',\n  name: 'Cat'\n}}\n", "console log"),
        (f"{{'mint': '{CAT}'}}\n", "console log"),
        (f"Mint: {CAT}\nCreator: {WALLET}\n", "console log"),
    ],
    ids=range(7),
)
def test_a_file_of_another_kind_gets_one_message(read, content, kind):
    with pytest.raises(InputError, match=kind):
        read(content)


def test_a_row_with_a_bad_mint_is_no_empty_page(read):
    assert outline(read([{"address": CAT}, {"address": "0x1", "tags": []}])) == [CAT, "line 1, record 2"]


@pytest.mark.parametrize("text", ["52155.5", "52.155,5", "52 155,50", "$52,155.50", "52155,5", "5.21555E+04"])
def test_an_amount_in_any_countrys_form(read, text):
    [row] = read(f"mint;peak_mcap_usd;created_at;slot\n{CAT};{text};1738324800;389.589.746\n")
    assert (row.peak_mcap_usd, row.slot) == (52155.5, 389589746)


@pytest.mark.parametrize("text", ["4.100", "4,100", "1,234,5"])
def test_an_amount_that_could_be_two_is_refused(read, text):
    assert "not a plain number" in read(f"mint;peak_mcap_usd\n{CAT};{text}\n")[0].reason


def test_notes_beside_a_link_are_no_links(read):
    rows = read(f"mint,name,notes\n{CAT},Cat,https://x.com/cat\n{DOG},Dog,good\n{EMU},Emu,t.me/emu\n")
    assert [len(row.links) for row in rows] == [1, 0, 1]


KEYS = [str(Keypair.from_seed(bytes([n] * 32)).pubkey()) for n in range(12)]


@pytest.mark.parametrize(
    "sides",
    ["mint_x,mint_y", "token0,token1", "mintA.address,mintB.address", "baseAsset.id,quoteAsset.id"],
)
def test_a_pools_token_is_the_side_that_is_no_quote_coin(read, sides):
    rows = f"{POOL},BAT-SOL,{PLAIN},{SOL},1738324800\n{WALLET},SOL-CAT,{SOL},{KEYS[0]},1738324800\n"
    bat, cat = read(f"address,name,{sides},created_at\n{rows}")
    assert (bat.mint, bat.name, bat.created_at, bat.first_pool_at, cat.mint) == (
        PLAIN,
        None,
        None,
        NOON,
        KEYS[0],
    )


@pytest.mark.parametrize(
    "rows",
    [
        [{"address": pump_curve(key), "symbol": "CAT"} for key in KEYS],
        [{"address": key, "name": "A whale", "emoji": "🐳"} for key in KEYS],
        [{"address": WALLET, "wallet_address": WALLET}],
        [{"address": POOL, "left": PLAIN, "right": SOL}],
        [{"address": POOL, "symbol": "CAT", "pairUrl": f"https://dexscreener.com/solana/{POOL}"}],
    ],
    ids=["derived", "labels", "a wallet's", "beside SOL", "a pair's"],
)
def test_an_address_column_that_may_hold_no_mints_stops_the_file(read, rows):
    with pytest.raises(InputError, match="may hold pools or wallets"):
        read(rows)
    assert outline(read([{"address": key, "symbol": "CAT"} for key in KEYS])) == KEYS


def test_lists_under_addresses_name_their_own_mints(read):
    rows = read({WALLET: [{"mint": CAT, "website": "cat.xyz"}, {"mint": DOG}]})
    assert (outline(rows), rows[0].links) == ([CAT, DOG], [("website", "cat.xyz")])


@pytest.mark.parametrize(
    "rows",
    [
        [{"mint": CAT, "side": "BUY", "created_at": 1738324800}],
        [{"mint": CAT, "entry_price": 0.1, "created_at": 1738324800}],
        [{"mint": CAT, "price": 1, "created_at": 1738324800 + n} for n in range(5)],
    ],
)
def test_the_time_of_a_trade_or_an_alert_is_no_launch(read, rows):
    assert (read(rows)[0].created_at, read(rows)[0].seen_at) == (None, NOON)


@pytest.mark.parametrize("pool", ["address", "lpAddress"])
def test_a_row_that_leads_with_another_address_is_a_pool(read, pool):
    [row] = read([{pool: POOL, "tokenAddress": CAT, "created_timestamp": 1738324800}])
    assert (row.mint, row.created_at, row.first_pool_at) == (CAT, None, NOON)


def test_a_time_as_mongodb_exports_it(read):
    assert (
        read([{"mint": CAT, "createdAt": {"$date": {"$numberLong": "1738324800000"}}}])[0].created_at == NOON
    )


def test_where_the_tokens_were_found_is_not_their_link(read):
    rows = [
        {"mint": mint, "post": f"https://t.me/calls/{n}", "platformInfo": {"web": "https://pad.example"}}
        for n, mint in enumerate((CAT, DOG, EMU))
    ]
    assert [row.links for row in read(rows)] == [[]] * 3
    assert read.layout.left_out == ["post", "platformInfo.web"]


def test_yes_under_twitter_is_a_link_that_is_still_unknown(read):
    cat, _ = read(f"mint,name,twitter\n{CAT},Cat,True\n{DOG},Dog,False\n")
    assert (cat.links, cat.complete) == ([], False)


@pytest.mark.parametrize("form", ['<a href="{}" target="_blank">X</a>', '=HYPERLINK("{}"; "X")'])
def test_a_link_behind_text(read, form):
    cell = form.format("https://x.com/cat")
    [row] = read([{"mint": CAT, "name": cell, "tw": cell}])
    assert (row.name, row.links) == (cell, [("twitter", "https://x.com/cat")])


def test_a_workbooks_hyperlinks(read):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["CA", "Name", "Twitter", "Site"])
    sheet.append(["Cat1…pump", "Cat", "X", '=HYPERLINK("https://cat.xyz","Open")'])
    sheet.append([PLAIN, "Bat"])
    chart = f"https://dexscreener.com/solana/{POOL}"
    links = {"A2": f"https://solscan.io/token/{CAT}", "B2": chart, "C2": "https://x.com/cat", "A3": chart}
    for place, url in (links | {"C1": "https://x.com"}).items():
        sheet[place].hyperlink = url
    book.save(saved := io.BytesIO())
    cat, bat = read(saved.getvalue())
    assert (cat.mint, cat.name, bat.mint) == (CAT, "Cat", PLAIN)
    assert cat.links == [("website", "https://cat.xyz"), ("twitter", "https://x.com/cat")]


def test_a_name_like_a_sides_needs_addresses(read):
    [row] = read(f"address,tokens_sold,token_x\n{PLAIN},12,https://x.com/cat\n")
    assert (row.mint, row.links) == (PLAIN, [("twitter", "https://x.com/cat")])


@pytest.mark.parametrize(
    ("names", "pair"),
    [("address,pair", POOL), ("CA,Pool", POOL), ("mint,pair", POOL), ("token_address,pair", "CAT/SOL")],
)
def test_a_bare_time_beside_a_pair_is_not_the_tokens_creation(read, names, pair):
    text = f"{names},created_at\n{CAT},{pair},1738324800\n"
    [row] = read(text)
    assert (row.mint, row.created_at, row.first_pool_at) == (CAT, None, NOON)
    assert read.layout.columns["first_pool_at"] == ["created_at"]
    assert read(text, created_at="created_at")[0].created_at == NOON
    assert read(text.replace("created_at", "token_created_at"))[0].created_at == NOON


def test_a_bare_time_beside_the_pairs_own_is_the_tokens(read):
    [row] = read(f"address,pair,created_at,pair_created_at\n{CAT},{POOL},1738324800,1738324900\n")
    assert row.created_at == NOON < row.first_pool_at


@pytest.mark.parametrize("name", ["launched_at", "launch_ts", "deployed_at", "block_time"])
def test_the_time_of_a_databases_own_row_is_not_the_launch(read, name):
    (token,) = read([{"mint": CAT, "created_at": "2031-02-01T10:00:00Z", name: NOON.isoformat()}])
    assert launch_time(token)[0] == NOON


@pytest.mark.parametrize("holder", ["launchpad", "original_token", "x"])
def test_the_links_of_another_thing_in_the_row_are_not_the_tokens(read, holder):
    (token,) = read([{"mint": CAT, "telegram": "t.me/cat", holder: {"website": "https://other.com"}}])
    assert token.links == [("telegram", "t.me/cat")]
    assert read.layout.left_out == [f"{holder}.website"]
