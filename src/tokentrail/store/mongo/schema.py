"""Makes the collections and their indexes."""

import asyncio

from pymongo.asynchronous.database import AsyncDatabase

from tokentrail.store.mongo.documents import Document, shape_of
from tokentrail.store.tables import TABLES

ABOUT = "tokentrail"
FORMAT: Document = {"_id": "format"}
"""The document in ABOUT that holds the format's version."""


async def create_collections(database: AsyncDatabase[Document]) -> None:
    await asyncio.gather(
        *(database[table.name].create_indexes(shape_of(table).indexes()) for table in TABLES)
    )
