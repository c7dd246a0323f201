import csv
import gzip
import io
import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.shared import shared_path
from tokentrail.files.token_reader import read_inputs
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import BadRow, TokenInput

# Made-up addresses.
CAT, DOG, EMU = (f"{name}{'1' * 37}pump" for name in ("Cat", "Dog", "Emu"))
POOL, WALLET = (f"{name}{'1' * 40}" for name in ("Fund", "Dave"))
NOON = datetime(2025, 1, 31, 12, tzinfo=UTC)
ROWS = [
    {"mint": CAT, "name": 'Ça, "va"; 猫', "created_at": "2025-01-31T12:00:00Z", "twitter": "x.com/cat"},
    {"mint": DOG, "name": "Two\nlines", "created_at": None, "twitter": "TBA"},
]
TOKENS = [
    TokenInput(
        mint=CAT,
        source="file",
        name='Ça, "va"; 猫',
        created_at=NOON,
        links=[("twitter", "x.com/cat")],
        complete=True,
    ),
    TokenInput(mint=DOG, source="file", name="Two\nlines", links=[("twitter", "TBA")], complete=True),
]


def as_csv(header=tuple(ROWS[0]), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(row.values() for row in ROWS)])
    return text.getvalue()


def as_parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FORMS = {
    "JSON Lines": LINES,
    "JSON Lines from Windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "JSON Lines from a chat": "```json\n" + LINES.replace("}\n", "},\n") + "```",
    "JSON Lines with NaN": LINES.replace("null", "NaN"),
    "JSON on one line": json.dumps(ROWS),
    "JSON indented": json.dumps(ROWS, indent=2),
    "JSON wrapped": json.dumps({"timestamp": 1, "data": {"tokens": ROWS}, "page": 1}, indent=1),
    "JSON wrapped on one line": json.dumps({"address": EMU, "tokens": ROWS}),
    "JSON wrapped by hand": '{"tokens": [' + ",\n".join(map(json.dumps, ROWS)) + "]}",
    "JSON by mint": json.dumps({row["mint"]: {**row} for row in ROWS}, indent=1),
    "JSON by mint on one line": json.dumps({r["mint"]: {k: r[k] for k in list(r)[1:]} for r in ROWS}),
    "JSON from jq": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "CSV": as_csv(),
    "CSV with semicolons": "sep=;\n" + as_csv(delimiter=";") + ";;;\n",
    "CSV with tabs": as_csv(delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "CSV under a title": "Tokens\nToken,all of them\n\n" + as_csv(),
    "CSV with other names": as_csv(("Token Address ", "tokenName", "Created At (UTC)", "X-URL")),
    "CSV with a rule under its header": as_csv().replace("\r\n", "\r\n---,---,---,---\r\n", 1),
    "CSV from Excel": as_csv().encode("utf-8-sig"),
    "Unicode Text from Excel": as_csv(delimiter="\t").encode("utf-16"),
    "CSV from PowerShell": f"#TYPE System.Object\r\n{as_csv(quoting=csv.QUOTE_ALL)}".encode("utf-16"),
    "JSON from PowerShell": json.dumps(ROWS, indent=4).replace("\n", "\r\n").encode("utf-16"),
    "Parquet": as_parquet(pa.Table.from_pylist(ROWS)),
}


def encoded(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "tokens").write_bytes(encoded(content))
        return list(read_inputs(str(tmp_path / "tokens")))

    return read


def outline(rows):
    return [row.where if isinstance(row, BadRow) else row.mint for row in rows]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tokens(read, form):
    assert read(FORMS[form]) == TOKENS
    assert read(gzip.compress(encoded(FORMS[form]))) == TOKENS


@pytest.mark.parametrize("form", ["JSON Lines", "CSV", "Parquet"])
def test_a_pipe(form):
    code = "from tokentrail.files.token_reader import read_inputs; print(*(s.mint for s in read_inputs('-')))"
    piped = subprocess.run([sys.executable, "-c", code], input=encoded(FORMS[form]), capture_output=True)
    assert (piped.stdout.decode().split(), piped.stderr) == ([CAT, DOG], b"")


@pytest.mark.parametrize(
    "text",
    [
        f"{CAT}\n{DOG}\n{EMU}",
        f"# mine\n {CAT} \r\n\n'{DOG}',\n{EMU} # the bird\n",
        f"Mint\n{CAT}\n{DOG}\n{EMU}\n",
        f",mint\n0,{CAT}\n1,{DOG}\n2,{EMU}\n",
        f"{CAT}, {DOG}, {EMU}\n",
        f"mint,price\n{CAT},1\n{DOG},2\n{EMU},3\n",
        json.dumps([CAT, DOG, {"mint": EMU, "name": None}]),
    ],
)
def test_bare_mints_need_a_lookup(read, text):
    assert read(text) == [TokenInput(mint=mint, source="file") for mint in (CAT, DOG, EMU)]


def test_placeholders_are_missing_but_what_a_creator_typed_stays(read):
    row = {"mint": CAT, "name": "NULL", "symbol": "undefined", "website": "No website", "twitter": "null"}
    [token] = read(json.dumps(row | {"telegram": "none", "created_at": 0, "discord": False}))
    assert (token.name, token.symbol, token.created_at) == ("NULL", None, None)
    assert token.links == [("telegram", "none")]


def test_the_surest_column_wins(read):
    [token] = read(f"address,timestamp,mint,url,twitter_handle\n{DOG},1738324800,{CAT},pump.fun/a,cat\n")
    assert (token.mint, token.created_at, token.seen_at, token.links) == (
        CAT,
        None,
        NOON,
        [("twitter", "@cat")],
    )
    assert outline(read(f"address,mint\n{POOL},\n")) == ["line 2"]


def test_a_date_and_a_time_in_two_columns(read):
    assert read(f"mint,Date,Time\n{CAT},31 Jan 2025,12:00\n")[0].seen_at == NOON


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Launch time(UTC+8)", "2025-01-31 20:00"),
        ("Created At (GMT-5)", "Jan 31 2025 7:00 AM"),
        ("created_at UTC+05:30", "2025-01-31T17:30"),
        ("Created At (EST)", "2025-01-31T12:00:00Z"),
        ("Created At (EST)", "1738324800"),
        ("Created (YYYY-MM-DD HH:MM:SS)", "2025-01-31 12:00:00"),
        ("Created (unix ms)", "1738324800000"),
        ("launch_date,launch_time", "2025-01-31,12:00:00"),
        ("Launch Date,Time (UTC+2)", "31/01/2025,2:00 PM"),
        ("created_on,launch_time", "2025-01-31,2025-01-31 12:00"),
        ("created_on", "2025-01-31 12:00"),
        ("launch_date,launch_time", "2025-01-31 00:00:00,12:00"),
        ("Date Created,Time Created", "2025-01-31,12:00"),
        ("Created (UTC + 8)", "2025-01-31 20:00"),
        ("created_at_local,created_at_utc", "2025-01-31 07:00,2025-01-31 12:00"),
        ("created_at,time_local", "2025-01-31 12:00,2025-01-31 07:00"),
        ("launch_date,launch_time", "1/31/2025 12:00:00 AM,12:00:00 PM"),
        ("Created [UTC+8]", "2025-01-31 20:00"),
        ("Created (Unix time)", "1738324800"),
        ("Created (pair),Created", "2025-03-01T00:00Z,2025-01-31 12:00"),
        ("created_at,launch_time", "31 Jan 2025 12pm,2025-01-31 18:00"),
        ("createdOn,launch_time", "https://j7tracker.io/2025,1738324800"),
        ("createdOn,launch_time", "pump.fun,1738324800"),
    ],
)
def test_a_columns_name_and_its_neighbours_help_to_read_a_time(read, header, cells):
    [token] = read(f"mint,{header}\n{CAT},{cells}\n")
    assert (token.created_at, token.seen_at) == (NOON, None)


