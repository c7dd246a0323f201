"""Answers requests from WARC files. Only each capture's place is held in memory."""

import logging
import re
import zlib
from bisect import bisect_left
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote

import msgspec
from msgspec import Struct
from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from tokentrail.model import errors
from tokentrail.model.errors import FaultError, InputError, NotArchivedError, ReadError
from tokentrail.model.times import from_ms, to_ms, utc
from tokentrail.net import warc
from tokentrail.net.address_guard import web_url
from tokentrail.net.compression import decompressed
from tokentrail.net.endpoints import CREDENTIAL_NAME, Hop, with_query
from tokentrail.net.messages import Certificate, Reply, Request, Service, reply_headers
from tokentrail.net.replay_time import since
from tokentrail.net.sender import Sender

log = logging.getLogger(__name__)
_FAILURES = {
    name: kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, ReadError)
}
_DAMAGE = (
    ArchiveLoadFailed,
    StatusAndHeadersParserException,
    EOFError,
    zlib.error,
    AttributeError,
    ValueError,
)
_LARGEST_REQUEST = 1_000_000
_NO_REPLY = 0
_TEXT_SAMPLE = 16
_IPFS_PATH = re.compile(r"/ipfs/\w{46}")


class _Capture(Struct, gc=False):
    at_ms: int
    path: Path
    offset: int
    status: int
    final: bool = False
    request_offset: int | None = None
    body_from: tuple[Path, int] | None = None
    """For a revisit, the record that holds the body."""

    def was_retried(self, request: Request, hop: Hop) -> bool:
        is_fault = hop.endpoint is not None and self.status >= 500 and self.status not in request.answers
        return not self.final and (self.status in (_NO_REPLY, 429) or is_fault)


class Replay(Sender):
    replaying = True

    def __init__(self, places: list[str]) -> None:
        self._captures: defaultdict[int, list[_Capture]] = defaultdict(list)
        self._served: Counter[int] = Counter()
        bodies: dict[int, tuple[Path, int]] = {}
        revisits: list[tuple[_Capture, str, bytes, int]] = []
        for path in dict.fromkeys(path for place in places for path in _files(place)):
            for capture, url, request_body, digest, is_revisit in _scan(path):
                if is_revisit:
                    revisits.append((capture, url, request_body, hash(digest)))
                    continue
                if digest:
                    bodies.setdefault(hash(digest), (path, capture.offset))
                self._add(capture, url, request_body)
        for capture, url, request_body, digest_hash in revisits:
            if body_from := bodies.get(digest_hash):
                capture.body_from = body_from
                self._add(capture, url, request_body)
        for captures in self._captures.values():
            captures.sort(key=lambda capture: capture.at_ms)

    async def open_websocket(self, service: Service, hop: Hop) -> NoReturn:
        raise NotArchivedError("a replay has no live feed")

    async def send(self, request: Request, hop: Hop, seconds: float, *, first: bool) -> Reply | ReadError:
        """The request's next capture. The last one repeats."""
        urls = dict.fromkeys((hop.url, _without(hop.url, request.optional_params)))
        found = [key for url in urls if (key := self._key(url, hop, request.items if first else ()))]
        if not found:
            raise NotArchivedError(f"not in the archive: {hop.url[:200]}")
        key, captures = found[0], self._captures[found[0]]
        if len(found) > 1:  # The archive goes on across the upgrade that added the parameters.
            captures = sorted((each for k in found for each in self._captures[k]), key=lambda c: c.at_ms)
        start = since.get()
        passed = bisect_left(captures, to_ms(start), key=lambda each: each.at_ms) if start else 0
        turn = min(max(self._served[key], passed), len(captures) - 1)
        # A replay has no reason to wait and retry, so it goes straight to what the retry got.
        while turn < len(captures) - 1 and captures[turn].was_retried(request, hop):
            turn += 1
        self._served[key] = turn + 1
        try:
            return _load(captures[turn], hop)
        except FaultError as fault:
            return fault
        except (OSError, StopIteration, msgspec.DecodeError, *_DAMAGE):
            return FaultError(f"its capture in {captures[turn].path.name} cannot be read")

    def _key(self, url: str, hop: Hop, items: tuple[str, ...]) -> int | None:
        keys = [hash(place) for place in _places(url, hop.body) if place[-1] in items[:1]] if items else []
        keys.append(hash(_identity(url, hop.body, keyless=hop.endpoint is not None)))
        if hop.endpoint:
            # We ask for a name in lower case, and another tool may have kept its capitals.
            keys.append(hash(("any case", *_identity(url, hop.body, keyless=True))))
        return next((each for each in keys if each in self._captures), None)

    def _add(self, capture: _Capture, url: str, body: bytes) -> None:
        address, *rest = keyless = _identity(url, body, keyless=True)
        keys = {_identity(url, body, keyless=False), keyless, *_places(url, body)}
        if (lower := str(address).lower()) != address:
            keys.add(("any case", lower, *rest))
        for key in keys:
            self._captures[hash(key)].append(capture)


