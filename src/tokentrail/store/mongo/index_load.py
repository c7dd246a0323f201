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
from tokentrail.store.mongo.documents import Document, shape_of
from tokentrail.store.mongo.lease import upgrade_lease
from tokentrail.store.mongo.migration import live_worker
from tokentrail.store.mongo.schema import create_collection, create_collections
from tokentrail.store.tables import INDEX_STATE, INDEX_TABLES, USES

_SCRATCH = f"{USES.name}-loading-"


async def load_index(
    database: AsyncDatabase[Document], uses: AsyncIterator[list[Use]], state: IndexState, progress: Progress
) -> None:
    states = database[INDEX_STATE.name]
    async with upgrade_lease(database, progress) as renew:
        if await states.find_one({"version": state.version}):
            return
        if worker := await live_worker(database):
            raise StoreError(
                f"the store must be indexed again, but {worker}. Stop its workers, and try again"
            )
        for name in await database.list_collection_names():
            if name.startswith(_SCRATCH):
                await database.drop_collection(name)
        scratch = database[_SCRATCH + secrets.token_hex(8)]
        if filled := await _fill(scratch, uses):
            progress("Sorting the index", 0, None)
            await scratch.create_indexes(shape_of(USES).indexes())
        if not await renew():
            raise StoreError("another process has taken over the indexing of the store: try again")
        for table in INDEX_TABLES:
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
