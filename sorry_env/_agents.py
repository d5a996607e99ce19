"""What the envs know of agents."""

import dataclasses
from importlib.metadata import entry_points
from os import PathLike
from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from ._inputs import shown
from .core.records import Array
from .errors import AgentError, SorryError
from .rules import Rules


@runtime_checkable
class Agent(Protocol):
    """Whatever chooses actions. It gets nothing but observations and masks, so it cannot cheat."""

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> ArrayLike:
        """One legal action for each row. `seeds` has a uint64 a row, the source of all its randomness."""


AgentLike = Agent | str | PathLike[str]


def as_agent(agent: AgentLike, rules: Rules) -> Agent:
    """Names and paths are loaded through an entry point, so that this package never imports the agents."""
    if isinstance(agent, str | PathLike):
        for loader in entry_points(group="sorry_env.agents", name="load"):
            return loader.load()(agent, rules)
        raise AgentError(f"cannot load {shown(agent)}: sorry-env is not installed; run pip install . in its folder")
    if not isinstance(agent, Agent):
        raise AgentError(f"an agent is a name, a path or an object with an act method, not {shown(agent)}")
    made_for = getattr(agent, "rules", rules)
    if isinstance(made_for, Rules) and dataclasses.replace(made_for, max_turns=rules.max_turns) != rules:
        raise AgentError(f"{name_of(agent)} was loaded for {made_for}, but the game is {rules}")
    return agent


def name_of(agent: Agent) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def failure(agent: Agent, error: Exception) -> str:
    reason = error if isinstance(error, SorryError) else f"{type(error).__name__}: {error}"
    return f"{name_of(agent)} failed: {reason}"
