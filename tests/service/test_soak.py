"""A short real day is recorded truly, and the soak's verdict fails on each kind of falsehood."""

import copy

import pytest

from benchmarks.providers import providers
from benchmarks.verdict import Verdict
from tests.support.command import tokentrail, write_lines
from tests.support.world import metadata_uri


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    with providers(real=True, deleted_after=10**6) as world:
        world.ask("history", (100, 1.5))
        # Without the providers' limits and hangs, which take real time.
        world.plan(real=False, broken={"ipfs-1": "wrong shape"})
        ledger = world.ask("ledger")
        rows = [
            {"mint": mint, "uri": metadata_uri(mint), "created_at": at}
            for mint, at in ledger["launched"].items()
            if mint not in ledger["bad_files"]
        ]
        file = write_lines(folder / "tokens.jsonl", rows)
        tokentrail("record", "--from", file, "--db", folder / "db", env=world.env())
        launched = {row["mint"]: row["created_at"] for row in rows}
        return folder / "db", world.ask("ledger") | {"launched": launched, "graduated": {}}


def test_nothing_false_is_said(day):
    verdict = Verdict(*day)
    assert verdict.problems == {}
    assert verdict.counts["dead links found gone"] and verdict.counts["ownership other"]


def test_the_verdict_fails_when_the_truth_is_otherwise(day):
    db, ledger = day[0], copy.deepcopy(day[1])
    linkless = next(mint for mint in ledger["launched"] if not ledger["links"][mint])
    ledger["links"][linkless] = {"twitter": "https://x.com/cat779999999"}
    ledger["launched"]["never stored"], ledger["launchpads"]["never stored"] = 5, "pump"
    ledger |= {"gone_at": {}, "shown": {}}
    problems = Verdict(db, ledger).problems
    assert problems.keys() == {
        "launches lost outside a gap",
        "false lists of links",
        "false statuses",
        "false ownership",
        "false findings",
    }
    assert all(code in str(problems["false findings"]) for code in ("no_links", "_gone", "borrowed_"))
