"""What the Gymnasium env and the vector env share."""

import dataclasses
import enum
import os
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from .._inputs import plain
from ..game import Game
from ..rules import Rules
from .common import RENDER_MODES, rules_from
from .learner import LearnerGames
from .view import RENDER_FPS, SETTINGS

METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
_USERS_GENERATOR = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


def learner_games(rules: Rules | None, size: int, game: str | None, fields: dict[str, Any]) -> LearnerGames:
    settings = {name: fields.pop(name) for name in (*SETTINGS, "threads") if name in fields}
    return LearnerGames(rules_from(rules, game, fields), size, **settings)


def generator_of(env: Any) -> np.random.Generator:
    """Until an env is seeded, every reset asks the system, so that copies of the env go their own ways."""
    seeded = env._seeded or env._np_random_seed == _USERS_GENERATOR
    return env.np_random if seeded else np.random.default_rng()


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
    """Stands for the attribute `spec`, which `gymnasium.make` sets to the arguments as they were given.

    It keeps them as values that JSON can hold, so that Minari and others can make the env again.
    """

    def __get__(self, env: object, owner: type | None = None) -> Any:
        return None if env is None else vars(env).get("spec")

    def __set__(self, env: object, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            spec = dataclasses.replace(spec, kwargs={name: _storable(value) for name, value in spec.kwargs.items()})
        vars(env)["spec"] = spec
