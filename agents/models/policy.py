"""A MaskablePPO policy that scores the afterstate of each legal move."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from sorry_env import SorryError
from sorry_env.internal import MixedRules
from sorry_env.lowlevel import Array

from ..store.checkpoints import Tensors
from .features import MoveFeatures, as_scored_rules, features_of
from .scorer import ILLEGAL, Scorer, Scores, checkpoint_tensors, not_for_torch_compile, on_host, score_moves

Masks = Array | Tensor | None


class AfterstatePolicy(MaskableActorCriticPolicy, Scorer):
    """A policy that scores the position after each legal move, and so learns far sooner than a plain MLP.

    Use it as `MaskablePPO(AfterstatePolicy, env, policy_kwargs={"rules": rules})`, which passes the first three
    arguments. Every call that chooses needs action masks, and raises SorryError without them.

    Args:
        observation_space: The env's observation space.
        action_space: The env's action space.
        lr_schedule: A function that maps the remaining share of training to the learning rate.
        rules: The env's rules, which may be a list.
        hidden: The sizes of the two hidden layers.
        options: For `MaskableActorCriticPolicy`, such as `optimizer_class`.
    """

    def __init__(
        self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any], lr_schedule: Schedule,
        rules: MixedRules, hidden: tuple[int, ...] = (64, 32), **options: Any,
    ) -> None:  # fmt: skip
        self.rules, self.hidden = as_scored_rules(rules), hidden
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self._add_weights(self.hidden)
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "rules": self.rules, "hidden": self.hidden}

    def tensors(self) -> Tensors:
        """The weights as a checkpoint holds them."""
        return checkpoint_tensors(self)

    @not_for_torch_compile
    def _score(self, obs: Any, action_masks: Masks) -> Scores:
        if isinstance(obs, MoveFeatures):
            return score_moves(self, obs)
        if action_masks is None:
            raise SorryError(
                "the afterstate policy needs action masks: pass action_masks= to predict, and use sb3-contrib's "
                "MaskableEvalCallback and evaluate_policy in place of Stable-Baselines3's"
            )
        masks = on_host(action_masks).reshape(len(obs), -1)
        return score_moves(self, features_of(self.rules, obs.cpu(), masks, self.net.threads))

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose an action for each observation.

        Args:
            obs: Shape (rows, observation_size).
            deterministic: Whether to take the best action, or to sample.
            action_masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            The actions, the values and the actions' log-probabilities, shaped (rows,), (rows, 1) and (rows,).
        """
        values, rows, actions, logits = self._score(obs, action_masks)
        log_probs = _log_softmax(logits, rows, size := len(values))
        keys = log_probs if deterministic else log_probs - torch.empty_like(log_probs).exponential_().log()  # Gumbel
        leaders = torch.arange(len(rows), device=self.device).masked_fill(
            keys < _row_max(keys, rows, size)[rows], len(rows)
        )
        chosen = -_row_max(-leaders, rows, size)
        return actions[chosen], values[:, None], log_probs[chosen]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Judge actions that were taken, for PPO's loss.

        Args:
            obs: Shape (rows, observation_size).
            actions: Shape (rows,).
            action_masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            The values, the actions' log-probabilities and the entropies, shaped (rows, 1), (rows,) and (rows,).
        """
        return evaluate_moves(self, obs, actions, action_masks)[:3]

    def get_distribution(self, obs: PyTorchObs, action_masks: Masks = None) -> MaskableDistribution:
        """The policy's distribution over each row's actions.

        Args:
            obs: Shape (rows, observation_size).
            action_masks: Shape (rows, action_count), nonzero for each legal action.
        """
        _, rows, actions, scores = self._score(obs, action_masks)
        log_probs = _log_softmax(scores, rows, len(obs))
        logits = log_probs.new_full((len(obs), self._action_count), ILLEGAL)
        return self.action_dist.proba_distribution(logits.index_put((rows, actions), log_probs))

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """The critic's estimate of the return, shaped (rows, 1).

        Args:
            obs: Shape (rows, observation_size).
        """
        return self._score(obs, np.zeros((len(obs), self._action_count), np.int8)).values[:, None]


def evaluate_moves(
    policy: AfterstatePolicy, obs: Tensor | MoveFeatures, actions: Tensor, action_masks: Masks
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """What `evaluate_actions` gives, and the logit of each action that was taken."""
    values, rows, legal, logits = policy._score(obs, action_masks)
    size, taken = len(values), legal == actions[rows]
    log_probs = _log_softmax(logits, rows, size)
    entropies = -_row_sum(log_probs.exp() * log_probs, rows, size)
    return values[:, None], _row_sum(log_probs * taken, rows, size), entropies, logits[taken]


def _log_softmax(logits: Tensor, rows: Tensor, size: int) -> Tensor:
    logits = logits - _row_max(logits.detach(), rows, size)[rows]
    return logits - _row_sum(logits.exp(), rows, size).log().index_select(0, rows)


def _row_sum(values: Tensor, rows: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).index_add(0, rows, values)


def _row_max(values: Tensor, rows: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).scatter_reduce(0, rows, values, "amax", include_self=False)
