"""What every handler works with."""

import asyncio
from io import BytesIO

import msgspec
from aiohttp import ClientError, ClientSession

from tokentrail.model.errors import TokentrailError, UsageError
from tokentrail.model.times import now
from tokentrail.ops.status import WORKER_KEY, StatusReport, WorkerReport, status_report
from tokentrail.query.answers import Listing, Top
from tokentrail.query.features.backtest import Backtest
from tokentrail.query.queries import Queries
from tokentrail.server.bodies import Pulse
from tokentrail.server.jobs import Jobs
from tokentrail.server.parameters import BacktestPageQuery, TokensQuery, TopQuery
from tokentrail.server.pasted_addresses import PastedAddresses
from tokentrail.settings import Settings
from tokentrail.store.base import Store
from tokentrail.store.query import Range, beginning
from tokentrail.store.tables import KEY_VALUES

_PULSE_SECONDS = 5


class RecorderClient:
    """Calls the handlers of server/commands.py, in the recorder's process."""

    def __init__(self, session: ClientSession) -> None:
        self._session = session

    async def call(self, name: str, body: bytes = b"") -> bytes:
        try:
            async with self._session.post(f"http://recorder/{name}", data=BytesIO(body)) as reply:
                answer = await reply.read()
        except ClientError as fault:
            raise TokentrailError(f"the recorder does not answer: {fault}") from None
        if not reply.ok:
            raise (UsageError if reply.status == 400 else TokentrailError)(answer.decode())
        return answer


class State:
    def __init__(self, settings: Settings, store: Store, recorder: RecorderClient) -> None:
        self.settings = settings
        self.store = store
        self.recorder = recorder
        self._jobs = Jobs(settings)
        self.queries = Queries(store)
        self.pasted = PastedAddresses(settings, store, recorder.call)
        self.streams = 0

    async def tokens(self, query: TokensQuery) -> Listing:
        return await self.queries.tokens(
            query.limit,
            query.cursor,
            platform=query.platform,
            findings=query.codes,
            where=query.where,
            at=query.at,
            **query.when,
        )

    async def top(self, query: TopQuery) -> Top:
        return await self.queries.top(query.period, query.kind, query.limit, **query.when)

    async def backtest(self, query: BacktestPageQuery) -> Backtest:
        return await self._jobs.run(
            lambda ask: ask.backtest(
                query.where, query.at, since=query.since, until=query.until, **query.when
            )
        )

    async def status(self) -> StatusReport:
        return await status_report(self.store, self.settings, now())

    async def workers(self) -> list[WorkerReport]:
        where = {"key": beginning(WORKER_KEY), "expires_at": Range(gt=now())}
        return [
            msgspec.json.decode(note.value, type=WorkerReport)
            for note in await self.store.find(KEY_VALUES, where)
        ]

    async def pulse(self) -> Pulse:
        try:
            async with asyncio.timeout(_PULSE_SECONDS):
                return msgspec.json.decode(await self.recorder.call("pulse"), type=Pulse)
        except (TimeoutError, TokentrailError):
            return Pulse(parts={"recorder": False})
