"""Reads a route with its platform's providers: the best usable one first, the next when it fails."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokentrail.model.errors import (
    DeferredError,
    FaultError,
    MaybeGoneError,
    NotArchivedError,
    NotFoundError,
    OutageError,
    PaidUnavailableError,
    ReadError,
    UnsupportedError,
)
from tokentrail.model.objects import AnyObject
from tokentrail.model.reading import Moved, Reading
from tokentrail.model.route import Route
from tokentrail.model.status import GONE, Status
from tokentrail.model.times import EPOCH, Clock, now
from tokentrail.model.working_state import Sighting
from tokentrail.net.read_scope import ReadScope, read_scope
from tokentrail.platforms.contract import Client, Platform, Provider, Witness
from tokentrail.platforms.registry import PLATFORMS, traits_of
from tokentrail.platforms.url_only import content_from_url

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.settings import Settings

_COMMON_TYPES = frozenset({"search", "short", "other"})
_OLD_COPY = timedelta(minutes=1)


@cache
def platform_of(platform: str) -> Platform:
    definition: Platform = import_module(f"tokentrail.platforms.{platform}.platform").PLATFORM
    return definition


def uncovered_source_types() -> list[str]:
    missing = []
    for platform in PLATFORMS:
        definition = platform_of(platform)
        covered = _COMMON_TYPES.union(
            definition.url_only, definition.unsupported, *(each.source_types for each in definition.providers)
        )
        declared = import_module(f"tokentrail.platforms.{platform}.urls").SHAPES.source_types
        missing += [f"{platform}:{name}" for name in declared if name not in covered]
    return missing


def read_without_call(route: Route, at: datetime) -> Reading | UnsupportedError | None:
    """None when the route needs a call."""
    way = _way_without_call(route.platform, route.source_type)
    if isinstance(way, str):
        return UnsupportedError(way)
    return way(route, at) if way else None


def needs_call(platform: str, source_type: str) -> bool:
    return _way_without_call(platform, source_type) is None


def _way_without_call(platform: str, source_type: str) -> Callable[[Route, datetime], Reading] | str | None:
    """What reads such a link from its URL alone, or why it is never read."""
    definition = platform_of(platform)
    if way := definition.url_only.get(source_type) or definition.unsupported.get(source_type):
        return way
    if source_type == "other":
        return f"this {platform} address names no post, account or venue"
    return content_from_url if source_type == "search" else None


class Reader:
    def __init__(self, http: Http, settings: Settings, cache: Cache, clock: Clock = now) -> None:
        self._http = http
        self._parts = (http, settings, cache)
        self._clock = clock
        self._providers: dict[str, list[Provider]] = {}
        self._witnesses: dict[str, list[Witness]] = {}

    def providers(self, platform: str) -> list[Provider]:
        if platform not in self._providers:
            self._providers[platform] = [kind(*self._parts) for kind in platform_of(platform).providers]
        return self._providers[platform]

    def witnesses(self, platform: str) -> list[Witness]:
        if platform not in self._witnesses:
            self._witnesses[platform] = [kind(*self._parts) for kind in platform_of(platform).witnesses]
        return self._witnesses[platform]

    def payable(self) -> dict[str, list[str]]:
        """By platform, the source types for which a paid provider is usable now."""
        usable = {
            platform: sorted(
                {
                    source_type
                    for each in self.providers(platform)
                    if each.service and each.service.paid and not self._http.unusable(each.service)
                    for source_type in each.source_types
                }
            )
            for platform in PLATFORMS
        }
        return {platform: source_types for platform, source_types in usable.items() if source_types}

    async def read(self, route: Route, held_since: datetime | None = None) -> Reading | Moved:
        """Raises a ReadError. A provider's copy of an account from before `held_since` is passed over."""
        known = read_without_call(route, self._clock())
        if isinstance(known, UnsupportedError):
            raise known
        if known:
            return known
        if route.source_type == "short":
            from tokentrail.platforms.short_links import follow_short_link

            return await follow_short_link(self._http, route)
        failures: list[ReadError] = []
        doubts: dict[Client, ReadError] = {}
        old_copy = None
        for provider in self._candidates(route):
            service = provider.service
            if service and (why := self._http.unusable(service)):
                if service.paid:
                    failures.append(PaidUnavailableError(why))
                # One that has its key and is only stopped for a while is asked, and says for how long.
                if service.paid or (service.needs_key and not self._http.has_key(service)):
                    continue
            try:
                with self._http.reading(service, route.target):
                    found = await self._read_and_archive(provider, route)
            except ReadError as failure:
                if failure.final:
                    raise _named(provider, failure) from None
                failures.append(_named(provider, failure))
                if isinstance(failure, MaybeGoneError):
                    doubts[provider] = failures[-1]
                continue
            if isinstance(found, Moved):
                return found
            found = replace(found, provider=provider.name, paid=bool(service and service.paid))
            if held_since and may_be_previous_holder(_root(found), found.observed_at, held_since):
                failures.append(
                    _named(provider, FaultError("its copy of the account is older than the link"))
                )
                continue
            if not _predates(found, doubts):
                self._settle(route, doubts, right=found.status in GONE)
                return found
            old_copy = found
            break
        if doubts:
            failures[:0] = await self._weigh(route, doubts)
        return old_copy or self._without_answer(route, failures)

    async def _read_and_archive(self, provider: Provider, route: Route) -> Reading | Moved:
        before = read_scope.set(scope := ReadScope(route))
        try:
            found = await provider.read(route)
        finally:
            read_scope.reset(before)
        # The `web` platform says itself which of a site's replies are evidence.
        if scope.replies and isinstance(found, Reading) and route.platform != "web":
            objects = [each for group in found.groups for each in (group.content, group.creator, group.venue)]
            await self._http.keep_read(route, [each.key for each in objects if each], scope.replies)
        return found

    async def _weigh(self, route: Route, doubts: dict[Client, ReadError]) -> list[ReadError]:
        """Raises NotFoundError if two services deny the target and none vouches for it.

        Asking one service twice proves nothing: its false answers come in bursts.
        """
        for witness in self.witnesses(route.platform):
            if not witness.reads(route):
                continue
            try:
                with self._http.reading(witness.service, route.target):
                    await witness.confirm_exists(route)
            except DeferredError:
                # Its word is worth waiting for only where it could overturn a verdict.
                if len(doubts) > 1:
                    raise
            except MaybeGoneError as doubt:
                doubts[witness] = _named(witness, doubt)
            except ReadError:
                continue
            else:
                self._settle(route, doubts, right=False)
                said = "; ".join(map(str, doubts.values()))
                return [_named(witness, MaybeGoneError(f"it exists, but could not be read ({said})"))]
        if len({each.service for each in doubts}) < 2:
            return []
        self._settle(route, doubts, right=True)
        *_, last = doubts.values()
        agreed = NotFoundError("; ".join(map(str, doubts.values())))
        agreed.provider, agreed.observed_at = last.provider, last.observed_at
        raise agreed

    def _settle(self, route: Route, doubts: dict[Client, ReadError], *, right: bool) -> None:
        for client in doubts:
            if client.service:
                self._http.settle_doubt(client.service, route.target, right=right)

    def _candidates(self, route: Route) -> list[Provider]:
        return [each for each in self.providers(route.platform) if each.reads(route)]

    def _why_unpaid(self, route: Route) -> str:
        reasons = (self._http.unusable_live(each.service) for each in self._candidates(route) if each.service)
        return next(filter(None, reasons), "its details need a paid read, and the archive holds none")

    def _without_answer(self, route: Route, failures: list[ReadError]) -> Reading:
        # A replay asks paid providers too, but what its user expects to find is the keyless reply.
        paid = {each.name for each in self._candidates(route) if each.service and each.service.paid}
        failures.sort(key=lambda each: isinstance(each, NotArchivedError) and each.provider in paid)
        failure = min(failures, key=_weight, default=UnsupportedError("no provider reads this without a key"))
        # While the best provider is out, what its stand-ins cannot do spends no attempt.
        if (
            failures
            and isinstance(failures[0], OutageError)
            and isinstance(failure, FaultError | MaybeGoneError)
        ):
            failure = failures[0]
        stub = platform_of(route.platform).stubs.get(route.source_type)
        # A replay in which no paid call was made gives the stub that the live run gave.
        all_paid = all(each.service and each.service.paid for each in self._candidates(route))
        if stub and isinstance(failure, NotArchivedError) and all_paid:
            failure = PaidUnavailableError(self._why_unpaid(route))
        if stub and isinstance(failure, PaidUnavailableError):
            return replace(stub(route, self._clock()), status=Status.SKIPPED_PAID, reason=str(failure))
        raise failure


