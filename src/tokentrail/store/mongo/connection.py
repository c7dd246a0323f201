"""Connects to MongoDB, and makes or checks the schema."""

import re
from urllib.parse import parse_qs

import pymongo
from pymongo import AsyncMongoClient, ReadPreference, WriteConcern
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import PyMongoError
from pymongo.read_concern import ReadConcern
from pymongo.uri_parser import split_options

from tokentrail.model.errors import StoreError, UsageError
from tokentrail.store.base import FORMAT_VERSION
from tokentrail.store.mongo.documents import CODEC, Document
from tokentrail.store.mongo.migration import migrate
from tokentrail.store.mongo.schema import ABOUT, FORMAT, create_collections
from tokentrail.store.tables import TABLES

_FIRST_CONTACT_SECONDS = 5
# The first outlasts an election. The second brings a worker back soon after one.
_DEFAULTS = {"serverSelectionTimeoutMS": 20_000, "heartbeatFrequencyMS": 5000, "appName": "tokentrail"}
_DRIVER_DETAIL = re.compile(r" \(configured timeouts[^)]*\)|, (Timeout|full error): .*", re.DOTALL)


def reason_of(fault: PyMongoError) -> str:
    """Every member's reason is kept: one may be down, and the next have a bad certificate."""
    return _DRIVER_DETAIL.sub("", str(fault))


def connect(url: str, name: str) -> AsyncDatabase[Document]:
    database = name.partition("://")[2].partition("/")[2]
    if not database:
        raise UsageError(f"{name} names no database: write it like mongodb://host/tokentrail")
    query = url.partition("?")[2]
    given = {option.lower() for option in parse_qs(query)}
    options: Document = {key: value for key, value in _DEFAULTS.items() if key.lower() not in given}
    try:
        if query:
            # The client only warns of an option that it cannot read, so `tls=True` would connect in the clear.
            split_options(query, warn=False)
        client: AsyncMongoClient[Document] = AsyncMongoClient(url, **options)
        # Whatever the URL says: anything weaker would acknowledge events that a failover then loses.
        return client.get_default_database(
            codec_options=CODEC,
            read_preference=ReadPreference.PRIMARY,
            write_concern=WriteConcern("majority", j=True),
            read_concern=ReadConcern("majority"),
        )
    except (PyMongoError, ValueError, TypeError, OSError) as fault:
        raise UsageError(f"{name} is not a valid MongoDB URL: {fault}") from None


async def prepare(database: AsyncDatabase[Document], name: str, *, create: bool) -> None:
    with pymongo.timeout(_FIRST_CONTACT_SECONDS):
        await database.command("ping")
    # In this order: a worker that is making the store writes its format before any table.
    taken = set(await database.list_collection_names()) & {table.name for table in TABLES}
    about = await database[ABOUT].find_one(FORMAT)
    if about is None and taken:
        raise StoreError(f"{name} holds another program's `{min(taken)}` collection, and was left as it is")
    if about is None and not create:
        raise StoreError(f"there is no store at {name}: record something first, or name one with --db")
    if about is None:
        await database[ABOUT].update_one(FORMAT, {"$setOnInsert": {"version": FORMAT_VERSION}}, upsert=True)
    elif about["version"] > FORMAT_VERSION:
        raise StoreError(f"{name} has format {about['version']}, from a later tokentrail: upgrade to open it")
    elif about["version"] < FORMAT_VERSION or about.get("migrating"):
        await migrate(database, name)
    if create:
        await create_collections(database)
