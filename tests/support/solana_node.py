"""A made-up Solana node: websocket and RPC over a made-up chain, with the faults that real nodes are said to have.

Transactions follow the launchpads' published layouts. No part of them is a capture.
"""

import asyncio
import base64
import json
import random
import struct
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import sha256, sha512

from aiohttp import WSMsgType, web
from base58 import b58decode, b58encode
from solders.pubkey import Pubkey
from solders.signature import Signature

PUMP = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P"
MINT_AUTHORITY = "TSLvdd1pWpHVjahSpsvCXUbgwsL3JAcvokwaKt1eokM"
MIGRATOR = "39azUYFWPz3VHgKCf3VChUwbpURdCHRxjWVowf5jUJjg"
LAUNCHLAB = "LanMV9sAd7wArD4vJFi2qDdfnVhFxYSUg6eADduJ3uj"
DBC = "dbcij3LWUppWqq96dh6gJWwBifmcGfLSB5D4DuSMaqN"
SOL = "So11111111111111111111111111111111111111112"
_SLOT_SECONDS = 0.4
LIMIT_WINDOW_SECONDS = 10


def address(name):
    return str(Pubkey(sha256(str(name).encode()).digest()))


def metadata_uri(mint):
    return "https://ipfs.io/ipfs/b" + base64.b32encode(key(mint)).decode().lower().rstrip("=")


def key(text):
    return b58decode(text)


def tag(name):
    """Anchor's discriminator, such as that of `event:CreateEvent` or `global:create_v2`."""
    return sha256(name.encode()).digest()[:8]


def strings(*texts):
    return b"".join(struct.pack("<I", len(text.encode())) + text.encode() for text in texts)


def create_event(mint, at, uri, user, creator=None, quote=None, holder_reward=False):
    keys = key(mint) + key(address(f"curve {mint}")) + key(user) + key(creator or user)
    rest = struct.pack("<q", at) + bytes(66) + (key(quote) if quote else bytes(32)) + bytes(16)
    return tag("event:CreateEvent") + strings("Cat", "CAT", uri) + keys + rest + bytes([holder_reward])


def logs_of(program, name, *events):
    data = [f"Program data: {base64.b64encode(event).decode()}" for event in events]
    return [
        f"Program {program} invoke [1]",
        f"Program log: Instruction: {name}",
        *data,
        f"Program {program} success",
    ]


@dataclass
class Transaction:
    mentions: str
    program: str
    at: int
    slot: int
    logs: list | None
    accounts: list = field(default_factory=list)
    """The first is the one that signs."""
    data: bytes = b""
    err: object = None
    mint: str | None = None
    """Of a launch that succeeded."""
    uri: str | None = None
    signature: str = ""
    position: int = 0
    sent_at: float | None = None

    @property
    def launchpad(self):
        return {PUMP: "pump", LAUNCHLAB: "launchlab", DBC: "dbc"}[self.program]

    def result(self):
        keys = list(dict.fromkeys([*self.accounts, self.program]))
        instruction = {
            "programIdIndex": keys.index(self.program),
            "accounts": [keys.index(each) for each in self.accounts[1:]],
            "data": b58encode(self.data).decode(),
        }
        return {
            "slot": self.slot,
            "blockTime": self.at,
            "transactionIndex": self.position,
            "meta": {"err": self.err, "logMessages": self.logs, "innerInstructions": []},
            "transaction": {
                "signatures": [self.signature],
                "message": {"accountKeys": keys, "instructions": [instruction]},
            },
        }


