"""Files that are whole or absent, never half written."""

import os
import secrets
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SORRY_CACHE_DIR") or platformdirs.user_cache_path("sorry-env"))


def write_atomically(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """Replace `path` in one step. `durable` waits for the disk, so that a power cut is survived too."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
