"""What the training loop needs from an algorithm."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from sorry_env import Agent
from sorry_env.internal import (
    AgentLike,
    StartPositions,
    as_int,
)

from ..errors import RecipeError
from ..models.nets import as_numpy
from ..store.checkpoints import Checkpoint, Tensors
from .demonstrations import Demonstrations, Recorded, played_by
from .recipe import Recipe


class UpdateAbandoned(Exception):
    """A callback stopped an update before anything was learned from it."""


class Learner:
    """After `reseed`, all that follows depends only on `state`. So a resumed run equals one never stopped.

    No global generator is used: the run sees to that for the first weights.
    """

    module: torch.nn.Module
    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        self.recipe, self.opponents = recipe, opponents
        self.steps = 0

    def update(self) -> dict[str, float]:
        """Play some steps and learn from them. Returns figures for the log."""
        raise NotImplementedError

    def checkpoint(self) -> Checkpoint:
        raise NotImplementedError

    def admit(self, snapshot: Checkpoint) -> None:
        """The loop has just saved this checkpoint."""

    def reseed(self) -> None:
        raise NotImplementedError

    def take_weights(self, checkpoint: Checkpoint) -> None:
        """Start from a checkpoint in which `inputs.misfit` finds no fault."""
        raise NotImplementedError

    def imitate(self, teacher: AgentLike | Recorded) -> None:
        """Fit the net to the teacher's games. This has an optimiser of its own, so training begins afresh."""
        settings, random = self.recipe.imitation, np.random.default_rng([self.recipe.seed, *b"imitation"])
        if isinstance(teacher, Recorded):
            demonstrations = teacher.demonstrations
        else:
            demonstrations = played_by(teacher, self.recipe.all_rules, settings.choices, random)
        size = len(demonstrations.actions)
        per_epoch = max(size // settings.minibatch, 1)
        optimizer = torch.optim.Adam(self.module.parameters(), settings.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, settings.epochs * per_epoch)
        for _ in range(settings.epochs):
            for rows in np.array_split(random.permutation(size), per_epoch):
                optimizer.zero_grad()
                self.imitation_loss(demonstrations.rows(rows)).backward()
                optimizer.step()
                schedule.step()

    def imitation_loss(self, demonstrations: Demonstrations) -> torch.Tensor:
        """How far the net is from making these choices, and from foreseeing how their games ended."""
        raise RecipeError(f"the algorithm {self.recipe.algorithm} cannot imitate an agent")

    def start_games_from(self, positions: StartPositions) -> None:
        raise RecipeError(f"the algorithm {self.recipe.algorithm} takes no start positions")

    def play_with(self, partners: Sequence[AgentLike]) -> None:
        """For an algorithm that `takes_partners`."""
        raise NotImplementedError

    @contextlib.contextmanager
    def calling(self, callbacks: Sequence[BaseCallback], logger: Logger) -> Iterator[None]:
        """Within this, updates call a user's Stable-Baselines3 callbacks, which record into the logger."""
        yield

    def state(self) -> tuple[dict[str, Any], Tensors]:
        tensors = {f"module.{name}": as_numpy(value) for name, value in self.module.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": as_numpy(value) for name, value in moments.items()}
        return {"steps": self.steps}, tensors

    def restore(self, header: dict[str, Any], tensors: Tensors, snapshot_at: Callable[[int], Checkpoint]) -> None:
        """Raises ValueError, among others, for a state that `state` cannot have given."""
        self.steps = as_int(header["steps"], "its count of steps", 0, 2**53)
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            kind, _, name = key.partition(".")
            if kind in ("module", "optimizer") and not (value.dtype == np.float32 and np.isfinite(value).all()):
                raise ValueError(f"{key} must hold finite 32-bit floats")
            if kind == "module":
                weights[name] = torch.from_numpy(value)
            elif kind == "optimizer":
                index, _, name = name.partition(".")
                moments.setdefault(int(index), {})[name] = torch.from_numpy(
                    value.squeeze() if name == "step" else value
                )
        self._check_moments(moments)
        self.module.load_state_dict(weights)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def _check_moments(self, moments: dict[int, dict[str, torch.Tensor]]) -> None:
        """torch checks none of this, and its fused Adam writes past the end of a moment that is too small."""
        shapes = {index: weights.shape for index, weights in enumerate(self.optimizer.param_groups[0]["params"])}
        for index, own in moments.items():
            wanted = {"step": (), "exp_avg": shapes.get(index), "exp_avg_sq": shapes.get(index)}
            found = {name: moment.shape for name, moment in own.items()}
            if found != wanted or own["step"] < 0 or (own["exp_avg_sq"] < 0).any():
                raise ValueError(f"the optimiser's state for parameter {index} does not fit the net")

    def _seed_now(self) -> int:
        return int(np.random.SeedSequence([self.recipe.seed, self.steps]).generate_state(1, np.uint64)[0])

    def _remaining(self) -> float:
        """The learning rate falls with this, in a line from 1 to 0."""
        return max(1 - self.steps / self.recipe.steps, 0.0)
