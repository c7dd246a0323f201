from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="X", short="x", post="tweet", venue="community", posts_quote=True, whole_id=19)
