"""The Sorry! family of games as reinforcement-learning environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from . import accuracy as accuracy
from .adapters.aec import SorryEnv
from .adapters.parallel import SorryParallelEnv
from .batch import Batch
from .choices import afterstates
from .errors import AgentError, IllegalActionError, PositionError, RulesError, SorryError
from .game import Game
from .replay import Replay
from .rules import GAMES, CardRevenge, Classic, Rules, TimesTable, make_rules
from .seated import Agent

if TYPE_CHECKING:
    from . import sb3 as sb3

__all__ = [
    "Agent",
    "AgentError",
    "Batch",
    "CardRevenge",
    "Classic",
    "Game",
    "IllegalActionError",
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

for _game in GAMES:
    pettingzoo.register("aec", f"sorry/{_game}-v0", SorryEnv, kwargs={"game": _game})
    pettingzoo.register("parallel", f"sorry/{_game}-v0", SorryParallelEnv, kwargs={"game": _game})
    gymnasium.register(
        f"sorry/{_game}-v0",
        entry_point="sorry_env.adapters.gym:SorryGymEnv",
        vector_entry_point="sorry_env.adapters.gym:SorryVectorEnv",
        kwargs={"game": _game},
    )


def __getattr__(name: str) -> Any:
    if name == "sb3":  # It loads torch, so it waits until it is asked for.
        return importlib.import_module(".sb3", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
