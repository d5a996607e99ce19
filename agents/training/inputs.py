"""The agents and start positions that a recipe names.

A run keeps a copy of all but code, so it needs no other folder.
"""

import contextlib
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sorry_env import Agent, Rules, SorryError
from sorry_env.internal import ByRules, StartPositions, as_path, for_each, listed, open_atomically

from ..errors import OtherRulesWarning, RecipeError
from ..loading import is_model, load, load_spec
from ..models.saving import checkpoint_of
from ..models.weights import check_whole, hidden_sizes, reads
from ..nets import MlpAgent, agent_from
from ..players.team import Team
from ..spec import AgentSpec, Kind, holds_decisions, parse
from ..store.checkpoints import SUFFIX, Checkpoint, digest
from ..store.positions import read_kept_positions, write_positions
from ..store.run_folder import RunFolder
from .demonstrations import Recorded, read_recorded
from .recipe import Recipe
from .recipe_files import RunState, check_same, recipe_in
from .start_positions import load_positions
from .trust import CallerInput

_INIT, _EVALUATION = "init", "evaluation"
_SETTING_OF = {"opponent": "opponents", "partner": "partners", _EVALUATION: "evaluation.opponent", _INIT: "init"}


class _Role(NamedTuple):
    """The place of one agent in a run. Each member of a team has its own, and so has each of several rules."""

    kind: str  # a key of _SETTING_OF
    place: int | None = None  # in its list
    member: int | None = None
    rules_index: int = 0

    def __str__(self) -> str:
        """The stem of its file, such as "opponent-0" or "evaluation-member-1-rules-2"."""
        parts = {"": self.place, "member-": self.member, "rules-": self.rules_index or None}
        return "-".join([self.kind, *(f"{word}{number}" for word, number in parts.items() if number is not None)])

    def key_of(self, spec: AgentSpec) -> str:
        """Of its digests in the run's state."""
        return f"{spec} under rules {self.rules_index}" if self.rules_index else str(spec)


@dataclass(frozen=True)
class RunInputs:
    """With several rules, each opponent, partner and teacher is a `ByRules`."""

    opponents: list[Any]
    partners: list[Any]
    evaluation_opponent: Any
    teacher: Any  # None if the weights of `init` fit, or training has begun
    start_positions: StartPositions | None
    agents: dict[_Role, Agent]
    checkpoints: dict[_Role, Checkpoint]  # of those that have one
    loaded: tuple[Agent, ...] = ()  # the agents that were not handed in, and whose programs the run must end

    @property
    def init_weights(self) -> Checkpoint | None:
        return self.checkpoints.get(_Role(_INIT))

    def fingerprints(self, recipe: Recipe) -> dict[str, Any]:
        """For the run's state: the digests of weights and of source files, by the agents' names."""
        agents = {role.key_of(spec): self.agents[role] for role, spec in _roles(recipe).items()}
        return {
            key: {name: getattr(agent, attribute, None) for name, agent in agents.items()}
            for key, attribute in (("opponents", "digest"), ("sources", "source_digest"))
        }

    def keep_in(self, folder: RunFolder) -> None:
        for role, checkpoint in self.checkpoints.items():
            if not _holds(path := folder.input_path(str(role)), digest(checkpoint.tensors)):
                folder.inputs.mkdir(exist_ok=True)
                checkpoint.write(path)
        if isinstance(self.teacher, Recorded) and not folder.demonstrations.exists():
            folder.inputs.mkdir(exist_ok=True)
            with self.teacher.path.open("rb") as file, open_atomically(folder.demonstrations, "wb") as copy:
                shutil.copyfileobj(file, copy)
        if self.start_positions and not callable(self.start_positions) and not folder.start_positions.exists():
            folder.inputs.mkdir(exist_ok=True)
            write_positions(folder.start_positions, self.start_positions)


def load_inputs(
    recipe: Recipe,
    given: CallerInput,
    folder: RunFolder | None = None,
    state: RunState | None = None,
    init: bool = True,
) -> RunInputs:
    """With a `folder`, the inputs that its run began with, wherever that now is."""
    loader = _Loader(recipe, given, folder, state)
    for role, spec in _roles(recipe).items():
        loader.add(role, spec)
    teacher = loader.teacher(parse(recipe.init)) if recipe.init and init else None
    whole = {role: loader.whole(role) for role in _named(recipe)}
    opponents, partners = ([whole[role] for role in whole if role.kind == kind] for kind in ("opponent", "partner"))
    handed_in = list(map(id, given.objects.values()))
    loaded = tuple(agent for agent in loader.agents.values() if id(agent) not in handed_in)
    return RunInputs(
        opponents, partners, whole[_Role(_EVALUATION)], teacher, loader.start_positions(), loader.agents,
        loader.checkpoints, loaded,
    )  # fmt: skip


