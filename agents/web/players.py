"""The agents that may sit at a table, and the coach. Only the command line can make them run code."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from numpy.typing import ArrayLike

from sorry_env import Agent, Game, Replay, Rules, SorryError
from sorry_env.internal import answer_count, as_name, has_memory, shown
from sorry_env.lowlevel import Array

from ..coach import Coach, Hint, Review
from ..coach.review import review_from
from ..loading import load
from ..players.base import BaseAgent
from ..spec import BUILT_IN, AgentSpec, Kind, find_checkpoint, parse
from ..store.checkpoints import Checkpoint
from ..store.shipped import NETS, best_name
from . import form, workers
from .table import Continuation

_warnings_lock = threading.Lock()


@contextlib.contextmanager
def caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """One thread at a time, for the filters are the whole process's."""
    with _warnings_lock, warnings.catch_warnings(record=True, action="always") as caught:
        yield caught


class _InWorkers:
    """An agent without memory can choose anywhere."""

    def __init__(self, agent: BaseAgent) -> None:
        self.name, self._shared = agent.name, workers.SharedObject(agent)

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> ArrayLike:
        return self._shared.call(lambda agent: agent.act(observations, masks, seeds))


class Players:
    """A request can but choose among the built-in agents and the `named` ones."""

    def __init__(self, rules: Rules, named: Sequence[str], coach: str | None) -> None:
        self._rules, self._coach_name = rules, coach
        self.named = {name: parse(name) for name in named}
        self._offered = list(dict.fromkeys([*named, "expert", "master", "search:expert", "search:master", *BUILT_IN]))
        self._coach = functools.lru_cache(8)(self._new_coach)
        self._obstacle = functools.lru_cache(256)(self._find_obstacle)
        # A wrong name is told now, and not in the browser. A program that was started for that serves the first table.
        loaded = {name: load(name, spec.trained_rules() or rules) for name, spec in self.named.items()}
        self._spare = {(name, rules): agent for name, agent in loaded.items() if self.named[name].runs_code}
        if coach:
            self._coach(rules)

    def offer(self, rules: Rules) -> tuple[list[str], dict[str, str]]:
        """The agents that can play by these rules, and why each other one cannot."""
        obstacles = {name: self._obstacle(name, rules) for name in self._offered}
        unfit = {name: why for name, why in obstacles.items() if why}
        return [name for name in obstacles if name not in unfit], unfit

    def source_of(self, name: str) -> str:
        """What a saved table calls the agent that a request chose."""
        if name not in self._offered:
            raise SorryError(f"{shown(name)} is not offered; name it when you start sorry play")
        return str(parse(name).absolute())

    def short_name(self, name: str) -> str:
        """A long path keeps its end. Where two end alike, each keeps the folders in which it differs."""
        alike = [set(PurePath(other).parts) for other in self.named if as_name(other) == as_name(name)]
        if len(alike) < 2:
            return as_name(name)
        return as_name("/".join(part for part in PurePath(name).parts if part not in set.intersection(*alike)) or name)

    def note_on(self, name: str, rules: Rules) -> str:
        """The rest of a sentence about a checkpoint that was trained under other rules; otherwise nothing."""
        trained = (spec := parse(name)).kind is Kind.PATH and _trained_rules(spec)
        if not trained or rules in Checkpoint.read(find_checkpoint(spec.name)).all_rules:
            return ""
        return f"was trained under other rules: {form.words_for(trained)}."

    def hint(self, game: Game) -> tuple[str, list[Hint]]:
        """How the moves were judged, and the moves, best first."""
        return self._coach(game.rules).call(lambda coach: (coach.method, coach.hint(game)))

    def review(self, replay: Replay) -> Review:
        return self._coach(replay.rules).call(functools.partial(_review, replay=replay))

    def load(self, source: str, rules: Rules) -> Agent:
        """The agent for one table."""
        name = next((name for name, spec in self.named.items() if str(spec.absolute()) == source), None)
        if (spec := parse(source)).runs_code:
            if name is None:
                raise SorryError(
                    f"{shown(source)} plays in this game. It is code, so it runs only if you name it when you start "
                    "sorry play"
                )
            return self._spare.pop((name, rules), None) or load(name, rules)
        _solve_elsewhere(spec, rules)
        agent = load(name or source, rules, trust=False)
        return agent if has_memory(agent) else _InWorkers(agent)

    def _find_obstacle(self, name: str, rules: Rules) -> str | None:
        if (spec := parse(name)).runs_code:
            return None  # Only running it would tell, and that waits for the game.
        if spec.built_in == "master" and best_name(rules) != "master":
            return "it has not been trained for these rules"
        if spec.built_in == "perfect" and name not in self.named and getattr(rules, "pawns", None) != 1:
            return "it must first solve the game, which is quick only with one pawn"
        try:
            _solve_elsewhere(spec, rules)
            with caught_warnings():
                load(name, rules, trust=False)
        except SorryError as error:
            if spec.built_in in NETS and answer_count(rules):
                return "it has not learned to answer the questions itself"
            trained = _trained_rules(spec)
            return f"it was trained for another game: {form.words_for(trained)}" if trained else str(error)
        return None

    def _new_coach(self, rules: Rules) -> workers.SharedObject[Coach]:
        """The command line's coach serves the games that it fits, and the best shipped net all others."""
        if self._coach_name:
            try:
                return workers.SharedObject(Coach(rules, self._coach_name))
            except SorryError:
                if rules == self._rules:
                    raise
        return workers.SharedObject(Coach(rules, "master" if best_name(rules) == "master" else None))


def _trained_rules(spec: AgentSpec) -> Rules | None:
    """None also for a checkpoint that can no longer be read, which must not keep the form from offering the others."""
    try:
        return spec.trained_rules()
    except SorryError:
        return None


def _solve_elsewhere(spec: AgentSpec, rules: Rules) -> None:
    """The first load of `perfect` compiles, and solves the game into the cache."""
    if spec.built_in == "perfect" and getattr(rules, "replace", False):
        workers.run(_load_only, str(spec), rules)


def _load_only(name: str, rules: Rules) -> None:
    load(name, rules, trust=False)


def _review(coach: Coach, replay: Replay) -> Review:
    return review_from(replay, coach, set_up=isinstance(replay, Continuation))
