"""One run of `record`: every token is stored first, then links are read, then images."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.concurrency.pool import for_each
from tokentrail.concurrency.scheduler import Queue, run_until_put_off
from tokentrail.disk import require_room
from tokentrail.model.errors import DeferredError, InputError, ReadError, ThrottledError
from tokentrail.model.progress import Progress
from tokentrail.model.retries import ON_RECORD, Scope
from tokentrail.model.status import Status
from tokentrail.model.token_input import BadRow, FileLayout, TokenInput, UnresolvedRow
from tokentrail.model.tokens import Entry, Priority
from tokentrail.query.pasted_text import PoolLookup, resolve
from tokentrail.recording.context import LOCK_WAIT_SECONDS
from tokentrail.recording.images import Images
from tokentrail.recording.ingest import ingest
from tokentrail.recording.outcome_writes import record_outcomes
from tokentrail.recording.pending_lookups import UNKNOWN_MINT, describes_token, needs_lookup
from tokentrail.recording.recorder import Pass, Recorder
from tokentrail.recording.replay_order import ReplayOrder
from tokentrail.store.query import Delete
from tokentrail.store.tables import PENDING_LOOKUPS

T = TypeVar("T")
_CHUNK = 1000
_LARGEST_CHUNK = 20_000
"""A commit writes each page that it touches. The larger the store, the fewer rows of a small chunk share one."""
_LONGEST_WAIT_SECONDS = 120
"""Limit: the seconds that `record` waits for a rate limit at a time. Links behind a longer wait stay
`pending` for the next run.

A rate limit that asks for more, such as GitHub's hourly one, leaves its entries to a later run.
"""
_MAX_WAITS_WITHOUT_PROGRESS = 5
_QUEUE_WIDTH = 16
_MAX_EXAMPLES = 100
_OFFLINE = "its launch metadata is not read yet: recorded offline"
_NO_ENTRY = Scope(statuses=frozenset())


class Summary(Struct):
    tokens: int = 0
    """Distinct tokens that are now stored."""
    new: int = 0
    entries: dict[str, dict[str, int]] = {}
    """Those tokens' entries by platform and status."""
    rejected: int = 0
    bad_rows: list[BadRow] = []
    """The first hundred."""
    waiting: dict[str, str] = {}
    """Mints whose links are not known yet, and why. They stay in the store to be tried again."""
    unread_metadata: int = 0
    """Recorded tokens whose launch metadata is unread, so that they may have more links."""
    unread: int = 0
    """Entries that were tried with no attempt spent: an outage, a long wait, a gap in a replay."""
    outages: dict[str, int] = {}
    """Those by reason, for the hundred commonest."""
    layout: FileLayout | None = None
    """How the file was understood, where there was one."""

    def reject(self, row: BadRow) -> None:
        self.rejected += 1
        if len(self.bad_rows) < _MAX_EXAMPLES:
            self.bad_rows.append(BadRow(row.where, row.reason))


