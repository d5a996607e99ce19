"""The afterstate net in torch, for training. `compiled/net.py` runs the same net for play."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from sorry_env import Rules
from sorry_env.lowlevel import Array, board

from ..checkpoints import Tensors
from ..compiled.net import feature_shape
from ..compiled.sparse import FeatureRows
from .passes import Embed, Layers

PLACES = board.geometry.PLACES
_STRIDE_SCALE = 0.1  # A place sums up to 67 strides, which would otherwise learn that much faster than the rest.


class AfterstateNet(nn.Module):
    threads = 1
    _fixed_embedding: Tensor | None = None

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
        inputs, table = (
            FeatureRows(features, spans),
            self.embedding() if self._fixed_embedding is None else self._fixed_embedding,
        )
        if not table.is_cpu:
            return self.by_layers(inputs, table)
        weights = table, self.hidden.weight, self.hidden.bias, self.output.weight, self.output.bias
        return Layers.apply(inputs, self.threads, *weights)  # type: ignore[no-untyped-call]

    def by_layers(self, inputs: FeatureRows, table: Tensor) -> Tensor:
        """The same on any device."""
        return self.output(self.hidden(Embed.apply(inputs, table)).relu())  # type: ignore[no-untyped-call]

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


def as_numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
