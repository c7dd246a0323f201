"""The bot's answers, in Telegram's HTML. Strangers' text stays text."""

from collections.abc import Iterator
from html import escape

from tokentrail.alerts.alert_text import inert
from tokentrail.model.terminals import open_links
from tokentrail.model.visible import visible
from tokentrail.net.telegram import anchors
from tokentrail.query import words
from tokentrail.query.answers import Brief, Card, Finding, Found, Who
from tokentrail.query.words import outcome

HELP = (
    "Paste a mint, a pool or a terminal's link, and I answer with the token's card.\n"
    "/check ADDRESS does the same in a group.\n"
    "/search TICKER lists the tokens with a ticker or name, oldest first.\n"
    "/who LINK lists the tokens that use a post, handle, site or wallet, first to last."
)
WHO_TOKENS = 8
_MARKS = {"alert": "🚨", "warning": "⚠️", "note": "•"}
_LESSER_FINDINGS = 6
_LONGEST_FINDING = 400
_LONGEST_MESSAGE = 4000
"""In UTF-16 units, markup included. Telegram takes 4,096 after parsing."""


def chat_id_reply(chat: int) -> str:
    return f"This chat's id is <code>{chat}</code>."


def safe(text: object, longest: int = 120) -> str:
    return escape(inert(text, longest), quote=False)


def card_reply(card: Card, public_url: str | None) -> list[str]:
    return _messages([*_card_lines(card), anchors(open_links(public_url, card.mint))])


def who_reply(who: Who, public_url: str | None) -> list[str]:
    lines = [f"<b>{safe(who.label)}</b>"]
    lines.append(f"{words.counted(who.effective, 'token')}, among those recorded here")
    lines += [f"Track record, {who.record.text}"] if who.record else []
    lines += [
        f"{fact.provider} says that it {safe(fact.text, _LONGEST_FINDING)} (seen {fact.seen_at:%Y-%m-%d})"
        for fact in who.history
    ]
    for token in who.tokens:
        behind = (
            f", +{words.span(token.seconds_behind)}"
            if token.seconds_behind and not token.tied_with_first
            else ""
        )
        rank = words.ordinal(token.rank) if token.rank else "Launch time unknown"
        rank += " (tied)" if token.tied else ""
        behind += ", added the link after launch" if token.timing == "added" else ""
        lines.append(f"{rank}{behind}: {_name(token)} <code>{token.mint}</code> {outcome(token.outcome)}")
    if more := who.effective - len(who.tokens):
        lines.append(f"and {more:,} more")
    if who.tokens and who.tokens[0].rank == 1 and not (who.certain or who.tokens[0].tied):
        lines.append("The first is the earliest recorded, and not certain.")
    if who.claimed:
        lines.append(f"Apart from those, {words.claimed(who.claimed)}.")
    lines += [safe(note, _LONGEST_FINDING) for note in who.notes]
    return _messages([*lines, anchors(open_links(public_url, None, who.target))])


def search_reply(found: Found) -> list[str]:
    linked = [each for each in found.hits if each.kind != "token"]
    lines = [f"{words.counted(found.total, 'token')} found, among those recorded here"]
    lines = lines if found.total or not linked else []
    for token in found.tokens:
        when = f"{token.launched_at:%Y-%m-%d %H:%M} UTC" if token.launched_at else "Launch time unknown"
        remark = words.match_remark(token.match, token.lookalike)
        lines.append(f"{when}: {_name(token)}{remark and f' ({remark})'} <code>{token.mint}</code>")
    if more := found.total - len(found.tokens):
        lines.append(f"and {more:,} more")
    lines += [f"{safe(each.label)}: {words.counted(each.tokens or 0, 'token')}; see /who" for each in linked]
    return _messages(lines)


def _card_lines(card: Card) -> Iterator[str]:
    yield f"<b>{_name(card)}</b>"
    yield f"<code>{card.mint}</code>"
    age = (card.as_of - card.launched_at).total_seconds() if card.launched_at else None
    yield "Launch time unknown" if age is None else f"Launched {words.span(max(age, 0))} ago"
    yield card.outcome.text[0].upper() + card.outcome.text[1:]
    records = [each for each in card.findings if each.code.endswith("_record")]
    alerts = [each for each in card.findings if each.severity == "alert"]
    lesser = sorted(
        (each for each in card.findings if each.severity != "alert" and each not in records),
        key=lambda each: each.severity == "note",
    )
    yield from map(_finding, alerts + lesser[:_LESSER_FINDINGS] + records)
    if more := lesser[_LESSER_FINDINGS:]:
        yield f"and {words.counted(len(more), 'lesser finding')}"
    if not card.findings:
        yield "No findings, which is not to say that it is safe."
    for post in card.quote_chain[:1]:
        if post.text:
            author = f"{safe('@' + post.handle)}: " if post.handle else ""
            yield f"<blockquote>{author}{safe(post.text, 200)}</blockquote>"
    yield from (safe(note, _LONGEST_FINDING) for note in card.notes)


def _finding(finding: Finding) -> str:
    text = safe(finding.text, _LONGEST_FINDING)
    if other := finding.evidence.get("other_mint"):
        text = text.replace(words.short(other), f"<code>{safe(other)}</code>")
    return f"{_MARKS[finding.severity]} {text}"


def _name(token: Brief | Card) -> str:
    symbol, name = visible(token.symbol), visible(token.name)
    return safe(" · ".join(filter(None, (symbol, name))) or words.short(token.mint), 80)


def _messages(lines: list[str]) -> list[str]:
    """Split between lines, so that a token with many alerts loses none of them."""
    messages = [""]
    for line in filter(None, lines):
        if len(f"{messages[-1]}{line}".encode("utf-16-le")) // 2 > _LONGEST_MESSAGE:
            messages.append("")
        messages[-1] += f"{line}\n"
    return [each.strip() for each in messages]
