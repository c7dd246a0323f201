"""The door for launches and `token.flow` events. A call returns once nothing of it can be lost."""

from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from uuid import uuid4

from msgspec.structs import replace

from tokentrail.model.history import FlowEvent
from tokentrail.model.retries import ON_EVENT
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Entry, Priority
from tokentrail.model.working import PendingLookup
from tokentrail.record.context import Context
from tokentrail.record.ingest import has_unread_metadata, ingest
from tokentrail.sources.events import parse_flow_event
from tokentrail.store.query import InsertIfAbsent, Op, Range, Upsert
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, PENDING_LOOKUPS, TOKENS


class EventIngest:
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
        token = None if token_input.complete else await store.get(TOKENS, token_input.mint)
        if token and has_unread_metadata(token_input, token):
            token = None
        if token_input.complete or (
            token and _adds_a_time(token_input, token.launched_at, token.first_transfer_at)
        ):
            (ingested,) = await ingest(context, [token_input], Priority.LAUNCH)
            entries = ingested.entries
            if ingested.new:
                self._on_recorded(token_input.mint, entries)
        elif token:
            entries = await store.find(ENTRIES, {"mint": token_input.mint})
        else:
            await store.write([*await self._wait_ops(token_input, ask_again), *ops])
            self._on_work(token_input)
            return
        now = context.clock()
        if any(ON_EVENT.admits(entry, now) for entry in entries):
            self._on_work(token_input)
        await store.write(ops)

    async def _wait_ops(self, token_input: TokenInput, ask_again: bool) -> list[Op]:
        now = self._context.clock()
        waiting = await self._context.store.get(PENDING_LOOKUPS, token_input.mint)
        if waiting is None:
            row = PendingLookup(
                mint=token_input.mint, hint=token_input, priority=Priority.LAUNCH, due_at=now, recorded_at=now
            )
            return [InsertIfAbsent(PENDING_LOOKUPS, row)]
        # A second feed may bring the metadata's address or the creation time.
        learned = {name: new for name in token_input.__struct_fields__ if (new := getattr(token_input, name))}
        hint = replace(
            waiting.hint, **{name: new for name, new in learned.items() if not getattr(waiting.hint, name)}
        )
        ahead = waiting.due_at > now or waiting.priority is not Priority.LAUNCH
        if hint == waiting.hint and not (ask_again and ahead):
            return []
        # Its timer starts over, or a run of events would use it up within a minute.
        again = replace(waiting, hint=hint, priority=Priority.LAUNCH, due_at=now, tries=0, asked=False)
        return [Upsert(PENDING_LOOKUPS, again)]


def line_id(place: str) -> str:
    return f"line:{place}"


def _adds_a_time(token_input: TokenInput, launched_at: object, first_transfer_at: object) -> bool:
    if token_input.first_transfer_at and not first_transfer_at:
        return True
    return not launched_at and bool(token_input.created_at or token_input.seen_at)
