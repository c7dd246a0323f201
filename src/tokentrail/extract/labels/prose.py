"""What the words around an address say that it is.

Only a plain label makes an address the mint. The other rules here can only speak against an address.
"""

from tokentrail.extract.labels.vocabulary import (
    ANOTHERS,
    CAMEL,
    DETERMINER,
    DONE,
    GAP,
    INSTRUCTION,
    MOST_NAME_WORDS,
    NOT_A_MINT,
    OWN,
    PAYMENT,
    PLAIN,
    REASSURANCE,
    TO_TRADE,
    WARNING,
    WORD,
    Label,
    is_foreign,
    is_of_tokens,
    names_a_wallet,
    phrases_of,
    unknown_words,
)
from tokentrail.extract.regex import regex

_MOST_PHRASES = 4
# A warning that goes on about something else ("fake accounts", "not our first rodeo") is none of the address.
_DENIAL = regex(
    r"(?:[^\w\n]*|(?:[^.!?\n]{0,40}?|\W*(?:this|that|it)(?: \w+)?)(?: is| was|['’]s) (?:an? )?)(?:do )?"
    rf"(?:{WARNING.pattern})(?! (?!(?:token|coin|ca|contract|one|it|this|and|so|do|don|(?:with )?us)\b)\w)"
)
_STATE = regex(r"[a-z], ca$")
_ASIDE = regex(r"[(（][^()（）]{0,30}[)）]")
_POINTS_ON = regex(r"[:：👇⬇↓]\W*$")
_GOES_ON = regex(r"(?: ?,|(?= \S+ \w)) ([a-z][^.!?\n\t|]*)")
_NAME = regex(r"(?<![\w$])(?:\$[^\W\d]|[A-Z])\w+")
_NAME_AND_BRACKET = regex(r"(?:(?=\$)|\b[a-z]+ )(\$\w+|[A-Z]\w+)\s?\([^()]*$")
_LAST_TICKER = regex(r"\$([^\W\d]\w*) (?:token )?$")
_LAST_WORD = regex(r"(?<![^\W_])([^\W_]+)[ \t(\[/'’-]{0,3}$")
_CAPTION = regex(r"[ \t–—-]*((?:[^\W\d]{1,15}[ \t]?){1,3}+)(?:\n|$)")


def label_of(before: str, names: frozenset[str]) -> Label:
    """Of an address that follows this text. `names` are the words that the site calls itself by."""
    phrases = phrases_of(before)
    instructed = False
    for back, written in enumerate([each for each in reversed(phrases) if WORD.search(each)][:_MOST_PHRASES]):
        phrase = written.lower()
        adjoins = not back and bool(written == phrases[-1] or _POINTS_ON.search(written))
        if not _STATE.search(phrase) and (label := _contract_label(written, names)):
            return label
        if _is_about_another(written, names, adjoins=adjoins):
            return Label.ANOTHERS
        # A heading reaches past "Copy" and "Paste it into your wallet", and past nothing else.
        if not unknown_words(phrase, names):
            continue
        if not instructed and INSTRUCTION.search(phrase) and not names_a_wallet(phrase):
            instructed = True
            continue
        if back and not PAYMENT.search(phrase):
            break
        if NOT_A_MINT.search(phrase):
            return Label.NOT_A_MINT
        return Label.SOMETHING_ELSE if phrase.endswith((":", "：")) or PAYMENT.search(phrase) else Label.NONE
    return Label.NONE


def _is_about_another(written: str, names: frozenset[str], *, adjoins: bool) -> bool:
    """Words such as "friend" fill slogans too. Set off from the address, they must point to it or name a token."""
    phrase = written.lower()
    found = ANOTHERS.search(phrase)
    if not found:
        return False
    if adjoins or _POINTS_ON.search(phrase) or WARNING.search(phrase):
        return True
    # A heading: "Our friends", "Previous project".
    if len(phrase.split()) <= MOST_NAME_WORDS and not unknown_words(phrase[: found.start()], names):
        return True
    return any(is_foreign(name, names) for name in _NAME.findall(written, found.end()))


def label_after(before: str, after: str) -> Label | None:
    """What the rest of its sentence or a note in brackets says against an address, or its caption."""
    after = after.lower()
    if is_denied(after):
        return Label.ANOTHERS
    note = _ASIDE.match(after.lstrip(" \t")) or (_CAPTION.match(after) if _opens_line(before) else None)
    if not note or TO_TRADE.search(note[0]) or INSTRUCTION.search(note[0]) or DONE.search(note[0]):
        return None
    if ANOTHERS.search(note[0]):
        return Label.ANOTHERS
    return Label.NOT_A_MINT if NOT_A_MINT.search(note[0]) else None


def is_denied(after: str) -> bool:
    """Whether the words after an address go on to disown it: "... going around is fake"."""
    found = _DENIAL.match(after.lower())
    return bool(found and not REASSURANCE.search(found[0]))


