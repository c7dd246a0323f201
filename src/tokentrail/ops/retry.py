"""The retry batch."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tokentrail.concurrency.pool import for_each
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import StoreError, UsageError
from tokentrail.model.retries import MIN_INTERVAL, Scope
from tokentrail.model.status import RETRIED, Status
from tokentrail.model.times import EPOCH
from tokentrail.recording.recorder import Recorder
from tokentrail.store.query import OneOf, Range
from tokentrail.store.tables import ENTRIES

MOST_WHILE_PAID = 50
_WIDTH = 16
log = logging.getLogger(__name__)


class RetryRequest(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    reopen: list[Status] = []
    """The statuses to retry, in place of `pending`, `error`, `blocked` and `skipped_paid`."""
    token_addresses: list[str] = []
    """Retry only the links of these mints."""
    min_interval_minutes: Annotated[float, Meta(ge=0, le=525_600)] = MIN_INTERVAL / timedelta(minutes=1)
    """Skip the tokens whose links were all tried within this many minutes."""
    limit: Annotated[int, Meta(ge=1, le=10_000_000)] = 10
    """The most tokens to retry. It is cut to 50 while paid providers are on."""
    deadline_seconds: Annotated[float, Meta(gt=0, le=604_800)] | None = None
    """No token is started after this many seconds."""


class RetryOutcome(Struct, kw_only=True, rename="camel"):
    """The counters count tokens."""

    candidate_tokens: int = 0
    skipped_by_interval: int = 0
    processed: int = 0
    locked_out: int = 0
    failed: int = 0
    remaining: int = 0
    stopped_by: Literal["limit", "deadline", "another_batch"] | None = None


async def retry(recorder: Recorder, request: RetryRequest, *, count_all: bool = True) -> RetryOutcome:
    """Without `count_all` it looks no further than the limit needs, and its counters are lower bounds."""
    scope = _scope(request)
    limit = min(request.limit, MOST_WHILE_PAID) if recorder.context.settings.enable_paid else request.limit
    deadline = time.monotonic() + (request.deadline_seconds or float("inf"))
    async with recorder.context.locks.hold("batch:retry") as won:
        if not won:
            return RetryOutcome(stopped_by="another_batch")
        candidates, eligible = await _candidates(recorder, request, scope, None if count_all else limit)
        outcome = RetryOutcome(candidate_tokens=candidates, skipped_by_interval=candidates - len(eligible))

        def in_time() -> Iterator[str]:
            for mint in eligible[:limit]:
                if time.monotonic() >= deadline:
                    outcome.stopped_by = "deadline"
                    return
                yield mint

        await for_each(in_time(), lambda mint: _retry_token(recorder, mint, scope, outcome), _WIDTH)
        outcome.remaining = len(eligible) - outcome.processed - outcome.locked_out - outcome.failed
        if outcome.remaining and not outcome.stopped_by:
            outcome.stopped_by = "limit"
        return outcome


def _scope(request: RetryRequest) -> Scope:
    if Status.OK in request.reopen:
        raise UsageError("an entry that is ok is never reopened: the refresh follows it")
    if wrong := next((mint for mint in request.token_addresses if not is_mint(mint)), None):
        raise UsageError(f"{wrong[:60]!r} is not a mint")
    return Scope(
        statuses=frozenset(request.reopen) or RETRIED,
        min_interval=timedelta(minutes=request.min_interval_minutes),
    )


async def _candidates(
    recorder: Recorder, request: RetryRequest, scope: Scope, most: int | None
) -> tuple[int, list[str]]:
    """How many tokens have an entry in scope, and those not in backoff, the longest untried first."""
    now = recorder.context.clock()
    common: dict[str, Any] = {"mint": OneOf(request.token_addresses)} if request.token_addresses else {}
    if most:
        common["last_attempt_at"] = Range(le=now - scope.min_interval, or_null=True)
    candidates: set[str] = set()
    eligible: dict[str, datetime] = {}
    for where in _filters(recorder, scope):
        rows = await recorder.context.store.values(
            ENTRIES, ["mint", "last_attempt_at"], common | where, limit=most
        )
        for mint, last_attempt_at in rows:
            candidates.add(mint)
            if scope.rested(last_attempt_at, now):
                eligible[mint] = min(last_attempt_at or EPOCH, eligible.get(mint, now))
    return len(candidates), sorted(eligible, key=eligible.__getitem__)


def _filters(recorder: Recorder, scope: Scope) -> Iterator[dict[str, Any]]:
    yield from ({"status": status} for status in sorted(scope.statuses - {Status.SKIPPED_PAID}))
    if Status.SKIPPED_PAID in scope.statuses and recorder.reader:
        for platform, source_types in recorder.reader.payable().items():
            yield {"status": Status.SKIPPED_PAID, "platform": platform, "source_type": OneOf(source_types)}


async def _retry_token(recorder: Recorder, mint: str, scope: Scope, outcome: RetryOutcome) -> None:
    try:
        done = await recorder.pending(mint, scope)
    except StoreError as fault:
        outcome.failed += 1
        log.error("retry of %s failed: %s", mint, fault)
        return
    if done.state == "locked_out":
        outcome.locked_out += 1
        return
    outcome.processed += 1
    due = sum(entry.status in scope.statuses for entry in done.untried) + len(done.tried)
    converged = not any(entry.status in RETRIED for entry in done.entries)
    log.info(
        "retry %s: due=%d processed=%d backed_off=%d converged=%s",
        *(mint, due, len(done.tried), due - len(done.tried), converged),
    )
