"""Short words and colours for what `Queries` answers."""

import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from tokentrail.model.terminals import open_links
from tokentrail.model.times import utc
from tokentrail.model.visible import visible
from tokentrail.platforms.registry import traits_of
from tokentrail.query import words
from tokentrail.query.answers import Brief, Card, ChangeView, EntryView, Finding, Who

FILTERS = {
    "first_on_post": "First on a post",
    "reused_post": "Reused post",
    "recycled_account": "Recycled account",
    "borrowed_site": "Borrowed site",
    "lookalike_ticker": "Look-alike ticker",
}
OWNERSHIP = {
    "match": ("good", "shows this mint"),
    "other": ("bad", "shows another mint"),
    "placeholder": ("warn", "empty mint slot"),
    "none": ("plain", "shows no mint"),
    "unseen": ("plain", "could not be read"),
}
PATTERNS = {
    "P1": "an article",
    "P2": "title and summary",
    "P3": "title only",
    "P4": "site-wide tags only",
    "P5": "behind a wall",
    "P6": "nothing readable",
    "P7": "an unfilled template",
}
_STATUS_TONES = {"ok": "good", "pending": "info"}
_STATUS_TONES |= dict.fromkeys(("not_found", "suspended"), "bad")
_STATUS_TONES |= dict.fromkeys(("blocked", "error", "exhausted", "invalid"), "warn")
_BADGES = {
    "site_no_mint": "site shows no mint",
    "site_placeholder": "empty mint slot",
    "site_unfilled": "unfilled site",
    "site_is_news": "news page",
    "same_creator": "repeat creator",
    "lookalike_ticker": "look-alike ticker",
    "own_post": "post names it",
    "borrowed_post": "post names another",
    "venue_gone": "venue unreachable",
}
_NAMED_BY_HANDLE = ("profile", "name", "handle", "owner")
_THINGS: dict[str | None, str] = {"tweet": "post", "repository": "repo", "other": "", "legacy": "channel"}
_TONE_ORDER = ("bad", "warn", "good", "plain")
_WEB_URL = re.compile(r"https?://[^\s\\]+", re.IGNORECASE)


class Event(NamedTuple):
    at: datetime
    tone: str
    text: str
    subject: str | None = None
    noticed: bool = False
    """`at` is when tokentrail saw it. It happened some time before."""


def platform(name: str | None) -> str:
    return traits_of(name).title if name and name != "none" else "No platform"


def ticker(token: Brief | Card) -> str:
    return visible(token.symbol) or words.short(token.mint)


def terminals(mint: str) -> dict[str, str]:
    return open_links(None, mint)


def kind(who: Who) -> str:
    name, noun = (
        platform(who.platform) if who.platform else "",
        words.noun(who.kind, who.platform, who.source_type),
    )
    return noun if name in noun else f"{name} · {noun}"


def status_tone(status: str) -> str:
    return _STATUS_TONES.get(status, "plain")


def finding_tone(finding: Finding) -> str:
    if finding.code.startswith("own_") or (
        finding.code.startswith("first_on_") and finding.evidence["certain"]
    ):
        return "good"
    return {"alert": "bad", "warning": "warn", "note": "plain"}[finding.severity]


def badge(finding: Finding) -> str:
    """A venue goes by its platform's word, such as `subreddit`."""
    text = _badge(finding)
    if "venue" in text and finding.subject:
        home = finding.subject.removeprefix("venue:").partition(":")[0]
        return text.replace("venue", words.noun("venue", home))
    return text


def _badge(finding: Finding) -> str:
    code, evidence = finding.code, finding.evidence
    if code.startswith("first_on_") and not evidence["certain"]:
        return f"first recorded on {code.removeprefix('first_on_')}"
    if code == "venue_gone" and evidence["status"] == "suspended":
        return "venue suspended"
    if code.startswith("reused_") and evidence.get("rank"):
        return f"{words.ordinal(evidence['rank'])} on {code.removeprefix('reused_')}"
    if code == "same_ticker":
        return f"{words.ordinal(evidence['rank'])} with ticker in 24 h"
    if code.endswith("_record"):
        return f"{code.removesuffix('_record')} track record"
    if code.endswith("_age") and (seconds := evidence.get("age_seconds")) is not None and seconds >= 0:
        return f"{code.removesuffix('_age')} {words.span(seconds)} old"
    return _BADGES.get(code) or code.replace("related_by", "shared").replace("_", " ")


