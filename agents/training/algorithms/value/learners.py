"""Value nets of afterstates that learn by TD(lambda): in self-play, from search, or against given opponents."""

import warnings

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sorry_env import Agent
from sorry_env.internal import MAX_SEATS, has_hidden_cards, spread_seed
from sorry_env.lowlevel import NOBODY, WON, Array

from ....arena.plan import Seating
from ....arena.table import ArenaGames
from ....compiled.self_play import ALTERNATIVE, PLAYED, Script, SelfPlaySettings
from ....models.features import afterstates_of
from ....models.nets import AfterstateNet, TacticalNet, load_net
from ....nets import TacticalAgent, ValueAgent
from ....players.base import Wrapper
from ....store.checkpoints import Checkpoint, Tensors
from ...demonstrations import Demonstrations
from ...learner import Learner
from ...recipe import Recipe
from . import LookaheadSettings, TDSettings
from .self_play import Moves, SelfPlay

_EPOCHS_WITHOUT_LUCK = 2  # Those targets cost more to make, and have little noise to overfit.
_FIRST_GAMES, _MAX_GAMES = 16, 2048  # played at once; the first tell how many moves a game has
_OUTCLASSED = 0.5  # A reply that wins less than this share of par plays itself.
_GAMES_TO_JUDGE = 100  # that, at least
_IMITATION_SHARPNESS = 20.0  # Moves differ by a few hundredths in the logarithm of their odds.


class TDLearner(Learner):
    """It plays all seats."""

    module: AfterstateNet
    _deterministic = True

    def __init__(self, recipe: Recipe, opponents: list[Agent]) -> None:
        super().__init__(recipe, opponents)
        tactical = recipe.net.policy == "tactical"
        self._kind, module = (TacticalAgent, TacticalNet) if tactical else (ValueAgent, AfterstateNet)
        self.module = module(recipe.rules, recipe.net.hidden, MAX_SEATS).to(recipe.device)
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)
        self.module.threads = recipe.threads
        self._self_play = SelfPlay(recipe.rules, self._settings.moves, recipe.threads)

    @property
    def _settings(self) -> TDSettings | LookaheadSettings:
        return self.recipe.section(TDSettings)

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
        td = self.recipe.section(TDSettings)
        without_luck = self._remaining() < td.without_luck
        moves = self._moves(player, SelfPlaySettings(np.uint64(seed), td.trace, td.explore, without_luck))
        return moves, _EPOCHS_WITHOUT_LUCK if without_luck else 1

    def _moves(self, player: ValueAgent, settings: SelfPlaySettings) -> Moves:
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

    def imitation_loss(self, demonstrations: Demonstrations) -> torch.Tensor:
        """The teacher's move should have the best odds, and the chances after it should foresee the winner."""
        inputs, listed = afterstates_of(
            self.recipe.rules, demonstrations.observations, demonstrations.masks, self.module.tactical
        )
        rows, actions, outputs = torch.from_numpy(listed).tensor_split([1, 2], dim=1)
        logits = self.module(*inputs).cpu().gather(1, outputs)  # by side, counted on from the mover's
        odds = logits[:, 0] - logits[:, 1:].logsumexp(1)
        scores = odds.new_full(demonstrations.masks.shape, -1e8).index_put((rows[:, 0], actions[:, 0]), odds)
        taught, sides = torch.from_numpy(demonstrations.actions), self.recipe.rules.sides
        own = np.take(self.recipe.rules.side_of_seat, demonstrations.seats)[:, None]
        outcomes = torch.from_numpy(
            np.take_along_axis(demonstrations.outcomes, (own + np.arange(sides)) % sides, axis=1)
        )
        choosing = cross_entropy(scores * _IMITATION_SHARPNESS, taught)
        return choosing + cross_entropy(logits[(actions == taught[rows])[:, 0]], outcomes)

    def checkpoint(self) -> Checkpoint:
        return self._checkpoint(np.float16)  # half the size

    def _checkpoint(self, dtype: type) -> Checkpoint:
        tensors: Tensors = {name: tensor.astype(dtype) for name, tensor in self.module.tensors().items()}
        return Checkpoint(self.recipe.rules, {"name": self._kind.architecture}, tensors)


