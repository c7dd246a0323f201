"""Tells a changed page from one whose prices and counters have moved. Pure."""

import re
from typing import Any

from tokentrail.model.objects import Content
from tokentrail.refresh.edits import Edits

_UNREAD = (None, "P5", "P6")
_UNFILLED = "P7"
_OF_THE_PAGE = (
    "pattern",
    "filled_by",
    "og_site_name",
    "is_news",
    "has_tracking",
    "has_token_tool",
    "tracking_ids",
)
_FIGURE = re.compile(r"\b\d[\d.,:]*[kmbx]?\b")
_WORD = re.compile(r"\w+")
_LEAST_SHARED = 0.8


def site_edits(stored: Content, seen: Content) -> Edits:
    """Under `data` are only the keys to overwrite."""
    was, now = stored.data, seen.data
    data: dict[str, Any] = {}
    values: dict[str, Any] = {"data": data}
    changed: dict[str, tuple[Any, Any]] = {}
    if now.get("domain_created_date") and not was.get("domain_created_date"):
        data["domain_status"] = now.get("domain_status")
    if was.get("moved_to") != now.get("moved_to"):
        data["moved_to"] = now.get("moved_to")
        changed["moved_to"] = (was.get("moved_to"), now.get("moved_to"))
    if now.get("pattern") in _UNREAD:
        return values, changed
    first_sight = was.get("pattern") in _UNREAD
    if not first_sight:
        if (was["pattern"] == _UNFILLED) != (now["pattern"] == _UNFILLED):
            changed["pattern"] = (was["pattern"], now["pattern"])
        if _differ(stored.text.primary, seen.text.primary) or _differ(stored.text.body, seen.text.body):
            changed["text"] = (stored.text, seen.text)
            values |= {"text": seen.text, "media_urls": seen.media_urls, "tags": seen.tags}
        # A parking service's page has no say on tags, and leaves `has_tracking` unknown.
        both_told = None not in (was.get("has_tracking"), now.get("has_tracking"))
        if both_told and set(was["tracking_ids"]) != set(now["tracking_ids"]):
            changed["tracking_ids"] = (was["tracking_ids"], now["tracking_ids"])
    if first_sight or changed:
        data |= {name: now[name] for name in _OF_THE_PAGE if name in now}
    return values, changed


def _differ(old: str | None, new: str | None) -> bool:
    if not (old and new):
        return False
    was, now = (set(_WORD.findall(_FIGURE.sub(" ", text.casefold()))) for text in (old, new))
    return len(was & now) < _LEAST_SHARED * len(was | now)
