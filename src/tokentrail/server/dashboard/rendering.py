"""The template engine, and the links between pages."""

import re
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from tokentrail.query import outcome_words, words
from tokentrail.query.answers import Top
from tokentrail.server.dashboard import charts, graph, wording
from tokentrail.server.dashboard.market_chart import market_chart

_OVERRIDES = re.compile("[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]")


class Links:
    """Every link carries the as-of time along."""

    def __init__(self, path: str, given: dict[str, str]) -> None:
        self.path = path
        self.given = given
        self.as_of = self.given.get("as_of")
        self.when = {
            name: self.given[name] for name in ("as_of", "basis") if self.as_of and name in self.given
        }

    def to(self, path: str, **query: object) -> str:
        given = {name: value for name, value in (self.when | query).items() if value}
        return f"{path}?{urlencode(given, safe=':,@', errors='replace')}" if given else path

    def here(self, **changes: object) -> str:
        # One slash only: `//host` would lead elsewhere.
        return self.to("/" + self.path.lstrip("/\\"), **(self.given | changes))

    def token(self, mint: str) -> str:
        return self.to(f"/token/{quote(mint, safe='')}")

    def who(self, subject: str, top: Top | None = None) -> str:
        if top and top.since:
            return self.to(
                "/who", q=subject, since=wording.after(top.since, 0), until=wording.after(top.until, 0)
            )
        return self.to("/who", q=subject)


def _as_text(value: object) -> object:
    """A stranger's direction override would reorder the page's own words around it."""
    return _OVERRIDES.sub("", value) if type(value) is str and not value.isprintable() else value


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals |= {"words": words, "wording": wording, "charts": charts, "graph": graph}
_environment.globals |= {"outcome_words": outcome_words, "market_chart": market_chart}
_environment.filters |= {"count": "{:,}".format, "compact": wording.compact, "time": wording.time}


def render(name: str, /, **values: object) -> str:
    return _environment.get_template(f"{name}.html").render(values)


def compile_templates() -> None:
    for name in _environment.list_templates():
        _environment.get_template(name)
