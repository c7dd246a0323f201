"""Looks a mint up in one token source after another, until its links are known."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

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
    UnsupportedError,
)
from tokentrail.model.token_input import TokenInput
from tokentrail.net.priority import request_priority
from tokentrail.sources.dexscreener import DexScreener
from tokentrail.sources.jupiter import Jupiter
from tokentrail.sources.metadata import MetadataFiles
from tokentrail.sources.onchain import OnChain
from tokentrail.sources.solanatracker import SolanaTracker
from tokentrail.sources.source import Source

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_FACTS = ("name", "symbol", "description", "image", "creator", "uri", "created_at", "first_transfer_at")
_UPLOAD_LAG = timedelta(minutes=10)
"""A launcher may publish the metadata file after the token. For this long, a 404 is not believed."""


class TokenSources:
    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        self._http = http
        self._files = MetadataFiles(http)
        self._tracker = SolanaTracker(http)
        self._jupiter = Jupiter(http)
        self._onchain = OnChain(http)
        self._dexscreener = DexScreener(http)
        self.sources: tuple[Source, ...] = (self._tracker, self._jupiter, self._onchain, self._dexscreener)

    async def lookup(self, hint: TokenInput) -> TokenInput | None:
        """The hint, filled in. None when no source knows the mint; a ReadError when its links cannot be told."""
        _require_mint(hint.mint)
        search = _Search(hint, self._http.clock())
        if hint.uri and await search.read_file(self._files, hint.uri):
            return search.result()
        usable = [source for source in self.sources if not self._http.unusable(source.service)]
        if await self._ask_each(search, usable, patience=0):
            return search.result()
        # Only now, with nobody else left to ask, is a rate limit worth waiting for: the shortest first.
        patience = request_priority.get().patience
        due = sorted(
            (source for source in usable if search.wait_for(source) <= patience), key=search.wait_for
        )
        if await self._ask_each(search, due, patience):
            return search.result()
        return search.result_without_links()

    async def current_links(self, mint: str) -> TokenInput | None:
        """The token's profile as it stands now. None when it has none."""
        _require_mint(mint)
        found = await self._dexscreener.lookup(TokenInput(mint=mint, source=self._dexscreener.name))
        return found if found and found.complete else None

    def launched_between(self, start: datetime, end: datetime) -> AsyncIterator[TokenInput]:
        """Oldest first. A seed that is not `complete` still needs a lookup. UsageError without a key."""
        return self._tracker.launched_between(start, end)

    async def _ask(self, search: _Search, source: Source, patience: float) -> TokenInput | None:
        found = await search.ask(source, patience)
        if source is self._jupiter and search.undated and (wait := search.wait_for(source)) < math.inf:
            # No later source gives a launch time, and a token without one has no rank.
            raise DeferredError("waiting for our rate limit for jupiter", retry_after=wait)
        return found

    async def _settles(self, search: _Search, source: Source, found: TokenInput) -> bool:
        wants_file = source is self._onchain or not found.links
        if found.uri and wants_file and await search.read_file(self._files, found.uri):
            return True
        if found.links:
            search.settle(found)
        return bool(found.links)

    async def _ask_each(self, search: _Search, sources: list[Source], patience: float) -> bool:
        for source in sources:
            found = await self._ask(search, source, patience)
            if found is None or not await self._settles(search, source, found):
                continue
            if source is self._tracker and search.undated and not self._http.unusable(self._jupiter.service):
                await self._ask(search, self._jupiter, patience)
            return True
        return False


