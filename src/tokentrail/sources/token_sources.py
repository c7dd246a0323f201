"""Looks a mint up: its launch metadata, and in indexes whatever that cannot give."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import (
    DeferredError,
    FaultError,
    InputError,
    NotArchivedError,
    NotFoundError,
    OutageError,
    ReadError,
    ThrottledError,
)
from tokentrail.model.launch import launch_time
from tokentrail.model.token_input import TokenInput
from tokentrail.net.priority import RequestPriority, request_priority
from tokentrail.sources.chain.rpc_history import RpcNode
from tokentrail.sources.dexscreener import DexScreener
from tokentrail.sources.ipfs import content_id
from tokentrail.sources.jupiter import Jupiter
from tokentrail.sources.mint_metadata import OnChain
from tokentrail.sources.solanatracker import SolanaTracker
from tokentrail.sources.source import Source
from tokentrail.sources.uri_metadata import MetadataFiles

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_UPLOAD_LAG = timedelta(minutes=10)
"""A launcher may publish the metadata after the token. For this long, its absence is not believed."""


class LookupResult(Struct, frozen=True):
    found: list[TokenInput]
    """What each source said, the launch metadata first. Empty when none knows the mint."""
    failure: ReadError | None = None
    """Why the metadata is unread, or the links unknown."""
    withheld: bool = False
    """The creator's own host failed to give the metadata of a token that has just launched."""


class TokenSources:
    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        self._http = http
        self._files = MetadataFiles(http)
        self._tracker = SolanaTracker(http)
        self.jupiter = Jupiter(http)
        self._onchain = OnChain(http)
        self._dexscreener = DexScreener(http)
        self.sources: tuple[Source, ...] = (self._tracker, self.jupiter, self._onchain, self._dexscreener)

    async def lookup(self, token_input: TokenInput) -> LookupResult:
        """With a `complete` input, only the metadata and a missing launch time are sought."""
        _require_mint(token_input.mint)
        search = _Search(token_input, self._http)
        max_wait = request_priority.get().max_wait
        if token_input.uri and not token_input.uri_changeable:
            await search.read_file(self._files, token_input)
        for index in (self._tracker, self.jupiter):
            if not (search.launched_at and search.links_known):
                await search.ask(index, max_wait=0)
        if not search.launched_at and (wait := search.wait_for(self.jupiter)) < math.inf:
            # No other source gives a launch time, and a token without one has no rank.
            return LookupResult([], DeferredError("waiting for our rate limit for jupiter", retry_after=wait))
        if not token_input.uri or token_input.uri_changeable:
            await search.ask(self._onchain, max_wait)
            if holder := next((each for each in (*reversed(search.answers), token_input) if each.uri), None):
                await search.read_file(self._files, holder)
        if not search.links_known:
            await search.ask(self._dexscreener, max_wait=0)
        # Only now, with nobody else left to ask, is an index's rate limit worth waiting for.
        for source in sorted((self._tracker, self.jupiter, self._dexscreener), key=search.wait_for):
            if not search.links_known and search.wait_for(source) <= max_wait:
                await search.ask(source, max_wait)
        return search.result()

    async def current_links(self, mint: str) -> TokenInput | None:
        """The token's profile as it stands now. None when it has none."""
        _require_mint(mint)
        found = await self._dexscreener.lookup(TokenInput(mint=mint, source=self._dexscreener.name))
        return found if found and found.complete else None

    def node(self, priority: RequestPriority) -> RpcNode:
        return RpcNode(self._http, priority)

    def launched_between(self, start: datetime, end: datetime) -> AsyncIterator[TokenInput]:
        """Oldest first. UsageError without a key."""
        return self._tracker.launched_between(start, end)


