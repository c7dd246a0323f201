from tokentrail.platforms.registry import Traits

TRAITS = Traits(title="GitHub", short="gh", post="repository")
