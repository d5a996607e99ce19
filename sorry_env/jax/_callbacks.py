"""The way from compiled JAX code to the host and back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._extras import needs_extra

with needs_extra("jax"):
    import jax

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError:  # It is experimental, and only a matter of speed.
    buffer_callback = None


def on_host(function: Callable[..., None], blank: Any, *arguments: Any) -> Any:
    """Have `function(out, *arguments)` fill in arrays like those of `blank`, for a whole `vmap` batch at once.

    The first argument must have one axis of its own.
    """
    shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), blank)

    def fill_buffers(_: Any, *buffers: Any) -> None:
        function(*jax.tree.map(np.asarray, buffers))

    def fill_new_arrays(*given: Any) -> Any:
        axes = given[0].shape[:-1]
        out = jax.tree.map(lambda array: np.empty((*axes, *array.shape), array.dtype), blank)
        function(out, *jax.tree.map(np.asarray, given))
        return out

    def by_copying(*given: Any) -> Any:
        return jax.pure_callback(fill_new_arrays, shapes, *given, vmap_method="broadcast_all")

    if buffer_callback is None:
        return by_copying(*arguments)
    # On the CPU the kernels can work in JAX's own memory.
    in_place = buffer_callback(fill_buffers, shapes, vmap_method="broadcast_all")
    return jax.lax.platform_dependent(*arguments, cpu=in_place, default=by_copying)
