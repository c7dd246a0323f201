from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="TikTok", short="tt", post="TikTok video", whole_id=19)
