"""From a Telegram update to the question in it."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from tokentrail.model.pasted import parse_pasted

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?\s*(.*)", re.DOTALL)
_COMMANDS = {
    "check": "card",
    "show": "card",
    "who": "who",
    "search": "search",
    "start": "help",
    "help": "help",
}


class _Chat(Struct):
    id: int
    type: str


class _Entity(Struct):
    url: str | None = None


class _Message(Struct):
    message_id: int
    chat: _Chat
    text: str = ""
    caption: str = ""
    entities: list[_Entity] = []
    caption_entities: list[_Entity] = []
    message_thread_id: int | None = None
    is_topic_message: bool = False
    reply_to_message: "_Message | None" = None

    @property
    def hidden_links(self) -> list[str]:
        return [each.url for each in self.entities + self.caption_entities if each.url]


class Question(Struct, kw_only=True):
    chat: int
    message: int
    topic: int | None
    kind: str
    """`card`, `who`, `search` or `help`."""
    text: str


def question_in(update: dict[str, Any], bot_name: str | None) -> Question | None:
    """In a group, only our commands and messages that hold an address are questions."""
    try:
        message = msgspec.convert(update.get("message") or update.get("channel_post"), _Message)
    except msgspec.ValidationError:
        return None
    kind, text, private = "card", (message.text or message.caption).strip(), message.chat.type == "private"
    if command := _COMMAND.fullmatch(text):
        name, addressee, text = command.groups("")
        for_another = addressee and bot_name and addressee.lower() != bot_name.lower()
        if for_another or not (private or name.lower() in _COMMANDS):
            return None
        kind = _COMMANDS.get(name.lower(), "help")
    # A bare command that replies to a message asks about that message.
    source = message.reply_to_message if command and not text and message.reply_to_message else None
    text = (source.text or source.caption) if source else text
    if links := (source or message).hidden_links:
        # A link's label says nothing, and `who` takes one thing only.
        with_links = " ".join([text, *links])
        text = with_links if kind == "card" and parse_pasted(with_links).addresses else links[0]
    if not (command or (private and text) or parse_pasted(text).addresses):
        return None
    return Question(
        chat=message.chat.id,
        message=message.message_id,
        topic=message.message_thread_id if message.is_topic_message else None,
        kind=kind if text else "help",
        text=text,
    )
