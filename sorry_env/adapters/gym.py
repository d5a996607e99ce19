"""The Gymnasium envs: one learner against fixed opponents, in one game or in many at once."""

from __future__ import annotations

import dataclasses
import enum
import functools
import os
from collections.abc import Sequence
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from .._state.buffers import spread_seed
from .._util.inputs import as_action, as_actions, as_array, as_choice, as_seed, as_seeds
from .._util.settings import plain
from ..engine.records import Array
from ..errors import SorryError
from ..game import Game
from ..games.rules import MixedRules, Rules
from .common import (
    METADATA,
    RESET_OPTIONS,
    Actions,
    ManyActions,
    Renderer,
    checked_options,
    checked_render_mode,
    mixed_rules_from,
    observation_box,
)
from .learner import LearnerGames
from .learner_env import SETTINGS, LearnerEnv, ManyGamesEnv, documents_settings

_USERS_GENERATOR = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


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


class _GymnasiumEnv(LearnerEnv):
    """What the single env and the vector env share."""

    np_random: np.random.Generator
    _np_random_seed: int | None
    _seeded = True  # as in a pickle of the first release

    def __init__(
        self, rules: MixedRules | None, size: int, render_mode: str | None, game: str | None, fields: dict[str, Any]
    ) -> None:
        settings = {name: fields.pop(name) for name in SETTINGS if name in fields}
        self.rules = mixed_rules_from(rules, game, fields, type(self), SETTINGS)
        self._games = LearnerGames(self.rules, size, **settings)
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        self._seeded = False

    @property
    def spec(self) -> EnvSpec | None:
        """The arguments of `gymnasium.make` as values that JSON can hold, so that Minari can make the env again."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            spec = dataclasses.replace(spec, kwargs={name: _storable(value) for name, value in spec.kwargs.items()})
        vars(self)["spec"] = spec

    def _generator(self) -> np.random.Generator:
        """Until an env is seeded, every reset asks the system, so that copies of the env go their own ways."""
        seeded = self._seeded or self._np_random_seed == _USERS_GENERATOR
        return self.np_random if seeded else np.random.default_rng()


@documents_settings
class SorryGymEnv(_GymnasiumEnv, gymnasium.Env[Array, Any]):
    """One learner against fixed opponents: what `gymnasium.make("sorry/classic-v0")` gives.

    An observation is float32 of shape (observation_size,), and an action is a whole number. The legal ones are in
    `info["action_mask"]` and `action_masks()`. A step runs from one of the learner's choices to its next: the
    opponents' moves and its own forced ones are played in between.

    The learner's seat is drawn anew for each episode, and in teams it plays both seats of its side, unless it has
    `partners`. Its reward comes at the end. An episode is terminated when a side wins or forfeits, and truncated at the
    rules' `max_turns`.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of rules with the same `layout`, from which each
            episode samples one. By default the rules are made from `game` and `fields`.
        render_mode: None, "ansi", "human" or "rgb_array".
        game: The game's name, which the registered ids supply. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`. An opponent is anything
            that `sorry_agents.load` takes, and the default is "greedy". Given a list, each opposing side samples one
            entry per episode. The settings are also attributes of the unwrapped env that may be changed at any time,
            except for `max_episode_steps` and `threads`.

    Raises:
        RulesError: A field is unknown or not valid, or is given together with `rules`.
        AgentError: An opponent cannot be loaded.
        SorryError: A setting is not valid.
    """

    metadata = METADATA

    def __init__(
        self,
        rules: MixedRules | None = None,
        *,
        render_mode: str | None = None,
        game: str | None = None,
        **fields: Any,
    ) -> None:
        super().__init__(rules, 1, render_mode, game, fields)
        self.observation_space = observation_box(self._games.table.rules)
        self.action_space = Actions(self._games.table.rules.layout.action_count)
        self._last: tuple[bytes, int] | None = None

    @functools.cached_property
    def _actions(self) -> Array:
        return np.empty(1, np.int64)

    @property
    def game(self) -> Game:
        """A copy of the `Game` that is being played.

        Raises:
            SorryError: The env has not been reset.
        """
        return self._games.game(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin an episode, and play on to the learner's first choice. A game that ends before that is skipped.

        Args:
            seed: The game's seed, from 0 to 2**64 - 1. The seeds of later episodes are derived from it. Until a seed is
                given, every reset picks a random one.
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game. "seat" is the learner's seat. By default that is random, or the
                seat to act if "game" is given. Any other key gives a warning.

        Returns:
            The observation and the info. The info has "action_mask" (int8), "seat", "acting_seat", "illegal_actions"
            and "is_success", which is true once the learner has won. Where the learner holds two seats, "seat" is the
            first and "acting_seat" the one that is to act. With a list of rules, "rules" is the index of this episode's
            rules.

        Raises:
            PositionError: The "game" is over, or has other rules.
            SorryError: The seed or a seat is not valid, or both "game" and "first" are given.
        """
        rows = np.arange(1)
        requests = self._games.requests(checked_options(options), rows)
        super().reset(seed=None if seed is None else int(as_seed(seed)))
        self._seeded |= seed is not None
        drawn = self._generator().integers(2**64, dtype=np.uint64) if seed is None else seed
        observations = self._games.reset(rows, np.array([drawn], np.uint64), requests)
        self._last = None
        if self.render_mode == "human":
            self.render()
        return observations[0], self._games.info_of(0)

    def step(self, action: SupportsIndex) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play an action, and play on to the learner's next choice or the end.

        Args:
            action: A whole number.

        Returns:
            The observation, reward, terminated, truncated and info.

        Raises:
            IllegalActionError: It is no whole number, or it is illegal and `on_illegal` is "raise". Nothing changes.
            AgentError: An opponent failed.
            SorryError: No episode is running, or a step failed or was interrupted since the last reset.
        """
        self._check_running()
        games = self._games
        if self.render_mode:
            game = self.game
            self._last = game._last if game._try_step(action, resolve_chance=False) else None
        self._actions[0] = as_action(action)
        observation = games.step(self._actions)[0]
        if self.render_mode == "human":
            self.render()
        reward, terminated, truncated, info = games.report_of(0)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """Which actions are legal, in a new bool array of shape (action_count,).

        Once the game is over, only action 0 is legal.
        """
        return self._games.masks()[0].view(np.bool_)

    def render(self) -> Any:
        """Show the whole position, hidden cards included.

        Returns:
            Text for "ansi", and uint8 of shape (560, 848, 3) for "rgb_array"; otherwise None. "human" draws in a
            window, or prints where there is no screen.
        """
        game = self.game
        game._last = self._last  # The opponents' moves are made in the kernel, which keeps none.
        return self._renderer.render(game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        """Close any window, let the opponents forget their game, and end the programs that the env started."""
        self._games.close()
        self._renderer.close()

    def _check_running(self) -> None:
        if self._games.ended[0]:
            raise SorryError("no game is running; call reset()")


@documents_settings
class SorryVectorEnv(_GymnasiumEnv, ManyGamesEnv, VectorEnv[Array, Array, Array]):
    """Many games of one learner against fixed opponents: what `gymnasium.make_vec("sorry/classic-v0")` gives.

    Each game is as in `SorryGymEnv`, and all are stepped in one compiled call. Observations are float32 of shape
    (num_envs, observation_size). The legal actions are in `infos["action_mask"]` and `action_masks()`.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of rules with the same `layout`, from which each
            episode samples one. By default the rules are made from `game` and `fields`.
        num_envs: How many games, from 1 to 1,000,000.
        render_mode: None, "ansi", "human" or "rgb_array".
        autoreset_mode: When a game is reset after its episode ends. "next_step" resets it in the next step, and ignores
            that step's action. "same_step" resets it at once, and puts "final_obs" and "final_info" in the infos.
            "disabled" waits for you to call `reset`.
        game: The game's name, which the registered ids supply. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`. An opponent is anything
            that `sorry_agents.load` takes, and the default is "greedy". Given a list, each opposing side samples one
            entry per episode.

    Raises:
        RulesError: A field is unknown or not valid, or is given together with `rules`.
        AgentError: An opponent cannot be loaded.
        SorryError: Another argument is not valid.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    # By row, for games that were given a seed of their own: that seed, or the generator that it has begun.
    _own_streams: dict[int, int | np.random.Generator] | None = None

    def __init__(
        self, rules: MixedRules | None = None, num_envs: int = 1, *, render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, game: str | None = None, **fields: Any,
    ) -> None:  # fmt: skip
        super().__init__(rules, num_envs, render_mode, game, fields)
        self.num_envs = self._games.size
        spelt = str(getattr(autoreset_mode, "value", autoreset_mode)).replace("_", "")
        mode = as_choice(spelt, "autoreset_mode", [mode.value.lower() for mode in AutoresetMode])
        self.metadata = {**self.metadata, "autoreset_mode": list(AutoresetMode)[mode]}
        self.single_observation_space = observation_box(self._games.table.rules)
        self.single_action_space = Actions(self._games.table.rules.layout.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = ManyActions(np.full(self.num_envs, self._games.table.rules.layout.action_count))

    def reset(
        self, *, seed: int | Sequence[int | None] | Array | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin new episodes.

        Args:
            seed: One seed from which all games' seeds are derived, or a list with a seed (or None) for each game.
            options: "reset_mask", bool of shape (num_envs,), is true for the games to reset; by default all are. The
                others are "game", "first" and "seat", as `SorryGymEnv.reset` takes them, each as one value for all or
                as a list with an entry for every game.

        Returns:
            The observations, and infos with an array for each value that `SorryGymEnv.reset` has in its info.

        Raises:
            PositionError: A "game" is over, or has other rules.
            SorryError: A seed or an option is not valid, or the first reset leaves games out.
        """
        given = checked_options(options, (*RESET_OPTIONS, "reset_mask"))
        chosen = as_array(given.get("reset_mask", [True] * self.num_envs), "reset_mask", np.bool_, (self.num_envs,))
        rows = chosen.nonzero()[0]
        requests = self._games.requests(given, rows)
        self._games.reset(rows, self._seeds_for(rows, seed), requests)
        return self._shown(self._games.observe()), self._infos(chosen)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in each game, and play on to the learner's next choices.

        Args:
            actions: Whole numbers of shape (num_envs,), as a list, an array or a tensor.

        Returns:
            Observations, rewards (float32), terminated, truncated and infos, each with a row for every game.

        Raises:
            IllegalActionError: The shape or dtype is wrong, or an action is illegal and `on_illegal` is "raise". No
                game changes.
            AgentError: An opponent failed.
            SorryError: The env was never reset, or was not reset after a step that failed or was interrupted; or with
                `autoreset_mode="disabled"` an episode is over.
        """
        games, mode = self._games, self.metadata["autoreset_mode"]
        live = ~games.ended
        if mode == AutoresetMode.DISABLED and not live.all():
            raise SorryError(f"game {live.argmin()} is not running; reset it with the option reset_mask")
        observations = games.step(as_actions(actions, self.num_envs))
        results = games.field("reward"), games.episodes["terminated"] & live, games.episodes["truncated"] & live
        ended = games.field("ended") if mode == AutoresetMode.SAME_STEP else ~live
        final: dict[str, Any] = {}
        if len(rows := ended.nonzero()[0]):
            if mode == AutoresetMode.SAME_STEP:
                last = np.full(self.num_envs, None, object)
                for row, observation in zip(rows, observations[rows], strict=True):
                    last[row] = observation
                final = {"final_obs": last, "_final_obs": ended, "final_info": self._infos(ended)}
                final["_final_info"] = ended.copy()
            observations[rows] = games.reset(rows)
        return self._shown(observations), *results, self._infos(np.ones_like(ended)) | final

    def render(self) -> tuple[Any, ...]:
        """For each game, what `SorryGymEnv.render` gives."""
        return tuple(self._render_row(row) for row in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, a method's result or an attribute, as `SyncVectorEnv.call` gives them.

        Args:
            name: The method or attribute. `action_masks` and `render` are called for each game. Any other method is
                called once.
            *args: The method's arguments.
            **kwargs: Its keywords.

        Raises:
            SorryError: It is `step` or `reset`.
        """
        rows = list(range(self.num_envs))
        if name != "start_positions" and callable(self._row_attribute(name, 0)):
            return tuple(self._call_rows(name, rows, *args, **kwargs))
        return tuple(self._row_attribute(name, row) for row in rows)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """For each game, an attribute, as `SyncVectorEnv.get_attr` gives it.

        Args:
            name: Such as "game" or "shaping".
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting for all games. A name that is not a setting is stored with a warning, and has no effect.

        Args:
            name: "opponents", or any of the settings but "max_episode_steps" and "threads".
            values: One value for all games. As in `SyncVectorEnv.set_attr`, a list is read as one value per game. To
                give a list of agents, call `set_opponents` or `set_partners`.

        Raises:
            SorryError: The value is not valid or differs between games, or the attribute cannot be changed.
        """
        rows = list(range(self.num_envs))
        if not isinstance(values, list | tuple):
            return self._set_row_attributes(name, values, rows)
        if len(values) != self.num_envs:
            raise SorryError(f"a list must have a value for each of the {self.num_envs} games, not {len(values)}")
        if all(value is values[0] or np.array_equal(value, values[0]) for value in values):
            return self._set_row_attributes(name, values[0], rows)
        for row, value in enumerate(values):
            self._set_row_attributes(name, value, [row])

    def close_extras(self, **_: Any) -> None:
        """Close any window, let the opponents forget their games, and end the programs that the env started."""
        self._games.close()
        self._renderer.close()

    def _seeds_for(self, rows: Array, seed: Any) -> Array:
        """A game that once had a seed of its own goes on as a single env with that seed would."""
        streams = self._own_streams = self._own_streams or {}
        if seed is not None and not np.ndim(seed):
            super().reset(seed=int(as_seed(seed)))
            self._seeded = True
            for row in streams.keys() & rows.tolist():
                del streams[row]
            return spread_seed(seed, self.num_envs)[rows]
        listed = [None] * self.num_envs if seed is None else list(seed)
        seeds = as_seeds([0 if each is None else each for each in listed], self.num_envs)
        if any(listed[row] is None for row in rows):
            drawn = spread_seed(int(self._generator().integers(2**63)), self.num_envs)
        for row in rows.tolist():
            if listed[row] is not None:
                streams[row] = int(seeds[row])
            elif row in streams:
                streams[row] = generator = np.random.default_rng(streams[row])
                seeds[row] = generator.integers(2**64, dtype=np.uint64)
            else:
                seeds[row] = drawn[row]
        return seeds[rows]

    def _shown(self, observations: Array) -> Array:
        if self.render_mode == "human":
            self.render()
        return observations

    def _infos(self, present: Array) -> dict[str, Any]:
        """Every row holds its game's values, present or not, so that the masks can be used as they are."""
        return _with_masks(self._games.infos(), present)


def _with_masks(infos: dict[str, Any], present: Array) -> dict[str, Any]:
    inner = {name: _with_masks(value, present) for name, value in infos.items() if isinstance(value, dict)}
    return infos | inner | {f"_{name}": present.copy() for name in infos}
