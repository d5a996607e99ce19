"""The agents and positions that a recipe names. A run keeps a copy of all but code, so it needs no other folder."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sorry_env import Agent, Rules, SorryError
from sorry_env.internal import as_path, tidy

from ..loading import checkpoints_in, find_checkpoint, is_model, is_search, load, names_code, path_in, without_search
from ..models.weights import misfit
from ..nets import agent_from
from ..store.checkpoints import SUFFIX, Checkpoint, digest
from ..store.shipped import NETS, net_path
from .algorithms import ALGORITHMS
from .folder import RunFolder, State, check_same
from .recipe import Recipe, RecipeError
from .starts import StartPositions, load_positions, read_kept_positions, write_positions
from .trust import Given, stands_for_object

_INIT, _YARDSTICK, _POSITIONS = "init", "evaluation", "start_positions.jsonl"


@dataclass(frozen=True)
class Cast:
    """`agents` and `checkpoints` go by role: "opponent-0" and on, "evaluation" and "init"."""

    agents: dict[str, Agent]  # without "init" if its weights fit, or training has begun
    checkpoints: dict[str, Checkpoint]  # of those that have one
    start_positions: StartPositions | None

    @property
    def opponents(self) -> list[Agent]:
        return [agent for role, agent in self.agents.items() if role not in (_INIT, _YARDSTICK)]

    @property
    def yardstick(self) -> Agent:
        return self.agents[_YARDSTICK]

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
            if not _holds(path := folder.inputs / f"{role}{SUFFIX}", digest(checkpoint.tensors)):
                folder.inputs.mkdir(exist_ok=True)
                checkpoint.write(path)
        if self.start_positions and not callable(self.start_positions) and not (folder.inputs / _POSITIONS).exists():
            folder.inputs.mkdir(exist_ok=True)
            write_positions(folder.inputs / _POSITIONS, self.start_positions)


def load_cast(
    recipe: Recipe, given: Given, folder: RunFolder | None = None, state: State | None = None, init: bool = True
) -> Cast:
    """With a `folder`, the cast that its run began with, wherever that now is."""
    loader = _Loader(recipe, given, folder, state)
    for role, name in _roles(recipe).items():
        loader.add(role, name)
    if recipe.init and init:
        loader.add_init(recipe.init)
    return Cast(loader.agents, loader.checkpoints, loader.start_positions())


def _roles(recipe: Recipe) -> dict[str, str]:
    opponents = recipe.opponents if ALGORITHMS[recipe.algorithm].plays_opponents else ()
    return {f"opponent-{index}": name for index, name in enumerate(opponents)} | {
        _YARDSTICK: recipe.evaluation.opponent
    }


class _Loader:
    def __init__(self, recipe: Recipe, given: Given, folder: RunFolder | None, state: State | None) -> None:
        self.recipe, self.given, self.folder, self.state = recipe, given, folder, state
        self.began = state.recipe if state else folder.recipe() if folder else recipe
        self.agents: dict[str, Agent] = {}
        self.checkpoints: dict[str, Checkpoint] = {}
        if len(_roles(self.began)) != len(_roles(recipe)):
            check_same(self.began, recipe)

    def add(self, role: str, name: str) -> None:
        before = _roles(self.began)[role]
        weights, source = (self._stored(key, before) for key in ("opponents", "sources"))
        file = (self._kept(role, weights) if name == before else None) or self._moved(name, weights)
        if weights and not file and not (names_code(name) or stands_for_object(name)):
            flag = "evaluation.opponent=PATH" if role == _YARDSTICK else "--opponents"
            raise RecipeError(
                f"cannot resume: the opponent {name} is gone, or has other weights than when the run began; "
                f"say where those weights are now, with {flag}"
            )
        self._load(role, name, self._weights(role, name, file), quietly=file is not None)
        agent = self.agents[role]
        if name != before and not (_same_code(name, before) or (weights and _prefix(name) == _prefix(before))):
            raise RecipeError(f"cannot resume with a changed recipe: the opponent {before} is now {name}")
        if weights and getattr(agent, "digest", None) != weights:
            raise RecipeError(f"cannot resume: the opponent {name} has other weights than when the run began")
        if source and getattr(agent, "source_digest", None) != source:
            warnings.warn(f"the code of {name} has changed since the run was saved", stacklevel=1)

    def add_init(self, name: str) -> None:
        found = self._weights(_INIT, name, self._kept(_INIT, None))
        if is_search(name) or not found or misfit(found[1], self.recipe):
            self._load(_INIT, name, found, quietly=True)

    def start_positions(self) -> StartPositions | None:
        names, before = self.recipe.start_positions, self.began.start_positions
        if names != before and not (len(names) == len(before) == 1 and _same_code(names[0], before[0])):
            raise RecipeError(f"cannot resume with a changed recipe: start_positions was {list(before)}")
        if not (names and ALGORITHMS[self.recipe.algorithm].plays_opponents):
            return None
        if not (self.folder and (path := self.folder.inputs / _POSITIONS).is_file()):
            return load_positions(names, self.given)
        kept, passed = read_kept_positions(path), self.given.objects.get(names[0])
        if passed and _texts(passed) != _texts(kept):
            raise RecipeError("cannot resume with a changed recipe: start_positions are other games")
        return kept

    def _weights(self, role: str, name: str, file: Path | None) -> tuple[Path | None, Checkpoint] | None:
        """The checkpoint behind the name, and its file."""
        rules = self.recipe.rules
        if not file and stands_for_object(name):
            if not is_model(thing := self._object(role, name)) or hasattr(thing, "act"):
                return None
            from ..models.saving import checkpoint_of  # It is built on this package.

            self.checkpoints[role] = checkpoint_of(thing, rules)
        elif file := file or _file_behind(name, rules):
            self.checkpoints[role] = Checkpoint.read(file)
        return (file, self.checkpoints[role]) if role in self.checkpoints else None

    def _load(self, role: str, name: str, found: tuple[Path | None, Checkpoint] | None, quietly: bool) -> None:
        rules, deterministic = self.recipe.rules, role in (_INIT, _YARDSTICK) or self.recipe.league.deterministic
        self.given.check_trusted(name)
        if found and stands_for_object(name):
            self.agents[role] = agent_from(found[1], name[1:-1], rules, deterministic=deterministic)
        elif found and (self.folder or path_in(name)):
            with warnings.catch_warnings():  # By its file, for a run that is still training gains checkpoints.
                warnings.filterwarnings("ignore" if quietly else "default", ".* was trained on")
                agent = self.agents[role] = load(f"{_prefix(name)}{found[0]}", rules, deterministic=deterministic)
            agent.name = name
        else:
            thing = self._object(role, name) if stands_for_object(name) else name
            self.agents[role] = load(thing, rules, deterministic=deterministic)

    def _object(self, role: str, name: str) -> Any:
        return self.given.object_for(name, {_INIT: "init", _YARDSTICK: "evaluation.opponent"}.get(role, "opponents"))

    def _stored(self, key: str, name: str) -> Any:
        if not self.state:
            return None
        digests = self.state.header.get(key, {name: None} if key == "sources" else None)
        if not isinstance(digests, dict) or name not in digests:
            raise RecipeError(f"cannot resume, for its state is damaged: the digest of {name} is missing")
        return digests[name]

    def _kept(self, role: str, weights: str | None) -> Path | None:
        path = self.folder.inputs.absolute() / f"{role}{SUFFIX}" if self.folder else None
        return path if path and (_holds(path, weights) if weights else path.is_file()) else None

    def _moved(self, name: str, weights: str | None) -> Path | None:
        """A file with these weights: where the name leads, or at the same place in a project that has moved."""
        if not (weights and self.folder) or names_code(name) or stands_for_object(name):
            return None
        inner = without_search(name)
        place = _shipped_file(inner, self.recipe.rules) or as_path(inner).absolute()
        bases = [*self.folder.path.resolve().parents, Path.cwd()]
        moved = (base.joinpath(*place.parts[first:]) for first in range(1, len(place.parts)) for base in bases)
        return next((file for each in (place, *moved) for file in _files_at(each) if _holds(file, weights)), None)


def _shipped_file(name: str, rules: Rules) -> Path | None:
    return net_path(tidy(name), rules) if tidy(name) in NETS and not path_in(name) else None


def _file_behind(name: str, rules: Rules) -> Path | None:
    if path := path_in(name):
        return find_checkpoint(path).absolute()
    return _shipped_file(without_search(name), rules)


def _files_at(place: Path) -> Iterator[Path]:
    """A run may have trained on since, so all its checkpoints count."""
    with contextlib.suppress(OSError):
        if place.is_dir():
            yield from (*place.glob(f"*{SUFFIX}"), *reversed(checkpoints_in(place)))
        elif place.is_file():
            yield from (place, *reversed(checkpoints_in(place.parent)))


def _holds(file: Path, weights: str) -> bool:
    try:
        return digest(Checkpoint.read(file).tensors) == weights
    except SorryError:
        return False


def _prefix(name: str) -> str:
    """Any "search:" and its nodes."""
    return name.removesuffix(without_search(name))


def _same_code(name: str, before: str) -> bool:
    """The same class or function, in a file that may have moved."""
    ends = {(_prefix(each), each.replace("\\", "/").rpartition("/")[2]) for each in (name, before)}
    return names_code(name) and names_code(before) and len({(one, without_search(other)) for one, other in ends}) == 1


def _texts(games: Any) -> list[str | None]:
    return [game.to_json() if game else None for game in games]
