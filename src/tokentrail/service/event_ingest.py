"""The door for launches and `token.flow` events. A call returns once nothing of it can be lost."""

from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from uuid import uuid4

from msgspec.structs import replace

from tokentrail.model.history import FlowEvent
from tokentrail.model.retries import ON_EVENT
from tokentrail.model.token_input import Seed
from tokentrail.model.tokens import Entry, Priority
from tokentrail.model.working import Waiting
from tokentrail.record.context import Context
from tokentrail.record.ingest import admit, has_unread_metadata
from tokentrail.sources.events import parse_flow_event
from tokentrail.store.query import Ensure, Op, Put, Range
from tokentrail.store.tables import ENTRIES, FLOW_EVENTS, TOKENS, WAITING


class Intake:
    def __init__(
        self,
        context: Context,
        on_work: Callable[[Seed], None] = lambda seed: None,
        on_recorded: Callable[[str, list[Entry]], None] = lambda mint, entries: None,
    ) -> None:
        """`on_work` hears of each token with something to look up or read, `on_recorded` of each stored here."""
        self._context = context
        self._on_work = on_work
        self._on_recorded = on_recorded
        self.counts: Counter[str] = Counter()

    async def launch(self, seed: Seed) -> None:
        await self._take(seed, [], ask_again=False)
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
            ops: list[Op] = [Ensure(FLOW_EVENTS, event)]
        elif redelivered:
            ops = [] if await self._has_equal_body(event) else [Ensure(FLOW_EVENTS, event)]
        else:
            ops = [Ensure(FLOW_EVENTS, replace(event, id=f"{event.id}:{delivery or uuid4().hex}"))]
        await self._take(message.seed, ops, ask_again=True)
        self.counts["events"] += 1
        self.counts["incomplete_events"] += event.buy_usd is None or event.sell_usd is None

    async def _has_equal_body(self, event: FlowEvent) -> bool:
        beginning = Range(ge=f"{event.id}:", lt=f"{event.id};")
        return bool(await self._context.store.values(FLOW_EVENTS, ["id"], {"id": beginning}, limit=1))

    async def _take(self, seed: Seed, ops: list[Op], *, ask_again: bool) -> None:
        context, store = self._context, self._context.store
        token = None if seed.complete else await store.get(TOKENS, seed.mint)
        if token and has_unread_metadata(seed, token):
            token = None
        if seed.complete or (token and _adds_a_time(seed, token.launched_at, token.first_transfer_at)):
            (admitted,) = await admit(context, [seed], Priority.LAUNCH)
            entries = admitted.entries
            if admitted.new:
                self._on_recorded(seed.mint, entries)
        elif token:
            entries = await store.find(ENTRIES, {"mint": seed.mint})
        else:
            await store.write([*await self._wait_ops(seed, ask_again), *ops])
            self._on_work(seed)
            return
        now = context.clock()
        if any(ON_EVENT.admits(entry, now) for entry in entries):
            self._on_work(seed)
        await store.write(ops)

    async def _wait_ops(self, seed: Seed, ask_again: bool) -> list[Op]:
        now = self._context.clock()
        waiting = await self._context.store.get(WAITING, seed.mint)
        if waiting is None:
            row = Waiting(mint=seed.mint, hint=seed, priority=Priority.LAUNCH, due_at=now, recorded_at=now)
            return [Ensure(WAITING, row)]
        # A second feed may bring the metadata's address or the creation time.
        learned = {name: new for name in seed.__struct_fields__ if (new := getattr(seed, name))}
        hint = replace(
            waiting.hint, **{name: new for name, new in learned.items() if not getattr(waiting.hint, name)}
        )
        ahead = waiting.due_at > now or waiting.priority is not Priority.LAUNCH
        if hint == waiting.hint and not (ask_again and ahead):
            return []
        # Its timer starts over, or a run of events would use it up within a minute.
        again = replace(waiting, hint=hint, priority=Priority.LAUNCH, due_at=now, tries=0, asked=False)
        return [Put(WAITING, again)]


def line_id(place: str) -> str:
    return f"line:{place}"


def _adds_a_time(seed: Seed, launched_at: object, first_transfer_at: object) -> bool:
    if seed.first_transfer_at and not first_transfer_at:
        return True
    return not launched_at and bool(seed.created_at or seed.seen_at)
