"""A child process that answers in lines, within a time limit, and that never outlives us."""

import contextlib
import functools
import math
import mmap
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from sorry_env.internal import shown

from ..errors import Fault
from . import signals

if sys.platform != "win32":
    import fcntl

MAX_REPLY_BYTES = 100_000
MAX_OUTPUT_BYTES = 200_000  # between two calls of `output`
START_SECONDS = 60.0
_TICK = 0.05
_TIME_TO_QUIT = 1.0

# If we are killed, our end of its input closes, and it ends the process groups that we have told it of.
_GUARD = """
import os, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try: os.killpg(group, 9)
    except OSError: pass
"""


@functools.cache
def _guard(owner: int) -> subprocess.Popen[bytes]:
    """One for each process, so that a forked copy has its own."""
    command = [sys.executable, "-I", "-S", "-c", _GUARD]
    return subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


def _program_for(word: str, folder: str | None) -> str:
    """By itself Windows would find npx.exe, but not npx.cmd."""
    return shutil.which(os.path.join(folder or "", word) if os.path.dirname(word) else word) or word


def _resident_bytes(process_id: int) -> int:
    """0 on systems other than Linux."""
    try:
        return int(Path(f"/proc/{process_id}/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


class _Child:
    """What the watching thread and the finalizer share."""

    def __init__(self, command: Sequence[str], folder: str | None, echo: bool, max_bytes: float) -> None:
        self.max_bytes, self.too_large = max_bytes, False
        self.owner, self.deadline, self.late = os.getpid(), math.inf, False
        self.ended, self.lock, self.kept = threading.Event(), threading.RLock(), b""
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (it lives as long as the process)
        if sys.platform != "win32":  # Or it would write on at its old place after the file is emptied.
            fcntl.fcntl(self.log, fcntl.F_SETFL, os.O_APPEND)
        try:
            self.popen = subprocess.Popen(
                [_program_for(command[0], folder), *command[1:]], cwd=folder,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=None if echo else self.log,
                start_new_session=True,  # Ctrl-C is our business, and its own children can be ended with it.
            )  # fmt: skip
        except (OSError, ValueError) as error:
            self.log.close()
            raise Fault("start", f"cannot run {command[0]}: {getattr(error, 'strerror', error)}") from None
        if sys.platform == "linux" and self.popen.stdin:
            with contextlib.suppress(OSError):  # A whole batch then goes over in one step.
                fcntl.fcntl(self.popen.stdin, fcntl.F_SETPIPE_SZ, 2**20)
        self._tell_guard()
        threading.Thread(target=self._watch, daemon=True).start()

    def exchange(self, request: bytes) -> bytes:
        """The next line that is not blank."""
        assert self.popen.stdin and self.popen.stdout
        with contextlib.suppress(OSError):  # It has gone, but may have left its reason.
            self.popen.stdin.write(request)
            self.popen.stdin.flush()
        while (line := self.popen.stdout.readline(MAX_REPLY_BYTES + 1)).isspace():
            pass
        return line

    def gather(self) -> None:
        """Move its output from the disk to memory. Of too much, the beginning and the end are kept."""
        with self.lock:
            if self.log.closed or not (size := os.fstat(self.log.fileno()).st_size):
                return
            half = MAX_OUTPUT_BYTES // 2
            self.log.seek(0)
            self.kept += self.log.read(min(size, half))
            self.log.seek(max(size - MAX_OUTPUT_BYTES, min(size, half)))
            self.kept += self.log.read(2 * MAX_OUTPUT_BYTES)
            self.log.truncate(0)
            self.log.seek(0)  # The child shares this place, and on Windows it writes there.
            if len(self.kept) > MAX_OUTPUT_BYTES:
                self.kept = self.kept[:half] + b"\n[output left out]\n" + self.kept[-half:]

    def kill(self) -> None:
        with self.lock:
            if self.ended.is_set():
                return
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.popen.pid)], capture_output=True)
            else:
                with contextlib.suppress(OSError):
                    os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()
            self._tell_guard()
            self.ended.set()

    def close(self, patience: float = _TIME_TO_QUIT, last_words: bytes = b"") -> None:
        """The end of its input asks it to quit."""
        if os.getpid() != self.owner:
            return
        assert self.popen.stdin and self.popen.stdout
        try:
            self.deadline = time.monotonic() + patience
            if not patience:
                self.kill()
            with contextlib.suppress(OSError), self.popen.stdin:
                self.popen.stdin.write(last_words)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.popen.wait(patience)
        finally:
            with self.lock:
                self.kill()
                self.gather()
                self.log.close()
            self.popen.stdout.close()

    def _tell_guard(self) -> None:
        if sys.platform != "win32" and (pipe := _guard(self.owner).stdin):
            with contextlib.suppress(OSError):
                pipe.write(b"%d\n" % self.popen.pid)

    def _watch(self) -> None:
        """Killing it ends any read or write that waits for it."""
        while not self.ended.wait(_TICK):
            self.late = time.monotonic() > self.deadline
            self.too_large = self.max_bytes < math.inf and _resident_bytes(self.popen.pid) > self.max_bytes
            if self.late or self.too_large or self.popen.poll() is not None:
                self.kill()
            with self.lock:
                if not self.log.closed and os.fstat(self.log.fileno()).st_size > MAX_OUTPUT_BYTES:
                    self.gather()


