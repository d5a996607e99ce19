"""TD(lambda): a value net of afterstates learns by playing all seats."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sorry_env import Agent
from sorry_env.lowlevel import MAX_SEATS, Array, action_buffer, check_row, new_states, rules_record

from ..checkpoints import Checkpoint, Tensors
from ..compiled import luck, self_play
from ..compiled.net import list_choices, slot, workspace_for
from ..compiled.sparse import FEATURE, MAX_ACTIVE, FeatureRows
from ..nets import ValueAgent
from ..players.base import choices_from
from .imitation import Lessons
from .learner import Learner
from .module import AfterstateNet
from .recipe import Recipe
from .weights import load_net

_SPARE_MOVES = 20_000  # to finish the last game of an update
_PASSES_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.
_IMITATION_SHARPNESS = 20.0  # Moves differ by a few hundredths in the logarithm of their odds.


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
        rate = self.optimizer.param_groups[0]["lr"] = td.learning_rate * self._remaining()
        shuffler, passes = np.random.default_rng(seed), _PASSES_WITHOUT_LUCK if without_luck else 1
        order = np.concatenate([shuffler.permutation(moves) for _ in range(passes)])
        losses = [self._learn(rows) for rows in np.array_split(order, max(len(order) // td.minibatch, 1))]
        self.steps += moves
        return {"games": games, "loss": float(np.mean(losses)), "learning_rate": rate}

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

    def take_weights(self, checkpoint: Checkpoint) -> None:
        load_net(self.module, checkpoint.tensors)

    def imitation_loss(self, lessons: Lessons) -> torch.Tensor:
        """The teacher's move should have the best odds, and the chances after it should foresee the winner."""
        rules, size, legal = self.recipe.rules, len(lessons.actions), np.count_nonzero(lessons.masks)
        inputs = FeatureRows(np.empty((size + legal) * MAX_ACTIVE, FEATURE), np.empty((size + legal, 2), np.int64))
        listed, choices = np.empty((legal, 3), np.int64), choices_from(rules, lessons.observations, lessons.masks)
        check_row(rules, list_choices(choices, action_buffer(rules), inputs, listed))
        rows, actions, afterstates = listed.T
        logits = self.module(inputs.features, inputs.spans[afterstates]).cpu()
        logits = logits.gather(1, torch.from_numpy(self._outputs()[lessons.seats[rows]]))
        own = torch.from_numpy(np.take(rules.side_of_seat, lessons.seats[rows]).astype(np.int64))[:, None]
        odds = logits.gather(1, own)[:, 0] - logits.scatter(1, own, -50.0).logsumexp(1)
        scores = odds.new_full(lessons.masks.shape, -1e8).index_put((torch.tensor(rows), torch.tensor(actions)), odds)
        taken = torch.from_numpy(actions == lessons.actions[rows])
        outcomes = torch.from_numpy(lessons.outcomes)
        choosing = cross_entropy(scores * _IMITATION_SHARPNESS, torch.from_numpy(lessons.actions))
        return choosing + cross_entropy(logits[taken], outcomes)

    def _outputs(self) -> Array:
        """By seat and side: the net's output for that side's chance."""
        rules = self.recipe.rules
        game, record = new_states(rules, 1)[0], rules_record(rules)[0]
        return np.array(
            [[slot(game, record, seat, side) for side in range(rules.sides)] for seat in range(rules.players)]
        )

    def checkpoint(self) -> Checkpoint:
        return self._checkpoint(np.float16)  # half the size

    def _checkpoint(self, dtype: type) -> Checkpoint:
        tensors: Tensors = {name: tensor.astype(dtype) for name, tensor in self.module.tensors().items()}
        return Checkpoint(self.recipe.rules, {"name": ValueAgent.architecture}, tensors)
