import gzip
import json
import random
import re

import pytest

from tests.routing.cases import GARBAGE, SPELLINGS
from tests.support.shared import shared_path
from tokentrail.model.page_url import normalise_url
from tokentrail.platforms.link_fields import link_values
from tokentrail.platforms.routing import ROUTERS, route

SEEDS = [value[:200] for values in (*SPELLINGS.values(), GARBAGE) for value in values]
BITS = [
    *sorted({bit for value in SEEDS for bit in re.findall(r"\w+|\W", value)}),
    *(f"%{code}" for code in ("20", "2F", "2e", "25", "00", "0A", "3A", "2C", "ff", "23", "3F", "5C")),
    *("https://", "http://", "www.", "m.", "amp.", "..", "//", ":80", ":443"),
    *"\t\n\x00\\'\"`|^{}<>;!*~İßſ٣。🚀",
]


def mutant(rng):
    parts = re.findall(r"\w+|\W", rng.choice(SEEDS))
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(parts))
        parts[at : at + rng.randint(0, 1)] = rng.choices(rng.choice((BITS, BITS, SEEDS)), k=rng.randint(0, 2))
    return "".join(parts)


def check(value, field):
    first = route(value, field)
    assert first or first.reason
    for entry_field, raw, found in link_values([(field, value)], value):
        assert route(raw, entry_field) == found, value
        if found:
            assert found.target.split(":", 2)[2], value
            assert "\0" not in found.target, value
            assert found.source_type in ROUTERS[found.platform].source_types
            assert route(found.url).target == found.target, value


@pytest.mark.parametrize("seed", range(4))
def test_no_string_raises_and_a_route_s_url_leads_to_its_target(seed):
    rng = random.Random(seed)
    for _ in range(4000):
        value = mutant(rng)
        check(value, rng.choice(["twitter", "telegram", "website"]))
        if url := normalise_url(value):
            assert normalise_url(url) == url, value


@pytest.mark.parametrize(
    "unit", ["https://", "https://a.com/", "m.", ".m.", "/", ")", "%", "a ", "@", "猫", "\\", "%00"]
)
def test_long_repeats_are_survived(unit):
    for start in ("", "https://", "https://x.com/", "https://x.com/hashtag/", "https://moonbox.com/"):
        check(f"{start}{unit * (8000 // len(unit))}a.com", "twitter")


@pytest.mark.parametrize(
    "value", ["google.com/search?q=%00a", "my.com/sehttp\\/a/b.o", "my.com/ahttp:\\b.com"]
)
def test_what_a_longer_search_found(value):
    check(value, "website")


def test_real_tokens_links_are_stable():
    with gzip.open(shared_path("data/tokens/tokens.jsonl.gz")) as lines:
        tokens = [json.loads(line) for line in lines]
    for field in ("website", "twitter", "telegram"):
        for value in {token[field] for token in tokens if field in token}:
            check(value, field)
