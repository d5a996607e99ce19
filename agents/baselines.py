"""The two agents that everything else is measured against."""

import numpy as np

from sorry_env.core.records import Array
from sorry_env.engine.kernel import MOST_ACTIONS
from sorry_env.seated import SeatedGames

from .base import BaseAgent
from .compiled.greedy import choose_greedily, choose_randomly, play_on_greedily


class Random(BaseAgent):
    """Picks uniformly among the legal actions."""

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        return choose_randomly(masks, seeds, out)


class Greedy(BaseAgent):
    """Wins if it can, or else takes the largest lead in progress; in Card Revenge, sheds the most cards."""

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        lists = np.empty((2, MOST_ACTIONS), np.int16)
        return choose_greedily(self._scratch(), self.rules._record, observations, masks, seeds, lists, out)

    def _play_on(self, table: SeatedGames, number: int) -> None:
        """Its choices are so quick that a trip through Python for each round would cost more than they do."""
        lists = np.empty((2, MOST_ACTIONS), np.int16)
        play_on_greedily(
            table.games, table.rules._record, number, table.owners, table.due, table.masks, self._scratch(), lists
        )
