"""The evidence of a trace as one ZIP file: a report, the rows, the captures and their checksums."""

import asyncio
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from msgspec import Struct

from tokentrail.files.table_writer import whole_or_nothing
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.times import now
from tokentrail.model.version import __version__
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.query.answers import Card
from tokentrail.query.queries import Queries
from tokentrail.query.trace.trace_answer import ticker
from tokentrail.report.graph_files import graphml
from tokentrail.report.site_copies import archive_keys, captures_of, site_copies
from tokentrail.report.templating import environment


class CaseSummary(Struct):
    path: str
    tokens: int
    captures: int
    notes: list[str]


class _Listed(NamedTuple):
    url: str
    at: datetime
    status: int
    sha256: str


async def write_case(
    queries: Queries, archive: EvidenceArchive, seed: str, path: str, **options: Any
) -> CaseSummary:
    """`options` are those of `Queries.trace`. The file appears whole or not at all."""
    if not path.lower().endswith(".zip"):
        raise UsageError(f"the evidence is a ZIP file: end {path} with .zip")
    trace = await queries.trace(seed, **options)
    if not trace.tokens:
        raise InputError(" ".join([f"no recorded token uses {trace.label}.", *trace.notes]))
    when = {name: options[name] for name in ("as_of", "basis") if name in options}
    cards = [await queries.token(each.mint, **when) for each in trace.tokens]
    captures: dict[bytes, _Listed] = {}

    def members() -> Iterator[tuple[str, Iterable[bytes]]]:
        yield "captures.warc.gz", _records(archive, cards, captures)
        yield "trace.json", [msgspec.json.format(msgspec.json.encode(trace))]
        yield "tokens.json", [msgspec.json.format(msgspec.json.encode(cards))]
        yield "trace.graphml", [graphml(trace)]
        # Tokens that share a site share its copies.
        sites = {frozenset(archive_keys(card, sites_only=True)): card for card in cards}
        copies = {
            (each.url, each.at): each for card in sites.values() for each in site_copies(archive, card).shown
        }
        report = environment().get_template("report.html")
        html = report.render(
            trace=trace,
            cards=cards,
            captures=sorted(captures.values(), key=lambda each: (each.at, each.url)),
            copies=[copies[key] for key in sorted(copies)],
            ticker=ticker,
            version=__version__,
            written_at=now(),
        )
        yield "report.html", [html.encode(errors="replace")]

    await asyncio.to_thread(_write_zip, path, members())
    notes = [] if captures else [f"The archive {archive.place} holds no capture of these tokens' links."]
    return CaseSummary(path, len(cards), len(captures), [*trace.notes, *notes])


def _write_zip(path: str, members: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    with whole_or_nothing(path) as (file, _), ZipFile(file, "w", ZIP_DEFLATED) as case:
        sums = []
        for name, chunks in members:
            digest = sha256()
            with case.open(name, "w", force_zip64=name.endswith(".gz")) as member:
                for chunk in chunks:
                    digest.update(chunk)
                    member.write(chunk)
            sums.append(f"{digest.hexdigest()}  {name}\n")
        case.writestr("SHA256SUMS", "".join(sums))


def _records(archive: EvidenceArchive, cards: list[Card], listed: dict[bytes, _Listed]) -> Iterator[bytes]:
    """Each capture once, byte for byte as it was archived. `listed` is filled on the way."""
    from warcio.warcwriter import WARCWriter

    writer = WARCWriter(header := BytesIO(), warc_version="1.1")
    writer.write_record(
        writer.create_warcinfo_record("captures.warc.gz", {"software": f"tokentrail {__version__}"})
    )
    yield header.getvalue()
    asked: set[str] = set()
    for card in cards:
        keys = archive_keys(card) - asked
        asked |= keys
        for each in captures_of(archive, keys, card.as_of):
            if (identity := sha256(each.record).digest()) not in listed:
                listed[identity] = _Listed(each.url, each.at, each.status, sha256(each.body).hexdigest())
                yield each.record
