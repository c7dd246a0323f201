"""What is worth saying about a token, in plain words, each with its evidence. There is no overall score."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from tokentrail.index.users import ReuseStats
from tokentrail.model.claim import Ownership
from tokentrail.model.objects import Account
from tokentrail.model.status import GONE, Status
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Token
from tokentrail.query.answers import Finding, Severity
from tokentrail.query.loaders.authors import mismatched_handle
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot, is_home_page
from tokentrail.query.signals.copycats import ticker_findings
from tokentrail.query.signals.domain_names import name_in_domain
from tokentrail.query.signals.history_findings import record_findings
from tokentrail.query.signals.token_comparison import NAMED_AT_MOST, ItemSignals, TokenSignals, label_of
from tokentrail.query.words import UNREACHABLE, around_launch, counted, noun, ordinal, short, span

OLD_DOMAIN = timedelta(days=730)
_NEW = timedelta(days=7)
_SEVERITIES = ("alert", "warning", "note")
_UNREAD = {
    Status.PENDING: "not read yet",
    Status.BLOCKED: "blocked",
    Status.ERROR: "unknown after a failed read, to be tried again",
    Status.EXHAUSTED: "unknown after five failed reads",
    Status.SKIPPED_PAID: "in need of a paid provider",
    Status.INVALID: "not understood",
}


def findings_of(signals: TokenSignals) -> list[Finding]:
    """The gravest first."""
    token = signals.snapshot.token
    found: list[Finding] = []
    for item in signals.items:
        use = item.use
        if use.depth:
            found += _quoted(item)
            continue
        found += _reuse(item)
        if use.kind == "page" and use.entry.source_type == "web_site":
            found += _page_of_site(signals.snapshot, item)
            continue
        found += _forged(signals.snapshot, use)
        found += _handles(token, item)
        found += _ownership(item)
        found += _gone(token, use)
        found += _age(token, item)
        if use.kind == "site":
            found += _site(token, use)
    found += record_findings(signals)
    found += _shared(signals)
    found += ticker_findings(token, signals.ticker)
    found += _links(signals.snapshot)
    return sorted(found, key=lambda each: _SEVERITIES.index(each.severity))


def seconds_behind(stats: ReuseStats) -> float | None:
    if stats.ranked_at is None or stats.first is None:
        return None
    return (stats.ranked_at - stats.first[0]) / 1000


def age_at_launch(token: Token, born_at: datetime | None) -> float | None:
    return (token.launched_at - born_at).total_seconds() if token.launched_at and born_at else None


def _about(use: LinkedItem, code: str, severity: Severity, text: str, **evidence: Any) -> Finding:
    return Finding(code=code, severity=severity, text=text, subject=use.subject.key, evidence=evidence)


def _name(use: LinkedItem) -> str:
    """Such as `the tweet`, `@cat` or `cat.com`."""
    if use.entry.source_type == "web_site" and not is_home_page(use.entry):
        return f"its page on {use.entry.domain}"
    label = label_of(use)
    return label if use.kind == "site" or label.startswith("@") else f"the {_noun(use)}"


def _noun(use: LinkedItem) -> str:
    return noun(use.kind, use.entry.platform, use.entry.source_type if use.named else None)


def _reuse(item: ItemSignals) -> Iterator[Finding]:
    use, stats = item.use, item.stats
    # Many tokens on one famous author, or on one newspaper's domain, say nothing of this token.
    if not stats or not (use.named or item.own) or (use.kind == "site" and not is_home_page(use.entry)):
        return
    thing = f"this {_noun(use)}"
    if use.kind in ("site", "account"):
        thing += f" ({label_of(use)})"
    behind, first_added = seconds_behind(stats), bool(item.first and item.first.added)
    first_at = stats.first and from_ms(stats.first[0])
    evidence = {
        "rank": stats.rank,
        "certain": item.certain,
        "tied": stats.tied,
        "added": stats.added,
        "direct": stats.direct,
        "effective": stats.effective,
        "level": use.subject.level,
        "first_mint": stats.first and stats.first[1],
        "first_launched_at": None if first_added else first_at,
        "first_ranked_at": first_at,
        "seconds_behind": behind,
    }
    others = stats.effective - 1
    added = "; it added the link after launch" if stats.added else ""
    in_all = f"; {stats.effective:,} in all"
    if stats.tied_with_first:
        text = f"tied for earliest on {thing}: nothing tells the order within that second{in_all}{added}"
        yield _about(use, f"tied_on_{use.kind}", "warning", text, **evidence)
    elif stats.rank == 1 and (others or use.kind == "post"):
        text = f"first token on {thing}" if item.certain else f"first recorded token on {thing}"
        text += (f"; {others:,} more since" if others else "") + added
        text += "" if item.certain else "; not certain to be the first"
        yield _about(use, f"first_on_{use.kind}", "note", text, **evidence)
    elif stats.rank and stats.rank > 1 and behind is not None:
        place = ordinal(stats.rank) + (" (tied)" if stats.tied else "")
        text = f"{place} token on {thing}, {span(behind)} after the first"
        text += " added it" if first_added else ""
        text += in_all if stats.effective > stats.rank else ""
        text += "; the first may have added the link later" if item.first and item.first.undated else ""
        yield _about(use, f"reused_{use.kind}", "warning", text + added, **evidence)
    elif others > 0:
        text = (
            f"{thing} is also linked by {counted(others, 'other token')}; this one's launch time is unknown"
        )
        yield _about(use, f"reused_{use.kind}", "warning", text, **evidence)


def _page_of_site(snapshot: TokenSnapshot, item: ItemSignals) -> Iterator[Finding]:
    """Only what is not said of its site."""
    page = item.use
    yield from _gone(snapshot.token, page)
    sites = [use for use in snapshot.uses if use.kind == "site" and use.entry.domain == page.entry.domain]
    if all(site.ownership is not page.ownership for site in sites):
        yield from _ownership(item)


def _quoted(item: ItemSignals) -> Iterator[Finding]:
    """A quote is a new post, which would otherwise pass as the first of its story."""
    use, stats = item.use, item.stats
    if (
        use.kind == "post"
        and stats
        and stats.first
        and stats.rank
        and stats.rank > 1
        and not stats.tied_with_first
    ):
        earlier = counted(stats.rank - 1, "earlier token")
        text = f"it quotes a {noun(use.kind, use.entry.platform)} that {earlier} used"
        evidence = {
            "rank": stats.rank,
            "certain": item.certain,
            "tied": stats.tied,
            "first_mint": stats.first[1],
            "seconds_behind": seconds_behind(stats),
        }
        yield _about(use, "quotes_reused_post", "warning", text, **evidence)


def _forged(snapshot: TokenSnapshot, use: LinkedItem) -> Iterator[Finding]:
    if use.impossible:
        text = f"the {_noun(use)}'s id is made up: the time in it had not come when the link was seen"
        yield _about(use, "impossible_id", "alert", text, url=use.entry.url)
    if use.named and isinstance(use.author, Account) and (handle := mismatch_of(snapshot, use)):
        text = f"its link names @{handle}, but the {_noun(use)} is by @{use.author.handle}"
        evidence = {"claimed": handle, "handle": use.author.handle, "author": use.author.key}
        yield _about(use, "handle_mismatch", "alert", text, **evidence)


def mismatch_of(snapshot: TokenSnapshot, post: LinkedItem) -> str | None:
    """A token may link one post under several handles."""
    urls = (entry.url for entry in snapshot.entries if entry.target == post.entry.target)
    return next(filter(None, (mismatched_handle(url, post.author) for url in urls)), None)


def _handles(token: Token, item: ItemSignals) -> Iterator[Finding]:
    use, account = item.use, item.use.object
    if not isinstance(account, Account) or use.link is None:
        return
    theirs = use.named or item.own
    mints = list(dict.fromkeys(mint for former in item.formers for mint in former.mints))
    linked_as = use.link.handle or account.handle
    if item.formers and (mints or theirs):
        latest = item.formers[0]
        text = f"@{linked_as} was @{latest.handle} {around_launch(latest.last_seen, token.launched_at)}"
        if len(item.formers) > 1:
            text += f", and had {counted(len(item.formers) - 1, 'other handle')} before"
        if mints:
            text += f"; {counted(len(mints), 'other token')} linked it under an old handle"
        formers = [
            {"handle": each.handle, "last_seen": each.last_seen, "tokens": each.mints[:NAMED_AT_MOST]}
            for each in item.formers
        ]
        severity: Severity = "alert" if mints else "warning"
        yield _about(use, "recycled_account", severity, text, handles=formers, earlier_tokens=len(mints))
    if theirs and account.handle and linked_as and account.handle.lower() != linked_as.lower():
        seen = max(each.first_seen for each in account.handles)
        text = (
            f"@{linked_as} is now @{account.handle}, first noticed {around_launch(seen, token.launched_at)}"
        )
        yield _about(use, "account_renamed", "warning", text, old=linked_as, new=account.handle, seen_at=seen)


def _ownership(item: ItemSignals) -> Iterator[Finding]:
    use = item.use
    former = _former_handle(use)
    if use.ownership is Ownership.MATCH:
        verb = "shows" if use.entry.platform == "web" else "names"
        text = f"as @{former}, it named this mint" if former else f"{_name(use)} {verb} this mint"
        yield _about(use, f"own_{use.kind}", "note", text, ownership=use.ownership, found_in=use.found_in)
    elif use.ownership is Ownership.OTHER and use.named:
        shown = f"as @{former}, it showed" if former else f"{_name(use)} shows"
        text = f"{shown} another mint, {short(use.other_mint or '')}"
        yield _about(
            use, f"borrowed_{use.kind}", "alert", text, other_mint=use.other_mint, found_in=use.found_in
        )
    elif use.kind == "site" and use.ownership is Ownership.PLACEHOLDER:
        text = f"{_name(use)} has an empty slot for the mint"
        yield _about(use, "site_placeholder", "note", text, ownership=use.ownership)
    elif use.kind == "site" and use.ownership is Ownership.NONE:
        yield _about(use, "site_no_mint", "note", f"{_name(use)} shows no mint", ownership=use.ownership)
    elif use.kind == "site" and use.ownership is Ownership.UNSEEN and use.status is Status.OK:
        text = f"{_name(use)} could not be checked for a mint"
        yield _about(use, "site_unseen", "note", text, ownership=use.ownership)


def _former_handle(use: LinkedItem) -> str | None:
    """The handle under which the verdict was reached, if the account has another now."""
    link, account = use.link, use.object
    if not (link and link.handle and isinstance(account, Account) and account.handle):
        return None
    stands = (use.ownership, use.other_mint) == (link.ownership, link.other_mint)
    return link.handle if stands and link.handle.lower() != account.handle.lower() else None


def _gone(token: Token, use: LinkedItem) -> Iterator[Finding]:
    if use.status not in GONE or use.kind == "search" or (use.kind == "site" and not is_home_page(use.entry)):
        return
    if use.impossible:  # It was never there.
        return
    state = "suspended" if use.status is Status.SUSPENDED else "dead" if use.kind == "site" else "gone"
    if use.kind == "venue" and use.status is Status.NOT_FOUND:
        state = UNREACHABLE
    text = f"{_name(use)} is {state}"
    if use.gone_at:
        text += f", first noticed {around_launch(use.gone_at, token.launched_at)}"
    after = age_at_launch(token, use.gone_at)
    evidence = {"status": use.status, "seen_at": use.gone_at, "seconds_after_launch": after and -after}
    yield _about(use, f"{use.kind}_gone", "alert" if use.named else "warning", text, **evidence)


def _age(token: Token, item: ItemSignals) -> Iterator[Finding]:
    use = item.use
    seconds = age_at_launch(token, use.born_at)
    if use.born_at is None or seconds is None or not (use.named or item.own):
        return
    when, evidence = (
        around_launch(use.born_at, token.launched_at),
        {"at": use.born_at, "age_seconds": seconds},
    )
    new = seconds < _NEW.total_seconds()
    if use.kind == "site":
        code = "new_domain" if new else "old_domain" if seconds > OLD_DOMAIN.total_seconds() else "domain_age"
        yield _about(use, code, "warning" if new else "note", f"domain registered {when}", **evidence)
    elif use.kind in ("account", "venue"):
        code = f"new_{use.kind}" if new else f"{use.kind}_age"
        severity: Severity = "warning" if new and use.kind == "account" else "note"
        yield _about(use, code, severity, f"{_name(use)} was created {when}", **evidence)
    else:
        yield _about(use, f"{use.kind}_age", "note", f"{_name(use)} was published {when}", **evidence)


def _site(token: Token, use: LinkedItem) -> Iterator[Finding]:
    # A mint on the page settles whose it is. Until then, the name is some evidence.
    if use.ownership not in (Ownership.MATCH, Ownership.OTHER) and name_in_domain(token, use.subject.key):
        text = f"the domain {use.subject.key} contains this token's name or ticker"
        yield _about(use, "name_in_domain", "note", text, name=token.name, symbol=token.symbol)
    data = use.object.data if use.object else {}
    if data.get("pattern") == "P7":
        text = f"{_name(use)} is a template that nobody filled in"
        yield _about(use, "site_unfilled", "warning", text, pattern="P7")
    if data.get("is_news"):
        yield _about(use, "site_is_news", "note", f"{_name(use)} is a news page", is_news=True)


def _shared(signals: TokenSignals) -> Iterator[Finding]:
    for relation in signals.relations:
        others = counted(len(relation.mints), "other token")
        verb = "shown" if relation.via == "site" else "named"
        text = f"{_name(relation.use)} has also {verb} the mint of {others}"
        severity: Severity = "alert"
        if relation.via == "tracking":
            text = f"its site shares the tracking id {relation.subject.partition(':')[2]} with {others}"
            later = relation.subject in signals.later_ids
            text += ", and another had it first" if later else "; no other is known to have had it first"
            severity = "alert" if later else "note"
        yield _sharing(
            f"related_by_{relation.via}",
            severity,
            text,
            relation.subject,
            len(relation.mints),
            relation.mints,
        )
    if signals.images:
        mark, sharers = max(
            signals.images.items(), key=lambda each: (each[1].count, ":phash:" not in each[0])
        )
        which = "a look-alike" if mark.startswith("image:phash:") else "the same"
        text = f"{which} image is on {counted(sharers.count, 'other token')}"
        yield _sharing("same_image", "warning", text, mark, sharers.count, sharers.mints)


def _sharing(code: str, severity: Severity, text: str, subject: str, count: int, mints: list[str]) -> Finding:
    evidence = {"count": count, "tokens": mints[:NAMED_AT_MOST]}
    return Finding(code=code, severity=severity, text=text, subject=subject, evidence=evidence)


def _links(snapshot: TokenSnapshot) -> Iterator[Finding]:
    entries = snapshot.entries
    linked = any(entry.target for entry in entries)
    if not linked and (snapshot.metadata == "unread" or not snapshot.links_known):
        text = "its links are unknown: its launch metadata is unread"
        yield Finding(code="links_unknown", severity="note", text=text)
    elif not linked:
        text = "none of its link fields holds a link" if entries else "no links are on record"
        yield Finding(code="no_links", severity="note", text=text)
    for entry in entries:
        if entry.removed_at:
            when = around_launch(entry.removed_at, snapshot.token.launched_at)
            yield Finding(
                code="link_removed",
                severity="warning",
                text=f"its {entry.field} link is missing from its listing, noticed {when}",
                subject=entry.target,
                evidence={"url": entry.url, "seen_at": entry.removed_at},
            )
    if unread := Counter(
        status for _, status in {(e.target, e.status) for e in entries} if status in _UNREAD
    ):
        counts = {status.value: unread[status] for status in _UNREAD if status in unread}
        text = "; ".join(
            f"{counted(count, 'link')} {_UNREAD[Status(name)]}" for name, count in counts.items()
        )
        yield Finding(code="unread_links", severity="note", text=text, evidence=dict(counts))
