"""The PettingZoo Parallel env."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from .._inputs import shown
from ..core.records import NOBODY, Array
from ..errors import IllegalActionError, SorryError
from ..game import Game
from ..rules import Rules
from .aec import SorryEnv

_Observations = dict[str, dict[str, Array]]
_Infos = dict[str, dict[str, Any]]


def _of_aec(name: str) -> property:
    return property(lambda env: getattr(env._aec, name), lambda env, value: setattr(env._aec, name, value))


class _OneStepACycle(SorryEnv):
    def _steps_per_cycle(self) -> int:
        return 1


class SorryParallelEnv(ParallelEnv):  # type: ignore[misc]
    """The AEC env, with its arguments, for libraries that step all agents at once.

    Only the action of `active_agent` counts. The others may leave theirs out. Their masks allow just action 0,
    because an empty mask breaks masked policies, and a single choice gives them no gradient.
    `max_cycles` counts steps.
    """

    # Setting these must reach the env that plays.
    skip_forced, on_illegal, max_cycles = map(_of_aec, ("skip_forced", "on_illegal", "max_cycles"))

    def __init__(self, rules: Rules | None = None, *args: Any, **options: Any) -> None:
        self._aec = aec = _OneStepACycle(rules, *args, **options)
        self.rules, self.render_mode = aec.rules, aec.render_mode
        self.metadata = {name: value for name, value in aec.metadata.items() if name != "is_parallelizable"}
        self.possible_agents = aec.possible_agents
        self.observation_spaces, self.action_spaces = aec.observation_spaces, aec.action_spaces
        self.state_space = aec.state_space
        self.agents: list[str] = []

    @property
    def game(self) -> Game:
        """The game being played."""
        return self._aec.game

    @property
    def active_agent(self) -> str | None:
        """Who is to act. None while no game is running."""
        return self._aec.agent_selection if self.agents else None

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._aec.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._aec.action_space(agent)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[_Observations, _Infos]:
        self._aec.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[_Observations, dict[str, float], dict[str, bool], dict[str, bool], _Infos]:
        aec, agent = self._aec, self.active_agent
        if agent is None:
            raise SorryError("no game is running; call reset()")
        if not isinstance(actions, Mapping) or agent not in actions:
            raise IllegalActionError(f"expected a dict with an action for {agent}, who is to act, not {shown(actions)}")
        aec.step(actions[agent])
        if aec.game.over:
            self.agents = []
        return self._observations(), dict(aec.rewards), dict(aec.terminations), dict(aec.truncations), self._infos()

    def state(self) -> Array:
        return self._aec.state()

    def render(self) -> Any:
        return self._aec.render()

    def close(self) -> None:
        self._aec.close()

    def _observations(self) -> _Observations:
        observations = {agent: self._aec.observe(agent) for agent in self.possible_agents}
        for agent, observation in observations.items():
            if agent != self.active_agent:
                observation["action_mask"][0] = 1
        return observations

    def _infos(self) -> _Infos:
        # Numbers only: TorchRL cannot hold an agent's name.
        active = self.game.player if self.agents else NOBODY
        return {
            agent: {**self._aec.infos[agent], "active_seat": active, "is_active": seat == active}
            for seat, agent in enumerate(self.possible_agents)
        }
