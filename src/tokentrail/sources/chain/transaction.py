"""A node's JSON for a transaction or its logs, read into instructions and events."""

import base64
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from base58 import b58decode, b58encode
from msgspec import Struct, convert

from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.model.times import EPOCH

_EVENT_TAG = bytes.fromhex("e445a52e51cb9a1d")
_FRAME_LINE = re.compile(r"Program (\w{32,44}) (?:invoke \[(\d{1,2})\]$|success$|failed)")
_DATA, _NAME = "Program data: ", "Program log: Instruction: "
_LAST_SECOND = 2**33


class Borsh:
    """Reads fields in turn. Raises ValueError at the end of the data."""

    def __init__(self, data: bytes, offset: int = 8) -> None:
        self._data, self._offset = data, offset

    def has(self, size: int) -> bool:
        return self._offset + size <= len(self._data)

    def take(self, size: int) -> bytes:
        if not self.has(size):
            raise ValueError("the data ends too soon")
        self._offset += size
        return self._data[self._offset - size : self._offset]

    def skip(self, size: int) -> "Borsh":
        self._offset += size
        return self

    def number(self, size: int = 8) -> int:
        return int.from_bytes(self.take(size), "little")

    def text(self) -> str:
        return self.take(self.number(4)).decode(errors="replace")

    def address(self) -> str:
        return b58encode(self.take(32)).decode()

    def quote_mint(self) -> str:
        """Older layouts end before this field, and newer ones write SOL as zeros."""
        key = self.take(32) if self.has(32) else b""
        return b58encode(key).decode() if any(key) else WRAPPED_SOL

    def time(self) -> datetime | None:
        return time_of(self.number())


class Instruction(Struct, frozen=True):
    accounts: list[str]
    data: bytes

    @property
    def tag(self) -> str:
        return self.data[:8].hex()


class Transaction(Struct, kw_only=True):
    """One that succeeded. Each mapping is by program, so that no program speaks for another."""

    signature: str
    slot: int | None = None
    position: int | None = None
    at: datetime | None = None
    signers: Collection[str] = ()
    instructions: dict[str, list[Instruction]] = {}
    """Top-level and inner. Empty where only the logs are known."""
    events: dict[str, list[bytes]] = {}
    names: dict[str, list[str]] = {}
    """The instructions that the logs name."""
    cut: bool = False
    """The logs are missing or truncated."""

    def events_of(self, program: str, tag: str) -> Iterator[Borsh]:
        return (Borsh(data) for data in self.events.get(program, ()) if data[:8].hex() == tag)


class _Instruction(Struct, rename="camel"):
    program_id_index: int | None = None
    program_id: str | None = None
    accounts: list[int | str] = []
    data: str = ""


class _Inner(Struct):
    instructions: list[_Instruction]


class _Meta(Struct, rename="camel"):
    err: Any
    log_messages: list[str] | None = None
    inner_instructions: list[_Inner] | None = None
    loaded_addresses: dict[str, list[str]] | None = None


class _Key(Struct):
    pubkey: str


class _Message(Struct, rename="camel"):
    account_keys: list[str | _Key]
    instructions: list[_Instruction]


class _Signed(Struct):
    signatures: list[str]
    message: _Message


class _Reply(Struct, rename="camel"):
    meta: _Meta
    transaction: _Signed | tuple[str, str]
    slot: int | None = None
    block_time: int | None = None
    transaction_index: int | None = None


def time_of(seconds: int | None) -> datetime | None:
    return EPOCH + timedelta(seconds=seconds) if seconds and 0 < seconds < _LAST_SECOND else None


def from_logs(signature: str, slot: int | None, logs: list[str] | None) -> Transaction:
    events, names = defaultdict(list), defaultdict(list)
    stack: list[str] = []
    cut = not logs
    for line in logs or ():
        if line == "Log truncated":
            # Shorter lines may still follow, but no longer say whose they are.
            cut = True
            break
        if line.startswith(_DATA) and stack:
            try:
                events[stack[-1]].append(base64.b64decode(line[len(_DATA) :], validate=True))
            except ValueError:
                continue
        elif line.startswith(_NAME) and stack:
            names[stack[-1]].append(line[len(_NAME) :])
        elif found := _FRAME_LINE.match(line):
            stack = [*stack[: int(found[2]) - 1], found[1]] if found[2] else stack[:-1]
    return Transaction(signature=signature, slot=slot, events=dict(events), names=dict(names), cut=cut)


def from_reply(result: object, programs: Collection[str]) -> Transaction | None:
    """Reads `getTransaction`'s result for these programs: None if it failed, ValueError if it is malformed."""
    reply = convert(result, _Reply)
    if reply.meta.err is not None:
        return None
    signed = reply.transaction if isinstance(reply.transaction, _Signed) else _unpacked(reply.transaction[0])
    keys = [key if isinstance(key, str) else key.pubkey for key in signed.message.account_keys]
    loaded = reply.meta.loaded_addresses or {}
    keys += [*loaded.get("writable", ()), *loaded.get("readonly", ())]
    inner = [each for group in reply.meta.inner_instructions or () for each in group.instructions]
    try:
        found = from_logs(signed.signatures[0], reply.slot, reply.meta.log_messages)
        for index, each in enumerate([*signed.message.instructions, *inner]):
            program = each.program_id if each.program_id_index is None else keys[each.program_id_index]
            if program is None or program not in programs:
                continue
            data = b58decode(each.data)
            if not data.startswith(_EVENT_TAG):
                accounts = [key if isinstance(key, str) else keys[key] for key in each.accounts]
                found.instructions.setdefault(program, []).append(Instruction(accounts, data))
            elif index >= len(signed.message.instructions) and data[8:] not in found.events.get(program, ()):
                found.events.setdefault(program, []).append(data[8:])
    except IndexError:
        raise ValueError("the transaction lacks a signature or an account") from None
    found.position, found.at = reply.transaction_index, time_of(reply.block_time)
    found.signers = keys[: len(signed.signatures)]
    return found


def _unpacked(encoded: str) -> _Signed:
    from solders.transaction import VersionedTransaction  # Slow to import, and we ask for JSON.

    whole = VersionedTransaction.from_bytes(base64.b64decode(encoded))
    instructions = [
        _Instruction(each.program_id_index, None, list(each.accounts), b58encode(each.data).decode())
        for each in whole.message.instructions
    ]
    keys: list[str | _Key] = [str(key) for key in whole.message.account_keys]
    return _Signed([str(each) for each in whole.signatures], _Message(keys, instructions))
