"""The afterstate net as a policy: it scores the position after each legal move."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sorry_env import Rules, SorryError
from sorry_env.internal import MixedRules, answer_count, as_int, as_rules_list, shown
from sorry_env.lowlevel import Array

from ..compiled.policy import ROLLS
from ..store.checkpoints import Tensors
from .features import MoveFeatures, as_scored_rules, features_of
from .nets import AfterstateNet, as_numpy, load_net

ILLEGAL = -1e8  # a logit; with minus infinity, entropies would be NaN
_SCORE, _VALUE = range(2)
# Moves differ little in their afterstates, and each answer has a weight of its own that is seldom touched.
_SCORE_SCALE, _ANSWER_SCALE = 5.0, 30.0
_Function = TypeVar("_Function", bound=Callable[..., object])


def not_for_torch_compile(function: _Function) -> _Function:
    """A decorator for what runs numba's code, which `torch.compile` cannot follow and so must call as it is."""
    return torch.compiler.disable(function)


class Scores(NamedTuple):
    """A value for each observation, and the rest for each legal action."""

    values: Tensor
    rows: Tensor
    actions: Tensor
    logits: Tensor


class Scorer(nn.Module):
    """The weights of a `MoveScorer` and of an `AfterstatePolicy`: the net, and a logit for each roll and answer."""

    rules: Rules | tuple[Rules, ...]

    @property
    def _action_count(self) -> int:
        return as_rules_list(self.rules)[0].layout.action_count

    def _add_weights(self, hidden: tuple[int, ...]) -> None:
        rules = as_rules_list(self.rules)[0]  # All have its layout.
        self.net = AfterstateNet(rules, hidden, outputs=2)
        self.answers = nn.Parameter(torch.zeros(ROLLS, answer_count(rules)))


def score_moves(scorer: Scorer, moves: MoveFeatures) -> Scores:
    # A trace would give these very scores for any input.
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        raise SorryError(f"{type(scorer).__name__} runs numba's code, which torch cannot trace; use sorry_agents.save")
    if scorer.answers.dtype is not torch.float32:
        raise SorryError(f"{type(scorer).__name__} needs float32 weights, not {scorer.answers.dtype}")
    outputs, answers = scorer.net(moves.features, moves.spans), scorer.answers
    rows, actions, sources = (
        torch.from_numpy(each).to(outputs.device) for each in (moves.rows, moves.actions, moves.sources)
    )
    logits = outputs[:, _SCORE].index_select(0, sources.clamp(min=0)) * _SCORE_SCALE
    if answers.numel():
        cells = ((-sources * answers.shape[1]) + actions - scorer._action_count).clamp(min=0)
        logits = torch.where(sources < 0, answers.flatten().index_select(0, cells) * _ANSWER_SCALE, logits)
    return Scores(outputs[: moves.size, _VALUE], rows, actions, logits)


def checkpoint_tensors(scorer: Scorer) -> Tensors:
    """A checkpoint holds the weights with their scales worked in."""
    tensors = scorer.net.tensors()
    tensors["output.weight"][_SCORE] *= _SCORE_SCALE
    tensors["output.bias"][_SCORE] *= _SCORE_SCALE
    return tensors | ({"answers": as_numpy(scorer.answers * _ANSWER_SCALE)} if scorer.answers.numel() else {})


def load_scorer(scorer: Scorer, tensors: Tensors) -> None:
    """The inverse of `checkpoint_tensors`. If the checkpoint has no answers, the scorer's stay as they are."""
    tensors = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    tensors["output.weight"][_SCORE] /= _SCORE_SCALE
    tensors["output.bias"][_SCORE] /= _SCORE_SCALE
    load_net(scorer.net, tensors)
    if scorer.answers.numel() and "answers" in tensors:
        scorer.answers.detach().copy_(torch.from_numpy(tensors["answers"] / _ANSWER_SCALE))


class MoveScorer(Scorer):
    """A policy and critic for any library. It scores the position after each legal move, and so learns fast.

    It needs the observations as the envs give them, and `save` makes a compiled checkpoint of it.

    Args:
        rules: The game, or a list of rules with the same layout. With a list, each observation is scored under the
            rules that it fits.
        hidden: The sizes of its two layers.
    """

    def __init__(self, rules: MixedRules, hidden: Sequence[int] = (64, 32)) -> None:
        super().__init__()
        if not isinstance(hidden, Sequence) or len(hidden) != 2:
            raise SorryError(f"hidden must give two sizes, not {shown(hidden)}")
        self.rules = as_scored_rules(rules)
        self._add_weights(tuple(as_int(size, "a layer's size", 1, 4096) for size in hidden))

    @not_for_torch_compile
    def forward(self, observations: Tensor | Array, masks: Tensor | Array | None = None) -> tuple[Tensor, Tensor]:
        """Return the logits and the values.

        The logits have the shape of the masks, and are -1e8 for illegal actions. The values have shape (...).

        Args:
            observations: Shape (..., observation_size).
            masks: Shape (..., action_count). Without masks the call is faster, but only the values are meaningful.
        """
        observations = observations if isinstance(observations, Tensor) else torch.tensor(observations)
        shape = *observations.shape[:-1], self._action_count
        allowed = np.zeros(shape, np.bool_) if masks is None else on_host(masks) != 0
        if allowed.shape != shape:
            raise SorryError(f"masks must have shape {shape}, not {allowed.shape}")
        allowed = allowed.reshape(-1, shape[-1])
        # A lone action needs no score. It may also stand for an ended game or a waiting seat, with no move to make.
        lone = allowed.sum(axis=1, keepdims=True) == 1
        flat = observations.reshape(-1, observations.shape[-1])
        values, rows, actions, scores = score_moves(self, features_of(self.rules, flat.detach().cpu(), allowed & ~lone))
        logits = torch.from_numpy(np.where(allowed, np.float32(0), np.float32(ILLEGAL))).to(scores.device)
        return logits.index_put((rows, actions), scores).reshape(shape), values.reshape(shape[:-1])


def on_host(masks: Tensor | Array) -> Array:
    return np.asarray(masks.cpu() if isinstance(masks, Tensor) else masks)
