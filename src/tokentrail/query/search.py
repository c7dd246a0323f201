"""One box for everything: a mint, a link, a handle, a domain or a ticker."""

import re

from tokentrail.index.as_of import AsOf
from tokentrail.index.keys import name_key
from tokentrail.index.users import read_page, read_subject
from tokentrail.model.errors import InputError
from tokentrail.model.tokens import Token
from tokentrail.model.uses import NEVER
from tokentrail.query.answers import Hit
from tokentrail.query.lookup import Lookup, Named
from tokentrail.query.who import label_of
from tokentrail.store.base import Store
from tokentrail.store.tables import TOKENS

_MINT_IN_URL = re.compile(r"(?<![1-9A-HJ-NP-Za-km-z])[1-9A-HJ-NP-Za-km-z]{32,44}(?![1-9A-HJ-NP-Za-km-z])")
_NAME = re.compile(r"@?(\w[\w-]{0,63})")
_LONGEST_TICKER = 64
_MOST_MINTS = 4


async def read_hits(store: Store, view: AsOf, text: str, limit: int) -> list[Hit]:
    """Only what some token is, or links."""
    text = text.strip().encode(errors="replace").decode()
    rows = await store.get_many(TOKENS, _MINT_IN_URL.findall(text)[:_MOST_MINTS])
    hits = [_hit(token) for _, row in sorted(rows.items()) if (token := view.token(row))]
    for named in await _subjects(Lookup(store, view), text):
        _, count = (await read_subject(store, view, named.subject.keys)).counts()
        if count:
            subject = named.url if named.handle and named.url else named.subject.key
            label = f"{label_of(named)} on {named.platform}" if named.handle else label_of(named)
            hits.append(Hit(kind=named.subject.kind, subject=subject, label=label, tokens=count))
    if text and len(text) <= _LONGEST_TICKER and not text.startswith("@"):
        hits += map(_hit, await _by_ticker(store, view, text, limit))
    return hits[:limit]


async def _subjects(lookup: Lookup, text: str) -> list[Named]:
    name = _NAME.fullmatch(text)
    found = await lookup.handles(name[1]) if name else []
    try:
        return found if name and text.startswith("@") else [await lookup.named(text), *found]
    except InputError:
        return found


async def _by_ticker(store: Store, view: AsOf, text: str, limit: int) -> list[Token]:
    _, users = await read_page(store, view, (name_key(text),), None)
    mints = [
        each.mint
        for each in sorted(users, key=lambda each: (each.ranked_at < NEVER, each), reverse=True)
        if not each.depth
    ]
    rows = await store.get_many(TOKENS, mints[:limit])
    return [token for mint in mints[:limit] if (token := view.token(rows[mint]))]


def _hit(token: Token) -> Hit:
    label = " ".join(filter(None, (token.name, token.symbol and f"({token.symbol})"))) or token.mint
    return Hit(kind="token", subject=token.mint, label=label, launched_at=token.launched_at)
