"""X: FxTwitter first, then syndication for a post or vxtwitter for a profile, then the paid twitterapi.io."""

from tokentrail.model.objects import Account, AnyObject
from tokentrail.platforms.contract import Platform
from tokentrail.platforms.url_only import content_from_url
from tokentrail.platforms.x.fxtwitter import FxTwitter
from tokentrail.platforms.x.objects import community_from_url, group_chat_from_url, id_of
from tokentrail.platforms.x.oembed import XOembed
from tokentrail.platforms.x.syndication import Syndication
from tokentrail.platforms.x.twitterapi import TwitterApi
from tokentrail.platforms.x.vxtwitter import VxTwitter

_URL_ONLY = {
    **dict.fromkeys(("search", "intent", "trend", "page"), content_from_url),
    "group_chat": group_chat_from_url,
}


def _refresh_url(found: AnyObject) -> str | None:
    if not isinstance(found, Account) and found.subtype in _URL_ONLY:
        return None
    if isinstance(found, Account) and found.identity == "resolved":
        return f"https://x.com/i/user/{id_of(found)}"
    return found.url


PLATFORM = Platform(
    providers=(FxTwitter, Syndication, VxTwitter, TwitterApi),
    witnesses=(XOembed,),
    url_only=_URL_ONLY,
    stubs={"community": community_from_url},
    refresh_url=_refresh_url,
)