def _files(place: str) -> list[Path]:
    path = Path(place).expanduser().resolve()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"cannot replay {place}: no such file or folder")
    if found := sorted(each for each in path.rglob("*") if each.name.lower().endswith(warc.SUFFIXES)):
        return found
    raise InputError(f"cannot replay {place}: it holds no .warc or .warc.gz file")


def _without(url: str, params: tuple[str, ...]) -> str:
    if not params:
        return url
    address, _, query = url.partition("?")
    return with_query(address, "&".join(p for p in query.split("&") if p.partition("=")[0] not in params))


def _split(url: str) -> tuple[str, list[tuple[str, str]]]:
    address, _, query = url.partition("?")
    # Content under a CID is the same from every gateway.
    if found := _IPFS_PATH.search(address):
        address = address[found.start() :]
    return address, parse_qsl(query, keep_blank_values=True, encoding="latin-1") if query else []


def _identity(url: str, body: bytes, *, keyless: bool) -> tuple[object, ...]:
    """Another tool's capture of a service may have that tool's key in its query."""
    address, pairs = _split(url)
    kept = sorted(pair for pair in pairs if not (keyless and CREDENTIAL_NAME.fullmatch(pair[0])))
    return (address, *kept, *_leaves(body))


def _places(url: str, body: bytes) -> Iterator[tuple[str, str, str]]:
    """(route, place in the request, value) of everything that may be a batch's item."""
    address, _, query = url.partition("?")
    route, _, last = address.rpartition("/")
    for value in unquote(last).split(","):
        yield route, "/", value
    for name, values in parse_qsl(query) if query else ():
        for value in values.split(","):
            yield address, name, value
    for name, value in _leaves(body):
        yield address, name, value


