"""Reads a token's own site, a reference or a directory's page."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from tokentrail.model.reading import Moved, Reading
from tokentrail.model.route import Route
from tokentrail.platforms.contract import Provider

if TYPE_CHECKING:
    from tokentrail.platforms.web.sites import Sites


class Website(Provider):
    name = "web"
    source_types = frozenset({"web_site", "web_reference", "web_directory"})
    probe = "https://en.wikipedia.org/wiki/Cat"

    async def read(self, route: Route) -> Reading | Moved:
        return await self._sites.read(route)

    @cached_property
    def _sites(self) -> Sites:
        # An offline import loads this module, and has no use for an HTML parser.
        from tokentrail.platforms.web.sites import Sites

        return Sites(self.http, self.settings, self.cache)
