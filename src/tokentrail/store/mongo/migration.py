"""Migrates a database of format 1 in place, so that shard keys and users' own indexes stay.

The new format is declared first, which keeps 0.1.0 out, with a `migrating` flag that is cleared last. Every step
can be repeated, so after a kill or a full disk the next process to open the store finishes the work.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import OperationFailure

from tokentrail.model.progress import DISPLAY, Progress
from tokentrail.model.revision import Revised
from tokentrail.model.times import now
from tokentrail.store.base import FORMAT_VERSION
from tokentrail.store.migration import FORMAT_1_TABLES, UNUSED_MARKS, announce, in_use, worker_at_work
from tokentrail.store.mongo.documents import Document, shape_of
from tokentrail.store.mongo.lease import upgrade_lease
from tokentrail.store.mongo.schema import ABOUT, FORMAT, create_collections
from tokentrail.store.query import Table
from tokentrail.store.tables import KEY_VALUES, MARKS, TABLES
from tokentrail.store.unproven_gone import UNCHECKED

WRITING = "something is writing to it"
_QUIET_SECONDS = 1.0
_BATCH = 10_000


async def migrate(database: AsyncDatabase[Document], name: str) -> None:
    """Returns once the store is migrated, by this process or by another."""
    about = database[ABOUT]
    with DISPLAY.get()() as progress:
        async with upgrade_lease(database, progress):
            if not (state := await about.find_one(FORMAT | {"$or": [{"version": 1}, {"migrating": True}]})):
                return
            if state["version"] == 1 and (user := await _old_user(database)):
                raise in_use(name, user)
            await about.replace_one(FORMAT, {"version": FORMAT_VERSION, "migrating": True})
            announce(name)
            await _convert(database, progress)
            await about.replace_one(FORMAT, {"version": FORMAT_VERSION})


async def live_worker(database: AsyncDatabase[Document]) -> str | None:
    """`run` reports itself, and may hold leases."""
    live = {"key": {"$regex": "^(worker|lock):"}, "expires_at": {"$gt": now()}}
    note = await database[KEY_VALUES.name].find_one(live)
    return worker_at_work(note["key"]) if note else None


async def _old_user(database: AsyncDatabase[Document]) -> str | None:
    """Other commands than `run` show only by what they write."""
    before = await newest_rows(database, FORMAT_1_TABLES)
    if worker := await live_worker(database):
        return worker
    await asyncio.sleep(_QUIET_SECONDS)
    return WRITING if await newest_rows(database, FORMAT_1_TABLES) != before else None


async def newest_rows(database: AsyncDatabase[Document], names: Iterable[str]) -> list[Document | None]:
    return await asyncio.gather(
        *(database[name].find_one({}, ["_id"], sort=[("_id", -1)]) for name in sorted(names))
    )


async def _convert(database: AsyncDatabase[Document], progress: Progress) -> None:
    for name in FORMAT_1_TABLES - {table.name for table in TABLES}:
        await database.drop_collection(name)
    tables = [table for table in TABLES if table.name in FORMAT_1_TABLES]
    # Old indexes go first: that frees disk, and spares their upkeep.
    for table in tables:
        await _drop_old_indexes(database[table.name], table)
    await database[MARKS.name].delete_many({"mark": {"$regex": f"^{UNUSED_MARKS}"}})
    tables = [table for table in tables if await _has_changed(database[table.name], table)]
    done, total = 0, sum([await database[table.name].estimated_document_count() for table in tables])
    for table in tables:
        collection, update = database[table.name], _update(table)
        rest: Document = {}
        while True:
            progress(f"Migrating {table.name}", done, total)
            last = await collection.find_one(rest, ["_id"], sort=[("_id", 1)], skip=_BATCH - 1)
            batch = {"_id": rest.get("_id", {}) | {"$lte": last["_id"]}} if last else rest
            done += (await collection.update_many(batch, update)).matched_count
            if not last:
                break
            rest = {"_id": {"$gt": last["_id"]}}
    unchecked = shape_of(KEY_VALUES).document(UNCHECKED)
    await database[KEY_VALUES.name].replace_one({"key": UNCHECKED.key}, unchecked, upsert=True)
    progress("Indexing the collections", 0, None)
    await create_collections(database)
    for table in (*tables, MARKS):
        progress(f"Compacting {table.name}", 0, None)
        with suppress(OperationFailure):  # It needs a privilege, and without it the space is reused later.
            await database.command("compact", table.name, force=True)


async def _has_changed(collection: AsyncCollection[Document], table: Table[Any]) -> bool:
    """Judged by the row that is converted last."""
    last = await collection.find_one({}, {"_id": False}, sort=[("_id", -1)])
    return last is not None and set(last) != set(table.row.__struct_fields__)


async def _drop_old_indexes(collection: AsyncCollection[Document], table: Table[Any]) -> None:
    wanted = {model.document["name"]: list(model.document["key"]) for model in shape_of(table).indexes()}
    for name, index in (await collection.index_information()).items():
        fields = [field for field, _ in index["key"]]
        ours = name.partition(" with ")[0] in ("key", "+".join(fields))
        if ours and wanted.get(name) != fields:
            await collection.drop_index(name)


def _update(table: Table[Any]) -> list[Document]:
    """A pipeline, so that the rows never leave the server."""
    fields = list(table.row.__struct_fields__)
    if issubclass(table.row, Revised):
        fields += ["revisions.at", "revisions.observed_at", *(f"revisions.was.{name}" for name in fields)]
        fields.remove("revisions")
    defaults = {
        field.name: msgspec.to_builtins(default, builtin_types=shape_of(table).NATIVE)
        for field in msgspec.structs.fields(table.row)
        if not field.required
        for default in [field.default_factory() if callable(field.default_factory) else field.default]
        if not shape_of(table).omits(field.name, default)
    }
    return [
        {"$replaceWith": {"$mergeObjects": [{"$literal": defaults}, "$$ROOT"]}},
        {"$project": dict.fromkeys(fields, True)},
    ]
