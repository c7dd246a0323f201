"""The linked domains that fit a pattern, or that hold a piece of text."""

import re

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import site_key
from tokentrail.index.users import Wanted, read_users
from tokentrail.model.errors import UsageError
from tokentrail.store.base import Store
from tokentrail.store.query import Like
from tokentrail.store.tables import ENTRIES

MOST_DOMAINS = 2000
_PART = re.compile(r"[a-z0-9.*-]{3,100}")
_MOST_STARS = 3
"""Each one multiplies the work of matching."""


def pattern_of(text: str) -> str | None:
    """`pump` is `*pump*`, and `.top` is `*.top`."""
    text = text.lower()
    if not _PART.fullmatch(text) or text.count("*") > _MOST_STARS or not text.strip("*."):
        return None
    return text if "*" in text else f"*{text}" if text.startswith(".") else f"*{text}*"


async def domains_like(store: Store, view: AsOf, pattern: str) -> list[str]:
    """The most used first. The store matches them in its index of domains."""
    rows = await store.tally(ENTRIES, ["domain"], {"domain": Like(pattern)}, limit=MOST_DOMAINS + 1)
    if len(rows) > MOST_DOMAINS:
        raise UsageError(f"over {MOST_DOMAINS:,} domains fit {pattern}: give more of the name")
    wanted: dict[tuple[str, ...], Wanted] = {(site_key(domain),): Wanted(leading=0) for domain, _ in rows}
    users = await read_users(store, view.basis, (view.ms, view.ms), wanted) if rows else {}
    counts = {domain: users[site_key(domain),].at(view.ms).counts()[1] for domain, _ in rows}
    return sorted(filter(counts.get, counts), key=lambda domain: (-counts[domain], domain))
