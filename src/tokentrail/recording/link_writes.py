"""The writes that tie one token to what a read of one target saw."""

from datetime import datetime, timedelta

from tokentrail.model.claim import Ownership
from tokentrail.model.history import Mark, own_mark
from tokentrail.model.revision import revise
from tokentrail.model.status import Status
from tokentrail.model.tokens import Entry, Link, Token
from tokentrail.model.working_state import Sighting
from tokentrail.recording.link_entries import route_of
from tokentrail.store.query import CompareAndSwap, Insert, InsertIfAbsent, Op
from tokentrail.store.tables import LINKS, MARKS

_SEEN_THEN = (
    "link_depth",
    "root",
    "observed_at",
    "status",
    "handle",
    "metrics",
    "ownership",
    "other_mint",
    "found_in",
)
_ANNOUNCED_WITHIN = timedelta(minutes=10)


def link_ops(
    token: Token, entries: list[Entry], sightings: list[Sighting], stored: list[Link], now: datetime
) -> list[Op]:
    """`entries` share one target, and `stored` are the token's links for it.

    A finished set of links stands. What a failed attempt left is replaced.
    """
    if not sightings or any(link.root and link.status is Status.OK for link in stored):
        return []
    left = {(link.type, link.object): link for link in stored}
    ops: list[Op] = []
    # The root goes last, so that a stored root vouches for the rest.
    for sighting in reversed(sightings):
        link = _link(token, entries, sighting, now)
        link.holds_from = _holds_from(entries, sightings[0], sighting)
        ops += _own_marks(link, sighting, sightings[0], entries[0])
        if (old := left.pop((link.type, link.object), None)) is None:
            ops.append(Insert(LINKS, link))
        elif old.ended_at is None and (old.status, old.ownership) != (link.status, link.ownership):
            values = {name: getattr(link, name) for name in _SEEN_THEN}
            ops.append(CompareAndSwap(LINKS, revise(old, now, values, link.observed_at), old.version))
    return [*(ended(link, now) for link in left.values() if link.ended_at is None), *ops]


def ended(link: Link, now: datetime) -> Op:
    return CompareAndSwap(LINKS, revise(link, now, {"ended_at": now}), link.version)


def judge(sighting: Sighting, mint: str) -> tuple[Ownership | None, str | None]:
    """The verdict for a link, and the mint that is presented in this one's place."""
    if sighting.claim is None:
        return None, None
    verdict = sighting.claim.verdict(mint)
    if verdict is Ownership.NONE and sighting.platform != "web":
        return None, None
    return verdict, sighting.claim.presented[0] if verdict is Ownership.OTHER else None


def predates_launch(sighting: Sighting, token: Token) -> bool:
    """A copy from before the launch could not show this mint, so it may give `match` and nothing else."""
    if sighting.claim is None or token.launched_at is None:
        return False
    # A token that we hold exists, even if its source's clock runs ahead of ours.
    if sighting.observed_at >= min(token.launched_at, token.recorded_at):
        return False
    return sighting.claim.verdict(token.mint) is not Ownership.MATCH


def _holds_from(entries: list[Entry], root: Sighting, sighting: Sighting) -> datetime | None:
    """A target that names its object by id has always named that one."""
    target = entries[0].target or ""
    platform, _, id = target.split(":", 2)
    if root.type == "content":
        by_id = root.object == target or (platform != "web" and root.object.endswith(id))
    else:
        by_id = root.object == f"{platform}:{id}"
    if not by_id or (":@" in sighting.object and sighting.type != "content"):
        return sighting.observed_at
    redirected = [entry.holds_from for entry in entries if entry.holds_from]
    return min(redirected) if len(redirected) == len(entries) else None


def _own_marks(link: Link, sighting: Sighting, root: Sighting, entry: Entry) -> list[Op]:
    """An account, venue or site that names this mint is the token's own, and so is the author of such a post."""
    if sighting.depth or (sighting.type == "content" and sighting.platform != "web"):
        return []
    speakers = [sighting, root] if sighting.type == "account" and root.type == "content" else [sighting]
    for speaker in speakers:
        claim = speaker.claim
        if claim and claim.is_about(link.mint) and (speaker is sighting or _announces(link, entry)):
            mark = Mark(
                mark=own_mark(link.type, link.object),
                type="token",
                holder=link.mint,
                observed_at=max(speaker.observed_at, link.declared_at),
                recorded_at=link.recorded_at,
            )
            return [InsertIfAbsent(MARKS, mark)]
    return []


def _announces(link: Link, entry: Entry) -> bool:
    """Whether the post was out at about launch. Exchanges and callers name a mint too, but later."""
    in_its_id = route.published_at if (route := route_of(entry)) else None
    published = min(filter(None, (in_its_id, link.declared_at, link.observed_at)))
    return link.launched_at is not None and published <= link.launched_at + _ANNOUNCED_WITHIN


def _link(token: Token, entries: list[Entry], sighting: Sighting, now: datetime) -> Link:
    first = min(entries, key=lambda entry: entry.declared_at)
    ownership, other_mint = judge(sighting, token.mint)
    found_in = sighting.claim.source(token.mint) if sighting.claim else None
    # A site, a bio or a channel's description can be rewritten for the launch. A post cannot.
    if (sighting.type != "content" or sighting.platform == "web") and predates_launch(sighting, token):
        ownership, other_mint, found_in = Ownership.UNSEEN, None, None
    return Link(
        mint=token.mint,
        target=first.target or "",
        type=sighting.type,
        object=sighting.object,
        platform=sighting.platform,
        link_depth=sighting.depth,
        root=sighting.root,
        entry_url=first.url or first.raw,
        declared_at=first.declared_at,
        launched_at=token.launched_at,
        linked_at=now,
        recorded_at=now,
        observed_at=sighting.observed_at,
        status=sighting.status,
        handle=sighting.handle,
        metrics=sighting.metrics,
        ownership=ownership,
        other_mint=other_mint,
        found_in=found_in,
    )
