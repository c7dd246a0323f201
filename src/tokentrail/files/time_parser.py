"""Times as people and programs write them. What could mean two moments is refused."""

import re
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.times import from_ms, parse_duration, utc

_ADVICE = "write it like 2025-01-31T12:00:00Z"
_NUMBER = re.compile(r"(\d+(?:\.\d*)?)([eE]\+?\d{1,2})?")
_GROUPED = re.compile(r"\d{1,3}([, _'\u00a0\u202f])\d{3}(?:\1\d{3})+")
_UTC_NAME = re.compile(r"\s*(?:UTC|GMT)$")
_ZONE_NOISE = re.compile(r"(?:UTC|GMT)\s*(?=[+-]\d)|(?<=\d{4}) \([A-Za-z ]+\)$")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_OFFSET = re.compile(r"\s*(?:UTC|GMT)?\s*([+-])\s*(1[0-4]|0?\d)(?::?([0-5]\d))?\s*", re.IGNORECASE)
_PLUS_IN_URL = re.compile(r"(T[\d:.]+) (?=\d\d:?\d\d$)")
"""A `+` that is typed in a query arrives as a space."""
_CLOCK = re.compile(r"(?<![\d:+-])\d\d?:\d\d")
_LONGEST = 100
_UNIX_SECONDS = (1_000_000_000, 4_102_444_800)
"""2001 to 2100: narrow enough that seconds, milliseconds and finer units cannot be confused."""


def parse_time(value: object, zone: str | None = None) -> datetime:
    """ISO 8601, Unix time in any unit, or a date in words or figures.

    A time without a zone is in `zone`, which is its column's, or else in UTC.
    """
    try:
        if isinstance(value, str):
            return _placed(_from_text(value.strip()), zone)
        if isinstance(value, datetime):
            return _placed(value, zone)
        if isinstance(value, date):
            return _placed(datetime.combine(value, datetime.min.time()), zone)
        if isinstance(value, int | float | Decimal):
            return _from_unix(Decimal(str(value)))
    except InputError as error:
        raise InputError(f"{shown(value)} {error}: {_ADVICE}") from None
    except (ValueError, ArithmeticError):
        pass
    raise InputError(f"{shown(value)} is not a time: {_ADVICE}")


def shown(value: object) -> str:
    """A stranger's value, made short and harmless for a message."""
    text = repr(value)
    return text if len(text) <= 70 else f"{text[:67]}..."


def _placed(moment: datetime, zone: str | None) -> datetime:
    if zone and moment.tzinfo is None:
        offset = _OFFSET.fullmatch(zone)
        if offset is None:
            raise InputError(f"is in a column marked {shown(zone)}, which is no offset such as UTC+8")
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        moment = moment.replace(tzinfo=timezone(ahead if offset[1] == "+" else -ahead))
    return utc(moment)


def _from_text(text: str) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError
    if text[4:5] != "-":
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if len(text) != 8 and (number := _NUMBER.fullmatch(text)):
            if number[2] and len(number[1].replace(".", "")) < 10:
                raise InputError("has lost its last digits, as numbers do in a spreadsheet")
            return _from_unix(Decimal(text))
    if " " in text:
        text = _PLUS_IN_URL.sub(r"\1+", text)
    try:
        return datetime.fromisoformat(text if text[-1:] == "Z" else _UTC_NAME.sub("Z", text))
    except ValueError:
        return _from_words(text)


def _from_unix(number: Decimal) -> datetime:
    for per_second in (1, 10**3, 10**6, 10**9):
        if _UNIX_SECONDS[0] <= number / per_second <= _UNIX_SECONDS[1]:
            return from_ms(int(number * 1000 / per_second))
    raise InputError("is not a Unix time of this century")


def _from_words(text: str) -> datetime:
    from dateutil import parser

    # dateutil reads GMT+3 as three hours behind, where people and JavaScript mean ahead.
    text = _ZONE_NOISE.sub("", text)
    if len(_CLOCK.findall(text)) > 1:
        raise InputError("has two times of day")
    year_first = bool(_YEAR_FIRST.match(text))

    def read(default: datetime, day_first: bool) -> datetime:
        return parser.parse(text, default=default, tzinfos=_offset, dayfirst=day_first and not year_first)

    one_day, another = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03")
    moment = read(one_day, day_first=False)
    if moment != read(another, day_first=False):
        raise InputError("lacks a year, month or day")
    if moment != read(one_day, day_first=True):
        raise InputError("could have its day or its month first")
    if str(moment.year) not in text:
        raise InputError("needs a year of four digits")
    return moment


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise InputError(f"names the zone {name}, which is not the same everywhere")
    return seconds


def parse_bound(text: object, now: datetime) -> datetime:
    """A time, or how long before `now`, such as `24h`."""
    if isinstance(text, str) and text.rstrip()[-1:].isalpha():
        try:
            return now - parse_duration(text)
        except UsageError:
            pass  # A time may end in a letter too.
    return parse_time(text)
