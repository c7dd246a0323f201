"""A mint's own metadata, from any Solana RPC node: Token-2022's extension, else the Metaplex account."""

import base64
import struct
from typing import Any

import msgspec

from tokentrail.model.addresses import PUMP_PROGRAM, pump_curve
from tokentrail.model.errors import OutageError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.messages import Rate, Request, Service
from tokentrail.sources import loose_values
from tokentrail.sources.source import BatchedSource

SOLANA_RPC = Service(name="solana_rpc", base_url="https://api.mainnet-beta.solana.com", rate=Rate(40, 10))
_METAPLEX = "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s"
_METADATA_KEY = b"\x04"
_FIRST_STRING = 65
_CREATOR_BYTES = 34


def metadata_address(mint: str) -> str:
    from solders.pubkey import Pubkey  # Slow to import, and many runs never come here.

    program = Pubkey.from_string(_METAPLEX)
    token_inputs = [b"metadata", bytes(program), bytes(Pubkey.from_string(mint))]
    return str(Pubkey.find_program_address(token_inputs, program)[0])


class OnChain(BatchedSource):
    """Gives the `uri`, whose file holds the links. An answer is `complete` when there is no such file."""

    name = "onchain"
    service = SOLANA_RPC
    batch_size = 33
    """Three accounts each: the mint, its Metaplex metadata and its pump.fun curve."""

    async def fetch_many(self, mints: list[str]) -> dict[str, TokenInput]:
        derived = {mint: metadata_address(mint) for mint in mints}
        curves = {mint: pump_curve(mint) for mint in mints}
        addresses = [*derived, *derived.values(), *curves.values()]
        # The default commitment lags a new mint by many seconds.
        params = [addresses, {"encoding": "jsonParsed", "commitment": "confirmed"}]
        call = {"jsonrpc": "2.0", "id": 1, "method": "getMultipleAccounts", "params": params}
        request = Request(url=SOLANA_RPC.base_url, service=SOLANA_RPC, json=call, items=tuple(mints))
        reply = await self.http.fetch(request)
        answer = loose_values.mapping(loose_values.answer_of(SOLANA_RPC, reply))
        if error := answer.get("error"):
            message = (
                loose_values.text(loose_values.mapping(error).get("message", error)) or "no reason given"
            )
            raise OutageError(f"{SOLANA_RPC.name} failed: {' '.join(message.split())[:200]}")
        try:
            # Accounts come in the order asked, and a replayed batch may have asked for more.
            asked = msgspec.json.decode(reply.request_body)["params"][0]
            accounts = dict(zip(asked, answer["result"]["value"], strict=True))
        except (LookupError, TypeError, ValueError):
            raise loose_values.unexpected(SOLANA_RPC) from None
        token_inputs = {}
        for mint, address in derived.items():
            if (found := _metadata(accounts.get(mint), accounts.get(address))) is not None:
                uri = loose_values.text(found.get("uri"))
                is_frozen = not (found.get("updateAuthority") or found.get("isMutable"))
                # Elsewhere an owner can change the `uri` and then freeze it. Anyone can copy pump.fun's
                # suffix and name its update authority, but only its program can own the curve.
                is_pump = loose_values.mapping(accounts.get(curves[mint])).get("owner") == PUMP_PROGRAM
                token_inputs[mint] = TokenInput(
                    mint=mint,
                    source=self.name,
                    name=loose_values.text(found.get("name")),
                    symbol=loose_values.text(found.get("symbol")),
                    uri=uri,
                    uri_changeable=not (is_frozen and is_pump),
                    seen_at=reply.at,
                    links=loose_values.links_in(found),
                    complete=not uri,
                )
        return token_inputs


def _metadata(mint_account: object, metaplex_account: object) -> dict[str, Any] | None:
    """None unless there is metadata: a bare mint may get it in its next transaction."""
    parsed = loose_values.mapping(
        loose_values.mapping(loose_values.mapping(mint_account).get("data")).get("parsed")
    )
    for extension in loose_values.mappings(loose_values.mapping(parsed.get("info")).get("extensions")):
        if extension.get("extension") == "tokenMetadata":
            state = loose_values.mapping(extension.get("state"))
            try:
                return {str(name): value for name, value in state.get("additionalMetadata", ())} | state
            except (TypeError, ValueError):
                return state
    match loose_values.mapping(metaplex_account).get("data"):
        case [str(encoded), "base64"]:
            return _metaplex(encoded)
    return None


def _metaplex(encoded: str) -> dict[str, Any] | None:
    found: dict[str, Any] = {}
    offset = _FIRST_STRING
    try:
        account = base64.b64decode(encoded)
        for name in ("name", "symbol", "uri"):
            (length,) = struct.unpack_from("<I", account, offset)
            (value,) = struct.unpack_from(f"{length}s", account, offset + 4)
            found[name] = value.decode(errors="replace")
            offset += 4 + length
    except (ValueError, struct.error):
        return None
    # After the strings: a fee, an optional list of creators, and two flags.
    offset += 2
    if account[offset : offset + 1] == b"\x01":
        offset += 4 + _CREATOR_BYTES * int.from_bytes(account[offset + 1 : offset + 5], "little")
    found["isMutable"] = account[offset + 2 : offset + 3] == b"\x01"
    return found if account.startswith(_METADATA_KEY) else None
