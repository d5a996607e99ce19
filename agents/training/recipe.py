"""Recipes: the TOML files that say what to train."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import tomli_w
from msgspec import Meta

from sorry_env import Classic, Rules
from sorry_env._inputs import as_choice, build, check_fields, plain, read_text, shown, suggest, tidy, tidy_keys
from sorry_env.rules import read_rules

from ..loading import absolute_name
from .algorithms import ALGORITHMS
from .settings import PPO, TD, Evaluation, League, Net, Section
from .settings import RecipeError as RecipeError

_Section = TypeVar("_Section", bound=Section)


def _section_kinds() -> dict[str, type[Section]]:
    own = [kind for algorithm in ALGORITHMS.values() for kind in algorithm.sections]
    kinds: list[type[Section]] = [Net, *own, Evaluation]
    return {kind.__name__.lower(): kind for kind in kinds}


@dataclass(frozen=True)
class _Main:
    version: Literal[1] = 1
    algorithm: str = "ppo"
    steps: Annotated[int, Meta(ge=1, le=10**12)] = 1_000_000
    opponents: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] = ("greedy",)
    checkpoints: Annotated[int, Meta(ge=1, le=1000)] = 10
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    device: str = "cpu"
    threads: Annotated[int, Meta(ge=1, le=256)] = 1

    def __post_init__(self) -> None:
        check_fields(self, RecipeError)
        algorithm = list(ALGORITHMS)[as_choice(self.algorithm, "algorithm", ALGORITHMS, RecipeError)]
        object.__setattr__(self, "algorithm", algorithm)


@dataclass(frozen=True)
class Recipe(_Main):
    """docs/training.md explains each setting. Make one with `read_recipe` or `from_dict`."""

    rules: Rules = Classic()
    sections: frozenset[Section] = frozenset()  # those that are not at their defaults

    def __post_init__(self) -> None:
        for name in (*self.opponents, self.evaluation.opponent, self.device):
            if name.encode(errors="replace").decode() != name:  # A path may have such bytes, but TOML may not.
                raise RecipeError(f"a recipe cannot hold {shown(name)}, which is not text in UTF-8")
        if self.net.policy == "afterstate" and len(self.net.hidden) != 2:
            raise RecipeError(f"net.hidden must give two sizes for the afterstate net, not {list(self.net.hidden)}")
        ALGORITHMS[self.algorithm].check(self)

    def section(self, kind: type[_Section]) -> _Section:
        return next((section for section in self.sections if isinstance(section, kind)), None) or kind()

    @property
    def net(self) -> Net:
        return self.section(Net)

    @property
    def ppo(self) -> PPO:
        return self.section(PPO)

    @property
    def league(self) -> League:
        return self.section(League)

    @property
    def td(self) -> TD:
        return self.section(TD)

    @property
    def evaluation(self) -> Evaluation:
        return self.section(Evaluation)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Recipe":
        table = tidy_keys(table, "the recipe", RecipeError)
        known = [*(field.name for field in dataclasses.fields(_Main)), "rules", *_section_kinds()]
        for name in table:
            if name not in known:
                raise RecipeError(f"the recipe has no setting {shown(name)}; {_where_it_belongs(name, known)}")
        rules = read_rules(table.pop("rules", {}))
        given = (build(kind, table.pop(name, {}), f"[{name}]", RecipeError) for name, kind in _section_kinds().items())
        sections = frozenset(section for section in given if section != type(section)())
        if isinstance(table.get("opponents"), str):
            table["opponents"] = [name.strip() for name in table["opponents"].split(",")]
        return cls(**dataclasses.asdict(_Main(**table)), rules=rules, sections=sections)

    def to_dict(self) -> dict[str, Any]:
        main = {field.name: getattr(self, field.name) for field in dataclasses.fields(_Main)}
        sections = {name: dataclasses.asdict(self.section(kind)) for name, kind in _section_kinds().items()}
        return plain({**main, "rules": self.rules.to_dict(), **sections})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def with_absolute_paths(self) -> "Recipe":
        """So that a run can be resumed from any folder."""
        opponents = [absolute_name(name) for name in self.opponents]
        return self.changed({"opponents": opponents, "evaluation.opponent": absolute_name(self.evaluation.opponent)})

    def changed(self, overrides: Mapping[str, Any]) -> "Recipe":
        """With settings such as {"steps": 1000, "rules.players": 2} replaced."""
        table = self.to_dict()
        for key, value in overrides.items():
            section, _, name = tidy(key).replace("-", "_").rpartition(".")
            if section and section not in ("rules", *_section_kinds()):
                raise RecipeError(
                    f"the recipe has no section {shown(section)}; {suggest(section, ['rules', *_section_kinds()])}"
                )
            target = table[section] if section else table
            if isinstance(target, dict):
                target[name] = value
        return Recipe.from_dict(table)


def _where_it_belongs(name: str, known: list[str]) -> str:
    kinds: dict[str, type[Classic | Section]] = {"rules": Classic, **_section_kinds()}
    homes = [section for section, kind in kinds.items() if name in kind.__dataclass_fields__]
    return f"did you mean {' or '.join(f'{home}.{name}' for home in homes)}?" if homes else suggest(name, known)


def packaged_recipes() -> dict[str, Path]:
    folder = Path(str(resources.files("sorry_agents.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_recipe(name: str | os.PathLike[str]) -> Recipe:
    """From a TOML file, or by a packaged recipe's name."""
    path, packaged = Path(name), packaged_recipes()
    if not os.path.isfile(path):
        if tidy(name) not in packaged:
            raise RecipeError(
                f"{shown(str(name))} is neither a file nor a packaged recipe; {suggest(path.stem, packaged)}"
            )
        path = packaged[tidy(name)]
    text = read_text(path, RecipeError).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    if not text.strip():
        raise RecipeError(f"{path} is empty")
    try:
        return Recipe.from_dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{path}: {error}") from None
