"""Agents that play by a checkpoint's net. None of them needs torch."""

from typing import ClassVar

import numpy as np

from sorry_env import AgentError, Rules
from sorry_env._inputs import as_choice, shown
from sorry_env.board.actions import FIRST_ANSWER
from sorry_env.board.encoding import TIMES_TABLE_ANSWERS
from sorry_env.core.records import MAX_SEATS, Array
from sorry_env.engine.kernel import action_list

from .base import BaseAgent
from .checkpoints import Checkpoint, digest
from .compiled import mlp, net


def answer_count(rules: Rules) -> int:
    """How many of the actions, all at the end, are answers to the dice."""
    return rules.layout.action_count - FIRST_ANSWER if rules.layout is TIMES_TABLE_ANSWERS else 0


class NetAgent(BaseAgent):
    architecture: ClassVar[str]
    _sampling_temperature: ClassVar[float] = 1.0

    def __init__(self, name: str, rules: Rules, seed: int | None, checkpoint: Checkpoint, deterministic: bool) -> None:
        super().__init__(name, rules, seed)
        self.deterministic, self.notes, self.digest = deterministic, checkpoint.notes, digest(checkpoint.tensors)
        self._temperature = 0.0 if deterministic else self._sampling_temperature
        self._build(checkpoint)

    def _build(self, checkpoint: Checkpoint) -> None:
        raise NotImplementedError

    def _tensor(self, checkpoint: Checkpoint, name: str, *shape: int | None) -> Array:
        tensor = checkpoint.tensors.get(name, np.empty(0))
        if tensor.ndim != len(shape) or not tensor.size or any(map(_differs, shape, tensor.shape)):
            raise AgentError(f"{self.name} does not fit its architecture: {name} is missing or has the wrong shape")
        return np.array(tensor, np.float32)

    def _afterstate_net(self, checkpoint: Checkpoint, outputs: int) -> net.Net:
        embedding = self._tensor(checkpoint, "embedding", net.feature_shape(self.rules)[0], None)
        hidden = self._tensor(checkpoint, "hidden.weight", None, embedding.shape[1])
        return net.Net(
            embedding,
            hidden,
            self._tensor(checkpoint, "hidden.bias", len(hidden)),
            self._tensor(checkpoint, "output.weight", outputs, len(hidden)),
            self._tensor(checkpoint, "output.bias", outputs),
        )


def _differs(wanted: int | None, found: int) -> bool:
    return wanted not in (None, found)


class PolicyAgent(NetAgent):
    """Scores the afterstate of each legal move. Answers to the dice have a plain head."""

    architecture = "afterstate-policy"

    def _build(self, checkpoint: Checkpoint) -> None:
        self._net = self._afterstate_net(checkpoint, outputs=2)
        answers = answer_count(self.rules)
        self._answers = self._tensor(checkpoint, "answers", net.ROLLS, answers) if answers else np.zeros((1, 1), "f4")

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        return net.choose_by_policy(
            self._scratch(), self.rules._record, observations, masks, seeds, self._net, net.room_for(self._net),
            self._temperature, self._answers, out,
        )  # fmt: skip


class ValueAgent(NetAgent):
    """Knows each side's chance of winning after a move, and takes the best for its own."""

    architecture = "afterstate-value"
    _sampling_temperature = 0.01

    def _build(self, checkpoint: Checkpoint) -> None:
        if answer_count(self.rules):
            raise AgentError(f"{self.name} is a value net, which cannot answer the dice")
        self.net = self._afterstate_net(checkpoint, outputs=MAX_SEATS)

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        room = net.room_for(self.net)
        return net.choose_by_value(
            self._scratch(), self.rules._record, observations, masks, seeds, self.net, room, self._temperature,
            np.zeros(MAX_SEATS), out,
        )  # fmt: skip


class MlpAgent(NetAgent):
    """A stock Stable-Baselines3 policy on the observation."""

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

    def _choose(self, observations: Array, masks: Array, seeds: Array, out: Array) -> int:
        values = observations
        for weights, bias in self._layers[:-1]:
            inputs, values = values, np.empty((len(out), len(bias)), np.float32)
            mlp.run_layer(weights, bias, self._activation, inputs, values)
        scores = np.empty(masks.shape[1], np.float32)
        return mlp.choose(*self._layers[-1], values, masks, seeds, self._temperature, action_list(), scores, out)


def agent_from(
    checkpoint: Checkpoint, name: str, rules: Rules, seed: int | None = 0, deterministic: bool = True
) -> NetAgent:
    if checkpoint.rules.layout is not rules.layout:
        raise AgentError(
            f"{name} was made for {checkpoint.rules}, whose encoding ({checkpoint.rules.layout.name}) "
            f"is not that of {rules} ({rules.layout.name})"
        )
    for kind in (PolicyAgent, ValueAgent, MlpAgent):
        if kind.architecture == checkpoint.architecture.get("name"):
            return kind(name, rules, seed, checkpoint, deterministic)
    raise AgentError(f"{name} has the architecture {shown(checkpoint.architecture)}, which this sorry-env lacks")
