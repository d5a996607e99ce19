"""TD(lambda): a value net of afterstates learns by playing all seats."""

import numpy as np
import torch

from sorry_env.core.records import MAX_SEATS
from sorry_env.engine.kernel import MOST_OUTCOMES

from ..checkpoints import Checkpoint, Tensors
from ..compiled import self_play
from ..compiled.net import room_for
from ..compiled.sparse import FEATURE, MOST_ACTIVE
from ..nets import ValueAgent
from .learner import Learner
from .module import AfterstateNet
from .recipe import Recipe

_SPARE_MOVES = 20_000  # room to finish the last game of an update
_PASSES_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.


class TDLearner(Learner):
    module: AfterstateNet

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.module = AfterstateNet(recipe.rules, recipe.net.hidden, MAX_SEATS).to(recipe.device)
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)
        room = recipe.td.moves + _SPARE_MOVES
        self._steps = np.zeros(room, self_play.STEP)
        self._features = np.empty(room * MOST_ACTIVE, FEATURE)
        self._spans = np.empty((room, 2), np.int64)

    def reseed(self) -> None:
        """Each update seeds itself."""

    def update(self) -> dict[str, float]:
        rules, td, seed = self.recipe.rules, self.recipe.td, self._seed_now()
        net = ValueAgent("learner", rules, 0, self._checkpoint(np.float32), True).net
        without_luck = self._remaining() < td.without_luck
        moves, games = self_play.play(
            np.zeros(3, rules._family.state), rules._record, net, room_for(net), np.uint64(seed), td.moves, td.trace,
            td.explore, without_luck, self._steps, self._features, self._spans, np.zeros(MOST_OUTCOMES),
            np.zeros((MAX_SEATS, MAX_SEATS)),
        )  # fmt: skip
        self.optimizer.param_groups[0]["lr"] = td.learning_rate * self._remaining()
        shuffler, passes = np.random.default_rng(seed), _PASSES_WITHOUT_LUCK if without_luck else 1
        order = np.concatenate([shuffler.permutation(moves) for _ in range(passes)])
        losses = [self._learn(rows) for rows in np.array_split(order, max(len(order) // td.minibatch, 1))]
        self.steps += moves
        return {"games": games, "loss": float(np.mean(losses))}

    def _learn(self, rows: np.ndarray) -> float:
        steps = self._steps[rows]
        targets = torch.from_numpy(steps["target"].copy()).to(self.recipe.device)
        absent = torch.from_numpy(steps["absent"] != 0).to(self.recipe.device)
        logits = self.module(self._features, self._spans[rows]).masked_fill(absent, -50)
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
