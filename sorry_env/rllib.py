"""The RLlib view, and a net for its PPO that keeps to the mask. Importing this module loads torch."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from ._extras import needs_extra
from .adapters.common import as_number, observation_box
from .adapters.parallel import SorryParallelEnv
from .core.records import Array
from .engine import seated

with needs_extra("rllib"):
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

__all__ = ["MaskedModule", "SorryMultiAgentEnv"]

_ByAgent = dict[str, Any]
_NEVER = -1e9  # a logit; with minus infinity the entropy would be NaN


class SorryMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """All seats of one game. Only the seat to act is shown an observation, and at the end all are.

    `config` takes the arguments of `sorry_env.env`, with `skip_forced` on by default, and `shaping` and `gamma`
    as the learner's views have them.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        options = {"skip_forced": True, **(config or {})}
        self.shaping = as_number(options.pop("shaping", 0.0), "shaping")
        self.gamma = as_number(options.pop("gamma", 1.0), "gamma")
        self._env = env = SorryParallelEnv(**options)
        self.rules, self.render_mode = env.rules, env.render_mode
        self.possible_agents, self.agents = env.possible_agents, env.possible_agents.copy()
        mask = spaces.Box(0, 1, (env.rules.layout.action_count,), np.float32)
        space = spaces.Dict({"observations": observation_box(env.rules), "action_mask": mask})
        self.observation_spaces = dict.fromkeys(self.agents, space)
        self.action_spaces = env.action_spaces
        self._potentials: dict[str, float] = {}  # at each seat's last decision

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[_ByAgent, _ByAgent]:
        observations, infos = self._env.reset(seed, options)
        self._potentials = {agent: self._potential(agent) for agent in self._due()}
        return self._shown(observations), {agent: infos[agent] for agent in self._due()}

    def step(self, action_dict: _ByAgent) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
        observations, returns, terminated, truncated, infos = self._env.step(action_dict)
        rewards = {}
        for agent in self._due():
            potential = 0.0 if terminated[agent] else self._potential(agent)
            change = self.gamma * potential - self._potentials[agent] if agent in self._potentials else 0.0
            rewards[agent], self._potentials[agent] = returns[agent] + change, potential
        terminated["__all__"], truncated["__all__"] = all(terminated.values()), all(truncated.values())
        return self._shown(observations), rewards, terminated, truncated, {agent: infos[agent] for agent in rewards}

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def _due(self) -> list[str]:
        return [self._env.active_agent] if self._env.active_agent else self.possible_agents

    def _shown(self, observations: _ByAgent) -> _ByAgent:
        return {
            agent: {
                "observations": observations[agent]["observation"],
                "action_mask": observations[agent]["action_mask"].astype(np.float32),
            }
            for agent in self._due()
        }

    def _potential(self, agent: str) -> float:
        lead, seat = np.zeros(1), np.array([self.possible_agents.index(agent)])
        if self.shaping:
            seated.write_leads(self._env.game._state, self.rules._record, seat, lead)
        return float(self.shaping * lead[0])


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """Two MLPs, for the policy and the value, of the sizes `model_config["hidden"]`. It is also an Agent."""

    def setup(self) -> None:
        sizes = [self.observation_space["observations"].shape[0], *self.model_config.get("hidden", (64, 64))]
        self.policy, self.value = _mlp(sizes, int(self.action_space.n)), _mlp(sizes, 1)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.value(batch[Columns.OBS]["observations"]).squeeze(-1)

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> Array:
        """The best legal action for each row."""
        device = next(self.policy.parameters()).device
        with torch.no_grad():
            logits = self._logits(torch.tensor(observations, device=device), torch.tensor(masks, device=device))
        return logits.argmax(dim=-1).cpu().numpy()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self._logits(seen["observations"], seen["action_mask"])}

    def _logits(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return self.policy(observations).masked_fill(masks == 0, _NEVER)


def _mlp(sizes: Sequence[int], outputs: int) -> nn.Sequential:
    hidden = [layer for pair in itertools.pairwise(sizes) for layer in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*hidden, nn.Linear(sizes[-1], outputs))
