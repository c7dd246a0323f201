"""Locks for one machine: a byte of an empty file beside the store, for each name.

The kernel frees them the moment that a process dies, so they need no renewal and no disk writes.
"""

import errno
import fcntl
import os
import threading
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from tokentrail.coordination.locks import Locks
from tokentrail.model.errors import StoreError


@dataclass
class _LockFile:
    descriptor: int
    users: int = 0
    held: dict[str, int] = field(default_factory=dict)
    """Each name's byte."""


# POSIX locks belong to the process, and closing any descriptor of the file drops them all. So every
# FileLocks of a process shares one descriptor, and one record of what is held.
_files: dict[Path, _LockFile] = {}
_guard = threading.Lock()


class FileLocks(Locks):
    def __init__(self, store_path: Path) -> None:
        super().__init__()
        self._path = store_path.with_name(store_path.name + "-locks")
        with _guard:
            if self._path not in _files:
                try:
                    _files[self._path] = _LockFile(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666))
                except OSError as fault:
                    raise StoreError(
                        f"cannot write beside the store at {store_path}: {fault.strerror}"
                    ) from None
            self._file = _files[self._path]
            self._file.users += 1

    async def take(self, name: str) -> bool:
        with _guard:
            if name in self._file.held:
                return False
            offset = _offset(name)
            try:
                fcntl.lockf(self._file.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
            except OSError as fault:
                if fault.errno in (errno.EACCES, errno.EAGAIN):
                    return False
                raise StoreError(f"cannot lock {self._path}: {fault.strerror}") from None
            self._file.held[name] = offset
            return True

    async def give_back(self, name: str) -> None:
        with _guard:
            if (offset := self._file.held.pop(name, None)) is not None:
                fcntl.lockf(self._file.descriptor, fcntl.LOCK_UN, 1, offset)

    async def close(self) -> None:
        with _guard:
            self._file.users -= 1
            if not self._file.users:
                os.close(_files.pop(self._path).descriptor)


def _offset(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=7).digest())
