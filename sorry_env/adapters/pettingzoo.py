"""The PettingZoo envs, AEC and Parallel, in which the user plays every seat."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from .._play.seated import ON_ILLEGAL
from .._play.starts import as_start, begun
from .._util.inputs import as_choice, as_seed, look_up, shown
from ..engine import single
from ..engine.records import NOBODY, TRUNCATED, Array
from ..engine.seated import FORFEIT, RAISE
from ..engine.streams import NEXT_GAME, derive
from ..errors import IllegalActionError, SorryError
from ..game import Game
from ..games.rules import Rules
from ..moves import Move
from .common import (
    METADATA,
    Actions,
    IllegalShare,
    Renderer,
    as_step_limit,
    checked_options,
    checked_render_mode,
    observation_box,
    refuse_both,
    rules_from,
)

Observations = dict[str, dict[str, Array]]
Infos = dict[str, dict[str, Any]]


class _PettingZooEnv:
    """What the AEC env and the Parallel env share."""

    rules: Rules
    metadata: dict[str, Any]
    render_mode: str | None
    observation_spaces: dict[str, spaces.Dict]
    action_spaces: dict[str, Actions]
    _game: Game | None
    _renderer: Renderer

    @property
    def game(self) -> Game:
        """The `Game` that is being played. Read it, but play through the env.

        Raises:
            SorryError: The env has not been reset.
        """
        if self._game is None:
            raise SorryError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        """A `Dict` of the boxes "observation" and "action_mask". It is alike for all agents.

        Args:
            agent: One of `possible_agents`.
        """
        return look_up(self.observation_spaces, agent, "agent")

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete(action_count)`, whose `sample` takes an action mask. It is alike for all agents.

        Args:
            agent: One of `possible_agents`.
        """
        return look_up(self.action_spaces, agent, "agent")

    def state(self) -> Array:
        """All seats' observations end to end, for a central critic: float32, shape (players * observation_size,)."""
        return np.concatenate([self.game.observation(seat) for seat in range(self.rules.players)])

    def render(self) -> str | Array | None:
        """Show the whole position, hidden cards included.

        Returns:
            Text for "ansi", and uint8 of shape (560, 848, 3) for "rgb_array"; otherwise None. "human" draws in a
            window, or prints where there is no screen.
        """
        return self._renderer.render(self.game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


class SorryEnv(_PettingZooEnv, AECEnv):  # type: ignore[misc]
    """The PettingZoo AEC env, `sorry_env.env`: all seats of one game, as "player_0" and on. It needs no wrappers.

    An observation is a dict of "observation", float32 of shape (observation_size,), and "action_mask", int8 of shape
    (action_count,). An action is a whole number. The same agent often acts twice in a row.

    Rewards come to all agents at the end, and sum to zero. An episode is terminated when a side wins or forfeits, and
    truncated at the rules' `max_turns` or at `max_cycles`.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`. By default, those that `game` and `fields` describe.
        render_mode: None, "ansi", "human" or "rgb_array".
        skip_forced: Whether a seat that has only one legal action plays it automatically.
        on_illegal: "raise" (nothing changes), "forfeit" (the offender loses) or "random" (a legal move is played). The
            info counts "illegal_actions".
        game: The game's name, which the registered ids supply. By default it is that of `rules`, or "classic".
        max_cycles: The episode is truncated after `max_cycles * players` steps, whichever agents took them. None and -1
            mean no limit.
        **fields: Fields of the rules, such as `players=2`, in place of `rules`.

    Raises:
        RulesError: A field is unknown or not valid, or is given together with `rules`.
        SorryError: Another argument is not valid.

    Example:
        >>> env = sorry_env.env(players=2)
        >>> env.reset(seed=0)
        >>> for agent in env.agent_iter():
        ...     observation, reward, terminated, truncated, info = env.last()
        ...     env.step(None if terminated or truncated else observation["action_mask"].argmax())
        >>> env.game.over
        True
    """

    metadata = METADATA | {"is_parallelizable": False}
    # As in a pickle of the first release.
    _seeded = True
    _steps = 0

    def __init__(
        self, rules: Rules | None = None, render_mode: str | None = None, skip_forced: bool = False,
        on_illegal: str = "raise", *, game: str | None = None, max_cycles: int | None = None, **fields: Any,
    ) -> None:  # fmt: skip
        super().__init__()
        self.rules = rules = rules_from(rules, game, fields, SorryEnv)
        self.metadata = {**self.metadata, "name": f"sorry_{rules.name}_v{rules.version}"}
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        self.skip_forced, self.max_cycles = skip_forced, max_cycles
        self.on_illegal = on_illegal
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        actions = rules.layout.action_count
        self.action_spaces = {agent: Actions(actions) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                [
                    ("observation", observation_box(rules)),
                    ("action_mask", spaces.Box(0, 1, (actions,), np.int8)),
                ]
            )
            for agent in self.possible_agents
        }
        high = np.tile(rules.layout.high, rules.players)
        self.state_space = spaces.Box(np.zeros_like(high), high, dtype=np.float32)
        self._game = None
        self._seeded = False

    @property
    def on_illegal(self) -> str:
        """The argument of this name. It may be changed at any time."""
        return ON_ILLEGAL[self._on_illegal]

    @on_illegal.setter
    def on_illegal(self, value: str) -> None:
        self._on_illegal = as_choice(value, "on_illegal", ON_ILLEGAL)

    @property
    def max_cycles(self) -> int | None:
        """The argument of this name. It may be changed at any time."""
        return self.__dict__.get("max_cycles")  # where pickles have it, if they do

    @max_cycles.setter
    def max_cycles(self, value: int | None) -> None:
        self.__dict__["max_cycles"] = as_step_limit(value, "max_cycles")

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode.

        Args:
            seed: The game's seed, from 0 to 2**64 - 1. The seeds of later episodes are derived from it. Until a seed is
                given, every reset picks a random one.
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game. Any other key warns.

        Raises:
            PositionError: The "game" is over, or has other rules.
            SorryError: The seed or the seat is not valid, or both options are given.
        """
        given = checked_options(options, ("first", "game"))
        first, position = given.get("first"), given.get("game")
        refuse_both(first, position)
        if seed is None and self._seeded and self._game is not None:
            seed = int(derive(np.uint64(self._game.seed), NEXT_GAME))
        if position is None:
            self._game = Game(self.rules, seed, first)
        else:
            self._game = begun(as_start(position, self.rules, 'the option "game"'), self.rules, as_seed(seed))
        self._seeded |= seed is not None
        self._steps = 0
        if self.skip_forced:
            opening = self._game.copy()
            self._game._skip_forced()
            if self._game.over:  # Nobody ever had a choice, but a new game must be running.
                self._game = opening
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal_actions": 0} for agent in self.agents}
        self._skip_agent_selection = None
        self.agent_selection = self.agents[self._game.player]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """What an agent may know.

        Args:
            agent: One of `possible_agents`.

        Returns:
            New arrays under "observation" and "action_mask". The mask is all 0 unless the agent is to act.

        Raises:
            SorryError: The agent is unknown, or the env has not been reset.
        """
        observation, mask = self.game._shown(look_up(self._seats, agent, "agent"))
        return {"observation": observation, "action_mask": mask}

    def step(self, action: SupportsIndex | Move | None) -> None:
        """Play an action for `agent_selection`.

        Args:
            action: A whole number, or a `Move`. Once the episode is over, step each remaining agent with None.

        Raises:
            IllegalActionError: It is no whole number, or it is illegal and `on_illegal` is "raise". Nothing changes.
            SorryError: The env has not been reset, or all agents have left.
        """
        game = self.game
        if not self.agents:
            raise SorryError("the game is over and all agents have left; call reset()")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self._illegal_share.taken += 1
        if not game._try_step(action):
            self._handle_illegal(action)
        if self.skip_forced:
            game._skip_forced()
        self._steps += 1
        if self.max_cycles and self._steps >= self.max_cycles * self._steps_per_cycle() and not game.over:
            game._state["status"] = TRUNCATED
        if game.over:
            # Rewards come only now, so each seat's sum since it last acted is just its return.
            self.rewards = dict(zip(self.agents, game.returns, strict=True))
            self._cumulative_rewards = self.rewards.copy()
            self.truncations = dict.fromkeys(self.agents, game.truncated)
            self.terminations = dict.fromkeys(self.agents, not game.truncated)
        self.agent_selection = self.agents[game.player]
        if self.render_mode == "human":
            self.render()

    def _steps_per_cycle(self) -> int:
        return self.rules.players

    @functools.cached_property
    def _illegal_share(self) -> IllegalShare:
        return IllegalShare()

    def _handle_illegal(self, action: Any) -> None:
        game, agent = self.game, self.agent_selection
        if self._on_illegal == RAISE:
            raise game._refusal(action)
        self.infos[agent] = {"illegal_actions": self.infos[agent]["illegal_actions"] + 1}
        self._illegal_share.note(1, self.on_illegal)
        if self._on_illegal == FORFEIT:
            single.forfeit(game._state, self.rules._record)
        else:
            game._step_at_random()


def _of_aec(name: str) -> Any:
    """Setting it must reach the env that plays."""
    return property(
        operator.attrgetter(f"_aec.{name}"),
        lambda env, value: setattr(env._aec, name, value),
        doc="The argument of this name. It may be changed at any time.",
    )


class _OneStepACycle(SorryEnv):
    def _steps_per_cycle(self) -> int:
        return 1


class SorryParallelEnv(_PettingZooEnv, ParallelEnv):  # type: ignore[misc]
    """The PettingZoo Parallel env, `sorry_env.parallel_env`, for libraries that step all agents at once.

    Spaces, rewards and endings are those of `sorry_env.env`. Only the action of `active_agent` is played, and the other
    agents' actions may be left out. The mask of a waiting agent allows only action 0. An empty mask would break a
    masked policy, and a mask with one action gives it no gradient.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`. By default, those that `options` describe.
        *args: `render_mode`, `skip_forced` and `on_illegal`, as `sorry_env.env` takes them.
        **options: Any keyword of `sorry_env.env`. Here `max_cycles` counts steps.

    Raises:
        SorryError: An argument is not valid.
    """

    skip_forced, on_illegal, max_cycles = map(_of_aec, ("skip_forced", "on_illegal", "max_cycles"))
    render_mode, _renderer, _game = map(_of_aec, ("render_mode", "_renderer", "_game"))

    def __init__(self, rules: Rules | None = None, *args: Any, **options: Any) -> None:
        self._aec = aec = _OneStepACycle(rules, *args, **options)
        self.rules = aec.rules
        self.metadata = {name: value for name, value in aec.metadata.items() if name != "is_parallelizable"}
        self.possible_agents = aec.possible_agents
        self.observation_spaces, self.action_spaces = aec.observation_spaces, aec.action_spaces
        self.state_space = aec.state_space
        self.agents: list[str] = []

    @property
    def active_agent(self) -> str | None:
        """The agent that is to act. None while no episode is running."""
        return self._aec.agent_selection if self.agents else None

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin an episode.

        Args:
            seed: The game's seed, from 0 to 2**64 - 1. The seeds of later episodes are derived from it. Until a seed is
                given, every reset picks a random one.
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game. Any other key warns.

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
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the action of `active_agent`.

        Args:
            actions: A dict of actions by agent. Those of the waiting agents are ignored.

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

    def _observations(self) -> Observations:
        observations = {agent: self._aec.observe(agent) for agent in self.possible_agents}
        for agent, observation in observations.items():
            if agent != self.active_agent:
                observation["action_mask"][0] = 1
        return observations

    def _infos(self) -> Infos:
        # Numbers only: TorchRL cannot hold an agent's name.
        active = self.game.player if self.agents else NOBODY
        return {
            agent: {**self._aec.infos[agent], "active_seat": active, "is_active": seat == active}
            for seat, agent in enumerate(self.possible_agents)
        }
