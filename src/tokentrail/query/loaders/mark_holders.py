"""Who held a mark, and since when."""

from collections import defaultdict
from collections.abc import Collection

from tokentrail.index.as_of import AsOf
from tokentrail.store.base import Store
from tokentrail.store.query import OneOf
from tokentrail.store.tables import MARKS


class Timelines:
    """For each mark, its holders in the order in which they came to count. Times are Unix milliseconds."""

    def __init__(self, holders: dict[str, list[tuple[int, str]]]) -> None:
        for each in holders.values():
            each.sort()
        self.holders = holders

    def by(self, mark: str, at: int) -> list[str]:
        return [holder for time, holder in self.holders.get(mark, ()) if time <= at]


async def read_marks(store: Store, view: AsOf, marks: Collection[str]) -> Timelines:
    holders = defaultdict(list)
    fields, where = ["mark", view.seen_field, "holder"], {"mark": OneOf(marks), **view.seen()}
    for mark, time, holder in await store.plain_values(MARKS, fields, where) if marks else ():
        holders[mark].append((time, holder))
    return Timelines(holders)
