"""A row's times, from however many columns hold them."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from tokentrail.files.cells import PADDING, is_placeholder
from tokentrail.files.columns import Layout, TimeColumn
from tokentrail.files.moments import parse_time, shown
from tokentrail.model.errors import InputError
from tokentrail.model.times import EPOCH

_NO_TIME = frozenset({"0", "-", "none", "nat", "na", "unknown"})
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*\s?(?:[AP]M)?\s?[A-Z]{0,4}(?:[+-][\d:]+)?", re.IGNORECASE)
_TOOL = re.compile(r".*://.*|\D*\d{0,3}\D*", re.DOTALL)
_FINER_THAN_A_DAY = re.compile(r":|\d{9}|\d[TH]\d|\d\s?[AP]\.?M\b|(?:\d{3}\D){2}\d{3}", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T](?:0?0:00[0:.]*|12:00[0:.]* ?AM) ?(?:Z|UTC|\+00:?00)?$", re.IGNORECASE)
_DAY = timedelta(days=1)
_YEARS = range(2001, 2100)


def gather_times(layout: Layout, values: Sequence[Any], found: dict[str, Any]) -> None:
    """A bare date gives way to a time on that day: as midnight, it would put tokens out of order."""
    days: dict[str, datetime] = {}
    unread = None
    for column in layout.times:
        if column.field in found or not (value := _time_cell(column, values)):
            continue
        try:
            moment = _time(column.field, value, column.zone)
        except InputError as fault:
            if not column.zone:
                raise
            unread = fault  # A local time often stands beside the same in UTC.
            continue
        if moment and _is_day(value):
            days.setdefault(column.field, moment)
        elif moment and (column.field not in days or _is_on(days[column.field], moment)):
            found[column.field] = moment
    if unread and not any(column.field in found for column in layout.times):
        raise unread
    if days:
        times = [found[column.field] for column in layout.times if column.field in found]
        for field, day in days.items():
            if not any(_is_on(day, moment) for moment in times):
                found.setdefault(field, day)


def _is_on(day: datetime, moment: datetime) -> bool:
    return day <= moment < day + _DAY


def _is_day(value: Any) -> bool:
    if isinstance(value, str):
        return not _FINER_THAN_A_DAY.search(value)
    return type(value) is date


def _time_cell(column: TimeColumn, values: Sequence[Any]) -> Any:
    value = values[column.at]
    if isinstance(value, str):
        value = value.strip(PADDING)
        if len(value) < 16 and (is_placeholder(value) or value.lower() in _NO_TIME):
            return None
        if column.may_name_tool and _TOOL.fullmatch(value[:100]):
            return None
    if not value or value != value or (column.is_clock and _CLOCK.fullmatch(str(value)[:100])):
        return None
    if column.clock is not None and (clock := _CLOCK.fullmatch(str(values[column.clock]).strip()[:100])):
        day = _MIDNIGHT.sub("", str(value)[:100])
        if _is_day(day):
            return f"{day} {clock[0]}"
    return value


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
