"""A disk cache of compiled code that cannot go stale.

numba's own cache misses a change to a callee or constant in another file, and its index can be torn by two
processes that compile at once. This one is keyed on all kernel sources and has one checked file per function.
It stands on numba's internals. Where they are gone, numba's own cache serves, in a folder with the same key.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import secrets
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np

from .._util.files import cache_folder
from .entries import Entry
from .internals import internal, lacks
from .progress import compiling

_PACKAGE = Path(__file__).parent.parent
_KERNEL_FOLDERS = tuple(_PACKAGE / name for name in ("_jit", "engine", "games/board/kernel", "games/revenge/kernel"))
_NEEDED = (
    "bytecode.FunctionIdentity._unique_ids",
    "caching.NullCache.load_overload",
    "caching.NullCache.save_overload",
    "codegen.CPUCodegen.magic_tuple",
    "codegen.CodeLibrary.has_dynamic_globals",
    "compiler.CompileResult._rebuild",
    "compiler.CompileResult._reduce",
    "serialize.dumps",
)
_LACKING = [name for name in _NEEDED if lacks(name)]
_NoCache: Any = object if _LACKING else internal("caching.NullCache")

# By a state's type: the hashes of other packages' code that our loops call when they are compiled for it.
_foreign_sources: dict[Any, set[str]] = {}
_in_numbas_cache: list[tuple[Any, Path]] = []  # each dispatcher, and its function's folder


def cached_njit(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """`numba.njit`, with the best cache that this numba allows."""
    dispatcher = numba.njit(**options)(function)
    if not (folder := _folder_of(function)):
        return dispatcher
    if not _LACKING and hasattr(dispatcher, "_cache"):
        dispatcher._cache = cache = FunctionCache(function, folder)
        dispatcher.compile = functools.partial(_compile_once, dispatcher.compile, cache, dispatcher.targetctx)
        return dispatcher
    if not _in_numbas_cache:
        _warn(f"lacks {(_LACKING or ['Dispatcher._cache'])[0]}, so numba's own cache is used")
        _randomize_symbol_names()
    with _numbas_folder(folder) as writable:
        dispatcher = numba.njit(cache=writable, **options)(function)
    _in_numbas_cache.append((dispatcher, folder))
    return dispatcher


def cache_of(dispatcher: Any) -> "FunctionCache | None":
    cache = getattr(dispatcher, "_cache", None)
    return cache if isinstance(cache, FunctionCache) else None


def _compile_once(compile: Callable[[Any], Any], cache: "FunctionCache", context: Any, signature: Any) -> Any:
    with compile_lock(cache.name, cache.entry(signature, context.codegen())):
        return compile(signature)


def note_callee(state: np.dtype[np.void], caller: Callable[..., Any], callee: Callable[..., Any]) -> None:
    """`caller` reaches `callee` when it is compiled for this state, so cached code must follow the callee's source."""
    folder = _folder_of(callee)
    if folder in (*_KERNEL_FOLDERS, _folder_of(caller)) and folder is not None:
        return
    known = _foreign_sources.setdefault(numba.from_dtype(state), set())
    if (sources := source_hash(folder) if folder else secrets.token_hex()) in known:
        return
    known.add(sources)
    for dispatcher, own_folder in _in_numbas_cache:
        with _numbas_folder(own_folder) as writable:
            if writable:
                dispatcher.enable_caching()


@functools.cache
def source_hash(*folders: Path) -> str:
    """Changes with any kernel source, any source in `folders`, or the compiler."""
    compiler = numba.__version__, sys.version, bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)
    digest = hashlib.sha256(str(compiler).encode())
    for folder in (*_KERNEL_FOLDERS, *sorted(set(folders) - set(_KERNEL_FOLDERS))):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _folder_of(function: Callable[..., Any]) -> Path | None:
    """None where files do not tell what the function does: in a notebook, or with values that it closes over."""
    function = getattr(function, "__wrapped__", function)
    file = Path(function.__code__.co_filename)
    return file.parent if file.suffix == ".py" and file.is_file() and not function.__closure__ else None


@contextlib.contextmanager
def _numbas_folder(sources: Path) -> Iterator[bool]:
    """Point numba's cache at a folder that is named by all the sources. Yields whether it can be written."""
    foreign = sorted(itertools.chain(*_foreign_sources.values()))
    key = hashlib.sha256(f"{source_hash(sources)} {foreign}".encode()).hexdigest()[:16]
    folder, before = cache_folder() / "compiled" / f"numba-{key}", numba.config.CACHE_DIR
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    numba.config.CACHE_DIR = str(folder)
    try:
        yield os.access(folder, os.W_OK)
    finally:
        numba.config.CACHE_DIR = before


@functools.cache
def _warn(trouble: str) -> None:
    warnings.warn(f"numba {numba.__version__} {trouble}; sorry-env was tested up to numba 0.68", stacklevel=2)


@functools.cache
def _randomize_symbol_names() -> None:
    # numba names symbols by counters that restart in every process. Cached code from two processes could
    # then share a name, and one game would run the other's function.
    if not lacks("bytecode.FunctionIdentity._unique_ids"):
        internal("bytecode.FunctionIdentity")._unique_ids = itertools.count(secrets.randbits(60))


@functools.cache
def _described(kind: Any) -> str:
    """numba spells a record's type out anew each time, which is slow."""
    return " ".join(map(_described, kind)) if isinstance(kind, tuple) else repr(kind)


def _types_within(kind: Any) -> list[Any]:
    """The types of the scalars and records in a signature, a tuple or an array."""
    if isinstance(kind, tuple | numba.types.BaseTuple):
        return [inner for member in kind for inner in _types_within(member)]
    return [kind.dtype if isinstance(kind, numba.types.Array) else kind]


@contextlib.contextmanager
def _ignoring_cache_errors() -> Iterator[None]:
    """An unusable cache only costs time, whether the disk is at fault or numba's internals have changed."""
    try:
        yield
    except OSError:
        pass
    except (AttributeError, TypeError):
        _warn("does not fit the cache of compiled code, so every run compiles")


@contextlib.contextmanager
def compile_lock(name: str, entry: Entry | None) -> Iterator[None]:
    """Put around getting a function's code. Of processes that lack it, one compiles and the rest wait for that."""
    _randomize_symbol_names()
    if entry and entry.exists():
        yield
        return
    with contextlib.ExitStack() as stack:
        if entry:
            stack.enter_context(entry.locked())
            if not entry.exists():
                stack.enter_context(compiling(name))
        yield


class FunctionCache(_NoCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._function, self.name = function, function.__name__
        # Hashed at import, for a source that is edited later is not the one that runs.
        self._sources = source_hash(folder)

    def entry(self, signature: Any, codegen: Any) -> Entry:
        function = self._function
        foreign = sorted(sources for kind in _types_within(signature) for sources in _foreign_sources.get(kind, ()))
        where = f"{function.__module__} {Path(function.__code__.co_filename).name} {function.__code__.co_firstlineno}"
        key = hashlib.sha256(f"{where} {_described(signature)} {foreign} {codegen.magic_tuple()}".encode())
        return Entry(self._sources, f"{self.name}-{key.hexdigest()[:16]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with _ignoring_cache_errors():
            context.refresh()
            if parts := self.entry(signature, context.codegen()).read():
                return internal("compiler.CompileResult._rebuild")(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with _ignoring_cache_errors():
            if not result.library.has_dynamic_globals:
                self.entry(signature, result.codegen).write(result._reduce())
