"""Fills the index under another name, with MongoDB's own indexes made last, and then renames it."""

import asyncio
import secrets
from collections.abc import AsyncIterator

from pymongo import WriteConcern
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase

from tokentrail.model.errors import StoreError
from tokentrail.model.progress import Progress
from tokentrail.model.uses import IndexState, Use
from tokentrail.store.migration import index_in_use
from tokentrail.store.mongo.documents import Document, shape_of
from tokentrail.store.mongo.lease import upgrade_lease
from tokentrail.store.mongo.migration import WRITING, live_worker, newest_rows
from tokentrail.store.mongo.schema import create_collection, create_collections
from tokentrail.store.tables import ENTRIES, INDEX_STATE, INDEX_TABLES, LINKS, MARKS, TOKENS, USES

_SCRATCH = f"{USES.name}-loading-"
_INDEXED = [table.name for table in (TOKENS, ENTRIES, LINKS, MARKS)]


async def load_index(
    database: AsyncDatabase[Document], uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress
) -> None:
    states = database[INDEX_STATE.name]
    async with upgrade_lease(database, progress) as renew:
        if await states.distinct("version") == [state.version]:
            return
        if worker := await live_worker(database):
            raise index_in_use(worker)
        before = await newest_rows(database, _INDEXED)
        for name in await database.list_collection_names():
            if name.startswith(_SCRATCH):
                await database.drop_collection(name)
        scratch = database[_SCRATCH + secrets.token_hex(8)]
        if filled := await _fill(scratch, uses):
            progress("Sorting the index", 0, None)
            await scratch.create_indexes(shape_of(USES).indexes())
        if not await renew():
            raise StoreError("another process has taken over the indexing of the store: try again")
        if await newest_rows(database, _INDEXED) != before:  # An import shows only by what it writes.
            raise index_in_use(WRITING)
        for table in reversed(
            INDEX_TABLES
        ):  # The state goes first, so that it vouches for no half of an index.
            if await database[table.name].find_one():
                await database.drop_collection(table.name)
        if filled:
            await scratch.rename(USES.name, dropTarget=True)
        await create_collections(database, INDEX_TABLES)
        await states.insert_one(shape_of(INDEX_STATE).document(state))


async def _fill(scratch: AsyncCollection[Document], uses: AsyncIterator[list[Use]]) -> bool:
    """The server stores one batch while the next is made. Making the indexes waits for the disk."""
    sending: asyncio.Task[None] | None = None
    try:
        async for batch in uses:
            await (sending or create_collection(scratch.database, scratch.name))
            sending = asyncio.create_task(_insert(scratch.with_options(write_concern=WriteConcern(1)), batch))
        if sending:
            await sending
    finally:
        if sending:
            sending.cancel()
    return sending is not None


async def _insert(scratch: AsyncCollection[Document], uses: list[Use]) -> None:
    await scratch.insert_many(map(shape_of(USES).document, uses), ordered=False)
