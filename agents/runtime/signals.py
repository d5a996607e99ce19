"""Ctrl-C, and the signals with which Slurm, Docker or a closed terminal end a job, so that none loses work."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import Any, TypeVar

_Value = TypeVar("_Value")


ON_WINDOWS = sys.platform == "win32"
# Windows has only the first.
_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]
WAKING_SECONDS = 0.2
_SIGNALLED = 128  # A shell reports this plus the number of the signal that ended a process.


class Terminated(SystemExit):
    """A signal asked the job to end, and what could be saved is saved. Like Ctrl-C, it passes `except Exception`."""

    code: int

    def __init__(self, code: int = _SIGNALLED + signal.SIGTERM) -> None:
        super().__init__(code)


class _Unwinding(KeyboardInterrupt):
    """Such a signal on its way out. A SystemExit inside an agent would be taken for that agent's failure."""


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Inside, the ending signals act as Ctrl-C does, and leave as `Terminated`. A program's own handler stays."""
    came: list[int] = []

    def stop(number: int, _: object) -> None:
        if not isinstance(sys.exception(), _Unwinding):  # A second one must not cut the saving short.
            came.append(number)
            raise _Unwinding

    try:
        with _handled([number for number in _ENDING if signal.getsignal(number) == signal.SIG_DFL], stop):
            yield
    except _Unwinding:
        if not came:  # It belongs to an outer block.
            raise
        raise Terminated(_SIGNALLED + came[0]) from None


class Deferred(list[int]):
    """The signals that have come, and have not acted yet."""

    def __init__(self) -> None:
        self._handlers = {number: signal.getsignal(number) for number in _ENDING if number != signal.SIGTERM}

    def hand_over(self) -> None:
        """Call the program's own handlers of the signals that need not mean the end. One may only print a status."""
        for number in dict.fromkeys(self):
            if callable(handler := self._handlers.get(number)):
                self[:] = [other for other in self if other != number]
                handler(number, None)


@contextlib.contextmanager
def deferred_signals(always_stop: bool = False) -> Iterator[Deferred]:
    """Signals are only noted, in the list that is given, and act when the block ends. A second Ctrl-C acts at once.

    A program's own handler may let the work go on. With `always_stop`, Ctrl-C and SIGTERM are raised all the same, and
    the handler of Ctrl-C is not called.
    """
    came = Deferred()

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in came:
            raise KeyboardInterrupt
        came.append(number)

    with _handled([signal.SIGINT, *_ENDING], note):
        yield came
    came.hand_over()
    for number in (number for number in dict.fromkeys(came) if number != signal.SIGINT):
        if has_handler := callable(signal.getsignal(number)):
            signal.raise_signal(number)  # The handler may requeue the job.
        if always_stop or not has_handler:
            raise Terminated(_SIGNALLED + number)
    if signal.SIGINT in came:
        if always_stop:
            raise KeyboardInterrupt
        signal.raise_signal(signal.SIGINT)


def start_resource_tracker() -> None:
    """A cluster signals all of a job's processes. This one of multiprocessing's would die, and leave tracebacks."""
    if sys.platform != "win32":
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)  # It inherits the mask.
        try:
            resource_tracker.ensure_running()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def ending_worker_if_terminated() -> Iterator[None]:
    """A pool would take `Terminated` for one task's error, and hand the worker the next."""
    try:
        yield
    except Terminated as stop:
        if multiprocessing.parent_process():
            signal.signal(stop.code - _SIGNALLED, signal.SIG_DFL)
            signal.raise_signal(stop.code - _SIGNALLED)
        raise


@contextlib.contextmanager
def _handled(numbers: list[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under nohup, stays so."""
    with contextlib.ExitStack() as restoring:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                restoring.callback(signal.signal, number, signal.signal(number, handler))
        yield


def result_of(future: Future[_Value]) -> _Value:
    """Ctrl-C does not end a wait on Windows, so this one keeps waking."""
    while True:
        with contextlib.suppress(TimeoutError):
            future.exception(WAKING_SECONDS)
            break
    return future.result()


_Call = tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]
_idle_helpers: dict[int, SimpleQueue[_Call]] = {}  # by process, since a fork has no threads


def interruptibly(function: Callable[..., _Value], *arguments: Any) -> _Value:
    """Python handles Ctrl-C only between compiled calls, so a long one runs in a thread, which is then left to end."""
    if threading.current_thread() is not threading.main_thread():  # No signal comes here.
        return function(*arguments)
    if not (calls := _idle_helpers.pop(os.getpid(), None)):
        threading.Thread(target=_help, args=[calls := SimpleQueue[_Call]()], daemon=True).start()
    future: Future[_Value] = Future()
    calls.put((future, function, arguments))
    try:
        return result_of(future)
    finally:
        if future.done():
            _idle_helpers[os.getpid()] = calls


def _help(calls: SimpleQueue[_Call]) -> None:
    def carry_out(future: Future[Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    while True:
        carry_out(*calls.get())
