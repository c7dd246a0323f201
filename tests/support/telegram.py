"""A made-up Telegram Bot API that keeps the documented rules: offsets, 409s, 429s and strict HTML."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from xml.etree import ElementTree

from aiohttp import web

BOT_TOKEN = "123456789:" + "made-up-bot-secret".ljust(35, "x")
_TAGS = {"root", "b", "i", "code", "pre", "a", "blockquote"}


def error(status, description="no", **parameters):
    body = {"ok": False, "error_code": status, "description": description, "parameters": parameters}
    return web.json_response(body, status=status)


class FakeTelegram:
    """`poll_faults` and `send_faults` are replies to give first. `broken_rules` lists what the client did wrong."""

    def __init__(self, server):
        self.updates, self.sent, self.broken_rules = [], [], []
        self.poll_faults, self.send_faults = deque(), deque()
        self.next_id, self.acknowledges, self.polls, self.webhook = 500, True, 0, ""
        self.poll_seconds = 0.3
        self._messages, self._polling, self._closed_until, self._last_sent = 0, 0, 0, {}
        for method in ("getUpdates", "sendMessage", "getMe", "getWebhookInfo"):
            server.handle(f"/telegram-bot/bot{BOT_TOKEN}/{method}", getattr(self, f"_{method}"))

    def say(self, chat, text, **fields):
        self._messages += 1
        chat = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        message = {"message_id": self._messages, "chat": chat, "text": text} | fields
        self.updates.append({"update_id": self.next_id, "message": message})
        self.next_id += 1
        return self._messages

    def answers(self):
        """Texts by the message that they answer."""
        return {each["reply_parameters"]["message_id"]: each["text"] for each in self.sent}

    async def has_sent(self, count):
        async with asyncio.timeout(60):
            while len(self.sent) < count:
                await asyncio.sleep(0.02)

    async def _getMe(self, request):
        return _ok({"id": 123456789, "username": "Trail_bot"})

    async def _getWebhookInfo(self, request):
        return _ok({"url": self.webhook})

    async def _getUpdates(self, request):
        body = await request.json()
        self.polls += 1
        if self.poll_faults:
            return self.poll_faults.popleft()
        if self._polling:
            self.broken_rules.append("two polls at once")
        self._polling += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.poll_seconds):
                    while not (new := [u for u in self.updates if u["update_id"] >= body.get("offset", 0)]):
                        await asyncio.sleep(0.02)
            if self.acknowledges:
                self.updates = new
            return _ok(new)
        finally:
            self._polling -= 1

    async def _sendMessage(self, request):
        body, at = await request.json(), time.monotonic()
        if at < self._closed_until:
            self.broken_rules.append("sent before retry_after")
        if at - self._last_sent.get(body["chat_id"], -9) < 1:
            self.broken_rules.append("two messages to a chat in a second")
        self._last_sent[body["chat_id"]] = at
        if self.send_faults:
            status, parameters = self.send_faults.popleft()
            self._closed_until = at + parameters.get("retry_after", 0)
            return error(status, str(request.url), **parameters)
        try:
            root = ElementTree.fromstring(f"<root>{body['text']}</root>")
            assert {each.tag for each in root.iter()} <= _TAGS and len("".join(root.itertext())) <= 4096
        except (ElementTree.ParseError, AssertionError):
            self.broken_rules.append(f"bad markup: {body['text']}")
            return error(400, "Bad Request: can't parse entities")
        self.sent.append(body)
        return _ok({"message_id": 1})

    def forget_pacing(self):
        """A new process cannot know when the last one sent."""
        self._last_sent.clear()


def _ok(result):
    return web.json_response({"ok": True, "result": result})