class Backfill:
    def __init__(
        self,
        recorder: Recorder,
        images: Images | None,
        progress: Progress | None = None,
        look_up: PoolLookup | None = None,
    ) -> None:
        self._pool_lookup = look_up
        self._unresolved: list[UnresolvedRow] = []
        self._recorder = recorder
        self._context = recorder.context
        self._images = images
        self._progress = progress or (lambda stage, done, total: None)
        self._summary = Summary()
        self._states: dict[str, tuple[tuple[str, Status, str | None], ...]] = {}
        self._shared_states: dict[object, tuple[tuple[str, Status, str | None], ...]] = {}
        self._to_read: dict[str, TokenInput | None] = {}
        """What to look up, or None for a token that is stored."""
        self._replay_order = ReplayOrder() if self._context.settings.replay else None
        self._put_off: dict[str, dict[str, datetime]] = defaultdict(dict)
        self._with_image: dict[str, None] = {}
        self._done = 0
        self._began_at = self._context.clock()

    async def run(self, rows: Iterable[TokenInput | BadRow]) -> Summary:
        token_inputs = self._good(rows)
        while True:
            chunk: list[TokenInput] = []
            size = min(max(len(self._states) // 3, _CHUNK), _LARGEST_CHUNK)
            try:
                chunk.extend(islice(token_inputs, size))
            finally:
                # Also when the file turns out to be cut short: the rows before the fault are not lost.
                await self._store(chunk)
            if len(chunk) < size:
                break
        await self._add_resolved(self._unresolved, self._resolve_row)
        await self._read_stored()
        self._to_read, self._replay_order = {}, self._replay_order and ReplayOrder()
        await self._add_resolved(list(self._summary.waiting), self._resolve_waiting)
        if self._to_read:
            await self._read_stored()
        if self._images and self._with_image and await self._images.within_budget():
            self._done = 0
            await for_each(self._with_image, partial(self._fingerprint, self._images), _QUEUE_WIDTH)
        return self._summed()

    async def _read_stored(self) -> None:
        width = self._context.settings.concurrency
        if self._replay_order:
            token_inputs = list(filter(None, self._to_read.values()))
            await for_each(token_inputs, partial(self._place, self._replay_order), width)
            await self._replay_order.run(self._read, width)
        else:
            await for_each(self._to_read, self._read, width)
            if self._recorder.reader:
                await for_each(list(self._put_off), self._drain, len(self._put_off))

    async def _add_resolved(self, items: list[T], mint_of: Callable[[T], Awaitable[str | None]]) -> None:
        async def add(item: T) -> None:
            if (mint := await mint_of(item)) and mint not in self._states:
                self._to_read.setdefault(mint, TokenInput(mint=mint, source="lookup"))

        await for_each(items, add, _QUEUE_WIDTH)

    async def _resolve_row(self, row: UnresolvedRow) -> str | None:
        for _ in range(_MAX_WAITS_WITHOUT_PROGRESS):
            try:
                return await resolve(self._context.store, row.text, self._pool_lookup)
            except (InputError, ReadError) as fault:
                reason, wait = str(fault), _short_wait(fault)
            if wait is None:
                break
            await asyncio.sleep(wait)
        self._summary.reject(BadRow(row.where, reason))
        return None

    async def _resolve_waiting(self, address: str) -> str | None:
        """Pools and mints look alike, so an address that no source knows as a mint is tried as a pool."""
        store, unknown = self._context.store, self._summary.waiting[address] == UNKNOWN_MINT
        try:
            mint = await resolve(store, address, self._pool_lookup if unknown else None)
        except InputError:
            return None
        if mint == address:
            return None
        del self._summary.waiting[address]
        await store.write([Delete(PENDING_LOOKUPS, {"mint": address})])
        return mint

    def _good(self, rows: Iterable[TokenInput | BadRow]) -> Iterator[TokenInput]:
        for row in rows:
            if isinstance(row, TokenInput):
                yield row
            elif isinstance(row, UnresolvedRow):
                self._unresolved.append(row)
            else:
                self._summary.reject(row)

    async def _store(self, token_inputs: list[TokenInput]) -> None:
        require_room(await self._context.store.disk_space())
        described = []
        for token_input in token_inputs:
            if not describes_token(token_input):
                self._to_read[token_input.mint] = token_input
            elif token_input.mint in self._states and not token_input.seen_at:
                # A file may give each link a row. Its later rows are no later sight of the token.
                described.append(replace(token_input, read_at=self._began_at))
            else:
                described.append(token_input)
        bare = (each for each in token_inputs if not describes_token(each))
        await record_outcomes(self._context.store, bare, self._context.clock())
        for each in await ingest(self._context, described, Priority.BACKFILL):
            mint = each.token.mint
            self._summary.new += each.new
            if each.token.recorded:
                self._note(mint, each.entries)
            if needs_lookup(each.token) and self._recorder.reader:
                self._to_read[mint] = TokenInput(mint=mint, source=each.token.source)
                continue
            if needs_lookup(each.token):
                self._note_lookup(mint, _OFFLINE, recorded=each.token.recorded)
            if self._recorder.has_work(each.entries, ON_RECORD, new=each.new):
                self._to_read[mint] = None
                if self._replay_order:
                    self._replay_order.add(mint, each.entries)
            if self._images and each.token.image_due_at:
                self._with_image[mint] = None
        self._progress("Storing", len(self._states), None)

    async def _place(self, order: ReplayOrder, token_input: TokenInput) -> None:
        """Only its lookup tells when a mint launched."""
        done = await self._look_up(token_input, _NO_ENTRY)
        self._take(token_input.mint, done)
        if done.state == "idle":
            self._to_read[token_input.mint] = None
            order.add(token_input.mint, done.entries)
        else:
            del self._to_read[token_input.mint]

    async def _read(self, mint: str) -> list[Entry]:
        if token_input := self._to_read.get(mint):
            done = await self._look_up(token_input, ON_RECORD)
        else:
            done = await self._recorder.pending(mint, ON_RECORD, LOCK_WAIT_SECONDS)
        self._take(mint, done)
        self._done += 1
        if not self._done % _CHUNK:
            require_room(await self._context.store.disk_space())
        self._progress("Reading", self._done, max(self._done, len(self._to_read)))
        return done.entries

    async def _look_up(self, token_input: TokenInput, scope: Scope) -> Pass:
        for _ in range(_MAX_WAITS_WITHOUT_PROGRESS):
            done = await self._recorder.fresh(token_input, Priority.BACKFILL, scope, LOCK_WAIT_SECONDS)
            if (wait := _short_wait(done.failure)) is None:
                break
            self._take(token_input.mint, done)
            await asyncio.sleep(wait)
            done = replace(done, new=False)
        if done.state == "locked_out":
            self._summary.waiting[token_input.mint] = "another worker holds this token"
            return done
        if done.state == "waiting" or done.failure:
            self._note_lookup(
                token_input.mint, str(done.failure or UNKNOWN_MINT), recorded=done.state != "waiting"
            )
        if self._images and done.state != "waiting":
            self._with_image[token_input.mint] = None
        return done

    def _note_lookup(self, mint: str, reason: str, *, recorded: bool) -> None:
        if recorded:
            self._summary.unread_metadata += 1
        else:
            self._summary.waiting[mint] = reason

    def _take(self, mint: str, done: Pass) -> None:
        if done.state not in ("processed", "idle"):
            return
        self._summary.new += done.new
        self._note(mint, done.entries)
        for entry in done.entries:
            if entry.status is Status.PENDING and entry.platform and entry.due_at:
                self._put_off[entry.platform][mint] = entry.due_at

    async def _drain(self, platform: str) -> None:
        """Reads what our own rate limit put off. A queue waits as one, and holds no lock while it does."""
        due, fruitless = self._put_off[platform], 0
        scope = replace(ON_RECORD, statuses=frozenset({Status.PENDING}), platform=platform)

        def wait_for(mint: str) -> float:
            return (due[mint] - self._context.clock()).total_seconds()

        async def read(mint: str) -> float | None:
            del due[mint]
            self._take(mint, await self._recorder.pending(mint, scope, LOCK_WAIT_SECONDS))
            return wait_for(mint) if mint in due else None

        while due and fruitless < _MAX_WAITS_WITHOUT_PROGRESS:
            mints = sorted(due, key=due.__getitem__)
            self._progress(f"Waiting for the rate limit of {platform}: {len(mints)} tokens left", 0, None)
            if (wait := wait_for(mints[0])) > _LONGEST_WAIT_SECONDS:
                return
            await asyncio.sleep(wait)
            await run_until_put_off(Queue(_QUEUE_WIDTH), mints, read)
            fruitless = fruitless + 1 if len(due) >= len(mints) and wait > 0 else 0

    async def _fingerprint(self, images: Images, mint: str) -> None:
        await images.fingerprint(mint)
        self._done += 1
        self._progress("Fingerprinting images", self._done, len(self._with_image))

    def _note(self, mint: str, entries: list[Entry]) -> None:
        state = tuple((entry.platform or "none", entry.status, _outage(entry)) for entry in entries)
        # Few distinct states exist, so a million tokens share them.
        self._states[mint] = self._shared_states.setdefault(state, state)

    def _summed(self) -> Summary:
        entries: dict[str, Counter[str]] = defaultdict(Counter)
        outages: Counter[str] = Counter()
        for state, tokens in Counter(self._states.values()).items():
            for platform, status, outage in state:
                entries[platform][status.value] += tokens
                if outage:
                    outages[outage] += tokens
        return replace(
            self._summary,
            tokens=len(self._states),
            entries={platform: dict(counts) for platform, counts in sorted(entries.items())},
            unread=outages.total(),
            outages=dict(outages.most_common(_MAX_EXAMPLES)),
        )


def _short_wait(fault: Exception | None) -> float | None:
    wait = fault.retry_after if isinstance(fault, DeferredError | ThrottledError) else None
    return None if wait and wait > _LONGEST_WAIT_SECONDS else wait


def _outage(entry: Entry) -> str | None:
    return entry.reason if entry.status in (Status.ERROR, Status.PENDING) and not entry.attempts else None
