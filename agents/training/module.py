"""The afterstate net in torch, for training. `compiled/net.py` runs the same net for play."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sorry_env import Rules
from sorry_env.lowlevel import Array, board

from ..checkpoints import Tensors
from ..compiled import sparse
from ..compiled.net import feature_shape

PLACES = board.geometry.PLACES
_STRIDE_SCALE = 0.1  # A place sums up to 67 strides, which would otherwise learn that much faster than the rest.


class _Embed(torch.autograd.Function):
    """A weighted embedding bag. torch's own sorts all indices for the gradient, which on a CPU costs the most."""

    @staticmethod
    def forward(context: Any, table: Tensor, features: Array, spans: Array) -> Tensor:
        context.inputs = table.shape, features, spans
        out = np.empty((len(spans), table.shape[1]), np.float32)
        sparse.embed_rows(table.detach().cpu().numpy(), features, spans, out)
        return torch.from_numpy(out).to(table.device)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None, None]:
        shape, features, spans = context.inputs
        gradient = np.zeros(shape, np.float32)
        sparse.add_gradient(slopes.contiguous().cpu().numpy(), features, spans, gradient)
        return torch.from_numpy(gradient).to(slopes.device), None, None


class AfterstateNet(nn.Module):
    def __init__(self, rules: Rules, hidden: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        (features, ways), (first, second) = feature_shape(rules), hidden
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
        shared = self.strides.cumsum(2).transpose(1, 2).reshape(-1, self.rows.shape[1])
        return torch.cat([self.rows[: len(shared)].add(shared, alpha=_STRIDE_SCALE), self.rows[len(shared) :]])

    def forward(self, features: Array, spans: Array) -> Tensor:
        first = _Embed.apply(self.embedding(), features, spans).relu()  # type: ignore[no-untyped-call]
        return self.output(self.hidden(first).relu())

    def tensors(self) -> Tensors:
        """As a checkpoint holds the net."""
        layers = {name: value for name, value in self.state_dict().items() if "." in name}
        return {name: as_numpy(value) for name, value in {"embedding": self.embedding(), **layers}.items()}


def as_numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
