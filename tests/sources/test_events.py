import json
import random
from datetime import UTC, datetime

import msgspec
import pytest

from tests.sources.kit import damaged, mint
from tokentrail.model.errors import InputError, UsageError
from tokentrail.sources.flow_events import FlowMessage, parse_flow_event

EVENT = {"tokenAddress": mint(), "approxBuyUsd": 12.5, "approxSellUsd": 0, "symbol": "CAT", "eventId": 7}


def parse(**changes):
    return parse_flow_event(json.dumps(EVENT | changes).encode(), {})


def test_a_plain_event():
    message = parse()
    assert (message.mint, message.buy_usd, message.sell_usd, message.event_id) == (mint(), 12.5, 0, "7")
    assert (
        message.token_input.symbol,
        message.token_input.first_transfer_at,
        message.token_input.complete,
    ) == (
        "CAT",
        None,
        False,
    )


@pytest.mark.parametrize("amount", [None, float("nan"), float("inf"), -1, "", "1,5", True, [], 10**400])
def test_an_unusable_amount_is_unknown_and_the_event_still_counts(amount):
    message = parse(approxBuyUsd=amount, approxSellUsd="3.5")
    assert (message.buy_usd, message.sell_usd) == (None, 3.5)


@pytest.mark.parametrize(
    "at",
    [
        "2026-03-01T00:00:00.5Z",
        "2026-03-01 02:00:00.500+02:00",
        1772323200.5,
        1772323200500,
        "1772323200500000",
    ],
)
def test_times_in_any_unit(at):
    assert parse(firstTransferAt=at).token_input.first_transfer_at == datetime(
        2026, 3, 1, 0, 0, 0, 500_000, UTC
    )


def test_link_fields_spare_the_lookup_even_when_empty():
    assert parse(twitter="@cat").token_input.links == [("twitter", "@cat")]
    assert (parse(twitter="").token_input.complete, parse(twitter="").token_input.links) == (True, [])


def test_mapped_fields():
    body = json.dumps({"data": {"mint": mint()}, "buy": 2}).encode()
    message = parse_flow_event(body, {"tokenAddress": "data.mint", "approxBuyUsd": "buy"})
    assert (message.mint, message.buy_usd, message.sell_usd, message.event_id) == (mint(), 2, None, None)
    with pytest.raises(UsageError, match="tokenAddress"):
        parse_flow_event(body, {"mnit": "data.mint"})


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 50_000, "not JSON"),
        (b"[]", "not a JSON object"),
        (b"{}", "no tokenAddress"),
        (b'{"tokenAddress": "0xabc"}', "no mint"),
        (b" " * 70_000, "more than 65536"),
        (b'{"tokenAddress": "%b", "eventId": "%b"}' % (mint().encode(), b"a" * 257), "at most 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_event_says_why(body, reason):
    with pytest.raises(InputError, match=reason):
        parse_flow_event(body, {})


def test_a_damaged_event_is_storable_or_refused():
    rng, parsed = random.Random(3), 0
    for _ in range(3000):
        body = bytearray(
            json.dumps(damaged(EVENT | {"firstTransferAt": 1, "website": "a\ud800"}, rng)).encode()
        )
        if rng.random() < 0.3:
            body[rng.randrange(len(body))] = rng.randrange(256)
        try:
            message = parse_flow_event(bytes(body), {})
        except InputError:
            continue
        parsed += 1
        assert msgspec.json.decode(msgspec.json.encode(message), type=FlowMessage) == message
    assert 1000 < parsed < 3000
