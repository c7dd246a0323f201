"""Backs the file up and shrinks it, while other processes go on writing."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw

from tokentrail.model.errors import StoreError
from tokentrail.store.sqlite.connection import connect, in_thread, switch_to_wal

_PAGES_AT_ONCE = 256
_CHECKPOINT_WAIT_MS = 2000


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A place to write a file, which takes the final name once it is complete and on disk."""
    try:
        for left in path.parent.glob("tokentrail-backup.*.partial"):
            with suppress(OSError), _locked(left):  # Its backup was killed, or the lock would be held.
                shutil.rmtree(left)
        with (
            TemporaryDirectory(".partial", "tokentrail-backup.", path.parent) as folder,
            _locked(Path(folder)),
        ):
            yield (partial := Path(folder) / path.name)
            _refuse_if_in_use(path)
            replace_durably(partial, path)
    except (apsw.Error, OSError) as fault:
        raise StoreError(f"cannot write the backup {path}: {fault}") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / ".lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _refuse_if_in_use(path: Path) -> None:
    """A read-only program or a killed one leaves the log behind. SQLite removes it as the last user leaves."""
    log = path.with_name(f"{path.name}-wal")
    if log.exists():
        with suppress(apsw.Error), closing(connect(path)) as connection:
            connection.pragma("user_version")
    if log.exists():
        if not path.exists():
            raise StoreError(f"{log} is the log of a store that was moved or deleted: choose another name")
        raise StoreError(f"{path} is a store that is in use, and was left as it is")


def replace_durably(new: Path, path: Path) -> None:
    _flush(new)
    new.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


async def backup(source: Path, path: Path) -> None:
    """VACUUM INTO reads one snapshot. SQLite's backup API would start again at each write of another process."""
    with written_whole(path) as partial:
        with closing(connect(source)) as connection:
            await in_thread(connection, "VACUUM INTO ?", [str(partial)])
        with closing(connect(partial)) as copy:
            switch_to_wal(copy)


async def reclaim(path: Path) -> None:
    """Moves a few pages at a time from the file's end into free ones, so the log stays small."""
    try:
        with closing(connect(path)) as connection:
            for _ in range(0, connection.pragma("freelist_count"), _PAGES_AT_ONCE):
                await in_thread(connection, f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                await in_thread(connection, "PRAGMA wal_checkpoint(PASSIVE)")
                await asyncio.sleep(0.003)  # Lets a waiting writer in.
            connection.set_busy_timeout(_CHECKPOINT_WAIT_MS)
            await in_thread(connection, "PRAGMA wal_checkpoint(TRUNCATE)")
    except apsw.Error as fault:
        raise StoreError(f"cannot shrink the store at {path}: {fault}") from None
