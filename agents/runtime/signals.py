"""Ctrl-C, and SIGTERM as Slurm and Docker send it, so that neither loses work."""

import contextlib
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class Terminated(SystemExit):
    """SIGTERM came, and what could be saved is saved. Like Ctrl-C, it passes any `except Exception`."""

    def __init__(self, code: int = 128 + signal.SIGTERM) -> None:
        super().__init__(code)


class _Unwinding(KeyboardInterrupt):
    """SIGTERM on its way out. A SystemExit inside an agent would be taken for that agent's failure."""


@contextlib.contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Inside, SIGTERM acts as Ctrl-C does, and leaves as `Terminated`. A handler that is there already stays."""

    def stop(*_: object) -> None:
        if not isinstance(sys.exception(), _Unwinding):  # A second one must not cut the saving short.
            raise _Unwinding

    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    try:
        with _handled(signal.SIGTERM, stop):
            yield
    except _Unwinding:
        raise Terminated from None


@contextlib.contextmanager
def deferred_signals(always_stop: bool = False) -> Iterator[list[int]]:
    """Signals are only noted, in the list that is given, and act when the block ends. A second Ctrl-C acts at once.

    A program's own handler may let the work go on. With `always_stop`, only its handler of SIGTERM is called, and the
    signal is raised all the same.
    """
    came: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in came:
            raise KeyboardInterrupt
        came.append(number)

    with _handled(signal.SIGINT, note), _handled(signal.SIGTERM, note):
        yield came
    if signal.SIGTERM in came:
        if has_handler := callable(signal.getsignal(signal.SIGTERM)):
            signal.raise_signal(signal.SIGTERM)  # The handler may requeue the job.
        if always_stop or not has_handler:
            raise Terminated
    if signal.SIGINT in came:
        if always_stop:
            raise KeyboardInterrupt
        signal.raise_signal(signal.SIGINT)


@contextlib.contextmanager
def ending_worker_if_terminated() -> Iterator[None]:
    """A pool would take `Terminated` for one task's error, and hand the worker the next."""
    try:
        yield
    except Terminated:
        if multiprocessing.parent_process():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        raise


@contextlib.contextmanager
def _handled(number: int, handler: Callable[[int, Any], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) in (signal.SIG_IGN, None):
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def interruptibly(function: Callable[..., _Value], *arguments: Any) -> _Value:
    """Python handles Ctrl-C only between compiled calls, so a long one runs in a thread, which is then left to end."""
    future: Future[_Value] = Future()

    def call() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    while not wait([future], timeout=0.2).done:
        pass
    return future.result()