@pytest.mark.parametrize(
    "header",
    [
        "Created At(EST)",
        "Created At (MST)",
        "created_at_pst",
        "Launched (Beijing time)",
        "Date (local)",
        "Created (Asia/Tokyo)",
    ],
)
def test_a_time_under_a_zone_that_is_no_offset_is_refused(read, header):
    [row] = read(f"mint,{header}\n{CAT},2025-01-31 12:00\n")
    assert "no offset such as UTC+8" in row.reason


def test_a_bare_date_gives_way_only_to_a_time_on_that_day(read):
    rows = f"{CAT},2025-01-31,2025-01-31 12:00\n{DOG},2025-01-20,2025-01-31 12:00\n{EMU},2025-01-31T00:00Z,1738324800"
    tokens = read(f"mint,launch_date,block_time\n{rows}\n")
    assert [token.created_at for token in tokens] == [
        None,
        NOON.replace(day=20, hour=0),
        NOON.replace(hour=0),
    ]
    assert [token.seen_at for token in tokens] == [NOON] * 3
    assert read(f"mint,date,time\n{CAT},2025-01-31,1738324800\n")[0].seen_at == NOON


def test_only_a_note_on_its_form_leaves_a_column_what_it_was(read):
    [token] = read(f"Mint (base58),Website (if any),Tweet URL\n{CAT},cat.xyz,x.com/a/status/20\n")
    assert (token.mint, token.links) == (CAT, [("website", "cat.xyz"), ("twitter", "x.com/a/status/20")])
    assert outline(read(f"Name,Address (pool),Address (coin)\nCat,{DOG},{CAT}\n")) == [CAT]
    [token] = read(
        f"CA (pair),Mint (revoked),CA,Symbol (quote),Symbol,X (followers)\n{DOG},yes,{CAT},SOL,CAT,12\n"
    )
    assert (token.mint, token.symbol, token.links) == (CAT, "CAT", [])


