"""A stock Stable-Baselines3 policy on the observation."""

import numpy as np

from sorry_env import AgentError
from sorry_env._inputs import as_choice
from sorry_env.lowlevel import NO_ROW, Array

from ..checkpoints import Checkpoint
from ..compiled import mlp
from ..compiled.choices import Choices
from .base import NetAgent, register_architecture


@register_architecture
class MlpAgent(NetAgent):
    architecture = "mlp"

    def _build(self, checkpoint: Checkpoint) -> None:
        known = [name.lower() for name in mlp.ACTIVATIONS]
        self._activation = as_choice(checkpoint.architecture.get("activation"), "activation", known, AgentError)
        self._layers = []
        inputs, count = self.rules.layout.observation_size, max(len(checkpoint.tensors) // 2, 1)
        for layer in range(count):
            units = self.rules.layout.action_count if layer == count - 1 else None
            weights = self._tensor(checkpoint, f"{layer}.weight", units, inputs)
            inputs = len(weights)
            self._layers.append((weights, self._tensor(checkpoint, f"{layer}.bias", inputs)))

    def _score(self, choices: Choices, scores: Array) -> int:
        values = choices.observations
        for weights, bias in self._layers[:-1]:
            inputs, values = values, np.empty((len(scores), len(bias)), np.float32)
            mlp.run_layer(weights, bias, self._activation, inputs, values)
        mlp.score_actions(*self._layers[-1], values, choices.masks, scores)
        return NO_ROW
