"""TD(lambda): a value net of afterstates learns by playing all seats."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sorry_env import Agent
from sorry_env.internal import MAX_SEATS
from sorry_env.lowlevel import Array

from ...compiled import self_play
from ...compiled.self_play import PLAYED
from ...models.features import afterstates_of
from ...models.nets import AfterstateNet, TacticalNet
from ...models.weights import load_net
from ...nets import TacticalAgent, ValueAgent
from ...store.checkpoints import Checkpoint, Tensors
from ..imitation import Lessons
from ..recipe import Recipe
from ..settings import TD, Lookahead
from .learner import Learner
from .self_play import Moves, SelfPlay

_EPOCHS_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.
_IMITATION_SHARPNESS = 20.0  # Moves differ by a few hundredths in the logarithm of their odds.


class TDLearner(Learner):
    module: AfterstateNet
    _deterministic = True

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        super().__init__(recipe)
        tactical = recipe.net.policy == "tactical"
        self._kind, module = (TacticalAgent, TacticalNet) if tactical else (ValueAgent, AfterstateNet)
        self.module = module(recipe.rules, recipe.net.hidden, MAX_SEATS).to(recipe.device)
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)
        self.module.threads = recipe.threads
        self._self_play = SelfPlay(recipe.rules, self._settings.moves, recipe.threads)

    @property
    def _settings(self) -> TD | Lookahead:
        return self.recipe.td

    def reseed(self) -> None:
        """Each update seeds itself."""

    def update(self) -> dict[str, float]:
        settings, seed = self._settings, self._seed_now()
        player = self._kind("learner", self.recipe.rules, 0, self._checkpoint(np.float32), self._deterministic)
        moves, epochs = self._play(player, seed)
        rate = self.optimizer.param_groups[0]["lr"] = settings.learning_rate * self._remaining()
        shuffler = np.random.default_rng(seed)
        order = np.concatenate([shuffler.permutation(len(moves.steps)) for _ in range(epochs)])
        losses = []
        for rows in np.array_split(order, max(len(order) // settings.minibatch, 1)):
            loss = self._loss(moves.steps.take(rows), moves.features)  # Indexing would copy field by field.
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(float(loss.detach()))
        self.steps += len(moves.steps)
        return {"games": moves.games, "loss": float(np.mean(losses)), "learning_rate": rate}

    def _play(self, player: ValueAgent, seed: int) -> tuple[Moves, int]:
        """An update's moves, and how often to learn from each."""
        td = self.recipe.td
        without_luck = self._remaining() < td.without_luck
        moves = self._moves(player, self_play.Settings(np.uint64(seed), td.trace, td.explore, without_luck))
        return moves, _EPOCHS_WITHOUT_LUCK if without_luck else 1

    def _moves(self, player: ValueAgent, settings: self_play.Settings) -> Moves:
        return self._self_play.play(player.net, settings)

    def _loss(self, steps: Array, features: Array) -> torch.Tensor:
        chances = self._log_chances(features, steps["spans"][:, PLAYED], steps["absent"])
        return -(self._tensor(steps["target"]) * chances).sum(1).mean()

    def _log_chances(self, features: Array, spans: Array, absent: Array) -> torch.Tensor:
        logits = self.module(features, np.ascontiguousarray(spans))
        return logits.masked_fill(self._tensor(absent != 0), -50).log_softmax(1)

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array.copy()).to(self.recipe.device)

    def take_weights(self, checkpoint: Checkpoint) -> None:
        load_net(self.module, checkpoint.tensors)

    def imitation_loss(self, lessons: Lessons) -> torch.Tensor:
        """The teacher's move should have the best odds, and the chances after it should foresee the winner."""
        inputs, listed = afterstates_of(self.recipe.rules, lessons.observations, lessons.masks, self.module.tactical)
        rows, actions, outputs = torch.from_numpy(listed).tensor_split([1, 2], dim=1)
        logits = self.module(*inputs).cpu().gather(1, outputs)  # by side, counted on from the mover's
        odds = logits[:, 0] - logits[:, 1:].logsumexp(1)
        scores = odds.new_full(lessons.masks.shape, -1e8).index_put((rows[:, 0], actions[:, 0]), odds)
        taught, sides = torch.from_numpy(lessons.actions), self.recipe.rules.sides
        own = np.take(self.recipe.rules.side_of_seat, lessons.seats)[:, None]
        outcomes = torch.from_numpy(np.take_along_axis(lessons.outcomes, (own + np.arange(sides)) % sides, axis=1))
        choosing = cross_entropy(scores * _IMITATION_SHARPNESS, taught)
        return choosing + cross_entropy(logits[(actions == taught[rows])[:, 0]], outcomes)

    def checkpoint(self) -> Checkpoint:
        return self._checkpoint(np.float16)  # half the size

    def _checkpoint(self, dtype: type) -> Checkpoint:
        tensors: Tensors = {name: tensor.astype(dtype) for name, tensor in self.module.tensors().items()}
        return Checkpoint(self.recipe.rules, {"name": self._kind.architecture}, tensors)
