"""Evidence: first and changed copies of token sites, and the first reply for each post and profile.

The WARC files are the truth. `index.sqlite` only says where each capture lies, and is rebuilt if it is lost.
Every method blocks, so call it on a thread.
"""

import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from tokentrail.disk import disk_space
from tokentrail.model.domains import owner_domain
from tokentrail.model.errors import StoreError
from tokentrail.model.page_url import normalise_url
from tokentrail.model.times import from_ms, to_ms
from tokentrail.net import warc
from tokentrail.net.address_guard import host_of
from tokentrail.net.messages import Reply
from tokentrail.settings import Settings

_log = logging.getLogger(__name__)
_STORES_FILE = "stores.txt"
_SUBJECTS_FIELD = "Tokentrail-Subjects"
_SITE_SHARE = 0.01
_WRITER_INDEXING_SECONDS = 1
"""Files that the index has not seen are taken in a little at each write, so that recording never waits."""
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, indexed INTEGER);
CREATE TABLE IF NOT EXISTS captures (
    id INTEGER PRIMARY KEY, file TEXT REFERENCES files ON DELETE CASCADE, start INTEGER, length INTEGER,
    at INTEGER, url INTEGER, state INTEGER, site INTEGER, platform TEXT, removed INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS by_url ON captures (url);
CREATE INDEX IF NOT EXISTS by_site ON captures (site, length) WHERE site IS NOT NULL;
CREATE INDEX IF NOT EXISTS to_remove ON captures (file) WHERE removed;
CREATE TABLE IF NOT EXISTS keys (
    key INTEGER, capture INTEGER REFERENCES captures ON DELETE CASCADE, is_target INTEGER,
    PRIMARY KEY (key, capture)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_capture ON keys (capture);
"""
_WITH_KEYS = "SELECT capture FROM keys WHERE key IN (SELECT value FROM json_each(?))"


class Subjects(msgspec.Struct, omit_defaults=True):
    """What a reply was read for. It is written into the reply's WARC record."""

    platform: str = "web"
    site: str | None = None
    """For a site's page or script, the site's domain."""
    targets: list[str] = []
    objects: list[str] = []


@dataclass(frozen=True)
class Capture:
    url: str
    at: datetime
    status: int
    headers: dict[str, str]
    body: bytes = field(repr=False)
    """A stranger's bytes: never serve them as HTML."""
    record: bytes = field(repr=False)
    """The whole WARC record as one gzip member. Such members, joined, are a `.warc.gz` file."""


class EvidenceArchive:
    def __init__(self, folder: Path | str, most_bytes: int, db: str = "") -> None:
        self.place = Path(folder).expanduser()
        self.most_bytes = most_bytes
        without_secrets = db.partition("://")[2].partition("?")[0].rpartition("@")[2]
        self._store = f"mongodb://{without_secrets}" if "://" in db else Path(db).name
        self._warned_of: list[str] = []

    @classmethod
    def of(cls, settings: Settings) -> "EvidenceArchive":
        """Beside a SQLite store, and in the working folder for MongoDB."""
        parent = Path() if "://" in settings.db else Path(settings.db).expanduser().parent
        return cls(parent / "tokentrail-archive", settings.site_archive_bytes, settings.db)

    def size(self, day: datetime | None = None) -> int:
        return sum(size for name, size in self._sizes().items() if not day or f"{day:%Y-%m-%d}" in name)

    def daily_growth(self, now: datetime) -> int:
        return max(self.size(now), self.size(now - timedelta(days=1)))

    def find(self, *keys: str) -> list[Capture]:
        """The captures of any of these URLs, targets or object keys, oldest first."""
        if not self._sizes():
            return []
        wanted = _hashes([*keys, *filter(None, map(normalise_url, keys))])
        with self._index() as index:
            found = index.execute(
                f"SELECT file, start, length, at FROM captures WHERE NOT removed AND id IN ({_WITH_KEYS}) "
                "ORDER BY at, id",
                (wanted,),
            )
            return [self._load(*each) for each in found]

    def write(self, replies: list[tuple[Reply, Subjects]]) -> None:
        """Raises StoreError at the cap, or when the disk is nearly full. It never deletes a copy."""
        self.place.mkdir(parents=True, exist_ok=True)
        with self._index(_WRITER_INDEXING_SECONDS) as index, ExitStack() as open_files:
            under_cap, on_disk = self.most_bytes - self.size(), disk_space(self.place).usable
            room = min(under_cap, on_disk)
            written: list[tuple[int, str, int]] = []
            if self._store and self._store not in self._stores():
                with (self.place / _STORES_FILE).open("a", encoding="utf-8") as stores:
                    # An editor may have left the last line open.
                    stores.write(f"\n{self._store}\n" if stores.tell() else f"{self._store}\n")

            @cache
            def appender(name: str) -> Callable[[bytes], tuple[int, int]]:
                index.execute("INSERT OR IGNORE INTO files VALUES (?, 0)", (name,))
                return open_files.enter_context(warc.appending(self.place / name))

            for reply, subjects in replies:
                digest = warc.payload_digest(reply.body)
                state = _state(reply.status, reply.headers.get("location"), digest)
                if not self._is_wanted(index, reply, state, subjects):
                    continue
                about = {_SUBJECTS_FIELD: msgspec.json.encode(subjects).decode(), warc.DIGEST_FIELD: digest}
                [record] = warc.records(reply.url, b"", reply, reply.at, about)
                # Counted uncompressed, which can only overstate a reply.
                if len(record) + 100 > room:
                    room = -1
                    break
                name = f"{'sites' if subjects.site else 'posts'}-{reply.at.date()}.warc.gz"
                start, end = appender(name)(record)
                room -= end - start
                _add(index, name, start, end - start, reply.url, reply.at, state, subjects)
                written.append((end, name, start))
            index.executemany("UPDATE files SET indexed = ? WHERE name = ? AND indexed = ?", written)
        if room < 0 and on_disk < under_cap:
            raise StoreError("its disk is nearly full")
        if room < 0:
            raise StoreError("it has reached site_archive_bytes: raise that, prune, or move older files away")

    def forget_targets(self, targets: Collection[str]) -> int:
        """Marks the captures that served no other target, and counts them. `compact` removes their bytes."""
        others = "SELECT 1 FROM keys WHERE capture = id AND is_target"
        return self._forget(
            f"id IN ({_WITH_KEYS} AND is_target) AND NOT EXISTS "
            f"({others} AND key NOT IN (SELECT value FROM json_each(?1)))",
            [_hashes(targets)],
            then="DELETE FROM keys WHERE is_target AND key IN (SELECT value FROM json_each(?))",
        )

    def forget_objects(self, keys: Collection[str], *, dry_run: bool = False) -> int:
        return self._forget(f"id IN ({_WITH_KEYS})", [_hashes(keys)], dry_run=dry_run)

    def forget_platform(self, platform: str, before: datetime, *, dry_run: bool = False) -> int:
        return self._forget("platform = ? AND at < ?", [platform, to_ms(before)], dry_run=dry_run)

    def compact(self) -> None:
        """Rewrites each file without its marked captures. The smallest go first, to make room for the rest."""
        if not (sizes := self._sizes()):
            return
        with self._index() as index:
            marked = dict(index.execute("SELECT file, sum(length) FROM captures WHERE removed GROUP BY file"))
        for name in sorted(marked, key=lambda name: sizes.get(name, 0) - marked[name]):
            with self._index() as index:
                self._rewrite(index, name)

    def _is_wanted(self, index: sqlite3.Connection, reply: Reply, state: int, subjects: Subjects) -> bool:
        if not subjects.site:
            return any(_is_first_read(index, reply, target) for target in subjects.targets)
        last = index.execute(
            "SELECT id, state FROM captures WHERE url = ? AND NOT removed ORDER BY at DESC, id DESC",
            (_hash(reply.url),),
        ).fetchone()
        if last and last[1] == state:
            _add_keys(index, last[0], subjects.targets)
            return False
        used = index.execute("SELECT total(length) FROM captures WHERE site = ?", (_hash(subjects.site),))
        return bool(used.fetchone()[0] < self.most_bytes * _SITE_SHARE)

    def _forget(self, which: str, values: list[Any], *, then: str = "", dry_run: bool = False) -> int:
        if not self._sizes() or self._is_shared():
            return 0
        with self._index() as index:
            if dry_run:
                return int(
                    index.execute(f"SELECT count(*) FROM captures WHERE {which}", values).fetchone()[0]
                )
            count = index.execute(f"UPDATE captures SET removed = 1 WHERE {which}", values).rowcount
            if then:
                index.execute(then, values)
            return count

    def _stores(self) -> list[str]:
        path = self.place / _STORES_FILE
        return path.read_text("utf-8").splitlines() if path.exists() else []

    def _is_shared(self) -> bool:
        """A prune of a backup, or of a store beside another, must not take that other store's evidence."""
        listed = {name for name in self._stores() if name and name != self._store}
        others = sorted(name for name in listed if "://" in name or (self.place.parent / name).exists())
        if others and others != self._warned_of:
            self._warned_of = others
            _log.warning(
                "the archive is not pruned, because it also serves %s. To prune it, take them out of %s",
                ", ".join(others),
                self.place / _STORES_FILE,
            )
        return bool(others)

    def _rewrite(self, index: sqlite3.Connection, name: str) -> None:
        path, new = self.place / name, self.place / ".compacting"
        rows = index.execute(
            "SELECT id, start, length, removed FROM captures WHERE file = ? ORDER BY start", (name,)
        ).fetchall()
        if not rows:
            return
        cut, moved = 0, []
        try:
            with path.open("rb") as source, new.open("wb") as target:
                for id, start, length, removed in rows:
                    if removed:
                        _copy(source, target, start)
                        source.seek(start + length)
                        cut += length
                    else:
                        moved.append((start - cut, id))
                _copy(source, target, warc.whole_length(path))
                target.flush()
                os.fsync(target.fileno())
            if new.stat().st_size:
                new.replace(path)
            else:
                path.unlink()
        finally:
            new.unlink(missing_ok=True)
        index.execute("DELETE FROM captures WHERE file = ? AND removed", (name,))
        index.executemany("UPDATE captures SET start = ? WHERE id = ?", moved)
        index.execute("UPDATE files SET indexed = indexed - ? WHERE name = ?", (cut, name))

    def _load(self, name: str, start: int, length: int, at: int) -> Capture:
        with (self.place / name).open("rb") as file:
            member = os.pread(file.fileno(), length, start)
        record = next(_records(BytesIO(member)))
        return Capture(
            url=record.rec_headers["WARC-Target-URI"],
            at=from_ms(at),
            status=int(record.http_headers.get_statuscode()),
            headers=dict(record.http_headers.headers),
            body=record.raw_stream.read(),
            record=member,
        )

    def _sizes(self) -> dict[str, int]:
        sizes = {}
        for path in self.place.glob("*.warc.gz"):
            with suppress(FileNotFoundError):
                sizes[path.name] = path.stat().st_size
        return sizes

    @contextmanager
    def _index(self, seconds: float = float("inf")) -> Iterator[sqlite3.Connection]:
        """Up to date with the files, and locked: other processes wait, so the cap holds for all of them."""
        path = self.place / "index.sqlite"
        try:
            with closing(sqlite3.connect(path, timeout=120)) as index, index:
                index.executescript(_SCHEMA)
                index.execute("BEGIN IMMEDIATE")
                self._catch_up(index, time.monotonic() + seconds)
                yield index
        except (OSError, sqlite3.Error) as fault:
            if getattr(fault, "sqlite_errorname", None) in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                path.unlink()
            raise StoreError(f"cannot use the archive {self.place}: {fault}") from None

    def _catch_up(self, index: sqlite3.Connection, deadline: float) -> None:
        sizes, indexed = self._sizes(), dict(index.execute("SELECT name, indexed FROM files"))
        for name in [name for name, length in indexed.items() if sizes.get(name, -1) < length]:
            index.execute("DELETE FROM files WHERE name = ?", (name,))
            del indexed[name]
        for name in sorted(sizes, reverse=True):
            done = indexed.get(name, 0)
            if done < sizes[name] and time.monotonic() < deadline:
                done = _index_file(index, self.place / name, done, deadline)
                index.execute("UPDATE files SET indexed = ? WHERE name = ?", (done, name))


def _is_first_read(index: sqlite3.Connection, reply: Reply, target: str) -> bool:
    """One read may take several replies, which come within a minute and from different addresses."""
    earlier = index.execute(
        "SELECT 1 FROM keys JOIN captures ON id = capture "
        "WHERE key = ? AND is_target AND NOT removed AND (url = ? OR at < ?)",
        (_hash(target), _hash(reply.url), to_ms(reply.at - timedelta(minutes=1))),
    )
    return not earlier.fetchone()


def _index_file(index: sqlite3.Connection, path: Path, start: int, deadline: float) -> int:
    """Returns how far the file is indexed. What follows a damaged record stays in the file, unindexed."""
    from warcio.exceptions import ArchiveLoadFailed

    end = warc.whole_length(path)
    index.execute("INSERT OR IGNORE INTO files VALUES (?, 0)", (path.name,))
    known = {each for (each,) in index.execute("SELECT start FROM captures WHERE file = ?", (path.name,))}
    with path.open("rb") as file, suppress(ArchiveLoadFailed, EOFError, ValueError, zlib.error):
        file.seek(start)
        for record in (records := _records(file)):
            if record.rec_type != "response":
                continue
            fields, http = record.rec_headers, record.http_headers
            digest = warc.payload_digest(record.raw_stream.read())
            state = _state(int(http.get_statuscode()), http["location"], digest)
            offset, length = records.get_record_offset(), records.get_record_length()
            if offset + length > end:
                break
            url, at = fields["WARC-Target-URI"], datetime.fromisoformat(fields["WARC-Date"])
            subjects = msgspec.json.decode(fields[_SUBJECTS_FIELD] or "null", type=Subjects | None)
            if offset not in known:
                _add(index, path.name, offset, length, url, at, state, subjects or page_subjects(url))
            if time.monotonic() > deadline:
                return int(offset + length)
    return end


def page_subjects(url: str) -> Subjects:
    """For a page that was kept without its link, as 0.1.0 did: its address stands for its target."""
    return Subjects(site=owner_domain(host_of(url)), targets=[normalise_url(url) or url])


def _records(file: BinaryIO) -> Any:
    from warcio.archiveiterator import ArchiveIterator

    return ArchiveIterator(file)


def _add(
    index: sqlite3.Connection,
    name: str,
    start: int,
    length: int,
    url: str,
    at: datetime,
    state: int,
    about: Subjects,
) -> None:
    values = (
        name,
        start,
        length,
        to_ms(at),
        _hash(url),
        state,
        about.site and _hash(about.site),
        about.platform,
    )
    id = index.execute("INSERT INTO captures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)", values).lastrowid
    _add_keys(index, id, about.targets, [normalise_url(url) or url, *about.objects])


def _add_keys(
    index: sqlite3.Connection, capture: int | None, targets: list[str], others: Iterable[str] = ()
) -> None:
    keys = dict.fromkeys(others, False) | dict.fromkeys(targets, True)
    index.executemany(
        "INSERT OR IGNORE INTO keys VALUES (?, ?, ?)",
        [(_hash(key), capture, is_target) for key, is_target in keys.items()],
    )


def _copy(source: BinaryIO, target: BinaryIO, until: int) -> None:
    while chunk := source.read(max(min(until - source.tell(), 1 << 20), 0)):
        target.write(chunk)


def _state(status: int, location: str | None, digest: str) -> int:
    return _hash(f"{status} {location} {digest}")


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(errors="replace"), digest_size=8).digest(), signed=True)


def _hashes(keys: Iterable[str]) -> str:
    return msgspec.json.encode([_hash(key) for key in keys]).decode()