class _Search:
    """What one lookup has learned so far."""

    def __init__(self, hint: TokenInput, now: datetime) -> None:
        self._hint = hint
        self._now = now
        self._answers: list[TokenInput] = []
        self._settled: TokenInput | None = None
        self._failures: dict[str, ReadError] = {}
        self._file_failures: dict[str, ReadError] = {}

    @property
    def undated(self) -> bool:
        known = (self._hint, *self._answers)
        return not (self._hint.seen_at or any(each.created_at or each.first_transfer_at for each in known))

    async def ask(self, source: Source, patience: float) -> TokenInput | None:
        self._failures.pop(source.name, None)
        token = request_priority.set(replace(request_priority.get(), patience=patience))
        try:
            found = await source.lookup(self._hint)
        except ReadError as failure:
            self._failures[source.name] = failure
            return None
        finally:
            request_priority.reset(token)
        self._answers += [found] if found else []
        return found

    async def read_file(self, files: MetadataFiles, uri: str) -> bool:
        if uri in self._file_failures:
            return False
        try:
            self.settle(await files.read(self._hint.mint, uri))
        except ReadError as failure:
            self._file_failures[uri] = failure
        return self._settled is not None

    def wait_for(self, source: Source) -> float:
        """The seconds until our own limit gives that source a turn, if that is what stopped it."""
        failure = self._failures.get(source.name)
        return (isinstance(failure, DeferredError) and failure.retry_after) or math.inf

    def settle(self, answer: TokenInput) -> None:
        """Its links are the token's."""
        self._settled = answer

    def result(self) -> TokenInput:
        hint, settled = self._hint, self._with_links_on_chain(self._settled or self._answers[0])
        known = [hint, *self._answers, settled]
        facts = {name: next(filter(None, (getattr(each, name) for each in known)), None) for name in _FACTS}
        dated = facts["created_at"] or facts["first_transfer_at"]
        links = list(dict.fromkeys(settled.links + hint.links))
        return replace(
            settled,
            **facts,
            # `seen_at` dates the links, but also stands in for an unknown launch time, which a lookup's is not.
            seen_at=settled.seen_at if dated and not settled.launch_links else hint.seen_at,
            links=links,
            complete=True,
            launch_links=settled.launch_links
            and (hint.launch_links or set(hint.links) <= set(settled.links)),
        )

    def result_without_links(self) -> TokenInput | None:
        """A token is link-less, or unknown, only if everyone who might have had its links has answered."""
        if isinstance(self._failures.get(SolanaTracker.name), NotArchivedError):
            del self._failures[SolanaTracker.name]  # The run that made the archive had no key for it.
        if doubts := [*self._failures.values(), *filter(self._may_mend, self._file_failures.values())]:
            raise _joined(doubts)
        return self.result() if self._answers else None

    def _with_links_on_chain(self, settled: TokenInput) -> TokenInput:
        """A Token-2022 mint can hold links that its file lacks. They may have been changed since launch."""
        filled = {field for field, _ in settled.links}
        for each in self._answers:
            more = [link for link in each.links if link[0] not in filled]
            if more and each.source == OnChain.name:
                return replace(settled, links=settled.links + more, launch_links=False, seen_at=each.seen_at)
        return settled

    def _may_mend(self, failure: ReadError) -> bool:
        if isinstance(failure, NotFoundError | UnsupportedError):
            times = [each.created_at for each in (self._hint, *self._answers)] + [self._hint.seen_at]
            launch = next(filter(None, times), None)
            return isinstance(failure, NotFoundError) and bool(launch and self._now - launch < _UPLOAD_LAG)
        return True


def _joined(failures: list[ReadError]) -> ReadError:
    met = [each for each in failures if not isinstance(each, NotArchivedError)]
    if not met:
        return NotArchivedError("the archive holds no answer about this token's links")
    if all(isinstance(each, DeferredError) for each in met):
        kind: type[ReadError] = DeferredError
    else:
        kind = FaultError if any(each.attempted for each in met) else OutageError
    wait = min((each.retry_after for each in met if each.retry_after), default=None)
    return kind("cannot look the token up: " + "; ".join(dict.fromkeys(map(str, met))), retry_after=wait)


def _require_mint(mint: str) -> None:
    """It goes into URLs, and one bad mint would spoil a whole batch."""
    if not is_mint(mint):
        raise InputError(f"{mint[:60]!r} is not a mint: it must be 32 bytes in base58")
