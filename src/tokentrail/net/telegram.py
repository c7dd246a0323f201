"""The Telegram Bot API, for alerts and the bot. It keeps Telegram's limits for both."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from html import escape
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from tokentrail.model.errors import BlockedError, ContractError, FaultError, OutageError, ThrottledError
from tokentrail.model.times import now
from tokentrail.net.address_guard import host_of
from tokentrail.net.endpoints import Endpoints, Hop
from tokentrail.net.limiter import Lease
from tokentrail.net.messages import Rate, Service
from tokentrail.net.process_limits import MemoryLimiter
from tokentrail.settings import Settings

if TYPE_CHECKING:
    from tokentrail.net.transport import Transport

TELEGRAM_BOT = Service(
    name="telegram-bot",
    base_url="https://api.telegram.org",
    rate=Rate(25, 1),
    key_setting="telegram_bot_token",
    key_place="path",
    key_name="bot",
    needs_key=True,
)
Chat = int | str
"""An id, which is negative for a group, or a channel's @name."""
_CHAT_SECONDS = 1
_GROUP_RATE = Rate(20, 62)
_LONGEST_SLEEP_SECONDS = 1.5
_USUAL_PAUSE_SECONDS = 10


class _Parameters(msgspec.Struct):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class _Reply(msgspec.Struct):
    ok: bool
    result: Any = None
    description: str = ""
    parameters: _Parameters = msgspec.field(default_factory=_Parameters)


class _MigratedError(ContractError):
    """The group became a supergroup, with a new id."""

    chat = 0


def anchors(links: Mapping[str, str]) -> str:
    return " · ".join(f'<a href="{escape(url)}">{escape(label)}</a>' for label, url in links.items())


class Telegram:
    """One client for each bot token. Chats are private, so nothing here is archived or replayed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._clients: dict[str, TelegramClient] = {}
        self._transport: Transport | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._transport:
            await self._transport.close()

    def client(self, token: str) -> TelegramClient:
        from tokentrail.net.transport import Transport

        self._transport = self._transport or Transport(self._settings, None, now)
        if (token := token.strip()) not in self._clients:
            self._clients[token] = TelegramClient(
                replace(self._settings, telegram_bot_token=token), self._transport
            )
        return self._clients[token]


class TelegramClient:
    """Raises ThrottledError with the seconds to wait, BlockedError if the chat has shut the bot out,
    ContractError if Telegram will never take the request, and another ReadError if it may later."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._transport = transport
        self._endpoint = Endpoints(settings).of(TELEGRAM_BOT)
        self._timeout = settings.request_timeout
        self._limiter = MemoryLimiter()
        self._sending: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._migrated: dict[Chat, int] = {}

    async def send(self, chat: Chat, html: str, **options: object) -> None:
        """`options` are further fields of `sendMessage`."""
        message: dict[str, object] = {
            "text": html,
            "parse_mode": "HTML",
            "link_preview_options": {"is_disabled": True},
        }
        message |= {name: value for name, value in options.items() if value}
        try:
            await self._send(self._migrated.get(chat, chat), message)
        except _MigratedError as moved:
            self._migrated[chat] = moved.chat
            await self._send(moved.chat, message)

    async def _send(self, chat: Chat, message: Mapping[str, object]) -> None:
        async with (
            self._sending.setdefault(chat, asyncio.Lock()),
            self._permit(f"chat {chat}", None if isinstance(chat, int) and chat > 0 else _GROUP_RATE),
            self._permit("sendMessage", self._endpoint.rate),
        ):
            try:
                await self.call("sendMessage", {"chat_id": chat, **message})
            except ThrottledError as throttled:
                # Telegram does not say whose limit was met, so every chat waits.
                await self._limiter.pause("sendMessage", throttled.retry_after or 0)
                raise
            finally:
                await self._limiter.pause(f"chat {chat}", _CHAT_SECONDS)

    @asynccontextmanager
    async def _permit(self, name: str, rate: Rate | None) -> AsyncIterator[None]:
        limiter, lease = self._limiter, Lease.new(self._timeout)
        while wait := await limiter.paused_for("sendMessage") or await limiter.take(name, rate, lease=lease):
            if wait > _LONGEST_SLEEP_SECONDS:
                raise ThrottledError("waiting for Telegram's rate limit", retry_after=wait)
            await asyncio.sleep(wait)
        try:
            yield
        finally:
            if rate:
                await limiter.release(name, rate, lease)

    async def call(self, method: str, body: Mapping[str, object], *, held_seconds: float = 0) -> Any:
        """The method's result. `held_seconds` is how long a long poll may be kept waiting."""
        url = f"{TELEGRAM_BOT.base_url}/{method}"
        hop = Hop(
            url=url,
            host=host_of(url),
            endpoint=self._endpoint,
            headers={"Content-Type": "application/json"},
            body=msgspec.json.encode(body),
            max_bytes=10_000_000,
        )
        sent = await self._transport.send(hop, self._timeout + held_seconds)
        try:
            reply = msgspec.json.decode(sent.body, type=_Reply)
        except (msgspec.DecodeError, UnicodeError):
            raise FaultError(f"Telegram gave an unexpected reply (HTTP {sent.status})") from None
        if reply.ok:
            return reply.result
        reason = f"Telegram answered HTTP {sent.status}: {reply.description[:200]}"
        if sent.status == 429:
            raise ThrottledError(reason, retry_after=reply.parameters.retry_after or _USUAL_PAUSE_SECONDS)
        if chat := reply.parameters.migrate_to_chat_id:
            moved = _MigratedError(reason)
            moved.chat = chat
            raise moved
        raise {400: ContractError, 403: BlockedError}.get(sent.status, OutageError)(reason)
