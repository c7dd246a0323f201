"""The write plan: checks a provider's groups, and gives each object one depth."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.extract.claim_evidence import claim_of_text
from tokentrail.model.claim import Claim
from tokentrail.model.errors import ContractError
from tokentrail.model.objects import Account, AnyObject, Content, Handle, SourceRef, Venue
from tokentrail.model.reading import Group, Reading
from tokentrail.model.times import EPOCH, utc
from tokentrail.model.working_state import Sighting

MAX_DEPTH = 2
_MAX_OUTBOUND_URLS = 50
_BARE_HOST = re.compile(r"[\w.-]{1,253}\.[A-Za-z]{2,63}(?:[/?#]|$)")
_UNREAD = Claim(readable=False)
Normalise = Callable[[str], str | None]


class Planned(Struct, frozen=True):
    object: AnyObject
    sighting: Sighting


def plan_write(reading: Reading, via: str, normalise: Normalise) -> list[Planned]:
    """Each object once, at its least depth, the root first. Raises ContractError."""
    chain = _chain(reading)
    planned: dict[tuple[str, str], Planned] = {}
    for depth, group in enumerate(chain[: MAX_DEPTH + 1]):
        parent = chain[depth + 1].content if depth + 1 < len(chain) else None
        source = SourceRef(via, group.content.key if group.content else None, depth, reading.provider)
        for found in _members(group, parent):
            if not found.key:
                raise ContractError(f"group {group.ref!r} holds an object with no key")
            if (found.type, found.key) not in planned:
                stamped = _stamped(found, reading, source, normalise)
                planned[found.type, found.key] = Planned(
                    stamped, _sighting(stamped, reading, depth, not planned)
                )
    return list(planned.values())


def _chain(reading: Reading) -> list[Group]:
    groups = {group.ref: group for group in reading.groups}
    if not groups:
        raise ContractError("the provider gave no groups")
    if len(groups) < len(reading.groups):
        raise ContractError("two groups have the same ref")
    chain: dict[str, Group] = {}
    ref: str | None = reading.root
    while ref is not None:
        if ref in chain:
            raise ContractError(f"the groups form a cycle at {ref!r}")
        if ref not in groups:
            raise ContractError(f"no group has the ref {ref!r}")
        group = chain[ref] = groups[ref]
        if not (group.content or group.creator or group.venue or group.venue_creator):
            raise ContractError(f"group {ref!r} is empty")
        ref = group.parent_ref
    if strays := groups.keys() - chain.keys():
        raise ContractError(f"group {min(strays)!r} is off the root's chain")
    return list(chain.values())


def _members(group: Group, parent: Content | None) -> Iterator[AnyObject]:
    """The one that a link to this group names comes first."""
    content, creator, venue, venue_creator = group.content, group.creator, group.venue, group.venue_creator
    if content:
        yield replace(
            content,
            creator=creator.key if creator else content.creator,
            venue=venue.key if venue else content.venue,
            parent=parent.key if parent else content.parent,
        )
    if venue:
        yield replace(venue, creator=venue_creator.key if venue_creator else venue.creator)
    yield from filter(None, (creator, venue_creator))


def _stamped(found: AnyObject, reading: Reading, source: SourceRef, normalise: Normalise) -> AnyObject:
    at = utc(reading.observed_at if found.observed_at == EPOCH else found.observed_at)
    counted = any(count is not None for count in (found.metrics_latest or {}).values())
    urls = map(_with_scheme, found.outbound_urls[:_MAX_OUTBOUND_URLS])
    outbound = dict.fromkeys(filter(None, map(normalise, urls)))
    stamped = replace(
        found,
        observed_at=at,
        source_ref=source,
        metrics_latest=found.metrics_latest if counted else None,
        metrics_at=at if counted else None,
        outbound_urls=list(outbound),
    )
    if isinstance(stamped, Content):
        stamped.published_at = stamped.published_at and utc(stamped.published_at)
    else:
        stamped.created_at = stamped.created_at and utc(stamped.created_at)
    if isinstance(stamped, Account) and stamped.handle:
        stamped.handles = [Handle(stamped.handle, at, at)]
    return stamped


def _with_scheme(url: str) -> str:
    """A profile's link is whatever its owner typed."""
    return f"https://{url}" if _BARE_HOST.match(url) else url


def _sighting(found: AnyObject, reading: Reading, depth: int, root: bool) -> Sighting:
    return Sighting(
        type=found.type,
        object=found.key,
        platform=found.platform,
        depth=depth,
        root=root,
        observed_at=found.observed_at,
        status=reading.status if root and found.status == "ok" else found.status,
        handle=None if isinstance(found, Content) else found.handle,
        metrics=found.metrics_latest,
        claim=reading.claim if found.platform == "web" else claim_of(found),
    )


def claim_of(found: AnyObject) -> Claim:
    """What a post, bio or channel says about which token it belongs to."""
    if found.stub:
        return _UNREAD
    if isinstance(found, Content):
        texts = (found.text.primary, found.text.body)
    elif isinstance(found, Venue):
        texts = (found.name, found.description)
    else:
        texts = (found.display_name, found.bio)
    text = "\n".join(filter(None, texts))
    claim = claim_of_text(text)
    # A link that the text shows has been judged among its words, which may disown it.
    if unshown := [url for url in found.outbound_urls if not any(each in url for each in claim.addresses)]:
        claim = claim_of_text("\n".join((text, *unshown)))
    # The part of a long post that was cut off may hold any mint.
    return replace(claim, readable=False) if found.data.get("truncated") else claim
