"""Turns one token's rows into its rows of the index. Pure.

`keys_used` says what a token uses at one moment. The rest asks it once for each period between changes.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.index import keys
from tokentrail.index.as_of import AsOf, Basis, change_times
from tokentrail.model.addresses import pump_curve
from tokentrail.model.history import Mark
from tokentrail.model.times import MILLISECOND, from_ms, to_ms
from tokentrail.model.tokens import AT_LAUNCH, Entry, Link, Token, timing_of
from tokentrail.model.uses import ADDED_LINK, NEVER, PRECISE_TIME, UNDATED_LINK, Use
from tokentrail.platforms.registry import traits_of

Place = tuple[int, int, int, int]
"""`ranked_at`, `slot`, `position` and `flags`. The least goes first."""
Using = tuple[Place, int, str | None]
"""With the depth, and the kind under which `top` lists the key."""
_Period = tuple[int, int | None]
_Periods = tuple[int, int | None, int, int | None]
_History = list[tuple[int, dict[str, Using]]]
"""Each time of change, the latest first, with what the token used from then on."""
_Row = TypeVar("_Row", Token, Entry, Link)

_LATEST = AsOf()
_ALL_TOKENS = keys.key_hash(keys.ALL_TOKENS)
_UNRANKED: Place = (NEVER, 0, 0, 0)
_NO_PERIOD: _Period = (NEVER, None)
_INDEXED_FIELDS = frozenset(
    {
        *("name", "symbol", "image", "creator", "curve", "fingerprints", "metadata"),
        *("launched_at", "launch_source", "slot", "position"),
        *("url", "target", "origin", "declared_at", "timing", "link_depth", "ended_at"),
    }
)
"""A revision of none of these changes nothing in the index."""


class TokenRows(Struct):
    token: Token
    entries: list[Entry] = []
    links: list[Link] = []
    marks: list[Mark] = []
    """Those of the contents that it links, such as mentions and tracking ids. The token inherits them."""


def uses_of(rows: TokenRows) -> list[Use]:
    token = _lean(rows.token)
    rows = TokenRows(token, [*map(_lean, rows.entries)], [*map(_lean, rows.links)], rows.marks)
    mint, hashed, key_hash = token.mint, keys.token_hash(token.mint), keys.key_hash
    uses = []
    for key, ((at, slot, position, flags), depth, kind), part, (a, b, c, d) in _parts(rows):
        name = kind and key
        uses.append(
            Use(key_hash(key), at, hashed, part, mint, slot, position, depth, flags, a, b, c, d, kind, name)
        )
    latest = next(use for use in uses if use.key == _ALL_TOKENS)
    latest.curve = keys.curve_hash(token.curve) if token.curve else _pump_curve_hash(mint)
    return uses


def _parts(rows: TokenRows) -> list[tuple[str, Using, int, _Periods]]:
    """Each key with a period on each basis, the latest first. A key's rows at one rank are numbered."""
    latest = keys_used(rows, _LATEST)
    known, reconstructed = _history(rows, "known", latest), _history(rows, "reconstructed", latest)
    changing = {key for _, used in known[1:] + reconstructed[1:] for key, _ in used.items() ^ latest.items()}
    always: _Periods = known[-1][0], None, reconstructed[-1][0], None
    parts = [(key, using, 0, always) for key, using in latest.items() if key not in changing]
    for key in changing:
        on_known, on_reconstructed = _periods(known, key), _periods(reconstructed, key)
        numbers: dict[int, int] = {}
        for using in on_known | on_reconstructed:
            pairs = zip_longest(
                on_known.get(using, ()), on_reconstructed.get(using, ()), fillvalue=_NO_PERIOD
            )
            for one, other in pairs:
                number = numbers[using[0][0]] = numbers.get(using[0][0], -1) + 1
                parts.append((key, using, number, one + other))
    return parts


