"""The afterstate net's forward and backward passes on the CPU, written out.

torch would make one large array for each layer, and sort all indices for the embedding's gradient. Here the rows go
in blocks that stay in the processor's cache, and threads share the blocks out.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sorry_env.internal import in_parts
from sorry_env.lowlevel import Array

from ..compiled import sparse
from ..compiled.sparse import FeatureRows

_BLOCK = 768  # rows
_MIN_ROWS = 512  # for a thread


def _blocks(rows: slice) -> list[slice]:
    return [slice(first, min(first + _BLOCK, rows.stop)) for first in range(rows.start, rows.stop, _BLOCK)]


def _embedded(table: Array, features: Array, spans: Array) -> Tensor:
    first = torch.empty(len(spans), table.shape[1], dtype=torch.float32, device="cpu")
    sparse.embed_rows(table, features, spans, first.numpy())
    return first


class Layers(torch.autograd.Function):
    """From features to outputs. The weights are the embedding, and each later layer's matrix and bias.

    `squared` tells whether the first layer's activations are.
    """

    @staticmethod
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
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        weights, (features, spans) = [each.detach() for each in context.saved_tensors], context.inputs
        _, hidden, _, output, _ = weights

        def run(part: slice) -> list[Tensor]:
            gradients = to_table, to_hidden, to_hidden_bias, to_output, to_output_bias = [
                *map(torch.zeros_like, weights)
            ]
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


class Strided(torch.autograd.Function):
    """The embedding, from its rows and strides. torch's own `cumsum` and transposing take over twice as long."""

    @staticmethod
    def forward(context: Any, rows: Tensor, strides: Tensor, scale: float) -> Tensor:
        table, context.shape, context.scale = rows.detach().clone(), strides.shape, scale
        sparse.add_strides(strides.detach().numpy(), scale, np.empty(table.shape[1], np.float32), table.numpy())
        return table

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        gradient, sums = slopes.new_empty(context.shape), np.empty(slopes.shape[1], np.float32)
        sparse.write_stride_gradient(slopes.detach().contiguous().numpy(), context.scale, sums, gradient.numpy())
        return slopes, gradient, None


class Embed(torch.autograd.Function):
    """The first layer alone, for a net whose other layers are on another device."""

    @staticmethod
    def forward(context: Any, inputs: FeatureRows, table: Tensor) -> Tensor:
        first = _embedded(table.detach().cpu().numpy(), *inputs)
        context.inputs, context.shape, context.first = inputs, table.shape, first.numpy()
        return first.to(table.device)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor]:
        gradient = np.zeros(context.shape, np.float32)
        features, spans = context.inputs
        sparse.add_gradient(np.array(slopes.cpu().numpy(), order="C"), context.first, features, spans, gradient)
        return None, torch.from_numpy(gradient).to(slopes.device)
