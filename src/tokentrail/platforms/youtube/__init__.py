from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="YouTube", short="yt", post="YouTube video", reads_at_once=50, whole_id=11)
