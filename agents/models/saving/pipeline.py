"""All from our observations to a score for each action as one torch module, and its export as an ONNX graph."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn
from torch.jit import TracerWarning  # type: ignore[attr-defined]

from sorry_env import AgentError, Rules

from .preprocessing import Normalizer, Preprocessing, call_with_masks


class Pipeline(nn.Module):
    """Its memory holds, for each row, the earlier frames of a stack and then an LSTM's two states."""

    def __init__(self, net: nn.Module, preprocessing: Preprocessing, rules: Rules) -> None:
        super().__init__()
        self.net: Any = net
        self.transform, self.preprocessing = preprocessing.transform, preprocessing  # A module's weights go along.
        weights = next(net.parameters(), torch.zeros(0))
        self.device, self._dtype = weights.device, weights.dtype
        blank = torch.zeros(1, rules.layout.observation_size, device=self.device)
        seen = preprocessing.transformed(blank, torch.ones(1, rules.layout.action_count, device=self.device) > 0)
        frames = preprocessing.frames
        if frames > 1 and not (isinstance(seen, Tensor) and seen.ndim == 2):
            raise AgentError("only flat observations can be stacked in a checkpoint")
        self._frame_memory = (frames - 1) * seen.shape[1] if frames > 1 else 0
        self._lstm = net.lstm_actor if isinstance(net, RecurrentActorCriticPolicy) else None
        self.memory_size = self._frame_memory + (
            2 * self._lstm.num_layers * self._lstm.hidden_size if self._lstm else 0
        )

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        """The scores and, if it is given one, the next memory."""
        if memory is None:
            return (self._scores(self._seen(observations, masks, None)[0], masks).float(),)
        seen, frames = self._seen(observations, masks, memory[:, : self._frame_memory])
        if not self._lstm:
            return self._scores(seen, masks).float(), frames
        scores, states = self._recurrent_scores(seen, memory[:, self._frame_memory :])
        return scores.float(), torch.cat([frames, states], dim=1) if self._frame_memory else states

    def values(self, observations: Tensor, masks: Tensor) -> Tensor | None:
        """None for a net that has none, or has memory."""
        if self.memory_size or isinstance(self.net, ARSPolicy):
            return None
        seen = self._seen(observations, masks, None)[0]
        values: object
        if isinstance(self.net, DQNPolicy | QRDQNPolicy):
            values = self._scores(seen, masks).masked_fill(~masks, -torch.inf).amax(dim=1)
        elif isinstance(self.net, BasePolicy):
            values = self.net.predict_values(seen) if hasattr(self.net, "predict_values") else None  # type: ignore[operator]
        else:
            outputs = call_with_masks(self.net, seen, masks)
            values = outputs[1] if isinstance(outputs, tuple | list) and len(outputs) > 1 else None
        if isinstance(values, Tensor) and values.ndim and values.shape[1:] in ((), (1,)):  # one for each row
            return values.reshape(-1).float()
        return None

    def _seen(self, observations: Tensor, masks: Tensor, frames: Any) -> tuple[Any, Any]:
        seen = self.preprocessing.transformed(observations, masks)
        for step in self.preprocessing.steps:
            if isinstance(step, int):
                width = self._frame_memory // (step - 1)
                seen = torch.cat([frames, seen.float()], dim=1)
                frames = seen[:, width:]
            else:
                seen = _normalized(seen, step)
        return seen.to(self._dtype) if isinstance(seen, Tensor) and seen.is_floating_point() else seen, frames

    def _scores(self, seen: Any, masks: Tensor) -> Tensor:
        net = self.net
        if isinstance(net, MaskableActorCriticPolicy):
            return _logits(net.get_distribution(seen, masks))  # type: ignore[arg-type]
        if isinstance(net, ActorCriticPolicy):
            return _logits(net.get_distribution(seen))
        if isinstance(net, DQNPolicy):
            return net.q_net(seen)
        if isinstance(net, QRDQNPolicy):
            return net.quantile_net(seen).mean(dim=1)
        if isinstance(net, ARSPolicy):
            return net.action_net(net.extract_features(seen, net.features_extractor))
        outputs = call_with_masks(net, seen, masks)
        return _logits(outputs[0] if isinstance(outputs, tuple | list) else outputs)

    def _recurrent_scores(self, seen: Any, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One step of `get_distribution`, which itself branches on its input and so cannot be exported."""
        net, lstm = self.net, self.net.lstm_actor
        states = memory.unflatten(1, (2, lstm.num_layers, lstm.hidden_size)).permute(1, 2, 0, 3).contiguous()
        features = BasePolicy.extract_features(net, seen, net.pi_features_extractor)
        output, (hidden, cell) = lstm(features[None], (states[0], states[1]))
        distribution = net._get_action_dist_from_latent(net.mlp_extractor.forward_actor(output[0]))
        return _logits(distribution), torch.stack([hidden, cell]).permute(2, 0, 1, 3).flatten(1)


class Critic(nn.Module):
    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor | None]:
        return (self.pipeline.values(observations, masks),)


def _logits(output: Any) -> Tensor:
    distribution = getattr(output, "distribution", output)
    return distribution.logits if isinstance(distribution, torch.distributions.Categorical) else distribution


def _normalized(seen: Any, normalizer: Normalizer) -> Any:
    def scaled(values: Tensor, statistics: Any) -> Tensor:
        # In 64 bits, as the wrapper does it: a number that never varied is divided by 1e-4.
        mean, spread = (
            torch.from_numpy(np.array(each, np.float64)).to(values.device)
            for each in (statistics.mean, np.sqrt(statistics.var + normalizer.epsilon))
        )
        limit = getattr(normalizer, "clip_obs", torch.inf)
        return ((values.double() - mean) / spread).float().clamp(-limit, limit)

    statistics: Any = normalizer.obs_rms
    if isinstance(seen, dict):
        return {key: scaled(part, statistics[key]) if key in statistics else part for key, part in seen.items()}
    return scaled(seen, statistics)


_OPSET = 20


def by_tracing(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    """It takes a moment where `by_capture` takes seconds, but torch may drop it, and it knows fewer operators."""
    file = io.BytesIO()
    # When it fails, it prints the whole graph from C++, whatever it is told.
    with _quietly(), mock.patch.object(torch._C, "_jit_onnx_log", create=True):
        # It would freeze a Python branch on the data, with only this warning. Constants are what they should be.
        warnings.filterwarnings("error", category=TracerWarning, module=r"(?!torch\.)")
        warnings.filterwarnings("ignore", ".*registered as constants")
        torch.onnx.export(
            module, tuple(inputs.values()), file, input_names=list(inputs), output_names=outputs,  # type: ignore[arg-type]
            dynamic_axes={name: {0: "rows"} for name in (*inputs, *outputs)}, opset_version=_OPSET, dynamo=False,
        )  # fmt: skip
    return file.getvalue()


def by_capture(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], strict: bool = False) -> bytes:
    """Only a `strict` capture, which reads the Python code, sees that `len(x)` varies. It follows less of Python."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # in case that the exporter loads onnxruntime
    rows = torch.export.Dim("rows")
    with _quietly():
        arguments, shapes = tuple(inputs.values()), [{0: rows}] * len(inputs)
        captured = torch.export.export(module, arguments, dynamic_shapes=shapes, strict=True) if strict else module
        program = torch.onnx.export(
            captured, arguments, input_names=list(inputs), output_names=outputs, opset_version=_OPSET,
            dynamic_shapes=shapes, dynamo=True, external_data=False, verbose=False,
        )  # fmt: skip
    assert program
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.input, *model.graph.value_info, model.graph):
        del part.metadata_props[:]  # They quote the user's source, with its paths.
    return model.SerializeToString()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporters say much that a user cannot act on. What matters is checked afterwards."""
    muted = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(muted)
