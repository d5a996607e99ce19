"""What the training loop needs from an algorithm."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..checkpoints import Checkpoint, Tensors
from .module import as_numpy
from .recipe import Recipe


class Learner:
    """After `reseed`, all that follows depends only on `state`. So a resumed run equals one never stopped."""

    module: torch.nn.Module
    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.steps = 0
        torch.manual_seed(recipe.seed)

    def update(self) -> dict[str, float]:
        """Play some steps and learn from them. Returns figures for the log."""
        raise NotImplementedError

    def checkpoint(self) -> Checkpoint:
        raise NotImplementedError

    def admit(self, snapshot: Checkpoint) -> None:
        """The loop has just saved this checkpoint."""

    def reseed(self) -> None:
        raise NotImplementedError

    def state(self) -> tuple[dict[str, Any], Tensors]:
        tensors = {f"module.{name}": as_numpy(value) for name, value in self.module.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": as_numpy(value) for name, value in moments.items()}
        return {"steps": self.steps}, tensors

    def restore(self, facts: dict[str, Any], tensors: Tensors, snapshot_at: Callable[[int], Checkpoint]) -> None:
        self.steps = int(facts["steps"])
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            kind, _, name = key.partition(".")
            if kind == "module":
                weights[name] = torch.from_numpy(value)
            elif kind == "optimizer":
                index, _, name = name.partition(".")
                moments.setdefault(int(index), {})[name] = torch.from_numpy(
                    value.squeeze() if name == "step" else value
                )
        self.module.load_state_dict(weights)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def _seed_now(self) -> int:
        return int(np.random.SeedSequence([self.recipe.seed, self.steps]).generate_state(1, np.uint64)[0])

    def _remaining(self) -> float:
        """The learning rate falls with this, in a line from 1 to 0."""
        return max(1 - self.steps / self.recipe.steps, 0.0)
