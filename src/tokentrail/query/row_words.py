"""What a row of launches says, on the dashboard and in the terminal alike."""

from tokentrail.query.answers import Finding, Listed, ListedAuthor, TrackRecord
from tokentrail.query.words import compact

_ROOM_FOR_NOTES = 3


def row_findings(token: Listed) -> list[Finding]:
    """Plain notes give way to warnings. What speaks for the token stays, and so does what is not known of it."""
    findings = [each for each in token.findings if not each.code.endswith("_record")]
    warned = any(each.severity != "note" for each in findings)
    kept: list[Finding] = []
    notes: list[Finding] = []
    for each in findings:
        tells = each.code.startswith(("first_on_", "own_", "links_unknown", "unread_links"))
        (kept if tells or each.severity != "note" else notes).append(each)
    return kept if warned else kept + notes[:_ROOM_FOR_NOTES]


def followers(author: ListedAuthor) -> str:
    noun = "followers" if author.subject.startswith("account:") else "members"
    return f"{noun} unknown" if author.followers is None else f"{compact(author.followers)} {noun}"


def track_records(token: Listed) -> list[tuple[str, TrackRecord]]:
    """Whose each is. One with no earlier token is left out."""
    records = [("creator", token.creator_record)]
    records += [(token.author.label, token.author.record)] if token.author else []
    return [(whose, record) for whose, record in records if record and record.tokens]
