"""The agents and start positions that a recipe names.

A run keeps a copy of all but code, so it needs no other folder.
"""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sorry_env import Agent, SorryError
from sorry_env.internal import StartPositions, as_path, listed

from ..errors import OtherRulesWarning, RecipeError
from ..loading import is_model, load, load_spec
from ..models.saving import checkpoint_of
from ..models.weights import check_whole, hidden_sizes, reads
from ..nets import MlpAgent, agent_from
from ..spec import AgentSpec, Kind, parse
from ..store.checkpoints import SUFFIX, Checkpoint, digest
from ..store.run_folder import RunFolder
from .recipe import Recipe
from .recipe_files import RunState, check_same, recipe_in
from .start_positions import load_positions, read_kept_positions, write_positions
from .trust import CallerInput

_INIT, _EVALUATION = "init", "evaluation"


@dataclass(frozen=True)
class RunInputs:
    """`agents` and `checkpoints` go by role: "opponent-0" and on, "evaluation" and "init"."""

    agents: dict[str, Agent]  # without "init" if its weights fit, or training has begun
    checkpoints: dict[str, Checkpoint]  # of those that have one
    start_positions: StartPositions | None
    loaded: tuple[Agent, ...] = ()  # the agents that were not handed in, and whose programs the run must end

    @property
    def opponents(self) -> list[Agent]:
        return [agent for role, agent in self.agents.items() if role not in (_INIT, _EVALUATION)]

    @property
    def evaluation_opponent(self) -> Agent:
        return self.agents[_EVALUATION]

    @property
    def teacher(self) -> Agent | None:
        return self.agents.get(_INIT)

    @property
    def init_weights(self) -> Checkpoint | None:
        return self.checkpoints.get(_INIT)

    def fingerprints(self, recipe: Recipe) -> dict[str, Any]:
        """For the run's state: the digests of weights and of source files, by the agents' names."""
        agents = {name: self.agents[role] for role, name in _roles(recipe).items()}
        return {
            key: {name: getattr(agent, attribute, None) for name, agent in agents.items()}
            for key, attribute in (("opponents", "digest"), ("sources", "source_digest"))
        }

    def keep_in(self, folder: RunFolder) -> None:
        for role, checkpoint in self.checkpoints.items():
            if not _holds(path := folder.input_path(role), digest(checkpoint.tensors)):
                folder.inputs.mkdir(exist_ok=True)
                checkpoint.write(path)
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
    for role, name in _roles(recipe).items():
        loader.add(role, parse(name))
    if recipe.init and init:
        loader.add_init(parse(recipe.init))
    handed_in = list(map(id, given.objects.values()))
    loaded = tuple(agent for agent in loader.agents.values() if id(agent) not in handed_in)
    return RunInputs(loader.agents, loader.checkpoints, loader.start_positions(), loaded)


def _roles(recipe: Recipe) -> dict[str, str]:
    opponents = recipe.opponents if recipe.method.plays_opponents else ()
    return {f"opponent-{index}": name for index, name in enumerate(opponents)} | {
        _EVALUATION: recipe.evaluation.opponent
    }


