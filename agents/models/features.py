"""The features of observations and of their afterstates. They cost more than the net, so PPO keeps them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Rules, RulesError
from sorry_env.internal import (
    NO_ROW,
    MixedRules,
    answer_count,
    as_mixed_rules,
    as_rules_list,
    check_row,
    in_parts,
    rules_records,
)
from sorry_env.lowlevel import Array, action_buffer, rules_record

from ..compiled.choices import Choices, tell_rules
from ..compiled.net import list_afterstates
from ..compiled.policy import list_choices
from ..compiled.sparse import FEATURE, MAX_ACTIVE, FeatureRows
from ..players.base import choices_from, rows_of


@dataclass(frozen=True)
class MoveFeatures:
    """`spans` delimit the features of each observation, and then of each afterstate.

    `rows`, `actions` and `sources` have an entry for each legal action. A source is the afterstate's position in
    `spans` or, for an answer, -1 minus the roll.
    """

    size: int
    features: Array
    spans: Array
    rows: Array
    actions: Array
    sources: Array

    @functools.cached_property
    def _firsts(self) -> Array:
        return np.searchsorted(self.rows, np.arange(self.size + 1))

    def take(self, chosen: Array) -> "MoveFeatures":
        """Of these observations. It shares the features."""
        counts = self._firsts[chosen + 1] - self._firsts[chosen]
        rows = np.repeat(np.arange(len(chosen)), counts)
        entries = np.arange(len(rows)) + (self._firsts[chosen] - (counts.cumsum() - counts))[rows]
        sources = self.sources[entries]
        moves = sources >= 0
        spans = self.spans.take(np.concatenate([chosen, sources[moves]]), axis=0)
        sources[moves] = np.arange(len(chosen), len(spans))
        return MoveFeatures(len(chosen), self.features, spans, rows, self.actions[entries], sources)


def joined(parts: Sequence[MoveFeatures]) -> MoveFeatures:
    if len(parts) == 1:
        return parts[0]
    own_spans, after_spans, rows, sources = [], [], [], []
    used, row, afterstate = 0, 0, sum(each.size for each in parts)
    for each in parts:
        own_spans.append(each.spans[: each.size] + used)
        after_spans.append(each.spans[each.size :] + used)
        rows.append(each.rows + row)
        sources.append(np.where(each.sources < 0, each.sources, each.sources - each.size + afterstate))
        used, row, afterstate = used + len(each.features), row + each.size, afterstate + len(after_spans[-1])
    # NumPy copies records field by field, and bytes all at once.
    features = np.concatenate([each.features.view(np.uint8) for each in parts]).view(FEATURE)
    spans, actions = np.concatenate(own_spans + after_spans), np.concatenate([each.actions for each in parts])
    return MoveFeatures(row, features, spans, np.concatenate(rows), actions, np.concatenate(sources))


def as_scored_rules(rules: object) -> Rules | tuple[Rules, ...]:
    """Those of an afterstate net. Rules that give the same observation and mask must give the same afterstates."""
    if len({getattr(each, "displaced_slides", False) for each in as_rules_list(rules)}) > 1:
        raise RulesError(
            "an observation does not tell whether displaced_slides is on, so an afterstate net cannot learn rules that "
            "differ in it together; an MLP can"
        )
    return as_mixed_rules(rules)


def features_of(rules: MixedRules, observations: ArrayLike, masks: ArrayLike, threads: int = 1) -> MoveFeatures:
    """With a list of rules, each row is taken under those that it fits."""
    first, *others = listed = as_rules_list(rules)
    choices = choices_from(first, observations, masks)
    if not (others and len(choices.masks)):
        return _features_under(first, choices, threads)
    indices, again = np.empty(len(choices.masks), np.int64), np.empty(first.layout.observation_size, np.float32)
    row = tell_rules(choices._replace(rules=rules_records(listed)), action_buffer(first), again, indices)
    check_row(listed, row)
    parts = [
        _features_under(own, rows_of(choices, rows)._replace(rules=rules_record(own)), threads)
        for index, own in enumerate(listed)
        if len(rows := np.flatnonzero(indices == index))
    ]
    return joined(parts).take(np.argsort(np.argsort(indices, kind="stable")))


def _features_under(rules: Rules, everything: Choices, threads: int) -> MoveFeatures:
    moves = rules.layout.action_count - answer_count(rules)

    def list_part(part: slice) -> MoveFeatures:
        choices = rows_of(everything, part)._replace(games=everything.games.copy())
        size, legal = len(choices.masks), np.count_nonzero(choices.masks)
        states = size + legal - np.count_nonzero(choices.masks[:, moves:])
        features = np.empty(states * MAX_ACTIVE, FEATURE)  # Untouched memory costs nothing.
        spans, listed = np.empty((states, 2), np.int64), np.empty((legal, 3), np.int64)
        row = list_choices(choices, action_buffer(rules), FeatureRows(features, spans), listed)
        check_row(rules, row if row == NO_ROW else part.start + row)
        return MoveFeatures(size, features[: spans.max(initial=0)], spans, *listed.T.copy())

    return joined(in_parts(list_part, len(everything.masks), threads))


def afterstates_of(
    rules: Rules, observations: ArrayLike, masks: ArrayLike, tactical: bool
) -> tuple[FeatureRows, Array]:
    """For a value net: the features after each legal action, and the rows that `list_afterstates` lists."""
    choices = choices_from(rules, observations, masks)
    size, lists = np.count_nonzero(choices.masks), np.stack([action_buffer(rules)] * 2)
    inputs = FeatureRows(np.empty(size * MAX_ACTIVE, FEATURE), np.empty((size, 2), np.int64))
    listed = np.empty((size, 2 + rules.sides), np.int64)
    check_row(rules, list_afterstates(choices, tactical, lists, inputs, listed))
    return inputs, listed
