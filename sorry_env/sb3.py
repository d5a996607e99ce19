"""The Stable-Baselines3 view. Importing this module loads torch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ._agents import AgentLike
from ._inputs import as_seed
from ._seeds import spread_seed
from .adapters.common import observation_box
from .adapters.learner import LearnerGames
from .core.records import Array
from .rules import Rules, as_rules

__all__ = ["SorryVecEnv"]


class SorryVecEnv(VecEnv):
    """Many games of one learner against `opponents`, for MaskablePPO. It needs no Monitor or ActionMasker.

    The options are those of the Gymnasium env: `on_illegal`, `shaping`, `gamma` and `miss_penalty`.
    An ended game's info has `episode`, whose "r" leaves shaping out, `is_success`, and `opponents`: each
    seat's position in the list of opponents, negative for the learner and for one no longer listed.
    """

    def __init__(
        self, rules: Rules, num_envs: int = 512, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        seed: int | None = 0, **options: Any,
    ) -> None:  # fmt: skip
        self.rules = as_rules(rules)
        self._games = LearnerGames(rules, num_envs, opponents, **options)
        self.render_mode = None
        super().__init__(self._games.size, observation_box(rules), spaces.Discrete(rules.layout.action_count))
        self._next_seeds: Array | None = None
        self._actions: Any = None
        self._began = time.time()
        self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset."""
        self._next_seeds = spread_seed(int(as_seed(seed)), self.num_envs)
        return self._next_seeds.tolist()

    def reset(self) -> Array:
        self._games.reset(np.arange(self.num_envs), self._next_seeds)
        self._next_seeds = None
        return self._games.observe()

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
                    "TimeLimit.truncated": bool(truncated[row]),
                    "episode": {"r": float(reward), "l": int(games.lengths[row]), "t": seconds},
                    "is_success": bool(won[row]),
                    "illegal_actions": int(games.illegal_actions[row]),
                    "opponents": games.opponents_of(row),
                }
            games.reset(rows)
        return games.observe(), rewards, dones, infos

    def action_masks(self) -> Array:
        return self._games.masks().view(np.bool_)

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | Array | None = None) -> None:
        """Change whom new games draw, and how often. Running games keep their opponents."""
        self._games.set_opponents(opponents, weights)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        result = getattr(self, method_name)(*args, **kwargs)
        if method_name == "action_masks":
            return result if indices is None else result[list(self._get_indices(indices))]
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # Episodes are reported as a Monitor would, and SB3's evaluation asks just that.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
