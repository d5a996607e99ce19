"""What comes back from playing some games."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sorry_env import Replay, Rules
from sorry_env.internal import MAX_EVENTS, Recording, counted
from sorry_env.lowlevel import Array

from .plan import Seating

# Why a side forfeited. All but the last are failures of its own in that game.
FORFEITS = ("", "crash", "exit", "timeout", "illegal", "start", "withdrawn")
TIMEOUT, WITHDRAWN = FORFEITS.index("timeout"), FORFEITS.index("withdrawn")
_BY_AGENT = ("decisions", "seconds")


@dataclass(frozen=True)
class Incident:
    """One failure. `actions` are the game's unforced ones up to it."""

    agent: int
    row: int
    kind: str
    message: str
    traceback: str
    actions: list[int]
    summary: str | None = None  # as in a Failure


class ArrayKind(NamedTuple):
    dtype: type
    shape: tuple[int, ...]
    lowest: int = 0
    highest: int = 2**53


def array_kinds(rules: Rules, games: int, agents: int, counts: bool, random_moves: bool) -> dict[str, ArrayKind]:
    """What each array of `Outcomes` may hold."""
    return {
        "winners": ArrayKind(np.int64, (games,), -1, rules.sides - 1),
        "turns": ArrayKind(np.int64, (games,), 0, rules.max_turns),
        "scores": ArrayKind(np.int64, (games, rules.sides)),
        "luck": ArrayKind(np.float64, (games, rules.sides), -(2**53)),
        "forfeits": ArrayKind(np.int8, (games, rules.sides), 0, len(FORFEITS) - 1),
        "moves": ArrayKind(np.int64, (games,)),
        "decisions": ArrayKind(np.int64, (agents,)),
        "seconds": ArrayKind(np.float64, (agents,)),
        **({"counts": ArrayKind(np.int64, (games, rules.sides, len(counted(rules))))} if counts else {}),
        **({"choices": ArrayKind(np.int64, (games, rules.sides, len(FORFEITS)))} if random_moves else {}),
    }


@dataclass(frozen=True)
class Outcomes:
    """The arrays have a row for each game, but `decisions` and `seconds` one for each agent."""

    winners: Array  # a side, or -1 after truncation or a forfeit
    turns: Array
    scores: Array  # by side
    luck: Array  # by side; zeros unless it is measured
    forfeits: Array  # by side: a place in FORFEITS
    moves: Array  # how many were made before a forfeit
    decisions: Array
    seconds: Array
    counts: Array | None = None  # by side and kind, if they are asked for; zeros after a forfeit
    # Where random moves stand in for failed choices: by side and place in FORFEITS, how many choices went that way.
    choices: Array | None = None
    withdrawn: list[int] = field(default_factory=list)  # the agents that were out before these games
    incidents: list[Incident] = field(default_factory=list)  # each agent's first
    actions: list[list[int]] = field(default_factory=list)  # the unforced ones of the first games, if asked for
    output: dict[int, str] = field(default_factory=dict)  # by agent

    @classmethod
    def blank(
        cls, rules: Rules, games: int, agents: int, counts: bool = False, random_moves: bool = False
    ) -> "Outcomes":
        kinds = array_kinds(rules, games, agents, counts, random_moves)
        arrays: dict[str, Any] = {name: np.zeros(kind.shape, kind.dtype) for name, kind in kinds.items()}
        arrays["winners"] -= 1
        return cls(**arrays)

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def part(self, rows: slice) -> "Outcomes":
        """For games without failures. The part that begins at row 0 has the time of all."""
        first = not rows.start
        parts: dict[str, Any] = {
            name: values * first if name in _BY_AGENT else values[rows] for name, values in self.arrays().items()
        }
        return dataclasses.replace(self, **parts, actions=self.actions[rows])

    def shares(self) -> Array:
        """Each side's part of the win. After a forfeit, the sides that did not forfeit share it equally."""
        won = (self.winners[:, None] == np.arange(self.forfeits.shape[1])).astype(float)
        if self.forfeits.any():
            left = (self.forfeits == 0) & self.forfeits.any(axis=1, keepdims=True)
            won += left / np.maximum(left.sum(axis=1, keepdims=True), 1)
        return won

    def by_the_clock(self) -> Array:
        """For each game, whether a timeout or a withdrawal had a part in it. Such a game need not repeat."""
        decided = np.asarray(np.isin(self.forfeits, (TIMEOUT, WITHDRAWN)).any(axis=1))
        return decided if self.choices is None else decided | self.choices[:, :, TIMEOUT].any(axis=1)

    def failures(self, seating: Seating) -> Array:
        """A row for each failure: the agent, and the place in FORFEITS."""
        failed = (self.forfeits > 0) & (self.forfeits != WITHDRAWN)
        rows = np.flatnonzero(failed.any(axis=1))
        sides = failed[rows].argmax(axis=1)
        return np.stack([seating.owners[rows, sides], self.forfeits[rows, sides]], axis=1)


def replay_of(
    rules: Rules, seating: Seating, outcomes: Outcomes, row: int, actions: Sequence[int], names: list[list[str]]
) -> Replay:
    """`names` go by agent and seat. A forfeited game ends where the failure came, and says who forfeited."""
    recording, left = Recording(rules, int(seating.seeds[row]), int(seating.firsts[row])), iter(actions)
    while not recording.game.over and len(recording.events) < MAX_EVENTS:
        legal = recording.game.legal_actions()
        event = recording.draw() if not legal else legal[0] if len(legal) == 1 else next(left, None)
        if event is None:
            break
        recording.add(event)
    return recording.replay(
        [
            names[seating.owners[row, side]][seat] + " (forfeits)" * bool(outcomes.forfeits[row, side])
            for seat, side in enumerate(rules.side_of_seat)
        ]
    )
