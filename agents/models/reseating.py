"""Carrying an afterstate net to a board with more players.

Its features go by colour, so those of a colour that was not in play are untrained. Such a colour inherits what the
net knows of the opponents that it met, and all opponents then share the weight that those had.
"""

import dataclasses

import numpy as np

from sorry_env import Rules
from sorry_env.internal import COLORS, board, rules_fields, spec_of
from sorry_env.lowlevel import NOBODY

from ..compiled import board_features
from ..nets import PolicyAgent, ValueAgent
from ..store.checkpoints import Checkpoint

_SUMMED = ("place", "front", "counts", "easy", "accuracy", "waiting")  # over the colours; "turn" is one colour's


def reseated(checkpoint: Checkpoint, rules: Rules) -> Checkpoint:
    """The same checkpoint, unless `rules` seat an opponent where its own had none."""
    old, kind = checkpoint.rules, checkpoint.architecture["name"]
    if kind not in (PolicyAgent.architecture, ValueAgent.architecture) or spec_of(rules).kernel is not board:
        return checkpoint
    if _has_teams(old) or _has_teams(rules):
        return checkpoint
    met = sorted(opponent_colors(old))
    if not (unmet := sorted(opponent_colors(rules) - set(met))):
        return checkpoint
    tensors = {name: tensor.astype(np.float32) for name, tensor in checkpoint.tensors.items()}
    embedding, share = tensors["embedding"], (old.players - 1) / (rules.players - 1)
    fields = {each.name: embedding[each.start : each.start + each.size] for each in board_features.FIELDS.fields}
    threat = fields["threat"].reshape(len(COLORS), len(COLORS), -1)  # by attacker and victim
    summed = [fields[name].reshape(len(COLORS), -1) for name in _SUMMED] + [threat[0]]
    whole = [fields["turn"], threat[:, 0]]
    if kind == ValueAgent.architecture:
        whole += [tensors["output.weight"], tensors["output.bias"]]
    for by_color in summed + whole:
        by_color[unmet] = by_color[met].mean(axis=0)
    for by_color in summed:
        by_color[1:] *= share
    threat[unmet, 1:] = threat[1:, unmet] = 0  # between opponents
    return dataclasses.replace(checkpoint, tensors=tensors)


def _has_teams(rules: Rules) -> bool:
    return rules.sides < rules.players


def opponent_colors(rules: Rules) -> set[int]:
    """How many colours clockwise from a seat another one may sit."""
    colors = np.flatnonzero(rules_fields(rules).seat_of_color != NOBODY).tolist()
    return {(other - own) % len(COLORS) for own in colors for other in colors} - {0}
