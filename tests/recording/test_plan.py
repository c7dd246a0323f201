import random
from datetime import UTC, datetime

import pytest

from tests.support.stand_in import mint
from tokentrail.model.errors import ContractError
from tokentrail.model.objects import Account, Content, Text
from tokentrail.model.reading import Group, Reading
from tokentrail.platforms.write_plan import plan_write

AT = datetime(2026, 1, 1, tzinfo=UTC)


def group(ref, parent=None, author="a", **fields):
    content = Content(key=f"x:{ref}", platform="x", subtype="tweet", **fields)
    return Group(
        ref=ref, content=content, creator=Account(key=f"x:{author}", platform="x"), parent_ref=parent
    )


def plan(*groups, root="1"):
    return plan_write(Reading(groups=list(groups), root=root, observed_at=AT), "tweet", str.lower)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([], "no groups"),
        ([Group(ref="1")], "empty"),
        ([group("1"), group("1")], "same ref"),
        ([group("2")], "no group has the ref"),
        ([group("1", "2"), group("2", "1")], "cycle"),
        ([group("1"), group("2")], "off the root's chain"),
    ],
)
def test_a_broken_contract_names_its_cause(groups, cause):
    with pytest.raises(ContractError, match=cause):
        plan(*groups)


def test_empty_metrics_are_not_kept_and_outbound_urls_are_normalised():
    post = plan(group("1", metrics_latest={"likeCount": None}, outbound_urls=["A", "a"]))[0].object
    assert (post.metrics_latest, post.metrics_at, post.outbound_urls) == (None, None, ["a"])


def test_any_chain_links_each_object_once_at_its_least_depth():
    chance = random.Random(7)
    for _ in range(300):
        authors = [chance.choice("abc") for _ in range(chance.randint(1, 6))]
        groups = [
            group(str(n), str(n + 1) if n < len(authors) else None, by) for n, by in enumerate(authors, 1)
        ]
        chance.shuffle(groups)
        planned = plan(*groups)
        expected = {f"x:{n + 1}": n for n in range(min(3, len(authors)))}
        expected |= {f"x:{by}": authors.index(by) for by in authors[:3]}
        assert {each.object.key: each.sighting.depth for each in planned} == expected
        assert len(planned) == len(expected)
        assert [each.object.key for each in planned if each.sighting.root] == ["x:1"]


@pytest.mark.parametrize(
    ("text", "url", "verdict"),
    [
        ("Look", "https://pump.fun/coin/{}", "other"),
        ("Look", "pump.fun/coin/{}", "other"),
        ("Inspired by https://pump.fun/coin/{}", "https://pump.fun/coin/{}", "none"),
    ],
)
def test_a_link_is_judged_among_its_words(text, url, verdict):
    linked = group("1", text=Text(text.format(mint("old"))), outbound_urls=[url.format(mint("old"))])
    post, _ = plan_write(Reading(groups=[linked], root="1", observed_at=AT), "tweet", str)
    assert post.object.outbound_urls == [f"https://pump.fun/coin/{mint('old')}"]
    assert (post.sighting.claim.verdict(mint("new")), post.sighting.claim.verdict(mint("old"))) == (
        verdict,
        "match",
    )
