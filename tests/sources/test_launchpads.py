"""The chain's decoders: real captures, made-up lies, and fuzzing."""

import base64
import copy
import json
import random
import struct
from datetime import datetime

import pytest
from base58 import b58decode, b58encode

from tests.support.shared import shared_path
from tests.support.solana_node import (
    DBC,
    PUMP,
    SOL,
    SolanaNode,
    address,
    create_event,
    key,
    logs_of,
    strings,
    tag,
)
from tokentrail.model.addresses import is_mint
from tokentrail.model.token_input import TokenInput
from tokentrail.sources.chain.dbc import DBC as METEORA
from tokentrail.sources.chain.decode import decode_logs, decode_transaction
from tokentrail.sources.chain.launchlab import LAUNCHLAB
from tokentrail.sources.chain.launchpad import Graduation

RPC, WS = shared_path("data/chain/solana-rpc"), shared_path("data/chain/solana-ws")
BAGS = "BAGSB9TpGrZxQbEsrEznv5jXXdwyP6AXerN8aVRiAmcv"
MINT, USER, VICTIM = address("mint"), address("user"), address("victim")
EVENT = create_event(MINT, 1_790_000_000, "ipfs://cat", USER)


def expectations(folder):
    return {row["file"]: row["expected"] for row in map(json.loads, (folder / "index.jsonl").open())}


TRANSACTIONS = {name: each for name, each in expectations(RPC).items() if name.startswith("tx-")}
FRAMES = {name: each for name, each in expectations(WS).items() if "signature" in each}


def result_in(name):
    body = json.loads((RPC / name).read_text())
    return body.get("result", body)


def decode_frame(frame):
    result = frame["params"]["result"]
    return decode_logs(result["value"]["signature"], result["context"]["slot"], result["value"]["logs"])


def check(events, expected):
    def moment(text):
        return text and datetime.fromisoformat(text)

    launches = [each for each in events if isinstance(each, TokenInput)]
    for found, wanted in zip(launches, expected["launches"], strict=True):
        for name in ("launchpad", "mint", "name", "symbol", "uri", "curve", "quote_mint", "creator"):
            assert getattr(found, name) == wanted[name].strip()
        assert found.created_at == moment(wanted["created_at"])
        assert found.signer == wanted.get("user", wanted.get("fee_payer"))
        assert found.signature == expected.get("signature", found.signature)
    graduations = [each for each in events if isinstance(each, Graduation)]
    assert [
        (each.launchpad, each.mint, each.curve, each.pool, each.at) for each in graduations if each.pool
    ] == [
        (each["launchpad"], each["mint"], each["curve"], each["pool"], moment(each["at"]))
        for each in expected["migrations"]
    ]
    assert [(each.curve, each.raised, each.at) for each in graduations if not each.pool] == [
        (each["curve"], each["quote_reserve"], moment(each["at"])) for each in expected.get("completions", ())
    ]


@pytest.mark.parametrize("name", TRANSACTIONS)
def test_a_captured_transaction_gives_its_expected_values(name):
    decoded = decode_transaction(result_in(name))
    assert decoded.whole
    check(decoded.events, TRANSACTIONS[name])


@pytest.mark.parametrize("name", [name for name, each in FRAMES.items() if not each["failed"]])
def test_a_captured_frame_gives_its_expected_values_or_asks_for_its_transaction(name):
    decoded = decode_frame(json.loads((WS / name).read_text()))
    if "needs_transaction" in FRAMES[name]:
        assert (decoded.events, decoded.whole) == ([], False)
    else:
        assert decoded.whole == ("Log truncated" not in (WS / name).read_text())
        check(decoded.events, FRAMES[name])


def test_the_captured_stream_gives_its_launches():
    frames = [json.loads(json.loads(line)["raw"]) for line in (WS / "stream-pump-2026-07.jsonl").open()][1:]
    events = [
        event
        for frame in frames
        if not frame["params"]["result"]["value"]["err"]
        for event in decode_frame(frame).events
    ]
    check(events, {"migrations": [], **expectations(WS)["stream-pump-2026-07.jsonl"]})


def test_amounts_agree_with_the_instructions_and_accounts():
    def only(name):
        return decode_transaction(result_in(name)).events[0]

    assert only("tx-dbc-initialize-token2022-and-complete.json").first_buy == 499_000
    assert only("tx-launchlab-initialize-v2.json").first_buy == 100
    assert only("tx-pump-create-v2-holder-reward-v1.json").first_buy is None
    assert only("tx-pump-migrate-v2.json").raised == 84_990_359_056
    assert only("tx-dbc-migration-damm-v2.json").quote_mint == SOL
    assert only("tx-launchlab-migrate-to-cpswap.json").quote_mint.startswith("EPjFW")
    assert decode_frame(json.loads((WS / "pump-create-v2.json").read_text())).events[0].first_buy == 0
    pool = base64.b64decode(result_in("account-launchlab-pool.json")["value"]["data"][0])
    assert LAUNCHLAB.raised(pool) == 1_379_073
    assert (
        METEORA.raised(base64.b64decode(result_in("accounts-dbc.json")["value"][2]["data"][0]))
        == 10_990_000_000
    )


