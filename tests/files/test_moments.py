from datetime import UTC, date, datetime

import pytest

from tokentrail.files.time_parser import parse_time
from tokentrail.model.errors import InputError


@pytest.mark.parametrize(
    "value",
    [
        *(
            "2025-01-31T12:00:00Z",
            "2025-01-31 12:00:00.000 UTC",
            "2025-01-31T17:30+05:30",
            " 2025-01-31 12:00 ",
        ),
        *("2025-01-31T12:00:00.000999999Z", "31/01/2025 12:00", "1/31/2025 12:00 PM", "31.01.2025 12:00"),
        *(
            "2025/01/31 12:00",
            "Jan 31, 2025 12:00",
            "Fri Jan 31 12:00:00 +0000 2025",
            "31 Jan 2025 15:00 GMT+3",
        ),
        "Fri Jan 31 2025 13:00:00 GMT+0100 (Central European Standard Time)",
        *(1738324800, 1738324800.0, 1738324800000, 1738324800000000000, "1738324800000", "1,738,324,800"),
        "1.738324800E+09",
        *("2025-01-31T14:00:00 02:00", "2025-01-31T14:00:00.000 0200"),  # The + of a URL's query.
    ],
)
def test_spellings_of_one_moment(value):
    moment = parse_time(value)
    assert (moment, moment.tzinfo) == (datetime(2025, 1, 31, 12, tzinfo=UTC), UTC)


@pytest.mark.parametrize("value", ["2025-02-01", "2025/2/1", "20250201", "1 Feb 2025", date(2025, 2, 1)])
def test_a_day_starts_at_midnight(value):
    assert parse_time(value) == datetime(2025, 2, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2025", "day or its month first"),
        ("24/11/23", "four digits"),
        ("Jan 31", "lacks a year"),
        ("12:00", "lacks a year"),
        ("2025-01-31 12:00 CST", "zone CST"),
        ("1.73832E+12", "lost its last digits"),
        (45688.5, "not a Unix time"),
        ("2025-02-30", "not a time"),
        ("2025-01-31 14:00:10 02:00", "two times of day"),
        ("soon", "not a time"),
        ("", "not a time"),
        (float("nan"), "not a time"),
        (True, "not a time"),
        ("0001-01-01T00:00+05:00", "not a time"),
        ([], "not a time"),
    ],
)
def test_nothing_is_guessed(value, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(value)
