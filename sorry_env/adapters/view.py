"""What the learner's views have in common: settings that can change while they run, seeds, and Gymnasium's specs."""

import dataclasses
import enum
import functools
import gc
import inspect
import multiprocessing
import os
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium.envs.registration import EnvSpec

from .._play.agents import Agent, AgentLike
from .._play.starts import StartPositions
from .._state.buffers import spread_seed
from .._util.inputs import as_seed
from .._util.settings import plain
from ..engine.records import Array
from ..errors import SorryError
from ..game import Game
from ..games.rules import Rules
from .common import RENDER_MODES, Renderer, rules_from
from .learner import LearnerGames

SETTINGS = ("opponents", "on_illegal", "shaping", "gamma", "miss_penalty", "start_positions", "max_episode_steps")
_FIXED = ("rules", "game", "num_envs", "render_mode", "observation_space", "action_space", "threads", SETTINGS[-1])
RENDER_FPS = 2

_Value = TypeVar("_Value")
_View = TypeVar("_View", bound=type)

_SETTINGS_HELP = """
Keyword Args:
    on_illegal: What an illegal action does. "random" (the default) plays a legal one instead, with one warning;
        "forfeit" loses the episode; "raise" raises IllegalActionError, and no game changes.
    shaping: Adds this multiple of the change in the learner's lead to each reward, where a whole game's progress is
        1. It is potential-based, so the best policy stays the same. Default 0.
    gamma: Your algorithm's discount, which only `shaping` uses. Default 1.
    miss_penalty: Taken off the reward for each missed answer in Times Table. Default 0.
    start_positions: Where episodes begin. Either a list of `Game` objects, from which each episode's seed picks, or
        a function that takes a `numpy.random.Generator` and returns one. None, in either, is a new game. The cards
        that the seat to act cannot see are dealt anew. By default every episode is a new game.
    max_episode_steps: The learner's steps after which an episode is truncated. By default there is no limit but the
        rules' `max_turns`.
    threads: How many threads share the games out, from 1 (the default) to 256. It changes no result.
"""


def documents_settings(view: _View) -> _View:
    """A decorator that puts the settings, which all views take, before the errors in a view's docstring."""
    view.__doc__ = inspect.cleandoc(view.__doc__ or "").replace("\nRaises:", f"{_SETTINGS_HELP}\nRaises:")
    return view


class _Setting(Generic[_Value]):
    """An attribute that stands for the games' own, so that setting it takes effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self.__doc__ = name, f"The argument `{name}`. It may be changed at any time."

    def __get__(self, view: Any, owner: type | None = None) -> _Value:
        return self if view is None else getattr(view._games, self._name)  # type: ignore[return-value]

    def __set__(self, view: Any, value: Any) -> None:
        view._games.change(self._name, value)


class LearnerView:
    _games: LearnerGames

    opponents = _Setting[list[Agent]]()
    on_illegal = _Setting[str]()
    shaping = _Setting[float]()
    gamma = _Setting[float]()
    miss_penalty = _Setting[float]()
    start_positions = _Setting[StartPositions | None]()

    def set_opponents(
        self, opponents: AgentLike | Sequence[AgentLike], weights: Sequence[float] | Array | None = None
    ) -> None:
        """Change whom new episodes draw as opponents, and how often. Running episodes keep theirs.

        Args:
            opponents: Anything that `sorry_agents.load` takes, or a list of such.
            weights: How often each is drawn, in proportion. By default all are alike.

        Raises:
            AgentError: There is none, one cannot be loaded, or the weights are negative or all zero.
            SorryError: There is not one weight for each.
        """
        self._games.set_opponents(opponents, weights)


class VectorView(LearnerView):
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
            settings = ", ".join(SETTINGS[:-1])
            warnings.warn(f"{name!r} is kept, but changes no game; the settings are {settings}", stacklevel=3)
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


METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
_USERS_GENERATOR = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


def learner_games(rules: Rules | None, size: int, game: str | None, fields: dict[str, Any]) -> LearnerGames:
    settings = {name: fields.pop(name) for name in (*SETTINGS, "threads") if name in fields}
    return LearnerGames(rules_from(rules, game, fields), size, **settings)


def generator_of(env: Any) -> np.random.Generator:
    """Until an env is seeded, every reset asks the system, so that copies of the env go their own ways."""
    seeded = env._seeded or env._np_random_seed == _USERS_GENERATOR
    return env.np_random if seeded else np.random.default_rng()


def _storable(value: Any) -> Any:
    """The envs take each of these forms too. Agents and functions have none."""
    if isinstance(value, Rules):
        return value.to_dict()
    if isinstance(value, Game):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.value if isinstance(value, enum.Enum) else plain(value)


class StorableSpec:
    """Stands for the attribute `spec`, which `gymnasium.make` sets to the arguments as they were given.

    It keeps them as values that JSON can hold, so that Minari and others can make the env again.
    """

    def __get__(self, env: object, owner: type | None = None) -> Any:
        return None if env is None else vars(env).get("spec")

    def __set__(self, env: object, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            spec = dataclasses.replace(spec, kwargs={name: _storable(value) for name, value in spec.kwargs.items()})
        vars(env)["spec"] = spec


class _Default(int):
    """Tells a seed that was left out from one that was asked for."""


DEFAULT_SEED: int = _Default(0)

# For each view that has begun its games: the seed of its first, and whether that was by default.
_begun: weakref.WeakKeyDictionary[LearnerGames, tuple[int, bool]] = weakref.WeakKeyDictionary()


class SeededAtReset:
    """A seed takes effect when all games are next reset."""

    _games: LearnerGames
    _next_seeds: Array | None = None
    _by_default = False
    _unseeded = False  # Every reset then asks the system, so that copies of the view go their own ways.

    def _keep_seed(self, seed: int | None) -> None:
        self._by_default, self._unseeded = isinstance(seed, _Default), seed is None
        self._next_seeds = None if seed is None else spread_seed(int(as_seed(seed)), self._games.size)

    def _seeds_for_reset(self) -> Array | None:
        """None lets each game follow from its last."""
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
                stacklevel=3,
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
        gc.collect()  # An env that is no longer used may only be waiting for this.
        return found()
