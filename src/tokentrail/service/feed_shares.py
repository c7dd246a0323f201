"""What share of the latest launches each feed delivered."""

import logging
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable

from tokentrail.model.coverage import FeedShare

_SETTLE_SECONDS = 20
"""A launch counts once the slowest feed has had time to bring it."""
_WINDOW_SECONDS = 600
_THIN_SHARE, _ENOUGH_LAUNCHES = 0.75, 20
log = logging.getLogger(__name__)


class FeedShares:
    def __init__(self, feeds: Iterable[str], clock: Callable[[], float] = time.monotonic) -> None:
        self._feeds = list(feeds)
        self._clock = clock
        self._launches: OrderedDict[str, tuple[float, set[str]]] = OrderedDict()
        self._skipped: deque[tuple[float, str, int]] = deque()
        self._thin: set[str] = set()

    def delivered(self, feed: str, mint: str) -> None:
        self._launches.setdefault(mint, (self._clock(), set()))[1].add(feed)

    def skipped(self, feed: str, count: int) -> None:
        """The feed is known to lack so many, which perhaps no feed delivered."""
        self._skipped.append((self._clock(), feed, count))

    def report(self) -> list[FeedShare]:
        """Logs each feed that has become thin."""
        now = self._clock()
        while self._launches and next(iter(self._launches.values()))[0] < now - _WINDOW_SECONDS:
            self._launches.popitem(last=False)
        while self._skipped and self._skipped[0][0] < now - _WINDOW_SECONDS:
            self._skipped.popleft()
        settled = [feeds for at, feeds in self._launches.values() if at <= now - _SETTLE_SECONDS]
        delivered = Counter(feed for feeds in settled for feed in feeds)
        due = delivered.copy()
        for _, feed, count in self._skipped:
            due[feed] += count
        total = max([len(settled), *due.values()])
        shares = [
            FeedShare(
                name=feed,
                delivered=delivered[feed],
                launches=total,
                share=round(delivered[feed] / total, 3) if total else None,
                thin=total >= _ENOUGH_LAUNCHES and delivered[feed] < _THIN_SHARE * total,
            )
            for feed in self._feeds
        ]
        for each in shares:
            if each.thin and each.name not in self._thin:
                log.warning("the %s feed delivered only %d of %d launches", each.name, each.delivered, total)
        self._thin = {each.name for each in shares if each.thin}
        return shares
