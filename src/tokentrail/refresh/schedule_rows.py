"""Keeps one platform's rows of the schedule in their slots. Its user holds the queue's lock."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from tokentrail.model.objects import AnyObject
from tokentrail.model.schedule import Schedule
from tokentrail.model.working_state import Scheduled
from tokentrail.recording.context import Context
from tokentrail.refresh.task import RefreshTask
from tokentrail.store.query import Delete, Range, Upsert
from tokentrail.store.tables import LINKS, OBJECTS, SCHEDULE, TOKENS


@dataclass(frozen=True)
class _Place:
    row: Scheduled
    slot: int


class ScheduleRows:
    def __init__(self, context: Context, schedule: Schedule) -> None:
        self._store = context.store
        self._clock = context.clock
        self._schedule = schedule
        self._places: dict[RefreshTask, _Place] = {}
        self._open: dict[tuple[str, str], RefreshTask] = {}
        self.sampled: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()

    async def task_of(self, seen: AnyObject) -> RefreshTask | None:
        if task := self._open.get((seen.type, seen.key)):
            return task
        row = await self._store.get(SCHEDULE, seen.key, seen.type)
        if row is None or row.due_at > self._clock():
            return None
        stored = await self._store.get(OBJECTS[seen.type], seen.key)
        # A row that is behind or off its schedule is put right when its own rank comes up.
        slot = self._slot_of(row)
        if stored is None or await self._earlier_origin(row, stored) or not self._is_open(row, slot):
            return None
        return self._task(row, slot, stored)

    async def catch_up(self, row: Scheduled) -> RefreshTask | None:
        """The task of a row that is due. If its slot is not open, the row moves on or ends instead."""
        stored = None if row.type == "token" else await self._store.get(OBJECTS[row.type], row.object)
        followed = (
            await self._store.count(TOKENS, {"mint": row.object})
            if row.type == "token"
            else stored and await self._is_linked(row)
        )
        slot = self._slot_of(row)
        if not followed:
            await self._end(row)
        elif stored and (origin := await self._earlier_origin(row, stored)):
            slot = self._schedule.latest(origin, row.first_linked_at) + 1
            await self._move(replace(row, first_linked_at=origin), slot)
        elif self._is_open(row, slot):
            return self._task(row, slot, stored)
        else:
            current = max(self._schedule.latest(row.first_linked_at, self._clock()), slot)
            current += self._clock() >= self._schedule.closes(row.first_linked_at, current)
            self.dropped.update(
                map(self._schedule.label, range(slot, min(current, max(len(self._schedule), slot + 1))))
            )
            await self._move(row, current)
        return None

    async def finish(self, task: RefreshTask, count_in: Counter[str] | None) -> None:
        place = self._places[task]
        if count_in is not None:
            count_in[self._schedule.label(place.slot)] += 1
        await self._move(replace(place.row, judged=task.judged), place.slot + 1)

    async def postpone(self, task: RefreshTask, seconds: float, *, tried: bool) -> None:
        """The slot is dropped if it would close first, or after a second failure."""
        place = self._places[task]
        row = replace(
            place.row,
            due_at=self._clock() + timedelta(seconds=round(seconds + 0.5)),
            tries=place.row.tries + tried,
        )
        if row.tries > 1 or row.due_at >= self._schedule.closes(row.first_linked_at, place.slot):
            await self.finish(task, self.dropped)
        else:
            await self._store.write([Upsert(SCHEDULE, row)])

    def _task(self, row: Scheduled, slot: int, stored: AnyObject | None) -> RefreshTask:
        task = RefreshTask(
            row.type, row.object, stored, row.first_linked_at + self._schedule.offset(slot), row.judged
        )
        task = self._open.setdefault((row.type, row.object), task)
        self._places.setdefault(task, _Place(row, slot))
        return task

    def _slot_of(self, row: Scheduled) -> int:
        """From its time and not its rank, since the setting may have changed."""
        return max(self._schedule.latest(row.first_linked_at, row.due_at), 0)

    def _is_open(self, row: Scheduled, slot: int) -> bool:
        origin = row.first_linked_at
        return origin + self._schedule.offset(slot) <= self._clock() < self._schedule.closes(origin, slot)

    async def _earlier_origin(self, row: Scheduled, stored: AnyObject) -> datetime | None:
        """A row that a later link revived counts from that link, and belongs on the object's first schedule."""
        if row.slot or stored.recorded_at >= row.first_linked_at:
            return None
        where = {"object": row.object, "type": row.type, "linked_at": Range(lt=row.first_linked_at)}
        first = await self._store.values(LINKS, ["linked_at"], where, order=["linked_at"], limit=1)
        return first[0][0] if first else None

    async def _move(self, row: Scheduled, slot: int) -> None:
        schedule, origin = self._schedule, row.first_linked_at
        if slot < len(schedule) or await self._is_linked(row, since=origin + schedule.offset(slot - 1)):
            moved = replace(row, due_at=origin + schedule.offset(slot), slot=schedule.rank(slot), tries=0)
            await self._store.write([Upsert(SCHEDULE, moved)])
        else:
            await self._end(row)

    async def _end(self, row: Scheduled) -> None:
        await self._store.write([Delete(SCHEDULE, SCHEDULE.key_of(row))])

    async def _is_linked(self, row: Scheduled, since: datetime | None = None) -> bool:
        where = {"object": row.object, "type": row.type, "ended_at": None, "linked_at": Range(ge=since)}
        return bool(await self._store.values(LINKS, ["mint"], where, limit=1))
