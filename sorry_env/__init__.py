"""The Sorry! family of games as reinforcement-learning environments."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import accuracy as accuracy
from ._agents import Agent
from ._choices import afterstates
from .adapters.aec import SorryEnv
from .adapters.parallel import SorryParallelEnv
from .batch import Batch
from .errors import AgentError, IllegalActionError, PositionError, RulesError, SorryError
from .game import Game
from .moves import Leg, Move
from .replay import Replay
from .rules import CardRevenge, Classic, Rules, TimesTable, make_rules

if TYPE_CHECKING:
    from . import drawing as drawing
    from . import lowlevel as lowlevel
    from . import sb3 as sb3

__all__ = [
    "Agent",
    "AgentError",
    "Batch",
    "CardRevenge",
    "Classic",
    "Game",
    "IllegalActionError",
    "Leg",
    "Move",
    "PositionError",
    "Replay",
    "Rules",
    "RulesError",
    "SorryError",
    "TimesTable",
    "afterstates",
    "env",
    "make_rules",
    "parallel_env",
]

env = SorryEnv
parallel_env = SorryParallelEnv

# These load Pillow, torch or an optional library, so they wait until they are asked for.
_ON_DEMAND = ("drawing", "lowlevel", "sb3")
_OPTIONAL = ("jax", "openspiel", "rllib", "torchrl")


def __getattr__(name: str) -> ModuleType:
    if name in _ON_DEMAND or name in _OPTIONAL:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "accuracy", *_ON_DEMAND])  # help() fetches every name here, so none may be missing.
