"""The Sorry! family of games as reinforcement-learning environments.

Choose the rules with `Classic`, `TimesTable` or `CardRevenge`, and then the API that you want:

- `env(rules)` and `parallel_env(rules)`: PettingZoo envs, in which you play every seat.
- `gymnasium.make("sorry/classic-v0")` and `gymnasium.make_vec`: one learner against fixed opponents. The other ids are
  "sorry/times_table-v0" and "sorry/card_revenge-v0".
- `sorry_env.sb3.SorryVecEnv`: one learner against fixed opponents, for Stable-Baselines3. The modules `torchrl`,
  `rllib`, `openspiel` and `jax` have envs for those libraries.
- `text_env(rules)`: one learner whose observations and actions are text, for language models.
- `Batch`: every seat of thousands of games, as NumPy arrays.
- `Game`: one game, to set up, print, copy and search.

An episode is one game. A *seat* is a player's place in it, numbered from 0, and a *side* is the seats that win
together: a team, or a seat by itself. Every observation comes with a mask of the legal actions. Rewards come at the end
and sum to zero. The package `sorry_agents` has opponents, training and matches. In a signature, `AgentLike` means
anything that `sorry_agents.load` takes.

Example:
    >>> import sorry_env
    >>> game = sorry_env.Game(sorry_env.Classic(players=2), seed=0)
    >>> while not game.over:
    ...     game.step(game.legal_moves()[0])
    >>> sorted(game.returns)
    [-1.0, 1.0]
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _moved
from . import accuracy as accuracy
from . import text as text
from ._play.agents import Agent, AgentLike, afterstates
from .adapters.pettingzoo import SorryEnv, SorryParallelEnv
from .batch import Batch
from .errors import AgentError, IllegalActionError, PositionError, RulesError, SorryError
from .game import Game
from .games.board.rules import Classic, TimesTable
from .games.registry import make_rules
from .games.revenge.rules import CardRevenge
from .games.rules import Rules
from .moves import Leg, Move
from .replay import Replay

if TYPE_CHECKING:
    from . import drawing as drawing
    from . import lowlevel as lowlevel
    from . import sb3 as sb3

__all__ = [
    "Agent",
    "AgentError",
    "AgentLike",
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
    "text_env",
]

env = SorryEnv
parallel_env = SorryParallelEnv
text_env = text.TextEnv

# These load Pillow, torch or an optional library, so they wait until they are asked for.
_ON_DEMAND = ("drawing", "lowlevel", "sb3")
_OPTIONAL = ("jax", "openspiel", "rllib", "torchrl")


def _picture_for_notebooks(game: Game) -> bytes:
    from .drawing import picture, png

    return png(picture(game))


Game._repr_png_ = _picture_for_notebooks  # type: ignore[attr-defined] # Drawing builds on Game, which does not know it.


def __getattr__(name: str) -> ModuleType:
    if name in _ON_DEMAND or name in _OPTIONAL or f"{__name__}.{name}" in _moved.MOVED:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    # help() fetches every name here, so none may be missing.
    return sorted([*__all__, "accuracy", "text", *_ON_DEMAND])
