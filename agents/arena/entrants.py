"""From what a user names to agents with distinct names."""

import importlib
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sorry_env import Agent, AgentError, Rules
from sorry_env._agents import AgentLike, as_agent, name_of
from sorry_env.lowlevel import Array

from ..loading import checkpoints_in, is_search, load

MAX_AGENTS = 100
_FACTORY = re.compile(r"([^\W\d][\w.]+):([^\W\d]\w*)")

Entrants = Sequence[AgentLike] | Mapping[str, AgentLike]


class _FromFactory:
    """The agent that `module:factory` makes from the rules. It travels to a worker as that name."""

    def __init__(self, name: str, rules: Rules) -> None:
        self.name, self.rules = name, rules
        module, _, factory = name.partition(":")
        try:
            made = getattr(importlib.import_module(module), factory)(rules)
        except Exception as error:
            raise AgentError(f"cannot make the agent {name}: {type(error).__name__}: {error}") from error
        self._agent = as_agent(made, rules)

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> Any:
        return self._agent.act(observations, masks, seeds)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.rules)


def _is_factory(name: str) -> bool:
    return bool(_FACTORY.fullmatch(name)) and not is_search(name) and not os.path.exists(name)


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
        agent: Agent
        if isinstance(entrant, str) and _is_factory(entrant):
            agent = _FromFactory(entrant, rules)
        elif isinstance(entrant, str | os.PathLike):
            agent = load(entrant, rules, deterministic=deterministic)
        else:
            agent = as_agent(entrant, rules)
        name = name or name_of(agent)
        seen[name] += 1
        admitted.append((name if seen[name] == 1 else f"{name} #{seen[name]}", agent))
    return admitted
