"""Layouts name the parts of an observation once, for the kernel, the spaces and the docs."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from .._util.inputs import look_up
from .records import Array


@dataclass(frozen=True)
class Field:
    """A named stretch of an observation, or of the actions."""

    name: str
    start: int
    size: int
    high: float
    meaning: str


class Fields:
    """The named parts of an observation, or of an action space, laid end to end.

    Args:
        *fields: The parts to begin with, as another `Fields` has them in its list `fields`. Each has a `name`, `start`,
            `size`, `high` and `meaning`.
    """

    def __init__(self, *fields: Field) -> None:
        self.fields = list(fields)

    @property
    def size(self) -> int:
        """How many numbers, or actions, all parts hold together."""
        return sum(field.size for field in self.fields)

    def add(self, name: str, size: int, meaning: str, high: float = 1) -> int:
        """Append a part.

        Args:
            name: What `Layout.part` finds it by.
            size: How many numbers, or actions, it holds.
            meaning: What they stand for.
            high: The largest value that an observation can have there. The smallest is 0.

        Returns:
            The index at which it starts.
        """
        start = self.size
        self.fields.append(Field(name, start, size, high, meaning))
        return start

    def extended(self) -> Fields:
        """A copy, to which more parts can be added."""
        return Fields(*self.fields)


@dataclass(frozen=True, eq=False)
class Layout:
    """An observation space and an action space: what `rules.layout` gives.

    A policy that was made for one layout fits all rules that have it.

    Attributes:
        name: For the built-in games "classic", "teams", "times_table", "times_table_answers" or "card_revenge".
        observation: The parts of an observation. `observation.fields` lists them, each with its `meaning`.
        actions: The groups of actions, likewise.
    """

    name: str
    observation: Fields
    actions: Fields

    @functools.cached_property
    def observation_size(self) -> int:
        """The length of an observation."""
        return self.observation.size

    @functools.cached_property
    def action_count(self) -> int:
        """How many actions there are, which is the length of an action mask."""
        return self.actions.size

    @property
    def high(self) -> Array:
        """The upper bounds of an observation, as float32 of shape (observation_size,). The lower bounds are 0."""
        fields = self.observation.fields
        return np.repeat([field.high for field in fields], [field.size for field in fields]).astype(np.float32)

    def _action_buffer(self) -> Array:
        """It has room for one more, because a candidate is written before it is known to be legal."""
        return np.empty(self.action_count + 1, np.int16)

    def part(self, name: str) -> slice:
        """Where an observation holds a part, as in `observation[layout.part("hand")]`.

        Args:
            name: The part's name.

        Raises:
            SorryError: The layout has no such part. It is a KeyError too, and lists the names or suggests one.
        """
        field = look_up({field.name: field for field in self.observation.fields}, name, "part of the observation")
        return slice(field.start, field.start + field.size)
