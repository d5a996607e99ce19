"""Action spaces that sample from the masks that the views give, whatever their dtype."""

from typing import Any

import numpy as np
from gymnasium import spaces


def _as_int8(mask: Any) -> Any:
    """Gymnasium takes only int8, where Stable-Baselines3 and torch want truth values, and RLlib floats."""
    return (mask != 0).view(np.int8) if isinstance(mask, np.ndarray) and mask.dtype.kind in "bf" else mask


class Actions(spaces.Discrete[np.int64]):
    """One game's."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(_as_int8(mask), probability)


class ManyActions(spaces.MultiDiscrete):
    """A vector env's. A mask may be one array, with a row for each game."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, np.ndarray | tuple):
            mask = tuple(map(_as_int8, mask))
        return super().sample(mask, probability)
