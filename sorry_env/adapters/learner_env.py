"""What the learner's envs have in common: settings that can change while they run, access by row, and seeds."""

from __future__ import annotations

import functools
import gc
import inspect
import multiprocessing
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from .._play.agents import Agent, AgentLike
from .._play.starts import StartPositions
from .._state.buffers import spread_seed
from .._util.inputs import as_seed
from ..engine.learner import OPPONENTS, PARTNERS
from ..engine.records import Array
from ..errors import SorryError
from .common import RENDER_FPS, Renderer
from .learner import LearnerGames

_CHANGEABLE = (
    "opponents", "partners", "on_illegal", "shaping", "gamma", "miss_penalty", "counts", "bonuses", "start_positions",
)  # fmt: skip
_FIXED_SETTINGS = ("max_episode_steps", "threads")
_FIXED = ("rules", "game", "num_envs", "render_mode", "observation_space", "action_space", *_FIXED_SETTINGS)
SETTINGS = (*_CHANGEABLE, *_FIXED_SETTINGS)

_Value = TypeVar("_Value")
_Env = TypeVar("_Env", bound=type)

_SETTINGS_HELP = """
Keyword Args:
    partners: The agent that plays the learner's teammate, with four players in teams. Given a list, each episode
        samples one entry. With None (the default), the learner plays both seats. None may also be in the list.
    on_illegal: What an illegal action does. "random" (the default) plays a legal one instead, with one warning;
        "forfeit" loses the episode; "raise" raises IllegalActionError, and no game changes.
    shaping: The weight of reward shaping. Each reward gets this multiple of the change in the learner's lead, on a
        scale where a whole game's progress is 1. The shaping is potential-based, so the optimal policy stays the same.
        Default 0.
    gamma: Your algorithm's discount, which only `shaping` uses. Default 1.
    miss_penalty: Taken off the reward for each missed answer in Times Table. Default 0.
    counts: Whether each info has "counts". That is a dict from a kind of event, such as "bumps", to an array with each
        seat's count for this step. It includes the other seats' moves and forced moves. Default False.
    bonuses: Extra rewards for the events that `counts` reports. `{"home": 0.2}` adds 0.2 for each "home" that is
        counted for the learner. Unlike `shaping`, this changes the optimal policy. By default there are none.
    start_positions: Where episodes begin. Give a list of `Game` objects, and each episode's seed picks one. Or give a
        function that takes a `numpy.random.Generator` and returns a `Game`. None in place of a `Game` starts a new
        game. The cards that the seat to act cannot see are dealt again. By default every episode is a new game.
    max_episode_steps: An episode is truncated after this many of the learner's steps. By default there is no limit but
        the rules' `max_turns`.
    threads: How many threads step the games, from 1 (the default) to 256. The results do not depend on it.
"""


def documents_settings(env: _Env) -> _Env:
    """A decorator that puts the settings, which all these envs take, before the errors in an env's docstring."""
    env.__doc__ = inspect.cleandoc(env.__doc__ or "").replace("\nRaises:", f"{_SETTINGS_HELP}\nRaises:")
    return env


