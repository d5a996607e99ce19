"""From what a user names to agents with distinct names."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from sorry_env import Agent, AgentError, Rules
from sorry_env._agents import AgentLike, as_agent, can_act, name_of

from ..loading import checkpoints_in, load

MAX_AGENTS = 100

Entrants = Sequence[AgentLike] | Mapping[str, AgentLike]


def _expanded(entrant: AgentLike) -> list[AgentLike]:
    """A run's `checkpoints` folder stands for all that it holds."""
    if isinstance(entrant, str | os.PathLike) and Path(entrant).name == "checkpoints":
        return [*checkpoints_in(Path(entrant).parent)] or [entrant]
    return [entrant]


def admit(entrants: Entrants, rules: Rules, deterministic: bool) -> list[tuple[str, Agent]]:
    """Everything is loaded now, so that a bad name fails before any game."""
    if isinstance(entrants, str | os.PathLike) or not entrants:
        raise AgentError('give a list of agents, such as ["greedy", "random"]')
    named: list[tuple[str | None, AgentLike]]
    if isinstance(entrants, Mapping):
        named = [(str(name), entrant) for name, entrant in entrants.items()]
    else:
        named = [(None, each) for entrant in entrants for each in _expanded(entrant)]
    if len(named) > MAX_AGENTS:
        raise AgentError(f"the arena takes {MAX_AGENTS} agents at most, not {len(named)}")
    admitted, seen = [], Counter[str]()
    for name, entrant in named:
        agent = as_agent(entrant, rules) if can_act(entrant) else load(entrant, rules, deterministic=deterministic)
        name = name or name_of(agent)
        seen[name] += 1
        admitted.append((name if seen[name] == 1 else f"{name} #{seen[name]}", agent))
    return admitted
