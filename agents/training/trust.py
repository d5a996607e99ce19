"""What a caller typed or passed, as against what a file says. Only the first may run code unasked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sorry_env import Game
from sorry_env.internal import as_path, shown

from ..errors import RecipeError
from ..players.team import Team
from ..spec import AgentSpec, parse, split_names, team_name
from .recipe import NAME_LISTS, NAMING, absolute, full_names


@dataclass
class CallerInput:
    trust: bool = False  # whether files may name code too
    names: set[str] = field(default_factory=set)
    objects: dict[str, Any] = field(default_factory=dict)  # by the name that stands for each in the recipe

    def taken(self, settings: Mapping[str, Any], algorithm: str = "ppo") -> dict[str, Any]:
        """The settings as a recipe can hold them: paths are absolute, and an object leaves a name such as <Hunter>."""
        settings = full_names(settings, algorithm)
        for key in (key for key in NAMING if key in settings):
            value = settings[key]
            if key not in NAME_LISTS:
                settings[key] = "" if value is None else self._name(value)
                continue
            value = split_names(value) if isinstance(value, str) else [] if value is None else value
            listed = value if isinstance(value, list | tuple) else [value]
            if key == "start_positions" and any(each is None or isinstance(each, Game) for each in listed):
                settings[key] = [self._stand_in(listed, f"{len(listed)} positions")]
            else:
                settings[key] = [self._name(each) for each in listed]
        return settings

    def check_trusted(self, spec: AgentSpec) -> None:
        if spec.runs_code and not self.trust and not {str(spec), str(spec.absolute())} & self.names:
            raise RecipeError(
                f"{shown(str(spec))} is neither a file nor a built-in agent, but code, which a recipe or a run "
                "folder may not run; if you trust it, pass --trust (in Python, trust=True)"
            )

    def object_for(self, name: str, setting: str) -> Any:
        if name not in self.objects:
            raise RecipeError(
                f"{name} was a Python object, which a run cannot store; pass it again, as in "
                f'sorry_agents.train(resume=..., settings={{"{setting}": ...}})'
            )
        return self.objects[name]

    def _name(self, thing: Any) -> Any:
        if isinstance(thing, os.PathLike):
            return os.path.abspath(as_path(thing))  # A path is never a built-in name.
        if isinstance(thing, Team) and all(isinstance(member, str | os.PathLike) for member in thing.members):
            thing = team_name(*map(self._name, thing.members))
        if isinstance(thing, str):
            self.names.add(name := absolute(thing.strip()))
            self.names.update(map(str, parse(name).members))
            return name
        if thing is None or isinstance(thing, int | float | Sequence | Mapping):
            return thing  # for the recipe to refuse
        label = getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__)
        return self._stand_in(thing, str(label))

    def _stand_in(self, thing: Any, label: str) -> str:
        label = " ".join(label.strip("<>").split())
        names = (f"<{label}{f' #{number}' * (number > 1)}>" for number in range(1, len(self.objects) + 2))
        return next(name for name in names if self.objects.setdefault(name, thing) is thing)
