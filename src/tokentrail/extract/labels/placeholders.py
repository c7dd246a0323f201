"""Slots for the mint that hold no address yet."""

import re
from itertools import islice

from tokentrail.extract.labels.words import LABEL

_MOST_LABELS = 1000
_LABEL_HINT = re.compile(r"c\.?a(?![a-z])|contra|mint|token|kontra|vertrags|sözl|hợp|合|代|コン|컨|контр")
_PLACEHOLDER = re.compile(
    rf"(?:{LABEL})(?:\W{{1,3}}(?:add?ress?e?|\(\w+\))|地址|アドレス| ?주소)?[\W_]{{0,12}}"
    r"(?:(?:is|will|be|to|drops?|dropping|revealed|announced|posted|available|live|launching|very"
    r"|here)\W{1,3}){0,5}"
    r"(?:comm?ing|soo+n|tb[ad]\b|t\.b\.a|pending(?! audit)|loading|(?:at|on|after) launch"
    r"|not (?:yet|live|launched)|n/a\b"
    r"|(?:drop(?:s|ping)|launch(?:es|ing))\b(?!\W*(?:now\W*)?\w{32})"
    r"|to be (?:announced|revealed)|placeholder|(?:0x)?x{5}|(?:0x)?0{8}|\?{3}|(?:your|paste|insert|replace)[_ ]"
    r"(?:\w+[_ ]){0,3}(?:here|ca\b|address)|pr[oó]ximamente|em breve|bient[oô]t|即将|скоро"
    r"|folgt|in kürze|demnächst|in arrivo|segera|yakında|sắp|곧|추후|近日|準備中|待公布|敬请期待)"
    r"|(?:_(?:contract|mint|token|ca)|(?:contract|mint|token)_address|\bca)(?:_goes)?_here"
    r"|(?:your|paste|insert) ?(?:token ?)?(?:contract|mint|ca) ?(?:address ?)?(?:goes ?)?here"
)


def has_placeholder(text: str) -> bool:
    """Whether the text has a slot for the address with a stand-in in it, such as "CA: coming soon"."""
    text = text.lower()
    # Looking for the label first is many times faster than trying the whole pattern at each character.
    start = end = 0
    for hint in islice(_LABEL_HINT.finditer(text), _MOST_LABELS):
        if hint.start() - 20 > end:
            if _PLACEHOLDER.search(text, start, end):
                return True
            start = hint.start() - 20
        end = hint.end() + 100
    return bool(_PLACEHOLDER.search(text, start, end))
