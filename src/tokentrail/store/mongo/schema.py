"""Makes the collections and their indexes."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import OperationFailure

from tokentrail.store.mongo.documents import Document, shape_of
from tokentrail.store.query import Table
from tokentrail.store.tables import TABLES

ABOUT = "tokentrail"
FORMAT: Document = {"_id": "format"}
"""The document in ABOUT that holds the format's version."""
_ZSTD = {"wiredTiger": {"configString": "block_compressor=zstd"}}


async def create_collections(
    database: AsyncDatabase[Document], tables: Iterable[Table[Any]] = TABLES
) -> None:
    existing = await database.list_collection_names()
    await asyncio.gather(*(_create(database, table, table.name in existing) for table in tables))


async def create_collection(database: AsyncDatabase[Document], name: str) -> None:
    # Another worker may be first, or a hosted server may allow no storage options. Its own then apply.
    with suppress(OperationFailure):
        await database.command(
            "create", name, storageEngine=_ZSTD, indexOptionDefaults={"storageEngine": _ZSTD}
        )


async def _create(database: AsyncDatabase[Document], table: Table[Any], exists: bool) -> None:
    if not exists:
        await create_collection(database, table.name)
    await database[table.name].create_indexes(shape_of(table).indexes())
