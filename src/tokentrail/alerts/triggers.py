"""Which alerts a rule raises for what has just been stored."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from tokentrail.alerts.alert_text import Alert, inert
from tokentrail.alerts.outbox import Outbox
from tokentrail.alerts.rules import Deleted, EventRule, Linked, OtherMint, Renamed, Reused, Rule, digest
from tokentrail.model.history import Change
from tokentrail.model.status import Status
from tokentrail.model.times import MILLISECOND, Clock
from tokentrail.query import words
from tokentrail.query.answers import Brief, Listed
from tokentrail.query.live.live_queries import LiveQueries
from tokentrail.query.loaders.snapshot import TokenSnapshot
from tokentrail.query.loaders.subjects import Subject
from tokentrail.query.queries import Queries
from tokentrail.query.signals.token_comparison import claimed_of as claimed_by
from tokentrail.query.signals.token_comparison import label_of as label_of_use
from tokentrail.query.subject_lookup import Named
from tokentrail.query.who import claimed_of, label_of
from tokentrail.store.base import Store

_FINDINGS_SHOWN = 5
_TOKENS_SHOWN = 5
_READ_WITHIN = timedelta(seconds=15)
"""So long a post may take to show its real author, before the handle in its URL is reported as a claim."""


@dataclass(frozen=True)
class News:
    snapshots: list[TokenSnapshot]
    """Of the live tokens that were recorded, linked or changed."""
    changes: list[Change]
    """Of accounts, venues and contents."""


class Triggers:
    def __init__(self, store: Store, outbox: Outbox, clock: Clock) -> None:
        self._clock = clock
        self.undecided: dict[str, datetime] = {}
        """Tokens to look at again, each with when its link was stored. A failed read brings no news of itself."""
        self._store = store
        self._outbox = outbox
        self._live = LiveQueries(store)
        self._queries = Queries(store)

    def alerts(self, rule: EventRule, news: News, since: datetime) -> AsyncIterator[Alert]:
        # A token is looked at again for any change. What it had before the rule is no news, and neither is
        # what is so old that its alert has been forgotten.
        before = LiveQueries(self._store, max(since, self._outbox.remembers_from()) - MILLISECOND)
        match rule:
            case Linked():
                return self._linked(rule, news, before)
            case Reused():
                return self._reused(rule, news, before, since)
            case OtherMint():
                return self._other_mint(rule, news, before)
            case Renamed() | Deleted():
                return self._changed(rule, news)

    async def _linked(self, rule: Linked, news: News, before: LiveQueries) -> AsyncIterator[Alert]:
        mints = [each.token.mint for each in news.snapshots]
        for query in rule.watch if mints else ():
            named = await self._live.named(query)
            if users := await self._live.users_among(named.subject, mints):
                users -= await before.users_among(named.subject, users)
            for mint, token in (await self._live.listed(sorted(users))).items():
                title = f"{_name(token)} links {inert(label_of(named))}"
                yield _alert(rule, [query, mint], title, _described(token), mint, query)
            for mint, token in (await self._live.listed(await self._claiming(named, news, before))).items():
                title = f"{_name(token)} links a post that claims to be by {inert(label_of(named))}"
                lines = ["The post is unread or deleted, and its URL may be forged.", *_described(token)]
                yield _alert(rule, [query, mint, "claimed"], title, lines, mint, query)

    async def _claiming(self, named: Named, news: News, before: LiveQueries) -> list[str]:
        keys, mints = claimed_of(named), set()
        for snapshot in news.snapshots if keys else ():
            for use in snapshot.uses:
                if use.kind != "post" or claimed_by(use) != keys:
                    continue
                if use.status is Status.PENDING and self._clock() - use.entry.recorded_at < _READ_WITHIN:
                    self.undecided[snapshot.token.mint] = use.entry.recorded_at
                else:
                    mints.add(snapshot.token.mint)
        if mints:
            mints -= await self._live.users_among(named.subject, mints)
            mints -= await before.users_among(Subject("link", named.target, keys), mints)
        return sorted(mints)

    async def _reused(
        self, rule: Reused, news: News, before: LiveQueries, since: datetime
    ) -> AsyncIterator[Alert]:
        for snapshot in await self._watched(rule, news.snapshots):
            launched_at = snapshot.token.launched_at or snapshot.token.recorded_at
            # A trade can bring in a token from long ago. Its burst is history.
            if launched_at < since - rule.within:
                continue
            for use in snapshot.uses:
                key = use.subject.key
                if use.kind != "post" or await self._outbox.raised(_id(rule, [key])):
                    continue
                burst = await self._live.burst(use.subject, launched_at, rule.tokens, rule.within)
                if burst and not await before.users_among(use.subject, [snapshot.token.mint]):
                    title = f"A post reached {rule.tokens} tokens within {rule.minutes:g} min"
                    lines = [inert(label_of_use(use)), *(mint for _, mint in burst[:_TOKENS_SHOWN])]
                    yield _alert(rule, [key], title, lines, burst[-1][1], key)

    async def _other_mint(self, rule: OtherMint, news: News, before: LiveQueries) -> AsyncIterator[Alert]:
        suspects = [each for each in news.snapshots if any(use.other_mint for use in each.uses)]
        mints = [each.token.mint for each in await self._watched(rule, suspects)]
        earlier = await before.listed(mints)
        for mint, token in (await self._live.listed(mints)).items():
            known = _borrowed(earlier[mint]) if mint in earlier else set()
            for site, other in sorted(_borrowed(token) - known):
                title = f"The site of {_name(token)} shows another mint"
                yield _alert(rule, [mint, site, other], title, _described(token), mint, site)

    async def _changed(self, rule: Renamed | Deleted, news: News) -> AsyncIterator[Alert]:
        kinds = ("renamed",) if isinstance(rule, Renamed) else ("deleted", "unreachable", "suspended")
        changes = [each for each in news.changes if each.kind in kinds]
        watched = [await self._live.named(query) for query in rule.watch] if changes else []
        keys = {each.object.key for each in watched if each.object}
        for change in changes:
            subject = f"{change.type}:{change.subject}"
            who = await self._queries.who(subject, _TOKENS_SHOWN)
            owners = {change.subject, *((who.object or {}).get(name) for name in ("creator", "venue"))}
            if rule.watch and not keys & owners:
                continue
            if not await self._live.has_live_user((await self._live.named(subject)).subject):
                continue
            title = f"{words.noun(who.kind, who.platform, who.source_type).capitalize()} {inert(words.change(change))}"
            lines = [f"{inert(who.label)}, linked by {words.counted(who.effective, 'token')}"]
            lines += [f"{_name(each)} {each.mint}" for each in who.tokens]
            yield _alert(
                rule, [subject, change.kind, change.observed_at.isoformat()], title, lines, None, subject
            )

    async def _watched(self, rule: Rule, snapshots: list[TokenSnapshot]) -> list[TokenSnapshot]:
        if not rule.watch or not snapshots:
            return snapshots
        mints, users = [each.token.mint for each in snapshots], set()
        for query in rule.watch:
            users |= await self._live.users_among((await self._live.named(query)).subject, mints)
        return [each for each in snapshots if each.token.mint in users]


def _id(rule: Rule, about: list[str]) -> str:
    return digest("\n".join([rule.id, *about]))


def _alert(
    rule: Rule, about: list[str], title: str, lines: list[str], mint: str | None, subject: str | None
) -> Alert:
    return Alert(
        id=_id(rule, about),
        rule=rule.name or rule.when,
        when=rule.when,
        title=f"{rule.name}: {title}" if rule.name else title,
        lines=lines,
        mint=mint,
        subject=subject,
    )


def _borrowed(token: Listed) -> set[tuple[str, str]]:
    """Each site that shows another mint, with that mint."""
    findings = [each for each in token.findings if each.code == "borrowed_site"]
    return {(str(each.subject), each.evidence["other_mint"]) for each in findings}


def _name(token: Brief) -> str:
    return inert(token.symbol or token.name or words.short(token.mint))


def _described(token: Listed) -> list[str]:
    head = f"Token: {inert(token.name)}" if token.name else "Token:"
    return [head, token.mint, *(f"• {inert(each.text)}" for each in token.findings[:_FINDINGS_SHOWN])]
