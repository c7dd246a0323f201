"""Sends the reads that one answer makes side by side as a single command."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from tokentrail.model.errors import StoreError
from tokentrail.store.mongo.documents import Document

Aggregate = Callable[[str, list[Document]], Awaitable[list[Document]]]
"""Takes a collection's name and a pipeline."""
_Read = tuple[str, list[Document], asyncio.Future[list[Document]]]
_MOST_READS = 100
"""MongoDB limits the stages of a pipeline."""
_QUIET_TURNS = 4
"""Of the event loop. A task that other tasks start needs a turn for each of them to reach its read."""
_TAG = "_read"


class Pipelines:
    def __init__(self, aggregate: Aggregate) -> None:
        self._aggregate = aggregate
        self._waiting: list[_Read] = []
        self._sending: set[asyncio.Task[Any]] = set()

    def run(self, collection: str, stages: list[Document]) -> asyncio.Future[list[Document]]:
        answer: asyncio.Future[list[Document]] = asyncio.get_running_loop().create_future()
        if not self._waiting:
            task = asyncio.create_task(self._collect())
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
        self._waiting.append((collection, stages, answer))
        return answer

    async def _collect(self) -> None:
        seen = 0
        while seen < len(self._waiting) < _MOST_READS:
            seen = len(self._waiting)
            for _ in range(_QUIET_TURNS):
                await asyncio.sleep(0)
        reads, self._waiting = self._waiting, []
        await asyncio.gather(
            *(self._send(reads[at : at + _MOST_READS]) for at in range(0, len(reads), _MOST_READS))
        )

    async def _send(self, reads: list[_Read]) -> None:
        (collection, pipeline, _), *others = reads
        pipeline = pipeline + [
            {"$unionWith": {"coll": name, "pipeline": [*stages, {"$set": {_TAG: number}}]}}
            for number, (name, stages, _) in enumerate(others, 1)
        ]
        found: list[list[Document]] = [[] for _ in reads]
        try:
            for document in await self._aggregate(collection, pipeline):
                found[document.pop(_TAG, 0)].append(document)
        except Exception as fault:  # noqa: BLE001 - each caller raises it
            for _, _, answer in reads:
                if not answer.done():
                    answer.set_exception(StoreError(*fault.args) if isinstance(fault, StoreError) else fault)
        for (_, _, answer), documents in zip(reads, found, strict=True):
            if not answer.done():
                answer.set_result(documents)
