"""Telling the user that a wait is for the compiler."""

import contextlib
import functools
import gc
import itertools
import sys
from collections.abc import Iterator

_counter = itertools.count(1)
_under_way: list[str] = []


@functools.cache
def _announce() -> None:
    print("sorry-env: compiling; later runs reuse the result", file=sys.stderr)


def _show(line: str) -> None:
    """Only on a terminal that no progress bar has taken over."""
    if sys.__stderr__ and sys.__stderr__.isatty() and sys.stderr is sys.__stderr__:
        print(f"\r{line[:60]:<60}\r", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def compiling(name: str) -> Iterator[None]:
    """Put around the compiling of one function. The garbage collector rests meanwhile: it would take a sixth."""
    _announce()
    _show(f"  function {next(_counter)}: {name}")
    collecting = gc.isenabled()
    gc.disable()
    _under_way.append(name)
    try:
        yield
    finally:
        _under_way.pop()
        if collecting:
            _resume_collecting()
        if not _under_way:
            _show("")


def _resume_collecting() -> None:
    if not gc.get_freeze_count():  # This counts all objects as old, which spares a sweep over the compiler's.
        gc.freeze()
        gc.unfreeze()
    gc.enable()
