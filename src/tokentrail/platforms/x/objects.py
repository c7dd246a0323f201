"""Builds X's objects, so that they come out alike whichever provider read them."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from tokentrail.model.objects import Account, AnyObject, Content, Metrics, Text, Venue
from tokentrail.model.reading import Reading
from tokentrail.model.route import Route
from tokentrail.model.status import Status
from tokentrail.platforms.replies import given, one_group, present
from tokentrail.platforms.x.fields import parse_time
from tokentrail.platforms.x.urls import snowflake_time

Texts = Iterable[str | None]

_AVATAR_SIZE = re.compile(r"_\d+x\d+(?=\.\w+$)")
_ONLY_AN_ARTICLE = re.compile(r"https?://(?:x|twitter)\.com/i/article/\d+").fullmatch


def post(
    id: str,
    *,
    text: str,
    created: str | None,
    metrics: Metrics | None,
    media: Texts,
    links: Texts,
    mentions: Texts,
    hashtags: Texts,
    cashtags: Texts,
    body: str | None = None,
    **data: Any,
) -> Content:
    if not body and _ONLY_AN_ARTICLE(text.strip() or " ".join(present(*links))):
        data["truncated"] = True
    return Content(
        key=f"x:{id}",
        platform="x",
        url=_post_url(id),
        subtype="tweet",
        text=Text(text.strip() or None, body or None),
        published_at=parse_time(created) or snowflake_time(id),
        metrics_latest=metrics,
        media_urls=present(*media),
        outbound_urls=present(*links),
        mentions=present(*(handle.lstrip("@").lower() for handle in mentions if handle)),
        tags=present(
            *(tag.lstrip("#") for tag in hashtags if tag), *(f"${tag.lstrip('$')}" for tag in cashtags if tag)
        ),
        data=given(**data),
    )


def post_stub(id: str, status: Status) -> Content:
    return Content(
        key=f"x:{id}",
        platform="x",
        url=_post_url(id),
        subtype="tweet",
        stub=True,
        status=status,
        published_at=snowflake_time(id),
    )


def account(
    id: str,
    handle: str,
    *,
    name: str | None,
    avatar: str | None,
    bio: str | None = None,
    created: str | None = None,
    metrics: Metrics | None = None,
    links: Texts = (),
    stub: bool = False,
    **data: Any,
) -> Account:
    # Providers serve one picture at different sizes, which must not look like a change.
    data["avatar_url"] = avatar and _AVATAR_SIZE.sub("_normal", avatar)
    return Account(
        key=f"x:{id}",
        platform="x",
        url=f"https://x.com/{handle}",
        stub=stub,
        handle=handle,
        display_name=name or None,
        bio=(bio or "").strip() or None,
        created_at=parse_time(created) or snowflake_time(id),
        metrics_latest=metrics,
        outbound_urls=present(*links),
        data=given(**data),
    )


def community(
    id: str,
    *,
    name: str | None = None,
    description: str | None = None,
    created: str | None = None,
    creator: Account | None = None,
    metrics: Metrics | None = None,
    **data: Any,
) -> Venue:
    return Venue(
        key=f"x:{id}",
        platform="x",
        url=f"https://x.com/i/communities/{id}",
        subtype="community",
        stub=not name,
        name=name or None,
        description=description or None,
        created_at=parse_time(created) or snowflake_time(id),
        creator=creator.key if creator else None,
        metrics_latest=metrics,
        data=given(**data),
    )


def community_from_url(route: Route, at: datetime) -> Reading:
    return one_group(at, venue=community(str(route.id)))


def group_chat_from_url(route: Route, at: datetime) -> Reading:
    """No provider reads a chat, so its name and members stay unknown."""
    chat = Venue(
        key=f"x:{route.id}",
        platform="x",
        url=route.url,
        subtype=route.source_type,
        stub=True,
        created_at=route.published_at,
    )
    return one_group(at, venue=chat)


def id_of(found: AnyObject) -> str:
    return found.key.removeprefix("x:")


def _post_url(id: str) -> str:
    return f"https://x.com/i/status/{id}"
