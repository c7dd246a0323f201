"""A subject is a thing that tokens share, with the keys of the index that make it up."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec import Struct

from tokentrail.index.keys import kind_of, object_key, route_of, site_key, target_key, wallet_key
from tokentrail.index.users import Keys
from tokentrail.model.objects import Account, AnyObject, Content, ObjectType
from tokentrail.platforms.registry import traits_of
from tokentrail.query.answers import Level, LinkedKind, SubjectKind


class Subject(Struct, frozen=True, gc=False):
    kind: SubjectKind
    key: str
    """What `who` takes."""
    keys: Keys
    level: Level = "target"


def kind_of_object(found: AnyObject) -> LinkedKind:
    if not isinstance(found, Content):
        return "account" if isinstance(found, Account) else "venue"
    return kind_of(found.platform, "content", found.subtype) or "page"


def site(domain: str) -> Subject:
    return Subject("site", domain, (site_key(domain),))


def wallet(address: str) -> Subject:
    return Subject("wallet", address, (wallet_key(address),))


def of_target(kind: SubjectKind, target: str) -> Subject:
    """Where nothing was read."""
    return Subject(kind, target, (target_key(kind, target),))


def of_object(
    kind: LinkedKind, found: AnyObject, target: str | None, holders: Mapping[str, Sequence[str]]
) -> Subject:
    """`target` is the address by which it was reached, and `holders` has the keys under each of its handles.

    Tokens whose link is unread count by their address, unless that handle has had another holder.
    """
    key = found.key
    keys = [object_key(found.type, key)]
    if isinstance(found, Content):
        target = target or target_of(found.url)
        if target and (by_address := target_key(kind, target)) not in keys:
            keys.append(by_address)
        return Subject(kind, target or key, tuple(keys), "object")
    targets = {target}
    if found.type == "venue" and not target:
        targets.add(target_of(found.url))
    for handle, held_by in holders.items():
        by_handle = handle_target(found.platform, found.type, handle)
        if found.identity == "resolved" and any(each != key and ":@" not in each for each in held_by):
            targets.discard(by_handle)
        else:
            targets.add(by_handle)
            keys += [object_key(found.type, each) for each in held_by if each != key and ":@" in each]
    keys += [target_key(kind, each) for each in sorted(filter(None, targets))]
    return Subject(kind, keys[0], tuple(keys), "object")


def handles_of(found: AnyObject) -> list[str]:
    """In lower case."""
    if isinstance(found, Content) or not found.handle:
        return []
    if isinstance(found, Account) and len(found.handles) > 1:
        return list(dict.fromkeys(each.value.lower() for each in found.handles))
    return [found.handle.lower()]


def handle_target(platform: str, type: ObjectType, handle: str) -> str | None:
    """On some platforms, accounts and venues have one kind of name."""
    prefix = _handle_prefix(platform) if type == "account" or traits_of(platform).venues_speak else None
    return prefix and prefix + handle.lower()


def target_of(url: str | None) -> str | None:
    found = route_of(url)
    return found.target if found else None


@cache
def _handle_prefix(platform: str) -> str | None:
    found = route_of("@sample", platform)
    return found.target.removesuffix("sample") if found else None
