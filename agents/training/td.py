"""TD(lambda): a value net of afterstates learns by playing all seats."""

import numpy as np
import torch

from sorry_env import Agent
from sorry_env.lowlevel import MAX_SEATS, rules_record

from ..checkpoints import Checkpoint, Tensors
from ..compiled import luck, self_play
from ..compiled.net import workspace_for
from ..compiled.sparse import FEATURE, MAX_ACTIVE, FeatureRows
from ..nets import ValueAgent
from .learner import Learner
from .module import AfterstateNet
from .recipe import Recipe

_SPARE_MOVES = 20_000  # to finish the last game of an update
_PASSES_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.


class TDLearner(Learner):
    module: AfterstateNet

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        super().__init__(recipe)
        self.module = AfterstateNet(recipe.rules, recipe.net.hidden, MAX_SEATS).to(recipe.device)
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)
        size = recipe.td.moves + _SPARE_MOVES
        inputs = FeatureRows(np.empty(size * MAX_ACTIVE, FEATURE), np.empty((size, 2), np.int64))
        self._buffer = self_play.Buffer(np.zeros(size, self_play.STEP), inputs, np.zeros((MAX_SEATS, MAX_SEATS)))

    def reseed(self) -> None:
        """Each update seeds itself."""

    def update(self) -> dict[str, float]:
        rules, td, seed = self.recipe.rules, self.recipe.td, self._seed_now()
        net = ValueAgent("learner", rules, 0, self._checkpoint(np.float32), True).net
        without_luck = self._remaining() < td.without_luck
        settings = self_play.Settings(np.uint64(seed), td.moves, td.trace, td.explore, without_luck)
        moves, games = self_play.play(
            rules_record(rules), net, workspace_for(net, rules), luck.chance_buffers(rules), settings, self._buffer
        )
        self.optimizer.param_groups[0]["lr"] = td.learning_rate * self._remaining()
        shuffler, passes = np.random.default_rng(seed), _PASSES_WITHOUT_LUCK if without_luck else 1
        order = np.concatenate([shuffler.permutation(moves) for _ in range(passes)])
        losses = [self._learn(rows) for rows in np.array_split(order, max(len(order) // td.minibatch, 1))]
        self.steps += moves
        return {"games": games, "loss": float(np.mean(losses))}

    def _learn(self, rows: np.ndarray) -> float:
        steps, (features, spans) = self._buffer.steps[rows], self._buffer.inputs
        targets = torch.from_numpy(steps["target"].copy()).to(self.recipe.device)
        absent = torch.from_numpy(steps["absent"] != 0).to(self.recipe.device)
        logits = self.module(features, spans[rows]).masked_fill(absent, -50)
        loss = -(targets * logits.log_softmax(1)).sum(1).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return float(loss.detach())

    def checkpoint(self) -> Checkpoint:
        return self._checkpoint(np.float16)  # half the size

    def _checkpoint(self, dtype: type) -> Checkpoint:
        tensors: Tensors = {name: tensor.astype(dtype) for name, tensor in self.module.tensors().items()}
        return Checkpoint(self.recipe.rules, {"name": ValueAgent.architecture}, tensors)