class SolanaNode:
    """`rpc` and `socket` are aiohttp handlers; `serve` puts them on a `Loopback`.

    Faults: `drop`, `down` (no new socket), `skip` (share of frames never sent), `throttle` (share of calls
    answered 429), `method_limit` (calls a method in 10 s), `history_from`, `missing` (signatures answered null),
    and `refused` (addresses that cannot be subscribed to).
    """

    def __init__(self, uri_of=lambda mint: f"https://ipfs.io/ipfs/{mint}", seed=0):
        self.transactions, self.accounts, self.calls = {}, {}, Counter()
        self.down, self.skip, self.throttle, self.method_limit, self.history_from = False, 0, 0, None, 0
        self.missing, self.refused = set(), set()
        self.on_subscribed = lambda mentions: None
        self._chance = random.Random(seed)
        self._by_address, self._in_slot, self._windows = defaultdict(list), Counter(), defaultdict(list)
        self._sockets = {}

    def serve(self, server):
        server.handle("/solana_rpc*", self.rpc)
        server.handle("/solana_ws*", self.socket)
        return self

    @property
    def launches(self):
        return [each for each in self.transactions.values() if each.mint]

    def subscribed(self):
        return any(len(subscriptions) + len(self.refused) == 4 for subscriptions, _ in self._sockets.values())

    def drop(self):
        for _, queue in self._sockets.values():
            queue.put_nowait(None)
        self._sockets = {}

    # The chain. Add transactions in order of time; `at` is in Unix seconds, and now by default.

    def begin(self, at):
        """A transaction on every address, which shows that history reaches back so far."""
        for mentions, program in (
            (MINT_AUTHORITY, PUMP),
            (MIGRATOR, PUMP),
            (LAUNCHLAB, LAUNCHLAB),
            (DBC, DBC),
        ):
            self.add(mentions, program, at, logs_of(program, "Other"))

    def launch(self, name, at=None, launchpad="pump", *, user=None, failed=False, cut=False):
        at = time.time() if at is None else at
        mint, user, curve = (
            address(name),
            user or address(f"creator {name}"),
            address(f"curve {address(name)}"),
        )
        uri, other = metadata_uri(mint), address("other")
        facts = strings("Cat", "CAT", uri)
        if launchpad == "pump":
            mentions, program, data = (
                MINT_AUTHORITY,
                PUMP,
                tag("global:create_v2") + facts + key(user) + b"\0",
            )
            accounts = [mint, MINT_AUTHORITY, curve, other, other, user]
            logs = logs_of(PUMP, "CreateV2", create_event(mint, int(at), uri, user))
        elif launchpad == "launchlab":
            mentions, program, data = LAUNCHLAB, LAUNCHLAB, tag("global:initialize_v2") + b"\6" + facts
            accounts, logs = (
                [user, user, other, other, other, curve, mint, SOL],
                logs_of(program, "InitializeV2"),
            )
        else:
            mentions, program, data = DBC, DBC, tag("global:initialize_virtual_pool_with_token2022") + facts
            accounts = [other, other, user, mint, SOL, curve, other, other, user]
            logs = logs_of(DBC, "InitializeVirtualPoolWithToken2022")
        return self.add(
            mentions,
            program,
            at,
            [*logs[:1], "Log truncated"] if cut else logs,
            accounts=[user, *accounts],
            data=data,
            **({"err": {"InstructionError": [1, {"Custom": 1}]}} if failed else {"mint": mint, "uri": uri}),
        )

    def graduate(self, name, at=None, launchpad="pump", raised=85 * 10**9):
        at = time.time() if at is None else at
        mint, pool, other = address(name), address(f"pool {name}"), address("other")
        curve = address(f"curve {mint}")
        if launchpad == "pump":
            event = tag("event:CompletePumpAmmMigrationEvent") + key(other) + key(mint)
            event += struct.pack("<3Q", 1, raised, 1) + key(curve) + struct.pack("<q", int(at)) + key(pool)
            return self.add(MIGRATOR, PUMP, at, logs_of(PUMP, "MigrateV2", event))
        self.accounts[curve] = DBC, bytes(240) + struct.pack("<Q", raised) + bytes(176)
        accounts = [other, curve, *[other] * 3, pool, *[other] * 8, mint, SOL]
        data = tag("global:migration_damm_v2")
        return self.add(DBC, DBC, at, logs_of(DBC, "MigrationDammV2"), accounts=accounts, data=data)

    def trade(self, at=None, program=DBC):
        return self.add(program, program, time.time() if at is None else at, logs_of(program, "Swap2"))

    def add(self, mentions, program, at, logs, **rest):
        added = Transaction(mentions, program, int(at), int(at / _SLOT_SECONDS), logs, **rest)
        added.signature = str(Signature(sha512(str(len(self.transactions)).encode()).digest()))
        self._in_slot[added.slot] += 1
        added.position = self._in_slot[added.slot]
        self.transactions[added.signature] = added
        self._by_address[mentions].append(added)
        for subscriptions, queue in self._sockets.values():
            if mentions in subscriptions and self._chance.random() >= self.skip:
                value = {"signature": added.signature, "err": added.err, "logs": logs}
                result = {"context": {"slot": added.slot}, "value": value}
                params = {"subscription": subscriptions[mentions], "result": result}
                queue.put_nowait({"jsonrpc": "2.0", "method": "logsNotification", "params": params})
                added.sent_at = time.time()
        return added

    # The node

    async def socket(self, request):
        if self.down:
            return web.Response(status=503)
        socket, subscriptions, queue = web.WebSocketResponse(), {}, asyncio.Queue()
        await socket.prepare(request)
        self._sockets[socket] = subscriptions, queue

        async def send():
            while frame := await queue.get():
                await socket.send_json(frame)
            await socket.close()

        sender = asyncio.create_task(send())
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    call = json.loads(message.data)
                    (mentions,) = call["params"][0]["mentions"]
                    if mentions in self.refused:
                        queue.put_nowait(_error(call, -32602, "Invalid params"))
                    else:
                        subscriptions[mentions] = 7000 + len(subscriptions)
                        queue.put_nowait(_result(call, subscriptions[mentions]))
                        self.on_subscribed(mentions)
        finally:
            self._sockets.pop(socket, None)
            sender.cancel()
            await asyncio.gather(sender, return_exceptions=True)
        return socket

    async def rpc(self, request):
        call = await request.json()
        method, headers, over = call["method"], {}, self._chance.random() < self.throttle
        if self.method_limit:
            window = self._windows[method] = [
                at for at in self._windows[method] if at > time.monotonic() - LIMIT_WINDOW_SECONDS
            ]
            over |= len(window) >= self.method_limit
            window += [] if over else [time.monotonic()]
            headers["x-ratelimit-method-limit"] = str(self.method_limit)
            headers["x-ratelimit-method-remaining"] = str(self.method_limit - len(window))
        if over:
            self.calls[429] += 1
            body = _error(call, 429, "Too many requests for a specific RPC call")
            return web.json_response(body, status=429, headers=headers | {"Retry-After": "1"})
        self.calls[method] += 1
        return web.json_response(self.answer(call), headers=headers)

    def answer(self, call):
        subject, options = call["params"][:2]
        if call["method"] == "getSignaturesForAddress":
            return self._signatures(call, subject, options)
        if call["method"] == "getTransaction":
            if options.get("maxSupportedTransactionVersion") != 1:
                return _error(call, -32015, "Transaction version (1) is not supported")
            found = self._held(subject)
            return _result(call, found.result() if found and subject not in self.missing else None)
        held = (self.accounts.get(each) for each in subject)
        accounts = [
            each and {"owner": each[0], "data": [base64.b64encode(each[1]).decode(), "base64"]}
            for each in held
        ]
        return _result(call, {"value": accounts})

    def _held(self, signature):
        found = self.transactions.get(signature)
        return found if found and found.at >= self.history_from else None

    def _signatures(self, call, mentions, options):
        before = self._held(options.get("before"))
        if "before" in options and not before:
            return _error(call, -32020, "Transaction not found")
        rows = []
        for each in reversed(self._by_address[mentions]):
            if each.at < self.history_from or len(rows) == options.get("limit", 1000):
                break
            if not before or (each.slot, each.position) < (before.slot, before.position):
                place = {"slot": each.slot, "blockTime": each.at, "transactionIndex": each.position}
                rows.append({"signature": each.signature, "err": each.err, "memo": None, **place})
        return _result(call, rows)


def _result(call, result):
    return {"jsonrpc": "2.0", "id": call["id"], "result": result}


def _error(call, code, message):
    return {"jsonrpc": "2.0", "id": call["id"], "error": {"code": code, "message": message}}
