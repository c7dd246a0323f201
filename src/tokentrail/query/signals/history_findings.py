"""Findings from track records, and from what providers say of the past."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import asdict

from tokentrail.query.answers import Finding, ProviderFact, Severity, TrackRecord
from tokentrail.query.loaders.snapshot import is_home_page
from tokentrail.query.signals.provider_history import object_facts, wallet_facts
from tokentrail.query.signals.relations import MOST_LAUNCHES
from tokentrail.query.signals.token_comparison import ItemSignals, TokenSignals, label_of
from tokentrail.query.words import around_launch, counted, noun, ordinal

_RECENT_RENAME = timedelta(days=30)
_LONGEST_TEXT = 200


def record_findings(signals: TokenSignals) -> Iterator[Finding]:
    token = signals.snapshot.token
    yield from _same_creator(signals)
    if token.creator and (record := _telling(signals.creator_record)):
        text = f"its creator's track record, {record.text}"
        yield Finding(
            code="creator_record",
            severity="note",
            text=text,
            subject=token.creator,
            evidence=_figures(record),
        )
    for item in signals.items:
        use = item.use
        # What became of other tokens on a famous author's posts, or in one newspaper, says little of this one.
        theirs = (use.named or item.own) and not use.depth
        if theirs and (use.kind != "site" or is_home_page(use.entry)) and (record := _telling(item.record)):
            text = f"track record of {_name(item)}, {record.text}"
            yield Finding(
                code=f"{use.kind}_record",
                severity="note",
                text=text,
                subject=use.subject.key,
                evidence=_figures(record),
            )
        if use.kind == "post" or (theirs and use.kind == "account"):
            for fact in object_facts(use.object, use.subject.key, token.launched_at):
                yield from _said(item, fact, token.launched_at or token.recorded_at)


def _telling(record: TrackRecord | None) -> TrackRecord | None:
    """One of which nothing is known would only repeat the token's rank."""
    if record and record.counted and (record.graduated is not None or record.best_peak_usd is not None):
        return record
    return None


def _figures(record: TrackRecord) -> dict[str, object]:
    return {name: value for name, value in asdict(record).items() if name != "text"}


def _name(item: ItemSignals) -> str:
    use = item.use
    if use.kind == "site" or (use.kind == "account" and label_of(use).startswith("@")):
        return label_of(use)
    thing = noun(use.kind, use.entry.platform, use.entry.source_type if use.named else None)
    return f"the {'quoted ' if use.depth else ''}{thing}"


def _same_creator(signals: TokenSignals) -> Iterator[Finding]:
    token, creator = signals.snapshot.token, signals.creator
    if creator is None or token.creator is None:
        return
    fact = next(wallet_facts(token.creator, signals.creator_launches), None)
    evidence: dict[str, object] = {"tokens": creator.effective, "rank": creator.rank, "tied": creator.tied}
    if fact:
        evidence["provider"] = {"name": fact.provider, "seen_at": fact.seen_at, **fact.values}
    if fact and fact.values["tokens"] > creator.effective:
        text = (
            f"its creator wallet {fact.text}, by {fact.provider}'s count"
            f" {around_launch(fact.seen_at, token.launched_at)}; {creator.effective:,} recorded here"
        )
    elif creator.effective > 1:
        text = f"its creator wallet launched {counted(creator.effective - 1, 'other token')}"
        text += f"; this is its {ordinal(creator.rank)}" if creator.rank else ""
        text += " (tied)" if creator.tied else ""
    else:
        return
    shared = creator.effective > MOST_LAUNCHES
    text += "; it may be a launch tool's wallet, so they may be unrelated" if shared else ""
    yield Finding(
        code="same_creator",
        severity="note" if shared else "warning",
        text=text,
        subject=token.creator,
        evidence=evidence,
    )


def _said(item: ItemSignals, fact: ProviderFact, launch: datetime) -> Iterator[Finding]:
    severity: Severity = "warning"
    if fact.kind == "community_note":
        code = "community_note"
    elif fact.kind == "country":
        code = "account_country"
        severity = "note"
    elif not fact.values["rename_count"]:
        return
    elif (last := fact.values["last_renamed_at"]) and launch - last < _RECENT_RENAME:
        code = "recently_renamed"
    else:
        code = "renamed_before"
        severity = "note"
    text = f"{fact.provider} says that {_name(item)} {fact.text}"
    yield Finding(
        code=code,
        severity=severity,
        text=text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…",
        subject=fact.subject,
        evidence={"provider": fact.provider, "seen_at": fact.seen_at, **fact.values},
    )