def keys_used(rows: TokenRows, as_of: AsOf) -> dict[str, Using]:
    token = as_of.token(rows.token)
    if token is None:
        return {}
    launch = launch_place(token)
    used: dict[str, Using] = dict.fromkeys(_token_keys(token), (launch, 0, None))
    if as_of.metadata(token, rows.entries) == "unread":
        used[keys.UNREAD_METADATA] = launch, 0, None
    if token.name:
        used[keys.name_key(token.name)] = launch, 1, None
    if token.symbol:
        used[keys.name_key(token.symbol)] = launch, 0, None
    if not (rows.entries or rows.links):
        return used

    def use(key: str, place: Place, depth: int = 0, kind: str | None = None) -> None:
        if earlier := used.get(key):
            place, depth, kind = min(place, earlier[0]), min(depth, earlier[1]), earlier[2] or kind
        used[key] = place, depth, kind

    links = [link for row in rows.links if (link := as_of.link(row))]
    with_author = {link.target for link in links if not link.link_depth and link.type != "content"}
    places: dict[str, Place] = {}
    entries = [entry for row in rows.entries if (entry := as_of.entry(row))]
    for entry in entries:
        if entry.target:
            place = entry_place(entry, token, launch)
            places[entry.target] = min(place, places.get(entry.target, place))
            for key, kind in _entry_keys(entry, author_known=entry.target in with_author):
                use(key, place, 0, kind)
            # A link that leads elsewhere counts for the address as it was typed, too.
            if entry.origin:
                use(keys.target_key(None, entry.origin), _typed_place(entry, token, launch))
            if entry.origin_domain:
                use(keys.site_key(entry.origin_domain), _typed_place(entry, token, launch))
            if _may_lead_on(entry) and all(link.target != entry.target for link in links):
                use(keys.UNREAD_METADATA, place)
    for link in links:
        place = _link_place(link, places.get(link.target, launch), entries)
        kind = link.type if link.type != "content" else None if link.platform == "web" else "post"
        use(keys.object_key(link.type, link.object), place, min(link.link_depth, 1), kind)
        if link.type == "account" and link.link_depth:
            use(keys.quoted_key(link.object), place)
        for mark in rows.marks:
            if mark.holder == link.object and link.type == "content" and as_of.saw(mark):
                use(mark.mark, place)
    return used


def launch_place(token: Token) -> Place:
    if token.launched_at is None:
        return _UNRANKED
    at = to_ms(token.launched_at)
    # The chain's times are whole seconds, and one source's milliseconds must not outrank slots.
    if token.slot:
        at -= at % 1000
    precise = PRECISE_TIME if at % 1000 and token.launch_source == "creation" else 0
    return at, token.slot or 0, 0 if token.position is None else token.position + 1, precise


def entry_place(entry: Entry, token: Token, launch: Place) -> Place:
    """A link ranks from when it was public, and a redirect's destination from when the redirect was."""
    place = _typed_place(entry, token, launch)
    return _redirected(place, entry, entry.url, entry.holds_from) if entry.holds_from else place


def _redirected(place: Place, entry: Entry, url: str | None, seen_at: datetime) -> Place:
    if to_ms(seen_at) <= place[0]:
        return place
    since, route = from_ms(place[0]), keys.route_of(url)
    is_late = seen_at > since + AT_LAUNCH
    tries = (each.observed_at or each.at for each in entry.revisions if "attempts" in each.was)
    withheld = is_late and any(at < seen_at - AT_LAUNCH for at in tries)
    if withheld or (route and route.is_younger(since, seen_at)):
        return to_ms(seen_at), 0, 0, ADDED_LINK
    return *place[:3], place[3] | (UNDATED_LINK if is_late else 0)


