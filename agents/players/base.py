"""What all agents share: checked input, and randomness that comes from seeds alone."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import AgentError, Game, Rules
from sorry_env.internal import (
    NO_ROW,
    Episodes,
    as_actions,
    as_choices,
    as_rules,
    as_seed,
    as_seeds,
    ask_about,
    check_row,
    dismiss,
    has_memory,
    name_of,
    spread_seed,
)
from sorry_env.lowlevel import Array, new_states, rules_record

from ..compiled.choices import Choices


def choices_from(rules: Rules, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None) -> Choices:
    """Checked rows, with buffers of their own so that threads can share an agent. Seeds are 0 by default."""
    observations, masks = as_choices(rules, observations, masks)
    seeds = np.zeros(len(masks), np.uint64) if seeds is None else as_seeds(seeds, len(masks))
    return Choices(rules_record(rules), observations, masks, seeds, new_states(rules, 2))


def rows_of(choices: Choices, rows: Array | slice) -> Choices:
    return choices._replace(
        observations=choices.observations[rows], masks=choices.masks[rows], seeds=choices.seeds[rows]
    )


def episodes_keyword(episodes: Episodes | None) -> dict[str, Any]:
    """The keywords with which a wrapper hands `episodes` on: an agent without memory may not take them."""
    return {} if episodes is None else {"episodes": episodes}


def given_name(thing: object) -> str:
    """What to call an agent that has not been loaded."""
    if isinstance(thing, str | os.PathLike):
        return os.fspath(thing)
    return str(getattr(thing, "name", None) or (thing if isinstance(thing, type) else type(thing)).__name__)


def has_our_class(agent: object) -> bool:
    """Whether its very class is one of this package's. A user's subclass is not, since it may do anything."""
    return type(agent).__module__.startswith("sorry_agents.")


class BaseAgent:
    """An agent that chooses from arrays, for many games at once. Subclass it and write `choose_actions`.

    The base class checks the input, supplies seeds and provides `move`. `load` always returns a `BaseAgent`. To think
    in pawns and cards instead, write a `Bot`.

    Args:
        rules: The game that it plays. `rules.layout` has `observation_size` and `action_count`.
        name: What results call it; by default its class's name.
        seed: Supplies the `seeds` when `act` is given none. None asks the system for one.

    Attributes:
        name: What results call it.
        rules: The game that it plays.
        has_memory: False by default. Set it to True to be given `episodes=` in `choose_actions`, and to have `forget`
            called.

    Raises:
        SorryError: `rules` is not a rules object, or `seed` is not from 0 to 2**64 - 1.

    Example:
        >>> class FirstLegal(BaseAgent):
        ...     def choose_actions(self, observations, masks, seeds):
        ...         return masks.argmax(axis=1)
    """

    has_memory = False

    def __init__(self, rules: Rules, name: str | None = None, seed: int | None = 0) -> None:
        self.name, self.rules = name or type(self).__name__, as_rules(rules)
        self._seed, self._choices = int(as_seed(seed)), 0

    def act(
        self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None,
        episodes: Episodes | None = None,
    ) -> Array:  # fmt: skip
        """Choose in a batch of games, a row for each.

        Args:
            observations: Shape (rows, observation_size), each as the seat to act sees its game.
            masks: Shape (rows, action_count), nonzero for each legal action.
            seeds: Shape (rows,), from 0 to 2**64 - 1, for any randomness in the choices. By default they follow from
                the agent's own seed, and differ from call to call.
            episodes: Each row's episode and seat, for an agent with memory. Others ignore it.

        Returns:
            An action for each row, as int64 of shape (rows,).

        Raises:
            SorryError: An array has the wrong shape, or a built-in agent finds a row that it cannot play.
            AgentError: The agent has memory, and `episodes` is missing or does not fit the rows. A `Bot` or a program
                can do without, but then remembers nothing.
        """
        choices = self._checked(observations, masks, seeds)
        if not self.has_memory:
            return self._actions(choices)
        actions = self._choose_remembering(choices, self._checked_episodes(episodes, choices))
        return as_actions(actions, len(choices.masks))

    def move(self, game: Game) -> int:
        """Choose for the seat to act in one game, which is left as it is. The game supplies the seed, as in the arena.

        An agent with memory follows a game and its copies from call to call. It starts afresh when it is asked
        about a position that did not follow from the last one.

        Args:
            game: A game under the agent's rules, in which a seat is to act.

        Returns:
            The action, for `game.step`.

        Raises:
            SorryError: The game's observations do not fit the agent's rules, or a built-in agent finds no seat to act.
        """
        return ask_about(self, game)

    def choose_actions(self, observations: Array, masks: Array, seeds: Array) -> ArrayLike:
        """The hook for a subclass. `act` calls it with checked arrays; with `has_memory` it also passes `episodes=`.

        Args:
            observations: float32, shape (rows, observation_size).
            masks: int8, shape (rows, action_count), nonzero for each legal action.
            seeds: uint64, shape (rows,). Take all randomness from these, so that matches are reproducible with any
                number of workers.

        Returns:
            A legal action for each row, as whole numbers of shape (rows,).

        Raises:
            NotImplementedError: The subclass does not define it. The built-in agents do not define it either, so call
                their `act`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define choose_actions(observations, masks, seeds)")

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """The agent's policy: how likely each action is when it samples, even if it was loaded as deterministic.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            Shape (rows, action_count). Each row sums to 1, and illegal actions have 0.

        Raises:
            AgentError: This agent has no probabilities. Nets, `random` and `greedy` have them.
        """
        raise AgentError(f"{self.name} has no action probabilities")

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """The agent's value estimate of each position, for the seat to act.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            Shape (rows,). A value net gives the chance of winning after its best move, and a critic the return.

        Raises:
            AgentError: This agent has no value estimates.
        """
        raise AgentError(f"{self.name} has no values")

    def action_values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """The mover's chance of winning after each action.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            Shape (rows, action_count), from 0 to 1, with NaN where the action is illegal.

        Raises:
            AgentError: This agent has no action values. `perfect` has them, and so do value nets such as `expert` and
                `master`.
        """
        raise AgentError(f"{self.name} has no action values; use perfect, or a value net such as expert")

    def forget(self, episode_id: int) -> None:
        """Called when an episode is over, so that an agent with memory can drop it. By default it does nothing.

        Args:
            episode_id: One of the `episodes.ids` that the agent was given.
        """

    def __repr__(self) -> str:
        return f"<{self.name} for {self.rules}>"

    def _actions(self, choices: Choices) -> Array:
        actions = np.empty(len(choices.masks), np.int64)
        if self._choose(choices, actions) == NO_ROW:
            return actions
        # Envs give an ended game, or a seat that waits, a mask with one action. Such a row needs no position.
        rows = np.flatnonzero(np.count_nonzero(choices.masks, axis=1) != 1)
        actions, chosen = (choices.masks != 0).argmax(axis=1), np.empty(len(rows), np.int64)
        at_fault = self._choose(rows_of(choices, rows), chosen)
        check_row(self.rules, at_fault if at_fault == NO_ROW else int(rows[at_fault]))
        actions[rows] = chosen
        return actions

    def _choose(self, choices: Choices, out: Array) -> int:
        """Write the actions. Returns the first row that cannot be played, or NO_ROW."""
        out[:] = as_actions(self.choose_actions(choices.observations, choices.masks, choices.seeds), len(out))
        return NO_ROW

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> ArrayLike:
        seen = choices.observations, choices.masks, choices.seeds
        return self.choose_actions(*seen, **episodes_keyword(self._needed(episodes)))

    def _needed(self, episodes: Episodes | None) -> Episodes:
        if episodes is None:
            raise AgentError(f"{self.name} has memory: give act() the episodes, or ask it with move(game)")
        return episodes

    def _checked(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None) -> Choices:
        choices = choices_from(self.rules, observations, masks, seeds)
        if seeds is None:
            choices.seeds[:] = spread_seed(self._seed, len(choices.seeds), self._choices)
            self._choices += len(choices.seeds)
        return choices

    def _checked_episodes(self, episodes: Episodes | None, choices: Choices) -> Episodes | None:
        if episodes is None:
            return None
        if not isinstance(episodes, Episodes) or len(episodes.ids) != len(choices.masks):
            raise AgentError(f"episodes must be an Episodes with an entry for each of the {len(choices.masks)} rows")
        if ((episodes.seats < 0) | (episodes.seats >= self.rules.players)).any():
            raise AgentError(f"the episodes' seats must be from 0 to {self.rules.players - 1}")
        return episodes


