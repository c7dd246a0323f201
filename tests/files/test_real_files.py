"""Real files and replies, as people saved them, against the values that each one's layout is known to hold."""

import csv
import json

import pytest

from tests.support.shared import shared_path
from tokentrail.files.time_parser import parse_time
from tokentrail.files.token_reader import read_inputs
from tokentrail.model.addresses import is_mint
from tokentrail.model.errors import InputError
from tokentrail.model.token_input import TokenInput

SOCIALS = "website twitter telegram discord"
PAIR = ("baseToken.address", None, "info.websites.url info.socials.url")
PROFILE = ("", "tokenAddress", None, "links.url")
JUPITER = ("", "id", "createdAt", f"{SOCIALS} instagram tiktok otherUrl")
COINS = ("", "mint", "created_timestamp", SOCIALS)
ADVANCED = ("coins", "coinMint", "creationTime", SOCIALS)
TRACKER = ("", "token.mint", "token.creation.created_time", "token.website token.twitter token.telegram")
GECKO = "data.attributes."
CREATE = ("", "mint", None, "")

# For each file, the paths of its list, its mint, its launch time and its links.
FILES = {
    "tokens/as-found/launches-2024-11-22.json": COINS,
    "tokens/as-found/onchain-creates-2024-11-23.csv": ("", "address", None, SOCIALS),
    "tokens/as-found/graduated-log-2025-12.json": ("", "token_address", None, SOCIALS),
    "tokens/as-found/terminal-trending-2025-12.json": ("tokens", "tokenAddress", None, SOCIALS),
    "responses/dexscreener/latest-dex-tokens-bonk-30-pairs.json": ("pairs", *PAIR),
    "responses/dexscreener/tokens-v1-pairs-without-info.json": ("", *PAIR),
    "responses/dexscreener/token-boosts-latest-2026-07.json": PROFILE,
    "responses/dexscreener/token-profiles-latest-2026-07.json": PROFILE,
    "responses/geckoterminal-pools/pool.json": ("data", "relationships.base_token.data.id", None, ""),
    "responses/geckoterminal/token-bonk-no-links.json": ("", f"{GECKO}address", None, ""),
    "responses/geckoterminal/doc-example-token-info-pippin.json": (
        "",
        f"{GECKO}address",
        None,
        f"{GECKO}websites {GECKO}twitter_handle {GECKO}telegram_handle",
    ),
    "responses/jupiter/recent-2026-08.json": JUPITER,
    "responses/jupiter/toptrending-5m-2026-08.json": JUPITER,
    "responses/pumpfun/advanced-coins-graduated.json": ADVANCED,
    "responses/pumpfun/v3-coins-by-market-cap.json": COINS,
    "responses/pumpfun/v3-coins-newest-50.json": COINS,
    "responses/pumpportal/create-pump.json": CREATE,
    "responses/solanatracker/doc-example-search.json": ("data", "mint", "createdAt", ""),
    "responses/solanatracker/token-pnut-website-only.json": TRACKER,
    "responses/solanatracker/trending-one-item-2025-06.json": TRACKER,
    "second-sample/responses/dexscreener/latest-dex-search-sol.json": ("pairs", *PAIR),
    "second-sample/responses/dexscreener/token-profiles-latest-2025-03.json": PROFILE,
    "second-sample/responses/jupiter/toporganicscore-5m-2026-08.json": JUPITER,
    "second-sample/responses/pumpfun/advanced-coins-kolscan.json": ADVANCED,
    "second-sample/responses/pumpfun/v3-coins-by-last-trade.json": COINS,
    "second-sample/responses/pumpportal/creates-2025.jsonl": CREATE,
    "second-sample/responses/solanatracker/token-mother-links-without-scheme.json": TRACKER,
}


def at(value, path):
    found = value if isinstance(value, list) else [value]
    for step in filter(None, path.split(".")):
        inner = [each.get(step) for each in found]
        found = [item for each in inner if each for item in (each if isinstance(each, list) else [each])]
    return found


def loaded(path):
    with path.open(newline="", encoding="utf-8") as file:
        if path.suffix == ".json":
            return json.load(file)
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.mark.parametrize("name", FILES)
def test_every_mint_launch_time_and_link_is_read(name):
    path, (rows, mint, launch, links) = shared_path(f"data/{name}"), FILES[name]
    expected = []
    for row in at(loaded(path), rows):
        address = at(row, mint)[0].removeprefix("solana_")
        launched = next(map(parse_time, at(row, launch)), None) if launch else None
        pool = next(map(parse_time, at(row, "firstPool.createdAt")), None)
        if launched and pool and (launched - pool).total_seconds() > 60:
            launched = None  # Jupiter dates an older token by when it first indexed it
        typed = {value.strip().lstrip("@") for each in links.split() for value in at(row, each)}
        typed = {value for value in typed if value not in ("", "null") and not value.startswith("No ")}
        expected += [(address, launched, typed)] if is_mint(address) else []
    tokens = [each for each in read_inputs(str(path)) if isinstance(each, TokenInput)]
    assert expected
    assert [(t.mint, t.created_at, {link.lstrip("@") for _, link in t.links}) for t in tokens] == expected


def test_a_reply_that_lacks_its_mint_is_refused():
    with pytest.raises(InputError, match="may hold pools or wallets"):
        list(read_inputs(str(shared_path("data/responses/pumpfun/advanced-coin-metadata.json"))))
