"""TD(lambda): a value net of afterstates learns by playing all seats."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sorry_env import Agent
from sorry_env.lowlevel import MAX_SEATS, Array, new_states, rules_record

from ..checkpoints import Checkpoint, Tensors
from ..compiled import self_play
from ..compiled.net import slot
from ..nets import ValueAgent
from .imitation import Lessons
from .learner import Learner
from .listing import listing_of
from .module import AfterstateNet
from .recipe import Recipe
from .self_play import Moves, SelfPlay
from .weights import load_net

_PASSES_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.
_IMITATION_SHARPNESS = 20.0  # Moves differ by a few hundredths in the logarithm of their odds.


class TDLearner(Learner):
    module: AfterstateNet

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        super().__init__(recipe)
        self.module = AfterstateNet(recipe.rules, recipe.net.hidden, MAX_SEATS).to(recipe.device)
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)
        self.module.threads = recipe.threads
        self._self_play = SelfPlay(recipe.rules, recipe.td.moves, recipe.threads)

    def reseed(self) -> None:
        """Each update seeds itself."""

    def update(self) -> dict[str, float]:
        rules, td, seed = self.recipe.rules, self.recipe.td, self._seed_now()
        net = ValueAgent("learner", rules, 0, self._checkpoint(np.float32), True).net
        without_luck = self._remaining() < td.without_luck
        moves = self._self_play.play(net, self_play.Settings(np.uint64(seed), td.trace, td.explore, without_luck))
        rate = self.optimizer.param_groups[0]["lr"] = td.learning_rate * self._remaining()
        shuffler, passes = np.random.default_rng(seed), _PASSES_WITHOUT_LUCK if without_luck else 1
        order = np.concatenate([shuffler.permutation(len(moves.targets)) for _ in range(passes)])
        losses = [self._learn(moves, rows) for rows in np.array_split(order, max(len(order) // td.minibatch, 1))]
        self.steps += len(moves.targets)
        return {"games": moves.games, "loss": float(np.mean(losses)), "learning_rate": rate}

    def _learn(self, moves: Moves, rows: Array) -> float:
        targets, absent = (
            torch.from_numpy(each[rows]).to(self.recipe.device) for each in (moves.targets, moves.absent)
        )
        logits = self.module(moves.inputs.features, moves.inputs.spans[rows]).masked_fill(absent, -50)
        loss = -(targets * logits.log_softmax(1)).sum(1).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return float(loss.detach())

    def take_weights(self, checkpoint: Checkpoint) -> None:
        load_net(self.module, checkpoint.tensors)

    def imitation_loss(self, lessons: Lessons) -> torch.Tensor:
        """The teacher's move should have the best odds, and the chances after it should foresee the winner."""
        rules = self.recipe.rules
        listing = listing_of(rules, lessons.observations, lessons.masks, self.recipe.threads)
        rows, actions = listing.rows, listing.actions
        logits = self.module(listing.features, listing.spans[listing.sources]).cpu()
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