def badges(findings: list[Finding]) -> list[tuple[str, Finding]]:
    """For a row that also shows the links' statuses. Equal badges are one, and plain notes go last."""
    alike: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: _TONE_ORDER.index(finding_tone(each))):
        if finding.code != "unread_links":
            alike.setdefault(badge(finding), []).append(finding)
    return [(f"{text} ×{len(each)}" if each[1:] else text, each[0]) for text, each in alike.items()]


def link_name(entry: EntryView) -> str:
    """What a link is, in a word or two: a site's host, a handle, or the kind of thing."""
    if entry.platform == "web" and entry.url:
        return entry.url.split("/")[2].removeprefix("www.")
    if entry.platform is None:
        return entry.field
    if entry.target and entry.source_type in _NAMED_BY_HANDLE:
        return f"{platform(entry.platform)} @{entry.target.split(':', 2)[2]}"
    return f"{platform(entry.platform)} {_THINGS.get(entry.source_type, entry.source_type) or ''}".strip().replace(
        "_", " "
    )


def is_clickable(url: object) -> bool:
    return isinstance(url, str) and url.isprintable() and bool(_WEB_URL.fullmatch(url))


def moment(value: datetime | str) -> datetime:
    return utc(datetime.fromisoformat(value)) if isinstance(value, str) else value


def time(value: datetime | str) -> str:
    return moment(value).isoformat(" ", "seconds")[:19]


def after(launched_at: datetime, seconds: int) -> str:
    """As a value for `as_of`."""
    return (launched_at + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def born(found: dict[str, Any] | None) -> Event | None:
    """When an object came to be."""
    found = found or {}
    for at, text in (
        (found.get("data", {}).get("domain_created_date"), "registered"),
        (found.get("published_at"), "published"),
        (found.get("created_at"), "created"),
    ):
        if at:
            return Event(moment(at), "plain", text)
    return None


def label(found: dict[str, Any]) -> str:
    if found.get("handle"):
        return f"@{found['handle']}"
    if found["type"] == "content" and found["platform"] != "web":
        return words.noun("post", found["platform"])
    return str(found.get("name") or found["data"].get("domain") or found["url"] or found["key"])


def timeline(card: Card) -> list[Event]:
    labels = {(each["type"], each["key"]): label(each) for each in card.objects}
    depths = {(link.type, link.object): link.link_depth for link in reversed(card.links)}
    events = [Event(card.launched_at, "info", "launch")] if card.launched_at else []
    if card.outcome.graduated_at:
        events.append(Event(card.outcome.graduated_at, "good", "graduated"))
    for found in card.objects:
        name = found["type"], found["key"]
        if birth := born(found):
            text = f"{'quoted ' if depths.get(name) and found['type'] == 'content' else ''}{labels[name]} {birth.text}"
            events.append(Event(birth.at, "plain", text, ":".join(name)))
    for use in card.reuse:
        # An unread post's id may tell its time.
        if (
            use.kind == "post"
            and use.level == "target"
            and card.launched_at
            and use.age_at_launch is not None
        ):
            at = card.launched_at - timedelta(seconds=use.age_at_launch)
            events.append(Event(at, "plain", f"{words.noun('post', use.platform)} published", use.subject))
    events += [_of_change(each, labels.get((each.type, each.subject))) for each in card.changes]
    return sorted(events, key=lambda event: event.at)


def history(who: Who) -> list[Event]:
    return [*filter(None, [born(who.object)]), *(_of_change(each, None) for each in who.changes)]


def _of_change(change: ChangeView, label: str | None) -> Event:
    tone = "bad" if change.kind in ("deleted", "unreachable", "suspended", "site_gone") else "warn"
    if change.kind == "ownership":
        return Event(change.observed_at, tone, f"{change.field} {change.text}", noticed=True)
    if label is None:
        return Event(change.observed_at, tone, change.text, noticed=True)
    text = change.text if change.kind == "renamed" else f"{label}: {change.text}"
    return Event(change.observed_at, tone, text, f"{change.type}:{change.subject}", noticed=True)
