"""Playing a piece of a plan. This is all that a worker does."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent
from sorry_env._episodes import Episodes
from sorry_env.lowlevel import Array, SeatedGames, has_memory, rules_record, seated

from ..compiled import luck
from ..compiled.net import workspace_for
from ..nets import ValueAgent
from .plan import Plan, Seating


@dataclass(frozen=True)
class Outcomes:
    """The first four have a row for each game, the last two one for each agent."""

    winners: Array  # a side, or -1 after truncation
    turns: Array
    scores: Array  # by side
    luck: Array  # by side; zeros unless it is measured
    decisions: Array
    seconds: Array


class _Timed:
    def __init__(self, name: str, agent: Agent) -> None:
        self.name, self._agent, self.has_memory = name, agent, has_memory(agent)
        self.forget = getattr(agent, "forget", lambda episode_id: None)
        self.decisions, self.seconds = 0, 0.0

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **episodes: Episodes) -> ArrayLike:
        began = time.perf_counter()
        actions = self._agent.act(observations, masks, seeds, **episodes)
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions


class RecordedGames(SeatedGames):
    """Remembers the actions that agents chose."""

    _chosen: list[tuple[Array, Array]]

    def start(self, rows: Array, seeds: Array, firsts: Array) -> None:
        self._chosen = [(np.empty(0, np.int64), np.empty(0, np.int64))]
        super().start(rows, seeds, firsts)

    def play(self, rows: Array, actions: Array, on_illegal: int = seated.RAISE) -> Array:
        self._chosen.append((rows, actions.copy()))
        return super().play(rows, actions, on_illegal)

    def actions(self) -> tuple[Array, Array]:
        """All games' actions end to end, and where each game's begin."""
        rows, actions = map(np.concatenate, zip(*self._chosen, strict=True))
        order = np.argsort(rows, kind="stable")
        return actions[order], np.searchsorted(rows[order], np.arange(len(self.games) + 1))


def play_chunk(plan: Plan, first: int, agents: Sequence[tuple[str, Agent]], referee: ValueAgent | None) -> Outcomes:
    rules, seating = plan.rules, plan.seating(plan.chunk_at(first))
    rows = np.arange(len(seating.seeds))
    table = (RecordedGames if referee else SeatedGames)(rules, len(rows))
    table.owners[:] = seating.owners[:, rules.side_of_seat]
    table.start(rows, seating.seeds, seating.firsts)
    timed = [_Timed(name, agent) for name, agent in agents]
    table.let_play(timed, np.unique(seating.owners).tolist())
    fortunes = np.zeros((len(rows), rules.sides))
    if referee and isinstance(table, RecordedGames):
        _measure_luck(table, seating, referee, fortunes)
    return Outcomes(
        winners=table.games["decider"].copy(),
        turns=table.games["turns"].copy(),
        scores=table.results(rows)[1][:, : rules.sides],
        luck=fortunes,
        decisions=np.array([agent.decisions for agent in timed]),
        seconds=np.array([agent.seconds for agent in timed]),
    )


def _measure_luck(table: RecordedGames, seating: Seating, referee: ValueAgent, out: Array) -> None:
    rules, played = table.rules, luck.PlayedGames(seating.seeds, seating.firsts, *table.actions())
    work = workspace_for(referee.net, rules)
    luck.measure(rules_record(rules), played, referee.net, work, luck.chance_buffers(rules), out)
