"""The vector env for Stable-Baselines3. Importing this module loads torch."""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ._play.agents import AgentLike
from ._play.starts import one_each
from ._util.inputs import as_actions, as_int, as_seed, check_keywords
from .adapters.common import (
    RENDER_FPS,
    RESET_OPTIONS,
    Actions,
    Renderer,
    checked_options,
    checked_render_mode,
    observation_box,
)
from .adapters.learner import LearnerGames
from .adapters.learner_env import DEFAULT_SEED, SETTINGS, ManyGamesEnv, SeededAtReset, documents_settings
from .engine.records import Array
from .games.rules import MixedRules

__all__ = ["SorryVecEnv"]


@documents_settings
class SorryVecEnv(ManyGamesEnv, SeededAtReset, VecEnv):
    """Many games of one learner against fixed opponents, for MaskablePPO. It needs no Monitor or ActionMasker.

    Observations are float32 of shape (num_envs, observation_size), and `action_masks()` gives the legal actions. A step
    runs from one of the learner's choices to its next: the opponents' moves and its own forced ones are played in
    between. Its seat is drawn anew for each episode, and its reward comes at the end.

    Example:
        >>> env = SorryVecEnv(Classic(players=2), num_envs=8, opponents="random", seed=1)
        >>> observations = env.reset()
        >>> observations, rewards, dones, infos = env.step(env.action_masks().argmax(axis=1))

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of rules with the same `layout`, from which each
            episode samples one.
        num_envs: How many games, from 1 to 1,000,000.
        opponents: Anything that `sorry_agents.load` takes, such as a name, a path or a model. Given a list, each
            opposing side samples one entry per episode.
        seed: Two envs with the same seed play the same games. They warn about it if either uses the default seed. None
            picks a random seed.
        render_mode: None, "ansi", "human" or "rgb_array".
        **options: The settings below. `set_attr` can change `opponents`, and any setting except `max_episode_steps` and
            `threads`.

    Raises:
        AgentError: An opponent cannot be loaded.
        SorryError: Another argument is not valid.
    """

    _renderer = Renderer()  # for a pickle of the first release, which never renders

    def __init__(
        self, rules: MixedRules, num_envs: int = 512, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        seed: int | None = DEFAULT_SEED, *, render_mode: str | None = None, **options: Any,
    ) -> None:  # fmt: skip
        check_keywords(SorryVecEnv, options, SETTINGS)
        self._games = LearnerGames(rules, num_envs, opponents, **options)
        self.rules, first = self._games.rules, self._games.table.rules
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        super().__init__(self._games.size, observation_box(first), Actions(first.layout.action_count))
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}  # type: ignore[dict-item]
        self._actions: Any = None
        self._began = time.time()
        self._keep_seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Set the seed for the next `reset`.

        Args:
            seed: Each game's seed is derived from it. None picks a random seed.

        Returns:
            Each game's own seed.
        """
        self._keep_seed(int(as_seed(seed)))
        assert self._next_seeds is not None
        return self._next_seeds.tolist()

    def reset(self, *, options: dict[str, Any] | None = None) -> Array:
        """Begin a new episode in every game.

        Args:
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game. "seat" is the learner's seat. Each is one value for all games, or
                a list with an entry for every game. The default is what `set_options` was given since the last reset.

        Returns:
            The observations. Their infos are in `reset_infos`.

        Raises:
            PositionError: A "game" is over, or has other rules.
            SorryError: A seat is not valid, or both "game" and "first" are given.
        """
        if options is None and any(self._options):
            each = [checked_options(own) for own in one_each(self._options, self.num_envs, "options")]
            options = {name: [own.get(name) for own in each] for name in RESET_OPTIONS}
        rows = np.arange(self.num_envs)
        self._reset_options()
        self._reset_games(rows, checked_options(options))
        self.reset_infos = list(map(self._games.info_of, range(self.num_envs)))
        return self._shown(self._games.observe())

    def step_async(self, actions: Array) -> None:
        """Keep the actions for `step_wait`. `step` calls both.

        Args:
            actions: Whole numbers of shape (num_envs,).
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions, and play on to the learner's next choices. A game whose episode ends is reset at once.

        Returns:
            Observations, rewards (float32), dones and infos.

            While an episode runs, its info is empty by default. With `partners`, `counts` or a list of rules, the info
            has "seat" and "acting_seat". `counts` also adds "counts", and a list of rules adds "rules".

            When an episode ends, its info gets "terminal_observation", "TimeLimit.truncated", "is_success",
            "illegal_actions", "episode" and "opponents". The first info of the next episode is in `reset_infos`. The
            return in `info["episode"]["r"]` leaves out shaping, bonuses and penalties.

            `info["opponents"]` gives each seat's index in the list of opponents. The index is negative for a seat that
            no opponent played, and for an opponent that is no longer in the list. With `partners`, `info["partner"]` is
            the index in the list of partners. It is negative if the learner played both seats.

        Raises:
            IllegalActionError: The shape or dtype is wrong, or an action is illegal and `on_illegal` is "raise". No
                game changes.
            AgentError: An opponent failed.
            SorryError: The env was never reset, or was not reset after a step that failed or was interrupted.
        """
        games = self._games
        observations = games.step(as_actions(self._actions, self.num_envs))
        rewards, dones = games.field("reward"), games.field("ended")  # also of games whose reset a Ctrl-C has cut off
        infos = self._step_infos()
        if len(rows := dones.nonzero()[0]):
            seconds = round(time.time() - self._began, 6)
            for row in rows.tolist():
                _, terminated, truncated, won, _, _, illegal_actions, length, own_return = games.episodes.item(row)[:9]
                infos[row] |= {
                    "terminal_observation": observations[row].copy(),
                    "TimeLimit.truncated": truncated and not terminated,
                    "episode": {"r": own_return, "l": length, "t": seconds},
                    "is_success": won,
                    "illegal_actions": illegal_actions,
                    **games.met_in(row),
                }
            observations[rows] = games.reset(rows)
            for row in rows.tolist():
                self.reset_infos[row] = games.info_of(row)
        return self._shown(observations), rewards, dones, infos

    def get_images(self) -> Sequence[Array | None]:
        """A picture of each game, uint8 of shape (560, 848, 3). Without `render_mode="rgb_array"`, each is None."""
        if self.render_mode != "rgb_array":
            warnings.warn(f'pictures need render_mode="rgb_array", not {self.render_mode!r}', stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        """Close any window, let the opponents forget their games, and end the programs that the env started."""
        self._games.close()
        self._renderer.close()
        self._forget_seed()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, for each of some games.

        Args:
            attr_name: Such as "shaping", or "game" for a copy of the `Game`.
            indices: A game's index, or a list of them. By default, all.
        """
        return [self._row_attribute(attr_name, row) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Change a setting for all games. A name that is not a setting is stored with a warning, and has no effect.

        Args:
            attr_name: "opponents", "partners" and "start_positions" take effect at each game's next episode.
                "on_illegal", "shaping", "gamma", "miss_penalty", "counts" and "bonuses" take effect at the next step.
            value: As the env's constructor takes it.
            indices: By default all games. A setting can only be changed for all games at once.

        Raises:
            SorryError: The value is not valid, games are left out, or the attribute cannot be changed.
        """
        self._set_row_attributes(attr_name, value, self._rows(indices))

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        """Call a method as if on each of some single envs, and list the results.

        Args:
            method_name: `action_masks`, `render` and `reset` work on each selected game. Any other method is called
                once, on the whole env.
            *args: The method's arguments.
            indices: A game's index, or a list of them. By default, all.
            **kwargs: The method's keywords.

        Raises:
            SorryError: The method is `step`, or it works on the whole env and `indices` leaves games out.
        """
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[self._rows(indices)]
        if method_name == "reset":
            return self._reset_rows(self._rows(indices), *args, **kwargs)
        return self._call_rows(method_name, self._rows(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """For each of some games, whether it has a wrapper.

        Args:
            wrapper_class: Only `Monitor` gives True, because the env reports episodes as `Monitor` does.
                Stable-Baselines3's evaluation checks for that wrapper.
            indices: A game's index, or a list of them. By default, all.
        """
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _step_infos(self) -> list[dict[str, Any]]:
        """Only what the settings call for, since a dict for each game takes longer than its step."""
        games, columns = self._games, {}
        if games.has_step_infos:
            columns = {name: games.episodes[name] for name in ("seat", "acting_seat")}
            columns |= games.optional_infos(np.arange(self.num_envs))
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for name, column in columns.items():
            for info, value in zip(infos, _by_game(column), strict=True):
                info[name] = value
        return infos

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        listed: Any = [indices] if isinstance(indices, int | np.integer) else indices
        return [as_int(index, "an index", -self.num_envs, self.num_envs - 1) % self.num_envs for index in listed]

    def _reset_rows(
        self, indices: list[int], *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[tuple[Array, dict[str, Any]]]:
        """As if `reset` were called on each of these single envs."""
        rows = np.array(indices, np.int64)
        self._reset_games(np.unique(rows), checked_options(options), seed)
        return list(zip(self._games.observe(rows), map(self._games.info_of, indices), strict=True))

    def _shown(self, observations: Array) -> Array:
        if self.render_mode == "human":
            self.env_method("render")
        return observations


def _by_game(column: Array | dict[str, Array]) -> list[Any]:
    if isinstance(column, dict):
        return [dict(zip(column, values, strict=True)) for values in zip(*column.values(), strict=True)]
    return column.tolist()
