"""Who plays Sorry!, and how well: baselines, checkpoints, search, the solver, training and the arena."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sorry_env.internal import Episodes, Event, View

    from . import arena, coach, solver
    from .decisions.recording import record
    from .exploiting import Exploitability, exploit
    from .loading import load
    from .models.saving import save
    from .models.scorer import MoveScorer
    from .players.base import BaseAgent
    from .players.bots import Bot
    from .players.team import Team
    from .training.algorithms.ppo.to_sb3 import to_sb3
    from .training.api import train

__all__ = [
    "BaseAgent",
    "Bot",
    "Episodes",
    "Event",
    "Exploitability",
    "MoveScorer",
    "Team",
    "View",
    "arena",
    "coach",
    "exploit",
    "load",
    "record",
    "save",
    "solver",
    "to_sb3",
    "train",
]

_HOMES = {
    "BaseAgent": ".players.base",
    "Bot": ".players.bots",
    "Episodes": "sorry_env.internal",
    "Event": "sorry_env.internal",
    "Exploitability": ".exploiting",
    "MoveScorer": ".models.scorer",
    "Team": ".players.team",
    "View": "sorry_env.internal",
    "exploit": ".exploiting",
    "load": ".loading",
    "record": ".decisions.recording",
    "save": ".models.saving",
    "to_sb3": ".training.algorithms.ppo.to_sb3",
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


class _OldModules:
    """Finds the module paths of earlier releases. Their table is in `sorry_env`, which is too slow to import always."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        from sorry_env.internal import old_modules

        return old_modules.find_spec(name)


sys.meta_path.append(_OldModules())
