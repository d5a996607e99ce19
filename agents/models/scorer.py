"""The afterstate net as a policy: it scores the position after each legal move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sorry_env import Rules, SorryError
from sorry_env.internal import answer_count, as_int, as_rules, shown
from sorry_env.lowlevel import Array

from ..compiled.policy import ROLLS
from ..store.checkpoints import Tensors
from .features import MoveFeatures, features_of
from .nets import AfterstateNet, as_numpy

ILLEGAL = -1e8  # a logit; with minus infinity, entropies would be NaN
_SCORE, _VALUE = range(2)
# Moves differ little in their afterstates, and each answer has a weight of its own that is seldom touched.
_SCORE_SCALE, _ANSWER_SCALE = 5.0, 30.0


class Scores(NamedTuple):
    """A value for each observation, and the rest for each legal action."""

    values: Tensor
    rows: Tensor
    actions: Tensor
    logits: Tensor


def score_moves(rules: Rules, net: AfterstateNet, answers: Tensor, listing: MoveFeatures) -> Scores:
    outputs = net(listing.features, listing.spans)
    rows, actions, sources = (
        torch.from_numpy(each).to(outputs.device) for each in (listing.rows, listing.actions, listing.sources)
    )
    logits = outputs[:, _SCORE].index_select(0, sources.clamp(min=0)) * _SCORE_SCALE
    if answers.numel():
        cells = ((-sources * answers.shape[1]) + actions - rules.layout.action_count).clamp(min=0)
        logits = torch.where(sources < 0, answers.flatten().index_select(0, cells) * _ANSWER_SCALE, logits)
    return Scores(outputs[: listing.size, _VALUE], rows, actions, logits)


def checkpoint_tensors(net: AfterstateNet, answers: Tensor) -> Tensors:
    tensors = net.tensors()
    tensors["output.weight"][_SCORE] *= _SCORE_SCALE
    tensors["output.bias"][_SCORE] *= _SCORE_SCALE
    return tensors | ({"answers": as_numpy(answers * _ANSWER_SCALE)} if answers.numel() else {})


class MoveScorer(nn.Module):
    """A policy and critic for any library. It scores the position after each legal move, and so learns fast.

    It needs the observations as the envs give them, and `save` makes a compiled checkpoint of it.

    Args:
        rules: The game.
        hidden: The sizes of its two layers.
    """

    def __init__(self, rules: Rules, hidden: Sequence[int] = (64, 32)) -> None:
        super().__init__()
        if not isinstance(hidden, Sequence) or len(hidden) != 2:
            raise SorryError(f"hidden must give two sizes, not {shown(hidden)}")
        self.rules = as_rules(rules)
        self.net = AfterstateNet(rules, tuple(as_int(size, "a layer's size", 1, 4096) for size in hidden), outputs=2)
        self.answers = nn.Parameter(torch.zeros(ROLLS, answer_count(rules)))

    def forward(self, observations: Tensor | Array, masks: Tensor | Array | None = None) -> tuple[Tensor, Tensor]:
        """The logits, of the masks' shape and -1e8 where an action is illegal, and the values, of shape (...).

        Args:
            observations: Shape (..., observation_size).
            masks: Shape (..., action_count). Without them only the values mean anything, and they come quicker.
        """
        observations = observations if isinstance(observations, Tensor) else torch.tensor(observations)
        shape = *observations.shape[:-1], self.rules.layout.action_count
        allowed = np.zeros(shape, np.bool_) if masks is None else np.asarray(_on_host(masks)) != 0
        if allowed.shape != shape:
            raise SorryError(f"masks must have shape {shape}, not {allowed.shape}")
        allowed = allowed.reshape(-1, shape[-1])
        # A lone action needs no score. It may also stand for an ended game or a waiting seat, with no move to make.
        lone = allowed.sum(axis=1, keepdims=True) == 1
        flat = observations.reshape(-1, observations.shape[-1])
        scores = score_moves(
            self.rules, self.net, self.answers, features_of(self.rules, flat.detach().cpu(), allowed & ~lone)
        )
        logits = torch.from_numpy(np.where(allowed, np.float32(0), np.float32(ILLEGAL))).to(scores.logits.device)
        return logits.index_put((scores.rows, scores.actions), scores.logits).reshape(shape), scores.values.reshape(
            shape[:-1]
        )


def _on_host(values: Tensor | Array) -> Tensor | Array:
    return values.cpu() if isinstance(values, Tensor) else values
