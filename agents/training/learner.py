"""What the training loop needs from an algorithm, and the demonstrations from which any learner imitates a teacher."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from sorry_env import Agent, Rules
from sorry_env.internal import (
    AgentLike,
    Episodes,
    SeatedGames,
    StartPositions,
    as_actions,
    as_agent,
    as_int,
    seated,
    spread_seed,
)
from sorry_env.lowlevel import NOBODY, Array

from ..errors import RecipeError
from ..models.nets import as_numpy
from ..players.base import Wrapper
from ..store.checkpoints import Checkpoint, Tensors
from .recipe import Recipe

_FIRST_GAMES, _MAX_GAMES = 4, 512  # played at once; the first tell how many choices a game has
_MAX_EMPTY_ROUNDS = 100


class Demonstrations(NamedTuple):
    """A row for each of the teacher's choices."""

    observations: Array
    masks: Array
    actions: Array
    seats: Array
    leads: Array  # of the seat's side before the choice, as shaping counts it
    returns: Array  # the seat's, at the end of the game
    choices_left: Array  # that the seat made after this one
    outcomes: Array  # by side: 1 for the winner, or equal shares of a game that was cut off

    def rows(self, rows: Array) -> "Demonstrations":
        return Demonstrations(*(column[rows] for column in self))


class _Recorded(Wrapper):
    """Plays every seat of a table."""

    def __init__(self, teacher: Agent, table: SeatedGames) -> None:
        super().__init__(teacher, table.rules)
        self._table = table
        self.asked: list[tuple[Array, ...]] = []

    def act(
        self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None,
        episodes: Episodes | None = None,
    ) -> Array:  # fmt: skip
        seen = np.array(observations), np.array(masks)  # before the teacher can change them
        actions = as_actions(super().act(observations, masks, seeds, episodes), len(seen[0]))
        rows = np.flatnonzero(self._table.due == 0)
        seats, leads = self._table.games["player"][rows].astype(np.int64), np.empty(len(rows))
        seated.write_leads(self._table.arrays, rows, seats, leads)
        self.asked.append((rows, *seen, actions.copy(), seats, leads))
        return actions


def _joined(parts: Sequence[Demonstrations]) -> Demonstrations:
    sides = max(part.outcomes.shape[1] for part in parts)
    padded = (
        part._replace(outcomes=np.pad(part.outcomes, [(0, 0), (0, sides - part.outcomes.shape[1])])) for part in parts
    )
    return Demonstrations(*map(np.concatenate, zip(*padded, strict=True)))


def record(teacher: Agent, rules: Rules, choices: int, seed: int) -> Demonstrations:
    """Whole games of the teacher against itself, until they hold this many choices."""
    parts: list[Demonstrations] = []
    games = found = 0
    while found < choices:
        if not found and games >= _FIRST_GAMES * _MAX_EMPTY_ROUNDS:
            raise RecipeError(f"there is nothing to imitate: {games} games of {rules} had no choice")
        size = min((choices - found) * games // found + 1, _MAX_GAMES) if found else _FIRST_GAMES
        if part := _play(teacher, rules, spread_seed(seed, size, games)):
            parts.append(part)
            found += len(part.actions)
        games += size
    return _joined(parts)


def _play(teacher: Agent, rules: Rules, seeds: Array) -> Demonstrations | None:
    table, everyone = SeatedGames(rules, len(seeds)), np.arange(len(seeds))
    recorded = _Recorded(teacher, table)
    table.start(everyone, seeds, np.full(len(seeds), NOBODY))
    table.let_play([recorded], [0])
    if not recorded.asked:
        return None
    rows, observations, masks, actions, seats, leads = map(np.concatenate, zip(*recorded.asked, strict=True))
    returns = table.results(everyone)[0]
    by_side = returns[:, [list(rules.side_of_seat).index(side) for side in range(rules.sides)]]
    best = (by_side == by_side.max(axis=1, keepdims=True)).astype(np.float32)
    outcomes = best / best.sum(axis=1, keepdims=True)
    left = _later_equals(rows * rules.players + seats)
    return Demonstrations(observations, masks, actions, seats, leads, returns[rows, seats], left, outcomes[rows])


def _later_equals(keys: Array) -> Array:
    """For each key, how often it comes again."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.searchsorted(keys[order], keys[order], side="right") - np.arange(len(keys)) - 1
    return counts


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

    def imitate(self, teacher: AgentLike) -> None:
        """Fit the net to the teacher's games. This has an optimiser of its own, so training begins afresh."""
        settings, random = self.recipe.imitation, np.random.default_rng([self.recipe.seed, *b"imitation"])
        listed = self.recipe.all_rules
        choices = math.ceil(settings.choices / len(listed))
        demonstrations = _joined(
            [record(as_agent(teacher, rules), rules, choices, int(random.integers(2**63))) for rules in listed]
        )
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
