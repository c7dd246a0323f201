"""The demo's sample reads by replay, and shows what it is there to show."""

import json
from datetime import datetime, timedelta

import pytest
from solders.pubkey import Pubkey

from tests.support.cache import MemoryMemo
from tokentrail.demo.sample import write_sample
from tokentrail.model.errors import NotArchivedError, ReadError
from tokentrail.model.reading import Moved
from tokentrail.net.client import Http
from tokentrail.platforms.link_fields import link_values
from tokentrail.platforms.provider_chain import Reader
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.platforms.routing import route
from tokentrail.platforms.write_plan import plan_write
from tokentrail.settings import Settings

FIELDS = ("twitter", "website", "telegram", "discord")


class Watched(Http):
    """Notes what the archive lacks, even where a reader goes on without it."""

    def __init__(self, settings):
        super().__init__(settings)
        self.lacking = []

    async def fetch(self, request):
        try:
            return await super().fetch(request)
        except NotArchivedError:
            self.lacking.append(request)
            raise


async def read(reader, value):
    where = route(value)
    if not where:
        return where
    try:
        found = await reader.read(where)
    except ReadError as failure:
        return failure
    return await read(reader, found.url) if isinstance(found, Moved) else found


@pytest.fixture
async def sample(tmp_path):
    """Tokens by symbol, each link's result by (symbol, field), and the requests that found no capture."""
    write_sample(tmp_path)
    rows, archive = write_sample(tmp_path)
    tokens = {row["symbol"]: row for row in map(json.loads, rows.read_text().splitlines())}
    settings, results = Settings(replay=[str(archive)]), {}
    async with Watched(settings) as http:
        reader = Reader(http, settings, MemoryMemo())
        for symbol, token in tokens.items():
            links = [(field, token[field]) for field in FIELDS if field in token]
            for field, raw, _ in link_values(links, token["description"]):
                results[symbol, field] = await read(reader, raw)
    return tokens, results, http.lacking


def objects(reading):
    return [each.object for each in plan_write(reading, "demo", str)]


def test_every_link_is_answered(sample):
    _, results, lacking = sample
    # A replay asks every provider in turn, and the sample's Reddit post comes from the keyless one.
    assert [request.url for request in lacking if "reddit-scraper" not in request.url] == []
    statuses = {link: getattr(result, "status", "unparseable") for link, result in results.items()}
    assert {link: status for link, status in statuses.items() if status != "ok"} == {
        ("OTTY", "website"): "unsupported",
        ("YAK", "twitter"): "not_found",
        ("NAP", "twitter"): "not_found",
        ("MOTH", "twitter"): "unparseable",
        ("MOTH", "website"): "unparseable",
    }
    read_well = [results[link] for link, status in statuses.items() if status == "ok"]
    assert {found.platform for each in read_well for found in objects(each)} == set(PLATFORMS)


def test_mints_are_valid_and_captures_follow_their_launch(sample):
    tokens, results, _ = sample
    assert len({Pubkey.from_string(token["mint"]) for token in tokens.values()}) == 15
    assert all("made-up" in token["description"] for token in tokens.values())
    for (symbol, _), result in results.items():
        if getattr(result, "provider", None) and result.observed_at:
            launch = datetime.fromisoformat(tokens[symbol]["created_at"])
            assert timedelta(0) < result.observed_at - launch < timedelta(seconds=10)


def test_the_stories_on_x(sample):
    _, results, _ = sample
    uses = [("OTTER", "twitter"), ("OTR", "twitter"), ("OTTY", "twitter"), ("SNACK", "website")]
    [otter] = {objects(results[link])[0].key for link in uses}
    chain = [group.content.key for group in results["SLIDE", "twitter"].groups]
    assert chain.index(otter) == 2
    [quack], [honk] = objects(results["QUACK", "twitter"]), objects(results["HONK", "twitter"])
    assert quack.key == honk.key
    assert quack.handle != honk.handle


def test_the_stories_on_sites(sample):
    tokens, results, _ = sample
    sites = {
        symbol: results[symbol, "website"] for symbol in ("OTTER", "OTR", "SLOTH", "QUACK", "HONK", "YAK")
    }
    verdicts = [site.claim.verdict(tokens[symbol]["mint"]) for symbol, site in sites.items()]
    assert verdicts[:5] == ["match", "other", "placeholder", "match", "match"]
    data = {symbol: objects(site)[0].data for symbol, site in sites.items()}
    assert data["QUACK"]["tracking_ids"] == data["HONK"]["tracking_ids"] == ["G-DEMO7QUACK"]
    assert data["OTTER"]["domain_created_date"].startswith("2026-01-15")
    assert data["YAK"]["pattern"] == "P7"
    assert objects(results["SNACK", "twitter"])[0].data["is_news"]
