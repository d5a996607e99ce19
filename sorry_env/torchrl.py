"""The TorchRL view. Importing this module loads torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ._agents import AgentLike
from ._extras import needs_extra
from ._inputs import as_seed
from ._seeds import spread_seed
from .adapters.learner import LearnerGames
from .core.records import Array
from .errors import SorryError
from .rules import Rules, as_rules

with needs_extra("torchrl"):
    from tensordict import TensorDict
    from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase

__all__ = ["SorryTorchEnv"]


class SorryTorchEnv(EnvBase):  # type: ignore[misc]
    """Many games of one learner against `opponents`, with the keys "observation" and "action_mask".

    The options are those of the Gymnasium env: `on_illegal`, `shaping`, `gamma` and `miss_penalty`.
    """

    def __init__(
        self, rules: Rules, num_envs: int = 512, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        seed: int | None = 0, **options: Any,
    ) -> None:  # fmt: skip
        games = LearnerGames(as_rules(rules), num_envs, opponents, **options)
        super().__init__(device="cpu", batch_size=[games.size])
        self.rules, self._games = rules, games
        size, actions = games.size, rules.layout.action_count
        high = torch.from_numpy(rules.layout.high).repeat(size, 1)
        self.observation_spec = Composite(
            observation=Bounded(torch.zeros_like(high), high, high.shape, dtype=torch.float32),
            action_mask=Binary(actions, (size, actions), dtype=torch.bool),
            shape=(size,),
        )
        self.action_spec = Categorical(actions, (size,))
        self.reward_spec = Unbounded((size, 1))
        flags = {name: Categorical(2, (size, 1), dtype=torch.bool) for name in ("done", "terminated", "truncated")}
        self.full_done_spec = Composite(flags, shape=(size,))
        self._next_seeds: Array | None = None
        self._set_seed(seed)

    def rand_action(self, tensordict: Any = None) -> Any:
        """Legal actions, so that TorchRL's checks and `rollout` without a policy keep to the rules."""
        masks = torch.from_numpy(self._games.masks())
        tensordict = TensorDict(batch_size=self.batch_size) if tensordict is None else tensordict
        return tensordict.set("action", (torch.rand(masks.shape) + 2 * masks).argmax(dim=1))

    def _set_seed(self, seed: int | None) -> None:
        """Takes effect when all games are next reset."""
        self._next_seeds = spread_seed(int(as_seed(seed)), self._games.size)

    def _reset(self, tensordict: Any = None, **options: Any) -> Any:
        if options:
            raise SorryError(f"reset takes no {next(iter(options))}; for a seed, call set_seed first")
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        if chosen is None or chosen.all():
            self._games.reset(np.arange(self._games.size), self._next_seeds)
            self._next_seeds = None
        else:
            self._games.reset(np.flatnonzero(chosen.numpy()))
        return self._show().update(self.full_done_spec.zero())

    def _step(self, tensordict: Any) -> Any:
        rewards, terminated, truncated = self._games.step(tensordict["action"].numpy())
        return self._show(reward=rewards, done=terminated | truncated, terminated=terminated, truncated=truncated)

    def _show(self, **columns: Array) -> Any:
        arrays = {name: column[:, None] for name, column in columns.items()}
        arrays |= {"observation": self._games.observe(), "action_mask": self._games.masks().view(np.bool_)}
        return TensorDict({name: torch.from_numpy(array) for name, array in arrays.items()}, self.batch_size, "cpu")