def warns_of(before: str, after: str) -> bool:
    """Whether the words next to an address call it false: "Fake CA:", "... is a scam"."""
    label = " ".join(phrases_of(before.rstrip())[-1].lower().split()[-2:])
    return bool(WARNING.search(label)) or is_denied(after)


def _opens_line(before: str) -> bool:
    return not WORD.search(before.rpartition("\n")[2]) and not before.rstrip().endswith(":")


def is_spoken_of(before: str, after: str, names: frozenset[str]) -> bool:
    """An address on offer stands apart. One inside a sentence, in brackets or filed under a word is a subject."""
    lead = phrases_of(before.rstrip())[-1].lower()
    if INSTRUCTION.search(lead):
        return False
    if (rest := _GOES_ON.match(after)) and unknown_words(OWN.sub(" ", rest[1].lower()), names):
        return True
    if lead.endswith("("):
        return bool(unknown_words(lead, names))
    if not lead.endswith(":") or OWN.search(lead) or TO_TRADE.search(lead):
        return False
    words = WORD.findall(DETERMINER.sub(" ", lead))
    return 0 < len(words) <= MOST_NAME_WORDS and words == unknown_words(lead, names)


def _contract_label(written: str, names: frozenset[str]) -> Label | None:
    """None unless the phrase ends in a word for a contract. "CA: TBA" and "Mint revoked" say all that they have to."""
    phrase = written.lower()
    found = [*OWN.finditer(phrase)]
    if not found:
        return None
    lead, tail = phrase[: found[-1].start()], phrase[found[-1].end() :]
    of_tokens = is_of_tokens(phrase)
    if NOT_A_MINT.search(tail) or ANOTHERS.search(tail):
        return None
    if unknown_words(_ASIDE.sub(" ", tail) if of_tokens else tail, names):
        return None
    if _is_anothers_label(written[: found[-1].start()], names):
        return Label.ANOTHERS
    _, to, payee = lead.rpartition(" to ")
    if to and PAYMENT.search(" ".join(lead.split()[-8:])) and not unknown_words(payee, names):
        return Label.NOT_A_MINT
    label = _qualified(lead, names, of_tokens=of_tokens)
    return Label.DOUBTFUL if label is Label.MINT and _is_foreign_name(lead, names) else label


def _is_foreign_name(lead: str, names: frozenset[str]) -> bool:
    """Whether a label opens with a short name unlike the site's. A post or bio has no name to compare."""
    opening = lead.rpartition(GAP)[2]
    if not (names and opening.endswith(" ") and opening.rstrip()[-1:].isalnum()):
        return False
    words = unknown_words(OWN.sub(" ", opening), frozenset()) if "$" not in opening else []
    if not words or DONE.search(opening) or len(opening.split()) > MOST_NAME_WORDS:
        return False
    return not any(word in name or (len(name) > 2 and name in word) for word in words for name in names)


def _is_anothers_label(lead: str, names: frozenset[str]) -> bool:
    """As in "Old CA", and in "holders of $BONK (CA", where the brackets belong to a name in mid-sentence."""
    if (ticker := _LAST_TICKER.search(lead.lower())) and _is_anothers_ticker(ticker[1], names):
        return True
    name = _NAME_AND_BRACKET.search(lead) if "(" in lead else None
    if name and is_foreign(name[1], names) and unknown_words(lead[: name.start(1)].lower(), names):
        return True
    return _is_about_another(" ".join(lead.split()[-4:]), names, adjoins=not lead.rstrip().endswith(","))


def _is_anothers_ticker(ticker: str, names: frozenset[str]) -> bool:
    """A ticker need not resemble its token's name, so only a site that gives its own can show this."""
    own = [each[1:] for each in names if each.startswith("$")]
    is_own = ticker == "sol" or ticker in names or any(each in ticker or ticker in each for each in own)
    return bool(own) and not is_own


def _qualified(lead: str, names: frozenset[str], *, of_tokens: bool) -> Label:
    """What the words before "contract" make of it."""
    lead = PLAIN.sub("", OWN.sub("", lead))
    while (word := _LAST_WORD.search(lead := lead.rstrip(" "))) and not DETERMINER.fullmatch(word[1]):
        apart = GAP in word[0]
        if DONE.fullmatch(word[1]) and (of_tokens or apart):
            break
        if NOT_A_MINT.search(word[1]):
            return Label.NOT_A_MINT
        if word[1] not in names and word[1] != "s":
            return Label.MINT if of_tokens or apart else Label.SOMETHING_ELSE
        lead = lead[: word.start()]
    return Label.MINT


def tells_of_another(text: str) -> bool:
    """Whether the last sentence is about another token."""
    text = CAMEL.sub(" ", text)
    if not ANOTHERS.search(text.lower()):
        return False
    return _is_about_another(phrases_of(text.rstrip())[-1], frozenset(), adjoins=not text.endswith("\n"))
