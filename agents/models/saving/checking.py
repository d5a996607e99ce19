"""Playing a checkpoint against its model, on the choices of whole games."""

import dataclasses
import itertools
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from scipy.special import softmax
from stable_baselines3.common.vec_env import VecNormalize

from sorry_env import AgentError, Rules
from sorry_env.internal import Episodes, SeatedGames, spread_seed
from sorry_env.lowlevel import NOBODY, Array

from ...nets import NetAgent
from ...players.base import episodes_keyword
from ...players.baselines import Greedy
from ..nets import as_numpy
from .pipeline import Pipeline
from .preprocessing import Normalizer

MIN_CHOICES = 1000
_GAMES, _MAX_TURNS = 12, 600
_ROUNDING = 1e-4  # of the largest score

_Side = tuple[int, int]  # an episode, and a side in it


@dataclasses.dataclass(frozen=True)
class Sample:
    """Some rows as they were asked about, and the scores of the net itself."""

    observations: Array
    masks: Array
    episodes: Episodes
    scores: Array
    values: Array | None

    @property
    def tolerance(self) -> Array:
        return _ROUNDING * (1 + np.abs(np.where(self.masks, self.scores, 0)).max(axis=1))

    def falls_short(self, actions: Array, masks: Array | bool) -> Array:
        """Which of the actions score less than the best of the `masks`, by more than rounding explains."""
        scores = np.where(masks, self.scores, -np.inf)
        return scores[np.arange(len(actions)), actions] < scores.max(axis=1) - self.tolerance


class _Sampler:
    """Plays as `greedy` does, which reaches every stage of a game, and notes what the net makes of each choice."""

    name, has_memory = "the model", True

    def __init__(self, pipeline: Pipeline, rules: Rules) -> None:
        self._pipeline, self._rules, self._greedy = pipeline, rules, Greedy(rules)
        self._memories = defaultdict[_Side, torch.Tensor](lambda: torch.zeros(pipeline.memory_size))
        self.samples: list[Sample] = []

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **keywords: Episodes) -> Array:
        pipeline, episodes = self._pipeline, keywords["episodes"]
        inputs = [torch.tensor(each, device=pipeline.device) for each in (observations, masks != 0)]
        sides = _sides(episodes, self._rules)
        memory = torch.stack([self._memories[side] for side in sides]).to(pipeline.device)
        scores, *memories = pipeline(*inputs, memory if pipeline.memory_size else None)
        if scores.shape != masks.shape:
            raise AgentError(f"it gives scores of shape {tuple(scores.shape)}, where {self._rules} needs {masks.shape}")
        if not np.isfinite(as_numpy(scores)[masks != 0]).all():
            raise AgentError("it gives a legal action a score that is not finite")
        if memories:
            self._memories.update(zip(sides, memories[0].cpu(), strict=True))
        values = pipeline.values(*inputs)
        known = Episodes(episodes.ids, episodes.seats, episodes.new)
        self.samples.append(
            Sample(observations, masks != 0, known, as_numpy(scores), None if values is None else as_numpy(values))
        )
        return self._greedy.act(observations, masks, seeds)


def _sides(episodes: Episodes, rules: Rules) -> list[_Side]:
    return list(zip(episodes.ids.tolist(), np.take(rules.side_of_seat, episodes.seats).tolist(), strict=True))


def sample_choices(pipeline: Pipeline, rules: Rules) -> list[Sample]:
    """At least MIN_CHOICES, in batches that shrink to one row as games end."""
    sampler, rows = _Sampler(pipeline, rules), np.arange(_GAMES)
    table = SeatedGames(dataclasses.replace(rules, max_turns=_MAX_TURNS), _GAMES)
    for round_number in range(MIN_CHOICES):
        table.start(rows, spread_seed(round_number, _GAMES), np.full(_GAMES, NOBODY))
        table.let_play([sampler], [0])
        if sum(len(sample.masks) for sample in sampler.samples) >= MIN_CHOICES:
            return sampler.samples
    raise AgentError(f"games of {rules} offer too few choices to check a checkpoint on")


def check_agent(agent: NetAgent, samples: list[Sample], with_values: bool) -> None:
    """The checkpoint must choose, sample and value as the net does."""
    wrong = 0
    for sample in samples:
        seen = sample.observations, sample.masks
        memory = episodes_keyword(sample.episodes if agent.has_memory else None)
        expected = softmax(np.where(sample.masks, sample.scores, -np.inf), axis=1)
        differs = ~(np.abs(agent.probabilities(*seen, **memory) - expected).max(axis=1) <= sample.tolerance)
        differs |= sample.falls_short(agent.act(*seen, **memory), sample.masks)
        if sample.values is not None and with_values:
            differs |= ~np.isclose(agent.values(*seen), sample.values, rtol=10 * _ROUNDING, atol=10 * _ROUNDING)
        wrong += int(differs.sum())
    _refuse_if(wrong, samples, "the checkpoint differs from the model")


def check_predictions(model: Any, pipeline: Pipeline, rules: Rules, samples: list[Sample]) -> None:
    """The scores must explain the model's own `predict`, which is fed here as its wrappers would feed it."""
    frames, states = defaultdict[_Side, list[Array]](list), dict[_Side, Array]()
    masked, wrong = isinstance(pipeline.net, MaskableActorCriticPolicy), 0
    for sample in samples:
        sides = _sides(sample.episodes, rules)
        inputs = (torch.tensor(each, device=pipeline.device) for each in (sample.observations, sample.masks))
        seen: Any = pipeline.preprocessing.transformed(*inputs)
        seen = {key: as_numpy(part) for key, part in seen.items()} if isinstance(seen, dict) else as_numpy(seen)
        for step in pipeline.preprocessing.steps:
            if isinstance(step, int):
                seen = _stacked(seen, [frames[side] for side in sides], step)
            else:
                seen = _normalized(seen, step)
        options = {"action_masks": sample.masks} if masked else {}
        if shape := getattr(pipeline.net, "lstm_hidden_state_shape", None):
            state = np.concatenate([states.get(side, np.zeros((2, *shape))) for side in sides], axis=2)
            options["state"] = tuple(state)  # type: ignore[assignment]
        actions, state = model.predict(seen, deterministic=True, **options)
        if shape:
            states.update(zip(sides, np.split(np.stack(state), len(sides), axis=2), strict=True))
        wrong += int(sample.falls_short(actions, sample.masks if masked else True).sum())
    _refuse_if(wrong, samples, "the model's predict() does not take the action that its net scores best")


def _stacked(seen: Array, histories: list[list[Array]], count: int) -> Array:
    for history, frame in zip(histories, seen, strict=True):
        history[:] = [*itertools.repeat(np.zeros_like(frame), count), *history, frame][-count:]
    return np.stack([np.concatenate(history) for history in histories])


def _normalized(seen: Any, normalizer: Normalizer) -> Any:
    if isinstance(normalizer, VecNormalize):
        return normalizer.normalize_obs(seen)
    updating, normalizer.update_running_mean = normalizer.update_running_mean, False
    try:
        return normalizer.observation(seen)
    finally:
        normalizer.update_running_mean = updating


def _refuse_if(wrong: int, samples: list[Sample], reason: str) -> None:
    if wrong:
        raise AgentError(f"{reason} in {wrong:,} of {sum(len(sample.masks) for sample in samples):,} choices")
