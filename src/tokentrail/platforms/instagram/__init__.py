from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="Instagram", short="ig", post="Instagram post", whole_id=11)
