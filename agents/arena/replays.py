"""Saving the first games of a match as replays."""

import dataclasses
import warnings
from pathlib import Path

from sorry_env import Agent, Replay
from sorry_env.lowlevel import state_of

from .plan import Plan, Seating
from .play import Outcomes

MAX_REPLAYS = 100_000


class ReplayWriter:
    """Plays each game again, alone: an agent's choices follow from the seeds, so matches need not record any."""

    def __init__(self, folder: Path, count: int, plan: Plan, entrants: list[tuple[str, Agent]]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._count, self._rules, self._entrants = folder, count, plan.rules, entrants
        self._written = 0

    def write(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        for row in range(min(games, self._count - self._written)):
            names, agents = zip(
                *(self._entrants[seating.owners[row, side]] for side in self._rules.side_of_seat), strict=True
            )
            replay = Replay.record(self._rules, agents, int(seating.seeds[row]), int(seating.firsts[row]))
            state = state_of(replay.game())[0]
            if (state["decider"], state["turns"]) != (outcomes.winners[row], outcomes.turns[row]):
                warnings.warn(
                    "a replay differs from the game that was counted: an agent ignores its seeds", stacklevel=1
                )
            dataclasses.replace(replay, names=names).save(self._folder / f"game-{self._written:05}.json")
            self._written += 1
