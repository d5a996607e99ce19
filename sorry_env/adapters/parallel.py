"""The PettingZoo Parallel env."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from .._util.inputs import shown
from ..engine.records import NOBODY, Array
from ..errors import IllegalActionError, SorryError
from ..game import Game
from ..games.rules import Rules
from .aec import SorryEnv

_Observations = dict[str, dict[str, Array]]
_Infos = dict[str, dict[str, Any]]


def _of_aec(name: str) -> property:
    """Setting it must reach the env that plays."""
    return property(
        lambda env: getattr(env._aec, name),
        lambda env, value: setattr(env._aec, name, value),
        doc="The argument of this name. It may be changed at any time.",
    )


class _OneStepACycle(SorryEnv):
    def _steps_per_cycle(self) -> int:
        return 1


class SorryParallelEnv(ParallelEnv):  # type: ignore[misc]
    """The PettingZoo Parallel env, `sorry_env.parallel_env`, for libraries that step all agents at once.

    Spaces, rewards and endings are those of `sorry_env.env`. But only the action of `active_agent` counts, and the
    others may leave theirs out. Their masks allow just action 0, because an empty mask breaks masked policies, and a
    single choice gives them no gradient.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`. By default, those that `options` describe.
        *args: `render_mode`, `skip_forced` and `on_illegal`, as `sorry_env.env` takes them.
        **options: Any keyword of `sorry_env.env`. Here `max_cycles` counts steps.

    Raises:
        SorryError: An argument is not valid.
    """

    skip_forced, on_illegal, max_cycles = map(_of_aec, ("skip_forced", "on_illegal", "max_cycles"))
    render_mode = _of_aec("render_mode")

    def __init__(self, rules: Rules | None = None, *args: Any, **options: Any) -> None:
        self._aec = aec = _OneStepACycle(rules, *args, **options)
        self.rules = aec.rules
        self.metadata = {name: value for name, value in aec.metadata.items() if name != "is_parallelizable"}
        self.possible_agents = aec.possible_agents
        self.observation_spaces, self.action_spaces = aec.observation_spaces, aec.action_spaces
        self.state_space = aec.state_space
        self.agents: list[str] = []

    @property
    def game(self) -> Game:
        """The `Game` that is being played. Read it, but play through the env.

        Raises:
            SorryError: The env has not been reset.
        """
        return self._aec.game

    @property
    def active_agent(self) -> str | None:
        """The agent that is to act. None while no episode is running."""
        return self._aec.agent_selection if self.agents else None

    def observation_space(self, agent: str) -> spaces.Dict:
        """A `Dict` of the boxes "observation" and "action_mask". It is alike for all agents.

        Args:
            agent: One of `possible_agents`.
        """
        return self._aec.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete(action_count)`, whose `sample` takes an action mask. It is alike for all agents.

        Args:
            agent: One of `possible_agents`.
        """
        return self._aec.action_space(agent)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[_Observations, _Infos]:
        """Begin an episode.

        Args:
            seed: The game's, from 0 to 2**64 - 1. Later episodes follow from it; until there is one, every reset asks
                the system.
            options: "game" is a `Game` to begin from a copy of, and "first" the seat or colour that begins a new one.
                Any other key warns.

        Returns:
            Observations and infos, each by agent. An info has "active_seat" (-1 at the end), "is_active" and
            "illegal_actions".

        Raises:
            PositionError: The "game" is over, or has other rules.
            SorryError: The seed or the seat is not valid, or both options are given.
        """
        self._aec.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[_Observations, dict[str, float], dict[str, bool], dict[str, bool], _Infos]:
        """Play the action of `active_agent`.

        Args:
            actions: By agent. The others' are ignored.

        Returns:
            Observations, rewards, terminated, truncated and infos, each for every agent. Rewards come to all in the
            last step, so compute returns before you drop the rows of agents that waited.

        Raises:
            IllegalActionError: That action is missing or no whole number, or it is illegal and `on_illegal` is "raise".
            SorryError: No episode is running.
        """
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
        """All seats' observations end to end, for a central critic: float32, shape (players * observation_size,)."""
        return self._aec.state()

    def render(self) -> str | Array | None:
        """Show the whole position, hidden cards included.

        Returns:
            Text for "ansi", and uint8 of shape (560, 848, 3) for "rgb_array"; otherwise None.
        """
        return self._aec.render()

    def close(self) -> None:
        """Close the window, if there is one."""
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
