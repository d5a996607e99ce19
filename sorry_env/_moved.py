"""The module paths of earlier releases. Pickles and saved models name classes by them, so they still import."""

import pkgutil
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# An old module and today's; or, for a name that did not go with the rest of its module, "module:name" on both sides.
MOVED = {
    "sorry_env._agents": "sorry_env._play.agents",
    "sorry_env._buffers": "sorry_env._state.buffers",
    "sorry_env._choices": "sorry_env._play.agents",
    "sorry_env._episodes": "sorry_env._play.episodes",
    "sorry_env._starts": "sorry_env._play.starts",
    "sorry_env._view": "sorry_env._play.view",
    "sorry_env.adapters.aec": "sorry_env.adapters.pettingzoo",
    "sorry_env.adapters.gym_common": "sorry_env.adapters.gym",
    "sorry_env.adapters.gym_vector": "sorry_env.adapters.gym",
    "sorry_env.adapters.parallel": "sorry_env.adapters.pettingzoo",
    "sorry_env.adapters.seeding": "sorry_env.adapters.learner_env",
    "sorry_env.adapters.spaces": "sorry_env.adapters.common",
    "sorry_env.core": "sorry_env.engine",
    "sorry_env.core.common": "sorry_env.engine.common",
    "sorry_env.core.jit": "sorry_env._jit",
    "sorry_env.core.layout": "sorry_env.engine.layout",
    "sorry_env.core.records": "sorry_env.engine.records",
    "sorry_env.drawing.gif": "sorry_env.drawing.picture",
    "sorry_env.engine.dispatch": "sorry_env._jit.dispatch",
    "sorry_env.games.board.moves": "sorry_env.games.board.words",
    "sorry_env.games.questions": "sorry_env.games.spec",
    "sorry_env.lowlevel": "sorry_env.internal",
    "sorry_env.lowlevel:FORFEITED": "sorry_env.engine.records:FORFEITED",
    "sorry_env.rules": "sorry_env",
    "sorry_env.rules.base": "sorry_env.games.rules",
    "sorry_env.rules.classic": "sorry_env.games.board.rules",
    "sorry_env.rules.registry": "sorry_env.games.registry",
    "sorry_env.rules.revenge": "sorry_env.games.revenge.rules",
    "sorry_env.rules:GAMES": "sorry_env.games.registry:GAMES",
    "sorry_env.seated": "sorry_env._play.seated",
    "sorry_agents.arena.again": "sorry_agents.arena.output.games_csv",
    "sorry_agents.arena.games_csv": "sorry_agents.arena.output.games_csv",
    "sorry_agents.arena.report": "sorry_agents.arena.output.report",
    "sorry_agents.baselines": "sorry_agents.players.baselines",
    "sorry_agents.checkpoints": "sorry_agents.store.checkpoints",
    "sorry_agents.coach.findings": "sorry_agents.coach.review",
    "sorry_agents.nets.graphs": "sorry_agents.nets.onnx",
    "sorry_agents.players.isolated_process": "sorry_agents.errors",
    "sorry_agents.players.named": "sorry_agents.user_code",
    "sorry_agents.players.wrapper": "sorry_agents.players.base",
    "sorry_agents.saving": "sorry_agents.models.saving",
    "sorry_agents.saving.checkpointing": "sorry_agents.models.saving",
    "sorry_agents.search": "sorry_agents.players.search",
    "sorry_agents.training.module": "sorry_agents.models.nets",
    "sorry_agents.training.results": "sorry_agents.training.run",
    "sorry_agents.training.results:TrainedSeeds": "sorry_agents.training.seeds:TrainedSeeds",
    "sorry_agents.training.sb3": "sorry_agents.training.algorithms.ppo.to_sb3",
    "sorry_agents.training.scorer": "sorry_agents.models.scorer",
    "sorry_agents.training.settings": "sorry_agents.errors",
    "sorry_agents.training.signals": "sorry_agents.runtime.signals",
    "sorry_agents.training.starts": "sorry_agents.training.start_positions",
    "sorry_agents.workers": "sorry_agents.runtime.pool",
}


def moved_from(module: str) -> Callable[[str], object]:
    """The `__getattr__` of a module whose names have moved."""

    def look_up(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return pkgutil.resolve_name(MOVED.get(f"{module}:{name}") or f"{MOVED[module]}:{name}")

    return look_up


class _OldModules(MetaPathFinder, Loader):
    """Makes each old module as an empty package, which fetches a name from its new home when asked."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = moved_from(module.__name__)


old_modules = _OldModules()
sys.meta_path.append(old_modules)