def test_a_first_buy_in_another_coin_is_read_in_that_coin():
    coin = address("coin")
    trade = tag("event:TradeEvent") + key(MINT) + struct.pack("<QQ?", 0, 5, True) + bytes(201)
    trade += (
        strings("buy") + bytes(33) + struct.pack("<I", 2) + bytes(68) + key(coin) + struct.pack("<Q", 777)
    )
    logs = logs_of(PUMP, "CreateV2", create_event(MINT, 1, "u", USER, quote=coin)) + logs_of(
        PUMP, "Buy", trade
    )
    (launch,) = decode_logs("s", 1, logs).events
    assert (launch.quote_mint, launch.first_buy) == (coin, 777)


FORGER, DATA = address("forger"), logs_of(PUMP, "CreateV2", EVENT)[2]


@pytest.mark.parametrize(
    "logs",
    [
        logs_of(FORGER, "CreateV2", EVENT),
        [DATA],
        [f"Program {FORGER} invoke [1]", f"Program log: Program {PUMP} invoke [2]", DATA],
        [f"Program {FORGER} invoke [1]", f"Program log: x\nProgram {PUMP} invoke [2]", DATA],
        [f"Program {FORGER} invoke [1]", f"Program {PUMP} invoke [2]", f"Program {PUMP} success", DATA],
        [f"Program {PUMP} invoke [1]", f"Program {FORGER} invoke [2]", "Program log: success", DATA],
        [f"Program {PUMP} invoke [1]", "Log truncated", DATA],
        logs_of(PUMP, "CreateV2", EVENT[:100]),
        logs_of(DBC, "CreateV2", EVENT),
    ],
)
def test_look_alike_and_cut_logs_make_no_launch(logs):
    assert decode_logs("s", 1, logs_of(PUMP, "CreateV2", EVENT)).events
    assert decode_logs("s", 1, logs).events == []


def test_logs_that_may_hide_a_launch_ask_for_the_transaction():
    for logs in (None, [], [f"Program {PUMP} invoke [1]", "Log truncated"], logs_of(PUMP, "CreateV2")):
        assert not decode_logs("s", 1, logs).whole
    assert decode_logs("s", 1, logs_of(DBC, "InitializeVirtualPoolWithSplTokenX")).whole


@pytest.mark.parametrize("launchpad", ["pump", "launchlab", "dbc"])
def test_a_launch_counts_as_an_inner_instruction_and_never_when_it_failed(launchpad):
    node = SolanaNode()
    assert decode_transaction(node.launch("a", launchpad=launchpad, failed=True).result()).events == []
    result = node.launch("a", launchpad=launchpad, cut=True).result()
    message = result["transaction"]["message"]
    result["meta"]["innerInstructions"] = [{"index": 0, "instructions": message["instructions"]}]
    message["instructions"] = []
    assert [each.mint for each in decode_transaction(result).events] == [address("a")]


def test_the_creator_is_a_wallet_that_signed_and_no_platform():
    def creators(**facts):
        (launch,) = decode_logs("s", 1, logs_of(PUMP, "CreateV2", create_event(MINT, 1, "u", **facts))).events
        return launch.creator, launch.named_creator

    assert creators(user=USER, creator=VICTIM) == (USER, VICTIM)
    assert creators(user=USER, creator=VICTIM, holder_reward=True) == (USER, USER)
    assert creators(user=BAGS, creator=VICTIM) == (None, VICTIM)


def test_two_launches_in_one_transaction_are_both_found():
    logs = logs_of(PUMP, "CreateV2", EVENT) + logs_of(PUMP, "Create", create_event(VICTIM, 1, "u", USER))
    assert [each.mint for each in decode_logs("s", 1, logs).events] == [MINT, VICTIM]


def damaged_bytes(data, chance):
    at = chance.randrange(len(data) + 1)
    return data[:at] + chance.choice(
        [b"", chance.randbytes(4) + data[at + 4 :], b"\xff" * 8 + data[at + 8 :]]
    )


def damaged(value, chance):
    """One value, anywhere in it, is cut, changed or given another type."""
    if isinstance(value, dict | list) and value and chance.random() < 0.93:
        names = (
            [name for name in value if "Balances" not in name]
            if isinstance(value, dict)
            else range(len(value))
        )
        name, value = chance.choice(names), copy.copy(value)
        value[name] = damaged(value[name], chance)
        return value
    if isinstance(value, str) and chance.random() < 0.8:
        if value.startswith("Program data: "):
            return value[:14] + base64.b64encode(damaged_bytes(base64.b64decode(value[14:]), chance)).decode()
        if value.isalnum() and not set(value) & set("0OIl"):
            return b58encode(damaged_bytes(b58decode(value), chance)).decode()
        return value[: chance.randrange(len(value) + 1)]
    return chance.choice([None, -1, 3, 2**70, 1.5, "", "é\ud800", [], {}, [None], True])


@pytest.mark.parametrize(
    "name", [name for name, each in TRANSACTIONS.items() if each["launches"] or each["migrations"]]
)
def test_fuzzing_raises_nothing_and_gives_only_addresses(name):
    chance, result = random.Random(name), result_in(name)
    result["meta"] = {key: value for key, value in result["meta"].items() if value and key != "fee"} | {
        "err": None
    }
    lines = result["meta"].get("logMessages") or ["Log truncated"]
    for _ in range(200):
        events = decode_transaction(damaged(result, chance)).events
        logs = [str(damaged(line, chance)) if line.startswith("Program data") else line for line in lines]
        del logs[chance.randrange(len(logs))]
        events += decode_logs("s", 1, logs).events
        assert all(is_mint(each.mint) for each in events)
