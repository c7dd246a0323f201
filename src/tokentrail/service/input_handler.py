"""The handler of launches and `token.flow` events. A call returns once nothing of it can be lost."""

from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from uuid import uuid4

from msgspec.structs import replace

from tokentrail.model.history import FlowEvent
from tokentrail.model.retries import ON_EVENT
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority
from tokentrail.recording.context import Context
from tokentrail.recording.ingest import ingest
from tokentrail.recording.pending_lookups import describes_token, queued
from tokentrail.sources.flow_events import parse_flow_event
from tokentrail.store.query import InsertIfAbsent, Op, Range, Upsert
from tokentrail.store.tables import FLOW_EVENTS, PENDING_LOOKUPS, TOKENS


class InputHandler:
    def __init__(
        self,
        context: Context,
        on_work: Callable[[TokenInput], None] = lambda token_input: None,
        on_recorded: Callable[[str, list[Entry]], None] = lambda mint, entries: None,
    ) -> None:
        """`on_work` hears of each token with something to look up or read, `on_recorded` of each stored here."""
        self._context = context
        self._on_work = on_work
        self._on_recorded = on_recorded
        self.counts: Counter[str] = Counter()

    async def launch(self, token_input: TokenInput) -> None:
        await self._take(token_input, [], ask_again=False)
        self.counts["launches"] += 1

    async def event(
        self,
        body: bytes,
        message_id: str | None = None,
        redelivered: bool = False,
        *,
        place: str | None = None,
        delivery: str | None = None,
    ) -> None:
        """Raises InputError if it is malformed.

        Of events with no id, `place` tells apart a file's lines, and `delivery` a broker's messages.
        """
        message = parse_flow_event(body, self._context.settings.event_fields)
        named = f"event:{message.event_id}" if message.event_id else message_id and f"message:{message_id}"
        event = FlowEvent(
            id=named or (line_id(place) if place else f"body:{blake2b(body, digest_size=16).hexdigest()}"),
            mint=message.mint,
            recorded_at=self._context.clock(),
            buy_usd=message.buy_usd,
            sell_usd=message.sell_usd,
            approximate=not named,
        )
        if named or place:
            ops: list[Op] = [InsertIfAbsent(FLOW_EVENTS, event)]
        elif redelivered:
            ops = [] if await self._has_equal_body(event) else [InsertIfAbsent(FLOW_EVENTS, event)]
        else:
            ops = [InsertIfAbsent(FLOW_EVENTS, replace(event, id=f"{event.id}:{delivery or uuid4().hex}"))]
        await self._take(message.token_input, ops, ask_again=True)
        self.counts["events"] += 1
        self.counts["incomplete_events"] += event.buy_usd is None or event.sell_usd is None

    async def _has_equal_body(self, event: FlowEvent) -> bool:
        beginning = Range(ge=f"{event.id}:", lt=f"{event.id};")
        return bool(await self._context.store.values(FLOW_EVENTS, ["id"], {"id": beginning}, limit=1))

    async def _take(self, token_input: TokenInput, ops: list[Op], *, ask_again: bool) -> None:
        context, store = self._context, self._context.store
        mint, now = token_input.mint, context.clock()
        if describes_token(token_input) or await store.get(TOKENS, mint):
            (ingested,) = await ingest(context, [token_input], Priority.LAUNCH, ask_again=ask_again)
            if ingested.new:
                self._on_recorded(mint, ingested.entries)
            has_work = ingested.queued or any(
                ON_EVENT.admits(entry, context.clock()) for entry in ingested.entries
            )
        else:
            pending = await store.get(PENDING_LOOKUPS, mint)
            row = queued(pending, token_input, Priority.LAUNCH, now, ask_again=ask_again)
            ops, has_work = ops if row is pending else [Upsert(PENDING_LOOKUPS, row), *ops], True
        if ops:
            await store.write(ops)
        if has_work:
            self._on_work(token_input)


def line_id(place: str) -> str:
    return f"line:{place}"
