"""What an event with no id is known by in a file, so that reading the file again counts nothing twice."""

from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import InputError
from tokentrail.model.working import KeyValue
from tokentrail.record.context import Context
from tokentrail.service.event_ingest import line_id
from tokentrail.sources.events import parse_flow_event
from tokentrail.store.query import Upsert, beginning
from tokentrail.store.tables import FLOW_EVENTS, KEY_VALUES

_NOTE = "rejected-after:"
_MOST_MENDED_IN_A_ROW = 100


class _Position(Struct):
    chain: str = ""
    """A hash of the lines so far that had no id and were not rejected."""
    rejected: int = 0
    """Lines since the chain last grew."""
    hole: str = ""
    """The chain at the last point where an earlier reading rejected lines."""
    reach: int = 0
    """Within so many lines, the one that followed those may come again."""


class Places:
    """A line is known by the chain up to it. After mended lines, the chain goes on as it did without them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._position = _Position()
        self._holes: dict[str, int] | None = None

    async def of(self, bodies: list[bytes]) -> list[str | None]:
        """For the next lines. After a store's fault it can be called with them again."""
        store = self._context.store
        if self._holes is None:
            notes = await store.find(KEY_VALUES, {"key": beginning(_NOTE)})
            self._holes = {note.key.removeprefix(_NOTE): note.value for note in notes}
        at = replace(self._position)
        holes: dict[str, int] = {}
        places: list[str | None] = []
        for body in bodies:
            try:
                named = parse_flow_event(body, self._context.settings.event_fields).event_id
            except InputError:
                at.rejected += 1
                if self._holes.get(at.chain, 0) < at.rejected <= _MOST_MENDED_IN_A_ROW:
                    holes[at.chain] = at.rejected
                places.append(None)
            else:
                places.append(None if named else await self._advance(at, body, self._holes.get(at.chain, 0)))
        await store.write(
            [Upsert(KEY_VALUES, KeyValue(key=_NOTE + each, value=count)) for each, count in holes.items()]
        )
        self._position = at
        return places

    async def _advance(self, at: _Position, body: bytes, once_rejected: int) -> str:
        before = at.chain
        place = at.chain = _linked(before, body)
        if at.reach and not await self._is_stored(place) and await self._is_stored(_linked(at.hole, body)):
            at.chain = _linked(at.hole, body)
            # A mended line that equals the one after it has been taken for that one.
            place = f"{before}:{at.reach}" if at.chain == before else at.chain
        at.reach = max(at.reach - 1, 0)
        if once_rejected > at.rejected:
            at.hole, at.reach = before, once_rejected - at.rejected
        at.rejected = 0
        return place

    async def _is_stored(self, place: str) -> bool:
        return await self._context.store.get(FLOW_EVENTS, line_id(place)) is not None


def _linked(chain: str, body: bytes) -> str:
    return blake2b(chain.encode() + body, digest_size=16).hexdigest()
