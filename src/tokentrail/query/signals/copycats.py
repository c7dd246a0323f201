"""Tokens that take an earlier token's ticker, in plain letters or in disguise. It needs no network."""

import unicodedata
from collections.abc import Iterator, Mapping

from msgspec import Struct

from tokentrail.index.key_counts import Span
from tokentrail.index.keys import name_key, respelled_key
from tokentrail.index.users import Keys, Users, are_tied
from tokentrail.model.names import comparable, is_disguised, is_respelled, passes_for
from tokentrail.model.times import to_ms
from tokentrail.model.tokens import Token
from tokentrail.model.visible import without_invisible
from tokentrail.query.answers import Finding
from tokentrail.query.loaders.snapshot import TokenSnapshot
from tokentrail.query.words import counted, ordinal

_DAY_MS = 86_400_000
_LONGEST_TICKER = 24


class TickerSignals(Struct, frozen=True, gc=False):
    """The counts leave out tokens that are tied with this one, and are None without a launch time."""

    in_day: int | None
    """Tokens that launched with the ticker in the 24 hours before this one."""
    earlier: int | None
    lookalike: bool


def ticker_spans(token: Token) -> list[tuple[Keys, list[Span]]]:
    """The subjects of its ticker, and where their users must be known one by one."""
    if not (token.symbol and token.launched_at and comparable(token.symbol)):
        return []
    at = to_ms(token.launched_at)
    second, day_ago = at // 1000 * 1000, at - _DAY_MS
    keys = [name_key(token.symbol), *([respelled_key(token.symbol)] if is_respelled(token.symbol) else ())]
    return [((key,), [(day_ago, day_ago + 1), (second, second + 1000)]) for key in keys]


def ticker_signals(snapshot: TokenSnapshot, users: Mapping[Keys, Users]) -> TickerSignals | None:
    """None for a token with no visible ticker."""
    token, symbol = snapshot.token, snapshot.token.symbol
    if not (symbol and comparable(symbol)):
        return None
    if token.launched_at is None:
        return TickerSignals(None, None, is_disguised(symbol))
    at, sharing = to_ms(token.launched_at), users[name_key(symbol),].at(snapshot.at)
    earlier, lookalike = _ahead(sharing, token.mint, at), is_disguised(symbol)
    if earlier and not lookalike and passes_for(symbol):
        lookalike = earlier > _ahead(users[respelled_key(symbol),].at(snapshot.at), token.mint, at)
    older = sharing.direct_before(at - _DAY_MS) if earlier else 0
    return TickerSignals(earlier - older, earlier, lookalike)


def _ahead(users: Users, mint: str, at: int) -> int:
    """How many tokens surely had the ticker before this one."""
    second = at // 1000 * 1000
    count, level = users.direct_before(second), users.listed((second, second + 1000))
    if len(level) > 1 and (own := next((each for each in level if each.mint == mint), None)):
        count += sum(each < own and not each.depth and not are_tied(each, own) for each in level)
    return count


def ticker_findings(token: Token, ticker: TickerSignals | None) -> Iterator[Finding]:
    if ticker is None or token.symbol is None:
        return
    plain = passes_for(token.symbol) or " ".join(without_invisible(token.symbol).split()).lstrip("$ ")
    shown = f"${plain[:_LONGEST_TICKER]}"
    if ticker.lookalike:
        odd = [
            unicodedata.name(char, f"U+{ord(char):04X}")
            for char in dict.fromkeys(token.symbol)
            if char not in plain and not " " <= char <= "~"
        ]
        text = f"its ticker only looks like {shown}" + (f": it holds {odd[0]}" if odd else "")
        if odd[1:]:
            text += f" and {counted(len(odd) - 1, 'other such character')}"
        evidence = {"ticker": plain, "characters": odd}
        yield Finding(code="lookalike_ticker", severity="warning", text=text, evidence=evidence)
    if ticker.in_day and ticker.earlier:
        text = f"{ordinal(ticker.in_day + 1)} {shown} in 24 h"
        if ticker.earlier > ticker.in_day:
            text += f", and the {ordinal(ticker.earlier + 1)} on record"
        counts = {"ticker": plain or token.symbol, "rank": ticker.in_day + 1, "earlier": ticker.earlier}
        yield Finding(code="same_ticker", severity="warning", text=text, evidence=counts)
