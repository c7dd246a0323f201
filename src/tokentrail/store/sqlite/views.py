"""Flat views for users' own SQL: today's rows, with times in ISO 8601 and without working fields."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from tokentrail.model.uses import NEVER
from tokentrail.store.query import Table
from tokentrail.store.sqlite.layout import layout_of
from tokentrail.store.tables import ACCOUNTS, CONTENTS, ENTRIES, LINKS, TOKENS, USES, VENUES

_WORKING = {
    *("version", "revisions", "live", "image_due_at", "image_tries", "links_known_at"),
    *("holds_from", "target_at", "stated_timing", "seen_at", "due_at", "priority", "tried_at", "waits"),
}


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
