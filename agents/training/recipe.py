"""Recipes: the TOML files that say what to train."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import tomli_w
from msgspec import Meta

from sorry_env import Classic, Rules
from sorry_env.internal import (
    answer_count,
    as_choice,
    as_path,
    build,
    check_fields,
    plain,
    read_rules,
    read_text,
    shown,
    suggest,
    tidy,
    tidy_keys,
)

from ..loading import absolute_name
from ..runtime.pool import usable_cores
from .algorithms import ALGORITHMS
from .settings import PPO, TD, Evaluation, Imitation, League, Net, Section
from .settings import RecipeError as RecipeError
from .typed import toml_float, typed, typed_rules

_Section = TypeVar("_Section", bound=Section)
# The settings that name agents, files or code.
NAMING = ("opponents", "evaluation.opponent", "init", "start_positions")
_SB3 = {
    "n_envs": "games", "n_steps": "horizon", "batch_size": "minibatch", "n_epochs": "epochs", "ent_coef": "entropy",
    "learning_rate": "learning_rate", "gamma": "gamma", "gae_lambda": "gae_lambda", "clip_range": "clip_range",
}  # fmt: skip
_MAX_THREADS = 256
_BACKSLASH = "in double quotes a backslash begins an escape; put a Windows path in single quotes, or write / for \\"


def section_kinds() -> dict[str, type[Section]]:
    own = [kind for algorithm in ALGORITHMS.values() for kind in algorithm.sections]
    kinds: list[type[Section]] = [Net, *own, Imitation, Evaluation]
    return {kind.__name__.lower(): kind for kind in kinds}


@dataclass(frozen=True)
class _Main:
    version: Literal[1] = 1
    algorithm: str = "ppo"
    steps: Annotated[int, Meta(ge=1, le=10**12)] = 1_000_000
    opponents: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] = ("greedy",)
    init: str = ""
    start_positions: Annotated[tuple[str, ...], Meta(max_length=10_000)] = ()
    checkpoints: Annotated[int, Meta(ge=1, le=1000)] = 10
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    device: str = "cpu"
    threads: Annotated[int, Meta(ge=0, le=_MAX_THREADS)] = 1  # 0 for all cores

    def __post_init__(self) -> None:
        check_fields(self, RecipeError)
        algorithm = list(ALGORITHMS)[as_choice(self.algorithm, "algorithm", ALGORITHMS, RecipeError)]
        object.__setattr__(self, "algorithm", algorithm)
        object.__setattr__(self, "device", tidy(self.device))
        object.__setattr__(self, "init", self.init.strip())
        object.__setattr__(self, "threads", self.threads or min(usable_cores(), _MAX_THREADS))


@dataclass(frozen=True)
class Recipe(_Main):
    """All settings of a run. Make one with `read_recipe` or `from_dict`."""

    rules: Rules = Classic()
    sections: frozenset[Section] = frozenset()  # those that are not at their defaults

    def __post_init__(self) -> None:
        for name in (*self.opponents, self.evaluation.opponent, self.init, *self.start_positions, self.device):
            if name.encode(errors="replace").decode() != name:  # A path may have such bytes, but TOML may not.
                raise RecipeError(f"a recipe cannot hold {shown(name)}, which is not text in UTF-8")
            if re.search(r"[\x00-\x1f]", name.strip()):  # as "C:\temp\new" gives
                raise RecipeError(f"the name {shown(name)} holds a control character: {_BACKSLASH}")
        if self.net.policy != "mlp" and len(self.net.hidden) != 2:
            raise RecipeError(
                f"net.hidden must give two sizes for the {self.net.policy} net, not {list(self.net.hidden)}"
            )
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
    def can_foresee(self) -> bool:
        """Whether each action has an afterstate that is scored, as `ppo.foresight` needs."""
        return self.net.policy == "afterstate" and not answer_count(self.rules)

    @property
    def league(self) -> League:
        return self.section(League)

    @property
    def td(self) -> TD:
        return self.section(TD)

    @property
    def imitation(self) -> Imitation:
        return self.section(Imitation)

    @property
    def evaluation(self) -> Evaluation:
        return self.section(Evaluation)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Recipe":
        known = [*(field.name for field in dataclasses.fields(_Main)), "rules", *section_kinds()]
        main: dict[str, Any] = {}
        parts: dict[str, dict[str, Any]] = {name: {} for name in ("rules", *section_kinds())}
        for key, value in full_names(table).items():
            section, _, name = key.partition(".")
            if key == "rules":
                parts[key] = value.to_dict() if isinstance(value, Rules) else tidy_keys(value, "[rules]", RecipeError)
            elif section in parts:
                parts[section][name] = value
            elif key in known:
                main[key] = value
            else:
                raise RecipeError(f"the recipe has no setting {shown(key)}; {_where_it_belongs(key, known)}")
        given = (
            build(kind, typed(kind, parts[name], f"{name}."), f"[{name}]", RecipeError)
            for name, kind in section_kinds().items()
        )
        sections = frozenset(section for section in given if section != type(section)())
        rules = read_rules(typed_rules(parts["rules"]))
        return cls(**dataclasses.asdict(_Main(**typed(_Main, main))), rules=rules, sections=sections)

    def to_dict(self) -> dict[str, Any]:
        main = {field.name: getattr(self, field.name) for field in dataclasses.fields(_Main)}
        sections = {name: dataclasses.asdict(self.section(kind)) for name, kind in section_kinds().items()}
        return plain({**main, "rules": self.rules.to_dict(), **sections})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def with_absolute_paths(self) -> "Recipe":
        """So that a run can be resumed from any folder."""
        settings = flat(self.to_dict())
        return self.changed({key: absolute(settings[key]) for key in NAMING})

    def changed(self, overrides: Mapping[str, Any]) -> "Recipe":
        """With settings such as {"steps": 1000, "rules.players": 2} replaced."""
        table = self.to_dict()
        for key, value in full_names(overrides, self.algorithm).items():
            section, _, name = key.rpartition(".")
            if section and section not in ("rules", *section_kinds()):
                raise RecipeError(
                    f"the recipe has no section {shown(section)}; {suggest(section, ['rules', *section_kinds()])}"
                )
            target = table[section] if section else table
            if isinstance(target, dict):
                target[name] = value.to_dict() if isinstance(value, Rules) else value
        return Recipe.from_dict(table)


def flat(table: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's table by full names, such as "ppo.epochs"."""
    sections = {name: value for name, value in table.items() if isinstance(value, dict)}
    inner = {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}
    return {name: value for name, value in table.items() if name not in sections} | inner


