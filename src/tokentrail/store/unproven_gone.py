"""Withdraws each "gone" that release 0.1.0 stored without proof, and queues a new read.

That release believed one provider that denied a target twice, took a missing handle for a missing account,
and took a page with nothing readable for a missing page. A withdrawn status becomes `error` in the row's history
too, so no as-of read shows it as gone.
"""

from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from tokentrail.concurrency.pool import for_each
from tokentrail.model.history import Change
from tokentrail.model.objects import Account, Content, ObjectType
from tokentrail.model.revision import Revised, Revision, amend
from tokentrail.model.status import Status
from tokentrail.model.tokens import Entry, Priority
from tokentrail.model.working_state import KeyValue, Read
from tokentrail.store.base import Store, until_no_conflict
from tokentrail.store.query import CompareAndSwap, Delete, OneOf, Op, Upsert
from tokentrail.store.tables import CHANGES, ENTRIES, KEY_VALUES, LINKS, OBJECTS, READS

R = TypeVar("R", bound=Revised)
RECHECK_KEY = "recheck:"
UNCHECKED = KeyValue(key="verdicts-unchecked", value=True)
"""The migration stores this row, and `withdraw_unproven` deletes it when it has finished."""
_WIDTH = 64
"""Objects that are withdrawn together share their waits for the disk."""
_DOUBTFUL_POSTS = ("x", "tiktok", "instagram", "reddit", "telegram", "web")
"""Where 0.1.0 could mark a post or page as deleted on such evidence."""
_UNREADABLE_PAGE = ("P4: ", "P6: ", "P7: ")
"""How the reason begins when a page answered, but held nothing to read."""


class Recheck(Struct, frozen=True):
    """An object that the refresh is to read again."""

    type: ObjectType
    key: str
    deletion: Change | None = None
    """A post's withdrawn change. If the post proves to be gone, this is when it went."""
    tries: int = 0

    def row(self, due_at: datetime) -> KeyValue:
        return KeyValue(key=f"{due_key(due_at)} {self.type} {self.key}", value=to_builtins(self))


def due_key(at: datetime) -> str:
    """The keys of rechecks sort by the time at which they are due."""
    return f"{RECHECK_KEY}{at:%Y-%m-%dT%H:%M:%S}"


def restated(row: R, old: Status, new: Status) -> R:
    """The row as if it had said `new` wherever it said `old`."""
    revisions = [
        replace(each, was=each.was | {"status": new.value}) if each.was.get("status") == old else each
        for each in row.revisions
    ]
    values: dict[str, Any] = {"status": new} if getattr(row, "status") == old else {}  # noqa: B009
    return amend(row, revisions=revisions, **values)


async def withdraw_unproven(store: Store, now: datetime) -> None:
    """Does nothing unless the store was just migrated. It may be stopped at any point and run again."""
    if await store.get(KEY_VALUES, UNCHECKED.key) is None:
        return
    where = {"field": "status", "kind": OneOf(["deleted", "unreachable", "site_gone"])}
    doubtful = {
        (type, key)
        for type, key, platform in await store.values(CHANGES, ["type", "subject", "platform"], where)
        if type == "account" or (type == "content" and platform in _DOUBTFUL_POSTS)
    }
    await for_each(
        doubtful, lambda each: until_no_conflict(partial(_withdraw_object, store, *each, now)), _WIDTH
    )
    async for entries in store.scan(ENTRIES, {"status": Status.NOT_FOUND}):
        if weak := {entry.mint for entry in entries if _is_unproven(entry)}:
            await until_no_conflict(partial(_reopen_entries, store, weak, now))
    async for entries in store.scan(ENTRIES, {"platform": "web"}):
        if weak := {entry.mint for entry in entries if _was_unreadable(entry)}:
            await until_no_conflict(partial(_restate_unreadable, store, weak))
    reads = await store.find(READS, {"status": Status.NOT_FOUND})
    ops = [Delete(READS, {"target": read.target}) for read in reads if _is_unproven(read)]
    await store.write([*ops, Delete(KEY_VALUES, {"key": UNCHECKED.key})])


def _is_unproven(verdict: Entry | Read) -> bool:
    """0.1.0 put each provider's name before a doubtful answer, and joined the answers with "; "."""
    reason = verdict.reason or ""
    if verdict.status is not Status.NOT_FOUND or not reason:
        return False
    is_single = reason.startswith(f"{verdict.provider}: ") and "; " not in reason
    is_hidden = "; syndication: X does not show the post" in reason
    return is_single or is_hidden or reason.startswith(_UNREADABLE_PAGE)


