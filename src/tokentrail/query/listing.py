"""Tokens, newest first, each with its findings."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec import Struct

from tokentrail.model.errors import UsageError
from tokentrail.model.times import from_ms, to_ms
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.query import shapes
from tokentrail.query.answers import Listed
from tokentrail.query.codes import CODES
from tokentrail.query.dossier import Dossier, Use
from tokentrail.query.findings import findings_of
from tokentrail.query.reuse import Place, Standings
from tokentrail.query.study import read_dossiers, study
from tokentrail.query.view import View
from tokentrail.store.base import Store
from tokentrail.store.query import PRESENT, Range, Where
from tokentrail.store.tables import LINKS, TOKENS

_MOST_EXAMINED = 400
"""A filter that few tokens pass gives a short page and a cursor, so that no page takes long."""
_FILTERED_AT_ONCE = 100
_NEWEST_FIRST = ("-launched_at", "-mint")


class Filter(Struct, frozen=True):
    platform: str | None = None
    codes: Collection[str] = ()
    """A token must have a finding of each."""

    def __post_init__(self) -> None:
        # No token has a misspelt code, and an empty list would read as clean.
        if unknown := [code for code in self.codes if code not in CODES]:
            raise UsageError(
                f"no finding has the code {str(unknown[0])[:80]!r}. The codes: {', '.join(sorted(CODES))}"
            )

    def may_pass(self, dossier: Dossier) -> bool:
        """What can be told before the token is set against others."""
        if self.platform and all(entry.platform != self.platform for entry in dossier.entries):
            return False
        return all(any(_may_give(use, code) for use in dossier.uses) for code in self.codes if code in _QUICK)


_QUICK = ("first_on_post", "reused_post", "recycled_account", "borrowed_site")


def _may_give(use: Use, code: str) -> bool:
    if code == "recycled_account":
        return len(getattr(use.object, "handles", ())) > 1
    return use.other_mint is not None if code == "borrowed_site" else _is_linked_post(use)


def _is_linked_post(use: Use) -> bool:
    return use.kind == "post" and not use.depth


async def _sharing_a_post(standings: Standings, dossiers: Sequence[Dossier]) -> list[Dossier]:
    """Counts the posts alone, which is a small part of a study."""
    posts = [[use.subject for use in each.uses if _is_linked_post(use)] for each in dossiers]
    await standings.load(subject for each in posts for subject in each)
    return [
        dossier
        for dossier, subjects in zip(dossiers, posts, strict=True)
        if any([(await standings.of(each, dossier.token)).effective > 1 for each in subjects])
    ]


async def read_listing(
    store: Store, view: View, wanted: Filter, limit: int, cursor: str | None
) -> tuple[list[Listed], str | None]:
    standings = Standings(store, view)
    after = _place(cursor) if cursor else None
    size = max(limit, _FILTERED_AT_ONCE) if wanted.platform or wanted.codes else limit
    tokens: list[Listed] = []
    for _ in range(max(_MOST_EXAMINED // size, 1)):
        places = await _newest(store, view, after, size + 1)
        tokens += await _listed(store, standings, view, wanted, [mint for _, mint in places[:size]])
        if len(tokens) > limit:
            return tokens[:limit], _cursor((tokens[limit - 1].launched_at, tokens[limit - 1].mint))
        if len(places) <= size:
            return tokens, None
        after = places[size - 1]
        if len(tokens) == limit:
            break
    return tokens, after and _cursor(after)


async def read_touched(store: Store, view: View, wanted: Filter, limit: int, since: datetime) -> list[Listed]:
    """The tokens that were last recorded or linked after a time, the latest first."""
    period = Range(gt=since, le=view.at)
    fields = ["recorded_at", "mint"]
    touched = await store.values(TOKENS, fields, {"recorded_at": period}, ["-recorded_at"], limit)
    for platform in PLATFORMS:
        where = {"platform": platform, "linked_at": period, "root": True}
        touched += await store.values(LINKS, ["linked_at", "mint"], where, ["-linked_at"], limit)
    mints = list(dict.fromkeys(mint for _, mint in sorted(touched, reverse=True)))[:limit]
    return await _listed(store, Standings(store, view), view, wanted, mints)


async def _listed(
    store: Store, standings: Standings, view: View, wanted: Filter, mints: Sequence[str]
) -> list[Listed]:
    rows = await store.get_many(TOKENS, mints)
    _, dossiers = await read_dossiers(store, view, [rows[mint] for mint in mints if mint in rows])
    listed = []
    passing = list(filter(wanted.may_pass, dossiers))
    if "reused_post" in wanted.codes:
        passing = await _sharing_a_post(standings, passing)
    for studied in await study(store, standings, view, passing, in_full=False):
        findings, token, entries = findings_of(studied), studied.dossier.token, studied.dossier.entries
        if {each.code for each in findings}.issuperset(wanted.codes):
            listed.append(
                Listed(
                    mint=token.mint,
                    name=token.name,
                    symbol=token.symbol,
                    launched_at=token.launched_at,
                    recorded_at=token.recorded_at,
                    platforms=list(dict.fromkeys(entry.platform for entry in entries if entry.platform)),
                    entries=[shapes.entry_view(entry) for entry in entries],
                    findings=findings,
                )
            )
    return listed


async def _newest(store: Store, view: View, after: Place | None, limit: int) -> list[Place]:
    recorded: Where = {"recorded_at": Range(le=view.at)} if view.at else {}
    visible = recorded if view.basis == "known" else {}
    launched, mint = after or (None, None)
    dated: list[Where] = []
    if after is None:
        dated = [view.dated(PRESENT)]
    elif launched:
        dated = [
            {**view.dated(Range(ge=launched, le=launched)), "mint": Range(lt=mint)},
            view.dated(Range(lt=launched)),
        ]
    places: list[Place] = []
    for where in dated:
        places += await store.values(
            TOKENS, ["launched_at", "mint"], {**where, **visible}, _NEWEST_FIRST, limit
        )
    if len(places) < limit:
        rest = {**recorded, "mint": Range(gt=None if launched else mint)}
        mints = await store.union([(TOKENS, {**where, **rest}) for where in view.undated()], ["mint"], limit)
        places += [(None, each) for (each,) in mints]
    return places[:limit]


def _cursor(place: Place) -> str:
    return f"{to_ms(place[0]) if place[0] else ''}_{place[1]}"


def _place(cursor: str) -> Place:
    time, _, mint = cursor.partition("_")
    try:
        if mint.isascii() and mint.isalnum():
            return from_ms(int(time)) if time else None, mint
    except (ValueError, OverflowError):
        pass
    raise UsageError("that cursor is not one that a page of tokens gave")
