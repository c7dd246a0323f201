"""Copies of one object, met in any order."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from tokentrail.model.merge import merge
from tokentrail.model.objects import Account, Venue
from tokentrail.model.revision import rewind
from tokentrail.model.status import Status

START = datetime(2026, 3, 1, tzinfo=UTC)
NOW = START + timedelta(days=30)


def copy(hour, **fields):
    return Venue(key="telegram:1", platform="telegram", observed_at=START + timedelta(hours=hour), **fields)


def said(row):
    return row.observed_at, row.stub, row.handle, row.name, row.description


@pytest.mark.parametrize("seed", range(50))
def test_the_earliest_copy_shows_at_its_time_and_what_was_known_never_moves(seed):
    rng = random.Random(seed)
    copies = [
        copy(
            hour, handle=f"cat{hour}", name=rng.choice(("a", "b")), description=rng.choice((None, str(hour)))
        )
        for hour in range(1, 6)
    ]
    order = rng.sample(copies, len(copies))
    row = copy(rng.randrange(9), stub=True) if rng.random() < 0.5 else order.pop()
    known = [row]
    for step, seen in enumerate(order, 1):
        row = merge(row, seen, NOW + timedelta(seconds=step)).row
        known.append(row)
    assert said(rewind(row, copies[0].observed_at, by_observation=True)) == said(copies[0])
    assert row.handle == "cat5"
    for step, then in enumerate(known):
        assert said(rewind(row, NOW + timedelta(seconds=step))) == said(then)


def test_an_earlier_copy_dates_a_loss_and_does_not_undo_it():
    met = merge(copy(2, status=Status.SUSPENDED), copy(1, name="a"), NOW)
    assert (met.row.status, met.row.name) == ("suspended", "a")
    assert [(each.kind, each.observed_at) for each in met.changes] == [("suspended", copy(2).observed_at)]


def test_live_reads_that_finish_out_of_order_change_nothing():
    stored = copy(1, name="a")
    seen = replace(stored, observed_at=stored.observed_at - timedelta(milliseconds=5))
    assert merge(stored, seen, stored.observed_at).row is stored


def test_a_rename_counts_when_it_is_seen_on_a_post_that_gives_no_profile():
    stored = Account(key="x:1", platform="x", observed_at=START, handle="cat", bio="a")
    met = merge(stored, replace(stored, observed_at=NOW, handle="dog", bio=None, stub=True), NOW)
    assert (met.row.handle, met.row.bio, met.row.stub) == ("dog", "a", False)
    assert [(each.kind, each.old, each.new) for each in met.changes] == [("renamed", "cat", "dog")]
    assert not merge(copy(1, handle="cat"), copy(2, handle="alias", stub=True), NOW).changes
