"""What all agents share: checked input, and randomness that comes from seeds alone."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import AgentError, Game, Rules, lowlevel
from sorry_env._episodes import Episodes
from sorry_env._inputs import as_actions, as_seed, as_seeds
from sorry_env.lowlevel import NO_ROW, Array, check_row
from sorry_env.rules import as_rules

from ..compiled.choices import Choices


def choices_from(rules: Rules, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None) -> Choices:
    """Checked rows, with buffers of their own so that threads can share an agent. Seeds are 0 by default."""
    observations, masks = lowlevel.as_choices(rules, observations, masks)
    seeds = np.zeros(len(masks), np.uint64) if seeds is None else as_seeds(seeds, len(masks))
    return Choices(lowlevel.rules_record(rules), observations, masks, seeds, lowlevel.new_states(rules, 2))


def rows_of(choices: Choices, rows: Array | slice) -> Choices:
    return choices._replace(
        observations=choices.observations[rows], masks=choices.masks[rows], seeds=choices.seeds[rows]
    )


def told(episodes: Episodes | None) -> dict[str, Any]:
    """The keywords with which a wrapper hands `episodes` on: an agent without memory may not take them."""
    return {} if episodes is None else {"episodes": episodes}


class BaseAgent:
    """An agent with checked input, seeds of its own, and `move`. Subclass it and write `choose_actions`.

    Args:
        rules: The game that it plays.
        name: What results call it; by default its class's name.
        seed: Supplies the `seeds` when `act` is given none.

    Attributes:
        has_memory: Set it to be given `episodes` in `choose_actions`, and to have `forget` called.
    """

    has_memory = False

    def __init__(self, rules: Rules, name: str | None = None, seed: int | None = 0) -> None:
        self.name, self.rules = name or type(self).__name__, as_rules(rules)
        self._seed, self._choices = int(as_seed(seed)), 0

    def act(
        self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None,
        episodes: Episodes | None = None,
    ) -> Array:  # fmt: skip
        """One legal action for each row.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count), nonzero for each legal action.
            seeds: One for each row; by default they follow from the agent's own seed.
            episodes: Each row's episode and seat, for an agent with memory. Others ignore it.
        """
        choices = self._checked(observations, masks, seeds)
        if not self.has_memory:
            return self._actions(choices)
        actions = self._choose_remembering(choices, self._checked_episodes(episodes, choices))
        return as_actions(actions, len(choices.masks))

    def move(self, game: Game) -> int:
        """The action for a game's seat to act, as the arena would get it.

        An agent with memory follows a game and its copies from call to call. It starts afresh when it is asked
        about a position that did not follow from the last one.

        Args:
            game: A game in which a seat is to act.
        """
        return lowlevel.ask_about(self, game)

    def choose_actions(self, observations: Array, masks: Array, seeds: Array) -> ArrayLike:
        """The hook for a subclass: one legal action for each row. With `has_memory` it also gets `episodes=`.

        Args:
            observations: float32, shape (rows, observation_size).
            masks: int8, shape (rows, action_count).
            seeds: uint64, shape (rows,).
        """
        raise NotImplementedError(f"{type(self).__name__} must define choose_actions(observations, masks, seeds)")

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """How likely each action is when the agent samples, in shape (rows, action_count); 0 where it is illegal.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count).

        Raises:
            AgentError: This agent has none.
        """
        raise AgentError(f"{self.name} has no action probabilities")

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """What the agent expects of each row: a chance of winning from a value net, a return from a critic.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count).

        Raises:
            AgentError: This agent has none.
        """
        raise AgentError(f"{self.name} has no values")

    def forget(self, episode_id: int) -> None:
        """Called on an agent with memory when an episode is over.

        Args:
            episode_id: One of the `ids` that it was told.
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
        return self.choose_actions(*seen, **told(self._needed(episodes)))

    def _needed(self, episodes: Episodes | None) -> Episodes:
        if episodes is None:
            raise AgentError(f"{self.name} has memory: give act() the episodes, or ask it with move(game)")
        return episodes

    def _checked(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None) -> Choices:
        choices = choices_from(self.rules, observations, masks, seeds)
        if seeds is None:
            choices.seeds[:] = lowlevel.spread_seed(self._seed, len(choices.seeds), self._choices)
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
