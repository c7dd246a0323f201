"""A SQLite store has flat views for your own SQL, which stay stable between releases.

The views show the present, with times in ISO 8601 and nested values as JSON. Open the file read-only:

```sh
sqlite3 -readonly tokentrail.db "SELECT symbol, url FROM v_entries WHERE status = 'not_found'"
duckdb -c "ATTACH 'tokentrail.db' AS t (TYPE sqlite, READ_ONLY); SELECT name FROM t.v_tokens"
```

DuckDB takes a view's columns as text, so cast numbers and times. DuckDB's copy of SQLite cannot share file
locks with tokentrail's, so do not attach a store in a Python process that also has it open in tokentrail.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from tokentrail.model.uses import NEVER
from tokentrail.store.query import Table
from tokentrail.store.sqlite.table_layout import layout_of
from tokentrail.store.tables import ACCOUNTS, CONTENTS, ENTRIES, LINKS, TOKENS, USES, VENUES

_WORKING = {
    *("version", "revisions", "live", "image_due_at", "image_tries", "links_known_at"),
    *("holds_from", "target_at", "stated_timing", "seen_at", "due_at", "priority", "tried_at", "waits"),
}
MEANINGS = {
    "v_tokens": "Each row is a token.",
    "v_entries": "Each row is an entry: one link value that a token declared, and how its read ended.",
    "v_links": "Each row ties a token to an object (an account, venue or content) that one of its links led to.",
    "v_accounts": "Each row is an account on a platform.",
    "v_venues": "Each row is a venue: a channel, community or server.",
    "v_contents": "Each row is a content: a post, video, repository or web page.",
    "v_uses": "Each row is one token's use of a post, account, venue or site. An account or venue may stand "
    "under both its handle and its id, which `who` joins.",
}
COLUMN_MEANINGS = {
    "v_entries": {"symbol": "The token's ticker."},
    "v_links": {"symbol": "The token's ticker."},
    "v_contents": {"text": "A post's text, or a page's title.", "body": "The longer text below a title."},
    "v_uses": {
        "kind": "The kind of thing that is used, such as `post`.",
        "subject": "The id of the thing, which `who` takes.",
        "mint": "The token's address.",
        "depth": "0 for a direct link, and 1 for a use through a quote.",
        "ranked_at": "The time by which the token ranks among the thing's users.",
        "known_from": "When this store learned of the use.",
        "symbol": "The token's ticker.",
        "launched_at": "The token's launch time.",
    },
}
"""For the columns that a view makes itself. The others are described on their row's class."""


def create_views() -> list[str]:
    """Names are in double quotes, since DuckDB cannot parse brackets."""
    token = {"symbol": "t.symbol", "launched_at": _time("t.launched_at")}
    with_token = "LEFT JOIN tokens AS t ON t.mint = r.mint"
    text = {"text": "json_extract(r.text, '$.primary')", "body": "json_extract(r.text, '$.body')"}
    use = {name: f"r.{name}" for name in ("kind", "subject", "mint", "depth")}
    # NEVER is past what SQLite takes for a date, so a token without a rank has NULL.
    use |= {"ranked_at": _time("r.ranked_at"), "known_from": _time("r.known_from")}
    current = f"WHERE r.kind IS NOT NULL AND r.known_from < {NEVER} AND r.known_until IS NULL"
    return [
        _view("v_tokens", TOKENS, _columns(TOKENS)),
        _view("v_entries", ENTRIES, _columns(ENTRIES) | token, with_token),
        _view(
            "v_links", LINKS, _columns(LINKS, ["ended_at"]) | token, f"{with_token} WHERE r.ended_at IS NULL"
        ),
        _view("v_accounts", ACCOUNTS, _columns(ACCOUNTS)),
        _view("v_venues", VENUES, _columns(VENUES)),
        _view("v_contents", CONTENTS, _columns(CONTENTS) | text),
        _view("v_uses", USES, use | token, f"{with_token} {current}"),
    ]


def _columns(table: Table[Any], without: Collection[str] = ()) -> dict[str, str]:
    layout = layout_of(table)
    return {
        name: _time(f'r."{name}"') if layout.columns[name].scalar is datetime else f'r."{name}"'
        for name in layout.fields
        if name not in _WORKING and name not in without
    }


def _time(unix_ms: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {unix_ms} / 1000.0, 'unixepoch')"


def _view(name: str, table: Table[Any], columns: dict[str, str], rest: str = "") -> str:
    selected = ", ".join(f'{expression} AS "{column}"' for column, expression in columns.items())
    return f"CREATE VIEW {name} AS SELECT {selected} FROM {table.name} AS r {rest}".strip()
