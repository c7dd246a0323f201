"""The users of shared subjects, kept from one batch of tokens to the next while a period is swept."""

from bisect import bisect_right
from collections.abc import Mapping

from msgspec.structs import replace

from tokentrail.index.as_of import Basis
from tokentrail.index.key_counts import EVERY_RANK, Span
from tokentrail.index.users import Keys, Users, Wanted, merged, read_users
from tokentrail.store.base import Store


class UsersCache:
    """A subject is read with what later batches will want of it, so its past is not read for each of them."""

    def __init__(self, store: Store, basis: Basis) -> None:
        self._store, self._basis = store, basis
        self._cached: dict[Keys, tuple[Users, Span, Wanted]] = {}

    async def read(self, times: Span, wanted: Mapping[Keys, Wanted], ahead: int = 0) -> dict[Keys, Users]:
        """As `read_users`. Later batches will want the same, up to `ahead` milliseconds later."""
        users, missing = {}, {}
        for subject, want in wanted.items():
            if (cached := self._cached.get(subject)) and _serves(*cached, times, want):
                users[subject] = cached[0]
            else:
                missing[subject] = want
        times = times[0], times[1] + ahead
        read = await read_users(self._store, self._basis, times, missing, ahead)
        for subject, found in read.items():
            if found.is_shared:
                want = missing[subject]
                spans = [] if found.is_whole else merged(want.spans, ahead)
                self._cached[subject] = found, times, replace(want, spans=spans)
        return users | read

    def is_behind(self) -> bool:
        """Whether a token was recorded, or a link read, after its subject was cached."""
        return any(users.lacked_user for users, _, _ in self._cached.values())

    def clear(self) -> None:
        self._cached.clear()


def _serves(users: Users, read_for: Span, read: Wanted, times: Span, wanted: Wanted) -> bool:
    if times[0] < read_for[0] or times[1] > read_for[1]:
        return False
    if users.is_whole:
        return True
    for start, end in wanted.spans:
        place = bisect_right(read.spans, (start, EVERY_RANK[1]))
        if not place or read.spans[place - 1][1] < end:
            return False
    return wanted.leading <= read.leading and wanted.earlier <= read.earlier and wanted.after == read.after
