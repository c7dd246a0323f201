"""The template engine, and the links between pages."""

from urllib.parse import quote, urlencode

from tokentrail.query import words
from tokentrail.query.answers import Finding, Top
from tokentrail.report.templating import environment
from tokentrail.server.dashboard import charts, token_graph, wording
from tokentrail.server.dashboard.market_chart import market_chart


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

    def finding(self, finding: Finding) -> str | None:
        """The page with its evidence."""
        if "ticker" in finding.evidence:
            return self.to("/search", q=finding.evidence["ticker"])
        return self.who(finding.subject) if finding.subject else None

    def who(self, subject: str, top: Top | None = None) -> str:
        if top and top.since:
            return self.to(
                "/who", q=subject, since=wording.after(top.since, 0), until=wording.after(top.until, 0)
            )
        return self.to("/who", q=subject)


_environment = environment(__package__)
_environment.globals |= {"wording": wording, "charts": charts, "graph": token_graph}
_environment.globals |= {"market_chart": market_chart}
_environment.globals |= {"dollars": words.dollars}
_environment.filters |= {"compact": words.compact, "time": wording.time}


def render(name: str, /, **values: object) -> str:
    return _environment.get_template(f"{name}.html").render(values)


def compile_templates() -> None:
    for name in _environment.list_templates():
        _environment.get_template(name)
