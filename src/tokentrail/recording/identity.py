"""Joins an account or venue that is known only by its handle to the resolved one.

Handles change hands, so a link moves only if both were seen within one reuse window.
"""

from functools import partial

from msgspec.structs import replace

from tokentrail.model.history import handle_mark
from tokentrail.model.objects import Account, Venue, inferred_key
from tokentrail.model.revision import revise
from tokentrail.model.tokens import Link
from tokentrail.model.working_state import Sighting
from tokentrail.recording.context import Context
from tokentrail.recording.link_writes import ended
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import CompareAndSwap, InsertIfAbsent, Op, Range
from tokentrail.store.tables import LINKS, MARKS, OBJECTS


async def join_inferred(context: Context, sightings: list[Sighting]) -> None:
    """Runs after a write, so that of two reads side by side the later always sees the earlier."""
    for sighting in sightings:
        if sighting.handle:
            await until_no_conflict(partial(_join, context, sighting, sighting.handle))


async def _join(context: Context, sighting: Sighting, handle: str) -> None:
    store, table, now = context.store, OBJECTS[sighting.type], context.clock()
    inferred = await store.get(table, inferred_key(sighting.platform, handle))
    if inferred is None:
        return
    marked = {"mark": handle_mark(sighting.platform, handle), "type": sighting.type}
    holders = [key for (key,) in await store.values(MARKS, ["holder"], marked) if key != inferred.key]
    resolved = await store.get_many(table, holders)
    if not resolved:
        return
    ops: list[Op] = []
    joined = inferred
    for link in await store.find(LINKS, _links_near(context, inferred.key, sighting) | {"ended_at": None}):
        owners = [key for key, each in resolved.items() if await _held(context, each, handle, link)]
        if len(owners) == 1:
            moved = replace(link, object=owners[0], linked_at=now, recorded_at=now, version=0, revisions=[])
            ops += [InsertIfAbsent(LINKS, moved), ended(link, now)]
            joined = revise(inferred, now, {"joined_to": owners[0]})
    if joined is not inferred:
        ops.append(CompareAndSwap(table, joined, inferred.version))
    await store.write(ops)


async def _held(context: Context, holder: Account | Venue, handle: str, link: Link) -> bool:
    """Whether the resolved object was seen under this handle at about the link's time."""
    if isinstance(holder, Venue):
        seen = await context.store.find(LINKS, _links_near(context, holder.key, link))
        return any((each.handle or "").lower() == handle.lower() for each in seen)
    window = context.reuse_window
    return any(
        interval.first_seen - window <= link.observed_at <= interval.last_seen + window
        for interval in holder.handles
        if interval.value.lower() == handle.lower()
    )


def _links_near(context: Context, key: str, seen: Sighting | Link) -> dict[str, object]:
    near = Range(ge=seen.observed_at - context.reuse_window, le=seen.observed_at + context.reuse_window)
    return {"object": key, "type": seen.type, "observed_at": near}
