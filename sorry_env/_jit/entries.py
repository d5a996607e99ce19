"""The files of the cache of compiled code. Whatever happens to them only costs time."""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from .._util.files import cache_folder, write_atomically
from .internals import internal

_DIGEST_SIZE = hashlib.sha256().digest_size
_LOCK_TIMEOUT = 120  # seconds to wait for another process, which may have been suspended
_KEPT_DAYS, _KEPT_FOLDERS = 30, 40


class Entry:
    """One function's code, in the folder for the hash of its sources."""

    def __init__(self, sources: str, name: str) -> None:
        self._path = cache_folder() / "compiled" / sources / name

    def exists(self) -> bool:
        return os.path.isfile(self._path)

    def read(self) -> Any:
        """None if it is missing or damaged."""
        with contextlib.suppress(OSError):
            content = self._path.read_bytes()
            _note_use(self._path.parent)
            if hashlib.sha256(content[_DIGEST_SIZE:]).digest() == content[:_DIGEST_SIZE]:
                return pickle.loads(content[_DIGEST_SIZE:])
        return None

    def write(self, value: object) -> None:
        payload = internal("serialize.dumps")(value)
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, hashlib.sha256(payload).digest() + payload, durable=False)
            _clear_old_folders(self._path.parent.parent)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Callers are locked before their callees, so no two processes wait for each other."""
        path = self._path.parent / "locks" / self._path.name
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):  # A timeout is an OSError too.
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(path).acquire(timeout=_LOCK_TIMEOUT, poll_interval=0.02))
            yield


@functools.cache
def _note_use(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder)


@functools.cache
def _clear_old_folders(compiled: Path) -> None:
    """Each release, edit and version of numba leaves one."""
    by_last_use = sorted(((folder.stat().st_mtime, folder) for folder in compiled.iterdir()), reverse=True)
    for rank, (used, folder) in enumerate(by_last_use):
        idle_days = (time.time() - used) / 86_400
        if idle_days > _KEPT_DAYS or (rank >= _KEPT_FOLDERS and idle_days > 1):
            shutil.rmtree(folder, ignore_errors=True)