class Process:
    """It runs without a shell. With `echo` its standard error is ours; otherwise `output` has it.

    It starts in `folder` if this machine has it, and otherwise in our own.
    """

    def __init__(
        self, command: Sequence[str], folder: str | None = None, echo: bool = False, max_bytes: float = math.inf
    ) -> None:
        self._child = _Child(command, folder if folder and os.path.isdir(folder) else None, echo, max_bytes)
        self._closing = weakref.finalize(self, self._child.close)

    @property
    def usable(self) -> bool:
        return self._closing.alive and self._child.owner == os.getpid()

    def ask(self, request: bytes, seconds: float | None) -> dict[str, Any]:
        """Send the request, and return the JSON object in the next line. After a Fault the process is gone."""
        child = self._child
        deadline = child.deadline = time.monotonic() + (seconds or math.inf)
        try:
            # On Windows, Ctrl-C does not end a wait for a pipe.
            line = signals.interruptibly(child.exchange, request) if signals.ON_WINDOWS else child.exchange(request)
            child.deadline = math.inf
            if child.late or time.monotonic() > deadline:
                raise Fault("timeout", f"no answer within {seconds:g} seconds")
            return self._parsed(line)
        except BaseException:
            self.kill()
            raise

    def close(self, last_words: bytes = b"") -> None:
        if self._closing.detach():
            self._child.close(last_words=last_words)

    def kill(self) -> None:
        if self._closing.detach():
            self._child.close(0)

    def abort(self) -> None:
        """From another thread than the one that asks, which then gets a Fault."""
        self._child.kill()

    def output(self) -> str:
        """What it has written since the last call."""
        with self._child.lock:
            self._child.gather()
            kept, self._child.kept = self._child.kept, b""
        return kept.decode(errors="replace")

    def _parsed(self, line: bytes) -> dict[str, Any]:
        if len(line) > MAX_REPLY_BYTES:
            raise Fault("illegal", f"its reply is longer than the limit of {MAX_REPLY_BYTES:,} bytes")
        if not line:
            raise self._gone()
        try:
            return msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=dict)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            text = shown(line.decode(errors="replace").strip())
            raise Fault("illegal", f"it replied {text}, which is no JSON object; print to standard error") from None

    def _gone(self) -> Fault:
        if self._child.too_large:
            return Fault(
                "crash", f"its process took more memory than the limit of {self._child.max_bytes / 1e9:.1f} GB"
            )
        try:
            status = self._child.popen.wait(_TIME_TO_QUIT)
        except subprocess.TimeoutExpired:
            return Fault("exit", "it closed its standard output")
        self._child.gather()
        how = f"with status {status}" if status >= 0 else f"by signal {-status}"
        return Fault("exit", f"its process ended {how}", self._child.kept[-2000:].decode(errors="replace"))


def take_standard_streams() -> tuple[Any, Any]:
    """For a child: its input and output, for the protocol alone. Whatever else is printed goes to standard error."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    empty, unused = os.pipe()
    os.close(unused)
    os.dup2(empty, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies
