"""From what a user names to entrants with distinct names, in this process or in their own."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import AgentLike, as_agent, as_path, can_act, explained, name_of, shown

from ..errors import Fault
from ..loading import is_model, load, load_spec
from ..nets import NetAgent
from ..players.baselines import Greedy, Random
from ..players.isolated import Isolated, details_of
from ..players.program import Program, digest_of, words_of
from ..players.search import Expectimax, Rollouts
from ..solver import Perfect
from ..spec import AgentSpec, Kind, parse
from ..store.run_folder import RunFolder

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
    for name, given in named:
        thing = parse(given) if isinstance(given, str) else given
        if isolate and (_is_program(thing) or (time_limit and not _is_ours(thing))):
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
    if isinstance(entrant, str) and parse(entrant).built_in:
        return [entrant]
    return [*RunFolder.agents_at(as_path(entrant))] or [entrant]


def _is_program(thing: object) -> bool:
    return isinstance(thing, Program) or (isinstance(thing, AgentSpec) and thing.kind is Kind.PROGRAM)


def _is_ours(thing: object) -> bool:
    """Whether it runs no code of the user's."""
    if isinstance(thing, AgentSpec | os.PathLike):
        return not (isinstance(thing, AgentSpec) and thing.runs_code)
    if type(thing) is Rollouts:
        return _is_ours(thing._player)
    is_net = isinstance(thing, NetAgent) and type(thing).__module__.startswith("sorry_agents.")
    return is_net or type(thing) in (Random, Greedy, Perfect, Expectimax) or (is_model(thing) and not can_act(thing))


def _in_this_process(thing: AgentLike | AgentSpec, rules: Rules, deterministic: bool) -> Entrant:
    if isinstance(thing, AgentSpec):
        agent: Agent = load_spec(thing, rules, deterministic=deterministic)
    else:
        agent = as_agent(thing, rules) if can_act(thing) else load(thing, rules, deterministic=deterministic)
    return Entrant(name_of(agent), agent, details_of(agent))


def _in_own_process(
    thing: AgentLike | AgentSpec, rules: Rules, deterministic: bool, time_limit: float | None
) -> Entrant:
    """Without running any of it."""
    if isinstance(thing, Program):
        as_agent(thing, rules)
        program = Isolated(tuple(thing.words), rules, deterministic, time_limit, thing.folder)
        return Entrant(thing.name, program, {"fingerprint": thing.source_digest})
    if not isinstance(thing, AgentSpec):
        name = getattr(thing, "name", None) or (thing if isinstance(thing, type) else type(thing)).__name__
        source = _pickled(as_agent(thing, rules) if can_act(thing) else thing)
        return Entrant(str(name), Isolated(source, rules, deterministic, time_limit))
    if thing.kind is Kind.PROGRAM and not thing.search:
        words = tuple(words_of(thing.command))
        isolated = Isolated(words, rules, deterministic, time_limit)
        return Entrant(f"cmd:{thing.command.strip()}", isolated, {"fingerprint": digest_of(words)})
    if thing.code:
        thing.code.check_file()
    return Entrant(str(thing).strip(), Isolated(str(thing), rules, deterministic, time_limit))


def _pickled(thing: object) -> bytes:
    import cloudpickle  # It also takes the classes of a script or a notebook.

    try:
        return cloudpickle.dumps(thing)
    except Exception as error:
        raise AgentError(
            f'cannot send {shown(thing)} to a process of its own; name its code instead, as "file.py:Name": '
            f"{explained(error)}"
        ) from error
