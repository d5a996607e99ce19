"""The afterstate nets in torch, for training. `compiled/net.py` runs the same nets for play."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from sorry_env import Rules
from sorry_env.internal import board, has_hidden_cards
from sorry_env.lowlevel import Array

from ..compiled import board_tactics
from ..compiled.net import feature_shape
from ..compiled.sparse import FeatureRows
from ..store.checkpoints import Tensors
from .passes import Embed, Layers, Strided
from .reseating import opponent_colors

PLACES = board.geometry.PLACES
_STRIDE_SCALE = 0.1  # A place sums up to 67 strides, which would otherwise learn that much faster than the rest.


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
        return Strided.apply(self.rows, self.strides, _STRIDE_SCALE)  # type: ignore[no-untyped-call]

    def embedding_by_torch(self) -> Tensor:
        """The same on any device."""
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
        return Layers.apply(inputs, self.threads, self.tactical, *weights)  # type: ignore[no-untyped-call]

    def by_layers(self, inputs: FeatureRows, table: Tensor) -> Tensor:
        """The same on any device."""
        first = Embed.apply(inputs, table)  # type: ignore[no-untyped-call]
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
        ways = (
            board_tactics.ways_in_play([0, *sorted(opponent_colors(rules))], has_hidden_cards(rules))
            if all_ways
            else []
        )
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


def as_numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
