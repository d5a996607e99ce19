"""The opponents and the partners that the learner's episodes draw, and the numbers that they have at the table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._play.agents import Agent, ByRules, as_agent, dismiss, for_each, members_of, name_of
from .._play.seated import SeatedGames
from .._util.inputs import as_array
from ..engine.learner import LEARNER, OPPONENTS, PARTNERS
from ..engine.records import NOBODY, Array
from ..errors import AgentError
from ..games.rules import has_partners

_NAMES = {OPPONENTS: "opponents", PARTNERS: "partners"}


class _Pool(NamedTuple):
    entries: list[Any]  # each an agent, a `ByRules` or, among the partners, None for the learner itself
    weights: Array


class _Seated(NamedTuple):
    """What a number at the table stands for."""

    agent: Agent
    pool: int
    rules_index: int
    entry: int  # NOBODY for an agent that is no longer listed, and only finishes its games

    @property
    def key(self) -> tuple[int, int, int]:
        return id(self.agent), self.pool, self.rules_index


class Pools:
    """`limits` and `numbers` are as `learner.draw_seats` takes them, and `agents` go by number."""

    def __init__(self, table: SeatedGames) -> None:
        self._table = table
        self._pools = [_Pool([], np.empty(0)), _Pool([None], np.ones(1))]
        self._seated: list[_Seated] = []
        self._loaded: list[Agent] = []  # the agents that were loaded here, and not handed in

    @classmethod
    def of_older_pickle(
        cls, table: SeatedGames, agents: list[Agent], weights: Array, loaded: Sequence[Agent]
    ) -> "Pools":
        """Its agents are the listed opponents, and then those that only finish their games."""
        pools = cls(table)
        pools._seated = [_Seated(agent, OPPONENTS, 0, NOBODY) for agent in agents]
        pools._pools[OPPONENTS], pools._loaded = _Pool(agents[: len(weights)], weights), list(loaded)
        pools._renumber(running=True)
        return pools

    def entries(self, pool: int) -> list[Any]:
        return self._pools[pool].entries.copy()

    def entries_at(self, pool: int, row: int) -> Array:
        """By seat, its agent's place in the pool's list. It is negative for all other seats."""
        return self._entry_of_number[pool, self._table.owners[row]]

    def seated(self) -> list[int]:
        """The numbers of the agents that have a seat."""
        if len(self.agents) == 1:
            return [0]
        seats_held = np.bincount(self._table.owners.ravel() - LEARNER)  # It counts no negative numbers.
        return seats_held[-LEARNER:].nonzero()[0].tolist()

    def change(self, pool: int, given: Any, weights: Any, running: bool) -> None:
        """Games that are `running` keep their agents."""
        listed, name = given if isinstance(given, list | tuple) else [given], _NAMES[pool]
        if not listed:
            raise AgentError(f"{name} is empty: name at least one")
        weights = as_array([1] * len(listed) if weights is None else weights, "weights", np.float32, (len(listed),))
        if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise AgentError(f"the {name}' weights must not be negative, nor all zero")
        entries = [self._partner(each) if pool == PARTNERS else self._entry(each) for each in listed]
        self._pools[pool] = _Pool(entries, weights.copy())
        for entry, each in zip(entries, listed, strict=True):
            handed_in = list(map(id, each.values() if isinstance(each, ByRules) else [each]))
            self._loaded += [agent for agent in self._under_each(entry) if id(agent) not in handed_in]
        self._renumber(running)

    def dismiss(self) -> None:
        dismiss(self._loaded)

    def _entry(self, given: Any) -> Agent | ByRules:
        listed = self._table.mix.listed
        if isinstance(given, ByRules) and given.keys() >= set(listed):
            return given
        return for_each(listed, lambda rules: as_agent(given, rules))

    def _partner(self, given: Any) -> Agent | ByRules | None:
        if given is None:
            return None
        for rules in self._table.mix.listed:
            if not has_partners(rules):
                raise AgentError(f"{rules} has no seat for a partner; that takes teams=True and four players")
        entry = self._entry(given)
        if members_of(agent := self._under_each(entry)[0]):
            raise AgentError(f"a partner has one seat, but {name_of(agent)} is a team of two")
        return entry

    def _under_each(self, entry: Agent | ByRules | None) -> list[Agent]:
        if entry is None:
            return []
        return [entry[rules] if isinstance(entry, ByRules) else entry for rules in self._table.mix.listed]

    def _renumber(self, running: bool) -> None:
        seated, longest = list[_Seated](), max(len(pool.entries) for pool in self._pools)
        self.limits = np.ones((len(self._pools), longest))
        self.numbers = np.full((*self.limits.shape, len(self._table.mix.listed)), LEARNER)
        for pool, (entries, weights) in enumerate(self._pools):
            shares = np.cumsum(weights, dtype=np.float64)
            self.limits[pool, : len(entries)] = shares / shares[-1]
            for entry, listed in enumerate(entries):
                for rules_index, agent in enumerate(self._under_each(listed)):
                    self.numbers[pool, entry, rules_index] = len(seated)
                    seated.append(_Seated(agent, pool, rules_index, entry))
        if running:
            self._keep_seats(seated)
        self._seated, self.agents = seated, [each.agent for each in seated]
        # LEARNER and NOBODY count from the end, and stay as they are.
        by_pool = [[each.entry if each.pool == pool else NOBODY for each in seated] for pool in _NAMES]
        self._entry_of_number = np.array([[*entries, LEARNER, NOBODY] for entries in by_pool])
        needed = set(map(id, self.agents))
        dismiss(agent for agent in self._loaded if id(agent) not in needed)
        self._loaded = [agent for agent in self._loaded if id(agent) in needed]

    def _keep_seats(self, seated: list[_Seated]) -> None:
        """Give the agents at the table their new numbers, and add to `seated` those that are no longer listed.

        Between steps only the learner is ever due, so the table's `due` stays right.
        """
        owners, keys = self._table.owners, [each.key for each in seated]
        renumbered = np.array([*range(len(self._seated)), LEARNER, NOBODY])
        for number in np.unique(owners[owners >= 0]).tolist():
            old = self._seated[number]
            if old.key not in keys:
                seated.append(old._replace(entry=NOBODY))
                keys.append(old.key)
            if keys[number : number + 1] != [old.key]:
                renumbered[number] = keys.index(old.key)
        owners[:] = renumbered[owners]
