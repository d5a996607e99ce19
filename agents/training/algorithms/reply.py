"""A best reply: a value net learns by TD(lambda) to beat given opponents, whatever their faults."""

import numpy as np

from sorry_env import Agent
from sorry_env.internal import spread_seed
from sorry_env.lowlevel import NOBODY

from ...arena.plan import Seating
from ...arena.table import Table
from ...compiled.self_play import Script, Settings
from ...nets import ValueAgent
from ...players.base import Wrapper
from ..recipe import Recipe
from .self_play import Moves
from .td import TDLearner

_FIRST_GAMES, _MAX_GAMES = 16, 2048  # played at once; the first tell how many moves a game has


class ReplyLearner(TDLearner):
    _deterministic = False  # It explores by sampling among its best moves.

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        super().__init__(recipe, opponents)
        self._opponents = opponents

    def _moves(self, player: ValueAgent, settings: Settings) -> Moves:
        """The games are played first, since opponents may be any code, and then followed in compiled code."""
        rules, wanted = self.recipe.rules, self.recipe.td.moves
        # Wrapped, for a short cut in compiled code would leave no record of the actions.
        agents = [Wrapper(agent, rules) for agent in (player, *self._opponents)]
        random = np.random.default_rng(int(settings.seed))
        scripts: list[Script] = []
        own_moves = 0.0
        while own_moves < wanted:
            left = (wanted - own_moves) * len(scripts) / own_moves if scripts else _FIRST_GAMES - 1
            numbers = len(scripts) + np.arange(min(int(left) + 1, _MAX_GAMES))
            sides, owners = numbers % rules.sides, random.integers(1, len(agents), (len(numbers), rules.sides))
            owners[np.arange(len(numbers)), sides] = 0
            seeds = spread_seed(int(settings.seed), len(numbers), len(scripts))
            table = Table(rules, Seating(seeds, np.full(len(numbers), NOBODY), owners, numbers), recording=True)
            table.let_play(agents, range(len(agents)))
            scripts += map(Script, table.actions(), sides.tolist())
            own_moves += table.games["moves"].sum() / rules.sides
        return self._self_play.play(player.net, settings, scripts)
