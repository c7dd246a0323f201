"""TikTok: videos, profiles and tags."""

from tokentrail.platforms.contract import Platform
from tokentrail.platforms.tiktok.keyless import TiktokOembed, TiktokPage
from tokentrail.platforms.tiktok.paid import TiktokApify
from tokentrail.platforms.url_only import content_from_url

# The page gives for free all that Apify does, so money is spent only when the page is refused.
PLATFORM = Platform(providers=(TiktokPage, TiktokApify, TiktokOembed), url_only={"tag": content_from_url})
