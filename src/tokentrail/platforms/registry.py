"""The platforms, by folder name. docs/add-a-platform.md says what a folder holds."""

from functools import cache
from importlib import import_module
from typing import Literal

from msgspec import Struct

PLATFORMS: tuple[str, ...] = (
    "x",
    "telegram",
    "youtube",
    "tiktok",
    "instagram",
    "reddit",
    "github",
    "discord",
    "web",
)


class Traits(Struct, frozen=True, kw_only=True):
    """What the rest of the program knows of a platform. Its `__init__.py` exports this as `TRAITS`."""

    title: str
    short: str
    """Two or three letters, for a narrow terminal."""
    post: str = "post"
    """What its users call a content."""
    venue: str = "venue"
    venues_speak: bool = False
    """A venue is the author of its posts, and takes its name from the same pool as accounts."""
    handles_change_hands: bool = True
    """A handle that one account gives up can be taken by another."""
    post_url_names: Literal["account", "venue"] = "account"
    """Whose handle a post's URL holds."""
    posts_quote: bool = False
    """Its posts commonly quote others, so a token whose post is unread may yet come first on another."""
    whole_id: int = 0
    """The length from which a post's id before an ellipsis cannot have lost its end."""
    reads_at_once: int = 16
    """How many objects the refresh reads side by side: enough to fill a batch, or to wait on many hosts."""


@cache
def traits_of(platform: str) -> Traits:
    """It loads no provider, so a command that only reads may call it."""
    if platform not in PLATFORMS:  # A store may hold rows of a platform that this installation lacks.
        return Traits(title=platform.title(), short=platform)
    traits: Traits = import_module(f"tokentrail.platforms.{platform}").TRAITS
    return traits