_PASSED_ON = ("deterministic", "digest", "notes")


class Wrapper(BaseAgent):
    """Passes all on to `inner`, which needs no more than an `act`."""

    def __init__(self, inner: Any, rules: Rules, name: str | None = None, seed: int | None = 0) -> None:
        super().__init__(rules, name or name_of(inner), seed)
        self.inner = inner
        self.has_memory = has_memory(inner)
        vars(self).update({each: getattr(inner, each) for each in _PASSED_ON if hasattr(inner, each)})

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return getattr(self.inner, "probabilities", super().probabilities)(observations, masks)

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return getattr(self.inner, "values", super().values)(observations, masks)

    def action_values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return getattr(self.inner, "action_values", super().action_values)(observations, masks)

    def forget(self, episode_id: int) -> None:
        getattr(self.inner, "forget", super().forget)(episode_id)

    def _dismiss(self) -> None:
        dismiss([self.inner])

    def _choose(self, choices: Choices, out: Array) -> int:
        out[:] = as_actions(self.inner.act(choices.observations, choices.masks, choices.seeds), len(out))
        return NO_ROW

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> ArrayLike:
        episodes = episodes if isinstance(self.inner, BaseAgent) else self._needed(episodes)
        return self.inner.act(choices.observations, choices.masks, choices.seeds, **episodes_keyword(episodes))


def unwrapped(agent: object) -> Any:
    """What a `Wrapper` holds, or else the agent itself."""
    return agent.inner if isinstance(agent, Wrapper) else agent
