"""Dates as machines and people write them, in some twenty languages."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

# A month's names and their inflections, without accents. The first three or four letters count as well.
_MONTH_NAMES = """
january januar janner janvier enero gennaio janeiro januari ianuarie stycznia styczen ledna tammikuuta ocak sijecnja января январь січня ιανουαριου يناير जनवरी
february februar fevrier febrero febbraio fevereiro februari februarie lutego luty unora helmikuuta subat veljace февраля февраль лютого φεβρουαριου فبراير फरवरी
march marz maerz mrz mrt mars marts marzo marco maart maret martie marcius marca marzec brezna maaliskuuta mart ozujka марта март березня μαρτιου مارس मार्च
april avril abril aprile aprilie aprilis kwietnia kwiecien dubna huhtikuuta nisan travnja апреля апрель квітня απριλιου أبريل अप्रैल
may mai mayo maggio maio mei maj majus maja kvetna toukokuuta mayis svibnja мая май травня μαιου مايو मई
june juni juin junio giugno junho iunie junius czerwca czerwiec cervna kesakuuta haziran lipnja июня июнь червня ιουνιου يونيو जून
july juli juillet julio luglio julho iulie julius lipca lipiec cervence heinakuuta temmuz srpnja июля июль липня ιουλιου يوليو जुलाई
august aout agosto augustus augusti agustus augusztus sierpnia sierpien srpna elokuuta agustos kolovoza августа август серпня αυγουστου أغسطس अगस्त
september septembre septiembre settembre setembro septembrie szeptember wrzesnia wrzesien zari syyskuuta eylul rujna сентября сентябрь вересня σεπτεμβριου سبتمبر सितंबर
october oktober octobre octubre ottobre outubro octombrie pazdziernika pazdziernik rijna lokakuuta ekim октября октябрь жовтня οκτωβριου أكتوبر अक्टूबर
november novembre noviembre novembro noiembrie listopada listopad listopadu marraskuuta kasim ноября ноябрь листопада νοεμβριου نوفمبر नवंबर
december dezember decembre diciembre dicembre dezembro desember decembrie grudnia grudzien prosince joulukuuta aralik декабря декабрь грудня δεκεμβριου ديسمبر दिसंबर
"""  # noqa: E501
_EARLIEST_YEAR = 1991
_LATEST_YEAR = 2099


def _fold(word: str) -> str:
    word = word.lower()
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c)).replace(
        "ı", "i"
    )


def _months() -> dict[str, int]:
    names = [
        (_fold(name), n)
        for n, line in enumerate(_MONTH_NAMES.strip().split("\n"), 1)
        for name in line.split()
    ]
    short: dict[str, set[int]] = {}
    for name, month in names:
        for length in (3, 4):
            short.setdefault(name[:length], set()).add(month)
    return (
        {name: min(months) for name, months in short.items() if len(months) == 1} | {"mar": 3} | dict(names)
    )


_MONTHS = _months()
_YEAR = re.compile(r"[12](?<!\d[12])(?:99\d|0\d\d)(?!\d)|\.(?<=\d\d\.\d\d\.)[012]\d(?![\d.])")
_NAME = r"(?P<name>[^\s\d.,/|:()-]{3,14})"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|º|°)?"
_BEFORE_YEAR = [
    re.compile(rf"{_DAY}[\s./-]{{0,3}}(?:de |of )?{_NAME}[\s.,/-]{{1,3}}(?:del? )?$", re.IGNORECASE),
    re.compile(rf"(?<!\w){_NAME}[\s./]{{1,3}}{_DAY}[\s.,/]{{1,3}}$", re.IGNORECASE),
    re.compile(
        r"(?<![\d.])(?P<day>\d\d?)(?:(?P<mark>[/-])|\. ?| tháng )(?P<month>\d\d?)(?:[./-] ?|,? năm |, )$"
    ),
]
_AFTER_YEAR = [
    re.compile(r"(?:[/-]|\. ?| ?[年년] ?)(?P<month>\d\d?)(?:[/-]|\. ?| ?[月월] ?)(?P<day>\d\d?)(?!\d)"),
    re.compile(rf"[./-] ?{_NAME}[ ./-]{{1,2}}(?P<day>\d\d?)(?!\d)"),
]
_CLOCK = re.compile(
    r"(?i:[T\s,]+(?:at )?(\d\d?):(\d\d)(?::(\d\d))?(?:\.\d+)?\s*(?:([ap])\.?m\b\.?)?)"
    r"[\s(]*([A-Z]{2,5}\b)?\s*(?:([+-]\d\d?):?(\d\d)?(?!\d))?"
)
# Hours east of UTC. CST, IST and the like name several zones, and ET names two offsets.
_ZONES = {
    name: hours
    for hours, names in {
        -10: "HST",
        -9: "AKST",
        -8: "PST AKDT",
        -7: "PDT MST",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        -3: "BRT",
        0: "UT UTC GMT WET",
        1: "CET MEZ BST WEST WAT",
        2: "CEST MESZ EET SAST",
        3: "EEST MSK EAT",
        7: "WIB ICT",
        8: "HKT SGT PHT AWST",
        9: "JST KST",
        10: "AEST",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}


def calendar_day(year: int, month: int, day: int) -> datetime | None:
    try:
        return _plausible(datetime(year, month, day, tzinfo=UTC))
    except ValueError:
        return None


def _plausible(moment: datetime) -> datetime | None:
    """Year 1 and 1970 are what a missing date turns into."""
    if not _EARLIEST_YEAR <= moment.year <= _LATEST_YEAR:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_date(value: str | None, month_first: bool | None = None) -> datetime | None:
    """A value that is meant to be a date. It keeps its offset; without one it is taken as UTC."""
    if not value or len(value) > 100:
        return None
    value = value.strip()
    if value.isascii() and value.isdigit() and len(value) in (10, 13) and value[0] == "1":
        return datetime.fromtimestamp(int(value[:10]), UTC)
    try:
        return _plausible(datetime.fromisoformat(value) if value[:4].isdigit() else _mail_date(value))
    except (ValueError, OverflowError):
        pass
    for day, _, end in find_dates(value, month_first):
        return _with_clock(day, value[end:])
    return None


def _mail_date(value: str) -> datetime:
    if not re.fullmatch(r"\w{3}, \d\d? \w{3} \d{4} [\d:]+ (?:[+-]\d{4}|GMT|[ECMP][SD]T)", value):
        raise ValueError(value)
    return parsedate_to_datetime(value)


def _with_clock(day: datetime, rest: str) -> datetime:
    clock = _CLOCK.match(rest)
    if not clock:
        return day
    hour, minute, second, half, zone, zone_hours, zone_minutes = clock.groups("")
    if zone and not zone_hours and zone not in _ZONES:
        return day  # The day alone is better than an hour in the wrong zone.
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    offset = timedelta(
        hours=int(zone_hours or _ZONES.get(zone, 0)), minutes=int(zone_hours[:1] + (zone_minutes or "0"))
    )
    try:
        return day.replace(hour=hours, minute=int(minute), second=int(second or 0), tzinfo=timezone(offset))
    except ValueError:
        return day


def find_dates(text: str, month_first: bool | None) -> Iterator[tuple[datetime, int, int]]:
    """Each whole date in the text, with its start and end.

    `month_first` says how to read 03/04/2020. Where it is None, such a date is passed over.
    """
    for year in _YEAR.finditer(text):
        short = year[0][0] == "."
        start, end = year.start() + short, year.end()
        number = int(text[start:end]) + 2000 * short
        for form in _AFTER_YEAR:
            if (found := form.match(text, end)) and (day := _day(number, found, month_first)):
                yield day, start, found.end()
                break
        else:
            for form in _BEFORE_YEAR:
                if (found := form.search(text, max(0, start - 26), start)) and (
                    day := _day(number, found, month_first)
                ):
                    yield day, found.start(), end
                    break


def _day(year: int, found: re.Match[str], month_first: bool | None) -> datetime | None:
    parts = found.groupdict()
    day = int(parts["day"])
    month = _MONTHS.get(_fold(parts["name"]), 0) if "name" in parts else int(parts["month"])
    if parts.get("mark") and day != month and day <= 12:
        if month > 12 or month_first:
            day, month = month, day
        elif month_first is None:
            return None
    return calendar_day(year, month, day)
