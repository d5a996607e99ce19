"""Who plays Sorry!, and how well: baselines, checkpoints, search, the solver, training and the arena."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sorry_env._episodes import Episodes
    from sorry_env._view import Event, View

    from . import arena, coach, solver
    from .exploiting import Exploitability, exploit
    from .loading import load
    from .players.base import BaseAgent
    from .players.bots import Bot
    from .saving import save
    from .training.api import train
    from .training.sb3 import to_sb3
    from .training.scorer import MoveScorer

__all__ = [
    "BaseAgent",
    "Bot",
    "Episodes",
    "Event",
    "Exploitability",
    "MoveScorer",
    "View",
    "arena",
    "coach",
    "exploit",
    "load",
    "save",
    "solver",
    "to_sb3",
    "train",
]

_HOMES = {
    "BaseAgent": ".players.base",
    "Bot": ".players.bots",
    "Episodes": "sorry_env._episodes",
    "Event": "sorry_env._view",
    "Exploitability": ".exploiting",
    "MoveScorer": ".training.scorer",
    "View": "sorry_env._view",
    "exploit": ".exploiting",
    "load": ".loading",
    "save": ".saving",
    "to_sb3": ".training.sb3",
    "train": ".training.api",
}


def __getattr__(name: str) -> Any:
    # Everything is imported on demand, so that `sorry --help` is quick and only training loads torch.
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in __all__:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
