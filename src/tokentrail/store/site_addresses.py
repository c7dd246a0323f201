"""Gives the sites that release 0.1.0 stored the mark by which `who` finds an IP address."""

from collections.abc import Iterator

from tokentrail.model.history import Mark, ip_mark
from tokentrail.model.objects import Content
from tokentrail.model.revision import rewind
from tokentrail.store.base import Store
from tokentrail.store.query import PRESENT, InsertIfAbsent
from tokentrail.store.tables import CONTENTS, KEY_VALUES, MARKS
from tokentrail.store.unproven_gone import UNCHECKED


async def mark_site_addresses(store: Store) -> None:
    """Does nothing unless the store was just migrated, so it must run before `withdraw_unproven`."""
    if await store.get(KEY_VALUES, UNCHECKED.key) is None:
        return
    async for pages in store.scan(CONTENTS, {"data.domain": PRESENT}):
        if marks := [InsertIfAbsent(MARKS, mark) for page in pages for mark in _first_address(page)]:
            await store.write(marks)


def _first_address(page: Content) -> Iterator[Mark]:
    """A site whose first read failed got its address in a revision."""
    reads = [(page.recorded_at, None), *((each.at, each.observed_at or each.at) for each in page.revisions)]
    for at, observed_at in reads:
        then = rewind(page, at)
        if address := then.data.get("ip"):
            yield Mark(
                mark=ip_mark(address),
                type="content",
                holder=page.key,
                observed_at=observed_at or then.observed_at,
                recorded_at=at,
            )
            return
