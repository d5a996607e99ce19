"""Users' agents and functions that are named by their code: "file.py:Name" and "module:name"."""

import hashlib
import importlib
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sorry_env import AgentError
from sorry_env.internal import as_path, explained, suggest

_NAME = r"[^\W\d]\w*"
_IN_FILE = re.compile(rf"(.+\.py):({_NAME})", re.IGNORECASE | re.DOTALL)
_IN_MODULE = re.compile(rf"([^\W\d][\w.]+):({_NAME})")  # One letter before the colon is a drive.


class CodeName(NamedTuple):
    source: str  # a file's path or a module's name
    attribute: str

    @property
    def in_file(self) -> bool:
        return self.source.lower().endswith(".py")

    def absolute(self) -> "CodeName":
        """The same from any working folder, if it is a file."""
        return self._replace(source=os.path.abspath(as_path(self.source))) if self.in_file else self

    def check_file(self) -> None:
        if self.in_file and not as_path(self.source).is_file():
            raise AgentError(f"cannot load {self}: there is no file {self.source}")

    def __str__(self) -> str:
        return f"{self.source}:{self.attribute}"


def code_name(name: str) -> CodeName | None:
    found = _IN_FILE.fullmatch(name.strip()) or _IN_MODULE.fullmatch(name.strip())
    return CodeName(*found.groups()) if found and not os.path.exists(name) else None


def import_named(name: CodeName) -> tuple[Any, str]:
    """Run the file or module. Returns what the name stands for, and a digest of that one source file."""
    name.check_file()
    try:
        module = _import_file(as_path(name.source).resolve()) if name.in_file else _import_module(name.source)
    except (Exception, SystemExit) as error:
        raise AgentError(f"cannot load {name}: {explained(error)}") from error
    if not hasattr(module, name.attribute):
        own = [each for each, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        advice = f"; {suggest(name.attribute, own)}" if own else ""
        raise AgentError(f"cannot load {name}: {name.source} has no {name.attribute!r}{advice}")
    file = Path(getattr(module, "__file__", None) or "")
    source = file.read_bytes() if file.is_file() else b""
    return getattr(module, name.attribute), hashlib.sha256(source + name.attribute.encode()).hexdigest()


def _import_module(name: str) -> ModuleType:
    search_last(Path.cwd())
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Once for each content, under a name of its own, for two pupils may both have a bot.py."""
    source = path.read_bytes()
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        search_last(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))  # No .pyc: it misses an edit within the same second.
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def search_last(folder: Path) -> None:
    """So that the user's modules are found, and hide no installed package."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
