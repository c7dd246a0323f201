"""What an alert says, and how a stranger's text is made safe for a chat."""

import re
from typing import Any

from msgspec import Struct

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")
# Chat apps act on mentions, commands, markup and bare links. A look-alike reads the same and does nothing.
_LOOK_ALIKES = str.maketrans("@<>[]`*~|\\&#/", "＠‹›［］ˋ∗∼∣＼＆＃∕")
_LINK_DOT = re.compile(r"[.。](?=\w)|(?<=\d)\.")
# One underscore inside a word, as in a handle, is no markup.
_MARKUP_UNDERSCORE = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_BULLET = re.compile("^-")


class Alert(Struct, kw_only=True):
    id: str
    """The same for each try, so that a webhook can drop a repeat."""
    rule: str
    when: str
    title: str
    lines: list[str]
    mint: str | None = None
    subject: str | None = None
    features: dict[str, Any] | None = None
    """The row that a filter matched."""


def inert(text: object, longest: int = 120) -> str:
    """A stranger's text as one short line that pings nobody, links nowhere and carries no markup."""
    line = _CONTROLS.sub(" ", str(text)).strip()
    line = line if len(line) <= longest else line[: longest - 1] + "…"
    line = _MARKUP_UNDERSCORE.sub("＿", _BULLET.sub("‐", line))
    return _LINK_DOT.sub("․", line.translate(_LOOK_ALIKES))
