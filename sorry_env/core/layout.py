"""Layouts name the parts of an observation once, for the kernel, the spaces and the docs."""

import functools
from dataclasses import dataclass

import numpy as np

from .._inputs import look_up
from .records import Array


@dataclass(frozen=True)
class Field:
    name: str
    start: int
    size: int
    high: float
    meaning: str


class Fields:
    """Fields laid end to end."""

    def __init__(self, *fields: Field) -> None:
        self.fields = list(fields)

    @property
    def size(self) -> int:
        return sum(field.size for field in self.fields)

    def add(self, name: str, size: int, meaning: str, high: float = 1) -> int:
        """Append a field, and return where it starts."""
        start = self.size
        self.fields.append(Field(name, start, size, high, meaning))
        return start

    def extended(self) -> "Fields":
        return Fields(*self.fields)


@dataclass(frozen=True, eq=False)
class Layout:
    """An observation and an action space. An agent made for one layout fits all rules that have it."""

    name: str
    observation: Fields
    actions: Fields

    @functools.cached_property
    def observation_size(self) -> int:
        return self.observation.size

    @functools.cached_property
    def action_count(self) -> int:
        return self.actions.size

    @property
    def high(self) -> Array:
        fields = self.observation.fields
        return np.repeat([field.high for field in fields], [field.size for field in fields]).astype(np.float32)

    def part(self, name: str) -> slice:
        """Where the observation holds a field.

        Args:
            name: The field's name, such as "hand".

        Raises:
            SorryError: The layout has no such field. It is a KeyError too.
        """
        field = look_up({field.name: field for field in self.observation.fields}, name, "part of the observation")
        return slice(field.start, field.start + field.size)
