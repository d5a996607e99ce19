"""A disk cache of compiled code that cannot go stale. Whatever happens to its files only costs time.

numba's own cache misses a change to a callee or a constant, and its index can be torn by two processes that compile at
once. Here each function has one checked file, named by a hash of what numba would compile: the code and the constants
that are in memory, of the function and of all that it calls. Source files need not tell those, so they only name the
folder, by which old code is cleared away.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import filelock
import numba
import numpy as np

from .._util.files import cache_folder, write_atomically

_PACKAGE = Path(__file__).parent.parent
_KERNEL_FOLDERS = (_PACKAGE / "_jit", _PACKAGE / "engine", *sorted(_PACKAGE.glob("games/*/kernel")))
_DIGEST_SIZE = hashlib.sha256().digest_size
_LOCK_TIMEOUT = 120  # seconds to wait for another process, which may have been suspended
_KEPT_DAYS, _KEPT_FOLDERS = 30, 40

_LIBRARIES = {"_operator", "builtins", "cmath", "math", "numba", "numpy", "operator", "random"}
_LITERALS = {NoneType, bool, bytes, complex, float, int, slice, str, type(...)}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]

# A hash of one function by itself, and what it uses: compiled functions, and the names of its constants' records.
_Reading = tuple[str, tuple["Source | Versions | str", ...]]


def compiled_folder(*source_folders: Path) -> Path:
    """Where the code is kept that is compiled from these folders."""
    return cache_folder() / "compiled" / source_hash(*source_folders)


@functools.cache
def source_hash(*folders: Path) -> str:
    """Changes with any kernel source, any source in `folders`, or the compiler."""
    compiler = numba.__version__, sys.version, bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)
    return _hash([compiler, *map(_folder_hash, (*_KERNEL_FOLDERS, *sorted(set(folders) - set(_KERNEL_FOLDERS))))])


@functools.cache  # A source that is edited later is not the one that runs.
def _folder_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.py")):
        with contextlib.suppress(OSError):  # What cannot be read cannot be imported either.
            if path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class _UnknownError(Exception):
    """The cache cannot tell what compiled code would make of something."""


class Source:
    """What one function is compiled from. Its callers find this in its attribute `_source`."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._readings: set[_Reading | None] = set()
        # Loading a function's code imports its module.
        self._sources = _sources_beside(function.__code__.co_filename) if function.__module__ in sys.modules else None

    def entry(self, arguments: Any, target: object) -> "Entry | None":
        """Its file for these types of arguments, or None if it cannot be cached."""
        with contextlib.suppress(_UnknownError):
            types = _described_type(arguments)
            key = _hash((target, types, self._read_all(types)))
            if self._sources and not self._function.__closure__:
                return Entry(cache_folder() / "compiled" / self._sources / f"{self._function.__name__}-{key}")
        return None

    def _read_all(self, types: str) -> list[tuple[str, list[int]]]:
        """Each function that this one reaches, and which of them it calls. `types` names the records at hand."""
        reached: list[Source | Versions] = [self]
        places, readings = {reached[0]: 0}, []
        for source in reached:
            text, uses = source.read(types)
            for used in uses:
                if isinstance(used, str):  # a constant's record, which can pick a version as an argument's does
                    if used not in types:
                        return self._read_all(f"{types} {used}")
                elif places.setdefault(used, len(reached)) == len(reached):
                    reached.append(used)
            readings.append((text, [places[used] for used in uses if not isinstance(used, str)]))
        return readings

    def read(self, types: str) -> _Reading:
        # Our own constants never change, and start-up would pay for each look at them.
        if not self._readings or not str(self._function.__module__).startswith(("sorry_env.", "sorry_agents.")):
            uses: list[Any] = []
            try:
                options = _described(tuple(self._options.items()), uses)
                self._readings.add((_hash((options, _described_function(self._function, uses))), tuple(uses)))
            except _UnknownError:
                self._readings.add(None)
        # numba keeps what it compiled from earlier values, so after a change no key tells what a caller holds.
        reading, *others = self._readings
        if reading is None or others:
            raise _UnknownError
        return reading


class Versions:
    """As `Source`, for a function of `per_game`. Only the games at hand count, so a new one leaves the others' code."""

    def __init__(self) -> None:
        # By the dtype of the game's record. None stands for every game without a version of its own.
        self.by_state: dict[np.dtype[np.void] | None, Callable[..., Any]] = {}
        self._types_with_default: set[str] = set()
        self._has_changed = False

    def add(self, state: np.dtype[np.void] | None, version: Callable[..., Any]) -> bool:
        """False if the state has another version."""
        if state not in self.by_state:  # Code that was compiled with the default keeps it.
            self._has_changed |= any(_record_name(state) in types for types in self._types_with_default)
        return self.by_state.setdefault(state, version) is version

    def read(self, types: str) -> _Reading:
        if self._has_changed:
            raise _UnknownError
        if None in self.by_state:
            self._types_with_default.add(types)
        by_name = {_record_name(state): version for state, version in self.by_state.items()}
        uses: list[Any] = []
        versions = [(name, _described(by_name[name], uses)) for name in sorted(by_name) if name in types]
        return _hash(versions), tuple(uses)


@functools.cache
def _sources_beside(file: str) -> str | None:
    """None for a function that was typed in, as in a notebook."""
    return source_hash(Path(file).parent) if file.endswith(".py") and os.path.isfile(file) else None


@functools.cache
def _record_name(dtype: np.dtype[np.void] | None) -> str:
    """It is part of the name of every type that holds the record."""
    return "" if dtype is None else str(numba.from_dtype(dtype))


