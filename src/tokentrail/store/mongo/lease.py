"""Lets one process upgrade a database while the others wait. A killed process's lease runs out."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import DuplicateKeyError, PyMongoError

from tokentrail.model.progress import Progress
from tokentrail.store.migration import WAITING
from tokentrail.store.mongo.documents import Document
from tokentrail.store.mongo.schema import ABOUT

LEASE_SECONDS = 10.0
_LEASE: Document = {"_id": "upgrade"}


@asynccontextmanager
async def upgrade_lease(
    database: AsyncDatabase[Document], progress: Progress
) -> AsyncIterator[Callable[[], Awaitable[bool]]]:
    """Gives a function that renews the lease, and says whether this process still holds it."""
    about, holder = database[ABOUT], {"holder": secrets.token_hex(8)}
    extend = [{"$set": holder | {"until": {"$add": ["$$NOW", int(LEASE_SECONDS * 1000)]}}}]

    async def renew() -> bool:
        return bool((await about.update_one(_LEASE | holder, extend)).matched_count)

    async def keep() -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 5)
            with suppress(PyMongoError):
                await renew()

    while True:
        with suppress(DuplicateKeyError):
            await about.update_one(_LEASE | holder, extend, upsert=True)
            break
        if not (await about.delete_one(_LEASE | {"$expr": {"$lt": ["$until", "$$NOW"]}})).deleted_count:
            progress(WAITING, 0, None)
            await asyncio.sleep(0.2)
    keeping = asyncio.create_task(keep())
    try:
        yield renew
    finally:
        keeping.cancel()
        with suppress(PyMongoError):
            await about.delete_one(_LEASE | holder)
