"""The `alerts` and `notify` settings."""

from datetime import timedelta
from hashlib import sha256
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from tokentrail.model.errors import UsageError
from tokentrail.model.times import parse_duration
from tokentrail.settings import Settings


class _Rule(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True, tag_field="when"):
    name: str | None = None
    watch: tuple[str, ...] = ()
    """Anything that `who` takes. Where it is optional, none means everything."""
    notify: tuple[str, ...] = ()

    @property
    def when(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def id(self) -> str:
        """What makes it the same rule after a restart. A new destination does not make a new rule."""
        return digest(msgspec.json.encode(replace(self, notify=())).decode())


class Linked(_Rule, tag="linked", frozen=True):
    pass


class Reused(_Rule, tag="reused", frozen=True, kw_only=True):
    tokens: Annotated[int, Meta(ge=2, le=1000)]
    minutes: Annotated[float, Meta(gt=0, le=10_080)]

    @property
    def within(self) -> timedelta:
        return timedelta(minutes=self.minutes)


class OtherMint(_Rule, tag="other_mint", frozen=True):
    pass


class Renamed(_Rule, tag="renamed", frozen=True):
    pass


class Deleted(_Rule, tag="deleted", frozen=True):
    pass


class Matches(_Rule, tag="matches", frozen=True, kw_only=True):
    where: str
    at: str = "60s"
    """The horizon: how long after launch the token's features must match."""
    settle: str = "2s"
    """How long after the horizon the row is read, so that the writes from before the horizon have committed."""


EventRule = Linked | Reused | OtherMint | Renamed | Deleted
Rule = EventRule | Matches
_KINDS = ("linked", "reused", "other_mint", "renamed", "deleted", "matches")


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def load_rules(settings: Settings) -> list[Rule]:
    rules: list[Rule] = []
    for number, table in enumerate(settings.alerts, 1):
        try:
            rules.append(_rule(dict(table), settings))
        except (msgspec.ValidationError, UsageError) as fault:
            raise UsageError(f"alert {number}: {str(fault).replace('$.', '')}") from None
    return rules


def _rule(table: dict[str, object], settings: Settings) -> Rule:
    if "where" in table:
        table.setdefault("when", "matches")
    if table.get("when") not in _KINDS:
        raise UsageError(f"`when` must be one of {', '.join(_KINDS)}")
    for name in ("watch", "notify"):
        if isinstance(table.get(name), str):
            table[name] = [table[name]]
    rule: Rule = msgspec.convert(table, Rule)
    if isinstance(rule, Linked) and not rule.watch:
        raise UsageError("`linked` needs `watch`: the accounts, domains or links to watch")
    if isinstance(rule, Matches):
        _check_matches(rule)
    if not (rule.notify or settings.notify):
        raise UsageError("it has nowhere to go: set `notify`, above the first [[alerts]] or in this one")
    return replace(rule, notify=rule.notify or tuple(settings.notify))


def _check_matches(rule: Matches) -> None:
    from tokentrail.query.features.expression import Expression

    parse_duration(rule.at)
    parse_duration(rule.settle)
    if rule.watch:
        raise UsageError(
            "`matches` takes no `watch`: name the subject in `where`, as in site_subject == 'cat.com'"
        )
    if Expression(rule.where).asks_for_empty_rows:
        raise UsageError(
            "only tokens that were recorded by the horizon can raise it, so `where` may not ask for others"
        )
