"""`jit`: numba with this project's options and its cache."""

from collections.abc import Callable
from typing import Any, TypeVar

from .cache import cache_of, cached_njit
from .cache import source_hash as source_hash
from .callees import AVAILABLE, Callee, EntryCompiler
from .internals import lacks
from .interpreted import INTERPRETED, interpreted

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counting, which costs more than most rules.
# An option that is left out would be taken from whichever caller is compiled first.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": False} | {
    name: value
    for name, value in {"no_cfunc_wrapper": True, "_nrt": False, "forceinline": False}.items()
    if not lacks(f"cpu.CPUTargetOptions.{name}")
}
_INLINE = {"forceinline": True} if "forceinline" in OPTIONS else {}


def jit(function: _Function) -> _Function:
    """A decorator that compiles a function with numba at its first call, and keeps the result on disk.

    Args:
        function: It must allocate no arrays. The cache notices changes to the kernels and to the Python files in the
            function's own folder, so keep its callees and constants there.

    Returns:
        A function for Python and compiled code alike. It releases the GIL.
    """
    return _compile_lazily(function)


def jit_inline(function: _Function) -> _Function:
    """As `jit`, but copied into its callers. That slows compiling, so it is for the few calls of every step."""
    return _compile_lazily(function, **_INLINE)


def jit_math(function: _Function) -> _Function:
    """As `jit`, but sums of floats may be reordered, so that loops over them use vector instructions."""
    return _compile_lazily(function, fastmath={"reassoc", "contract", "nsz"})


def _compile_lazily(function: _Function, **options: Any) -> _Function:
    if INTERPRETED:
        return interpreted(function)
    dispatcher = cached_njit(function, OPTIONS | options | ({"pipeline_class": EntryCompiler} if AVAILABLE else {}))
    if hasattr(dispatcher, "get_call_template"):
        callee = Callee(dispatcher, cache_of(dispatcher))
        dispatcher.get_call_template, dispatcher.get_overload = callee.get_call_template, callee.get_overload
    return dispatcher
