from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="Web", short="web", reads_at_once=48)