class _Loader:
    def __init__(self, recipe: Recipe, given: CallerInput, folder: RunFolder | None, state: RunState | None) -> None:
        self.recipe, self.given, self.folder, self.state = recipe, given, folder, state
        self.began = state.recipe if state else recipe_in(folder) if folder else recipe
        self.agents: dict[str, Agent] = {}
        self.checkpoints: dict[str, Checkpoint] = {}
        if len(_roles(self.began)) != len(_roles(recipe)):
            check_same(self.began, recipe)

    def add(self, role: str, spec: AgentSpec) -> None:
        before = parse(_roles(self.began)[role])
        weights, source = (self._stored(key, str(before)) for key in ("opponents", "sources"))
        file = (self._kept(role, weights) if spec == before else None) or self._moved(spec, weights)
        if weights and not file and _is_stored(spec):
            flag = "evaluation.opponent=PATH" if role == _EVALUATION else "--opponents"
            raise RecipeError(
                f"cannot resume: the opponent {spec} is gone, or has other weights than when the run began; "
                f"say where those weights are now, with {flag}"
            )
        self._load(role, spec, self._read_weights(role, spec, file), quietly=file is not None)
        agent = self.agents[role]
        if spec != before and not (_same_code(spec, before) or (weights and spec.search == before.search)):
            raise RecipeError(f"cannot resume with a changed recipe: the opponent {before} is now {spec}")
        if weights and getattr(agent, "digest", None) != weights:
            raise RecipeError(f"cannot resume: the opponent {spec} has other weights than when the run began")
        if source and getattr(agent, "source_digest", None) != source:
            warnings.warn(f"the code of {spec} has changed since the run was saved", stacklevel=1)

    def add_init(self, spec: AgentSpec) -> None:
        file = self._read_weights(_INIT, spec, self._kept(_INIT, None))
        if spec.search or _INIT not in self.checkpoints or misfit(self.checkpoints[_INIT], self.recipe):
            self._load(_INIT, spec, file, quietly=True)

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

    def _read_weights(self, role: str, spec: AgentSpec, file: Path | None) -> Path | None:
        """Note the checkpoint behind the name, if it has one. Returns its file, which a model lacks."""
        if file := file or spec.checkpoint_file(self.recipe.rules):
            self.checkpoints[role] = Checkpoint.read(file)
        elif (
            spec.kind is Kind.OBJECT and is_model(thing := self._object(role, spec.name)) and not hasattr(thing, "act")
        ):
            self.checkpoints[role] = checkpoint_of(thing, self.recipe.rules)
        return file

    def _load(self, role: str, spec: AgentSpec, file: Path | None, quietly: bool) -> None:
        rules = self.recipe.rules
        deterministic = role in (_INIT, _EVALUATION) or not self.recipe.method.opponents_sample(self.recipe)
        self.given.check_trusted(spec)
        if spec.kind is Kind.OBJECT and role in self.checkpoints:
            self.agents[role] = agent_from(self.checkpoints[role], spec.name[1:-1], rules, deterministic=deterministic)
        elif spec.kind is Kind.OBJECT:
            self.agents[role] = load(self._object(role, spec.name), rules, deterministic=deterministic)
        elif file and (self.folder or spec.kind is Kind.PATH):
            # By its file, for a run that is still training gains checkpoints.
            with warnings.catch_warnings(action="ignore" if quietly else "default", category=OtherRulesWarning):
                agent = self.agents[role] = load_spec(spec.at(file), rules, deterministic=deterministic)
            agent.name = str(spec)
        else:
            self.agents[role] = load_spec(spec, rules, deterministic=deterministic)

    def _object(self, role: str, name: str) -> Any:
        return self.given.object_for(name, {_INIT: "init", _EVALUATION: "evaluation.opponent"}.get(role, "opponents"))

    def _stored(self, key: str, name: str) -> Any:
        if not self.state:
            return None
        digests = self.state.header.get(key, {name: None} if key == "sources" else None)
        if not isinstance(digests, dict) or name not in digests:
            raise RecipeError(f"cannot resume, for its state is damaged: the digest of {name} is missing")
        return digests[name]

    def _kept(self, role: str, weights: str | None) -> Path | None:
        path = self.folder.input_path(role).absolute() if self.folder else None
        return path if path and (_holds(path, weights) if weights else path.is_file()) else None

    def _moved(self, spec: AgentSpec, weights: str | None) -> Path | None:
        """A file with these weights: where the name leads, or at the same place in a project that has moved."""
        if not (weights and self.folder and _is_stored(spec)):
            return None
        place = (spec.built_in and spec.checkpoint_file(self.recipe.rules)) or as_path(spec.name).absolute()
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
    if (sizes := hidden_sizes(checkpoint)) != list(recipe.net.hidden):
        return f"its layers are {sizes}, and net.hidden is {list(recipe.net.hidden)}"
    if found == MlpAgent.architecture and (activation := checkpoint.architecture["activation"]).lower() != "tanh":
        return f"its activation is {activation}, and the recipe's is Tanh"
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
