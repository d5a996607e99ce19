"""A stock Stable-Baselines3 policy on the observation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import AgentError
from sorry_env.internal import NO_ROW, as_choice
from sorry_env.lowlevel import Array

from ..compiled.choices import Choices
from ..compiled.net import ACTIVATIONS, run_layer, score_actions
from ..players.base import choices_from
from ..store.checkpoints import Checkpoint
from .base import NetAgent, register_architecture

CRITIC = "value."
_Layer = tuple[Array, Array]


@register_architecture
class MlpAgent(NetAgent):
    """The actor's layers are "0.weight", "0.bias" and on. The critic's, if it has one, begin with CRITIC."""

    architecture = "mlp"
    _critic: Sequence[_Layer] = ()

    def _build(self, checkpoint: Checkpoint) -> None:
        known = [name.lower() for name in ACTIVATIONS]
        self._activation = as_choice(checkpoint.architecture.get("activation"), "activation", known, AgentError)
        critics = sum(name.startswith(CRITIC) for name in checkpoint.tensors)
        actors = max((len(checkpoint.tensors) - critics) // 2, 1)
        self._layers = self._read_layers(checkpoint, "", actors, self.rules.layout.action_count)
        self._critic = self._read_layers(checkpoint, CRITIC, critics // 2, 1)

    def _read_layers(self, checkpoint: Checkpoint, prefix: str, count: int, outputs: int) -> list[_Layer]:
        layers, inputs = [], self.rules.layout.observation_size
        for layer in range(count):
            weights = self._tensor(
                checkpoint, f"{prefix}{layer}.weight", outputs if layer == count - 1 else None, inputs
            )
            inputs = len(weights)
            layers.append((weights, self._tensor(checkpoint, f"{prefix}{layer}.bias", inputs)))
        return layers

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        if not self._critic:
            return super().values(observations, masks)
        *hidden, (weights, bias) = self._critic
        return self._through(hidden, choices_from(self.rules, observations, masks).observations) @ weights[0] + bias

    def _score(self, choices: Choices, scores: Array) -> int:
        *hidden, last = self._layers
        score_actions(*last, self._through(hidden, choices.observations), choices.masks, scores)
        return NO_ROW

    def _through(self, layers: list[_Layer], values: Array) -> Array:
        for weights, bias in layers:
            inputs, values = values, np.empty((len(values), len(bias)), np.float32)
            run_layer(weights, bias, self._activation, inputs, values)
        return values
