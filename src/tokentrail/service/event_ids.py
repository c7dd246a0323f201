"""Ids for a file's events that have none, so that each file counts once however often it is read.

A line's id is a hash chain: the file's seed, then the lines without ids up to it. A file that was read before
keeps its seed. Any other file gets a new one, however it starts.
"""

from collections.abc import AsyncIterator, Callable
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import InputError
from tokentrail.model.working_state import KeyValue
from tokentrail.recording.context import Context
from tokentrail.service.input_handler import line_id
from tokentrail.sources.flow_events import parse_flow_event
from tokentrail.store.query import Op, Upsert, beginning
from tokentrail.store.tables import FLOW_EVENTS, KEY_VALUES

Batches = Callable[[], AsyncIterator[dict[int, bytes]]]
"""Reads the file from its start: each batch holds bodies by line number."""
_HOLE_KEY = "rejected-after:"
_FILE_KEY = "event-file:"
_MOST_MENDED_IN_A_ROW = 100
_BEYOND_CHANCE = 10
"""A file under another name that holds all of an earlier one is its copy, if that was so many lines."""


class _KnownFile(Struct):
    seed: str
    path: str = ""
    first: str = ""
    """A hash of its first line without an id."""
    lines: int = 0
    end: str | None = None
    """The chain as far as the file has been read."""
    read_at: float = 0


class _Position(Struct):
    chain: str
    lines: int = 0
    rejected: int = 0
    """Lines since the chain last grew."""
    hole: str = ""
    """The chain at the last point where an earlier reading rejected lines."""
    run: str = ""
    """The chain before the latest of the equal lines that follow that point."""
    reach: int = 0
    """Within so many lines, the one that followed the rejected lines may come again."""


class LineIds:
    """After a store's fault, each method can be called again with the same lines."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._holes: dict[str, int] = {}
        self._file = _KnownFile("")
        self._position = _Position("")

    async def open(self, path: str, batches: Batches) -> None:
        self._holes = await self._values(_HOLE_KEY)
        known = msgspec.convert(list((await self._values(_FILE_KEY)).values()), list[_KnownFile])
        known.sort(key=lambda each: -each.read_at)
        start: list[bytes] = []
        async for bodies in batches():
            if start := [body for body in bodies.values() if self._needs_id(body)]:
                break
        first = _linked("", start[0]) if start else ""
        last_here = next((each for each in known if each.path == path), None)
        alike = [each for each in known if each.first == first or each is last_here]
        # Stores of format 1 chained every file from the empty seed, and kept no list of files.
        for candidate in [*alike, _KnownFile("")] if start else alike:
            if await self._is_same_file(candidate, path, batches):
                break
        else:
            # Not random, so that two processes which meet a new file at once agree.
            candidate = _KnownFile(_linked(str(len(alike)), b"\n".join(start)))
        self._file = replace(candidate, path=path, first=first, read_at=self._context.clock().timestamp())
        self._position = _Position(candidate.seed)

    async def of(self, bodies: list[bytes]) -> list[str | None]:
        """For the file's next lines. None for a line that has its own id or is rejected."""
        at, file = replace(self._position), self._file
        holes: dict[str, int] = {}
        ids = [await self._advance(at, body, holes) for body in bodies]
        ops: list[Op] = [
            Upsert(KEY_VALUES, KeyValue(key=_HOLE_KEY + each, value=count)) for each, count in holes.items()
        ]
        if any(ids):
            file = replace(file, lines=at.lines, end=at.chain) if at.lines >= file.lines else file
            ops.append(
                Upsert(KEY_VALUES, KeyValue(key=_FILE_KEY + file.seed, value=msgspec.to_builtins(file)))
            )
        await self._context.store.write(ops)
        self._position, self._file = at, file
        return ids

    async def _is_same_file(self, known: _KnownFile, path: str, batches: Batches) -> bool:
        """Whether this is the known file as it was, grown, mended, or in an earlier and shorter state."""
        at, holds_it_all = _Position(known.seed), False
        async for bodies in batches():
            for body in bodies.values():
                if not await self._advance(at, body, {}):
                    continue
                holds_it_all |= at.chain == known.end
                if holds_it_all and (
                    path == known.path or (at.lines >= _BEYOND_CHANCE and at.chain == known.end)
                ):
                    return True
                if known.end is None and at.lines == _BEYOND_CHANCE and await self._is_stored(at.chain):
                    return True
            # A prune deletes events, so one that is not stored proves nothing within the known length.
            if at.lines > known.lines and not (holds_it_all or at.reach or await self._is_stored(at.chain)):
                return False
        may_be_shorter = known.end is None or at.lines >= _BEYOND_CHANCE
        return at.chain == known.end or (may_be_shorter and await self._is_stored(at.chain))

    def _needs_id(self, body: bytes) -> bool | None:
        """None for a line that is rejected."""
        try:
            return not parse_flow_event(body, self._context.settings.event_fields).event_id
        except InputError:
            return None

    async def _advance(self, at: _Position, body: bytes, holes: dict[str, int]) -> str | None:
        """After mended lines, the chain goes on as it did without them."""
        needs_id, before = self._needs_id(body), at.chain
        once_rejected = self._holes.get(before, 0)
        if needs_id is None:
            at.rejected += 1
        if not needs_id:
            return None
        # Only now: a rejected last line, such as one that is still being written, interrupts no chain.
        if once_rejected < (rejected := min(at.rejected, _MOST_MENDED_IN_A_ROW)):
            holes[before] = rejected
        id = at.chain = _linked(before, body)
        repeats = at.reach and _linked(at.run, body) == before
        if at.reach and not await self._is_stored(id):
            if repeats and await self._is_stored(before):
                # A mended line that equals those after it has been taken for them, and shows at their end.
                id, at.chain = f"{before}:{at.reach}", before
            elif await self._is_stored(_linked(at.hole, body)):
                id = at.chain = _linked(at.hole, body)
        elif repeats:
            at.run, at.reach = before, at.reach + 1
        at.reach = max(at.reach - 1, 0)
        if once_rejected > at.rejected:
            at.hole, at.run, at.reach = before, before, once_rejected - at.rejected
        at.rejected = 0
        at.lines += 1
        return id

    async def _values(self, prefix: str) -> dict[str, Any]:
        rows = await self._context.store.find(KEY_VALUES, {"key": beginning(prefix)})
        return {row.key.removeprefix(prefix): row.value for row in rows}

    async def _is_stored(self, id: str) -> bool:
        return await self._context.store.get(FLOW_EVENTS, line_id(id)) is not None


def _linked(chain: str, body: bytes) -> str:
    return blake2b(chain.encode() + body, digest_size=16).hexdigest()
