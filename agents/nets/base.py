"""What the architectures share, and the register of them."""

from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from sorry_env import AgentError, Rules
from sorry_env.internal import NO_ROW, check_row, shown
from sorry_env.lowlevel import Array, action_buffer

from ..compiled.choices import Choices, select
from ..players.base import BaseAgent, choices_from, rows_of
from ..store.checkpoints import Checkpoint, digest

_ROWS_AT_ONCE = 4096  # Each has a score for every action.


class NetAgent(BaseAgent):
    """Scores the legal actions, and takes the best or samples by their softmax."""

    architecture: ClassVar[str]
    _sampling_temperature: ClassVar[float] = 1.0

    def __init__(self, name: str, rules: Rules, seed: int | None, checkpoint: Checkpoint, deterministic: bool) -> None:
        super().__init__(rules, name, seed)
        self.deterministic, self.notes, self.digest = deterministic, checkpoint.notes, digest(checkpoint.tensors)
        self._temperature = 0.0 if deterministic else self._sampling_temperature
        self._build(checkpoint)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        choices = choices_from(self.rules, observations, masks)
        return softmax(self.legal_scores(choices) / self._sampling_temperature, axis=1)

    def legal_scores(self, choices: Choices) -> Array:
        """Each action's score; minus infinity where it is illegal."""
        scores, playable = np.empty(choices.masks.shape), choices.masks.any(axis=1)
        check_row(self.rules, self._score(choices, scores) if playable.all() else int(playable.argmin()))
        return np.where(choices.masks != 0, scores, -np.inf)

    def _build(self, checkpoint: Checkpoint) -> None:
        """Take the weights, or raise AgentError."""
        raise NotImplementedError

    def _score(self, choices: Choices, scores: Array) -> int:
        """Write the legal actions' scores. Returns the first row that cannot be played, or NO_ROW."""
        raise NotImplementedError

    def _choose(self, choices: Choices, out: Array) -> int:
        for first in range(0, len(out), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            some = rows_of(choices, rows) if len(out) > _ROWS_AT_ONCE else choices
            scores = np.empty(some.masks.shape)
            row = self._score(some, scores)
            if row == NO_ROW:
                row = select(scores, some.masks, some.seeds, self._temperature, action_buffer(self.rules), out[rows])
            if row != NO_ROW:
                return first + row
        return NO_ROW

    def _tensor(self, checkpoint: Checkpoint, name: str, *shape: int | None) -> Array:
        """A float32 copy, which must have this shape. None stands for any size."""
        tensor = checkpoint.tensors.get(name, np.empty(0))
        if tensor.ndim != len(shape) or not tensor.size or any(map(_differs, shape, tensor.shape)):
            raise AgentError(f"{self.name} does not fit its architecture: {name} is missing or has the wrong shape")
        return np.array(tensor, np.float32)


def _differs(wanted: int | None, found: int) -> bool:
    return wanted not in (None, found)


_ARCHITECTURES: dict[str, type[NetAgent]] = {}
_AgentClass = TypeVar("_AgentClass", bound=type[NetAgent])


def register_architecture(kind: _AgentClass) -> _AgentClass:
    """A decorator, after which this class plays the checkpoints that name its `architecture`."""
    if _ARCHITECTURES.setdefault(kind.architecture, kind) is not kind:
        raise AgentError(f"there is already an architecture called {kind.architecture!r}")
    return kind


def agent_from(
    checkpoint: Checkpoint, name: str, rules: Rules, seed: int | None = 0, deterministic: bool = True
) -> NetAgent:
    if checkpoint.rules.layout is not rules.layout:
        raise AgentError(
            f"{name} was made for {checkpoint.rules}, whose encoding ({checkpoint.rules.layout.name}) "
            f"is not that of {rules} ({rules.layout.name})"
        )
    if not (kind := _ARCHITECTURES.get(checkpoint.architecture.get("name", ""))):
        raise AgentError(f"{name} has the architecture {shown(checkpoint.architecture)}, which this sorry-env lacks")
    return kind(name, rules, seed, checkpoint, deterministic)
