"""What a subject's page shows so that the findings that lead there can be checked."""

from datetime import datetime
from typing import Any, NamedTuple

from tokentrail.model.status import Status
from tokentrail.query.answers import EntryView, Who
from tokentrail.query.queries import Queries
from tokentrail.server.dashboard.wording import moment

_TEXT_FIELDS = ("text", "bio", "description")


class Version(NamedTuple):
    seen_at: datetime
    text: str


def text_versions(who: Who) -> list[Version]:
    """Each wording of a post, bio or description, oldest first. Empty if it was never seen to change."""
    edits = [each for each in who.changes if each.kind == "edited" and each.field in _TEXT_FIELDS]
    if not edits or not who.object:
        return []
    first = Version(moment(who.object["observed_at"]), _text(edits[0].old))
    return [first, *(Version(each.observed_at, _text(each.new)) for each in edits)]


def _text(value: Any) -> str:
    parts = (value.get("primary"), value.get("body")) if isinstance(value, dict) else (value,)
    return "\n".join(filter(None, parts))


async def unread_link(queries: Queries, who: Who, when: dict[str, Any]) -> EntryView | None:
    """A thing that was never read has no object, so its status is that of the latest listed token's link."""
    if who.object or not who.tokens or who.kind in ("wallet", "image", "tracking", "ip"):
        return None
    entries = (await queries.token(who.tokens[-1].mint, **when)).entries
    return next(
        (each for each in entries if each.target == who.target and each.status is not Status.OK), None
    )
