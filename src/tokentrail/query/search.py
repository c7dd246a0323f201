"""One box for everything: a mint, a link, a handle, a domain, a ticker or a name."""

import asyncio
import re
from datetime import datetime
from typing import Literal

from msgspec.structs import asdict

from tokentrail.index.as_of import AsOf, Basis
from tokentrail.index.keys import name_key
from tokentrail.index.users import read_page, read_subject
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.names import comparable, passes_for
from tokentrail.query.answers import Brief, Found, Hit, Match
from tokentrail.query.loaders.row_views import read_briefs
from tokentrail.query.pasted_text import resolve_subject
from tokentrail.query.subject_lookup import Lookup, Named
from tokentrail.query.who import claimed_of, label_of
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS

_MINT_IN_URL = re.compile(r"(?<![1-9A-HJ-NP-Za-km-z])[1-9A-HJ-NP-Za-km-z]{32,44}(?![1-9A-HJ-NP-Za-km-z])")
_NAME = re.compile(r"@?(\w[\w-]{0,63})")
_LONGEST_NAME = 2000
_MOST_MINTS = 4
_Page = tuple[dict[str, Literal["mint", "ticker", "name"]], int]
"""How each mint matches, in order, and the total."""


async def read_found(
    store: Store, view: AsOf, text: str, limit: int, offset: int, as_of: datetime, basis: Basis
) -> Found:
    """Only what some token is, or links."""
    text = text.strip().encode(errors="replace").decode()
    page, total = await _by_mint(store, view, text, limit, offset)
    try:
        linked, too_wide = await _linked(store, view, resolve_subject(text)), None
    except UsageError as fault:
        # A name such as `.com` also reads as a part of too many domains.
        linked, too_wide = [], fault
    # A stored mint, or a handle that tokens link, means itself and not a token that took it as a name.
    if not (total or (linked and text.startswith("@"))):
        page, total = await _by_name(store, view, text, limit, offset)
    if too_wide and not total:
        raise too_wide
    briefs = await read_briefs(store, view, page)
    tokens = [_match(briefs[mint], how) for mint, how in page.items()]
    hits, linked = [*map(_hit, tokens)], [] if offset else linked
    hits = hits + linked if "mint" in page.values() else linked + hits
    return Found(hits=hits[:limit], tokens=tokens, total=total, offset=offset, as_of=as_of, basis=basis)


async def is_subject(store: Store, text: str) -> bool:
    """Whether pasted text is for `who`. A bare word is a ticker or a name, though it may be part of a domain."""
    try:
        await Lookup(store, AsOf()).named(resolve_subject(text))
    except (InputError, UsageError):
        return False
    return True


async def _by_mint(store: Store, view: AsOf, text: str, limit: int, offset: int) -> _Page:
    rows = await store.get_many(TOKENS, _MINT_IN_URL.findall(text)[:_MOST_MINTS])
    tokens = [token for row in rows.values() if (token := view.token(row))]
    tokens.sort(key=lambda each: (each.launched_at is None, each.launched_at, each.mint))
    return {each.mint: "mint" for each in tokens[offset:][:limit]}, len(tokens)


async def _by_name(store: Store, view: AsOf, text: str, limit: int, offset: int) -> _Page:
    if len(text) > _LONGEST_NAME or not comparable(text):
        return {}, 0
    everyone, users = await read_page(store, view, (name_key(text),), limit, offset)
    return {each.mint: "name" if each.depth else "ticker" for each in users}, everyone.counts()[1]


async def _linked(store: Store, view: AsOf, text: str) -> list[Hit]:
    subjects = await _subjects(Lookup(store, view), text)
    is_word = not text.startswith("@") and bool(_NAME.fullmatch(text))
    hits = await asyncio.gather(*(_linked_hit(store, view, named, is_word) for named in subjects))
    return [*filter(None, hits)]


async def _linked_hit(store: Store, view: AsOf, named: Named, is_word: bool) -> Hit | None:
    label = f"{label_of(named)} on {named.platform}" if named.handle else label_of(named)
    if not (count := (await read_subject(store, view, named.subject.keys)).counts()[1]):
        # An account whose posts are all unread or deleted has no confirmed token, and is still worth opening.
        keys = () if is_word else claimed_of(named)
        if not (claimed := keys and (await read_subject(store, view, keys)).counts()[1]):
            return None
        label += f" ({claimed:,} claimed)"
    subject = named.url if named.handle and named.url else named.subject.key
    return Hit(kind=named.subject.kind, subject=subject, label=label, tokens=count)


async def _subjects(lookup: Lookup, text: str) -> list[Named]:
    name = _NAME.fullmatch(text)
    found = await lookup.handles(name[1]) if name else []
    try:
        return found if name and text.startswith("@") else [await lookup.named(text), *found]
    except InputError:
        return found


def _match(token: Brief, how: Literal["mint", "ticker", "name"]) -> Match:
    spelled = {"ticker": token.symbol, "name": token.name}.get(how)
    return Match(**asdict(token), match=how, lookalike=bool(spelled and passes_for(spelled)))


def _hit(token: Brief) -> Hit:
    label = " ".join(filter(None, (token.name, token.symbol and f"({token.symbol})"))) or token.mint
    return Hit(kind="token", subject=token.mint, label=label, launched_at=token.launched_at)
