"""Plain words for numbers, times, things, outcomes and the rows of lists."""

from datetime import datetime

from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.model.history import Change
from tokentrail.model.objects import AnyObject, Content, Venue
from tokentrail.platforms.registry import traits_of
from tokentrail.query.answers import Finding, First, Listed, ListedAuthor, OutcomeView, Reuse, TrackRecord

_UNITS = (
    (2 * 365 * 86400, 365 * 86400, "years"),
    (2 * 86400, 86400, "days"),
    (7200, 3600, "hours"),
    (120, 60, "min"),
)
_STATUSES = {"error": "unknown", "exhausted": "unknown"}
_LAUNCH_SOURCES = {
    "chain": "the chain",
    "creation": "its stated creation",
    "first_transfer": "its first transfer",
    "first_pool": "its first pool",
    "seen": "its first sighting",
}
_LAUNCHPADS = {"pump": "pump.fun", "launchlab": "Raydium LaunchLab", "dbc": "Meteora DBC"}

TIMINGS = {"added": "added after launch", "undated": "undated link"}
UNREACHABLE = "not at its address: it may have been renamed or removed, or its invite revoked"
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
_DOLLAR_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_OUTCOMES = {True: "graduated", False: "not graduated", None: "outcome unknown"}
_ROOM_FOR_NOTES = 3


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def compact(number: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "K")):
        if abs(number) >= size:
            return f"{number / size:.1f}".removesuffix(".0") + unit
    return f"{number:.0f}"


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


def match_remark(match: str, lookalike: bool) -> str:
    return f"look-alike {match}" if lookalike else "by name" if match == "name" else ""


def noun(kind: str, platform: str | None, source_type: str | None = None) -> str:
    if source_type == "group_chat":
        return "group chat"
    if platform and kind in ("post", "venue"):
        traits = traits_of(platform)
        return traits.post if kind == "post" else traits.venue
    return kind


def status(value: str, kind: str | None = None) -> str:
    """A failed read says nothing of the thing, and a venue's dead name or invite does not prove it gone."""
    if value == "not_found" and kind == "venue":
        return "unreachable"
    return _STATUSES.get(value) or value.replace("_", " ")


def rank_remarks(use: Reuse) -> list[str]:
    remarks = {
        "tied": use.tied,
        TIMINGS["added"]: use.added,
        "not certain": bool(use.rank) and not use.certain,
    }
    return [text for text, applies in remarks.items() if applies]


def first_remark(token: First) -> str:
    remarks = [text for text, applies in (("tied", token.tied), ("added the link", token.added)) if applies]
    return f" ({', '.join(remarks)})" if remarks else ""


def claimed(count: int) -> str:
    verb = "links" if count == 1 else "link"
    return (
        f"{counted(count, 'token')} {verb} an unread or deleted post under this handle, which a URL can forge"
    )


def launch_source(source: str | None) -> str:
    return _LAUNCH_SOURCES.get(source or "creation", str(source))


def launchpad(name: str) -> str:
    return _LAUNCHPADS.get(name, name)


def quote_amount(raw: int, quote_mint: str | None) -> str:
    if quote_mint == WRAPPED_SOL:
        return f"{raw / 1e9:,.9f}".rstrip("0").removesuffix(".") + " SOL"
    return f"{raw:,} raw units" + (f" of {short(quote_mint)}" if quote_mint else "")


def label(found: AnyObject | None, url: str | None, key: str) -> str:
    """The shortest name by which a person knows it."""
    if found and not isinstance(found, Content):
        if isinstance(found, Venue) and found.name and not traits_of(found.platform).venues_speak:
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


def dollars(amount: float) -> str:
    """Such as $4.1k or $655k. It is rounded down, so that a lower bound stays one."""
    size, unit = next((each for each in _DOLLAR_UNITS if amount >= each[0]), (1, ""))
    tenths = int(amount * 10 // size)
    return f"${tenths / 10:g}{unit}" if unit and tenths < 100 else f"${tenths // 10:,}{unit}"


def outcome(found: OutcomeView | None) -> str:
    """Such as `graduated, peak ≥ $655k`."""
    verdict = _OUTCOMES[found.graduated if found else None]
    if found and found.near_free:
        verdict += " near-free"
    if found is None or found.peak_mcap_usd is None:
        return verdict
    return f"{verdict}, peak ≥ {dollars(found.peak_mcap_usd)}"


def outcome_cell(found: OutcomeView | None) -> str:
    """The same under a heading that says "outcome"."""
    return outcome(found).removeprefix("outcome ")


def track_record(record: TrackRecord, noun: str) -> str:
    """Such as `7 earlier tokens: 0 graduated, best $41k, 2 unknown`."""
    if not record.tokens:
        return f"no {noun}s on record"
    head = counted(record.tokens, noun)
    if record.counted < record.tokens:
        head = f"the latest {record.counted:,} of {head}"
    facts = [] if record.graduated is None else [f"{record.graduated:,} graduated"]
    if record.near_free:
        facts.append(f"{counted(record.near_free, 'near-free graduation')} not counted")
    if record.best_peak_usd is not None:
        facts.append(f"best {dollars(record.best_peak_usd)}")
    if record.unknown:
        facts.append("graduation unknown" if record.graduated is None else f"{record.unknown:,} unknown")
    return f"{head}: {', '.join(facts)}"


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
