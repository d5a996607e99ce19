"""A recipe: all settings of a run, in sections. Each algorithm adds its own."""

import abc
import dataclasses
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import tomli_w
from msgspec import Meta

from sorry_env import Classic, Rules
from sorry_env.internal import (
    as_choice,
    as_rules_list,
    build,
    check_fields,
    plain,
    read_typed,
    read_typed_rules,
    shown,
    suggest,
    tidy,
    tidy_keys,
)

from ..errors import RecipeError
from ..runtime.pool import usable_cores
from ..spec import parse, split_names

# The settings that name agents, files or code.
NAMING = ("opponents", "partners", "evaluation.opponent", "init", "start_positions")
NAME_LISTS = ("opponents", "partners", "start_positions")
BACKSLASH = "in double quotes a backslash begins an escape; put a Windows path in single quotes, or write / for \\"
_SB3 = {
    "n_envs": "games", "n_steps": "horizon", "batch_size": "minibatch", "n_epochs": "epochs", "ent_coef": "entropy",
    "learning_rate": "learning_rate", "gamma": "gamma", "gae_lambda": "gae_lambda", "clip_range": "clip_range",
}  # fmt: skip
_MAX_THREADS = 256

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1000)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Minibatch = Annotated[int, Meta(ge=2, le=2**17)]
_Games = Annotated[int, Meta(ge=0, le=10**7)]


@dataclass(frozen=True)
class Section:
    """A frozen dataclass of settings with defaults."""

    @classmethod
    def heading(cls) -> str:
        """In a recipe, `NetSettings` are under [net]."""
        return cls.__name__.removesuffix("Settings").lower()

    def __post_init__(self) -> None:
        check_fields(self, RecipeError, f"{self.heading()}.")


_Section = TypeVar("_Section", bound=Section)


@dataclass(frozen=True)
class NetSettings(Section):
    policy: Literal["afterstate", "tactical", "mlp"] = "afterstate"
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=8)] = (64, 32)


@dataclass(frozen=True)
class ImitationSettings(Section):
    choices: Annotated[int, Meta(ge=1, le=10**7)] = 50_000
    epochs: Annotated[int, Meta(ge=1, le=100)] = 3
    minibatch: Minibatch = 512
    learning_rate: Rate = 5e-3


@dataclass(frozen=True)
class EvaluationSettings(Section):
    opponent: str = "greedy"
    games: _Games = 1000
    challengers: Annotated[int, Meta(ge=0, le=100)] = 0
    challenge_games: Annotated[int, Meta(ge=1, le=10**7)] = 40_000
    final_games: _Games = 10_000


class Algorithm(abc.ABC):
    """All that is particular to one way of training, apart from the learning itself. Nothing else asks for its name."""

    name: ClassVar[str]
    learner: ClassVar[str]  # "module:Class" of its Learner, which loads torch and so is imported only for a run
    sections: ClassVar[tuple[type[Section], ...]]  # A bare name such as learning_rate belongs to the first.
    columns: ClassVar[tuple[str, ...]] = ()  # of the log, beyond those that all have
    plays_opponents: ClassVar[bool] = True  # If not, it plays all seats itself.
    takes_sb3_callbacks: ClassVar[bool] = False
    takes_partners: ClassVar[bool] = False
    takes_mixed_rules: ClassVar[bool] = False
    former_defaults: ClassVar[tuple[tuple[str, object], ...]] = ()  # Older run folders spell these settings out.

    @abc.abstractmethod
    def architecture(self, recipe: "Recipe") -> str:
        """That of its checkpoints."""

    def check(self, recipe: "Recipe") -> None:  # noqa: B027
        """Raise RecipeError for settings that do not combine."""

    def memory_needs(self, recipe: "Recipe", bytes_per_position: int) -> dict[str, int]:
        """In bytes, by the settings that decide each part. The net needs `bytes_per_position` to learn from one."""
        return {}

    def ignored_settings(self, recipe: "Recipe") -> dict[str, list[str]]:
        """Those of its own that do nothing in this recipe, by the reason."""
        return {}

    def risks(self, recipe: "Recipe") -> list[str]:
        """Warnings of settings that are known to go wrong."""
        return []

    def opponents_sample(self, recipe: "Recipe") -> bool:
        """Whether nets among the opponents sample their actions."""
        return False


ALGORITHMS: dict[str, Algorithm] = {}


def register_algorithm(algorithm: Algorithm) -> None:
    """After this, recipes can name the algorithm and hold its sections."""
    if ALGORITHMS.setdefault(algorithm.name, algorithm) is not algorithm:
        raise RecipeError(f"there is already an algorithm called {algorithm.name!r}")


def algorithms_with(ability: str) -> str:
    """In words, those that have this attribute set."""
    return " or ".join(name for name, algorithm in ALGORITHMS.items() if getattr(algorithm, ability))


def former_defaults() -> dict[str, object]:
    return dict(setting for algorithm in ALGORITHMS.values() for setting in algorithm.former_defaults)


def section_kinds() -> dict[str, type[Section]]:
    own = [kind for algorithm in ALGORITHMS.values() for kind in algorithm.sections]
    kinds: list[type[Section]] = [NetSettings, *own, ImitationSettings, EvaluationSettings]
    return {kind.heading(): kind for kind in kinds}


