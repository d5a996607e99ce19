"""From what a user names to entrants with distinct names, in this process or in their own."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import AgentLike, as_agent, as_path, can_act, explained, name_of, shown, tidy

from ..loading import BUILT_IN, PROGRAM_NAME, checkpoints_in, is_model, load, names_code, without_search
from ..nets import NetAgent
from ..players.baselines import Greedy, Random
from ..players.isolated import Isolated, details_of
from ..players.program import Program, digest_of, words_of
from ..players.search import Expectimax, Rollouts
from ..runtime.child import Fault
from ..solver import Perfect
from ..spec import code_name

MAX_AGENTS = 1000

Entrants = Sequence[AgentLike] | Mapping[str, AgentLike]


@dataclass
class Entrant:
    name: str
    agent: Agent | Isolated
    details: dict[str, Any] = field(default_factory=dict)
    has_memory: bool = False  # This and the rest are what an isolated one has told, or done, on starting.
    takes_views: bool = False
    fault: Fault | None = None

    @property
    def isolated(self) -> bool:
        return isinstance(self.agent, Isolated)


def admit(
    entrants: Entrants, rules: Rules, deterministic: bool, time_limit: float | None = None, isolate: bool = True
) -> list[Entrant]:
    """All is looked for now, so that a bad name fails before any game.

    Users' code is isolated under a time limit, and programs always, unless `isolate` is off.
    """
    if isinstance(entrants, str | os.PathLike) or not entrants:
        raise AgentError('give a list of agents, such as ["greedy", "random"]')
    named: list[tuple[str | None, AgentLike]]
    if isinstance(entrants, Mapping):
        named = [(str(name), entrant) for name, entrant in entrants.items()]
    else:
        named = [(None, each) for entrant in entrants for each in expanded(entrant)]
    if len(named) > MAX_AGENTS:
        raise AgentError(f"the arena takes {MAX_AGENTS:,} agents at most, not {len(named):,}")
    admitted: dict[str, Entrant] = {}
    for name, thing in named:
        if isolate and (is_program(thing) or (time_limit and not _is_ours(thing))):
            entrant = _in_own_process(thing, rules, deterministic, time_limit)
        else:
            entrant = _in_this_process(thing, rules, deterministic)
        entrant.name = stem = name or entrant.name
        copies = 1
        while entrant.name in admitted:
            copies += 1
            entrant.name = f"{stem} #{copies}"
        admitted[entrant.name] = entrant
    return list(admitted.values())


def expanded(entrant: AgentLike) -> list[AgentLike]:
    """A run's `checkpoints` folder stands for all that it holds, and a folder of seeds for their runs."""
    if not isinstance(entrant, str | os.PathLike) or not re.fullmatch(r"\s*[^\s\0][^\0]*", str(entrant)):
        return [entrant]
    path = as_path(entrant)
    if path.name == "checkpoints":
        return [*checkpoints_in(path.parent)] or [entrant]
    if not os.path.isdir(path) or (path / "recipe.toml").exists() or _is_built_in(entrant):
        return [entrant]
    runs = {int(run.name[5:]): run for run in path.glob("seed-*") if run.name[5:].isdecimal() and run.is_dir()}
    return [runs[seed] for seed in sorted(runs)] or [entrant]


def _is_built_in(entrant: object) -> bool:
    return isinstance(entrant, str) and tidy(entrant) in BUILT_IN


def is_program(thing: object) -> bool:
    return isinstance(thing, Program) or (
        isinstance(thing, str) and bool(PROGRAM_NAME.fullmatch(without_search(thing)))
    )


def _is_ours(thing: object) -> bool:
    """Whether it runs no code of the user's."""
    if isinstance(thing, str | os.PathLike):
        return not (isinstance(thing, str) and names_code(thing))
    if type(thing) is Rollouts:
        return _is_ours(thing._player)
    is_net = isinstance(thing, NetAgent) and type(thing).__module__.startswith("sorry_agents.")
    return is_net or type(thing) in (Random, Greedy, Perfect, Expectimax) or (is_model(thing) and not can_act(thing))


def _in_this_process(thing: AgentLike, rules: Rules, deterministic: bool) -> Entrant:
    agent = as_agent(thing, rules) if can_act(thing) else load(thing, rules, deterministic=deterministic)
    return Entrant(name_of(agent), agent, details_of(agent))


def _in_own_process(thing: AgentLike, rules: Rules, deterministic: bool, time_limit: float | None) -> Entrant:
    """Without running any of it."""
    if isinstance(thing, Program):
        as_agent(thing, rules)
        program = Isolated(tuple(thing.words), rules, deterministic, time_limit, thing.folder)
        return Entrant(thing.name, program, {"fingerprint": thing.source_digest})
    if not isinstance(thing, str):
        name = getattr(thing, "name", None) or (thing if isinstance(thing, type) else type(thing)).__name__
        source = _pickled(as_agent(thing, rules) if can_act(thing) else thing)
        return Entrant(str(name), Isolated(source, rules, deterministic, time_limit))
    if command := PROGRAM_NAME.fullmatch(thing):
        words = tuple(words_of(command[1]))
        isolated = Isolated(words, rules, deterministic, time_limit)
        return Entrant(f"cmd:{command[1].strip()}", isolated, {"fingerprint": digest_of(words)})
    code = None if is_program(thing) else code_name(without_search(thing))
    if code and code.in_file and not as_path(code.source).is_file():
        raise AgentError(f"cannot load {code}: there is no file {code.source}")
    return Entrant(thing.strip(), Isolated(thing, rules, deterministic, time_limit))


def _pickled(thing: object) -> bytes:
    import cloudpickle  # It also takes the classes of a script or a notebook.

    try:
        return cloudpickle.dumps(thing)
    except Exception as error:
        raise AgentError(
            f'cannot send {shown(thing)} to a process of its own; name its code instead, as "file.py:Name": '
            f"{explained(error)}"
        ) from error
