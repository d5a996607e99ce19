"""Ctrl-C, and SIGTERM as Slurm and Docker send it."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class Terminated(SystemExit):
    """SIGTERM came, and the run is saved. Like Ctrl-C, it passes any `except Exception`."""

    def __init__(self, code: int = 128 + signal.SIGTERM) -> None:
        super().__init__(code)


class _Unwinding(BaseException):
    """A SystemExit inside an agent would be taken for that agent's failure."""


class Interruption:
    def __init__(self) -> None:
        self.signal: int | None = None


@contextlib.contextmanager
def deferred_signals() -> Iterator[Interruption]:
    """A signal is only noted, and takes effect when the block ends. A second Ctrl-C stops at once."""
    interruption = Interruption()

    def note(number: int, _: object) -> None:
        if number == interruption.signal == signal.SIGINT:
            raise KeyboardInterrupt
        interruption.signal = number

    with _handled(signal.SIGINT, note), _handled(signal.SIGTERM, note):
        yield interruption
    if interruption.signal == signal.SIGINT:
        raise KeyboardInterrupt
    if interruption.signal:
        if callable(signal.getsignal(signal.SIGTERM)):
            signal.raise_signal(signal.SIGTERM)  # The program's own handler may requeue the job.
        raise Terminated


@contextlib.contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """So that workers are told to save, and are waited for."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise _Unwinding

    try:
        with _handled(signal.SIGTERM, stop):
            yield
    except _Unwinding:
        raise Terminated from None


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