@dataclass(frozen=True)
class _Main:
    version: Literal[1] = 1
    algorithm: str = "ppo"
    steps: Annotated[int, Meta(ge=1, le=10**12)] = 1_000_000
    opponents: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] = ("greedy",)
    partners: Annotated[tuple[str, ...], Meta(max_length=100)] = ()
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

    rules: Rules = Classic()  # the first, if there are several. All have one layout.
    more_rules: tuple[Rules, ...] = ()
    sections: frozenset[Section] = frozenset()  # those that are not at their defaults

    def __post_init__(self) -> None:
        for name in (*self.names, self.device):
            if name.encode(errors="replace").decode() != name:  # A path may have such bytes, but TOML may not.
                raise RecipeError(f"a recipe cannot hold {shown(name)}, which is not text in UTF-8")
            if re.search(r"[\x00-\x1f]", name.strip()):  # as "C:\temp\new" gives
                raise RecipeError(f"the name {shown(name)} holds a control character: {BACKSLASH}")
        if self.net.policy != "mlp" and len(self.net.hidden) != 2:
            raise RecipeError(
                f"net.hidden must give two sizes for the {self.net.policy} net, not {list(self.net.hidden)}"
            )
        if self.partners and not self.method.takes_partners:
            raise RecipeError(f"partners need the algorithm {algorithms_with('takes_partners')}, not {self.algorithm}")
        if self.more_rules and not self.method.takes_mixed_rules:
            able = algorithms_with("takes_mixed_rules")
            raise RecipeError(f"a list of rules needs the algorithm {able}, not {self.algorithm}")
        self.method.check(self)

    @property
    def names(self) -> tuple[str, ...]:
        """Of all the agents, files and code that it names."""
        return *self.opponents, *self.partners, self.evaluation.opponent, self.init, *self.start_positions

    @property
    def all_rules(self) -> tuple[Rules, ...]:
        return self.rules, *self.more_rules

    @property
    def mixed_rules(self) -> Rules | tuple[Rules, ...]:
        """As an env takes them."""
        return self.all_rules if self.more_rules else self.rules

    @property
    def par(self) -> float:
        """The win rate of equally strong agents; with several rules, its mean."""
        return statistics.fmean(1 / rules.sides for rules in self.all_rules)

    @property
    def method(self) -> Algorithm:
        """The algorithm that `algorithm` names."""
        return ALGORITHMS[self.algorithm]

    def section(self, kind: type[_Section]) -> _Section:
        return next((section for section in self.sections if type(section) is kind), None) or kind()

    @property
    def net(self) -> NetSettings:
        return self.section(NetSettings)

    @property
    def imitation(self) -> ImitationSettings:
        return self.section(ImitationSettings)

    @property
    def evaluation(self) -> EvaluationSettings:
        return self.section(EvaluationSettings)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Recipe":
        known = [*(field.name for field in dataclasses.fields(_Main)), "rules", *section_kinds()]
        main: dict[str, Any] = {}
        parts: dict[str, dict[str, Any]] = {name: {} for name in ("rules", *section_kinds())}
        tables: list[dict[str, Any]] = [{}]  # of the rules. A setting such as rules.players changes them all.
        for key, value in full_names(table).items():
            section, _, name = key.partition(".")
            if key == "rules":
                tables = _rules_tables(value)
            elif section in parts:
                parts[section][name] = value
            elif key in known:
                main[key] = split_names(value) if key in NAME_LISTS and isinstance(value, str) else value
            else:
                raise RecipeError(f"the recipe has no setting {shown(key)}; {_where_it_belongs(key, known)}")
        given = (
            build(kind, read_typed(kind, parts[name], RecipeError, f"{name}."), f"[{name}]", RecipeError)
            for name, kind in section_kinds().items()
        )
        sections = frozenset(section for section in given if section != type(section)())
        rules, *more = as_rules_list([read_typed_rules(own | parts["rules"], RecipeError, "rules.") for own in tables])
        main = dataclasses.asdict(_Main(**read_typed(_Main, main, RecipeError)))
        return cls(**main, rules=rules, more_rules=tuple(more), sections=sections)

    def to_dict(self) -> dict[str, Any]:
        main = {field.name: getattr(self, field.name) for field in dataclasses.fields(_Main)}
        sections = {name: dataclasses.asdict(self.section(kind)) for name, kind in section_kinds().items()}
        rules = [each.to_dict() for each in self.all_rules]
        return plain({**main, "rules": rules if self.more_rules else rules[0], **sections})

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
            if section == "rules":
                table[key] = value
            elif isinstance(target := table[section] if section else table, dict):
                target[name] = value
        return Recipe.from_dict(table)


def _rules_tables(value: object) -> list[dict[str, Any]]:
    listed = value if isinstance(value, list | tuple) else [value]
    return [each.to_dict() if isinstance(each, Rules) else tidy_keys(each, "[rules]", RecipeError) for each in listed]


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
    if not section and algorithm in ALGORITHMS:
        section = next((kind.heading() for kind in ALGORITHMS[algorithm].sections), "")
    kind = section_kinds().get(section)
    return f"{section}.{_SB3[name]}" if kind and _SB3.get(name) in kind.__dataclass_fields__ else key


def absolute(names: Any) -> Any:
    """An agent's or a position's name, or a list of them, as it reads from any working folder."""
    return [absolute(name) for name in names] if isinstance(names, list) else names and str(parse(names).absolute())


def _where_it_belongs(name: str, known: list[str]) -> str:
    kinds: dict[str, type[Classic | Section]] = {"rules": Classic, **section_kinds()}
    homes = [section for section, kind in kinds.items() if name in kind.__dataclass_fields__]
    return f"did you mean {' or '.join(f'{home}.{name}' for home in homes)}?" if homes else suggest(name, known)
