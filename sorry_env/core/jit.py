"""`jit`: numba with this project's options, and a disk cache that cannot go stale.

numba's own cache misses a change to a callee or constant in another file, and its index can be torn by two
processes that compile at once. This one is keyed on all kernel sources and has one checked file per function.
"""

import contextlib
import functools
import hashlib
import itertools
import pickle
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import bytecode, caching, compiler, serialize

from .._files import cache_folder, write_atomically
from .interpreted import INTERPRETED, interpreted

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent.parent
_KERNEL_FOLDERS = tuple(_PACKAGE / name for name in ("core", "board", "revenge", "engine"))
_DIGEST_SIZE = hashlib.sha256().digest_size

# Kernels never allocate, so they can do without reference counting, which costs more than most rules.
# An option that is left out would be taken from whichever caller is compiled first.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "forceinline": False,
    "fastmath": False,
}

# By a state's type: the hashes of other packages' code that our loops call when they are compiled for it.
_foreign_sources: dict[Any, set[str]] = {}


def jit(function: _Function) -> _Function:
    """Compile a function with numba at its first call, and keep the result on disk.

    Args:
        function: It must allocate no arrays. The cache notices changes to the kernels and to the Python files in
            the function's own folder, so keep its callees and constants there.
    """
    return _compile_lazily(function)


def jit_inline(function: _Function) -> _Function:
    """As `jit`, but copied into its callers. That slows compiling, so it is for the few calls of every step."""
    return _compile_lazily(function, forceinline=True)


def jit_math(function: _Function) -> _Function:
    """As `jit`, but sums of floats may be reordered, so that loops over them use vector instructions."""
    return _compile_lazily(function, fastmath={"reassoc", "contract", "nsz"})


def _compile_lazily(function: _Function, **options: Any) -> _Function:
    if INTERPRETED:
        return interpreted(function)
    dispatcher = numba.njit(**OPTIONS | options)(function)
    if folder := _folder_of(function):
        dispatcher._cache = _SourceCache(function, folder)
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: resolve(tuple(map(_widened, args)), keywords)
    return dispatcher


def _widened(kind: Any) -> Any:
    """Arguments pass as plain int64, or each constant and each width would be compiled for anew."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind != numba.uint64 else kind


def _folder_of(function: Callable[..., Any]) -> Path | None:
    """None where files do not tell what the function does: in a notebook, or with values that it closes over."""
    function = getattr(function, "__wrapped__", function)
    file = Path(function.__code__.co_filename)
    return file.parent if file.suffix == ".py" and file.is_file() and not function.__closure__ else None


def note_callee(state: np.dtype[np.void], caller: Callable[..., Any], callee: Callable[..., Any]) -> None:
    """`caller` reaches `callee` when it is compiled for this state, so cached code must follow the callee's source."""
    folder = _folder_of(callee)
    if folder not in (*_KERNEL_FOLDERS, _folder_of(caller)) or folder is None:
        sources = source_hash(folder) if folder else secrets.token_hex()
        _foreign_sources.setdefault(numba.from_dtype(state), set()).add(sources)


@functools.cache
def source_hash(*folders: Path) -> str:
    """Changes with any kernel source, any source in `folders`, or the compiler."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK}".encode())
    for folder in (*_KERNEL_FOLDERS, *sorted(set(folders) - set(_KERNEL_FOLDERS))):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _begin_compiling() -> None:
    print("sorry-env: compiling; later runs reuse the result", file=sys.stderr)
    # numba names symbols by counters that restart in every process. Cached code from two processes could
    # then share a name, and one game would run the other's function.
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


def _types_within(kind: Any) -> list[Any]:
    """The types of the scalars and records in a signature, a tuple or an array."""
    if isinstance(kind, tuple | numba.types.BaseTuple):
        return [inner for member in kind for inner in _types_within(member)]
    return [kind.dtype if isinstance(kind, numba.types.Array) else kind]


class _SourceCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._function = function
        # Hashed at import, for a source that is edited later is not the one that runs.
        self._sources = source_hash(folder)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        foreign = sorted(sources for kind in _types_within(signature) for sources in _foreign_sources.get(kind, ()))
        where = f"{function.__module__} {Path(function.__code__.co_filename).name} {function.__code__.co_firstlineno}"
        key = hashlib.sha256(f"{where} {signature} {foreign} {codegen.magic_tuple()}".encode())
        return cache_folder() / "compiled" / self._sources / f"{function.__name__}-{key.hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
            digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
            if hashlib.sha256(payload).digest() == digest:
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _begin_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        path = self._path(signature, result.codegen)
        with contextlib.suppress(OSError):  # An unwritable cache only costs time.
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(payload).digest() + payload, durable=False)
