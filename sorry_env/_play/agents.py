"""What the envs know of agents, and the rows of observations and masks that agents choose from."""

from __future__ import annotations

import contextlib
import functools
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeGuard, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from .._state.buffers import action_buffer, new_states
from .._util.inputs import as_array
from ..engine import many
from ..engine.records import NO_ROW, Array
from ..errors import AgentError, PositionError, SorryError
from ..game import Game
from ..games.rules import MixedRules, Rules, as_rules, rules_words

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@runtime_checkable
class Agent(Protocol):
    """Whatever chooses actions from observations and masks: a policy, a search or a rule of thumb.

    Any object with this `act` method is an agent, with no need to subclass. `sorry_agents.load` makes an agent from a
    name, a checkpoint, a Bot or a model.

    If an agent sets `has_memory = True`, its `act` also gets the keyword `episodes`, a `sorry_agents.Episodes`. If the
    agent has a method `forget(episode_id)`, that method is called when an episode is over.
    """

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> ArrayLike:
        """Choose an action for each row. Each row is a decision in a different game.

        Args:
            observations: float32, shape (rows, observation_size).
            masks: int8, shape (rows, action_count), with 1 for each legal action.
            seeds: uint64, shape (rows,). Take all randomness from these seeds, so that matches are reproducible. The
                envs and the arena always give them.

        Returns:
            Legal actions, as whole numbers of shape (rows,).
        """


class _Bot(Protocol):
    def choose(self, view: Any, moves: Any) -> object: ...


class _Model(Protocol):
    def predict(self, *arguments: Any, **options: Any) -> object: ...


class _Module(Protocol):
    def state_dict(self) -> object: ...


class _Team(Protocol):
    @property
    def members(self) -> tuple[Any, Any]: ...


class ByRules(dict[Rules, Agent]):
    """One agent, as it was loaded for each of several rules."""

    def _dismiss(self) -> None:
        dismiss(self.values())


# All that `sorry_agents.load` takes: also a Bot or its class, a Team, a Stable-Baselines3 model, and a torch module.
AgentLike: TypeAlias = Agent | str | PathLike[str] | _Bot | type[_Bot] | _Team | _Model | _Module | ByRules


def can_act(candidate: object) -> TypeGuard[Agent]:
    return isinstance(candidate, Agent) and not isinstance(candidate, type)


def from_agents(name: str) -> Callable[..., Any]:
    """A function of `sorry_agents`. It comes through an entry point, so that this package never imports the agents."""
    for entry in entry_points(group="sorry_env.agents", name=name):
        return entry.load()
    raise AgentError("cannot load an agent: sorry-env was imported, but is not installed; install it with pip")


def as_agent(agent: AgentLike, rules: Rules) -> Agent:
    """What cannot act as it is gets loaded."""
    if isinstance(agent, ByRules):
        agent = agent[rules] if rules in agent else agent[max(agent, key=rules._plays_like)]
    if not can_act(agent):
        return from_agents("load")(agent, rules)
    made_for = getattr(agent, "rules", rules)
    if isinstance(made_for, Rules) and not made_for._plays_like(rules):
        raise AgentError(f"{name_of(agent)} was loaded for {made_for}, but the game is {rules}")
    return agent


def for_each(rules: Sequence[Rules], load: Callable[[Rules], Agent]) -> Agent | ByRules:
    return load(rules[0]) if len(rules) == 1 else ByRules({each: load(each) for each in dict.fromkeys(rules)})


def members_of(agent: object) -> tuple[Agent, ...]:
    """Those of a team that was loaded, for its first seat and its second. Other agents have none."""
    return getattr(agent, "_team_members", ())


def dismiss(agents: Iterable[object]) -> None:
    """End the programs that were started for these agents. One that is asked again starts anew."""
    for agent in agents:
        getattr(agent, "_dismiss", lambda: None)()


@contextlib.contextmanager
def dismissing(agents: Iterable[object], handed_in: Iterable[object] = ()) -> Iterator[None]:
    """At the end, `dismiss` the agents, except those that the caller handed in and may go on using."""
    try:
        yield
    finally:
        kept = list(map(id, handed_in))
        dismiss(agent for agent in agents if id(agent) not in kept)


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


def as_choices(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Rows of observations and their masks, as kernels take them."""
    observations = as_array(observations, "observations", np.float32, (None, rules.layout.observation_size))
    return observations, as_array(masks, "masks", np.int8, (len(observations), rules.layout.action_count))


def check_row(rules: MixedRules, row: int) -> None:
    """Raise for the row, if any, from which a kernel could not rebuild a game."""
    if row != NO_ROW:
        under = rules_words(rules)
        raise PositionError(f"row {row} is not the observation and mask of a seat that is to act under {under}")


def afterstates(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> Array:
    """What the seat to act would observe after each legal action, before any card is drawn or die rolled.

    A value function of these afterstates is a policy: take the action whose row it rates highest. Answering a Times
    Table question leaves the observation unchanged, because the true afterstate would reveal whether the answer is
    right.

    Args:
        rules: The rules under which the observations were made.
        observations: Observations of seats that are to act, shape (rows, observation_size).
        masks: Shape (rows, action_count). They may leave out legal actions.

    Returns:
        A float32 row of observation_size for each 1 in `masks`, in the order of `numpy.nonzero(masks)`.

    Raises:
        PositionError: A row is no observation under these rules, or its mask allows an illegal action.
        SorryError: A shape is wrong.
    """
    observations, masks = as_choices(as_rules(rules), observations, masks)
    _check_rule_parts(rules, observations)
    out = np.empty((np.count_nonzero(masks), observations.shape[1]), np.float32)
    scratch = new_states(rules, 2)
    check_row(rules, many.write_afterstates(scratch, rules._record, observations, masks, action_buffer(rules), out))
    return out


def _check_rule_parts(rules: Rules, observations: Array) -> None:
    """The kernel only asks whether a position is possible, and most are possible under other rules too."""
    columns, values = _rule_parts(rules)
    differing = (abs(observations[:, columns] - values) > 1e-2).any(axis=1)  # Half precision passes.
    check_row(rules, int(differing.argmax()) if differing.any() else NO_ROW)


@functools.lru_cache(16)
def _rule_parts(rules: Rules) -> tuple[list[int], Array]:
    """Where the board's observations state the rules, and what they hold there."""
    stated = [field for field in rules.layout.observation.fields if field.name in ("rules", "options")]
    columns = [field.start + offset for field in stated if rules._spec.has_board for offset in range(field.size)]
    return columns, Game(rules).observation()[columns]
