"""What a platform's `platform.py` declares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar

from tokentrail.model.objects import Account, AnyObject
from tokentrail.model.reading import Moved, Reading
from tokentrail.model.route import Route

if TYPE_CHECKING:
    from tokentrail.model.cache import Cache
    from tokentrail.net.client import Http
    from tokentrail.net.messages import Service
    from tokentrail.settings import Settings

FromUrl = Callable[[Route, datetime], Reading]


class Client:
    """Talks to one service. One instance lives as long as the HTTP client, so it may hold batchers."""

    name: ClassVar[str]
    service: ClassVar[Service | None] = None
    source_types: ClassVar[frozenset[str]]
    probe: ClassVar[str | None] = None
    """A well-known public URL, for `doctor`."""

    def __init__(self, http: Http, settings: Settings, cache: Cache) -> None:
        self.http = http
        self.settings = settings
        self.cache = cache

    def reads(self, route: Route) -> bool:
        return route.source_type in self.source_types


class Provider(Client, ABC):
    """One way to read a platform."""

    @abstractmethod
    async def read(self, route: Route) -> Reading | Moved:
        """Raises a ReadError when it has no objects."""


class Witness(Client, ABC):
    """Knows whether something exists, and no more. It is asked after a provider's doubtful "not found"."""

    @abstractmethod
    async def confirm_exists(self, route: Route) -> None:
        """Raises a ReadError unless the target exists."""


def _own_url(found: AnyObject) -> str | None:
    return found.url


@dataclass(frozen=True, kw_only=True)
class Platform:
    """Covers every source type of its platform. `search`, `short` and `other` are covered for all alike."""

    providers: tuple[type[Provider], ...] = ()
    """The best first."""
    witnesses: tuple[type[Witness], ...] = ()
    url_only: Mapping[str, FromUrl] = field(default_factory=dict)
    """Source types whose objects the URL alone gives, with no call."""
    unsupported: Mapping[str, str] = field(default_factory=dict)
    """Source types with nothing to read, and why."""
    stubs: Mapping[str, FromUrl] = field(default_factory=dict)
    """What to store from the URL while a source type's details wait for a paid read."""
    refresh_url: Callable[[AnyObject], str | None] = _own_url
    """Where to read an object again: by its stable id where possible, so that a rename is seen. None: nowhere."""
    route_by_id: Callable[[Account], Route] | None = None
    """How to ask for an account by its id once its handle is gone, where no public URL holds the id."""
