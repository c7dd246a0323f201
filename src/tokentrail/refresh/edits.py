"""Tells an edit of a post, bio or channel from a difference between two ways of reading it. Pure."""

import re
from typing import Any

from tokentrail.model.objects import AnyObject, Content, Text
from tokentrail.platforms.provider_chain import platform_of

Edits = tuple[dict[str, Any], dict[str, tuple[Any, Any]]]
"""The values to store, and (old, new) by field for those that are a change in the world."""

_LINKS = "outbound_urls"
_TEXTS = {"account": ("display_name", "bio"), "venue": ("name", "description"), "content": ("text",)}
_URL = re.compile(r"https?://\S+")
_NOT_A_WORD = re.compile(r"\W+")


def edits(stored: AnyObject, seen: AnyObject) -> Edits:
    before, after = _rank(stored), _rank(seen)
    if after > before or seen.data.get("truncated"):
        return {}, {}
    # Release 0.1.0 did not read a post's blocks, buttons, previews or code, so their first sight is no edit.
    fuller = bool(seen.data.get("rich") and not stored.data.get("rich"))
    alike = after == before and not stored.data.get("truncated") and not fuller
    values, changed = _by_same_provider(stored, seen) if alike else _by_better_provider(stored, seen)
    if fuller and "text" in changed:
        was, now = map(_text, changed["text"])
        if all(_words(line) in _words(now) for line in was.splitlines()):
            del changed["text"]
    if isinstance(seen, Content) and "text" in values:
        values |= {"tags": seen.tags, "mentions": seen.mentions}
    if seen.url and _is_own_read(seen):
        values["url"] = seen.url
    return values, changed


def _by_same_provider(stored: AnyObject, seen: AnyObject) -> Edits:
    # An object inside another's reply may lack fields, and one without counts is a bare reference.
    sees_all = bool(seen.metrics_latest) and _is_own_read(seen) >= _is_own_read(stored)
    saw_all = bool(stored.metrics_latest) and _is_own_read(stored) >= _is_own_read(seen)
    values: dict[str, Any] = {}
    changed = {}
    for name in _TEXTS[stored.type]:
        old, new = getattr(stored, name), getattr(seen, name)
        was, now = _text(old), _text(new)
        if was.split() != now.split() and (now or sees_all):
            values[name] = new
            if was or saw_all:
                changed[name] = (old, new)
    lost = set(stored.outbound_urls) - set(seen.outbound_urls)
    gained = set(seen.outbound_urls) - set(stored.outbound_urls)
    if gained or (lost and (changed or (sees_all and _is_own_read(seen)))):
        values[_LINKS] = seen.outbound_urls
        if lost or saw_all or changed:
            changed[_LINKS] = (stored.outbound_urls, seen.outbound_urls)
    return values, changed


def _by_better_provider(stored: AnyObject, seen: AnyObject) -> Edits:
    """Its fuller answer becomes the one to compare with. Only other words are an edit."""
    names = [*_TEXTS[stored.type], _LINKS]
    values = {name: new for name in names if _text(new := getattr(seen, name))}
    changed = {}
    for name in values.keys() - {_LINKS}:
        old = getattr(stored, name)
        was, now = _words(old), _words(values[name])
        if not (now.startswith(was) or was.startswith(now)):
            changed[name] = (old, values[name])
    if all(name in values for name in names if _text(getattr(stored, name))):
        values["source_ref"] = seen.source_ref
    return values, changed


def _rank(found: AnyObject) -> int:
    """Providers are declared best first."""
    names = [each.name for each in platform_of(found.platform).providers]
    provider = found.source_ref and found.source_ref.provider
    return names.index(provider) if provider in names else len(names)


def _is_own_read(found: AnyObject) -> bool:
    source = found.source_ref
    return source is not None and source.depth == 0 and source.content in (None, found.key)


def _text(value: Text | list[str] | str | None) -> str:
    if isinstance(value, Text):
        return " ".join(filter(None, (value.primary, value.body)))
    return " ".join(value) if isinstance(value, list) else value or ""


def _words(value: Text | str | None) -> str:
    """Providers differ in how they spell links, and in where they cut."""
    return _NOT_A_WORD.sub("", _URL.sub("", _text(value)))