def _named(recipe: Recipe) -> dict[_Role, AgentSpec]:
    lists = {"opponent": recipe.opponents if recipe.method.plays_opponents else (), "partner": recipe.partners}
    roles = {_Role(kind, place): parse(name) for kind, names in lists.items() for place, name in enumerate(names)}
    return roles | {_Role(_EVALUATION): parse(recipe.evaluation.opponent)}


def _roles(recipe: Recipe) -> dict[_Role, AgentSpec]:
    """Of all that is loaded apart."""
    return {
        role._replace(member=member, rules_index=index): own
        for role, spec in _named(recipe).items()
        for member, own in (enumerate(spec.members) if spec.members and not spec.search else [(None, spec)])
        for index in range(len(recipe.all_rules))
    }


class _Loader:
    def __init__(self, recipe: Recipe, given: CallerInput, folder: RunFolder | None, state: RunState | None) -> None:
        self.recipe, self.given, self.folder, self.state = recipe, given, folder, state
        self.began = state.recipe if state else recipe_in(folder) if folder else recipe
        self.agents: dict[_Role, Agent] = {}
        self.checkpoints: dict[_Role, Checkpoint] = {}
        self._before = _roles(self.began)
        if self._before.keys() != _roles(recipe).keys():
            check_same(self.began, recipe)

    def add(self, role: _Role, spec: AgentSpec) -> None:
        before, what = self._before[role], "partner" if role.kind == "partner" else "opponent"
        weights, source = (self._stored(key, role.key_of(before)) for key in ("opponents", "sources"))
        file = (self._kept(role, weights) if spec == before else None) or self._moved(role, spec, weights)
        if weights and not file and _is_stored(spec):
            flag = "evaluation.opponent=PATH" if role.kind == _EVALUATION else f"--{_SETTING_OF[role.kind]}"
            raise RecipeError(
                f"cannot resume: the {what} {spec} is gone, or has other weights than when the run began; "
                f"say where those weights are now, with {flag}"
            )
        self._load(role, spec, self._read_weights(role, spec, file), quietly=file is not None)
        agent = self.agents[role]
        if spec != before and not (_same_code(spec, before) or (weights and spec.search == before.search)):
            raise RecipeError(f"cannot resume with a changed recipe: the {what} {before} is now {spec}")
        if weights and getattr(agent, "digest", None) != weights:
            raise RecipeError(f"cannot resume: the {what} {spec} has other weights than when the run began")
        if source and getattr(agent, "source_digest", None) != source:
            warnings.warn(f"the code of {spec} has changed since the run was saved", stacklevel=1)

    def teacher(self, spec: AgentSpec) -> Agent | ByRules | Recorded | None:
        """None if the recipe's net can take the weights of `init`."""
        if self.folder and self.folder.demonstrations.is_file():
            return read_recorded(self.folder.demonstrations, self.recipe)
        if holds_decisions(str(spec)):
            return read_recorded(as_path(str(spec)), self.recipe)
        for index in range(len(self.recipe.all_rules)):
            role = _Role(_INIT, rules_index=index)
            file = self._read_weights(role, spec, self._kept(role, None))
            weights = None if index or spec.search else self.checkpoints.get(role)
            if weights and not misfit(weights, self.recipe):
                return None
            self._load(role, spec, file, quietly=True)
        return self.whole(_Role(_INIT))

    def whole(self, role: _Role) -> Agent | ByRules:
        """Put together from what was loaded apart."""

        def under(rules: Rules) -> Agent:
            own = role._replace(rules_index=self.recipe.all_rules.index(rules))
            if own in self.agents:
                return self.agents[own]
            return load(Team(*(self.agents[own._replace(member=member)] for member in range(2))), rules)

        return for_each(self.recipe.all_rules, under)

    def start_positions(self) -> StartPositions | None:
        names, before = self.recipe.start_positions, self.began.start_positions
        if names != before and not (len(names) == len(before) == 1 and _same_code(parse(*names), parse(*before))):
            raise RecipeError(f"cannot resume with a changed recipe: start_positions was {list(before)}")
        if not (names and self.recipe.method.plays_opponents):
            return None
        if not (self.folder and self.folder.start_positions.is_file()):
            return load_positions(names, self.given)
        kept, passed = read_kept_positions(self.folder.start_positions), self.given.objects.get(names[0])
        if passed and _texts(passed) != _texts(kept):
            raise RecipeError("cannot resume with a changed recipe: start_positions are other games")
        return kept

    def _read_weights(self, role: _Role, spec: AgentSpec, file: Path | None) -> Path | None:
        """Note the checkpoint behind the name, if it has one. Returns its file, which a model lacks."""
        rules = self.recipe.all_rules[role.rules_index]
        if file := file or spec.checkpoint_file(rules):
            self.checkpoints[role] = Checkpoint.read(file)
        elif spec.kind is Kind.OBJECT and is_model(thing := self._object(role, spec)) and not hasattr(thing, "act"):
            self.checkpoints[role] = checkpoint_of(thing, rules)
        return file

    def _load(self, role: _Role, spec: AgentSpec, file: Path | None, quietly: bool) -> None:
        rules = self.recipe.all_rules[role.rules_index]
        deterministic = role.kind in (_INIT, _EVALUATION) or not self.recipe.method.opponents_sample(self.recipe)
        self.given.check_trusted(spec)
        if spec.kind is Kind.OBJECT and role in self.checkpoints:
            self.agents[role] = agent_from(self.checkpoints[role], spec.name[1:-1], rules, deterministic=deterministic)
        elif spec.kind is Kind.OBJECT:
            self.agents[role] = load(self._object(role, spec), rules, deterministic=deterministic)
        elif file and (self.folder or spec.kind is Kind.PATH):
            # By its file, for a run that is still training gains checkpoints.
            with warnings.catch_warnings(action="ignore" if quietly else "default", category=OtherRulesWarning):
                agent = self.agents[role] = load_spec(spec.at(file), rules, deterministic=deterministic)
            agent.name = spec.played_in(rules)
        else:
            self.agents[role] = load_spec(spec, rules, deterministic=deterministic)

    def _object(self, role: _Role, spec: AgentSpec) -> Any:
        return self.given.object_for(spec.name, _SETTING_OF[role.kind])

    def _stored(self, key: str, name: str) -> Any:
        if not self.state:
            return None
        digests = self.state.header.get(key, {name: None} if key == "sources" else None)
        if not isinstance(digests, dict) or name not in digests:
            raise RecipeError(f"cannot resume, because the run's state is damaged: the digest of {name} is missing")
        return digests[name]

    def _kept(self, role: _Role, weights: str | None) -> Path | None:
        path = self.folder.input_path(str(role)).absolute() if self.folder else None
        return path if path and (_holds(path, weights) if weights else path.is_file()) else None

    def _moved(self, role: _Role, spec: AgentSpec, weights: str | None) -> Path | None:
        """A file with these weights: where the name leads, or at the same place in a project that has moved."""
        if not (weights and self.folder and _is_stored(spec)):
            return None
        rules = self.recipe.all_rules[role.rules_index]
        place = (spec.built_in and spec.checkpoint_file(rules)) or as_path(spec.name).absolute()
        bases = [*self.folder.path.resolve().parents, Path.cwd()]
        moved = (base.joinpath(*place.parts[first:]) for first in range(1, len(place.parts)) for base in bases)
        return next((file for each in (place, *moved) for file in _files_at(each) if _holds(file, weights)), None)


