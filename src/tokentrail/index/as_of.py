"""What the store's rows said as of one time, on one basis. Every rule against look-ahead is here."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.objects import Account, AnyObject, Content, Venue
from tokentrail.model.revision import Revised, rewind
from tokentrail.model.status import Status
from tokentrail.model.times import now, to_ms
from tokentrail.model.tokens import Entry, Link, MetadataState, Token, metadata_state, timing_of
from tokentrail.model.uses import NEVER
from tokentrail.store.query import Range, Where

Basis = Literal["reconstructed", "known"]
_Linking = TypeVar("_Linking", Entry, Link)

_FIXED_NAMES = ("creator", "venue", "parent")
_ROUTING = ("url", "target", "origin", "origin_domain", "platform", "source_type", "kind", "domain")


class AsOf(Struct, frozen=True, gc=False):
    """Each row method gives the row as it was, or None if it did not count yet."""

    at: datetime | None = None
    """None is everything that the store holds."""
    basis: Basis = "known"
    asked_at: datetime | None = None
    """The asker's clock, by which a view without a time judges what is overdue."""

    @property
    def moment(self) -> datetime:
        return self.at or self.asked_at or now()

    @property
    def ms(self) -> int:
        return to_ms(self.at) if self.at else NEVER - 1

    @property
    def seen_field(self) -> str:
        """The time from which a metric point, change or mark counts."""
        return "recorded_at" if self.basis == "known" else "observed_at"

    def seen(self) -> Where:
        return {self.seen_field: Range(le=self.at)} if self.at else {}

    def saw(self, row: Any) -> bool:
        return self.at is None or getattr(row, self.seen_field) <= self.at

    def in_use(self) -> Where:
        """The index's rows that count."""
        at = self.ms
        return {f"{self.basis}_from": Range(le=at), f"{self.basis}_until": Range(gt=at, or_null=True)}

    def observed(self, row: Link | AnyObject) -> bool:
        """False for a row that was read later, of which only the fixed facts count."""
        return self.at is None or self.basis == "known" or row.observed_at <= self.at

    def token(self, row: Token) -> Token | None:
        at = self.at
        if at is None:
            return row
        if self.basis == "known":
            return None if row.recorded_at > at else rewind(row, at)
        if row.launched_at is None or row.launched_at > at:
            return None if row.recorded_at > at else replace(rewind(row, at), launched_at=None)
        if row.fingerprints and any(each.at > at and "fingerprints" in each.was for each in row.revisions):
            row = replace(row, fingerprints=rewind(row, at).fingerprints)
        if row.first_transfer_at and row.first_transfer_at > at:
            row = replace(row, first_transfer_at=None)
        if row.dev_seen_at and row.dev_seen_at > at:
            row = replace(row, dev_mints=None, dev_migrations=None, dev_seen_at=None)
        return row

    def metadata(self, token: Token, stored: Iterable[Entry]) -> MetadataState:
        """For a token as this view gives it, with all its stored entries.

        A reconstruction knows a later read of the metadata only if that read told the links of launch.
        """
        if self.at and self.basis == "reconstructed":
            for row in stored:
                if row.declared_at > self.at and (
                    row.source == "metadata" or timing_of(row, token) == "undated"
                ):
                    return "unread"
        return metadata_state(token)

    def entry(self, row: Entry) -> Entry | None:
        at = self.at
        if at is None:
            return row
        if self.basis == "known":
            return None if row.recorded_at > at else rewind(row, at)
        if row.declared_at > at:
            return None
        then = _as_observed(row, at)
        if then.target != row.target and not (row.holds_from and row.holds_from > at):
            return replace(then, **{name: getattr(row, name) for name in _ROUTING})
        return then

    def link(self, row: Link) -> Link | None:
        at = self.at
        if at is not None and self.basis == "known":
            if row.linked_at > at:
                return None
            row = rewind(row, at)
        elif at is not None:
            if row.declared_at > at or (row.holds_from and row.holds_from > at):
                return None
            row = _as_observed(row, at)
            if row.observed_at > at:
                row = replace(
                    row,
                    status=Status.PENDING,
                    handle=None,
                    metrics=None,
                    ownership=None,
                    other_mint=None,
                    found_in=None,
                )
        return None if row.ended_at else row

    def object(self, row: AnyObject) -> AnyObject | None:
        """Its `metrics_latest` and its handles' `last_seen` are not rewound: see `query.loaders.row_views`."""
        at = self.at
        if at is None:
            return row
        if self.basis == "known":
            return None if row.recorded_at > at else rewind(row, at)
        then = rewind(row, at, by_observation=True) if row.revisions else row
        if then.observed_at > at:
            then = _unread(row)
        return then if then is row else _with_fixed_facts(then, row, at)


def change_times(row: Token | Entry | Link, basis: Basis) -> Iterator[datetime | None]:
    """Every time at which `AsOf` may begin to give the row, or give it with other links or another rank."""
    if basis == "known":
        yield row.linked_at if isinstance(row, Link) else row.recorded_at
    elif not isinstance(row, Token):
        yield row.declared_at
        yield row.holds_from
    else:
        yield row.launched_at
        if row.launched_at is None or row.recorded_at < row.launched_at:
            yield row.recorded_at
    for revision in row.revisions:
        yield (
            revision.at if basis == "known" or isinstance(row, Token) else revision.observed_at or revision.at
        )


def _revised_after(row: Revised, at: datetime) -> bool:
    """By either time. Few rows are, and this is far quicker than rewinding."""
    for each in row.revisions:  # noqa: SIM110
        if each.at > at or (each.observed_at and each.observed_at > at):
            return True
    return False


def _as_observed(row: _Linking, at: datetime) -> _Linking:
    """An earlier date for a launch or a link was true all along, whenever it was learned."""
    if not (row.revisions and _revised_after(row, at)):
        return row
    then = rewind(row, at, by_observation=True)
    if isinstance(row, Entry) and then.timing != row.timing:
        then = replace(then, timing=row.timing)
    return then if then.declared_at == row.declared_at else replace(then, declared_at=row.declared_at)


def _unread(row: AnyObject) -> AnyObject:
    key, platform, identity, at = row.key, row.platform, row.identity, row.observed_at
    common: dict[str, Any] = {"identity": identity, "stub": True, "status": Status.PENDING, "observed_at": at}
    if isinstance(row, Content):
        return Content(key=key, platform=platform, url=row.url, subtype=row.subtype, **common)
    if isinstance(row, Venue):
        return Venue(key=key, platform=platform, subtype=row.subtype, **common)
    return Account(key=key, platform=platform, **common)


def _with_fixed_facts(then: AnyObject, latest: AnyObject, at: datetime) -> AnyObject:
    if latest.platform == "web" and isinstance(latest, Content) and latest.subtype != "web_social_post":
        return then  # A page can be given another date any day.
    facts = {
        name: getattr(then, name) or getattr(latest, name) for name in _FIXED_NAMES if hasattr(then, name)
    }
    born = "published_at" if isinstance(latest, Content) else "created_at"
    if getattr(then, born) is None and (moment := getattr(latest, born)) and moment <= at:
        facts[born] = moment
    return replace(then, **facts)
