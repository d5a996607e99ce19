"""The hidden files that stand in for others while those are written. A killed writer's are cleared by a later one."""

import contextlib
import functools
import os
import re
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

if sys.platform != "win32":
    import fcntl

SUFFIX = ".draft"
_NAME = re.compile(r"\.(.+)\.[0-9a-f]{8}\.draft", re.DOTALL)
_KEPT_LETTERS = 50  # of the target's name
_DAY = 86_400


@contextlib.contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A new name beside the target. The file is removed at the end if it is still there."""
    stem = target.name[:_KEPT_LETTERS]
    for old, own_stem in _drafts_in(target.parent, int(time.monotonic())):
        with contextlib.suppress(OSError):
            _clear_if_abandoned(old, same_target=own_stem == stem)
    draft = target.with_name(f".{stem}.{secrets.token_hex(4)}{SUFFIX}")
    try:
        yield draft
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def hold(file: IO[Any]) -> None:
    """Show that a draft is being written, for as long as it is open."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # This disk may have no locks.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@functools.lru_cache(16)
def _drafts_in(folder: Path, second: int) -> list[tuple[Path, str]]:
    """Each with its target's name. A folder that gets thousands of files is listed only once a second."""
    try:
        return [(folder / found[0], found[1]) for found in map(_NAME.fullmatch, os.listdir(folder)) if found]
    except OSError:
        return []


def _clear_if_abandoned(draft: Path, same_target: bool) -> None:
    """Raises OSError if its writer still holds it.

    Locks may not reach across a cluster's machines, so another file's draft is left for a day.
    """
    old = time.time() - draft.lstat().st_mtime > _DAY
    if not (old or same_target):
        return
    if sys.platform != "win32" and draft.is_file():  # Windows itself refuses to remove an open file.
        with draft.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except OSError as error:
                if isinstance(error, BlockingIOError) or not old:
                    raise
    draft.unlink()
