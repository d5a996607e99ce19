"""Learning from search: a value net is taught what it finds by looking ahead with itself.

As in AlphaZero, there are two lessons. One is the value of each position played, here a TD(lambda) return from which
the luck of the draws is taken out. The other is which move was the better, here by how much it beat a rival.
"""

import numpy as np
import torch

from sorry_env.internal import has_hidden_cards
from sorry_env.lowlevel import Array

from ...compiled.self_play import PLAYED, RIVAL, Settings
from ...nets import ValueAgent
from ..settings import Lookahead
from .self_play import Moves
from .td import TDLearner


class LookaheadLearner(TDLearner):
    @property
    def _settings(self) -> Lookahead:
        return self.recipe.section(Lookahead)

    def _play(self, player: ValueAgent, seed: int) -> tuple[Moves, int]:
        own, shared = self._settings, not has_hidden_cards(self.recipe.rules)
        looks = 1 - self._remaining() >= own.warm_up  # A net that knows nothing yet gains little by looking ahead.
        settings = Settings(np.uint64(seed), own.trace, own.explore, looks and shared, own.compare * looks, shared)
        return self._moves(player, settings), own.epochs if looks else 1

    def _loss(self, steps: Array, features: Array) -> torch.Tensor:
        compared = np.flatnonzero(steps["compared"])
        pairs = steps.take(compared)
        spans = np.concatenate([steps["spans"][:, PLAYED], pairs["spans"][:, RIVAL]])
        chances = self._log_chances(features, spans, np.concatenate([steps["absent"], pairs["absent"]]))
        played, rivals = chances.split([len(steps), len(pairs)])
        own = self._tensor(pairs["own"])
        margins = played[compared].gather(1, own[:, [PLAYED]]).exp() - rivals.gather(1, own[:, [RIVAL]]).exp()
        misses = (margins[:, 0] - self._tensor(pairs["margin"])).square().sum()
        values = -(self._tensor(steps["target"]) * played).sum()
        return (values + self._settings.margin_weight * misses) / len(steps)