@functools.cache
def _described_type(kind: Any) -> str:
    types = numba.types
    if isinstance(kind, tuple | types.BaseTuple):  # The name of a named tuple's type leaves out its fields.
        owner = _described(kind.instance_class, []) if isinstance(kind, types.BaseNamedTuple) else ""
        return f"{owner}({', '.join(map(_described_type, kind))})"
    if isinstance(kind, types.Number | types.Boolean | types.Array | types.Record | types.NoneType | types.Omitted):
        return str(kind)
    raise _UnknownError


def _described_function(function: Any, uses: list[Any]) -> object:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    attributes = sorted({name for code in codes for name in code.co_names})
    names = sorted({name for code in codes for name in _globals_of(code) if name in function.__globals__})
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    values = [*codes, function.__defaults__, tuple((function.__kwdefaults__ or {}).items()), *cells]
    values += [function.__globals__[name] for name in names]
    return function.__module__, names, [_described(value, uses, attributes) for value in values]


def _globals_of(code: CodeType) -> list[str]:
    """`dis` would take longer than loading the compiled code."""
    if len(code.co_names) > 128:  # An instruction's one byte cannot tell which.
        return list(code.co_names)
    instructions = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    return [code.co_names[argument >> 1] for operation, argument in instructions if operation == _LOAD_GLOBAL]


def _described(value: Any, uses: list[Any], attributes: Sequence[str] = (), within: tuple[Any, ...] = ()) -> object:
    """Plain data that tells `value` from all others. Compiled functions and records are added to `uses`.

    Of a module, only the `attributes` count. `within` holds the modules that led to it.
    """
    if type(value) in _LITERALS or isinstance(value, numba.types.Number | numba.types.Boolean):
        return repr(value)
    if isinstance(value, tuple):
        return _described(type(value), uses), [_described(each, uses, attributes, within) for each in value]
    if isinstance(value, enum.Enum):
        return _described(type(value), uses), _described(value.value, uses)
    if isinstance(value, set | frozenset):
        return sorted(repr(_described(each, uses)) for each in value)
    if isinstance(value, np.ndarray | np.generic):
        content = hashlib.sha256(value.tobytes()).digest()
        return type(value).__name__, _described(value.dtype, uses), value.shape, value.strides, content
    if isinstance(value, np.dtype):
        uses += [_record_name(value)] if value.names else []
        return repr(value)
    if isinstance(value, CodeType):
        constants = tuple(None if isinstance(each, CodeType) else each for each in value.co_consts)
        parameters = value.co_varnames, value.co_argcount, value.co_kwonlyargcount, value.co_flags
        return value.co_code, value.co_exceptiontable, value.co_names, parameters, _described(constants, uses)
    if isinstance(value, ModuleType):
        if value in within or value.__name__.partition(".")[0] in _LIBRARIES:
            return value.__name__
        members = [(name, getattr(value, name)) for name in attributes if hasattr(value, name)]
        return [(name, _described(member, uses, attributes, (*within, value))) for name, member in members]
    if isinstance(source := getattr(value, "_source", None), Source | Versions):
        uses.append(source)
        return "compiled"
    return _described_definition(value, uses)


def _described_definition(value: Any, uses: list[Any]) -> object:
    """As `_described`, for classes and for functions that are not ours to compile."""
    module, name = str(getattr(value, "__module__", type(value).__module__)), getattr(value, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is value:  # Cached code finds it again by its name.
        if module.partition(".")[0] in _LIBRARIES:
            return module, name
        if isinstance(value, enum.EnumType):
            members: Mapping[str, enum.Enum] = value.__members__
            return module, name, [(key, _described(member.value, uses)) for key, member in members.items()]
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return module, name, value._fields, _described(value.__new__.__defaults__, uses)
    # One of our intrinsics, whose source is in every hash. Any other function's overload could lie anywhere.
    function = getattr(value, "__wrapped__", value)
    if isinstance(function, FunctionType) and Path(function.__code__.co_filename).parent in _KERNEL_FOLDERS:
        return _described((function.__code__, *(cell.cell_contents for cell in function.__closure__ or ())), uses)
    raise _UnknownError


class Entry:
    """The file with one function's code."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def exists(self) -> bool:
        return os.path.isfile(self._path)

    def read(self) -> Any:
        """None if it is missing or damaged."""
        with contextlib.suppress(OSError):
            content = self._path.read_bytes()
            _note_use(self._path.parent)
            if hashlib.sha256(content[_DIGEST_SIZE:]).digest() == content[:_DIGEST_SIZE]:
                return pickle.loads(content[_DIGEST_SIZE:])
        return None

    def write(self, value: object) -> None:
        # numba's pickler would copy a script's named tuples, and the next run could not pass its own for them.
        with contextlib.suppress(OSError, pickle.PicklingError, AttributeError):  # the last for a local definition
            payload = pickle.dumps(value)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, hashlib.sha256(payload).digest() + payload, durable=False)
            _clear_old_folders(self._path.parent.parent)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Callers are locked before their callees, so no two processes wait for each other."""
        path = self._path.parent / "locks" / self._path.name
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):  # A timeout is an OSError too.
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(path).acquire(timeout=_LOCK_TIMEOUT, poll_interval=0.02))
            yield


@functools.cache
def _note_use(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder)


@functools.cache
def _clear_old_folders(compiled: Path) -> None:
    """Each release, edit and version of numba leaves one."""
    by_last_use = sorted(((folder.stat().st_mtime, folder) for folder in compiled.iterdir()), reverse=True)
    for rank, (used, folder) in enumerate(by_last_use):
        idle_days = (time.time() - used) / 86_400
        if idle_days > _KEPT_DAYS or (rank >= _KEPT_FOLDERS and idle_days > 1):
            shutil.rmtree(folder, ignore_errors=True)
