"""The nets that judge the position after each legal move."""

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import AgentError
from sorry_env.internal import MAX_SEATS, answer_count, check_row, seated
from sorry_env.lowlevel import Array

from ..compiled import net, policy
from ..compiled.choices import Choices
from ..compiled.sparse import aligned
from ..players.base import choices_from
from ..store.checkpoints import Checkpoint
from .base import NetAgent, register_architecture


class _AfterstateAgent(NetAgent):
    def _read_net(self, checkpoint: Checkpoint, outputs: int, tactical: bool = False) -> net.Net:
        embedding = self._tensor(checkpoint, "embedding", net.feature_shape(self.rules, tactical)[0], None)
        hidden = self._tensor(checkpoint, "hidden.weight", None, embedding.shape[1])
        return net.Net(
            aligned(embedding),
            aligned(hidden.T if tactical else hidden),
            self._tensor(checkpoint, "hidden.bias", len(hidden)),
            self._tensor(checkpoint, "output.weight", outputs, len(hidden)),
            self._tensor(checkpoint, "output.bias", outputs),
            tactical,
        )


@register_architecture
class PolicyAgent(_AfterstateAgent):
    """Scores the afterstate of each legal move. Answers to the dice have a plain head."""

    architecture = "afterstate-policy"

    def _build(self, checkpoint: Checkpoint) -> None:
        self._net = self._read_net(checkpoint, outputs=2)
        answers = answer_count(self.rules)
        self._answers = self._tensor(checkpoint, "answers", policy.ROLLS, answers) if answers else policy.NO_ANSWERS

    def _score(self, choices: Choices, scores: Array) -> int:
        return policy.score_by_policy(
            choices, self._net, net.workspace_for(self._net, self.rules), self._answers, scores
        )

    def _as_player(self) -> seated.Player:
        return policy.player_for(policy.BY_POLICY, self._net, self._answers, self._temperature, self.rules)

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        choices, work = choices_from(self.rules, observations, masks), net.workspace_for(self._net, self.rules)
        values = np.empty(len(choices.masks))
        check_row(self.rules, policy.value_by_policy(choices, self._net, work, values))
        return values


@register_architecture
class ValueAgent(_AfterstateAgent):
    """Knows each side's chance of winning after a move, and takes the best for its own."""

    architecture = "afterstate-value"
    _sampling_temperature = 0.01

    def _build(self, checkpoint: Checkpoint) -> None:
        if answer_count(self.rules):
            raise AgentError(f"{self.name} is a value net, which cannot answer the dice")
        self.net = self._read_net(checkpoint, outputs=MAX_SEATS)

    def _score(self, choices: Choices, scores: Array) -> int:
        return net.score_by_value(choices, self.net, net.workspace_for(self.net, self.rules), scores)

    def _as_player(self) -> seated.Player:
        return policy.player_for(policy.BY_VALUE, self.net, policy.NO_ANSWERS, self._temperature, self.rules)

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return self.legal_scores(choices_from(self.rules, observations, masks)).max(axis=1)

    def action_values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        scores = self.legal_scores(choices_from(self.rules, observations, masks))
        return np.where(np.isneginf(scores), np.nan, scores)

    def checkpoint(self) -> Checkpoint:
        """Its weights, as for its present rules."""
        own = self.net
        layers = {"hidden.weight": own.hidden.T.copy() if own.tactical else own.hidden, "hidden.bias": own.hidden_bias}
        layers |= {"output.weight": own.output, "output.bias": own.output_bias}
        return Checkpoint(self.rules, {"name": self.architecture}, {"embedding": own.embedding, **layers})


@register_architecture
class TacticalAgent(ValueAgent):
    """A value net that is also told what the cards to come can do."""

    architecture = "tactical-value"
    _as_player = ValueAgent._as_player  # The short cut is not inherited.

    def _build(self, checkpoint: Checkpoint) -> None:
        self.net = self._read_net(checkpoint, outputs=MAX_SEATS, tactical=True)