def misfit(checkpoint: Checkpoint, recipe: Recipe) -> str | None:
    """Why the recipe's net cannot take these weights, or None if it can."""
    found, wanted = checkpoint.architecture.get("name"), recipe.method.architecture(recipe)
    if found != wanted:
        return f"its net is {found}, and the recipe's is {wanted}"
    if not reads(checkpoint, recipe.rules):
        return f"its net does not read {recipe.rules}"
    check_whole(checkpoint)
    if found == MlpAgent.architecture and (activation := checkpoint.architecture["activation"]).lower() != "tanh":
        return f"its activation is {activation}, and the recipe's is Tanh"
    if (sizes := hidden_sizes(checkpoint)) != list(recipe.net.hidden):  # Last, so that the advice is enough.
        return (
            f"its hidden layers have the sizes {sizes}, and the recipe's have {list(recipe.net.hidden)}. "
            f"To start from its weights instead, set net.hidden={','.join(map(str, sizes)) or '[]'}"
        )
    return None


def _is_stored(spec: AgentSpec) -> bool:
    """Whether its weights, if any, are in a file, and not made by code."""
    return not spec.runs_code and spec.kind is not Kind.OBJECT


def _files_at(place: Path) -> Iterator[Path]:
    """A run may have trained on since, so all its checkpoints count."""
    with contextlib.suppress(OSError):
        if place.is_dir():
            yield from (*listed(place, f"*{SUFFIX}"), *reversed(RunFolder(place).checkpoints()))
        elif place.is_file():
            yield from (place, *reversed(RunFolder(place.parent).checkpoints()))


def _holds(file: Path, weights: str) -> bool:
    try:
        return digest(Checkpoint.read(file).tensors) == weights
    except SorryError:
        return False


def _same_code(spec: AgentSpec, before: AgentSpec) -> bool:
    """The same class or function, in a file that may have moved."""
    ends = {(each.search, each.name.replace("\\", "/").rpartition("/")[2]) for each in (spec, before)}
    return spec.runs_code and before.runs_code and len(ends) == 1


def _texts(games: Any) -> list[str | None]:
    return [game.to_json() if game else None for game in games]
