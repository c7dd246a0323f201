"""What a domain's name alone says."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from tokentrail.model.tokens import Token

_NOT_LETTERS = re.compile(r"[\W_]+")
_FILE_HOSTS = frozenset(
    {"vercel.app", "netlify.app", "github.io", "pages.dev", "web.app", "firebaseapp.com", "onrender.com"}
)
"""These serve what was uploaded. A site builder may add its own tags to every customer's page."""


def name_in_domain(token: Token, domain: str) -> bool | None:
    """Whether the domain holds the token's name or ticker. None if the token has neither.

    Short words turn up inside others by chance, so three letters must start or end it, and fewer stand alone.
    """
    names = [letters for each in (token.name, token.symbol) if each and (letters := _letters(each))]
    if not names:
        return None
    label = domain.partition(".")[0]
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            label = label[4:].encode().decode("punycode")
    joined, whole = _letters(label), (*label.split("-"), _letters(domain))
    return any(
        name in whole
        or (len(name) > 3 and name in joined)
        or (len(name) == 3 and name in (joined[:3], joined[-3:]))
        for name in names
    )


@lru_cache(maxsize=8192)
def home_of(page: str) -> tuple[str, str | None]:
    """A page's owner's domain, and the site builder that lends it, if one does."""
    from tokentrail.model.domains import is_shared_host, owner_domain

    domain = owner_domain(urlsplit(page).hostname or "")
    lender = domain.partition(".")[2]
    return domain, lender if is_shared_host(domain) and lender not in _FILE_HOSTS else None


def _letters(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text)
    return _NOT_LETTERS.sub("", text).casefold()
