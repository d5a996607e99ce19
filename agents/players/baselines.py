"""The two agents that everything else is measured against."""

import numpy as np
from numpy.typing import ArrayLike

from sorry_env.internal import NO_ROW, check_row, seated
from sorry_env.lowlevel import Array, action_buffer, new_states

from ..compiled.choices import Choices
from ..compiled.greedy import (
    choose_greedily,
    choose_randomly,
    greedy_player,
    random_player,
    write_greedy_policy,
)
from .base import BaseAgent, choices_from


class Random(BaseAgent):
    """Picks uniformly among the legal actions."""

    def _choose(self, choices: Choices, out: Array) -> int:
        return choose_randomly(choices.masks, choices.seeds, out)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        legal = choices_from(self.rules, observations, masks).masks != 0
        counts = legal.sum(axis=1, keepdims=True)
        check_row(self.rules, NO_ROW if counts.all() else int(counts.argmin()))
        return legal / counts

    def _as_player(self) -> seated.Player:
        return random_player()


class Greedy(BaseAgent):
    """Wins if it can, or else takes the largest lead in progress; in Card Revenge, sheds the most cards."""

    def _choose(self, choices: Choices, out: Array) -> int:
        return choose_greedily(choices, self._two_lists(), out)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        choices = choices_from(self.rules, observations, masks)
        policy = np.zeros(choices.masks.shape)
        check_row(self.rules, write_greedy_policy(choices, self._two_lists(), policy))
        return policy

    def _as_player(self) -> seated.Player:
        return greedy_player(new_states(self.rules, 2), self._two_lists())

    def _two_lists(self) -> Array:
        one = action_buffer(self.rules)
        return np.empty((2, len(one)), one.dtype)