def full_names(settings: Mapping[str, Any], algorithm: str = "ppo") -> dict[str, Any]:
    """The settings under our own full names. Only the rules stay a table, for another game has other fields."""
    settings = tidy_keys(settings, "the recipe", RecipeError)
    algorithm, result = tidy(settings.get("algorithm", algorithm)), {}
    for key, value in settings.items():
        given = {key: value}
        if key in section_kinds():
            given = {f"{key}.{name}": each for name, each in tidy_keys(value, f"[{key}]", RecipeError).items()}
        for name, each in given.items():
            if (own := _own_name(name, algorithm)) in result:
                raise RecipeError(f"{own} is given twice, the second time as {name}")
            result[own] = each
    return dict(sorted(result.items(), key=lambda item: item[0] != "rules"))  # before any "rules.players"


def _own_name(key: str, algorithm: str) -> str:
    section, _, name = key.rpartition(".")
    kind = section_kinds().get(section or algorithm)
    return f"{section or algorithm}.{_SB3[name]}" if kind and _SB3.get(name) in kind.__dataclass_fields__ else key


def absolute(names: Any) -> Any:
    """An agent's or a position's name, or a list of them, as it reads from any working folder."""
    return [absolute(name) for name in names] if isinstance(names, list) else names and absolute_name(names)


def _where_it_belongs(name: str, known: list[str]) -> str:
    kinds: dict[str, type[Classic | Section]] = {"rules": Classic, **section_kinds()}
    homes = [section for section, kind in kinds.items() if name in kind.__dataclass_fields__]
    return f"did you mean {' or '.join(f'{home}.{name}' for home in homes)}?" if homes else suggest(name, known)


def packaged_recipes() -> dict[str, Path]:
    folder = Path(str(resources.files("sorry_agents.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_recipe(name: str | os.PathLike[str]) -> Recipe:
    """From a TOML file, or by a packaged recipe's name."""
    path, packaged = as_path(name, "a recipe"), packaged_recipes()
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
        return Recipe.from_dict(tomllib.loads(text, parse_float=toml_float))
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{path}: {error}{_advice(error, text)}") from None


def _advice(error: Exception, text: str) -> str:
    """For what people often write, and TOML does not allow."""
    place = re.search(r"at line (\d+)", str(error))
    if not isinstance(error, tomllib.TOMLDecodeError):
        return ""
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if "\\" in line:
        return f": {_BACKSLASH}"
    if re.search(r"= *\d+[,.]\d", line):
        return ": write numbers as 1_000_000 or 0.5, and lists as [128, 32]"
    return ": put text and percentages in straight quotes" if re.search(r"= *[^\d\"'\[ ]|%", line) else ""
