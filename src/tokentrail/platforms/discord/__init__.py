from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="Discord", short="dc", venue="Discord server")
