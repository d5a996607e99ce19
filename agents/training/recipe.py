"""Recipes: the TOML files that say what to train."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from msgspec import Meta

from sorry_env import Classic, Rules, SorryError
from sorry_env._inputs import build, check_fields, plain, read_text, shown, suggest, tidy, tidy_keys
from sorry_env.rules import read_rules

from ..loading import absolute_name
from ..nets import answer_count


class RecipeError(SorryError):
    """A recipe or a run folder cannot be used."""


_Share = Annotated[float, Meta(ge=0, le=1)]
_Weight = Annotated[float, Meta(ge=0, le=1000)]
_Rate = Annotated[float, Meta(gt=0, le=1)]
_Games = Annotated[int, Meta(ge=0, le=10**7)]
_Minibatch = Annotated[int, Meta(ge=2, le=2**17)]


class _Section:
    def __post_init__(self) -> None:
        check_fields(self, RecipeError, f"{type(self).__name__.lower()}.")


@dataclass(frozen=True)
class Net(_Section):
    policy: Literal["afterstate", "mlp"] = "afterstate"
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=8)] = (64, 32)


@dataclass(frozen=True)
class PPO(_Section):
    games: Annotated[int, Meta(ge=1, le=2**16)] = 512
    horizon: Annotated[int, Meta(ge=2, le=2**12)] = 32
    minibatch: _Minibatch = 2048
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    learning_rate: _Rate = 3e-3
    gamma: _Share = 1.0
    gae_lambda: _Share = 0.7
    clip_range: _Rate = 0.2
    entropy: _Weight = 0.005
    shaping: _Weight = 1.0
    miss_penalty: _Weight = 0.0


@dataclass(frozen=True)
class League(_Section):
    self_play: _Share = 0.0
    snapshots: Annotated[int, Meta(ge=1, le=100)] = 4
    focus: Annotated[float, Meta(ge=0, le=20)] = 2.0


@dataclass(frozen=True)
class TD(_Section):
    moves: Annotated[int, Meta(ge=2, le=2**20)] = 65536
    minibatch: _Minibatch = 2048
    learning_rate: _Rate = 2e-3
    trace: _Share = 0.6
    explore: _Share = 0.02
    without_luck: _Share = 0.0


@dataclass(frozen=True)
class Evaluation(_Section):
    opponent: str = "greedy"
    games: _Games = 1000
    challengers: Annotated[int, Meta(ge=0, le=100)] = 0
    challenge_games: Annotated[int, Meta(ge=1, le=10**7)] = 40_000
    final_games: _Games = 10_000


_SECTIONS = {"net": Net, "ppo": PPO, "league": League, "td": TD, "evaluation": Evaluation}
_MOST_ROLLOUT = 2**21


@dataclass(frozen=True)
class _Main:
    version: Literal[1] = 1
    algorithm: Literal["ppo", "td"] = "ppo"
    steps: Annotated[int, Meta(ge=1, le=10**12)] = 1_000_000
    opponents: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] = ("greedy",)
    checkpoints: Annotated[int, Meta(ge=1, le=1000)] = 10
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    device: str = "cpu"
    threads: Annotated[int, Meta(ge=1, le=256)] = 1

    def __post_init__(self) -> None:
        check_fields(self, RecipeError)


@dataclass(frozen=True)
class Recipe(_Main):
    """docs/training.md explains each setting. Make one with `read_recipe` or `from_dict`."""

    rules: Rules = Classic()
    net: Net = Net()
    ppo: PPO = PPO()
    league: League = League()
    td: TD = TD()
    evaluation: Evaluation = Evaluation()

    def __post_init__(self) -> None:
        for name in (*self.opponents, self.evaluation.opponent, self.device):
            if name.encode(errors="replace").decode() != name:  # A path may have such bytes, but TOML may not.
                raise RecipeError(f"a recipe cannot hold {shown(name)}, which is not text in UTF-8")
        if self.net.policy == "afterstate" and len(self.net.hidden) != 2:
            raise RecipeError(f"net.hidden must give two sizes for the afterstate net, not {list(self.net.hidden)}")
        if self.algorithm == "td" and self.net.policy != "afterstate":
            raise RecipeError('algorithm = "td" needs net.policy = "afterstate"')
        if self.algorithm == "td" and answer_count(self.rules):
            raise RecipeError('a value net cannot learn answers; use algorithm = "ppo" with answers = "agent"')
        if self.ppo.games * self.ppo.horizon > _MOST_ROLLOUT:
            raise RecipeError(f"ppo.games times ppo.horizon may be {_MOST_ROLLOUT:,} at most")

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Recipe":
        table = tidy_keys(table, "the recipe", RecipeError)
        known = [field.name for field in dataclasses.fields(cls)]
        for name in table:
            if name not in known:
                raise RecipeError(f"the recipe has no setting {shown(name)}; {_where_it_belongs(name, known)}")
        rules = read_rules(table.pop("rules", {}))
        sections: dict[str, Any] = {
            name: build(kind, table.pop(name, {}), f"[{name}]", RecipeError) for name, kind in _SECTIONS.items()
        }
        if isinstance(table.get("opponents"), str):
            table["opponents"] = [name.strip() for name in table["opponents"].split(",")]
        return cls(**dataclasses.asdict(_Main(**table)), rules=rules, **sections)

    def to_dict(self) -> dict[str, Any]:
        main = {field.name: getattr(self, field.name) for field in dataclasses.fields(_Main)}
        sections = {name: dataclasses.asdict(getattr(self, name)) for name in _SECTIONS}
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
            if section and section not in ("rules", *_SECTIONS):
                raise RecipeError(
                    f"the recipe has no section {shown(section)}; {suggest(section, ['rules', *_SECTIONS])}"
                )
            target = table[section] if section else table
            if isinstance(target, dict):
                target[name] = value
        return Recipe.from_dict(table)


def _where_it_belongs(name: str, known: list[str]) -> str:
    homes = [section for section, kind in {"rules": Classic, **_SECTIONS}.items() if name in kind.__dataclass_fields__]  # type: ignore[attr-defined]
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
