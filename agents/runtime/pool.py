"""Sending work to other processes or machines, through any `concurrent.futures` executor."""

import contextlib
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    InvalidStateError,
    ProcessPoolExecutor,
)
from dataclasses import dataclass
from multiprocessing.context import SpawnContext, SpawnProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any, TypeVar

import cloudpickle

from sorry_env import SorryError
from sorry_env.internal import as_int

from . import signals

_MAX_WINDOWS_WORKERS = 61
_POLL_SECONDS = 2.0
_Value = TypeVar("_Value")


class _Worker(SpawnProcess):
    """On Windows no signal reaches another process, and `terminate` kills it. There it is asked to signal itself."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._asked_to_end, self._asking = multiprocessing.Pipe(duplex=False)

    def run(self) -> None:
        def signal_when_asked() -> None:
            with contextlib.suppress(EOFError, OSError):
                self._asked_to_end.recv_bytes()
                signal.raise_signal(signal.SIGTERM)

        threading.Thread(target=signal_when_asked, daemon=True).start()
        super().run()

    def terminate(self) -> None:
        if signals.ON_WINDOWS:
            self._asking.send_bytes(b"")
        else:
            super().terminate()


class Pool(ProcessPoolExecutor):
    """Workers on this machine. What plain pickles cannot carry, such as a notebook's classes, goes by cloudpickle."""

    def __init__(self, workers: int) -> None:
        signals.start_resource_tracker()
        self._started: list[SpawnProcess] = []
        context: Any = SpawnContext()  # A forked copy of torch's or a BLAS's threads can hang.
        context.Process = self._new_worker
        super().__init__(workers, context, _set_up_worker)

    def submit(self, function: Callable[..., _Value], /, *arguments: Any, **options: Any) -> Future[_Value]:
        # The worker unpacks it within the call, where a failure is that call's and does not break the pool.
        future = super().submit(_call_packed, _Packed(functools.partial(function, *arguments, **options), list))
        future.__class__ = _CancellableFuture
        return future

    def terminate(self) -> None:
        """Send SIGTERM to the workers, on which a training run saves."""
        for worker in self._started:
            if worker.pid is not None:
                worker.terminate()

    def _new_worker(self, **options: Any) -> SpawnProcess:
        self._started.append(_Worker(**options))
        return self._started[-1]


def pack(thing: object) -> list[bytes]:
    """The pickles that `_unpack` tries in turn.

    What a script defines goes by its name first, for a worker imports the script and then has globals of its own, such
    as a random generator or a loaded model. By value, which a notebook's classes need, each task gets a copy of ours.
    """
    try:
        by_name = bytes(ForkingPickler.dumps(thing))  # It also hands over pipes and shared memory.
    except (pickle.PicklingError, AttributeError):
        return [cloudpickle.dumps(thing)]
    if b"__main__" in by_name:
        with contextlib.suppress(Exception):  # A global may be unable to travel, and the name may well serve.
            return [by_name, cloudpickle.dumps(thing)]
    return [by_name]


def _unpack(pickles: list[bytes]) -> Any:
    for each in pickles[:-1]:
        with contextlib.suppress(AttributeError):  # This process has no such name.
            return pickle.loads(each)
    return pickle.loads(pickles[-1])


@dataclass
class _Packed:
    """It is packed only when the pool sends it, and arrives as what `receive` makes of the pickles."""

    thing: object
    receive: Callable[[list[bytes]], object]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.receive, (pack(self.thing),)


def _call_packed(call: Any) -> Any:
    return _Packed(_unpack(call)(), _unpack)


def _set_up_worker() -> None:
    """Ctrl-C is the parent's business, and a worker must not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


class _CancellableFuture(Future[Any]):
    """When its workers are ended, a pool fails all futures, and Python 3.11 trips over those that were cancelled."""

    def set_exception(self, exception: BaseException | None) -> None:
        with contextlib.suppress(InvalidStateError):
            super().set_exception(exception)


@contextlib.contextmanager
def executor_for(workers: int = 1, scheduler: str | None = None) -> Iterator[Executor | None]:
    """A context manager that gives workers for `executor=`, and stops its own at the end.

    Local workers are spawned, so a script must use them under `if __name__ == "__main__":`. Classes and functions
    that a notebook defines can be sent to them; each task then gets a copy of the globals that they use.

    Args:
        workers: How many processes on this machine, from 1 to 1,024. Windows allows 61, so more are cut to that.
        scheduler: A Dask scheduler's address, such as "tcp://127.0.0.1:8786". Then `workers` is not used.

    Yields:
        The Dask cluster's executor, a pool of processes, or None for one worker, which means this process.

    Raises:
        SorryError: `workers` is out of range, Dask is not installed, the scheduler cannot be reached, or a worker or
            the scheduler is lost.
    """
    if not scheduler and as_int(workers, "workers", 1, 1024) == 1:
        yield None
        return
    with _cluster(scheduler) if scheduler else _pool(workers) as executor, explaining_losses():
        yield executor


@contextlib.contextmanager
def explaining_losses() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise SorryError(f"a worker failed, perhaps for lack of memory or by an agent's exit: {error}") from error
    except CancelledError as error:
        raise SorryError("the work was cancelled: the scheduler was lost or shut down") from error


@contextlib.contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    if sys.platform == "win32" and workers > _MAX_WINDOWS_WORKERS:
        warnings.warn(f"Windows allows {_MAX_WINDOWS_WORKERS} workers, not {workers}", stacklevel=1)
        workers = _MAX_WINDOWS_WORKERS
    with Pool(workers) as pool:
        try:
            yield pool
        except BaseException:
            pool.terminate()  # Their work may take minutes, and nobody waits for it now.
            raise


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise SorryError('a scheduler needs Dask: run pip install "sorry-env[dask]"') from None
    try:
        client = distributed.Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise SorryError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    done = threading.Event()

    def look_for_workers(had_some: bool) -> bool:
        has_some = bool(client.nthreads())
        if had_some and not has_some:
            warnings.warn(f"the scheduler has no worker; waiting for one: dask worker {address}", stacklevel=1)
        return has_some

    def watch(had_some: bool) -> None:
        with contextlib.suppress(Exception):  # A lost scheduler is reported by the work itself.
            while not done.wait(_POLL_SECONDS):
                had_some = look_for_workers(had_some)

    with client:
        threading.Thread(target=watch, args=[look_for_workers(True)], daemon=True).start()
        try:
            yield client.get_executor(pure=False)
        finally:
            done.set()


def usable_cores() -> int:
    """Those that this process may run on, which in a container or a cluster's job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
