"""Reads again the objects whose unproven "gone" was withdrawn when the store was migrated."""

from datetime import timedelta
from functools import partial

from msgspec import convert
from msgspec.structs import replace

from tokentrail.concurrency.pool import for_each
from tokentrail.model.history import Change
from tokentrail.model.objects import AnyObject
from tokentrail.model.status import Status
from tokentrail.model.working_state import KeyValue
from tokentrail.net.priority import REFRESH, request_priority
from tokentrail.recording.context import Context
from tokentrail.refresh.batch_summary import RefreshSummary
from tokentrail.refresh.task import RefreshTask, Take
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Delete, InsertIfAbsent, Op, Range, Upsert
from tokentrail.store.tables import CHANGES, CONTENTS, KEY_VALUES, OBJECTS
from tokentrail.store.unproven_gone import RECHECK_KEY, Recheck, due_key, restated

_MOST_TRIES = 5
_WIDTH = 4
_BATCH = 50
_WAIT = timedelta(minutes=10)


async def recheck_due(context: Context, take: Take, limit: int, outcome: RefreshSummary) -> None:
    """An object that five reads cannot settle stays `error`, which is unknown."""
    where = {"key": Range(ge=RECHECK_KEY, lt=due_key(context.clock() + timedelta(seconds=1)))}
    if due := await context.store.find(KEY_VALUES, where, ["key"], min(limit, _BATCH)):
        async with context.locks.hold("refresh:recheck") as won:
            if won:
                await for_each(due, partial(_recheck, context, take, outcome), _WIDTH)


async def _recheck(context: Context, take: Take, outcome: RefreshSummary, queued: KeyValue) -> None:
    store, recheck = context.store, convert(queued.value, Recheck)
    stored = await store.get(OBJECTS[recheck.type], recheck.key)
    ops: list[Op] = []
    if stored and stored.status is Status.ERROR:
        reset = request_priority.set(REFRESH)
        try:
            result = await take(
                RefreshTask(recheck.type, recheck.key, stored, context.clock()), _no_other_task
            )
        finally:
            request_priority.reset(reset)
        outcome.add(result)
        outcome.sampled += len(result.served)
        tries = recheck.tries + (result.state != "excused")
        if result.state in ("excused", "failed", "doubted") and tries < _MOST_TRIES:
            wait = timedelta(seconds=result.retry_after + 1) if result.retry_after else _WAIT
            ops.append(Upsert(KEY_VALUES, replace(recheck, tries=tries).row(context.clock() + wait)))
    if recheck.deletion:
        await until_no_conflict(partial(_date_deletion, store, recheck.deletion))
    await store.write([*ops, Delete(KEY_VALUES, {"key": queued.key})])


async def _date_deletion(store: Store, deletion: Change) -> None:
    """A post that went straight from the withdrawn verdict to a proven one gets its first date back."""
    post = await store.get(CONTENTS, deletion.subject)
    earlier = [each.was["status"] for each in post.revisions if "status" in each.was] if post else []
    if post and post.status is Status.NOT_FOUND and earlier[-1:] == [Status.ERROR]:
        later = Range(gt=deletion.observed_at)
        await store.write(
            [
                InsertIfAbsent(CHANGES, deletion),
                Delete(CHANGES, CHANGES.key_of(deletion) | {"observed_at": later}),
                CompareAndSwap(CONTENTS, restated(post, Status.ERROR, Status.NOT_FOUND), post.version),
            ]
        )


async def _no_other_task(seen: AnyObject) -> None:
    return None
