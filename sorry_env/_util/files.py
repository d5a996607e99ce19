"""Reading text as editors save it, and writing files that are whole or absent."""

import codecs
import contextlib
import errno
import itertools
import os
import re
import shutil
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
import platformdirs

from ..errors import SorryError
from . import drafts
from .inputs import shown

MAX_TEXT_BYTES = 8_000_000
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EIO)


def decode_text(content: bytes | str, what: str, error: type[SorryError]) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark."""
    if not isinstance(content, bytes | str):
        raise error(f"{what} must be text, not {shown(content)}")
    if len(content) > MAX_TEXT_BYTES:
        raise error(f"{what} is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
    if isinstance(content, bytes):
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            content = content.decode("utf-16" if wide else "utf-8")
        except UnicodeDecodeError:
            raise error(f"{what} is not text in UTF-8; save it in that encoding") from None
    return content.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, error: type[SorryError]) -> str:
    try:
        with path.open("rb") as file:
            return decode_text(file.read(MAX_TEXT_BYTES + 1), str(path), error)
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}") from None


def _located(problem: str, text: str) -> str:
    """msgspec counts bytes, but whoever edits a file needs its line."""
    found = re.fullmatch(r"(.*) \(byte (\d+)\)", problem)
    if not found:
        return problem
    before = text.encode()[: int(found[2])].decode(errors="ignore")
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2])
    near = text[len(before) - min(column, 15) : len(before) + 15].partition("\n")[0]
    return f"{found[1]} at line {line}, column {column + 1}, near {near!r}"


def parse_json(text: bytes | str, what: str, kind: str, version: int, error: type[SorryError]) -> dict[str, Any]:
    """The object in one of our JSON formats, all of which name their kind and version."""
    text = decode_text(text, what, error)
    try:
        content = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as problem:
        reason = _located(str(problem), text) if text.strip() else "it is empty"
        raise error(f"{what} is damaged: {reason}") from None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise error(f"{what} is not in the format {kind!r}")
    if content.get("version") != version:
        raise error(f"{what} has format version {shown(content.get('version'))}; this sorry-env reads {version}")
    return content


def cache_folder() -> Path:
    return Path(os.environ.get("SORRY_CACHE_DIR") or platformdirs.user_cache_path("sorry-env"))


def listed(folder: Path, pattern: str = "*") -> list[Path]:
    """In order, and without hidden files: a Mac leaves ._NAME beside each file, and we leave drafts and locks."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


@contextlib.contextmanager
def open_atomically(
    path: Path, mode: str = "w", *, durable: bool = True, follow_links: bool = True, or_beside: bool = False
) -> Iterator[IO[Any]]:
    """`path` is replaced in one step at the end. `durable` waits for the disk, to survive a power cut too.

    For a file that the user named, a link is followed and stays, and a pipe, a device and our own standard output are
    written to as they are. Where we chose the name, turn `follow_links` off: a link may lead to another run's file.

    Windows will not replace a file that is open in Excel. With `or_beside` the new one then gets another name.
    """
    if follow_links and is_stream(path):
        with naming_full_disk(path), _opened(path, mode.replace("w", "a")) as file:
            yield file
        return
    target = Path(os.path.realpath(path)) if follow_links else path
    with _naming(path), drafts.draft_of(target) as draft:
        with _opened(draft, mode) as file:
            drafts.hold(file)
            with contextlib.suppress(OSError):  # There may be no older file, or no modes on this disk.
                if not target.is_symlink():
                    shutil.copymode(target, draft)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            draft.replace(target)
        except PermissionError:
            if not or_beside:
                raise
            names = (target.with_stem(f"{target.stem}-{number}") for number in itertools.count(2))
            beside = draft.replace(next(name for name in names if not os.path.lexists(name)))
            warnings.warn(f"{path} cannot be replaced, and may be open elsewhere; see {beside} instead", stacklevel=1)


def write_atomically(path: Path, content: bytes | str, **options: bool) -> None:
    """The options are those of `open_atomically`."""
    with open_atomically(path, "wb" if isinstance(content, bytes) else "w", **options) as file:
        file.write(content)


def check_writable(path: Path) -> None:
    """Try what writing will do, before the work that would otherwise be lost."""
    try:
        if path.is_dir():
            raise SorryError(f"cannot write {path}: it is a folder")
        if is_stream(path):
            if not os.access(path, os.W_OK):
                raise SorryError(f"cannot write {path}: permission denied")
            return
        with drafts.draft_of(Path(os.path.realpath(path))) as draft:
            draft.write_bytes(b"\n")
    except (FileNotFoundError, NotADirectoryError):
        raise SorryError(f"cannot write {path}: no writable folder holds it") from None
    except OSError as error:
        raise SorryError(f"cannot write {path}: {error.strerror}") from None


def is_stream(path: Path) -> bool:
    """Whether putting a new file in its place would cut off whoever reads it."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    if not stat.S_ISREG(found.st_mode):
        return not stat.S_ISDIR(found.st_mode)
    with contextlib.suppress(OSError):
        return path.is_symlink() and any(os.path.samestat(found, os.fstat(output)) for output in (1, 2))
    return False


def _opened(path: Path, mode: str) -> IO[Any]:
    # A name that came from the command line may hold bytes that are no text.
    return path.open(mode) if "b" in mode else path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


@contextlib.contextmanager
def naming_full_disk(path: Path) -> Iterator[None]:
    """Such an error comes from a write, and so names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = str(path)
        raise


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Errors name the user's file, not the draft."""
    try:
        with naming_full_disk(path):
            yield
    except OSError as error:
        if str(error.filename).endswith(drafts.SUFFIX):
            error.filename, error.filename2 = str(path), None
        raise
