"""What a store says, held against what the made-up world knows to be true."""

import asyncio
from collections import Counter, defaultdict

import tokentrail
from tests.support.world import SERIAL
from tokentrail.app import open_store
from tokentrail.model.status import GONE
from tokentrail.model.tokens import metadata_state
from tokentrail.settings import Settings
from tokentrail.store.tables import CHANGES, ENTRIES, GAPS, LINKS, OBJECTS, OUTCOMES, TOKENS

_GONE_CHANGES = ("deleted", "unreachable", "suspended", "site_gone")
_NEVER_HAPPENS = ("renamed", "restored", "link_added", "link_removed")
_NEVER = float("inf")


async def _read(db):
    async with open_store(Settings(db=str(db))) as store:
        tables = (TOKENS, ENTRIES, LINKS, CHANGES, GAPS, OUTCOMES, *OBJECTS.values())
        return [await store.find(table, {}) for table in tables]


def _serial(text):
    return found[0] if (found := SERIAL.search(text or "")) else None


class Verdict:
    """`problems` lists what is false or lost, by kind. `counts` shows how much there was to judge."""

    def __init__(self, db, ledger):
        self.problems, self.counts, self._ledger = defaultdict(list), Counter(), ledger
        tokens, entries, links, changes, gaps, outcomes, *objects = asyncio.run(_read(db))
        self.tokens = {token.mint: token for token in tokens}
        self.statuses = Counter(entry.status.value for entry in entries)
        self._entries = defaultdict(list)
        for entry in entries:
            self._entries[entry.mint].append(entry)
        self._judge_launches(gaps, outcomes)
        self._judge_link_lists()
        self._judge_statuses(entries)
        self._judge_changes(changes, {(each.type, each.key): each for kind in objects for each in kind})
        self._judge_ownership(links)
        with tokentrail.open(db) as trail:
            for mint in self.tokens.keys() & ledger["launched"].keys():
                self._judge_findings(mint, trail.token(mint).findings)

    def _gone_by(self, text, at=None):
        gone_at = self._ledger["gone_at"].get(_serial(text), _NEVER)
        return gone_at <= at.timestamp() if at else gone_at < _NEVER

    def _true_links(self, mint):
        """Without what creators type that is no link."""
        return {_serial(url) for url in self._ledger["links"].get(mint, {}).values()} - {None}

    def _judge_launches(self, gaps, outcomes):
        ledger = self._ledger
        graduates = {each.mint for each in outcomes if any(report.graduated for report in each.reports)}
        for kind, happened, stored in (
            ("launches", ledger["launched"], self.tokens),
            ("graduations", ledger["graduated"], graduates),
        ):
            for mint, at in happened.items():
                in_gap = any(
                    gap.start.timestamp() <= int(at) <= gap.end.timestamp()
                    for gap in gaps
                    if not gap.filled_at and (ledger["launchpads"][mint], kind) in gap.scopes
                )
                where = "stored" if mint in stored else "missed in a gap" if in_gap else "lost"
                self.counts[f"{kind} {where}"] += 1
                if where == "missed in a gap" and ledger["launchpads"][mint] == "pump":
                    self.counts[f"{kind} on pump.fun not filled in"] += 1
                if where == "lost":
                    self.problems[f"{kind} lost outside a gap"].append(f"{mint} at {at:.0f}")
            for mint in set(stored) - happened.keys() - set(ledger["listed"]):
                self.problems[f"{kind} that never were"].append(mint)
        self.counts["tokens with a market reading"] = sum(bool(each.readings) for each in outcomes)

    def _judge_link_lists(self):
        for mint, token in self.tokens.items():
            state, entries = metadata_state(token), self._entries[mint]
            self.counts[f"metadata {state}"] += 1
            stored = {_serial(entry.raw) for entry in entries} - {None}
            is_whole = state != "unread" or (token.recorded and not entries)
            if stored - self._true_links(mint) or (is_whole and stored != self._true_links(mint)):
                self.problems["false lists of links"].append(f"{mint} ({state}): {sorted(stored)}")

    def _judge_statuses(self, entries):
        for entry in entries:
            answers = self._ledger["answers"].get(_serial(entry.raw), {})
            ever = [entry.status, *(each.was.get("status") for each in entry.revisions)]
            followed, why = entry.origin is not None, None
            if GONE.intersection(ever) and not self._gone_by(entry.raw, entry.last_attempt_at):
                why = "not gone"
            elif entry.status == "pending" and not entry.due_at:
                why = "forgotten"
            elif entry.status not in ("ok", "pending") and not entry.reason:
                why = "no reason"
            elif entry.status in ("error", "blocked", "exhausted") and entry.attempts and not followed:
                why = None if answers.keys() - {"true"} or self._gone_by(entry.raw) else "nothing went wrong"
            if why:
                self.problems["false statuses"].append(
                    f"{entry.raw} is {entry.status} ({entry.reason}): {why}: {answers}"
                )
            if self._ledger["gone_at"].get(_serial(entry.raw)) == 0 and entry.attempts and not followed:
                self.counts["dead links read"] += 1
                self.counts["dead links found gone"] += entry.status in GONE

    def _judge_changes(self, changes, objects):
        for change in changes:
            found = objects.get((change.type, change.subject))
            named = f"{found.url} {getattr(found, 'handle', '')}" if found else change.subject
            is_gone = change.kind in _GONE_CHANGES
            said = change.kind == "ownership" and change.new["other_mint"]
            shown = self._ledger["shown"].get(_serial(change.field), said)
            if said and (said != shown or said == change.subject):
                self.problems["false ownership"].append(f"{change.subject} {change.field}: {change.new}")
            self.counts["deletions noticed"] += is_gone
            # A dead site that answers 200 once was back, whatever the reply held.
            answers = self._ledger["answers"].get(_serial(named), {}).keys()
            if (
                change.kind == "restored"
                and change.platform == "web"
                and answers & {"garbage", "wrong shape"}
            ):
                continue
            if change.kind in _NEVER_HAPPENS or (is_gone and not self._gone_by(named, change.observed_at)):
                self.problems["false changes"].append(f"{named} {change.kind}: {change.old} to {change.new}")

    def _judge_ownership(self, links):
        for link in links:
            shown = self._ledger["shown"].get(_serial(link.entry_url))
            if link.ownership in ("match", "other"):
                self.counts[f"ownership {link.ownership}"] += 1
                said = link.mint if link.ownership == "match" else link.other_mint
                # A page with no CA of its own that echoes a mint from its URL does name that mint.
                if (said != shown and (shown or said not in link.entry_url)) or link.other_mint == link.mint:
                    self.problems["false ownership"].append(
                        f"{link.mint} {link.entry_url}: {link.ownership}, but it shows {shown}"
                    )

    def _judge_findings(self, mint, findings):
        """The card's words, as a user gets them."""
        serials, ledger = self._true_links(mint), self._ledger
        shown = {ledger["shown"].get(serial) for serial in serials} - {None}
        for finding in findings:
            code = finding.code
            if (
                (code == "no_links" and serials)
                or (code.endswith("_gone") and not any(map(self._gone_by, serials)))
                or (code.startswith("borrowed_") and not shown - {mint})
                or (code.startswith("first_on_") and self._was_beaten(mint, finding.subject))
            ):
                self.problems["false findings"].append(f"{mint} {code}: {finding.text}")

    def _was_beaten(self, mint, subject):
        """Whether the store itself holds an earlier token with the same link."""
        launched, targets = self._ledger["launched"], self._entries[mint]
        serial = _serial(subject)
        urls = {entry.raw for entry in targets if serial and serial in entry.raw}
        return any(
            entry.raw in urls
            for other, entries in self._entries.items()
            if urls and launched.get(other, _NEVER) < launched[mint] - 2
            for entry in entries
        )
