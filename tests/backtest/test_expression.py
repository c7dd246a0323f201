"""The filter's language, against a plain three-valued evaluation."""

import operator
import random
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from tokentrail.model.errors import UsageError
from tokentrail.query.features.columns import arrow_schema
from tokentrail.query.features.expression import MAX_DEPTH, MAX_LENGTH, Expression

LAUNCH = datetime(2026, 3, 2, tzinfo=UTC)
ROWS = [
    {"mint": "first", "name": "Bob's Cat", "post_rank": 1, "post_reach": 200, "post_engage": 20},
    {"mint": "second", "name": "dog", "post_rank": 2, "post_reach": 0, "post_engage": 5, "post_status": "ok"},
    {"mint": "bare", "site_home_page": False},
    {"mint": "late", "recorded": False},
    {"mint": "undated", "launched_at": None},
]


def batch_of(rows):
    return pa.RecordBatch.from_pylist(
        [{"recorded": True, "launched_at": LAUNCH} | row for row in rows], arrow_schema()
    )


BATCH = batch_of(ROWS)


def matching(text, batch=BATCH):
    return " ".join(batch["mint"].filter(Expression(text).matches(batch)).to_pylist())


@pytest.mark.parametrize(
    ("text", "mints"),
    [
        ("post_rank == 1", "first"),
        ("POST_RANK = 1 AND\nPost_Reach >= 1e2", "first"),
        ("post_rank != 1", "second"),
        ("not post_rank == 1", "second"),
        ("!(post_rank <> 1) || post_reach > 1_000", "first"),
        ("post_rank not in (1, 3)", "second"),
        ("post_rank in [2, -1,]", "second"),
        ("1 < post_rank <= 2", "second"),
        ("post_rank is null", "bare"),
        ("not post_rank is not null", "bare"),
        ("post_rank == 1 or post_rank is null", "first bare"),
        ("post_rank == 2 or post_rank == 1 and post_reach > 500", "second"),
        ("not site_home_page", "bare"),
        ("site_home_page != true", "bare"),
        ("post_engage / post_reach > 0.05", "first"),
        ("not post_engage / post_reach < 0.05", "first"),
        ("post_reach - post_engage - 2 * 90 == 0", "first"),
        ("name contains 'CAT'", "first"),
        ("name not contains '.'", "first second"),
        ("name == 'Bob''s Cat' and name == \"Bob's Cat\"", "first"),
        ("post_status != 'not_found'", "second"),
        ("launched_at >= '2026-03-02' and '2026-03-02 00:00:01' > launched_at", "first second bare"),
        ("platforms in ('', 'web,x') or platforms contains 'Tele' or post_rank == 1", "first"),
        ("true", "first second bare"),
        ("not recorded", "late"),
        ("launched_at is null", "undated"),
        ("not launched_at is null and post_rank is null", "bare"),
    ],
)
def test_what_matches(text, mints):
    assert matching(text) == mints


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("post_rnak == 1", "no column `post_rnak`. Did you mean `post_rank`?"),
        ("audience > 5", "`account_audience`"),
        ("graduated", "`graduated` is an outcome"),
        ("post_status == OK", "no column `OK`"),
        ("post_status != 'not found'", "Did you mean `not_found`?"),
        ("metadata != 'unred'", "Did you mean `unread`?"),
        ("site_pattern != 'p7'", "Its values: P1, P2"),
        ("platforms not contains 'twitter'", "`platforms` is never 'twitter'. Its values: x, telegram"),
        ("post_rank == '1'", "`post_rank` is a number, but `'1'` is text"),
        ("post_rank", "`post_rank` is a number, not a condition"),
        ("post_rank and links > 1", "`post_rank` is a number, not a condition"),
        ("post_rank != null", "is not null"),
        ("name + 1 > 2", "`name` is text"),
        ("post_reach > 10k", "`10k` is not a number"),
        ("post_reach > 10,000", "found ','"),
        ("post_reach > 1e999", "not a number"),
        ("launched_at > 'soon'", "`launched_at` is a time"),
        ("post_rank ==", "after `post_rank ==`, but found the end"),
        ("(links > 1", "expected `)`"),
        ("name == 'cat", "not closed"),
        ("'x' in platforms", "contains"),
        ("name.lower() == 'a'", "found '.'"),
        ("__import__('os')", "no column `__import__`"),
        (" ", "expected a column"),
        ("(" * (MAX_DEPTH + 1) + "true" + ")" * (MAX_DEPTH + 1), "nested"),
        ("not " * 400 + "true", "nested"),
        ("-" * 1900 + "1 > 0", "nested"),
        ("true or " * MAX_LENGTH + "true", "characters long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(UsageError) as refusal:
        Expression(text)
    assert said in str(refusal.value)


def test_the_largest_filters_run():
    assert matching("(" * MAX_DEPTH + "post_rank == 1" + ")" * MAX_DEPTH) == "first"
    assert matching("1+" * 980 + "post_rank == 982") == "second"
    assert matching(f"post_rank in ({'7,' * 980}2)") == "second"


NUMBERS, FLAGS = ("post_rank", "links", "post_age_seconds"), ("site_home_page", "account_named")
SIGNS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def unless_null(function, *values):
    return None if None in values else function(*values)


def condition(rng, depth):
    """Its text, and its truth for a row: True, False or None."""
    kind, name = rng.randrange(7 if depth else 4), rng.choice(NUMBERS)
    if kind == 0:
        sign, other, offset = rng.choice([*SIGNS]), rng.choice(NUMBERS), rng.randrange(3)
        return f"{name} {sign} {other} - {offset}", lambda row: unless_null(
            lambda a, b: SIGNS[sign](a, b - offset), row[name], row[other]
        )
    if kind == 1:
        return (flag := rng.choice(FLAGS)), lambda row: row[flag]
    if kind == 2:
        return f"{name} is null", lambda row: row[name] is None
    if kind == 3:
        return f"{name} not in (0, 2)", lambda row: unless_null(lambda value: value not in (0, 2), row[name])
    (text, one), (more, other) = condition(rng, depth - 1), condition(rng, depth - 1)
    if kind == 4:
        return f"not ({text})", lambda row: unless_null(operator.not_, one(row))
    decisive = kind == 5
    return (
        f"({text}) {'or' if decisive else 'and'} ({more})",
        lambda row: (
            decisive
            if decisive in (both := (one(row), other(row)))
            else None
            if None in both
            else not decisive
        ),
    )


def test_random_filters_agree_with_three_valued_logic():
    rng = random.Random(1)
    rows = [
        {"mint": str(number)}
        | {name: rng.choice((None, 0, 1, 2)) for name in NUMBERS}
        | {name: rng.choice((None, True, False)) for name in FLAGS}
        for number in range(40)
    ]
    batch = batch_of(rows)
    for _ in range(200):
        text, truth = condition(rng, 4)
        assert matching(text, batch) == " ".join(row["mint"] for row in rows if truth(row)), text


def test_any_text_is_either_run_or_refused_in_words():
    rng, ran = random.Random(2), 0
    words = "post_rank name launched_at recorded 1 0 .5 'a' '2026-01-01' true null ( ) , == < - / + not and or in is"
    words = [*words.split(), "contains", "'", "\x00", "é", "²", "\ud800", "'\ud800'", "1 ==", "name =="]
    for _ in range(6000):
        try:
            matching(rng.choice((" ", " ", "")).join(rng.choices(words, k=rng.randrange(1, 6))))
            ran += 1
        except UsageError as refusal:
            assert str(refusal).startswith("bad filter: ")
    assert ran > 50
