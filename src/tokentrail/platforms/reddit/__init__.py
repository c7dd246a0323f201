from tokentrail.platforms.registry import Traits

TRAITS = Traits(
    title="Reddit",
    short="rd",
    post="Reddit post",
    venue="subreddit",
    post_url_names="venue",
    whole_id=7,
    handles_change_hands=False,
)
