"""Writes a MongoDB store to an SQLite file, while workers go on.

A standalone server has no snapshots. Tables are read in the reverse of the order in which the recorder writes
them, so an entry that says `ok` has its links and objects, as after a crash.
"""

from pathlib import Path

from tokentrail.store.base import Store
from tokentrail.store.query import Upsert
from tokentrail.store.sqlite.maintenance import written_whole
from tokentrail.store.sqlite.store import SqliteStore
from tokentrail.store.tables import DATA_TABLES, ENTRIES, LINKS, TOKENS

_BATCH = 5000


async def backup(store: Store, path: Path) -> None:
    with written_whole(path) as partial:
        copy = await SqliteStore.open(partial)
        try:
            for table in reversed(DATA_TABLES):
                async for rows in store.scan(table, {}, batch=_BATCH):
                    if table in (ENTRIES, LINKS):  # Those of a token that came after the tokens were read go.
                        known = await copy.get_many(TOKENS, {row.mint for row in rows})
                        rows = [row for row in rows if row.mint in known]
                    await copy.write([Upsert(table, row) for row in rows])
        finally:
            await copy.close()