def _link_place(link: Link, place: Place, entries: list[Entry]) -> Place:
    """A redirect from one site to another leaves the entry as it is, and shows only in the page that it links."""
    if link.platform == "web" and link.holds_from:
        for entry in entries:
            if entry.target == link.target and entry.url != link.object:
                route = keys.route_of(link.object)
                if route and route.domain != entry.domain:
                    return _redirected(place, entry, link.object, link.holds_from)
    return place


def late_redirect(link: Link, entry: Entry, token: Token) -> int | None:
    """The `ranked_at` of another site's page, to which the entry began to lead only after a failed read."""
    if len(entry.revisions) < 2:
        return None
    typed = entry_place(entry, token, launch_place(token))
    at = _link_place(link, typed, [entry])[0]
    return at if at > typed[0] else None


def _may_lead_on(entry: Entry) -> bool:
    """Whether reading it may show that the token uses something else as well."""
    return entry.kind == "short" or (entry.kind == "content" and traits_of(entry.platform or "").posts_quote)


def _typed_place(entry: Entry, token: Token, launch: Place) -> Place:
    timing = timing_of(entry, token)
    if timing == "launch" or launch is _UNRANKED:
        return launch
    if timing == "added" and (at := to_ms(entry.declared_at)) > launch[0]:
        return at, 0, 0, ADDED_LINK
    return *launch[:3], launch[3] | (UNDATED_LINK if timing == "undated" else ADDED_LINK)


def _token_keys(token: Token) -> list[str]:
    found = [keys.ALL_TOKENS, *keys.image_keys(token), *keys.respelled_keys(token.symbol)]
    if token.creator:
        found.append(keys.wallet_key(token.creator))
    return found


@lru_cache(maxsize=4096)
def _pump_curve_hash(mint: str) -> int | None:
    return keys.curve_hash(curve) if (curve := pump_curve(mint)) else None


def _entry_keys(entry: Entry, *, author_known: bool) -> Iterator[tuple[str, str | None]]:
    target, own_site = entry.target or "", entry.source_type == "web_site"
    kind = keys.kind_of(entry.platform, entry.kind, entry.source_type)
    yield keys.target_key(kind, target), None if own_site and "/" not in target else kind
    if entry.domain:
        yield keys.site_key(entry.domain), "site" if own_site else None
    if kind == "post" and not author_known and (route := keys.route_of(entry.url)) and route.handle:
        yield keys.claimed_key(route.platform, route.handle), None


def _history(rows: TokenRows, basis: Basis, latest: dict[str, Using]) -> _History:
    """`latest` is what the token uses after its last change, which is the same on both bases."""
    changes = set(change_times(rows.token, basis))
    for entry in rows.entries:
        changes.update(change_times(entry, basis))
    for link in rows.links:
        changes.update(change_times(link, basis))
    for mark in rows.marks:
        changes.add(getattr(mark, AsOf(None, basis).seen_field))
    times = sorted(filter(None, changes), reverse=True)
    history = [(to_ms(times[0]), latest)]
    for end, start in pairwise(times):
        # At a period's last moment the fewest revisions need undoing.
        history.append((to_ms(start), keys_used(rows, AsOf(end - MILLISECOND, basis))))
    return history


def _periods(history: _History, key: str) -> dict[Using, list[_Period]]:
    periods: dict[Using, list[_Period]] = {}
    until = None
    for since, used in history:
        if using := used.get(key):
            later = periods.setdefault(using, [])
            if later and later[-1][0] == until:
                later[-1] = since, later[-1][1]
            else:
                later.append((since, until))
        until = since
    return periods


def _lean(row: _Row) -> _Row:
    if not row.revisions:
        return row
    # An entry's failed tries date its redirect. Its `attempts` would not do, since the migration resets them.
    if isinstance(row, Entry) and (row.holds_from or any("attempts" in e.was for e in row.revisions[:-1])):
        return row
    kept = [each for each in row.revisions if not _INDEXED_FIELDS.isdisjoint(each.was)]
    return row if len(kept) == len(row.revisions) else replace(row, revisions=kept)
