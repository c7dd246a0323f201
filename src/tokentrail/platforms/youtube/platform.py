"""YouTube: videos and channels."""

from tokentrail.platforms.contract import Platform
from tokentrail.platforms.youtube.data_api import DataApi
from tokentrail.platforms.youtube.keyless import ChannelPage, Feed, YoutubeOembed

PLATFORM = Platform(providers=(DataApi, YoutubeOembed, ChannelPage, Feed))
