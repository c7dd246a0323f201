"""A row's times, from however many columns hold them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from tokentrail.files.cells import PADDING, is_placeholder
from tokentrail.files.column_roles import Cells, FileColumn
from tokentrail.files.time_parser import parse_time, shown
from tokentrail.model.errors import InputError
from tokentrail.model.times import EPOCH

_NO_TIME = frozenset({"0", "-", "none", "nat", "na", "unknown"})
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*\s?(?:[AP]M)?\s?[A-Z]{0,4}(?:[+-][\d:]+)?", re.IGNORECASE)
_FINER_THAN_A_DAY = re.compile(r"\d{9}|\d[TH]\d|\d\s?[AP]\.?M\b|(?:\d{3}\D){2}\d{3}", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T](?:0?0:00[0:.]*|12:00[0:.]* ?AM) ?(?:Z|UTC|\+00:?00)?$", re.IGNORECASE)
_OF_LAUNCH = ("created_at", "first_transfer_at", "first_pool_at", "seen_at")
_SAYS_LAUNCH = re.compile(r"launch|deploy|minted").search
_DAY = timedelta(days=1)
_YEARS = range(2001, 2100)


def gather_times(cells: Cells, found: dict[str, Any]) -> None:
    """A bare date gives way to a time on that day: as midnight, it would put tokens out of order."""
    days: dict[str, datetime] = {}
    unread = None
    for column, cell in cells:
        field, zone = column.field or "", column.name.zone
        if not (value := _time_cell(cell, alone=len(cells) == 1)):
            continue
        if field in found:
            # Beside an earlier launch time, `created_at` is that of a database's row.
            if field == "created_at" and _SAYS_LAUNCH(column.name.plain) and not _is_day(value):
                with suppress(InputError):
                    found[field] = min(found[field], _time(field, value, zone) or found[field])
            continue
        if "date" in column.name.plain and (clock := _clock_beside(column, cells)):
            dated = _MIDNIGHT.sub("", str(value)[:100])
            value, zone = f"{dated} {clock[1]}" if _is_day(dated) else value, zone or clock[0].name.zone
        try:
            moment = _time(field, value, zone)
        except InputError as fault:
            if not zone:
                raise
            unread = fault  # A local time often stands beside the same in UTC.
            continue
        if moment and _is_day(value):
            days.setdefault(field, moment)
        elif moment and (field not in days or _is_on(days[field], moment)):
            found[field] = moment
    # As midnight, an outcome would enter answers up to a day before it happened. So it counts as undated.
    days.pop("peak_at", None)
    if days.pop("graduated_at", None):
        found["graduated"] = True
    if unread or days:
        times = [found[field] for field in _OF_LAUNCH if field in found]
        if unread and not times:
            raise unread
        for field, day in days.items():
            if field not in _OF_LAUNCH or not any(_is_on(day, moment) for moment in times):
                found.setdefault(field, day)


def _is_on(day: datetime, moment: datetime) -> bool:
    return day <= moment < day + _DAY


def _is_day(value: Any) -> bool:
    if isinstance(value, str):
        return ":" not in value and not _FINER_THAN_A_DAY.search(value)
    return type(value) is date


def _time_cell(value: Any, *, alone: bool) -> Any:
    if isinstance(value, str):
        value = value.strip(PADDING)
        if len(value) < 16 and (is_placeholder(value) or value.lower() in _NO_TIME):
            return None
    return None if value != value or (not alone and _CLOCK.fullmatch(str(value)[:100])) else value


def _clock_beside(dates: FileColumn, cells: Cells) -> tuple[FileColumn, str] | None:
    for name in (dates.name.plain.replace("date", "time"), "time"):
        for column, value in cells:
            if column.name.plain.startswith(name) and (clock := _CLOCK.fullmatch(str(value).strip()[:100])):
                return column, clock[0]
    return None


def _time(field: str, value: Any, zone: str | None) -> datetime | None:
    try:
        moment = parse_time(value, zone)
    except InputError as error:
        raise InputError(f"{field}: {error}") from None
    if moment <= EPOCH:
        return None  # the zero of a program's date type
    if moment.year not in _YEARS:
        raise InputError(f"{field}: {shown(value)} is not a time of this century")
    return moment
