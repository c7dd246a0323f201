"""Sends the reads that one answer makes side by side as a single command."""

from collections.abc import Awaitable, Callable
from functools import partial

from tokentrail.concurrency.batcher import Batcher
from tokentrail.store.mongo.documents import Document

Aggregate = Callable[[str, list[Document]], Awaitable[list[Document]]]
Pipeline = tuple[str, list[Document]]
"""A collection's name, and the stages."""
Pipelines = Batcher[Pipeline, list[Document]]
_MOST_READS = 100
"""MongoDB limits the stages of a pipeline."""
_QUIET_TURNS = 6
"""A task that other tasks start needs a turn of the event loop for each of them to reach its read."""
_TAG = "_read"


def batching(aggregate: Aggregate) -> Pipelines:
    return Batcher(
        partial(_send, aggregate), quiet_turns=_QUIET_TURNS, is_full=lambda reads: len(reads) >= _MOST_READS
    )


async def _send(aggregate: Aggregate, reads: list[Pipeline]) -> list[list[Document]]:
    (collection, first), *others = reads
    unions = [
        {"$unionWith": {"coll": name, "pipeline": [*stages, {"$set": {_TAG: number}}]}}
        for number, (name, stages) in enumerate(others, 1)
    ]
    found: list[list[Document]] = [[] for _ in reads]
    for document in await aggregate(collection, [*first, *unions]):
        found[document.pop(_TAG, 0)].append(document)
    return found
