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
from numba.core import bytecode, caching, compiler, serialize

from .files import cache_folder, write_atomically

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


def jit(function: _Function) -> _Function:
    """Compile `function` at its first call."""
    return _compile_lazily(function)


def jit_inline(function: _Function) -> _Function:
    """As `jit`, but copied into its callers. That slows compiling, so it is for the few calls of every step."""
    return _compile_lazily(function, forceinline=True)


def jit_math(function: _Function) -> _Function:
    """As `jit`, but sums of floats may be reordered, so that loops over them use vector instructions."""
    return _compile_lazily(function, fastmath={"reassoc", "contract", "nsz"})


def _compile_lazily(function: _Function, **options: Any) -> _Function:
    dispatcher = numba.njit(**OPTIONS | options)(function)
    dispatcher._cache = _SourceCache(function)
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: resolve(tuple(map(_widened, args)), keywords)
    return dispatcher


def _widened(kind: Any) -> Any:
    """Arguments pass as plain int64, or each constant and each width would be compiled for anew."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind != numba.uint64 else kind


@functools.cache
def source_hash(*folders: Path) -> str:
    """Changes with any kernel source, any source in `folders`, or the compiler."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK}".encode())
    for folder in sorted({*_KERNEL_FOLDERS, *folders}):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _begin_compiling() -> None:
    print("sorry-env: compiling; later runs reuse the result", file=sys.stderr)
    # numba names symbols by counters that restart in every process. Cached code from two processes could
    # then share a name, and one game would run the other's function.
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


class _SourceCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Hashed at import, for a source that is edited later is not the one that runs.
        self._sources = source_hash(Path(function.__code__.co_filename).parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        key = hashlib.sha256(f"{function.__module__} {signature} {codegen.magic_tuple()}".encode())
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