def test_nested_values_as_pandas_writes_them(read):
    metadata = {"name": "Cat's", "showName": True, "twitter": "x.com/cat", "telegram": None}
    text = io.StringIO()
    rows = [
        (CAT, metadata, "['cat.xyz' 't.me/cat']"),
        (DOG, "{'name': __import__('os').getcwd()}", "['\\ud83d']"),
    ]
    csv.writer(text).writerows([("mint", "metadata", "websites"), *rows])
    cat, dog = read(text.getvalue())
    assert (cat.name, cat.links) == (
        "Cat's",
        [("website", "cat.xyz"), ("website", "t.me/cat"), ("twitter", "x.com/cat")],
    )
    assert (dog.name, dog.links) == (None, [("website", "['\\ud83d']")])


def test_only_an_address_is_a_creator(read):
    tokens = read(f"mint,dev,twitter\n{CAT},NA,NA\n{DOG},unknown,\n{EMU},{CAT},\n")
    assert [(token.creator, token.links) for token in tokens] == [(None, []), (None, []), (CAT, [])]


def test_a_token_as_solana_tracker_gives_it():
    [token] = read_inputs(str(shared_path("data/responses/solanatracker/token-pnut-website-only.json")))
    assert (token.symbol, [field for field, _ in token.links]) == ("Pnut", ["website"])


def test_nested_tokens_and_links(read):
    info = {"websites": [{"url": "cat.xyz"}], "socials": [{"type": "twitter", "url": "x.com/cat"}]}
    [token] = read(json.dumps({"address": DOG, "baseToken": {"address": CAT, "name": "Cat"}, "info": info}))
    assert (token.mint, token.name) == (CAT, "Cat")
    assert token.links == [("website", "cat.xyz"), ("twitter", "x.com/cat")]


def test_half_an_emoji_does_not_lose_the_token(read):
    assert read(f'{{"mint": "{CAT}", "name": "Cat \\ud83d"}}')[0].name == "Cat ?"


def test_windows_1252_is_never_misread(read):
    cat, dog = read(f"mint,name\r\n{CAT},Café\r\n{DOG},Dog\r\n".encode("cp1252"))
    assert (cat.where, dog.name) == ("line 2", "Dog")
    assert "Excel: CSV UTF-8" in cat.reason


def test_a_nul_is_dropped(read):
    assert read(json.dumps({"mint": CAT, "name": "a\0b"}))[0].name == "ab"


def test_the_widest_rows_are_survived(read):
    """At these sizes, a cost that grew with the square would be minutes."""
    links = {"links": [f"a{n}" for n in range(50_000)], "socials": [f"b{n}" for n in range(50_000)]}
    wrappers = {name: [] for n in range(9000) for name in (f"k{n}tokens", f"z{n}")}
    for extra in (links, wrappers, {"(a" * 400_000: 1}):
        assert outline(read(json.dumps(extra | {"mint": CAT}))) == [CAT]


def test_an_object_of_too_many_fields_is_refused(read):
    [row] = read(json.dumps({f"k{n}": "a" * 99 for n in range(10_001)}, indent=1))
    assert "more than 10,000 fields" in row.reason


def test_the_limits_of_a_csv_file(read):
    assert outline(read(f"mint,name\n{CAT},{'a' * 131_073}\n{DOG},Dog\n")) == ["line 2", DOG]
    tall = read(f'mint,name\n{CAT},"' + "\n" * 500 + f'a"\n{DOG},Dog\n')
    assert (tall[0].where, tall[-1].mint) == ("line 2", DOG)
    assert outline(read("Title\n" * 49 + f"mint,name\n{CAT},Cat\n")) == [CAT]
    with pytest.raises(InputError, match="no header in its first 50 lines"):
        read("A title\n" * 50 + f"mint,name\n{CAT},Cat\n")


