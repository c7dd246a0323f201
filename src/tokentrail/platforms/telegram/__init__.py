from tokentrail.platforms.registry import Traits

TRAITS = Traits(
    title="Telegram",
    short="tg",
    post="Telegram post",
    venue="Telegram chat",
    venues_speak=True,
    post_url_names="venue",
    whole_id=12,
)
