"""A teacher's games, for a learner to imitate. The teacher only has to play, so it may be any agent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent, Rules
from sorry_env.internal import Episodes, SeatedGames, as_actions, seated, spread_seed
from sorry_env.lowlevel import NOBODY, Array, rules_record

from ..errors import RecipeError
from ..players.base import Wrapper

_FIRST_GAMES, _MAX_GAMES = 4, 512  # played at once; the first tell how many choices a game has
_MAX_EMPTY_ROUNDS = 100


class Demonstrations(NamedTuple):
    """A row for each of the teacher's choices."""

    observations: Array
    masks: Array
    actions: Array
    seats: Array
    leads: Array  # of the seat's side before the choice, as shaping counts it
    returns: Array  # the seat's, at the end of the game
    choices_left: Array  # that the seat made after this one
    outcomes: Array  # by side: 1 for the winner, or equal shares of a game that was cut off

    def rows(self, rows: Array) -> "Demonstrations":
        return Demonstrations(*(column[rows] for column in self))


class _Recorded(Wrapper):
    """Plays every seat of a table."""

    def __init__(self, teacher: Agent, table: SeatedGames) -> None:
        super().__init__(teacher, table.rules)
        self._table = table
        self.asked: list[tuple[Array, ...]] = []

    def act(
        self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None,
        episodes: Episodes | None = None,
    ) -> Array:  # fmt: skip
        seen = np.array(observations), np.array(masks)  # before the teacher can change them
        actions = as_actions(super().act(observations, masks, seeds, episodes), len(seen[0]))
        rows = np.flatnonzero(self._table.due == 0)
        games, leads = self._table.games[rows], np.empty(len(rows))
        seats = games["player"].astype(np.int64)
        seated.write_leads(games, rules_record(self.rules), seats, leads)
        self.asked.append((rows, *seen, actions.copy(), seats, leads))
        return actions


def record(teacher: Agent, rules: Rules, choices: int, seed: int) -> Demonstrations:
    """Whole games of the teacher against itself, until they hold this many choices."""
    parts: list[Demonstrations] = []
    games = found = 0
    while found < choices:
        if not found and games >= _FIRST_GAMES * _MAX_EMPTY_ROUNDS:
            raise RecipeError(f"there is nothing to imitate: {games} games of {rules} had no choice")
        size = min((choices - found) * games // found + 1, _MAX_GAMES) if found else _FIRST_GAMES
        if part := _play(teacher, rules, spread_seed(seed, size, games)):
            parts.append(part)
            found += len(part.actions)
        games += size
    return Demonstrations(*map(np.concatenate, zip(*parts, strict=True)))


def _play(teacher: Agent, rules: Rules, seeds: Array) -> Demonstrations | None:
    table, everyone = SeatedGames(rules, len(seeds)), np.arange(len(seeds))
    recorded = _Recorded(teacher, table)
    table.start(everyone, seeds, np.full(len(seeds), NOBODY))
    table.let_play([recorded], [0])
    if not recorded.asked:
        return None
    rows, observations, masks, actions, seats, leads = map(np.concatenate, zip(*recorded.asked, strict=True))
    returns = table.results(everyone)[0]
    by_side = returns[:, [list(rules.side_of_seat).index(side) for side in range(rules.sides)]]
    best = (by_side == by_side.max(axis=1, keepdims=True)).astype(np.float32)
    outcomes = best / best.sum(axis=1, keepdims=True)
    left = _later_equals(rows * rules.players + seats)
    return Demonstrations(observations, masks, actions, seats, leads, returns[rows, seats], left, outcomes[rows])


def _later_equals(keys: Array) -> Array:
    """For each key, how often it comes again."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.searchsorted(keys[order], keys[order], side="right") - np.arange(len(keys)) - 1
    return counts
