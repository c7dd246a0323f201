"""Ordered writes without transactions, merged into bulk writes across callers.

A caller's operations are cut into runs that one command can carry, and each run is durable before the next
is sent. Runs for one collection that arrive while a bulk write is out go together in the next.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pymongo
from bson.errors import BSONError
from pymongo import DeleteMany, InsertOne, ReplaceOne, UpdateOne
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import AutoReconnect, BulkWriteError, PyMongoError, ServerSelectionTimeoutError

from tokentrail.model.errors import ConflictError, StoreError
from tokentrail.store.mongo.connection import reason_of
from tokentrail.store.mongo.documents import Document, filter_of, shape_of
from tokentrail.store.query import CompareAndSwap, Delete, Insert, InsertIfAbsent, Op, Upsert

Request = InsertOne[Any] | UpdateOne | ReplaceOne[Any] | DeleteMany
_DUPLICATE_KEY = 11000
_INVALID_ID = 53
_FAILOVER_SECONDS = 30
_IF_ABSENT = "insert if absent"


@dataclass
class _Run:
    steps: list[tuple[Op, Request]]
    done: asyncio.Future[None]
    raced: Op | None = None

    def end(self, fault: StoreError | None = None) -> None:
        if self.done.cancelled():
            return
        if fault:
            self.done.set_exception(fault)
        else:
            self.done.set_result(None)


class MongoWriter:
    def __init__(self, database: AsyncDatabase[Document], name: str) -> None:
        self._database = database
        self._name = name
        self._queues: dict[tuple[str, str], _WriteQueue] = {}

    async def write(self, ops: Sequence[Op]) -> None:
        steps = [(op, _request(op)) for op in ops]
        for key, run in groupby(steps, lambda step: (step[0].table.name, _command(step[0]))):
            if key not in self._queues:
                self._queues[key] = _WriteQueue(
                    self._database[key[0]], self._name, if_absent=key[1] == _IF_ABSENT
                )
            await self._queues[key].send(list(run))

    async def close(self) -> None:
        for queue in list(self._queues.values()):
            await queue.drained()


class _WriteQueue:
    def __init__(self, collection: AsyncCollection[Document], name: str, *, if_absent: bool) -> None:
        """With `if_absent`, it inserts and ignores duplicates, which costs the server a third of an upsert."""
        self._collection = collection
        self._if_absent = if_absent
        self._name = name
        self._queued: list[_Run] = []
        self._flusher: asyncio.Task[None] | None = None

    def send(self, steps: list[tuple[Op, Request]]) -> asyncio.Future[None]:
        run = _Run(steps, asyncio.get_running_loop().create_future())
        self._queued.append(run)
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        return run.done

    async def drained(self) -> None:
        if self._flusher:
            await asyncio.wait([self._flusher])

    async def _flush(self) -> None:
        while self._queued:
            runs, self._queued = self._queued, []
            try:
                refused = await self._bulk([request for run in runs for _, request in run.steps])
            except (PyMongoError, BSONError, OverflowError, UnicodeError) as fault:
                reason = reason_of(fault) if isinstance(fault, PyMongoError) else fault
                for run in runs:
                    run.end(StoreError(f"cannot write to the store at {self._name}: {reason}"))
            else:
                self._queued[:0] = self._settle(runs, refused)

    async def _bulk(self, requests: list[Request]) -> Document | None:
        """The error of the first request that was refused. Those before it are durable, and the rest not tried.

        After a step-down the driver sends inserts and updates again, and the server applies each at most
        once. It will not do that for deletes, which are safe to repeat.
        """
        try:
            return await self._bulk_once(requests)
        except AutoReconnect as fault:
            if isinstance(fault, ServerSelectionTimeoutError) or not isinstance(requests[0], DeleteMany):
                raise
            return await self._bulk_once(requests)

    async def _bulk_once(self, requests: list[Request]) -> Document | None:
        # With no deadline the driver tries only once more, and that try may still reach the old primary.
        replicated = self._collection.database.client.topology_description.topology_type_name != "Single"
        resent = replicated and not isinstance(requests[0], DeleteMany)
        try:
            with pymongo.timeout(_FAILOVER_SECONDS if resent else None):
                await self._collection.bulk_write(requests, ordered=not self._if_absent)
        except BulkWriteError as fault:
            if unconfirmed := fault.details["writeConcernErrors"]:
                raise AutoReconnect(unconfirmed[0]["errmsg"]) from None
            errors: list[Document] = fault.details["writeErrors"]
            return next(
                (each for each in errors if not self._if_absent or each["code"] != _DUPLICATE_KEY), None
            )
        return None

    def _settle(self, runs: list[_Run], refused: Document | None) -> list[_Run]:
        """Ends the runs that have their answer, and returns those to send again."""
        start = 0
        for at, run in enumerate(runs):
            if refused is None or refused["index"] >= start + len(run.steps):
                start += len(run.steps)
                run.end()
                continue
            run.steps = run.steps[refused["index"] - start :]
            op, code = run.steps[0][0], refused["code"]
            if isinstance(op, Upsert) and code == _DUPLICATE_KEY and op is not run.raced:
                run.raced = op  # Two upserts raced, and this one will now find the other's row.
                return runs[at:]
            if isinstance(op, Insert | CompareAndSwap) and code in (_DUPLICATE_KEY, _INVALID_ID):
                key = " ".join(map(str, op.table.key_of(op.row).values()))
                run.end(ConflictError(f"{op.table.name} already holds another version of {key}"))
            else:
                run.end(StoreError(f"cannot write to the store at {self._name}: {refused['errmsg']}"))
            return runs[at + 1 :]
        return []


def _command(op: Op) -> str:
    if isinstance(op, InsertIfAbsent):
        return _IF_ABSENT
    return "insert" if isinstance(op, Insert) else "delete" if isinstance(op, Delete) else "update"


def _request(op: Op) -> Request:
    if isinstance(op, Delete):
        return DeleteMany(filter_of(op.where))
    shape = shape_of(op.table)
    document = shape.document(op.row)
    if isinstance(op, (Insert, InsertIfAbsent)):
        return InsertOne(document)
    key = op.table.key_of(op.row)
    if isinstance(op, Upsert):
        return ReplaceOne(key, document, upsert=True)
    # A bulk write says how many updates matched, but not which, and carries on after a miss. So a miss is
    # made into an insert that MongoDB must refuse: no _id may be an array.
    update: Document = {"$set": document, "$setOnInsert": {"_id": []}}
    if omitted := shape.omitted(op.row):
        update["$unset"] = dict.fromkeys(omitted, True)
    return UpdateOne(key | {"version": op.version}, update, upsert=True)
