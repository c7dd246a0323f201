"""Ids for a file's events that have none, so that each file counts once however often it is read.

A line's id is a hash chain: the file's seed, then the lines without ids up to it. A file that was read before
keeps its seed. Any other file gets a new one, however it starts.
"""

from collections.abc import AsyncIterator, Callable
from copy import deepcopy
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
_PAGE_KEY = "event-lines:"
"""A page holds the start of each id in a stretch of a chain. It outlasts the events, which a prune deletes."""
_PAGE_LINES = 1000
_DIGITS = 8
_MOST_MENDED_IN_A_ROW = 100
_BEYOND_CHANCE = 10
"""A file under another name that holds all of an earlier one is its copy, if that was so many lines."""


class _KnownFile(Struct):
    seed: str
    path: str = ""
    first: str = ""
    """A hash of its first line without an id, as that was before any line was mended."""
    lines: int = 0
    end: str | None = None
    """The chain as far as the file has been read."""
    read_at: float = 0
    other_paths: list[str] = []

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.other_paths]


class _Position(Struct):
    seed: str
    unchanged_to: str | None = None
    """The lines are taken to be those of the earlier reading until the chain is this."""
    branches: bool = False
    """Mended lines may have been stored as a branch of the chain, as 0.1.0 stored them."""
    chain: str = ""
    lines: int = 0
    spare: int = 0
    """The lines so far that an earlier reading rejected, less those that are mended or still rejected."""
    rejected: int = 0
    """Lines since the chain last grew, beyond the spare ones."""
    hole: str = ""
    """The chain at the last point where an earlier reading rejected lines."""
    mended: dict[bytes, int] = {}
    page: str = ""
    past_hole: bool = False
    """Only then can a line be a mended one, so only then are pages stored."""


