"""A multi-agent env for RLlib, and a net for its PPO. It needs the extra `rllib`, and importing it loads torch."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from ._util.inputs import needs_extra
from .adapters.common import as_number, observation_box
from .adapters.pettingzoo import SorryParallelEnv
from .engine import single
from .engine.records import Array

with needs_extra("rllib"):
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

__all__ = ["MaskedModule", "SorryMultiAgentEnv"]

_ByAgent = dict[str, Any]
_MASKED_LOGIT = -1e9  # With minus infinity the entropy would be NaN.


class SorryMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """All seats of one game, as "player_0" and on.

    Only the seat to act is shown an observation, and at the end all are.

    An observation is a dict of "observations", shape (observation_size,), and "action_mask", shape (action_count,),
    both float32. Rewards and endings are those of `sorry_env.env`. Set `disable_env_checking=True`, because RLlib's
    check plays illegal actions.

    Args:
        config: The keywords of `sorry_env.parallel_env`, with `skip_forced` on by default. Two more keys set
            potential-based reward shaping, with a seat's lead as the potential. "shaping" is its weight (default 0),
            and "gamma" is its discount (default 1).

    Raises:
        SorryError: An entry is unknown or not valid.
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
        """Begin an episode.

        Args:
            seed: The game's seed. The seeds of later episodes are derived from it. Until a seed is given, every reset
                picks a random one.
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game.

        Returns:
            Observations and infos, for the agent that is to act.

        Raises:
            SorryError: The seed or an option is not valid.
        """
        observations, infos = self._env.reset(seed, options)
        self._potentials = {agent: self._potential(agent) for agent in self._observers()}
        return self._shown(observations), {agent: infos[agent] for agent in self._observers()}

    def step(self, action_dict: _ByAgent) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
        """Play the action of the agent that is to act.

        Args:
            action_dict: That action, under the agent's name.

        Returns:
            Observations, rewards, terminated, truncated and infos. The two flags have entries for every agent and for
            "__all__". The other dicts have only the agent that acts next, or all agents when the episode ends.

        Raises:
            IllegalActionError: The action is missing or no whole number, or it is illegal and `on_illegal` is "raise".
            SorryError: No episode is running.
        """
        observations, returns, terminated, truncated, infos = self._env.step(action_dict)
        rewards = {}
        for agent in self._observers():
            potential = 0.0 if terminated[agent] else self._potential(agent)
            change = self.gamma * potential - self._potentials[agent] if agent in self._potentials else 0.0
            rewards[agent], self._potentials[agent] = returns[agent] + change, potential
        terminated["__all__"], truncated["__all__"] = all(terminated.values()), all(truncated.values())
        return self._shown(observations), rewards, terminated, truncated, {agent: infos[agent] for agent in rewards}

    def render(self) -> str | Array | None:
        """Text for "ansi", and uint8 of shape (560, 848, 3) for "rgb_array"; otherwise None. It shows hidden cards."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()

    def _observers(self) -> list[str]:
        return [self._env.active_agent] if self._env.active_agent else self.possible_agents

    def _shown(self, observations: _ByAgent) -> _ByAgent:
        return {
            agent: {
                "observations": observations[agent]["observation"],
                "action_mask": observations[agent]["action_mask"].astype(np.float32),
            }
            for agent in self._observers()
        }

    def _potential(self, agent: str) -> float:
        if not self.shaping:
            return 0.0
        side = self.rules.side_of_seat[self.possible_agents.index(agent)]
        return float(self.shaping * single.lead(self._env.game._state, self.rules._record, side))


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """An RLModule for PPO on `SorryMultiAgentEnv` that keeps to the mask. It is also an `Agent`, for the arena.

    The policy and the value are two MLPs with tanh. `model_config={"hidden": [64, 64]}` gives their layers' sizes, and
    is the default. RLlib makes it, from `RLModuleSpec(module_class=MaskedModule)`.
    """

    def setup(self) -> None:
        """Make the two nets. RLlib calls this."""
        sizes = [self.observation_space["observations"].shape[0], *self.model_config.get("hidden", (64, 64))]
        self.policy, self.value = _mlp(sizes, int(self.action_space.n)), _mlp(sizes, 1)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        """The value of each observation, shape (rows,).

        Args:
            batch: RLlib's batch, with the env's observations under "obs".
            embeddings: Ignored, since the nets share no layer.
        """
        return self.value(batch[Columns.OBS]["observations"]).squeeze(-1)

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> Array:
        """The legal action with the highest logit, for each row.

        Args:
            observations: float32, shape (rows, observation_size).
            masks: Shape (rows, action_count), with 0 for each illegal action.
            seeds: Ignored, since nothing is sampled.

        Returns:
            An int64 array of shape (rows,).
        """
        device = next(self.policy.parameters()).device
        with torch.no_grad():
            logits = self._logits(torch.tensor(observations, device=device), torch.tensor(masks, device=device))
        return logits.argmax(dim=-1).cpu().numpy()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self._logits(seen["observations"], seen["action_mask"])}

    def _logits(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return self.policy(observations).masked_fill(masks == 0, _MASKED_LOGIT)


def _mlp(sizes: Sequence[int], outputs: int) -> nn.Sequential:
    hidden = [layer for pair in itertools.pairwise(sizes) for layer in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*hidden, nn.Linear(sizes[-1], outputs))
