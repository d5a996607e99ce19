"""Sharing rows out among threads. Compiled code releases the GIL, so they run at once."""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Concatenate, ParamSpec, TypeVar

from ..errors import SorryError
from .inputs import as_int

MAX_THREADS = 256
MIN_QUICK_ROWS = 512  # for a thread, where a row is a single step

_Result = TypeVar("_Result")
_Owner = TypeVar("_Owner")
_Arguments = ParamSpec("_Arguments")


def as_threads(threads: object) -> int:
    return as_int(threads, "threads", 1, MAX_THREADS)


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process has its own. They start when needed."""
    return ThreadPoolExecutor(MAX_THREADS, "sorry-env")


def in_parts(work: Callable[[slice], _Result], size: int, threads: int, min_rows: int = 64) -> list[_Result]:
    """Call `work` on consecutive slices of `size` rows, one for each thread, and list the results in order.

    Waking a thread takes about 50 microseconds, so no slice has fewer than `min_rows`.
    """
    count = max(min(threads, size // min_rows), 1)
    if count == 1:
        return [work(slice(0, size))]
    first, *rest = (slice(size * part // count, size * (part + 1) // count) for part in range(count))
    others = [_pool(os.getpid()).submit(work, rows) for rows in rest]
    try:
        own = work(first)
    finally:
        wait(others)  # They write to the caller's arrays.
    return [own, *(other.result() for other in others)]


_users: dict[int, int] = {}  # by an object's id: the thread that is changing it


def one_at_a_time(
    method: Callable[Concatenate[_Owner, _Arguments], _Result],
) -> Callable[Concatenate[_Owner, _Arguments], _Result]:
    """For methods that change games: two threads in one record would break its rules, or never end."""

    @functools.wraps(method)
    def guarded(owner: _Owner, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        thread = threading.get_ident()
        nested = _users.get(id(owner)) == thread
        if _users.setdefault(id(owner), thread) != thread:
            raise SorryError("another thread is stepping these games; give each thread its own, or pass threads=")
        try:
            return method(owner, *arguments, **options)
        finally:
            if not nested:
                del _users[id(owner)]

    return guarded
