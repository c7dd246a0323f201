"""Reddit: posts, comments, subreddits and users. Reddit's own API is closing, so none of these uses it."""

from tokentrail.platforms.contract import Platform
from tokentrail.platforms.reddit.arctic_shift import ArcticShift
from tokentrail.platforms.reddit.oembed import RedditOembed
from tokentrail.platforms.reddit.paid import ApifyListings, ApifyPosts

PLATFORM = Platform(providers=(ApifyPosts, ArcticShift, RedditOembed, ApifyListings))
