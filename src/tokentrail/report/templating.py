"""The template engine of the report and the dashboard. In both, strangers' text stays text."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tokentrail.query import words
from tokentrail.query.trace import trace_answer
from tokentrail.report import drawing

_OVERRIDES = re.compile("[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]")


def environment(*packages: str) -> Environment:
    """It finds the templates of these packages, and the report's."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(each) for each in (*packages, "tokentrail.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals |= {"words": words, "drawing": drawing}
    made.globals["CAUTION"] = trace_answer.CAUTION
    made.filters |= {"count": "{:,}".format, "time": "{:%Y-%m-%d %H:%M:%S}".format}
    return made


def _as_text(value: object) -> object:
    """A stranger's direction override would reorder the page's own words around it."""
    return _OVERRIDES.sub("", value) if type(value) is str and not value.isprintable() else value
