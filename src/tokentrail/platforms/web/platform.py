"""Websites: what is done for each kind."""

from datetime import datetime

from tokentrail.model.objects import AnyObject, Content
from tokentrail.model.reading import Group, Reading
from tokentrail.model.route import Route
from tokentrail.platforms.contract import Platform
from tokentrail.platforms.web.provider import Website


def _social_post(route: Route, at: datetime) -> Reading:
    content = Content(
        key=route.url,
        platform="web",
        url=route.url,
        subtype=route.source_type,
        published_at=route.published_at,
        data={"handle": route.handle, "post_id": route.id},
    )
    return Reading(groups=[Group(ref="root", content=content)], root="root", observed_at=at)


def _refresh_url(found: AnyObject) -> str | None:
    return found.url if isinstance(found, Content) and found.subtype in Website.source_types else None


PLATFORM = Platform(
    providers=(Website,),
    url_only={"web_social_post": _social_post},
    unsupported={
        "web_tool": "a launch, trading or explorer tool, whose pages say nothing of the token",
        "web_social": "a site whose pages hold nothing for a reader who is not logged in",
    },
    refresh_url=_refresh_url,
)
