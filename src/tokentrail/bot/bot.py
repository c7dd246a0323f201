"""The Telegram bot. One worker polls, and answers each chat in order without holding up the others."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tokentrail.alerts.rules import digest
from tokentrail.bot import reply_text
from tokentrail.bot.inbox import Inbox, Waiting
from tokentrail.bot.updates import Question, question_in
from tokentrail.concurrency.backoff import rest
from tokentrail.concurrency.repeat import in_background, repeat
from tokentrail.model.errors import (
    BlockedError,
    ContractError,
    InputError,
    ReadError,
    StoreError,
    ThrottledError,
    UsageError,
)
from tokentrail.net.telegram import TelegramClient
from tokentrail.query.pasted_text import NoTokenError, resolve_search, resolve_subject
from tokentrail.query.queries import Queries
from tokentrail.query.search import is_subject
from tokentrail.recording.checker import Checker
from tokentrail.recording.context import Context

_POLL_SECONDS = 25
_RECORD_SECONDS = 8
_LONGEST_BACKOFF_SECONDS = 60
log = logging.getLogger(__name__)


@asynccontextmanager
async def answering(context: Context, checker: Checker, client: TelegramClient) -> AsyncIterator[None]:
    """On exit a message that is on its way is finished. Other questions wait in the store for the next run."""
    stop = asyncio.Event()
    bot = _Bot(context, checker, client, stop)
    async with in_background(stop, repeat("the Telegram bot", bot.run, stop)):
        yield


class _Bot:
    def __init__(
        self, context: Context, checker: Checker, client: TelegramClient, stop: asyncio.Event
    ) -> None:
        self._context = context
        self._checker = checker
        self._client = client
        self._stop = stop
        # The part before the colon is the bot's id, which a new token keeps.
        bot = digest((context.settings.telegram_bot_token or "").strip().partition(":")[0])
        self._lock = f"bot:{bot}"
        self._inbox = Inbox(context, bot)
        self._queries = Queries(context.store, context.clock)
        self._name: str | None = None

    @property
    def _running(self) -> bool:
        return not self._stop.is_set() and self._context.locks.holds(self._lock)

    async def run(self) -> None:
        async with self._context.locks.hold(self._lock) as won:
            if not (won and self._running):
                return
            arrived = asyncio.Event()
            polling = asyncio.create_task(self._poll(arrived))
            chats: dict[int, asyncio.Task[None]] = {}
            try:
                while self._running and not polling.done():
                    arrived.clear()
                    chats = {chat: task for chat, task in chats.items() if not task.done()}
                    for chat in await self._inbox.chats() - chats.keys():
                        chats[chat] = asyncio.create_task(self._serve(chat))
                    await rest(arrived, 0.5)
                if polling.done():
                    polling.result()
            finally:
                polling.cancel()
                await asyncio.gather(polling, *chats.values(), return_exceptions=True)

    async def _poll(self, arrived: asyncio.Event) -> None:
        offset: dict[str, int] = {}
        backoff = 1
        while self._running:
            try:
                body = {"timeout": _POLL_SECONDS, "allowed_updates": ["message", "channel_post"], **offset}
                updates = await self._client.call("getUpdates", body, held_seconds=_POLL_SECONDS)
                await self._take(updates)
            except (ReadError, StoreError) as failure:
                log.error("the Telegram bot cannot take messages, and tries again: %s", failure)
                await rest(self._stop, getattr(failure, "retry_after", None) or backoff)
                backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)
                continue
            # An offset is dropped once it has been sent: after an idle week, ids start anew and may be lower.
            offset = {"offset": max(each["update_id"] for each in updates) + 1} if updates else {}
            backoff = 1
            if updates:
                arrived.set()
            else:
                await rest(self._stop, 0.1)

    async def _take(self, updates: list[dict[str, object]]) -> None:
        if updates and self._name is None:
            try:
                self._name = (await self._client.call("getMe", {}))["username"]
            except ReadError as failure:
                log.warning(
                    "the Telegram bot does not know its name, so it takes any bot's commands: %s", failure
                )
        await self._inbox.add([each for update in updates if (each := question_in(update, self._name))])

    async def _serve(self, chat: int) -> None:
        backoff = 1
        while self._running:
            try:
                if not (waiting := await self._inbox.first(chat)):
                    return
                await self._reply(waiting)
                backoff = 1
            except ThrottledError as throttled:
                await rest(self._stop, throttled.retry_after or backoff)
            except (ReadError, StoreError) as failure:
                log.error("the Telegram bot could not answer, and tries again: %s", failure)
                await rest(self._stop, backoff)
                backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    async def _reply(self, waiting: Waiting) -> None:
        question = waiting.question
        first, *others = waiting.replies or await self._answer(question)
        try:
            await self._client.send(
                question.chat,
                first,
                reply_parameters={"message_id": question.message, "allow_sending_without_reply": True},
                message_thread_id=question.topic,
            )
        except (BlockedError, ContractError) as refusal:
            log.warning("the Telegram bot dropped an answer: %s", refusal)
            others = []
        await self._inbox.leave(question, others)

    async def _answer(self, question: Question) -> list[str]:
        if question.chat not in self._context.settings.telegram_chats:
            return [reply_text.chat_id_reply(question.chat)]
        try:
            if question.kind == "help":
                return [reply_text.HELP]
            return await {"who": self._who, "search": self._search}.get(question.kind, self._card)(
                question.text
            )
        except (InputError, ReadError, UsageError) as fault:
            return [reply_text.safe(str(fault).replace("`", ""), 300)]
        except StoreError:
            raise
        except Exception:
            # One question that cannot be answered must not block its chat.
            log.exception("the Telegram bot failed on a question")
            return ["That did not work. The recorder's log says why."]

    async def _card(self, text: str) -> list[str]:
        try:
            mint = await self._checker.resolve(text)
        except NoTokenError:
            if await is_subject(self._context.store, text):
                return await self._who(text)
            return await self._search(text, or_help=True)
        await self._checker.record_unpaid(mint, _RECORD_SECONDS)
        return reply_text.card_reply(await self._queries.token(mint), self._context.settings.public_url)

    async def _who(self, text: str) -> list[str]:
        who = await self._queries.who(resolve_subject(text), reply_text.WHO_TOKENS)
        return reply_text.who_reply(who, self._context.settings.public_url)

    async def _search(self, text: str, *, or_help: bool = False) -> list[str]:
        text = await resolve_search(self._context.store, text, self._checker.look_up)
        found = await self._queries.search(text, reply_text.WHO_TOKENS)
        return [reply_text.HELP] if or_help and not found.hits else reply_text.search_reply(found)
