"""What the shipped agents share: checked input, and randomness that comes from seeds alone."""

from typing import Any

import numpy as np

from sorry_env import Game, Rules
from sorry_env._inputs import as_seed, as_seeds
from sorry_env._seeds import spread_seed
from sorry_env.choices import as_choices, check_row
from sorry_env.core.records import Array


class BaseAgent:
    def __init__(self, name: str, rules: Rules, seed: int | None = 0) -> None:
        self.name, self.rules = name, rules
        self._seed, self._choices = int(as_seed(seed)), 0

    def act(self, observations: Any, masks: Any, seeds: Any = None) -> Array:
        """One legal action for each row. Without `seeds`, the agent's own seed supplies them."""
        observations, masks, seeds = self._checked(observations, masks, seeds)
        actions = np.empty(len(masks), np.int64)
        check_row(self.rules, self._choose(observations, masks, seeds, actions))
        return actions

    def move(self, game: Game) -> int:
        """The action for a game's seat to act, as the arena would get it."""
        return int(self.act(game.observation()[None], game.action_mask()[None], [game.move_seed])[0])

    def __repr__(self) -> str:
        return f"<{self.name} for {self.rules}>"

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        """Write the actions. Returns the first row that cannot be played, or FINE."""
        raise NotImplementedError

    def _checked(self, observations: Any, masks: Any, seeds: Any) -> tuple[Array, Array, Array]:
        observations, masks = as_choices(self.rules, observations, masks)
        if seeds is None:
            seeds = spread_seed(self._seed, len(masks), self._choices)
            self._choices += len(masks)
        return observations, masks, as_seeds(seeds, len(masks))

    def _scratch(self, games: int = 2) -> Array:
        # Made for each call, so that threads can share an agent.
        return np.zeros(games, self.rules._family.state)
