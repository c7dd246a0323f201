"""A page's address as people type and share it: with trackers' parameters, or a time such as `now` or `+60s`."""

import re
from datetime import datetime
from difflib import get_close_matches

from aiohttp import web

from tokentrail.files.time_parser import parse_time
from tokentrail.model.errors import UsageError
from tokentrail.model.times import EPOCH, now, parse_duration
from tokentrail.server.parameters import AsOfQuery

# A plus sign in an address arrives as a space.
_RELATIVE = re.compile(r"(?:now)?\s*([+-]?)\s*([\d.]+\s*(?:ms|s|min|m|h|d|w))(\s+ago)?", re.IGNORECASE)


def page_query(request: web.Request, shape: type[AsOfQuery]) -> dict[str, str]:
    """The parameters that the page takes. Others are dropped, but a misspelt `as_of` must not pass for none."""
    given = {}
    for name, value in request.query.items():
        if name in shape.__struct_fields__:
            if value.strip():
                given[name] = ",".join(request.query.getall(name)) if name == "findings" else value.strip()
        elif get_close_matches(name.lower(), ["as_of"], 1, 0.8):
            raise UsageError(f"{name} is no parameter: did you mean as_of?")
    return given


def is_relative(as_of: str) -> bool:
    return as_of.lower() == "now" or bool(_RELATIVE.fullmatch(as_of))


def absolute(as_of: str, launched_at: datetime | None, shown: str | None) -> str | None:
    """`+60s` and `-5m` count from the token's launch, else from the time that was shown, else from now.

    `5m ago` always counts from now. None is the present.
    """
    if not (found := _RELATIVE.fullmatch(as_of)):
        return None
    at = now()
    from_now = found[3] or as_of.lower().startswith("now")
    start = at if from_now else launched_at or (parse_time(shown) if shown else at)
    start = min(max(start, EPOCH), at)
    length = parse_duration(found[2])
    then = max(start - length if found[1] == "-" or found[3] else start + length, EPOCH)
    return then.isoformat().replace("+00:00", "Z") if then < at else None
