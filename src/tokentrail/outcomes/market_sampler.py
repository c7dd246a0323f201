"""Reads the market of each token at fixed ages, and of graduates more often, from Jupiter."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tokentrail.model.errors import ReadError
from tokentrail.model.outcomes import OutcomeHistory, next_reading
from tokentrail.model.times import EPOCH, from_ms, to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.model.working_state import KeyValue
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.recording.context import Context
from tokentrail.recording.ingest import ingest
from tokentrail.recording.outcome_writes import update_histories, with_outcome_of
from tokentrail.sources.jupiter import BULK_SHARE, Jupiter
from tokentrail.store.query import Range, Upsert
from tokentrail.store.tables import KEY_VALUES, OUTCOMES, TOKENS

_LOCK = "outcomes"
_CURSOR = "outcomes:scheduled"
_PRIORITY = RequestPriority(rate_share=BULK_SHARE, budget_share=0, max_wait=0)
_LONGEST_WAIT_FOR_A_BATCH = timedelta(seconds=60)
_COMMIT_LAG = timedelta(seconds=60)
"""A token may be stored this long after its `recorded_at`."""
_SCHEDULED_AT_ONCE = 1000
_IDLE_SECONDS = 5
_OUTAGE_SECONDS = 30


class MarketSampler:
    def __init__(self, context: Context, jupiter: Jupiter) -> None:
        self._context = context
        self._jupiter = jupiter

    async def run_due(self) -> float:
        """At most one call. Returns the seconds until it is worth looking again."""
        async with self._context.locks.hold(_LOCK) as won:
            if not won:
                return _IDLE_SECONDS
            has_more = await self._schedule_new_tokens()
            try:
                has_more |= await self._read_batch()
            except ReadError as failure:
                # The tokens stay due, and the client has told the provider's health.
                return failure.retry_after or _OUTAGE_SECONDS
        return 0.05 if has_more else _IDLE_SECONDS

    async def _schedule_new_tokens(self) -> bool:
        """Follows the tokens in the order of recording, so that storing a launch costs no more for it."""
        store, now = self._context.store, self._context.clock()
        saved = await store.get(KEY_VALUES, _CURSOR)
        # A cursor in the future was left by a clock that ran ahead.
        since = from_ms(saved.value) if saved and saved.value <= to_ms(now) else EPOCH
        later = {"recorded_at": Range(gt=since)}
        times = await store.values(TOKENS, ["recorded_at"], later, ["recorded_at"], _SCHEDULED_AT_ONCE)
        if not times:
            return False
        until: datetime = times[-1][0]
        if until > now - _COMMIT_LAG:
            until = max(until, now)
        rows = await store.values(
            TOKENS, ["mint", "launched_at", "recorded_at"], {"recorded_at": Range(gt=since, le=until)}
        )
        tokens = {mint: (launched_at, recorded_at) for mint, launched_at, recorded_at in rows}

        def scheduled(history: OutcomeHistory) -> OutcomeHistory:
            launched_at, recorded_at = tokens[history.mint]
            if history.asked_at:
                return history
            return replace(history, due_at=next_reading(history, launched_at) or recorded_at)

        await update_histories(store, tokens.keys(), scheduled)
        cursor = max(since, min(until, now - _COMMIT_LAG))
        if cursor > since:
            await store.write([Upsert(KEY_VALUES, KeyValue(key=_CURSOR, value=to_ms(cursor)))])
        return cursor == until and len(times) == _SCHEDULED_AT_ONCE

    async def _read_batch(self) -> bool:
        """The latest due go first: they can still be read on time, and a backlog cannot."""
        context, size = self._context, self._jupiter.batch_size
        now = context.clock()
        due = await context.store.values(
            OUTCOMES, ["mint", "due_at"], {"due_at": Range(le=now)}, ["-due_at"], size
        )
        if not due or (len(due) < size and now - due[-1][1] < _LONGEST_WAIT_FOR_A_BATCH):
            return False
        mints = [mint for mint, _ in due]
        tokens = await context.store.get_many(TOKENS, mints)
        request_priority.set(_PRIORITY)
        found = await self._jupiter.read_batch(list(tokens)) if tokens else {}

        def asked(history: OutcomeHistory) -> OutcomeHistory:
            if (token := tokens.get(history.mint)) is None:
                return replace(history, due_at=None)  # A graduate whose launch is not stored, so far.
            launched_at = token.launched_at
            if seen := found.get(history.mint):
                history = with_outcome_of(history, seen, context.clock())
                launched_at = launched_at or seen.created_at
            history = replace(history, asked_at=now)
            return replace(history, due_at=next_reading(history, launched_at))

        await update_histories(context.store, mints, asked)
        lacking = [found[mint] for mint, token in tokens.items() if mint in found and not token.dev_seen_at]
        await ingest(context, [_launch_facts(seen) for seen in lacking], Priority.BACKFILL)
        return len(due) == size


def _launch_facts(seen: TokenInput) -> TokenInput:
    """The reply also dates the launch, and counts the creator's other tokens."""
    return TokenInput(
        mint=seen.mint,
        source=seen.source,
        creator=seen.creator,
        created_at=seen.created_at,
        first_pool_at=seen.first_pool_at,
        read_at=seen.seen_at,
        dev_mints=seen.dev_mints,
        dev_migrations=seen.dev_migrations,
    )
