"""What providers say of the time before this store looked: a wallet's launches, an account's renames, a post's note."""

from collections.abc import Iterator
from datetime import datetime

from tokentrail.model.objects import AnyObject
from tokentrail.model.times import from_ms
from tokentrail.platforms.registry import traits_of
from tokentrail.query.answers import ProviderFact
from tokentrail.query.loaders.snapshot import moment_in
from tokentrail.query.signals.track_records import LaunchCount
from tokentrail.query.words import around_launch, counted


def wallet_facts(wallet: str, launches: LaunchCount) -> Iterator[ProviderFact]:
    if launches:
        seen, tokens, graduated = launches
        yield ProviderFact(
            kind="launches",
            subject=wallet,
            provider="Jupiter",
            seen_at=from_ms(seen),
            text=f"launched {counted(tokens, 'token')}"
            + (f", {graduated:,} graduated" if graduated >= 0 else ""),
            values={"tokens": tokens, "graduated": graduated if graduated >= 0 else None},
        )


def object_facts(
    found: AnyObject | None, subject: str, launched_at: datetime | None = None
) -> Iterator[ProviderFact]:
    """`found` is as of the answer's time. Times are worded from the launch, if there is one."""
    if found is None:
        return
    data, said = found.data, []
    if (count := data.get("rename_count")) is not None:
        last = moment_in(data, "last_renamed_at")
        text = (
            f"changed its handle {'once' if count == 1 else f'{count:,} times'}"
            if count
            else "never changed its handle"
        )
        if count and last:
            text += f", {'' if count == 1 else 'last '}{around_launch(last, launched_at)}"
        said.append(("renames", text, {"rename_count": count, "last_renamed_at": last}))
    if country := data.get("based_in"):
        said.append(("country", f"is based in {country}", {"based_in": country}))
    if note := data.get("community_note"):
        values = {"community_note": note, "community_note_urls": data.get("community_note_urls", [])}
        said.append(("community_note", f"got a community note: {note}", values))
    for kind, text, values in said:
        seen_at = _first_seen(found, next(iter(values)))
        yield ProviderFact(
            kind=kind,
            subject=subject,
            provider=traits_of(found.platform).title,
            seen_at=seen_at,
            text=text,
            values=values,
        )


def _first_seen(found: AnyObject, name: str) -> datetime:
    for revision in reversed(found.revisions):
        if "data" in revision.was and revision.was["data"].get(name) != found.data[name]:
            return revision.observed_at or revision.at
    return found.observed_at