def _was_unreadable(entry: Entry) -> bool:
    return any(map(_ends_unreadable, entry.revisions))


def _ends_unreadable(revision: Revision) -> bool:
    return str(revision.was.get("reason")).startswith(_UNREADABLE_PAGE)


async def _restate_unreadable(store: Store, mints: set[str]) -> None:
    """For pages that were read again since, and have the false verdict only in their history."""
    ops: list[Op] = []
    for entry in filter(_was_unreadable, await store.find(ENTRIES, {"mint": OneOf(mints)})):
        revisions = [
            replace(each, was=each.was | {"status": Status.ERROR.value}) if _ends_unreadable(each) else each
            for each in entry.revisions
        ]
        ops.append(CompareAndSwap(ENTRIES, amend(entry, revisions=revisions), entry.version))
    await store.write(ops)


async def _reopen_entries(store: Store, mints: set[str], now: datetime) -> None:
    entries = list(filter(_is_unproven, await store.find(ENTRIES, {"mint": OneOf(mints)})))
    targets = {(entry.mint, entry.target) for entry in entries}
    ops: list[Op] = [
        CompareAndSwap(LINKS, restated(link, Status.NOT_FOUND, Status.ERROR), link.version)
        for link in await store.find(LINKS, {"mint": OneOf(mints), "status": Status.NOT_FOUND})
        if (link.mint, link.target) in targets
    ]
    for entry in entries:
        reopened = replace(
            restated(entry, Status.NOT_FOUND, Status.ERROR),
            reason=f"unconfirmed, and to be read again ({entry.reason})",
            attempts=0,
            due_at=now,
            priority=Priority.BACKFILL,
        )
        ops.append(CompareAndSwap(ENTRIES, reopened, entry.version))
    await store.write(ops)


async def _withdraw_object(store: Store, type: ObjectType, key: str, now: datetime) -> None:
    row = await store.get(OBJECTS[type], key)
    if row is None or (isinstance(row, Account) and row.identity == "inferred"):
        return  # An account that is known only by its handle is gone with the handle.
    if isinstance(row, Content) and row.subtype == "web_site":
        return  # A token's own site was gone only on its own 404, or when its name was.
    changes = await store.find(CHANGES, {"subject": key, "type": type, "field": "status"}, ["observed_at"])
    still_gone = bool(changes) and changes[-1].new == Status.NOT_FOUND
    if isinstance(row, Content) and still_gone and await _is_proven(store, row):
        if len(changes) == 1:
            return
        still_gone, changes = False, changes[:-1]  # Only the earlier deletions, which it came back from.
        withdrawn = row
    else:
        withdrawn = restated(row, Status.NOT_FOUND, Status.ERROR)
    if isinstance(withdrawn, Account):
        withdrawn = replace(withdrawn, unavailable=withdrawn.status is Status.SUSPENDED)
    recheck = Recheck(type, key, changes[-1] if still_gone and isinstance(row, Content) else None)
    # A token that found it gone has that in its link, and only the return says that this has ended.
    found_gone = await store.count(LINKS, {"object": key, "type": type, "status": Status.NOT_FOUND})
    false = [
        each for each in changes if each.new == Status.NOT_FOUND or (_is_return(each) and not found_gone)
    ]
    # The changes go last, since they are how a second run finds the object.
    await store.write(
        [
            *([Upsert(KEY_VALUES, recheck.row(now))] if still_gone else []),
            *([CompareAndSwap(OBJECTS[type], withdrawn, row.version)] if withdrawn is not row else []),
            *(Delete(CHANGES, CHANGES.key_of(each)) for each in reversed(false)),
        ]
    )


def _is_return(change: Change) -> bool:
    return change.kind == "restored" and change.old == Status.NOT_FOUND


async def _is_proven(store: Store, post: Content) -> bool:
    """The evidence is kept only with an entry, or for two days with a read."""
    linked = await store.values(LINKS, ["target"], {"object": post.key, "type": "content", "root": True})
    where = {"target": OneOf({target for (target,) in linked}), "status": Status.NOT_FOUND}
    verdicts: list[Entry | Read] = [*await store.find(READS, where), *await store.find(ENTRIES, where)]
    return any(not _is_unproven(each) and "with username" not in (each.reason or "") for each in verdicts)
