"""A MaskablePPO policy that scores the afterstate of each legal move."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from sorry_env import Rules, SorryError
from sorry_env.lowlevel import Array, action_buffer, answer_count, check_row

from ..checkpoints import Tensors
from ..compiled.net import ROLLS, list_choices
from ..compiled.sparse import FEATURE, MAX_ACTIVE, FeatureRows
from ..players.base import choices_from
from .module import AfterstateNet, as_numpy

__all__ = ["AfterstatePolicy"]

_Masks = Array | Tensor | None

_SCORE, _VALUE = range(2)
# Moves differ little in their afterstates, and each answer has a weight of its own that is seldom touched.
_SCORE_SCALE, _ANSWER_SCALE = 5.0, 30.0


class AfterstatePolicy(MaskableActorCriticPolicy):
    """Use it as `MaskablePPO(AfterstatePolicy, env, policy_kwargs={"rules": rules})`."""

    def __init__(
        self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any], lr_schedule: Schedule,
        rules: Rules, hidden: tuple[int, ...] = (64, 32), **options: Any,
    ) -> None:  # fmt: skip
        self.rules, self.hidden = rules, hidden
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.net = AfterstateNet(self.rules, self.hidden, outputs=2)
        self.answers = nn.Parameter(torch.zeros(ROLLS, answer_count(self.rules)))
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "rules": self.rules, "hidden": self.hidden}

    def tensors(self) -> Tensors:
        tensors = self.net.tensors()
        tensors["output.weight"][_SCORE] *= _SCORE_SCALE
        tensors["output.bias"][_SCORE] *= _SCORE_SCALE
        return tensors | ({"answers": as_numpy(self.answers * _ANSWER_SCALE)} if self.answers.numel() else {})

    def _score(self, obs: Any, action_masks: _Masks) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The observations' values; and for each legal action its row, its number and its log-probability."""
        if action_masks is None:
            raise SorryError("the afterstate policy needs action masks")
        masks = action_masks.cpu() if isinstance(action_masks, Tensor) else action_masks
        choices = choices_from(self.rules, obs.cpu(), np.asarray(masks).reshape(len(obs), -1))
        masks = choices.masks
        size, legal = len(masks), np.count_nonzero(masks)
        states = size + np.count_nonzero(masks[:, : masks.shape[1] - self.answers.shape[1]])
        # Untouched memory costs nothing, and the gradient needs these features after the next call.
        inputs = FeatureRows(np.empty(states * MAX_ACTIVE, FEATURE), np.empty((states, 2), np.int64))
        listed = np.empty((legal, 3), np.int64)
        check_row(self.rules, list_choices(choices, action_buffer(self.rules), inputs, listed))
        outputs = self.net(*inputs)
        rows, actions, sources = torch.from_numpy(listed.T.copy()).to(self.device)
        scores = outputs[:, _SCORE].index_select(0, sources.clamp(min=0)) * _SCORE_SCALE
        if self.answers.numel():
            cells = ((-sources * self.answers.shape[1]) + actions - masks.shape[1]).clamp(min=0)
            scores = torch.where(sources < 0, self.answers.flatten().index_select(0, cells) * _ANSWER_SCALE, scores)
        scores = scores - _row_max(scores.detach(), rows, size)[rows]
        log_probs = scores - _row_sum(scores.exp(), rows, size).log().index_select(0, rows)
        return outputs[:size, _VALUE:], rows, actions, log_probs

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: _Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, rows, actions, log_probs = self._score(obs, action_masks)
        keys = log_probs if deterministic else log_probs - torch.empty_like(log_probs).exponential_().log()  # Gumbel
        leaders = torch.arange(len(rows), device=self.device).masked_fill(
            keys < _row_max(keys, rows, len(obs))[rows], len(rows)
        )
        chosen = -_row_max(-leaders, rows, len(obs))
        return actions[chosen], values, log_probs[chosen]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: _Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, rows, legal, log_probs = self._score(obs, action_masks)
        taken = _row_sum(log_probs * (legal == actions[rows]), rows, len(obs))
        return values, taken, -_row_sum(log_probs.exp() * log_probs, rows, len(obs))

    def get_distribution(self, obs: PyTorchObs, action_masks: _Masks = None) -> MaskableDistribution:
        _, rows, actions, log_probs = self._score(obs, action_masks)
        logits = log_probs.new_full((len(obs), self.rules.layout.action_count), -1e8)
        return self.action_dist.proba_distribution(logits.index_put((rows, actions), log_probs))

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._score(obs, np.zeros((len(obs), self.rules.layout.action_count), np.int8))[0]


def _row_sum(values: Tensor, rows: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).index_add(0, rows, values)


def _row_max(values: Tensor, rows: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).scatter_reduce(0, rows, values, "amax", include_self=False)