class LookaheadLearner(TDLearner):
    """It is taught what it finds by looking ahead with itself.

    As in AlphaZero, there are two targets. One is the value of each position played, here a TD(lambda) return from
    which the luck of the draws is taken out. The other is which move was the better, here by how much it beat an
    alternative.
    """

    @property
    def _settings(self) -> LookaheadSettings:
        return self.recipe.section(LookaheadSettings)

    def _play(self, player: ValueAgent, seed: int) -> tuple[Moves, int]:
        own, shared = self._settings, not has_hidden_cards(self.recipe.rules)
        looks = 1 - self._remaining() >= own.warm_up  # A net that knows nothing yet gains little by looking ahead.
        settings = SelfPlaySettings(
            np.uint64(seed), own.trace, own.explore, looks and shared, own.compare * looks, shared
        )
        return self._moves(player, settings), own.epochs if looks else 1

    def _loss(self, steps: Array, features: Array) -> torch.Tensor:
        compared = np.flatnonzero(steps["compared"])
        pairs = steps.take(compared)
        spans = np.concatenate([steps["spans"][:, PLAYED], pairs["spans"][:, ALTERNATIVE]])
        chances = self._log_chances(features, spans, np.concatenate([steps["absent"], pairs["absent"]]))
        played, alternatives = chances.split([len(steps), len(pairs)])
        own = self._tensor(pairs["own"])
        margins = (
            played[compared].gather(1, own[:, [PLAYED]]).exp() - alternatives.gather(1, own[:, [ALTERNATIVE]]).exp()
        )
        misses = (margins[:, 0] - self._tensor(pairs["margin"])).square().sum()
        values = -(self._tensor(steps["target"]) * played).sum()
        return (values + self._settings.margin_weight * misses) / len(steps)


class ReplyLearner(TDLearner):
    """A best reply: it learns to beat given opponents, whatever their faults."""

    _deterministic = False  # It explores by sampling among its best moves.

    def _moves(self, player: ValueAgent, settings: SelfPlaySettings) -> Moves:
        """The games are played first, since opponents may be any code, and then followed in compiled code.

        Games that are nearly all lost do not show which moves are better. Until it wins some, it learns by self-play.
        """
        rules, wanted = self.recipe.rules, self.recipe.section(TDSettings).moves
        # Wrapped, for a short cut in compiled code would leave no record of the actions.
        agents = [Wrapper(agent, rules) for agent in (player, *self.opponents)]
        random = np.random.default_rng(int(settings.seed))
        scripts: list[Script] = []
        own_moves, wins = 0.0, 0
        while own_moves < wanted:
            left = (wanted - own_moves) * len(scripts) / own_moves if scripts else _FIRST_GAMES - 1
            numbers = len(scripts) + np.arange(min(int(left) + 1, _MAX_GAMES))
            sides, owners = numbers % rules.sides, random.integers(1, len(agents), (len(numbers), rules.sides))
            owners[np.arange(len(numbers)), sides] = 0
            seeds = spread_seed(int(settings.seed), len(numbers), len(scripts))
            table = ArenaGames(rules, Seating(seeds, np.full(len(numbers), NOBODY), owners, numbers), recording=True)
            table.let_play(agents, range(len(agents)))
            scripts += map(Script, table.actions(), sides.tolist())
            own_moves += table.games["moves"].sum() / rules.sides
            wins += int(np.count_nonzero((table.games["status"] == WON) & (table.games["decider"] == sides)))
            if len(scripts) >= _GAMES_TO_JUDGE and wins < _OUTCLASSED * len(scripts) / rules.sides:
                if self.steps + wanted >= self.recipe.steps:
                    warnings.warn(
                        "at the end of training, the reply still won too seldom to learn from its opponents",
                        stacklevel=1,
                    )
                return super()._moves(player, settings)
        return self._self_play.play(player.net, settings, scripts)
