"""Where alerts go. A destination's URL holds its key, so a destination is named by scheme and digest."""

import asyncio
import logging
import re
from abc import ABC, abstractmethod
from html import escape
from typing import Any

import apprise
import msgspec
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.telegram import NotifyTelegram

from tokentrail.alerts.alert_text import Alert
from tokentrail.alerts.rules import digest
from tokentrail.model.errors import FaultError, UsageError
from tokentrail.net.telegram import Chat, Telegram, TelegramClient, anchors

_SECOND_URL = re.compile(r"[\s,;|][A-Za-z0-9]+://")


class Destination(ABC):
    def __init__(self, url: str) -> None:
        self.id = digest(url)
        self.name = f"{url.partition(':')[0]} {self.id[:6]}"

    @abstractmethod
    async def send(self, alert: Alert, links: dict[str, str]) -> None:
        """Raises a ReadError unless the alert was taken."""


def destinations_of(url: str, telegram: Telegram) -> list[Destination]:
    """Each Telegram chat is a destination of its own, so that one's failure repeats nothing in another."""
    if _SECOND_URL.search(url.strip()):
        # Taken as one, the second and its key would be sent to the first.
        raise UsageError('holds more than one URL: write a list, as in ["URL", "URL"]')
    # apprise logs URLs, and replies that echo them.
    logging.getLogger("apprise").disabled = True
    plugin = apprise.Apprise.instantiate(url)
    if plugin is None:
        raise UsageError(
            "is not one that apprise knows: write jsons://HOST/PATH for a webhook, "
            "tgram://BOT_TOKEN/CHAT_ID or discord://ID/TOKEN"
        )
    if not isinstance(plugin, NotifyTelegram):
        return [_Apprise(url, plugin)]
    if not plugin.targets:
        raise UsageError("names no chat: write tgram://BOT_TOKEN/CHAT_ID")
    client = telegram.client(plugin.bot_token)
    return [
        _TelegramChat(
            f"{url}#{chat}:{topic}" if number else url, client, chat, topic, silent=bool(plugin.silent)
        )
        for number, (chat, topic) in enumerate(plugin.targets)
    ]


class _TelegramChat(Destination):
    """apprise would neither pace its messages nor wait as long as a 429 asks."""

    def __init__(
        self, url: str, client: TelegramClient, chat: Chat, topic: int | None, *, silent: bool
    ) -> None:
        super().__init__(url)
        self._client = client
        self._chat = chat
        self._options = {"message_thread_id": topic, "disable_notification": silent}

    async def send(self, alert: Alert, links: dict[str, str]) -> None:
        lines = [
            f"<code>{line}</code>" if line == alert.mint else escape(line, quote=False)
            for line in alert.lines
        ]
        text = "\n".join([f"<b>{escape(alert.title, quote=False)}</b>", *lines, anchors(links)])
        await self._client.send(self._chat, text.strip(), **self._options)


class _Apprise(Destination):
    def __init__(self, url: str, plugin: Any) -> None:
        super().__init__(url)
        self._plugin = plugin
        self._apprise = apprise.Apprise(plugin)

    async def send(self, alert: Alert, links: dict[str, str]) -> None:
        if isinstance(self._plugin, NotifyJSON):
            fields = msgspec.structs.asdict(alert) | {"links": links}
            if alert.features is None:
                del fields["features"]
            self._plugin.payload_extras["alert"] = {
                k: v for k, v in fields.items() if k not in ("title", "lines")
            }
        body = "\n".join([*alert.lines, *links.values()])
        if not await asyncio.to_thread(
            self._apprise.notify, body, alert.title, body_format=apprise.NotifyFormat.TEXT
        ):
            raise FaultError("it refused the alert, or could not be reached")
