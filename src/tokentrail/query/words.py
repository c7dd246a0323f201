"""Plain words for numbers, times and things."""

from datetime import datetime

from tokentrail.model.history import Change
from tokentrail.model.objects import AnyObject, Content, Venue

_UNITS = (
    (2 * 365 * 86400, 365 * 86400, "years"),
    (2 * 86400, 86400, "days"),
    (7200, 3600, "hours"),
    (120, 60, "min"),
)
_POSTS = {
    "x": "tweet",
    "youtube": "YouTube video",
    "tiktok": "TikTok video",
    "github": "repository",
    "instagram": "Instagram post",
    "reddit": "Reddit post",
    "telegram": "Telegram post",
}
_VENUES = {"x": "community", "telegram": "Telegram chat", "reddit": "subreddit", "discord": "Discord server"}
_VERDICTS = {
    "match": "now shows this mint",
    "other": "now shows another mint",
    "placeholder": "now has an empty slot for the mint",
    "unseen": "can no longer be read",
}
_EVENTS = {
    "site_changed": "site changed",
    "site_gone": "site gone",
    "unreachable": "no longer at its address",
    "restored": "back again",
}


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    seconds = abs(seconds)
    for least, size, unit in _UNITS:
        if seconds >= least:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} s"


def around_launch(moment: datetime, launched_at: datetime | None) -> str:
    if launched_at is None:
        return f"on {moment:%Y-%m-%d at %H:%M} UTC"
    seconds = (moment - launched_at).total_seconds()
    return f"{span(seconds)} {'before' if seconds < 0 else 'after'} launch"


def short(address: str) -> str:
    """Makers choose about four letters at either end, and imitators copy them, so it shows more than that."""
    return f"{address[:8]}…{address[-6:]}" if len(address) > 16 else address


def noun(kind: str, platform: str | None) -> str:
    if kind == "post":
        return _POSTS.get(platform or "", kind)
    return _VENUES.get(platform or "", kind) if kind == "venue" else kind


def label(found: AnyObject | None, url: str | None, key: str) -> str:
    """The shortest name by which a person knows it."""
    if found and not isinstance(found, Content):
        if isinstance(found, Venue) and found.name and found.platform != "telegram":
            return found.name
        if found.handle:
            return f"@{found.handle}"
    address = url or (found and found.url)
    return address.partition("://")[2].removeprefix("www.").rstrip("/") if address else key


def change(change: Change) -> str:
    if change.kind == "renamed":
        return f"renamed from @{change.old} to @{change.new}"
    if change.kind == "ownership":
        return _VERDICTS.get(change.new["ownership"], "no longer shows a mint")
    if change.kind in ("link_added", "link_removed"):
        return f"{change.kind.replace('_', ' ')}: {change.new or change.old or change.field}"
    if change.kind == "edited":
        return f"{change.field.replace('_', ' ')} changed"
    return _EVENTS.get(change.kind, change.kind)
