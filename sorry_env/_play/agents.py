"""What the envs know of agents."""

import sysconfig
import traceback
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from numpy.typing import ArrayLike

from .._util.inputs import shown
from ..engine.records import Array
from ..errors import AgentError, SorryError
from ..games.rules import Rules

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@runtime_checkable
class Agent(Protocol):
    """Whatever chooses actions from observations and masks: a policy, a search or a rule of thumb.

    Any object with this `act` is one, with no need to subclass. `sorry_agents.load` makes one from a name, a
    checkpoint, a Bot or a model.

    One that sets `has_memory = True` is also given `episodes=`, a `sorry_agents.Episodes`. If it has a method
    `forget(episode_id)`, that is called when an episode is over.
    """

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> ArrayLike:
        """Choose an action for each row. Each row is a decision in another game.

        Args:
            observations: float32, shape (rows, observation_size).
            masks: int8, shape (rows, action_count), with 1 for each legal action.
            seeds: uint64, shape (rows,). Take all randomness from them, and matches repeat. The envs and the arena
                always give them.

        Returns:
            Legal actions, as whole numbers of shape (rows,).
        """


class _Bot(Protocol):
    def choose(self, view: Any, moves: Any) -> object: ...


class _Model(Protocol):
    def predict(self, *arguments: Any, **options: Any) -> object: ...


class _Module(Protocol):
    def state_dict(self) -> object: ...


# All that `sorry_agents.load` takes: also a Bot or its class, a Stable-Baselines3 model, and a torch module.
AgentLike: TypeAlias = Agent | str | PathLike[str] | _Bot | type[_Bot] | _Model | _Module


def can_act(candidate: object) -> bool:
    return isinstance(candidate, Agent) and not isinstance(candidate, type)


def as_agent(agent: AgentLike, rules: Rules) -> Agent:
    """What cannot act as it is gets loaded through an entry point, so that this package never imports the agents."""
    if not (isinstance(agent, Agent) and can_act(agent)):
        for loader in entry_points(group="sorry_env.agents", name="load"):
            return loader.load()(agent, rules)
        raise AgentError(
            f"cannot load {shown(agent)}: sorry-env was imported, but is not installed; install it with pip"
        )
    made_for = getattr(agent, "rules", rules)
    if isinstance(made_for, Rules) and not made_for._plays_like(rules):
        raise AgentError(f"{name_of(agent)} was loaded for {made_for}, but the game is {rules}")
    return agent


def name_of(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def failure(agent: Agent, error: BaseException) -> str:
    return f"{name_of(agent)} failed: {explained(error)}"


def explained(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed."""
    reason = str(error) if isinstance(error, SorryError) else f"{type(error).__name__}: {error}"
    lines = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if _is_users(frame.f_globals)]
    if not lines:
        return reason
    last = traceback.StackSummary.extract(iter(lines[-1:]))[0]
    return f"{reason}\n  at {last.filename}, line {last.lineno}, in {last.name}: {last.line}"


def _is_users(module: dict[str, Any]) -> bool:
    file = str(module.get("__file__", ""))
    ours = str(module.get("__name__")).partition(".")[0] in ("sorry_env", "sorry_agents")
    return not (ours or file.startswith(_LIBRARY_FOLDERS) or "site-packages" in Path(file).parts)
