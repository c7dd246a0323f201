"""What t.me's pages hold. They are no API, so each reader says when it finds no page that it knows."""

import re
from base64 import urlsafe_b64decode
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode

from tokentrail.model.errors import (
    FaultError,
    NoSuchNameError,
    NotFoundError,
    ReadError,
    SuspendedError,
    WithheldError,
)
from tokentrail.model.objects import Metrics
from tokentrail.platforms.counts import count, metrics, shown_count
from tokentrail.platforms.replies import brief, decode, moment, present, urls_in

_MESSAGE = ".tgme_widget_message"
_LINKS_BESIDE_TEXT = f"a{_MESSAGE}_link_preview, a{_MESSAGE}_inline_button"
_LABELS = ", ".join(
    f"{_MESSAGE}_{part}" for part in ("inline_button", "poll_question", "poll_option_text", "document_title")
)
_BREAK = "\u2029"
"""Stands at the edges of a block until it is known whether a line already ends there."""
_BLOCKS = "blockquote, pre, p, li"
_ONLY_HERE = re.compile(r"local laws?|your (?:country|region|device)")
"""Readers elsewhere still see what is restricted so."""
_ADDRESS = re.compile(r"\w{32}")


class ProfilePage(Struct, frozen=True, kw_only=True):
    kind: Literal["channel", "group", "bot", "user"]
    title: str
    description: str | None
    links: list[str]
    verified: bool
    has_feed: bool
    counts: Metrics | None


class PreviewPost(Struct, frozen=True, kw_only=True):
    chat_id: int
    number: int
    chat_title: str | None
    in_group: bool
    text: str | None
    links: list[str]
    published_at: datetime
    counts: Metrics | None
    forwarded_from: str | None
    service: bool
    rich: bool
    """It has blocks, or links or addresses beside its text."""
    hidden: bool
    """The page sends the reader to the app, and shows no text."""
    labels: str | None
    """The addresses that buttons, polls and files show, each in its own words."""


class _View(Struct):
    c: Annotated[int, Meta(ge=-(2**62), le=2**62)]
    p: Annotated[int, Meta(ge=1, le=2**62)]


def read_card(body: bytes) -> ProfilePage | None:
    """None for the blank card, which a missing name, a dead invite and a throttled caller all get."""
    page = LexborHTMLParser(body)
    title = page.css_first(".tgme_page_title")
    if title is None:
        if page.css_first(".tgme_page_action") is None:
            raise FaultError("unexpected reply: the page has no Telegram card")
        return None
    extras = [node.text().strip() for node in page.css(".tgme_page_extra")]
    figures = [part for extra in extras if not extra.startswith("@") for part in extra.split(", ")]
    members = _figure(figures, "subscriber", "member")
    button = (_text(page.css_first(".tgme_page_action a")) or "").lower()
    has_feed = page.css_first('a.tgme_page_context_link[href*="/s/"]') is not None
    kind: Literal["channel", "group", "bot", "user"]
    if has_feed or "channel" in button or any("subscriber" in figure for figure in figures):
        kind, counts = "channel", metrics(members=members)
    elif "group" in button or any("member" in figure for figure in figures):
        kind, counts = "group", metrics(members=members, online=_figure(figures, "online"))
    elif "bot" in button or any("monthly user" in figure for figure in figures):
        kind, counts = "bot", metrics(monthly_users=_figure(figures, "monthly user"))
    elif "message" in button or any(extra.startswith("@") for extra in extras):
        kind, counts = "user", None
    else:
        raise FaultError("unexpected reply: the card is of no kind that we know")
    description = page.css_first(".tgme_page_description")
    return ProfilePage(
        kind=kind,
        title=_text(title.css_first("span") or title) or "",
        description=_text(description),
        links=_links(description),
        verified=title.css_first(".verified-icon") is not None,
        has_feed=has_feed,
        counts=counts,
    )


def read_embed(body: bytes) -> PreviewPost | ReadError | None:
    """The post or the error shown for it. None for a card in its place, which a throttled caller gets."""
    page = LexborHTMLParser(body)
    if said := _text(page.css_first(f"{_MESSAGE}_error")):
        reason = f"Telegram says: {brief(said)}"
        if "not found" in said.lower():
            return (NotFoundError if said.lower().startswith("post") else NoSuchNameError)(reason)
        is_banned = ("violat" in said or "infring" in said) and not _ONLY_HERE.search(said)
        return (SuspendedError if is_banned else WithheldError)(reason)
    if message := page.css_first(_MESSAGE):
        return _post(message)
    if page.css_first(".tgme_page") is None:
        raise FaultError("unexpected reply: the page has no Telegram post")
    return None


def read_oldest_in_feed(body: bytes) -> PreviewPost | None:
    message = LexborHTMLParser(body).css_first(_MESSAGE)
    return _post(message) if message else None


def _post(message: LexborNode) -> PreviewPost:
    time = message.css_first(f"{_MESSAGE}_date time")
    try:
        view = decode(urlsafe_b64decode(f"{message.attributes.get('data-view')}=="), _View)
        published_at = moment(datetime.fromisoformat((time and time.attributes.get("datetime")) or ""))
    except ValueError:
        published_at = None
    if published_at is None:
        raise FaultError("unexpected reply: the post has no readable id or time")
    # A reply's preview of the other post has this class too, but not `js-message_text`.
    text = message.css_first(f"{_MESSAGE}_text.js-message_text")
    source = message.css_first(f"{_MESSAGE}_forwarded_from_name")
    beside = [node.attributes.get("href") for node in message.css(_LINKS_BESIDE_TEXT)]
    # Other labels are left out, as they hold counters, whose changes would pass for edits.
    labels = [label for label in map(_text, message.css(_LABELS)) if label and _ADDRESS.search(label)]
    reactions = [shown_count(node.text(deep=False)) for node in message.css(".tgme_reaction")]
    return PreviewPost(
        chat_id=abs(view.c),
        number=view.p,
        chat_title=_text(message.css_first(f"{_MESSAGE}_owner_name")),
        in_group=message.css_first(f"{_MESSAGE}_author > {_MESSAGE}_author_name") is not None,
        text=_text(text),
        links=present(*_links(text), *(url for url in beside if url and url.startswith("http"))),
        hidden=text is None and message.css_first(".message_media_not_supported") is not None,
        labels="\n".join(labels) or None,
        rich=bool(beside or labels or (text and text.css_first(_BLOCKS))),
        published_at=published_at,
        counts=metrics(
            views=shown_count(_text(message.css_first(f"{_MESSAGE}_views")) or ""),
            # A channel with reactions turned off looks like one that got none.
            reactions=count(sum(filter(None, reactions))) or None,
        ),
        forwarded_from=(source.attributes.get("href") or _text(source)) if source else None,
        service="service_message" in (message.attributes.get("class") or "").split(),
    )


def _figure(figures: list[str], *words: str) -> int | None:
    for figure in figures:
        if any(word in figure for word in words):
            return 0 if figure.startswith("no ") else shown_count(figure)
    return None


def _text(node: LexborNode | None) -> str | None:
    if node is None:
        return None
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    for block in node.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    return re.sub(f"\n?{_BREAK}+\n?", "\n", node.text()).strip() or None


def _links(node: LexborNode | None) -> list[str]:
    if node is None:
        return []
    anchors = (anchor.attributes.get("href") for anchor in node.css('a[href^="http"]'))
    return present(*anchors, *urls_in(_text(node)))
