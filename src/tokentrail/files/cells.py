"""What one cell of a row holds."""

import ast
import csv
import html
import re
from typing import Any
from unicodedata import normalize

import msgspec

from tokentrail.files.time_parser import shown
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.pasted import parse_pasted

BEHIND = "\x1f"
"""Parts a workbook cell's text from the hyperlink behind it. No cell can hold this character."""
PADDING = " \t\r\n\x00"
is_placeholder = re.compile(
    r"null|undefined|nan|(?-i:NA)|<na>|#?n/a|\\n|no (?:twitter|x|telegram|discord|website|description|image|link)"
    r"(?: (?:link|url))?(?: (?:available|provided|found))?",
    re.IGNORECASE,
).fullmatch
_NUMBER = re.compile(
    r"\$?(?P<whole>[1-9]\d{0,2}(?P<mark>[,. '])\d{3}(?:(?P=mark)\d{3}){0,3}|\d{1,15})"
    r"(?:(?!(?P=mark))[.,](?P<part>\d{1,20}))?(?P<power>e\+?\d\d?)?"
)
_LINKED = re.compile(
    r"""(?:<a\s[^<>]{0,200}?href=["']?|=HYPERLINK\(")(?P<url>http[^\s"'<>]++)(?:[^<>]*+>|"[,;)]\s*+"?)"""
    r"""(?P<text>[^<>"]*+)(?:</a>|"\))?""",
    re.IGNORECASE,
).fullmatch
_LEFT_BY_PROGRAMS = ("null", "undefined")
"""A token can be called NULL or NaN, so only these, in this case, are missing from a name or symbol."""


def text_of(field: str, value: Any) -> str | None:
    if type(value) is not str:
        if value != value:
            return None
        value = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text: str = value if value.isascii() else normalize("NFC", value).replace("\u00a0", " ").strip("\ufeff")
    text = text.replace("\0", "").strip(PADDING)
    if (
        len(text) < 32
        and text[:1] in "nNuU<#\\"
        and is_placeholder(text)
        and (field not in ("name", "symbol") or text in _LEFT_BY_PROGRAMS)
    ):
        return None
    return text


def figure_of(field: str, text: str) -> bool | float | None:
    """The truth value or the number in a cell, with its digits grouped in any country's way."""
    text = normalize("NFKC", text).lower()
    if text in ("-", "none", "unknown"):
        return None
    if field == "graduated":
        if not (answer := re.fullmatch(r"(true|yes|y|t|1|1\.0)|false|no|n|f|0|0\.0", text)):
            raise InputError(f"graduated: {shown(text)} is neither true nor false")
        return bool(answer[1])
    number = _NUMBER.fullmatch(text)
    if field == "slot":  # a spreadsheet's 3.9E+8 has lost its digits
        return int(re.sub(r"\D", "", number["whole"])) or None if number and not number["power"] else None
    if not number or re.fullmatch(r"[1-9]\d{0,2},\d{3}|\$?[1-9]\d{0,2}\.\d{3}(?:e.*)?", text):
        raise InputError(f"{field}: {shown(text)} is not a plain number: write it like 52155.77")
    whole = re.sub(r"\D", "", number["whole"])
    return float(f"{whole}.{number['part'] or 0}{number['power'] or ''}") or None


def addresses_in(text: str) -> list[str]:
    """Those that may be a mint, bare or inside a longer value such as a terminal's URL."""
    return [] if len(text) < 32 else [text] if is_mint(text) else parse_pasted(text).mints


def linked_in(value: str) -> tuple[str, str]:
    """The text of a spreadsheet's HYPERLINK or of Dune's anchor, and the URL behind it, if the value is one."""
    found = _LINKED(value)
    return (html.unescape(found["text"]), found["url"].replace("&amp;", "&")) if found else (value, "")


def nested_in(value: Any) -> Any:
    """CSV and Parquet hold nested values as JSON text, or from pandas as Python's."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            if value.startswith(("{'", "['", "[{'")) and len(value) <= csv.field_size_limit():
                return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(_with_commas(value))))
            return msgspec.json.decode(value)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return value
    return value


def _with_commas(text: str) -> str:
    """NumPy writes an array without them, and Python would join its strings into one."""
    return text if "', " in text else re.sub(r"(?<=['}])\s+(?=['{])", ", ", text)