def test_parquet_times_in_nanoseconds(read):
    times = pa.array([1738324800_000_000_999], pa.timestamp("ns", "Asia/Tokyo"))
    assert read(as_parquet(pa.table({"mint": [CAT], "createdAt": times})))[0].created_at == NOON


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"mint": "abc"}', "'abc' is not a Solana mint"),
        ('{"name": "Cat"}', "no mint"),
        ('{"mint": "', "not valid JSON"),
        ("7", "neither"),
        (f'{{"mint": "{EMU}", "created_at": "01/02/2025"}}', "created_at: '01/02/2025' could have its day"),
        (f'{{"mint": "{EMU}", "created_at": "9999-01-31"}}', "not a time of this century"),
        (f'{{"mint": "{EMU}", "created_at": "1985-01-31"}}', "not a time of this century"),
        (f'{{"mint": "{EMU}", "a": {"[" * 70}{"]" * 70}}}', "nested more than 64"),
        (f'{{"mint": "{EMU}", "a": {"[" * 99_999}}}', "nested more than 64"),
        (f'{{"mint": "{EMU}", "name": "{"a" * 3_000_000}"}}', "longer than 1,000,000"),
        (f'{{"mint": "{EMU}", "name": "\udce9"}}', "not UTF-8"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_a_bad_line_is_named_and_the_rest_are_read(read, line, cause):
    rows = read(f'{{"mint": "{CAT}"}}\n{line}\n{{"mint": "{DOG}"}}\n'.encode(errors="surrogateescape"))
    assert outline(rows) == [CAT, "line 2", DOG]
    assert cause in rows[1].reason


@pytest.mark.parametrize(
    "first", ['{"mint": "', f'{{"mint": "{EMU}", "name": "{"a" * 3_000_000}"}}'], ids=len
)
def test_a_bad_first_line_of_json_lines(read, first):
    assert outline(read(f"{first}\n{LINES}")) == ["line 1", CAT, DOG]


@pytest.mark.parametrize(
    "row", [f'{EMU},"Never closed,x.com/a', f"{EMU},One, two,x.com/a", f"{EMU},x.com/a", "abc,Name,x.com/a"]
)
def test_a_bad_csv_row_takes_no_other_with_it(read, row):
    rows = read(f'mint,name,twitter\n{row}\n{CAT},Cat,\n{DOG},"Dog",\n')
    assert outline(rows) == ["line 2", CAT, DOG]


def test_a_table_without_a_header_is_not_guessed_at(read):
    rows = read(f"{CAT},{DOG}\n{EMU},Emu\n")
    assert outline(rows) == ["line 1", "line 2"]
    assert "no header" in rows[0].reason


def test_a_json_document_that_is_cut_keeps_its_whole_records(read):
    rows = read(json.dumps(ROWS, indent=1)[:-30])
    assert rows[0] == TOKENS[0]
    assert "the rest of the file was not read" in rows[1].reason


def test_a_json_document_far_larger_than_a_row_is_streamed(read):
    rows = read(json.dumps({"tokens": [{"mint": CAT, "description": "猫" * 999}] * 700}))
    assert [row.description for row in rows] == ["猫" * 999] * 700


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "it is empty"),
        (f"{CAT}\n".encode("utf-16") + b"x", "save the file as UTF-8"),
        (b"\xd0\xcf\x11\xe0....", "save the sheet as CSV"),
        (b"PK\x03\x04....", "save the sheet as CSV"),
        (b"PAR1 and no more", "Parquet"),
        (gzip.compress(LINES.encode())[:-9], "cut short"),
        (f"name,pool\nCat,{CAT}\n", "no column is named mint"),
        (as_parquet(pa.table({"name": ["Cat"]})), "no column holds mints"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_gets_one_line(read, content, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(content)
    assert "\n" not in str(raised.value)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        list(read_inputs(str(tmp_path / "absent.csv")))
    with pytest.raises(InputError, match="Is a directory"):
        list(read_inputs(str(tmp_path)))


@pytest.mark.parametrize("form", [form for form in FORMS if FORMS[form][:2] != b"\xff\xfe"])
def test_damage_gives_tokens_bad_rows_or_an_input_error(read, form):
    rng = random.Random(form)
    bits = [bytes([byte]) for byte in b'{}[]",:;\n\r\t\\\x00\xff0-e'] + [
        b"null",
        b"1e999",
        b"true",
        b"\\ud83d",
    ]
    for _ in range(150):
        content = bytearray(encoded(FORMS[form]))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.choice((0, 1, 1, 9))] = rng.choice(bits)
        try:
            rows = read(bytes(content))
        except InputError as error:
            assert "\n" not in str(error)
            continue
        assert rows, content
        for row in rows:
            assert (row.reason if isinstance(row, BadRow) else f"{row.mint}{row.name}{row.links}").encode()


@pytest.mark.parametrize(
    ("name", "count", "time"),
    [
        ("launches-2024-11-22.json", 200, "created_at"),
        ("onchain-creates-2024-11-23.csv", 200, "seen_at"),
        ("graduated-log-2025-12.json", 80, "seen_at"),
        ("terminal-trending-2025-12.json", 15, "first_pool_at"),
    ],
)
def test_real_captures_are_read_as_they_are(name, count, time):
    tokens = list(read_inputs(str(shared_path(f"data/tokens/as-found/{name}"))))
    assert len(tokens) == count
    assert all(token.complete and getattr(token, time) for token in tokens)
    links = [value for token in tokens for _, value in token.links]
    assert links
    assert not [value for value in links if value.startswith("No ")]
