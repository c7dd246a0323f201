"""What every handler works with."""

import asyncio

import msgspec

from tokentrail.model.times import now
from tokentrail.ops.status import WORKER_NOTE, StatusReport, WorkerReport, status_report
from tokentrail.query.answers import Listing
from tokentrail.query.ask import Ask
from tokentrail.server.aggregates import Aggregates
from tokentrail.server.channel import Channel
from tokentrail.server.queries import TokensQuery
from tokentrail.server.shapes import Pulse
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import Range, beginning
from tokentrail.store.tables import KEY_VALUES

_PULSE_SECONDS = 5


class State:
    def __init__(self, settings: Settings, store: Store, recorder: Channel) -> None:
        self.settings = settings
        self.store = store
        self.recorder = recorder
        self.aggregates = Aggregates(settings)
        self.ask = Ask(store)
        self.streams = 0

    async def tokens(self, query: TokensQuery) -> Listing:
        return await self.ask.tokens(
            query.limit, query.cursor, platform=query.platform, findings=query.codes, **query.when
        )

    async def count_status(self, store: Store) -> StatusReport:
        return await status_report(store, self.settings, now())

    async def workers(self) -> list[WorkerReport]:
        """Read afresh, since on a large store the status is minutes old."""
        where = {"key": beginning(WORKER_NOTE), "expires_at": Range(gt=now())}
        return [
            msgspec.json.decode(note.value, type=WorkerReport)
            for note in await self.store.find(KEY_VALUES, where)
        ]

    async def pulse(self) -> Pulse:
        try:
            async with asyncio.timeout(_PULSE_SECONDS):
                return msgspec.json.decode(await self.recorder.call("pulse"), type=Pulse)
        except TimeoutError:
            return Pulse(parts={"recorder": False})
