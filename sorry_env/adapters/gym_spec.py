"""A Gymnasium env's `spec`, kept in values that JSON can hold, so that Minari and others can make the env again."""

import dataclasses
import enum
import os
from typing import Any

from gymnasium.envs.registration import EnvSpec

from .._inputs import plain
from ..game import Game
from ..rules import Rules


def _storable(value: Any) -> Any:
    """The envs take each of these forms too. Agents and functions have none."""
    if isinstance(value, Rules):
        return value.to_dict()
    if isinstance(value, Game):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.value if isinstance(value, enum.Enum) else plain(value)


class StorableSpec:
    """Stands for the attribute `spec`, which `gymnasium.make` sets to the arguments as they were given."""

    def __get__(self, env: object, owner: type | None = None) -> Any:
        return None if env is None else vars(env).get("spec")

    def __set__(self, env: object, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            spec = dataclasses.replace(spec, kwargs={name: _storable(value) for name, value in spec.kwargs.items()})
        vars(env)["spec"] = spec
