"""Writes a MongoDB store to an SQLite file, while workers go on.

A standalone server has no snapshots. Tables are read in the reverse of the order in which the recorder writes
them, so an entry that says `ok` has its links and objects, as after a crash.
"""

from pathlib import Path

from tokentrail.model.coverage import PRUNED
from tokentrail.model.tokens import Token, metadata_state
from tokentrail.store.base import Store
from tokentrail.store.query import Upsert
from tokentrail.store.sqlite.maintenance import written_whole
from tokentrail.store.sqlite.store import SqliteStore
from tokentrail.store.tables import DATA_TABLES, ENTRIES, GAPS, LINKS, PENDING_LOOKUPS, SCHEDULE, TOKENS

_BATCH = 5000
_ORDER = [table for table in reversed(DATA_TABLES) if table is not SCHEDULE]
_ORDER.insert(_ORDER.index(LINKS) + 1, SCHEDULE)


async def backup(store: Store, path: Path) -> None:
    with written_whole(path) as partial:
        copy = await SqliteStore.open(partial)
        try:
            for table in _ORDER:
                async for rows in store.scan(table, {}, batch=_BATCH):
                    if table is TOKENS:
                        rows = await _with_lookups_copied(store, copy, rows)
                    elif table in (
                        ENTRIES,
                        LINKS,
                    ):  # Those of a token that came after the tokens were read go.
                        known = await copy.get_many(TOKENS, {row.mint for row in rows})
                        rows = [row for row in rows if row.mint in known]
                    await copy.write([Upsert(table, row) for row in rows])
            await _copy_pruned_periods(store, copy)
        finally:
            await copy.close()


async def _with_lookups_copied(store: Store, copy: Store, tokens: list[Token]) -> list[Token]:
    """A look-up is queued before its token is stored, and deleted after the token is updated.

    So an unread token either has its look-up now, or is up to date when it is read once more.
    """
    unread = [each.mint for each in tokens if not each.recorded or metadata_state(each) == "unread"]
    lookups = await store.get_many(PENDING_LOOKUPS, unread)
    await copy.write([Upsert(PENDING_LOOKUPS, row) for row in lookups.values()])
    latest = await store.get_many(TOKENS, unread)
    return [latest.get(each.mint, each) for each in tokens]


async def _copy_pruned_periods(store: Store, copy: Store) -> None:
    """A prune may have taken tokens since the gaps were read, and the next token would pass for a certain first."""
    for gap in await store.find(GAPS, {"filled_at": None, "reason": PRUNED}):
        copied = await copy.find(GAPS, {**GAPS.key_of(gap), "filled_at": None})
        await copy.write([Upsert(GAPS, max([gap, *copied], key=lambda each: each.end))])
