"""What one token could share with others, and how strongly each thing is tied to it. Pure."""

from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.index import keys
from tokentrail.index.token_uses import entry_place, launch_place
from tokentrail.model.claim import Ownership
from tokentrail.model.domains import list_of
from tokentrail.model.history import ip_mark, own_mark, tracking_mark
from tokentrail.model.times import from_ms
from tokentrail.model.tokens import Entry, Token
from tokentrail.model.uses import NEVER
from tokentrail.platforms.registry import PLATFORMS, traits_of
from tokentrail.query import words
from tokentrail.query.answers import SubjectKind
from tokentrail.query.loaders import subjects
from tokentrail.query.loaders.authors import post_label, true_url
from tokentrail.query.loaders.snapshot import LinkedItem, TokenSnapshot
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.trace.trace_answer import Strength


class TracedUse(Struct, frozen=True):
    subject: Subject
    label: str
    reason: str
    at: datetime | None
    strength: Strength = "linked"
    platform: str | None = None
    url: str | None = None
    item: LinkedItem | None = None
    page: str | None = None
    """For a site or its tracking id, the key of the page that the token links."""


def traced_uses(snapshot: TokenSnapshot, own_marks: Collection[str]) -> Iterator[TracedUse]:
    token = snapshot.token
    launch = token.launched_at
    if token.creator:
        wallet = subjects.wallet(token.creator)
        yield TracedUse(wallet, words.short(token.creator), "names it as its creator", launch, "own")
    for mark in sorted(keys.image_keys(token), key=lambda mark: ":phash:" in mark):
        reason = "has an image that looks like it" if ":phash:" in mark else "has this image"
        yield TracedUse(_marked("image", mark), words.short(mark.rpartition(":")[2]), reason, launch)
    with_author = {use.entry.target for use in snapshot.uses if not use.named and not use.depth}
    for use in snapshot.uses:
        # A quote is its author's choice and not the token's, and a site stands for its pages.
        if not use.depth and not (use.kind == "page" and use.entry.source_type == "web_site"):
            is_own = bool(use.link and own_mark(use.link.type, use.link.object) in own_marks)
            yield from _of_link(use, _time(use.entry, token), is_own, use.entry.target in with_author)
    for entry in snapshot.entries:
        if entry.source_type == "web_tool" and entry.target:
            tool, label = subjects.of_target("link", entry.target), words.label(None, entry.url, entry.target)
            yield TracedUse(tool, label, "links it", _time(entry, token), "linked", "web", entry.url)
        if (domain := entry.origin_domain) and domain != entry.domain and list_of(domain) == "site":
            reason = "links it, and it leads elsewhere"
            yield TracedUse(subjects.site(domain), domain, reason, _time(entry, token), "linked", "web")


def with_posts(subject: Subject) -> Subject:
    """An account also has the tokens whose unread post bears its handle in the address."""
    claimed = [keys.claimed_key(platform, handle) for platform, handle in _handles(subject)]
    return replace(subject, keys=tuple(dict.fromkeys([*subject.keys, *claimed])))


def _handles(subject: Subject) -> Iterator[tuple[str, str]]:
    for key in subject.keys:
        head, _, target = key.partition(":")
        platform, handle = target.partition(":")[0], target.rpartition(":")[2]
        if head == "target" and platform in PLATFORMS and target == _posts_target(platform, handle):
            yield platform, handle


def _posts_target(platform: str, handle: str) -> str | None:
    """Of the profile that a post's URL names. A subreddit's name there is no user's."""
    return subjects.handle_target(platform, traits_of(platform).post_url_names, handle)


def _of_link(use: LinkedItem, at: datetime | None, is_own: bool, has_author: bool) -> Iterator[TracedUse]:
    entry, found = use.entry, use.object
    platform, url = entry.platform, (found and found.url) or entry.url
    strength: Strength = "own" if is_own else "linked"
    reason = "links it" if use.named else f"links a post {'by' if use.kind == 'account' else 'in'} it"
    if is_own:
        reason += ", and it has named the token's mint"
    elif use.ownership is Ownership.OTHER:
        reason += ", and it shows another mint"
    route = keys.route_of(entry.url)
    label = words.label(found, url, use.subject.key)
    if use.kind == "site":
        label, url = use.subject.key, f"https://{use.subject.key}/"
    elif use.kind == "post" and (url := true_url(url, use.author)):
        label = post_label(url, use.author)
    elif not found and route and route.id and any(_handles(use.subject)):
        label = f"@{route.id}"
    page = found.key if use.kind == "site" and found else None
    yield TracedUse(with_posts(use.subject), label, reason, at, strength, platform, url, use, page)
    if use.kind == "site" and found:
        for id in found.data.get("tracking_ids") or ():
            mark = _marked("tracking", tracking_mark(id))
            yield TracedUse(mark, id, f"links {label}, which has it", at, strength, page=page)
        if address := found.data.get("ip"):
            yield TracedUse(_marked("ip", ip_mark(address)), address, f"links {label}, which was there", at)
    handle = route.handle if route and use.kind == "post" and not has_author else None
    if route and handle and (target := _posts_target(route.platform, handle)):
        profile = keys.route_of(f"@{handle}", route.platform)
        kind = profile and keys.kind_of(profile.platform, profile.kind, profile.source_type)
        author = with_posts(subjects.of_target(kind or "account", target))
        reason = "links an unread or deleted post under its handle, which a URL can forge"
        yield TracedUse(
            author, f"@{handle}", reason, at, "linked", platform, profile.url if profile else None
        )


def _marked(kind: SubjectKind, mark: str) -> Subject:
    return Subject(kind, mark, (mark,))


def _time(entry: Entry, token: Token) -> datetime | None:
    at = entry_place(entry, token, launch_place(token))[0]
    return from_ms(at) if at < NEVER else None
