"""Processes that think and compile for the server.

numba compiles under one lock and mostly holds the GIL, so in a thread one table's work would stall every other.
"""

import contextlib
import functools
import pickle
import queue
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any, Generic, TypeVar

from sorry_env import Rules, SorryError
from sorry_env.internal import spec_of

from .. import warm_up
from ..runtime.pool import Pool

MAX_WORKERS = 8
_PATIENCE = 0.3  # seconds to wait for a busy worker, before another is started
_Thing = TypeVar("_Thing")
_Result = TypeVar("_Result")


# Each is a pool of one, so that a crash fails only the call that caused it.
_idle = queue.LifoQueue[Pool]()  # The one last used has most code loaded.
_started: set[Pool] = set()
_starting = threading.Lock()


def run(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Call the function in a worker that has nothing else to do."""
    worker = _take()
    try:
        return worker.submit(function, *arguments).result()
    except BrokenExecutor:
        _started.discard(worker)
        raise SorryError("the process that thinks for the computers has stopped; try again") from None
    except SorryError:
        raise
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        raise SorryError(f"the server failed ({type(error).__name__}); its terminal tells more") from None
    finally:
        _idle.put(worker)


def terminate() -> None:
    """For the end of the program, which would otherwise wait for their work."""
    while _started:
        _started.pop().terminate()


def _take() -> Pool:
    while True:
        with contextlib.suppress(queue.Empty):
            while (worker := _idle.get(timeout=_PATIENCE if _started else 0)) not in _started:
                pass  # It has been ended.
            return worker
        with _starting:
            if len(_started) < MAX_WORKERS:
                _started.add(worker := Pool(1))
                return worker


class SharedObject(Generic[_Thing]):
    """An object that the workers use. Each unpickles it once, and keeps it while it is in use."""

    def __init__(self, thing: _Thing) -> None:
        self._pickled = pickle.dumps(thing)

    def call(self, function: Callable[[_Thing], _Result]) -> _Result:
        """`function(thing)`, in a worker."""
        return run(_call, self._pickled, function)


_unpickled = functools.lru_cache(16)(pickle.loads)


def _call(pickled: bytes, function: Callable[[Any], _Result]) -> _Result:
    return function(_unpickled(pickled))


_preparing = defaultdict[bool, threading.Lock](threading.Lock)
_prepared: set[bool] = set()


def prepare(rules: Rules) -> None:
    """Load all that a table calls, so that none waits for the compiler in mid-game.

    A worker compiles, into the cache on disk. This process has then only to read it.
    """
    has_board = spec_of(rules).has_board
    with _preparing[has_board]:
        if has_board not in _prepared:
            run(warm_up.use_positions, has_board)
            warm_up.use_positions(has_board)
            _prepared.add(has_board)
