"""Slots for the mint that hold no address yet."""

from functools import partial
from itertools import islice

from tokentrail.extract.labels.vocabulary import DONE, LABEL, OWN, unknown_words
from tokentrail.extract.regex import regex

_MOST_LABELS = 1000
_REACH = 200
_LONGEST_FILLER = 60
_LABEL_START = regex(r"c\.?a(?![a-z])|contra|mint|token|kontra|vertrags|sözl|hợp|合|代|コン|컨|контр")
_LABELLED = rf"(?:{LABEL})(?:\W{{1,3}}(?:add?ress?e?|\(\w+\))|地址|アドレス| ?주소)?"
_SLOT = regex(
    rf"(?<![a-z], )(?!mint\W*:)(?P<label>{_LABELLED})[ \t]?[:：]\s*(?P<value>[^\n|]+)(?=(?P<next>\s*\S*))"
)
"""A place such as "Irvine, CA:" is no slot, and "Mint:" mostly heads the state of the mint authority."""
_ANY_CONTRACT = regex(r"contra[ct]+[so]?|kontra[kt]+|sözleşme|hợp đồng|контракта?")
"""Without "address", these are also said of jobs, leases and phones."""
_TERM = regex(r"\W*(?:\d[\d.,]*|one|two|three|four|five|six|twelve)[ -]+[^\W\d]|[$€£]\d")
"""An amount with its unit, such as "12 months"."""
_LOADING = regex(
    r"\W*(?:loading|fetching|retrieving|please wait|cargando|carregando|chargement|wird geladen|lädt|загрузка"
    r"|加载|載入|読み込|로딩)"
)
_ANY_ADDRESS = regex(r"(?!(?:0x)?(\w)\1{5})(?:[a-z0-9]{32}|[a-z0-9]{3}(?:\.{2,}|…) ?[a-z0-9]{3})")
"""Of any chain, whole or shortened."""
_ELSEWHERE = regex(r"\b(?:bio|pinned|below|above|see|check|audit\w*)\b|https?:|👇|⬇")
_WORDLESS = regex(r"([?._*-])\1\1|^(?![📋📄📑📝🔗👉👈])[…⌛⏳❓\U0001f300-\U0001faff]\W*$")
"""Dots or an emoji, apart from the icon of a button that copies."""
# Without a colon, nothing marks the next words as the slot's value, so they must say it themselves.
_NOT_YET = regex(
    rf"{_LABELLED}[\W_]{{0,12}}"
    r"(?:(?:is|drops?|dropping|revealed|announced|available|live|launching|very|here)\W{1,3}){0,5}"
    r"(?:comm?ing|soo+n|tb[ad]\b|(?:at|on|after) launch|not (?:yet|live|launched)|(?:0x)?(?:x{5}|0{8}|comm?ing)"
    r"|(?:will|to) (?:be )?(?:announce|reveal|share|post|publish|release|drop|appear|available|live|here))"
    r"|(?:contract|mint|\bca|_ca|token.?address)[_ ]?(?:address)?[_ ]?(?:goes[_ ]?)?here(?![a-z:])(?<!\bca here)"
)


def has_placeholder(text: str, *, of_tokens: bool = True, loading: bool = True) -> bool:
    """Whether the text has a slot for the address with a filler in it, such as "CA: coming soon".

    `of_tokens` says that a bare "Contract:" is a token's, and `loading` that "Loading…" counts as a filler.
    """
    holds_slot = partial(_has_placeholder, of_tokens=of_tokens, loading=loading)
    text = text.lower()
    # Looking for the label first is many times faster than trying the patterns at each character.
    start = end = 0
    for label in islice(_LABEL_START.finditer(text), _MOST_LABELS):
        if label.start() - 20 > end:
            if holds_slot(text, start, end):
                return True
            start = label.start() - 20
        end = label.end() + _REACH
    return holds_slot(text, start, end)


def _has_placeholder(text: str, start: int, end: int, *, of_tokens: bool, loading: bool) -> bool:
    if _NOT_YET.search(text, start, end):
        return True
    for slot in islice(_SLOT.finditer(text, start, end), _MOST_LABELS):
        value = slot["value"]
        if not _is_filler(value) or _ANY_ADDRESS.search(value) or _ANY_ADDRESS.match(slot["next"].lstrip()):
            continue
        is_for_mint = (
            not _ANY_CONTRACT.fullmatch(slot["label"])
            or _WORDLESS.search(value)
            or (of_tokens and not _TERM.match(value))
        )
        if loading if _LOADING.match(value) else is_for_mint:
            return True
    return False


def _is_filler(value: str) -> bool:
    """Anything short, apart from a button's words, the contract's state and a pointer to another place."""
    if len(value) > _LONGEST_FILLER or DONE.search(value) or _ELSEWHERE.search(value):
        return False
    return bool(unknown_words(OWN.sub(" ", value), frozenset())) or bool(_WORDLESS.search(value))