def _leaves(body: bytes) -> list[tuple[str, str]]:
    """A JSON body's values under their paths, so that its spacing and order of keys do not matter."""

    def walk(path: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for name in sorted(value):
                yield from walk(f"{path}.{name}", value[name])
        elif isinstance(value, list):
            for each in value:
                yield from walk(path, each)
        else:
            yield path, str(value)

    try:
        return list(walk("", msgspec.json.decode(body))) if body else []
    except (ValueError, RecursionError):
        return [("", body.decode("latin-1"))]


def _scan(path: Path) -> Iterator[tuple[_Capture, str, bytes, str | None, bool]]:
    """Each capture with its URL, request body, payload digest and whether it is a revisit."""
    found = []
    requests: dict[str, tuple[int, bytes, bool]] = {}
    count = 0
    try:
        with path.open("rb") as file:
            end = warc.whole_length(path)
            records = ArchiveIterator(file)
            while records.offset < end and (record := next(records, None)):
                fields = {name.lower(): value for name, value in record.rec_headers.headers}
                # Some tools point from the request to its reply, and some the other way.
                ids = [
                    each for each in (fields.get("warc-record-id"), fields.get("warc-concurrent-to")) if each
                ]
                method = (
                    record.http_headers.protocol
                    if record.rec_type == "request" and record.http_headers
                    else ""
                )
                body = record.content_stream().read(_LARGEST_REQUEST) if method == "POST" else b""
                offset = records.get_record_offset()
                if record.format != "warc" or getattr(record.raw_stream, "limit", 1):
                    raise EOFError
                count += 1
                if method not in ("", "GET"):
                    requests |= dict.fromkeys(ids, (offset, body, method == "POST"))
                elif described := _describe(record, fields, path, offset):
                    found.append((*described, ids, fields.get("warc-payload-digest"), record.rec_type))
    except OSError as fault:
        raise InputError(f"cannot replay {path}: {fault.strerror}") from None
    except _DAMAGE as fault:
        if "non-chunked gzip" in str(fault):
            raise InputError(f"cannot replay {path}: it is gzipped as a whole, so unpack it first") from None
        if not count:
            raise InputError(f"cannot replay {path}: it is not a WARC file") from None
        log.warning("%s is cut off or damaged after %d records; only those are replayed", path, count)
    for capture, url, ids, digest, kind in found:
        capture.request_offset, body, usable = next(
            (requests[i] for i in ids if i in requests), (None, b"", True)
        )
        if usable:
            yield capture, url, body, digest, kind == "revisit"


def _describe(record: Any, fields: dict[str, str], path: Path, offset: int) -> tuple[_Capture, str] | None:
    failure = _FAILURES.get(fields.get(warc.FAILURE_FIELD.lower(), ""))
    try:
        if record.rec_type in ("response", "revisit") and record.http_headers:
            status = int(record.http_headers.get_statuscode())
        elif failure or record.rec_type == "resource":
            status = _NO_REPLY if failure else 200
        else:
            return None
        url = web_url(fields["warc-target-uri"])
        at = utc(datetime.fromisoformat(fields["warc-date"]))
    except (KeyError, ValueError, OverflowError, ReadError):
        return None
    return _Capture(to_ms(at), path, offset, status, final=bool(failure and failure.final)), url


def _read(path: Path, offset: int, most: int) -> tuple[Any, bytes, bool]:
    """The record, its body, and whether that was cut."""
    with path.open("rb") as file:
        file.seek(offset)
        record = next(ArchiveIterator(file))
        headers = reply_headers(record.http_headers.headers if record.http_headers else ())
        is_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
        body = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read(most + 1)
    try:
        plain, cut = decompressed(body, headers.get("content-encoding", ""), most)
    except FaultError:
        # Some tools store the decoded body under the headers that it came with.
        if not body[:_TEXT_SAMPLE].removeprefix(BOM_UTF8).isascii():
            raise
        plain, cut = body[:most], False
    return record, plain, cut or len(body) > most


def _load(capture: _Capture, hop: Hop) -> Reply | ReadError:
    record, body, cut = _read(capture.path, capture.offset, hop.max_bytes)
    field = record.rec_headers.get_header
    if capture.status == _NO_REPLY:
        failure = _FAILURES[field(warc.FAILURE_FIELD)](body.decode(errors="replace"))
        failure.observed_at = from_ms(capture.at_ms)
        return failure
    if capture.body_from:
        _, body, cut = _read(*capture.body_from, hop.max_bytes)
    pairs = (
        record.http_headers.headers if record.http_headers else [("content-type", record.content_type or "")]
    )
    headers = reply_headers(pairs)
    for name in warc.WIRE_HEADERS:
        if original := headers.pop(warc.RENAMED + name, None):
            headers[name] = original
    asked = b""
    if capture.request_offset is not None:
        asked = _read(capture.path, capture.request_offset, _LARGEST_REQUEST)[1]
    certificate = field(warc.CERTIFICATE_FIELD)
    return Reply(
        url=hop.url,
        status=capture.status,
        headers=headers,
        body=body,
        at=from_ms(capture.at_ms),
        cut=cut or bool(field("WARC-Truncated")),
        ip=field("WARC-IP-Address"),
        certificate=msgspec.json.decode(certificate, type=Certificate) if certificate else None,
        request_body=asked,
    )
