"""Processes that think and compile for the server.

numba compiles under one lock and mostly holds the GIL, so in a thread one table's work would stall every other.
"""

import contextlib
import functools
import multiprocessing
import pickle
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from sorry_env import SorryError

MAX_WORKERS = 8
_PATIENCE = 0.3  # seconds to wait for a busy worker, before another is started
_Thing = TypeVar("_Thing")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.line, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()


_idle = queue.LifoQueue[_Worker]()  # The one last used has most code loaded.
_started: set[_Worker] = set()
_starting = threading.Lock()


def run(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Call the function in a worker that has nothing else to do."""
    job, worker = pickle.dumps((function, arguments)), _take()
    try:
        worker.line.send_bytes(job)
        failed, result = worker.line.recv()
    except (EOFError, OSError):
        _started.discard(worker)
        raise SorryError("the process that thinks for the computers has stopped; try again") from None
    _idle.put(worker)
    if failed:
        raise SorryError(result)
    return result


def _take() -> _Worker:
    while True:
        with contextlib.suppress(queue.Empty):
            return _idle.get(timeout=_PATIENCE if _started else 0)
        with _starting:
            if len(_started) < MAX_WORKERS:
                _started.add(worker := _Worker())
                return worker


def _serve(line: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    with contextlib.suppress(EOFError, OSError):
        while True:
            line.send(_outcome(line.recv_bytes()))


def _outcome(job: bytes) -> tuple[bool, object]:
    try:
        function, arguments = pickle.loads(job)
        return False, function(*arguments)
    except SorryError as error:
        return True, str(error)
    except Exception as error:
        traceback.print_exc()
        return True, f"the server failed ({type(error).__name__}); its terminal tells more"


class Remote(Generic[_Thing]):
    """An object that the workers use. Each unpickles it once, and keeps it while it is in use."""

    def __init__(self, thing: _Thing) -> None:
        self._pickled = pickle.dumps(thing)

    def call(
        self,
        function: Callable[Concatenate[_Thing, _Arguments], _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """`function(thing, ...)`, in a worker."""
        return run(_call, self._pickled, function, arguments, keywords)


_unpickled = functools.lru_cache(16)(pickle.loads)


def _call(pickled: bytes, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function(_unpickled(pickled), *arguments, **keywords)
