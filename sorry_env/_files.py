"""Files that are whole or absent, never half written."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SORRY_CACHE_DIR") or platformdirs.user_cache_path("sorry-env"))


@contextlib.contextmanager
def open_atomically(path: Path, mode: str = "w", *, durable: bool = True) -> Iterator[IO[Any]]:
    """`path` is replaced in one step at the end. `durable` waits for the disk, to survive a power cut too."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open(mode) if "b" in mode else draft.open(mode, encoding="utf-8", newline="") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    with open_atomically(path, "wb" if isinstance(content, bytes) else "w", durable=durable) as file:
        file.write(content)