class _Search:
    """What one look-up has learned so far."""

    def __init__(self, token_input: TokenInput, http: Http) -> None:
        self._input = token_input
        self._http = http
        self.answers: list[TokenInput] = []
        self._failures: dict[str, ReadError] = {}
        self._file: TokenInput | None = None
        self._file_failure: ReadError | None = None
        self._withheld = False

    @property
    def launched_at(self) -> datetime | None:
        return min(
            filter(None, (launch_time(each)[0] for each in (self._input, *self.answers))), default=None
        )

    @property
    def links_known(self) -> bool:
        return any(each and each.complete for each in (self._input, self._file, *self.answers))

    async def ask(self, source: Source, max_wait: float) -> None:
        self._failures.pop(source.name, None)
        if source.service.needs_key and self._http.unusable(source.service):
            return
        token = request_priority.set(replace(request_priority.get(), max_wait=max_wait))
        try:
            if found := await source.lookup(self._input):
                # The time of a look-up must not pass for that of a launch.
                self.answers.append(
                    replace(found, seen_at=None, read_at=found.seen_at, complete=bool(found.links))
                )
        except ReadError as failure:
            # The run that made an archive may have had no key.
            if not (source.service.needs_key and isinstance(failure, NotArchivedError)):
                self._failures[source.name] = failure
        finally:
            request_priority.reset(token)

    async def read_file(self, files: MetadataFiles, holder: TokenInput) -> None:
        uri = holder.uri or ""
        try:
            file = await files.read(self._input.mint, uri)
        except ReadError as failure:
            self._file_failure, self._withheld = failure, _is_withheld(uri, failure)
        else:
            vouched = file.launch_links and not holder.uri_changeable
            self._file = replace(file, launch_links=vouched, withheld=self._input.withheld)

    def wait_for(self, source: Source) -> float:
        """The seconds until our own limit gives that source a permit, if that is what stopped it."""
        failure = self._failures.get(source.name)
        return (isinstance(failure, DeferredError) and failure.retry_after) or math.inf

    def result(self) -> LookupResult:
        launched_at = self.launched_at
        is_new = bool(launched_at and self._http.clock() - launched_at < _UPLOAD_LAG)
        found = sorted(self.answers, key=lambda each: not each.links)
        failure = self._file_failure
        if self._file:
            # What the file calls the token need not be its name on chain.
            for name in ("name", "symbol"):
                stated = (getattr(each, name) for each in (self._input, *self.answers, self._file))
                setattr(self._file, name, next(filter(None, stated), None))
            found.insert(0, self._file)
        elif failure is None and OnChain.name not in self._failures:
            on_chain = any(each.source == OnChain.name for each in found)
            if not (on_chain or found or self._input.complete or self._input.name):
                return LookupResult([], _joined(None, list(self._failures.values())))
            if on_chain or not is_new:
                found.append(TokenInput(mint=self._input.mint, source=OnChain.name, metadata="none"))
            else:
                failure = FaultError("the mint has no metadata yet")
        if is_new and isinstance(failure, NotFoundError):
            failure = FaultError(str(failure))
        outages = [] if self.links_known else list(self._failures.values())
        if not self._file and (outage := self._failures.get(OnChain.name)):
            outages.append(outage)
        for each in found:
            # A token has no links only if everyone who might have had them has answered.
            each.complete |= each.metadata == "none" and not outages
        return LookupResult(found, _joined(failure, outages), is_new and self._withheld)


def _is_withheld(uri: str, failure: ReadError) -> bool:
    """For a content id the failure is the gateways', but the URL's own host was asked after them."""
    if isinstance(failure, DeferredError | NotArchivedError):
        return False
    return failure.attempted or isinstance(failure, ThrottledError) or bool(content_id(uri))


def _joined(of_file: ReadError | None, outages: list[ReadError]) -> ReadError | None:
    """A source's failure is never the token's, so with one the look-up uses up no try."""
    failures = [*filter(None, [of_file]), *outages]
    met = [each for each in failures if not isinstance(each, NotArchivedError)]
    if not met:
        return NotArchivedError("the archive holds no answer about this token") if failures else None
    kind = DeferredError if all(isinstance(each, DeferredError) for each in met) else OutageError
    wait = min((each.retry_after for each in met if each.retry_after), default=None)
    reasons = "; ".join(dict.fromkeys(map(str, met)))
    if of_file and not outages:
        return type(of_file)(f"its launch metadata is unread: {reasons}", retry_after=wait)
    return kind(f"cannot look the token up: {reasons}", retry_after=wait)


def _require_mint(mint: str) -> None:
    """It goes into URLs, and one bad mint would spoil a whole batch."""
    if not is_mint(mint):
        raise InputError(f"{mint[:60]!r} is not a mint: it must be 32 bytes in base58")
