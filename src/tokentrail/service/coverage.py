"""Records the times in which a feed may have missed launches.

When it was last heard is kept in the store, so a crash leaves a gap too.
"""

from datetime import datetime, timedelta

from tokentrail.model.coverage import Gap
from tokentrail.model.working import KeyValue
from tokentrail.ops.status import FEED_NOTE
from tokentrail.record.context import Context
from tokentrail.store.query import InsertIfAbsent, Upsert
from tokentrail.store.tables import GAPS, KEY_VALUES

_NOTE_EVERY = timedelta(seconds=5)


class Coverage:
    def __init__(self, context: Context, feed: str) -> None:
        self._context = context
        self._feed = feed
        self._heard_at = self._noted_at = context.clock()
        self._break: str | None = None

    async def resume(self) -> None:
        if note := await self._context.store.get(KEY_VALUES, FEED_NOTE + self._feed):
            self._heard_at, self._break = datetime.fromisoformat(note.value), "the recorder was not running"
        self._noted_at -= _NOTE_EVERY

    def broke(self, reason: str) -> None:
        self._break = self._break or reason

    async def heard(self, missed: tuple[datetime, datetime] | None) -> None:
        now = self._context.clock()
        reason = self._break or ("more launches came than one poll holds" if missed else None)
        # The clock may have been set back, also while the recorder was not running.
        if reason or abs(now - self._noted_at) >= _NOTE_EVERY:
            start = missed[0] if missed and not self._break else self._heard_at
            begin, end = sorted((start, now))
            gap = Gap(start=begin, end=end, reason=f"{self._feed}: {reason}", recorded_at=now)
            note = KeyValue(key=FEED_NOTE + self._feed, value=now.isoformat())
            await self._context.store.write(
                [*([InsertIfAbsent(GAPS, gap)] if reason else []), Upsert(KEY_VALUES, note)]
            )
            self._noted_at = now
        self._heard_at, self._break = now, None
