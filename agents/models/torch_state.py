"""What torch shares with the rest of the process: its random generator, and the checks of its distributions."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.distributions import Distribution
from torch.overrides import TorchFunctionMode

# All that our nets and Stable-Baselines3's policies call, to make weights and to sample actions.
_RANDOM_FUNCTIONS = frozenset({
    torch.randn, torch.multinomial, torch.Tensor.exponential_, torch.Tensor.normal_, torch.Tensor.uniform_,
    torch.nn.init.kaiming_uniform_, torch.nn.init.uniform_,
})  # fmt: skip


class DrawingFrom(TorchFunctionMode):
    """Within this, torch draws from the generator in place of its global one. Other threads are not affected.

    Neither torch's layers nor Stable-Baselines3's policies take a generator as an argument.
    """

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def __torch_function__(
        self, function: Callable[..., Any], types: object, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _RANDOM_FUNCTIONS:
            kwargs = {**(kwargs or {}), "generator": self._generator}
        return function(*args, **(kwargs or {}))


_lock = threading.Lock()
_settings_found: list[bool] = []  # by each block that is running, in any thread


@contextlib.contextmanager
def unchecked_distributions() -> Iterator[None]:
    """Their checks cost more than a small net, and cannot be exported. The last block to end puts the setting back."""
    with _lock:
        _settings_found.append(Distribution._validate_args)
        Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        with _lock:
            Distribution.set_default_validate_args(_settings_found.pop())