def may_be_previous_holder(
    root: AnyObject | Sighting | None, read_at: datetime, held_since: datetime
) -> bool:
    """Whether it is a provider's old copy of an account, whose handle another may have taken since."""
    return (
        root is not None
        and root.type == "account"
        and EPOCH < root.observed_at < min(read_at - _OLD_COPY, held_since)
        and traits_of(root.platform).handles_change_hands
    )


def _root(found: Reading) -> AnyObject | None:
    root = next((group for group in found.groups if group.ref == found.root), None)
    return (root.content or root.venue or root.creator) if root else None


def _predates(found: Reading, doubts: dict[Client, ReadError]) -> bool:
    """Whether it is a provider's old copy, which cannot disprove a "not found" of now."""
    if not doubts:
        return False
    named = _root(found)
    return named is not None and EPOCH < named.observed_at < found.observed_at - _OLD_COPY


def _named(provider: Client, failure: ReadError) -> ReadError:
    """A copy, because one failure of a batch is raised to every read in it."""
    plain = failure.final or provider.service is None or provider.service.name in str(failure).lower()
    named = type(failure)(
        str(failure) if plain else f"{provider.name}: {failure}", retry_after=failure.retry_after
    )
    named.provider, named.observed_at = provider.name, failure.observed_at
    return named


def _weight(failure: ReadError) -> tuple[bool, ...]:
    """The failure that says most about the target comes first."""
    return (
        not isinstance(failure, MaybeGoneError),
        not failure.attempted,
        isinstance(failure, NotArchivedError),
        isinstance(failure, PaidUnavailableError),
    )
