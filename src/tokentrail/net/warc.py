"""Writes WARC 1.1 records, and appends them so that no crash or second process can tear a file."""

import base64
import fcntl
import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from pathlib import Path

import msgspec
from isal import igzip

from tokentrail.model.errors import ReadError
from tokentrail.model.times import utc
from tokentrail.net.address_guard import host_of, origin_of, web_url
from tokentrail.net.messages import Certificate, Reply, reply_headers

SUFFIXES = (".warc", ".warc.gz")
CERTIFICATE_FIELD = "Tokentrail-Certificate"
DIGEST_FIELD = "WARC-Payload-Digest"
FAILURE_FIELD = "Tokentrail-Failure"
WIRE_HEADERS = frozenset({"content-encoding", "transfer-encoding", "content-length"})
"""They describe the body as it travelled, and we keep it decoded."""
RENAMED = "x-archive-orig-"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_COMPRESSION = 2
"""ISA-L's level 2 takes a fifth of the time of zlib's level 3, for 3% more bytes."""


def append_capture(
    path: Path | str,
    url: str,
    body: bytes | str,
    *,
    at: datetime,
    status: int = 200,
    headers: dict[str, str] | None = None,
    request_body: bytes = b"",
    ip: str | None = None,
    certificate: Certificate | None = None,
) -> None:
    """Adds a reply that was never fetched to a `.warc` or `.warc.gz` file, for a replay to find."""
    reply = Reply(
        url=web_url(url),
        status=status,
        headers=reply_headers((headers or {}).items()),
        body=body.encode() if isinstance(body, str) else body,
        at=at,
        ip=ip,
        certificate=certificate,
    )
    append(Path(path), records(reply.url, request_body, reply, at))


def records(
    url: str,
    request_body: bytes,
    outcome: Reply | ReadError,
    failed_at: datetime,
    more: dict[str, str] | None = None,
) -> list[bytes]:
    """The request's headers are never written, so neither is a key."""
    at = outcome.at if isinstance(outcome, Reply) else failed_at
    shared = {"WARC-Target-URI": url, "WARC-Date": utc(at).isoformat(timespec="milliseconds")[:-6] + "Z"}
    shared |= more or {}
    written = []
    if request_body:
        request_id = _new_id()
        line = f"POST {url[len(origin_of(url)) :]} HTTP/1.1"
        head = _block(line, {"Host": host_of(url), "Content-Length": str(len(request_body))})
        fields = {"WARC-Record-ID": request_id, "Content-Type": "application/http; msgtype=request"}
        written.append(_record("request", shared | fields, head, request_body))
        shared["WARC-Concurrent-To"] = request_id
    shared["WARC-Record-ID"] = _new_id()
    if isinstance(outcome, Reply):
        return [*written, _response(outcome, shared)]
    fields = {"Content-Type": "text/plain; charset=utf-8", FAILURE_FIELD: type(outcome).__name__}
    return [*written, _record("metadata", shared | fields, str(outcome).encode(errors="replace"))]


def payload_digest(body: bytes) -> str:
    return "sha256:" + base64.b32encode(hashlib.sha256(body).digest()).decode()


def append(path: Path, new_records: list[bytes]) -> None:
    with appending(path) as add:
        for record in new_records:
            add(record)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[bytes], tuple[int, int]]]:
    """Gives a function that adds a record, and returns where the record starts and ends.

    A note beside the file holds its length until the block ends; the next writer cuts back to it.
    """
    is_compressed, end = path.suffix == ".gz", 0

    def add(record: bytes) -> tuple[int, int]:
        nonlocal end
        start = end
        end += file.write(igzip.compress(record, _COMPRESSION, mtime=0) if is_compressed else record)
        return start, end

    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        end = file.truncate(whole_length(path))
        _length_file(path).write_text(str(end))
        yield add
        file.flush()
        _length_file(path).unlink()


def whole_length(path: Path) -> int:
    """The file's length, less what a writer has not finished."""
    size = os.path.getsize(path)
    try:
        return min(int(_length_file(path).read_text()), size)
    except (FileNotFoundError, ValueError):
        return size


def _length_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.writing")


def _response(reply: Reply, fields: dict[str, str]) -> bytes:
    fields["Content-Type"] = "application/http; msgtype=response"
    fields[DIGEST_FIELD] = fields.get(DIGEST_FIELD) or payload_digest(reply.body)
    if reply.ip:
        fields["WARC-IP-Address"] = reply.ip
    if reply.cut:
        fields["WARC-Truncated"] = "length"
    if reply.certificate:
        fields[CERTIFICATE_FIELD] = msgspec.json.encode(reply.certificate).decode()
    headers = {(RENAMED + name if name in WIRE_HEADERS else name): v for name, v in reply.headers.items()}
    headers["content-length"] = str(len(reply.body))
    line = f"HTTP/1.1 {reply.status} {_PHRASES.get(reply.status, 'Unknown')}"
    return _record("response", fields, _block(line, headers), reply.body)


def _record(kind: str, fields: dict[str, str], *content: bytes) -> bytes:
    head = _block("WARC/1.1", {"WARC-Type": kind, **fields, "Content-Length": str(sum(map(len, content)))})
    return b"".join((head, *content, b"\r\n\r\n"))


def _block(first_line: str, fields: dict[str, str]) -> bytes:
    lines = (f"{name}: {value}".replace("\r", " ").replace("\n", " ") for name, value in fields.items())
    return "\r\n".join((first_line, *lines, "", "")).encode(errors="replace")


def _new_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"
