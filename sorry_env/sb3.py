"""The Stable-Baselines3 view. Importing this module loads torch."""

import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ._agents import AgentLike
from ._inputs import as_int, as_seed
from ._starts import one_each
from .adapters.common import Renderer, checked_render_mode, observation_box
from .adapters.learner import LearnerGames
from .adapters.options import LEARNERS_OPTIONS, checked_options, openings_from
from .adapters.seeding import DEFAULT_SEED, SeededAtReset
from .adapters.spaces import Actions
from .adapters.view import RENDER_FPS, VectorView
from .core.records import Array
from .rules import Rules, as_rules

__all__ = ["SorryVecEnv"]


class SorryVecEnv(VectorView, SeededAtReset, VecEnv):
    """Many games of one learner against `opponents`, for MaskablePPO. It needs no Monitor or ActionMasker.

    An ended game's info has `episode`, whose "r" leaves shaping out, `is_success`, and `opponents`: each
    seat's position in the list of opponents, negative for the learner and for one no longer listed.

    Args:
        rules: The game.
        num_envs: How many games.
        opponents: An agent, a name, a path, or a list of them.
        seed: Two envs with one seed play the same games. None asks the system.
        render_mode: "ansi", "human" or "rgb_array".
        **options: `on_illegal`, `shaping`, `gamma`, `miss_penalty` and `start_positions`, as the Gymnasium env takes
            them, `max_episode_steps` and `threads`. `set_attr` changes all but the last two, and `opponents`.
    """

    _renderer = Renderer()  # for a pickle of the first release, which never renders

    def __init__(
        self, rules: Rules, num_envs: int = 512, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        seed: int | None = DEFAULT_SEED, *, render_mode: str | None = None, **options: Any,
    ) -> None:  # fmt: skip
        self.rules = as_rules(rules)
        self._games = LearnerGames(rules, num_envs, opponents, **options)
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        super().__init__(self._games.size, observation_box(rules), Actions(rules.layout.action_count))
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}  # type: ignore[dict-item]
        self._actions: Any = None
        self._began = time.time()
        self._keep_seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset. Returns each game's own seed."""
        self._keep_seed(int(as_seed(seed)))
        assert self._next_seeds is not None
        return self._next_seeds.tolist()

    def reset(self, *, options: dict[str, Any] | None = None) -> Array:
        """Begin new games everywhere.

        Args:
            options: Those of the Gymnasium env, each as one value for all or as a list with an entry for every game.
                By default, what `set_options` was last given.
        """
        if options is None and any(self._options):
            each = [checked_options(own, LEARNERS_OPTIONS) for own in one_each(self._options, self.num_envs, "options")]
            options = {name: [own.get(name) for own in each] for name in LEARNERS_OPTIONS}
        rows = np.arange(self.num_envs)
        self._reset_options()
        openings = openings_from(checked_options(options, LEARNERS_OPTIONS), self.rules, self.num_envs, rows)
        self._games.reset(rows, self._seeds_for_reset(), openings)
        self.reset_infos = self._games.info_of(rows)
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        games = self._games
        rewards, terminated, truncated = games.step(self._actions)
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        rows = dones.nonzero()[0]
        if len(rows):
            won, seconds = games.won(), round(time.time() - self._began, 6)
            for row, view, reward in zip(rows.tolist(), games.observe(rows), games.returns(rows), strict=True):
                infos[row] = {
                    "terminal_observation": view,
                    "TimeLimit.truncated": bool(truncated[row] and not terminated[row]),
                    "episode": {"r": float(reward), "l": int(games.lengths[row]), "t": seconds},
                    "is_success": bool(won[row]),
                    "illegal_actions": int(games.illegal_actions[row]),
                    "opponents": games.opponents_of(row),
                }
            games.reset(rows)
            for row, info in zip(rows.tolist(), games.info_of(rows), strict=True):
                self.reset_infos[row] = info
        return self._observe(), rewards, dones, infos

    def get_images(self) -> Sequence[Array | None]:
        """A picture of each game."""
        if self.render_mode != "rgb_array":
            warnings.warn(f'pictures need render_mode="rgb_array", not {self.render_mode!r}', stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        self._renderer.close()
        self._forget_seed()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self._row_attribute(attr_name, row) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """A setting is one for all games, so `indices` must not leave any out."""
        self._set_row_attributes(attr_name, value, self._rows(indices))

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        """`action_masks`, `render` and `reset` serve single games. Any other method is called once, for all."""
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[self._rows(indices)]
        if method_name == "reset":
            return self._reset_rows(self._rows(indices), *args, **kwargs)
        return self._call_rows(method_name, self._rows(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # Episodes are reported as a Monitor would, and SB3's evaluation asks just that.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        listed: Any = [indices] if isinstance(indices, int | np.integer) else indices
        return [as_int(index, "an index", -self.num_envs, self.num_envs - 1) % self.num_envs for index in listed]

    def _reset_rows(
        self, indices: list[int], *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[tuple[Array, dict[str, Any]]]:
        """As if `reset` were called on each of these single envs."""
        rows, games = np.unique(np.array(indices, np.int64)), self._games
        openings = openings_from(checked_options(options, LEARNERS_OPTIONS), self.rules, self.num_envs, rows)
        if seed is not None:
            seeds: Array | None = np.full(len(rows), as_seed(seed))
        else:
            seeds = self._seeds_for_reset() if len(rows) == self.num_envs else None
        games.reset(rows, seeds, openings)
        asked = np.array(indices, np.int64)
        return list(zip(games.observe(asked), games.info_of(asked), strict=True))

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self.env_method("render")
        return self._games.observe()
