"""The demo's made-up sample: tokens, and an archive of the replies that their links would get."""

import math
import tomllib
from collections.abc import Iterator
from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec
from msgspec import Struct

from tokentrail.model.outcomes import MarketReading
from tokentrail.model.times import to_ms
from tokentrail.model.token_input import TokenInput
from tokentrail.net.warc import append_capture

_READ_AFTER = timedelta(seconds=3)
_FXTWITTER = "https://api.fxtwitter.com/2"
_Table = dict[str, Any]


class _Reply(Struct, forbid_unknown_fields=True):
    token: str
    url: str
    json: Any = None
    html: str = ""
    status: int = 200
    location: str | None = None
    request: Any = None
    """The body of a POST."""


def write_sample(folder: Path) -> tuple[Path, Path]:
    """Writes the tokens, whose links are those of launch, and the WARC. An earlier copy is replaced."""
    tokens = _load("tokens", {})["token"]
    mints = {token["symbol"]: token["mint"] for token in tokens}
    launches = {token["symbol"]: token["created_at"] for token in tokens}
    replies = [
        *_x_replies(_load("x", mints)),
        *_site_replies(_load("sites", mints)["site"]),
        *msgspec.convert(_load("platforms", mints)["reply"], list[_Reply]),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    rows, archive = folder / "demo-tokens.jsonl", folder / "demo-replies.warc"
    rows.write_bytes(msgspec.json.Encoder().encode_lines(tokens))
    archive.unlink(missing_ok=True)
    for reply in sorted(replies, key=lambda each: launches[each.token]):
        headers = {"content-type": "text/html; charset=utf-8" if reply.json is None else "application/json"}
        append_capture(
            archive,
            reply.url,
            reply.html if reply.json is None else msgspec.json.encode(reply.json),
            at=launches[reply.token] + _READ_AFTER,
            status=reply.status,
            headers=headers | ({"location": reply.location} if reply.location else {}),
            request_body=msgspec.json.encode(reply.request) if reply.request else b"",
        )
    return rows, archive


def sample_outcomes() -> list[TokenInput]:
    """Readings of the sample's markets, as a provider would have given them at the time."""
    tokens = {token["symbol"]: token for token in _load("tokens", {})["token"]}
    readings = []
    for symbol, outcome in _load("outcomes", {}).items():
        launch, graduation = tokens[symbol]["created_at"], outcome.get("graduated_after", math.inf)
        readings += [
            TokenInput(
                mint=tokens[symbol]["mint"],
                source="demo",
                creator=tokens[symbol].get("creator"),
                read_at=launch + timedelta(minutes=minutes),
                dev_mints=outcome.get("dev_mints"),
                dev_migrations=outcome.get("dev_migrations"),
                market=MarketReading(to_ms(launch + timedelta(minutes=minutes)), cap, source="demo"),
                graduated_at=launch + timedelta(minutes=graduation) if graduation <= minutes else None,
            )
            for minutes, cap in outcome["caps"]
        ]
    return readings


def _load(name: str, mints: dict[str, str]) -> _Table:
    text = files("tokentrail.demo").joinpath(f"{name}.toml").read_text("utf-8")
    return tomllib.loads(Template(text).safe_substitute(mints))


def _x_replies(x: _Table) -> Iterator[_Reply]:
    def status(name: str) -> _Table:
        post: _Table = x["post"][name]
        return post | {"author": x["account"][post["author"]], "quote": None}

    def asked(token: str, name: str, changes: _Table) -> Iterator[_Reply]:
        """A reply holds one level of quotes, so a quoted post that quotes is asked for too."""
        quoted = x["post"][name].get("quote")
        post = status(name) | changes | {"quote": quoted and status(quoted)}
        yield _Reply(token, f"{_FXTWITTER}/status/{post['id']}", {"code": 200, "status": post})
        if quoted and "quote" in x["post"][quoted]:
            yield from asked(token, quoted, {})

    for token, read in x["reads"].items():
        if "account" in read:
            user = x["account"][read["account"]]
            yield _Reply(token, f"{_FXTWITTER}/profile/{user['screen_name']}", {"code": 200, "user": user})
        elif read.get("deleted"):
            id = x["post"][read["post"]]["id"]
            tombstone = {"type": "tombstone", "id": id, "reason": "deleted"}
            yield _Reply(token, f"{_FXTWITTER}/status/{id}", {"code": 404, "status": tombstone}, status=404)
        else:
            yield from asked(token, read["post"], read.get("changes", {}))


def _site_replies(sites: list[_Table]) -> Iterator[_Reply]:
    for site in sites:
        yield from (_Reply(token, site["url"], html=site["html"]) for token in site["tokens"])
        first, domain = site["tokens"][0], urlsplit(site["url"]).hostname
        events = [{"eventAction": "registration", "eventDate": site["registered"]}]
        yield _Reply(
            first, f"https://rdap.nic.example/domain/{domain}", {"ldhName": domain, "events": events}
        )
        search = {"q": f'page.domain.keyword:"{domain}" OR page.domain.keyword:"www.{domain}"', "size": 1}
        yield _Reply(first, f"https://urlscan.io/api/v1/search/?{urlencode(search)}", {"results": []})
