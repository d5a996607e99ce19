"""Teams: two agents that share a side."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from sorry_env import AgentError, Rules
from sorry_env.internal import AgentLike, Episodes, dismiss, episodes_at, has_partners, members_of
from sorry_env.lowlevel import Array

from ..compiled.choices import Choices
from ..spec import team_name
from .base import BaseAgent, episodes_keyword, given_name, rows_of


@dataclasses.dataclass(frozen=True, init=False)
class Team:
    """Two agents as one side in `Classic(teams=True)`. Use it wherever an agent is accepted. Its name is "team:a+b".

    Each member sees only its own seat's cards. Members that are given by name are loaded separately, and share no
    memory.

    Args:
        first: Plays red or blue. It is anything that `load` takes.
        second: Plays yellow or green.

    Attributes:
        members: The two, as they were given.

    Example:
        >>> arena.run([Team("expert", "greedy"), "greedy"], sorry_env.Classic(teams=True), games=400).names
        ['team:expert+greedy', 'greedy']
    """

    members: tuple[AgentLike, AgentLike]

    def __init__(self, first: AgentLike, second: AgentLike) -> None:
        object.__setattr__(self, "members", (first, second))

    @property
    def name(self) -> str:
        """The members' names, as in ``team:expert+greedy``."""
        return team_name(*map(given_name, self.members))


class TeamAgent(BaseAgent):
    """A table seats its members apart. Other callers must tell it the seats, so it counts as an agent with memory."""

    has_memory = True

    def __init__(self, first: BaseAgent, second: BaseAgent, rules: Rules, seed: int | None = 0) -> None:
        super().__init__(rules, team_name(first.name, second.name), seed)
        self._team_members = members = first, second
        if members_of(first) or members_of(second):
            raise AgentError(f"a member of a team has one seat, so it cannot be a team, as in {self.name}")
        if modes := [each.deterministic for each in members if hasattr(each, "deterministic")]:
            self.deterministic = all(modes)
        if any(digests := [getattr(each, "digest", None) for each in members]):
            self.digest = hashlib.sha256(str(digests).encode()).hexdigest()

    def forget(self, episode_id: int) -> None:
        for member in self._team_members:
            member.forget(episode_id)

    def _dismiss(self) -> None:
        dismiss(self._team_members)

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> Array:
        if episodes is None:
            raise AgentError(f"{self.name} must know whose seat it is: give act() the episodes, or ask with move(game)")
        actions = np.empty(len(choices.masks), np.int64)
        for place, member in enumerate(self._team_members):
            if len(rows := np.flatnonzero(episodes.seats // self.rules.sides == place)):
                own, told = rows_of(choices, rows), episodes_at(episodes, rows) if member.has_memory else None
                actions[rows] = member.act(own.observations, own.masks, own.seeds, **episodes_keyword(told))
        return actions


def seated_apart(agent: Any) -> Sequence[Any]:
    """A loaded team's members, or else the agent alone."""
    return members_of(agent) or [agent]


def check_has_partners(rules: Rules, what: str) -> None:
    if not has_partners(rules):
        raise AgentError(f"{what} needs two seats on a side, which {rules} lacks; that takes teams and four players")
