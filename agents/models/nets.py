"""The afterstate nets in torch, for training. `compiled/net.py` runs the same nets for play.

On the CPU their forward and backward passes are written out. torch would make one large array for each layer, and sort
all indices for the embedding's gradient. Here the rows go in blocks that stay in the processor's cache, and threads
share the blocks out.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from sorry_env import AgentError, Rules
from sorry_env.internal import COLORS, board, has_hidden_cards, in_parts, rules_fields
from sorry_env.lowlevel import NOBODY, Array

from ..compiled import board_tactics, sparse
from ..compiled.net import feature_shape
from ..compiled.sparse import FeatureRows
from ..store.checkpoints import Tensors

PLACES = board.geometry.PLACES
_STRIDE_SCALE = 0.1  # A place sums up to 67 strides, which would otherwise learn that much faster than the rest.
_BLOCK = 768  # rows
_MIN_ROWS = 512  # for a thread


class AfterstateNet(nn.Module):
    threads = 1
    tactical = False
    _fixed_embedding: Tensor | None = None

    def __init__(self, rules: Rules, hidden: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        (features, ways), (first, second) = feature_shape(rules, self.tactical), hidden
        self.rows = nn.Parameter(torch.randn(features, first) * 0.05)
        # Each place adds a stride to the one before, so that neighbours share what they learn.
        self.strides = nn.Parameter(torch.randn(ways, first, PLACES) * 0.05)
        self.hidden = nn.Linear(first, second)
        self.output = nn.Linear(second, outputs)
        with torch.no_grad():
            self.rows[: ways * PLACES] = 0
            self.output.weight *= 0.1
            self.output.bias.zero_()

    def embedding(self) -> Tensor:
        if not self.rows.is_cpu:
            return self.embedding_by_torch()
        return _StridedEmbedding.apply(self.rows, self.strides)  # type: ignore[no-untyped-call]

    def embedding_by_torch(self) -> Tensor:
        """The same on any device."""
        shared = self.strides.cumsum(2).transpose(1, 2).reshape(-1, self.rows.shape[1])
        return torch.cat([self.rows[: len(shared)].add(shared, alpha=_STRIDE_SCALE), self.rows[len(shared) :]])

    def forward(self, features: Array, spans: Array) -> Tensor:
        inputs = FeatureRows(features, spans)
        table = self.embedding() if self._fixed_embedding is None else self._fixed_embedding
        if not table.is_cpu:
            return self.by_layers(inputs, table)
        weights = table, self.hidden.weight, self.hidden.bias, self.output.weight, self.output.bias
        return _BlockedLayers.apply(inputs, self.threads, self.tactical, *weights)  # type: ignore[no-untyped-call]

    def by_layers(self, inputs: FeatureRows, table: Tensor) -> Tensor:
        """The same on any device."""
        first = _FirstLayer.apply(inputs, table)  # type: ignore[no-untyped-call]
        return self.output(self.hidden(first * first if self.tactical else first).relu())

    @contextlib.contextmanager
    def not_learning(self) -> Iterator[None]:
        """While the weights stay as they are, the embedding need not be summed for each call."""
        self._fixed_embedding = self.embedding().detach()
        try:
            yield
        finally:
            self._fixed_embedding = None

    def tensors(self) -> Tensors:
        """As a checkpoint holds the net."""
        layers = {name: value for name, value in self.state_dict().items() if "." in name}
        return {name: as_numpy(value) for name, value in {"embedding": self.embedding(), **layers}.items()}

    def weights_from(self, tensors: Tensors) -> Tensors:
        """The inverse of `tensors`. The rows take all of the embedding, and the strides learn on from 0."""
        layers = {name: value for name, value in tensors.items() if name.startswith(("hidden.", "output."))}
        return layers | {"rows": tensors["embedding"], "strides": np.zeros(self.strides.shape)}


class TacticalNet(AfterstateNet):
    """Its embedding is large, so only the ways that occur under the rules learn. The others stay 0."""

    tactical = True
    learning: Tensor
    sums: Tensor

    def __init__(self, rules: Rules, hidden: tuple[int, ...], outputs: int) -> None:
        super().__init__(rules, hidden, outputs)
        self._features, all_ways = feature_shape(rules, tactical=True)
        ways = []
        if all_ways:
            ways = board_tactics.ways_in_play([0, *sorted(opponent_colors(rules))], has_hidden_cards(rules))
        places = [way * PLACES + place for way in ways for place in range(PLACES)]
        self.register_buffer("learning", torch.tensor([*places, *range(all_ways * PLACES, self._features)]), False)
        self.register_buffer("sums", torch.ones(PLACES, PLACES).tril() * _STRIDE_SCALE, False)
        self.rows = nn.Parameter(self.rows.detach()[self.learning])
        self.strides = nn.Parameter(torch.randn(len(ways), PLACES, hidden[0]) * 0.05)

    def embedding(self) -> Tensor:
        shared = (self.sums @ self.strides).flatten(0, 1)  # much faster than cumsum
        table = self.rows.new_zeros(self._features, self.rows.shape[1]).index_add_(0, self.learning, self.rows)
        return table.index_add_(0, self.learning[: len(shared)], shared)

    def weights_from(self, tensors: Tensors) -> Tensors:
        return super().weights_from(tensors) | {"rows": tensors["embedding"][self.learning.cpu().numpy()]}


def load_net(net: AfterstateNet, tensors: Tensors) -> None:
    load_arrays(net, net.weights_from(tensors))


def load_arrays(module: nn.Module, arrays: Tensors) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()})
    except RuntimeError as error:
        raise AgentError(f"the checkpoint does not fit its architecture: {error}") from None


def as_numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


def opponent_colors(rules: Rules) -> set[int]:
    """How many colours clockwise from a seat another one may sit."""
    colors = np.flatnonzero(rules_fields(rules).seat_of_color != NOBODY).tolist()
    return {(other - own) % len(COLORS) for own in colors for other in colors} - {0}


def _blocks(rows: slice) -> list[slice]:
    return [slice(first, min(first + _BLOCK, rows.stop)) for first in range(rows.start, rows.stop, _BLOCK)]


def _embedded(table: Array, features: Array, spans: Array) -> Tensor:
    first = torch.empty(len(spans), table.shape[1], dtype=torch.float32, device="cpu")
    sparse.embed_rows(table, features, spans, first.numpy())
    return first


@contextlib.contextmanager
def _without_autocast() -> Iterator[None]:
    """numba's part of a pass has only float32, so torch's must too."""
    with torch.autocast("cpu", enabled=False) if torch.is_autocast_enabled("cpu") else contextlib.nullcontext():
        yield


class _BlockedLayers(torch.autograd.Function):
    """From features to outputs. The weights are the embedding, and each later layer's matrix and bias.

    `squared` tells whether the first layer's activations are.
    """

    @staticmethod
    @_without_autocast()
    def forward(context: Any, inputs: FeatureRows, threads: int, squared: bool, *weights: Tensor) -> Tensor:
        table, hidden, hidden_bias, output, output_bias = [each.detach() for each in weights]
        outputs = table.new_empty(len(inputs.spans), len(output))

        def run(rows: slice) -> list[tuple[slice, Tensor, Tensor]]:
            activations = []
            for block in _blocks(rows):
                first = _embedded(table.numpy(), inputs.features, inputs.spans[block])
                second = torch.addmm(hidden_bias, first * first if squared else first, hidden.T).relu_()
                outputs[block] = torch.addmm(output_bias, second, output.T)
                activations.append((block, first, second))
            return activations

        context.inputs, context.parts = inputs, in_parts(run, len(outputs), threads, _MIN_ROWS)
        context.squared = squared
        context.save_for_backward(*weights)  # so that torch notices if they change before the backward pass
        return outputs

    @staticmethod
    @once_differentiable
    @_without_autocast()
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        weights, (features, spans) = [each.detach() for each in context.saved_tensors], context.inputs
        _, hidden, _, output, _ = weights

        def run(part: slice) -> list[Tensor]:
            gradients = [torch.zeros_like(each) for each in weights]
            to_table, to_hidden, to_hidden_bias, to_output, to_output_bias = gradients
            for block, first, second in context.parts[part.start]:
                to_output.addmm_(slopes[block].T, second)
                to_output_bias += slopes[block].sum(0)
                second_slopes = (slopes[block] @ output).mul_(second.sign())
                to_hidden.addmm_(second_slopes.T, first * first if context.squared else first)
                to_hidden_bias += second_slopes.sum(0)
                first_slopes = (second_slopes * 2 @ hidden).mul_(first) if context.squared else second_slopes @ hidden
                sparse.add_gradient(first_slopes.numpy(), first.numpy(), features, spans[block], to_table.numpy())
            return gradients

        parts = in_parts(run, len(context.parts), len(context.parts), min_rows=1)
        return None, None, None, *(functools.reduce(Tensor.add_, each) for each in zip(*parts, strict=True))


class _StridedEmbedding(torch.autograd.Function):
    """The embedding, from its rows and strides. torch's own `cumsum` and transposing take over twice as long."""

    @staticmethod
    def forward(context: Any, rows: Tensor, strides: Tensor) -> Tensor:
        table, context.shape = rows.detach().clone(), strides.shape
        sparse.add_strides(strides.detach().numpy(), _STRIDE_SCALE, np.empty(table.shape[1], np.float32), table.numpy())
        return table

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor]:
        gradient, sums = slopes.new_empty(context.shape), np.empty(slopes.shape[1], np.float32)
        sparse.write_stride_gradient(slopes.detach().contiguous().numpy(), _STRIDE_SCALE, sums, gradient.numpy())
        return slopes, gradient


class _FirstLayer(torch.autograd.Function):
    """The first layer alone, for a net whose other layers are on another device."""

    @staticmethod
    def forward(context: Any, inputs: FeatureRows, table: Tensor) -> Tensor:
        first = _embedded(table.detach().cpu().numpy(), *inputs)
        context.inputs, context.shape, context.first = inputs, table.shape, first.numpy()
        return first.to(table.device)

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor]:
        gradient = np.zeros(context.shape, np.float32)
        features, spans = context.inputs
        sparse.add_gradient(np.array(slopes.cpu().numpy(), order="C"), context.first, features, spans, gradient)
        return None, torch.from_numpy(gradient).to(slopes.device)