class LineIds:
    """After a store's fault, each method can be called again with the same lines."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._holes: dict[str, int] = {}
        self._last_page = "", ""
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
        firsts = [_linked("", body) for body in start] or [""]
        last_here = next((each for each in known if path in each.paths), None)
        # Lines that were rejected at its start may since have been mended.
        alike = [
            each
            for each in known
            if each.first in firsts[: self._holes.get(each.seed, 0) + 1] or each is last_here
        ]
        # Stores of format 1 chained every file from the empty seed, and kept no list of files.
        candidates = [*alike, _KnownFile("")] if start else alike
        for candidate, position in ((each, at) for each in candidates for at in self._starts(each)):
            if await self._is_same_file(candidate, deepcopy(position), path, batches):
                break
        else:
            # Not random, so that two processes which meet a new file at once agree.
            seeds = (_linked(str(number), b"\n".join(start)) for number in range(len(known) + 1))
            taken = {each.seed for each in known}
            candidate = _KnownFile(next(seed for seed in seeds if seed not in taken))
            position = self._moved(_Position(candidate.seed), candidate.seed)
        self._file = replace(
            candidate,
            path=path,
            other_paths=[each for each in candidate.paths if each not in ("", path)],
            first=candidate.first or firsts[0],
            read_at=self._context.clock().timestamp(),
        )
        self._position = position

    async def of(self, bodies: list[bytes]) -> list[str | None]:
        """For the file's next lines. None for a line that has its own id or is rejected."""
        at, file = replace(self._position, mended=dict(self._position.mended)), self._file
        holes: dict[str, int] = {}
        pages: dict[str, str] = {}
        ids = []
        for body in bodies:
            ids.append(await self._advance(at, body, holes))
            if at.lines and (at.past_hole or holes):
                at.past_hole, pages[_page_key(at.seed, at.lines - 1)] = True, at.page
        ops: list[Op] = [
            Upsert(KEY_VALUES, KeyValue(key=_HOLE_KEY + each, value=count)) for each, count in holes.items()
        ]
        for key, page in pages.items():
            if not (await self._page(key)).startswith(page):
                ops.append(Upsert(KEY_VALUES, KeyValue(key=key, value=page)))
        if any(ids):
            file = replace(file, lines=at.lines, end=at.chain) if at.lines >= file.lines else file
            ops.append(
                Upsert(KEY_VALUES, KeyValue(key=_FILE_KEY + file.seed, value=msgspec.to_builtins(file)))
            )
        await self._context.store.write(ops)
        self._position, self._file = at, file
        return ids

    def _starts(self, known: _KnownFile) -> list[_Position]:
        """The ways to read a known file. Unchanged goes first, since a pruned line would pass for a mended one."""
        ways = [_Position(known.seed, known.end), _Position(known.seed), _Position(known.seed, branches=True)]
        chosen = ways[:1] if not self._holes else ways if known.end else ways[2:]
        return [self._moved(each, known.seed) for each in chosen]

    async def _is_same_file(self, known: _KnownFile, at: _Position, path: str, batches: Batches) -> bool:
        """Whether this is the known file as it was, grown, mended, or in an earlier and shorter state."""
        last, holds_it_all = known.seed, False
        async for bodies in batches():
            for body in bodies.values():
                if not (id := await self._advance(at, body, {})):
                    continue
                last = id
                holds_it_all |= at.chain == known.end
                if holds_it_all and (
                    path in known.paths or (at.lines >= _BEYOND_CHANCE and at.chain == known.end)
                ):
                    return True
                if known.end is None and at.lines == _BEYOND_CHANCE and await self._is_stored(at.chain):
                    return True
            # A prune deletes events, so one that is not stored proves nothing within the known length.
            if at.lines > known.lines and not (holds_it_all or await self._is_stored(at.chain)):
                return False
        may_be_shorter = known.end in (None, at.chain) or at.lines >= _BEYOND_CHANCE
        return last == known.end or (may_be_shorter and await self._is_stored(last))

    def _needs_id(self, body: bytes) -> bool | None:
        """None for a line that is rejected."""
        try:
            return not parse_flow_event(body, self._context.settings.event_fields).event_id
        except InputError:
            return None

    async def _advance(self, at: _Position, body: bytes, holes: dict[str, int]) -> str | None:
        """A line that does not continue the known chain is a mended one, while any is spare.

        Equal lines hide which of them was mended. So a mended line's id says only how often it has come.
        """
        needs_id = self._needs_id(body)
        if needs_id is None:
            at.rejected += not at.spare
            at.spare -= bool(at.spare)
        if not needs_id:
            return None
        # Only now: a rejected last line, such as one that is still being written, interrupts no chain.
        if at.rejected:
            holes[at.chain] = min(self._holes.get(at.chain, 0) + at.rejected, _MOST_MENDED_IN_A_ROW)
        id = _linked(at.chain, body)
        if at.spare and not at.unchanged_to and not await self._came_next(at, id):
            if at.branches and await self._is_stored(id := _linked(at.hole, body)) and id != at.chain:
                at.spare = 0
            else:
                at.spare -= 1
                at.mended[body] = at.mended.get(body, 0) + 1
                return _linked(f"{at.seed}:mended:{at.mended[body]}", body)
        at.page = (at.page if at.lines % _PAGE_LINES else "") + id[:_DIGITS]
        at.lines += 1
        return self._moved(at, id).chain

    async def _came_next(self, at: _Position, id: str) -> bool:
        """In an earlier reading, even if that was cut short or the event has been pruned."""
        page = await self._page(_page_key(at.seed, at.lines))
        return page.startswith(id[:_DIGITS], at.lines % _PAGE_LINES * _DIGITS) or await self._is_stored(id)

    async def _page(self, key: str) -> str:
        if key != self._last_page[0]:
            row = await self._context.store.get(KEY_VALUES, key)
            self._last_page = key, str(row.value) if row else ""
        return self._last_page[1]

    def _moved(self, at: _Position, chain: str) -> _Position:
        at.chain, at.rejected = chain, 0
        if chain == at.unchanged_to:
            at.unchanged_to = None
        if once_rejected := self._holes.get(chain):
            at.hole, at.spare, at.past_hole = chain, at.spare + once_rejected, True
        return at

    async def _values(self, prefix: str) -> dict[str, Any]:
        rows = await self._context.store.find(KEY_VALUES, {"key": beginning(prefix)})
        return {row.key.removeprefix(prefix): row.value for row in rows}

    async def _is_stored(self, id: str) -> bool:
        return await self._context.store.get(FLOW_EVENTS, line_id(id)) is not None


def _page_key(seed: str, line: int) -> str:
    return f"{_PAGE_KEY}{seed}:{line // _PAGE_LINES}"


def _linked(chain: str, body: bytes) -> str:
    return blake2b(chain.encode() + body, digest_size=16).hexdigest()