class _OfTheGames(Generic[_Value]):
    """An attribute that stands for the games' own, so that setting it takes effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self.__doc__ = name, f"The argument `{name}`. It may be changed at any time."

    def __get__(self, env: Any, owner: type | None = None) -> _Value:
        return self if env is None else getattr(env._games, self._name)  # type: ignore[return-value]

    def __set__(self, env: Any, value: Any) -> None:
        env._games.change(self._name, value)


class LearnerEnv:
    """An env whose games are `LearnerGames`."""

    _games: LearnerGames

    opponents = _OfTheGames[list[Agent]]()
    partners = _OfTheGames[list[Agent | None] | None]()
    on_illegal = _OfTheGames[str]()
    shaping = _OfTheGames[float]()
    gamma = _OfTheGames[float]()
    miss_penalty = _OfTheGames[float]()
    counts = _OfTheGames[bool]()
    bonuses = _OfTheGames[dict[str, float] | None]()
    start_positions = _OfTheGames[StartPositions | None]()

    def set_opponents(
        self, opponents: AgentLike | Sequence[AgentLike], weights: Sequence[float] | Array | None = None
    ) -> None:
        """Set the pool from which new episodes sample their opponents. Running episodes keep their opponents.

        Args:
            opponents: Anything that `sorry_agents.load` takes, or a list of such.
            weights: Each entry's relative probability of being sampled. By default all are equally likely.

        Raises:
            AgentError: The list is empty, an opponent cannot be loaded, or the weights are negative or all zero.
            SorryError: The number of weights differs from the number of agents.
        """
        self._games.set_pool(OPPONENTS, opponents, weights)

    def set_partners(
        self, partners: AgentLike | Sequence[AgentLike | None] | None, weights: Sequence[float] | Array | None = None
    ) -> None:
        """Set the pool from which new episodes sample the learner's partner. Running episodes keep their partners.

        Args:
            partners: Anything that `sorry_agents.load` takes, or a list of such. None lets the learner hold both seats.
            weights: Each entry's relative probability of being sampled. By default all are equally likely.

        Raises:
            AgentError: The rules have no seat for a partner, one cannot be loaded, or the weights are negative or all
                zero.
            SorryError: The number of weights differs from the number of agents.
        """
        self._games.set_pool(PARTNERS, partners, weights)


class ManyGamesEnv(LearnerEnv):
    """Libraries address a vector env as a list of single envs. Here each of those is a row of the same arrays."""

    render_mode: str | None
    _renderer: Renderer
    _notes: dict[str, dict[int, Any]] | None = None  # users' own attributes, by name and row

    def action_masks(self) -> Array:
        """Which actions are legal, in a new bool array of shape (num_envs, action_count).

        A game that is over allows just action 0, which it ignores.
        """
        return self._games.masks().view(np.bool_)

    def _render_row(self, row: int) -> Any:
        return self._renderer.render(self._games.game(row), self.render_mode, RENDER_FPS) if self.render_mode else None

    def _row_attribute(self, name: str, row: int) -> Any:
        if row in (notes := (self._notes or {}).get(name, {})):
            return notes[row]
        if name == "game":
            return self._games.game(row)
        if name == "action_masks":
            return lambda: self.action_masks()[row]
        if name == "render":
            return functools.partial(self._render_row, row)
        return getattr(self, f"single_{name}") if hasattr(self, f"single_{name}") else getattr(self, name)

    def _set_row_attributes(self, name: str, value: Any, rows: list[int]) -> None:
        if name in _FIXED:
            raise SorryError(f"{name} cannot be changed; make a new env")
        if hasattr(self, name):
            self._check_all(rows, f"{name} can be set")
            setattr(self, name, value)
            return
        if name not in (self._notes or {}):
            settings = ", ".join(_CHANGEABLE)
            warnings.warn(f"{name!r} is stored, but changes no game; the settings are {settings}", stacklevel=3)
        self._notes = {name: {}} | (self._notes or {})
        self._notes[name] |= dict.fromkeys(rows, value)

    def _call_rows(self, name: str, rows: list[int], *args: Any, **kwargs: Any) -> list[Any]:
        if name == "action_masks":
            return list(self.action_masks()[rows])
        if name == "render" or name in (self._notes or {}):
            return [self._row_attribute(name, row)(*args, **kwargs) for row in rows]
        method = getattr(self, name)
        if name in ("step", "reset"):
            raise SorryError(f"{name} cannot be called for single games; call the vector env's own")
        self._check_all(rows, f"{name} can be called")
        return [method(*args, **kwargs)] * len(rows)

    def _check_all(self, rows: list[int], what: str) -> None:
        if len(set(rows)) < self._games.size:
            raise SorryError(f"{what} only for all {self._games.size} games at once, not for {len(set(rows))}")


class _Default(int):
    """Tells a seed that was left out from one that was asked for."""


DEFAULT_SEED: int = _Default(0)

# For each env that has begun its games: the seed of its first, and whether that was by default.
_begun: weakref.WeakKeyDictionary[LearnerGames, tuple[int, bool]] = weakref.WeakKeyDictionary()


class SeededAtReset(LearnerEnv):
    """A seed takes effect when all games are next reset."""

    _next_seeds: Array | None = None
    _by_default = False
    _unseeded = False  # Every reset then asks the system, so that copies of the env go their own ways.

    def _keep_seed(self, seed: int | None) -> None:
        self._by_default, self._unseeded = isinstance(seed, _Default), seed is None
        self._next_seeds = None if seed is None else spread_seed(int(as_seed(seed)), self._games.size)

    def _reset_games(self, rows: Array, options: Mapping[str, Any], seed: int | None = None) -> None:
        """A seed that is given here is that of each of these games."""
        requests = self._games.requests(options, rows)
        seeds = self._take_seeds(rows) if seed is None else np.full(len(rows), as_seed(seed))
        self._games.reset(rows, seeds, requests)

    def _take_seeds(self, rows: Array) -> Array | None:
        """None lets each game follow from its last."""
        if len(rows) < self._games.size:
            return None
        seeds, self._next_seeds = self._next_seeds, None
        if seeds is None:
            return spread_seed(None, self._games.size) if self._unseeded else None
        _begun[self._games] = int(seeds[0]), self._by_default
        in_worker = self._by_default and multiprocessing.parent_process() is not None
        if in_worker or self._has_twin():
            warnings.warn(
                f"{type(self).__name__} has seed=0 by default, so "
                f"{'each worker process plays' if in_worker else 'two of these envs play'} the same games; "
                "give each a seed of its own, or seed=None",
                stacklevel=4,
            )
        return seeds

    def _forget_seed(self) -> None:
        _begun.pop(self._games, None)

    def _has_twin(self) -> bool:
        own, (seed, by_default) = self._games, _begun[self._games]

        def found() -> bool:
            return any(
                games is not own and games.rules == own.rules and other == seed and (by_default or default)
                for games, (other, default) in list(_begun.items())
            )

        if not found():
            return False
        # A discarded Stable-Baselines3 model lies in a reference cycle, and keeps its env alive until a collection.
        # Nothing else tells that env from one in use, and running a notebook's cell again must not warn.
        gc.collect()
        return found()
