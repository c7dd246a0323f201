"""What a page's address says about it, and which address is its key."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import UsageError
from tokentrail.model.page_url import page_address

_HOME = re.compile(r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:index|home|default)(?:\.\w+)?)?/*", re.IGNORECASE)
_HOME_QUERY = re.compile(r"(?:[?&](?:lang|language|locale|hl|ref|v)=[^&]*)*")


class Location(NamedTuple):
    url: str
    """Normalised."""
    host: str
    path: str
    """With the query, and percent-decoded."""
    is_home: bool

    @property
    def owner(self) -> str:
        return owner_domain(self.host)


def locate(url: str | None) -> Location | None:
    address = page_address(url) if url else None
    if address is None:
        return None
    path, query = address.path, address.query and f"?{address.query}"
    is_home = bool(_HOME.fullmatch(path) and _HOME_QUERY.fullmatch(query))
    return Location(address.request_url, address.host, unquote(path + query), is_home)


def locate_page(url: str) -> Location:
    location = locate(url)
    if location is None:
        raise UsageError(f"{url[:200]!r} is not a web address: give the URL that the page came from")
    return location


def may_stand_for(page: Location, canonical: Location) -> bool:
    """A scam page must not claim a newspaper's row, nor a careless template fold a whole site into one."""
    same_owner = page.host == canonical.host or page.owner == canonical.owner
    return same_owner and (page.is_home or not canonical.is_home)
