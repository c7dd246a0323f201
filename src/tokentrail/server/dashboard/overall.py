"""The line at the top of the pages that update: whether anything is being recorded, and how old the data is."""

from datetime import datetime, timedelta
from typing import NamedTuple

from tokentrail.model.times import now
from tokentrail.ops.status import FEED_PART, WorkerReport
from tokentrail.query import words
from tokentrail.server.state import State
from tokentrail.store.query import Range
from tokentrail.store.tables import TOKENS

_QUIET = timedelta(minutes=2)
"""A launch comes every few seconds, so feeds that bring none for this long are not working."""


class Overall(NamedTuple):
    tone: str
    title: str
    detail: str


async def overall(state: State) -> Overall:
    workers, at = await state.workers(), now()
    newest = await state.store.values(
        TOKENS, ["recorded_at"], {"recorded_at": Range(le=at)}, ["-recorded_at"], 1
    )
    return overall_of(workers, newest[0][0] if newest else None, at)


def overall_of(workers: list[WorkerReport], newest: datetime | None, at: datetime) -> Overall:
    age = (
        f"The newest token was recorded {words.span((at - newest).total_seconds())} ago."
        if newest
        else "No token has been recorded."
    )
    if not workers:
        return Overall("warn", "Not recording", f"No recorder is running. {age}")
    parts = [each for worker in workers for each in worker.parts.items()]
    feeds = [alive for name, alive in parts if name.startswith(FEED_PART)]
    if stalled := sorted({name for name, alive in parts if not alive}):
        some_feed_works = any(feeds) and all(name.startswith(FEED_PART) for name in stalled)
        tone, title = ("warn", "Degraded") if some_feed_works else ("bad", "Stalled")
        return Overall(tone, title, f"Stalled: {', '.join(stalled)}. {age}")
    if feeds and (newest is None or at - newest > _QUIET):
        return Overall("warn", "No launches", age)
    if down := sorted({name for worker in workers for name, each in worker.providers.items() if each.down}):
        return Overall("warn", "Degraded", f"Failing: {', '.join(down)}. {age}")
    return Overall("good", "Recording", age)
