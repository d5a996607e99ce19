"""What the shipped agents share: checked input, and randomness that comes from seeds alone."""

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Game, Rules, lowlevel
from sorry_env._inputs import as_seed, as_seeds
from sorry_env.lowlevel import Array, check_row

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


class BaseAgent:
    def __init__(self, name: str, rules: Rules, seed: int | None = 0) -> None:
        self.name, self.rules = name, rules
        self._seed, self._choices = int(as_seed(seed)), 0

    def act(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None) -> Array:
        """One legal action for each row. Without `seeds`, the agent's own seed supplies them."""
        choices = self._checked(observations, masks, seeds)
        actions = np.empty(len(choices.masks), np.int64)
        check_row(self.rules, self._choose(choices, actions))
        return actions

    def move(self, game: Game) -> int:
        """The action for a game's seat to act, as the arena would get it."""
        return int(self.act(game.observation()[None], game.action_mask()[None], [game.move_seed])[0])

    def __repr__(self) -> str:
        return f"<{self.name} for {self.rules}>"

    def _choose(self, choices: Choices, out: Array) -> int:
        """Write the actions. Returns the first row that cannot be played, or NO_ROW."""
        raise NotImplementedError

    def _checked(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None) -> Choices:
        choices = choices_from(self.rules, observations, masks, seeds)
        if seeds is None:
            choices.seeds[:] = lowlevel.spread_seed(self._seed, len(choices.seeds), self._choices)
            self._choices += len(choices.seeds)
        return choices
