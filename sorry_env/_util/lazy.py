"""Fields of a frozen dataclass that a subclass works out when they are first read."""

import functools
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class lazy(functools.cached_property[_Value]):
    """A `cached_property` that does not ask for `__dict__`, so that its class can fill that in for `vars`."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        object.__setattr__(instance, self.func.__name__, value := self.func(instance))
        return value
