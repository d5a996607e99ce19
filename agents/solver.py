"""The exact solution of Classic(players=2, pawns=1 or 2, replace=True), and the agent `perfect`."""

from __future__ import annotations

import contextlib
import hashlib
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent, AgentError, Classic, Game, Rules, RulesError
from sorry_env.internal import (
    COLORS,
    NO_ROW,
    AgentLike,
    Episodes,
    Place,
    SeatedGames,
    as_agent,
    as_int,
    as_rules,
    board,
    cache_folder,
    check_row,
    dismissing,
    rules_fields,
    source_hash,
    spread_seed,
)
from sorry_env.lowlevel import NOBODY, Array, action_buffer, new_states, rules_record, state_of

from .compiled import solving
from .compiled.choices import Choices
from .players.base import BaseAgent, Wrapper, choices_from
from .store.checkpoints import SUFFIX, read_tensors, write_tensors

__all__ = ["Loss", "Solution", "solve"]

TOLERANCE = 5e-7  # of the largest change in a sweep; values are 32-bit floats
SMALLEST_LOSS = 10 * TOLERANCE  # that is no error of rounding
_FORMAT = "sorry-solution"
_PIECE = 2**16  # positions for each compiled call, so that Ctrl-C and the progress bar get their turn
_MAX_MOVES = 64  # of one position, over all cards
_LISTING_SHARE = 0.3

_DECIDING_FLAGS = ("free_pass", "sorry_starts", "displaced_slides")  # The other fields change no position's value.
# Hashed at import, for a source that is edited later is not the one that runs.
_SOURCES = hashlib.sha256(
    source_hash(Path(solving.__file__).parent).encode() + Path(__file__).read_bytes()
).hexdigest()[:16]

HOME, PLACES, DECK = board.geometry.HOME, board.geometry.PLACES, board.state.DECK
CARD_ODDS = DECK / DECK.sum()
Progress = Callable[[float], None]


class Loss(NamedTuple):
    """The chance of winning that an agent gave away against `perfect`. Each decision's loss is exact.

    Attributes:
        per_decision: The mean loss of a choice, as a fraction from 0 to 1. Forced moves do not count.
        per_game: The mean total loss in a game.
        mistakes: The share of choices that lost anything.
        decisions: How many choices were judged.
    """

    per_decision: float
    per_game: float
    mistakes: float
    decisions: int


class Solution:
    """The chance of winning with best play, in every position of a small game. `solve` makes one.

    Attributes:
        rules: The game.
    """

    def __init__(self, rules: Classic, values: Array) -> None:
        self.rules, self._values = rules, values
        self._arrangements = math.isqrt(len(values))

    def win_probability(self, pawns: Mapping[str, Iterable[Place]] | None = None, turn: str | None = None) -> float:
        """The chance that `turn` wins with best play on both sides, before it draws.

        Args:
            pawns: The places of each colour's pawns, as `Game.from_position` takes them. By default, the start.
            turn: The colour to move; by default the first seat's.

        Raises:
            SorryError: The position cannot occur.
        """
        pawns = Game(self.rules).pawns if pawns is None else pawns
        game = Game.from_position(self.rules, pawns, turn or self.rules.seat_names[0])
        return float(self._values[solving.position_of(state_of(game)[0], self._arrangements)])

    def action_values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """The mover's exact chance of winning after each action.

        Args:
            observations: Shape (rows, observation_size), each as the seat to act sees its game.
            masks: Shape (rows, action_count), nonzero for each legal action.

        Returns:
            float32 of shape (rows, action_count), with NaN where the action is illegal.

        Raises:
            SorryError: An array has the wrong shape, or a row shows no choice of this game.
        """
        row, values = self._judge(choices_from(self.rules, observations, masks))
        check_row(self.rules, row)
        return values

    def _judge(self, choices: Choices) -> tuple[int, Array]:
        """The first row at fault or NO_ROW, and the action values."""
        out = np.full(choices.masks.shape, np.nan, np.float32)
        return solving.judge_actions(choices, self._values, self._arrangements, action_buffer(self.rules), out), out

    def loss(self, agent: AgentLike, games: int = 10_000, seed: int | None = 0) -> Loss:
        """Judge every choice that the agent makes in games against `perfect`, half of them in each seat.

        Args:
            agent: Anything that `sorry_agents.load` takes.
            games: From 1 to 10**9.
            seed: Decides the deals. None asks the system for one.

        Raises:
            AgentError: The agent cannot be loaded, or fails.
        """
        judged = _Judged(as_agent(agent, self.rules), self)
        with dismissing([judged.inner], [agent]):
            for first in range(0, as_int(games, "games", 1, 10**9), _PIECE):
                rows = np.arange(min(games - first, _PIECE))
                table = SeatedGames(self.rules, len(rows))
                table.owners[rows, rows % 2] = 1
                table.start(rows, spread_seed(seed, len(rows), first), np.full(len(rows), NOBODY))
                table.let_play([judged, Perfect(self.rules, solution=self)], [0, 1])
        decisions = max(judged.decisions, 1)
        return Loss(judged.lost / decisions, judged.lost / games, judged.mistakes / decisions, judged.decisions)


class _Judged(Wrapper):
    def __init__(self, agent: Agent, solution: Solution) -> None:
        super().__init__(agent, solution.rules)
        self._solution = solution
        self.lost, self.mistakes, self.decisions = 0.0, 0, 0

    def act(
        self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None,
        episodes: Episodes | None = None,
    ) -> Array:  # fmt: skip
        values = self._solution.action_values(observations, masks)
        actions = super().act(observations, masks, seeds, episodes)
        losses = np.nanmax(values, axis=1) - values[np.arange(len(values)), actions]
        self.lost += float(losses.sum(dtype=np.float64))
        self.mistakes += int((losses > SMALLEST_LOSS).sum())
        self.decisions += len(losses)
        return actions


class Perfect(BaseAgent):
    """Never lowers its chance against best play."""

    def __init__(self, rules: Rules, seed: int | None = 0, solution: Solution | None = None) -> None:
        super().__init__(rules, "perfect", seed)
        self._solution = solution or solve(rules)

    def _choose(self, choices: Choices, out: Array) -> int:
        row, values = self._solution._judge(choices)
        if row == NO_ROW:
            out[:] = np.nanargmax(values, axis=1)
        return row

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return np.nanmax(self.action_values(observations, masks), axis=1)

    def action_values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return self._solution.action_values(observations, masks)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self._seed)  # A worker solves once, which beats sending 20 MB with every task.


def solve(rules: Rules, progress: Progress | None = None) -> Solution:
    """Solve a small game by value iteration, or read its solution from the per-user cache.

    Two pawns take about a minute and 760 MB.

    Args:
        rules: `Classic(players=2, pawns=1 or 2, replace=True)`, on opposite colours and without hands or `easy_start`.
        progress: Called with the share of the work that is done, from 0 to 1.

    Raises:
        RulesError: The rules are not among those above, so the game is too large to solve.
    """
    solvable = as_solvable(as_rules(rules))
    flags = {name: getattr(solvable, name) for name in _DECIDING_FLAGS}
    plain = Classic(players=2, pawns=solvable.pawns, replace=True, **flags)
    if plain not in _solved:
        _solved[plain] = _cached_values(plain, progress)
    return Solution(solvable, _solved[plain])


_solved: dict[Classic, Array] = {}


def as_solvable(rules: Rules) -> Classic:
    limit = (
        "the solver takes Classic(players=2, pawns=1 or 2, replace=True) "
        "on opposite colours, without hands, teams or easy_start"
    )
    if not isinstance(rules, Classic):
        raise RulesError(f"{rules} has hidden hands and is far too large to solve; {limit}")
    colors = 4 if rules.teams else rules.players
    positions = math.comb(PLACES + rules.pawns - 1, rules.pawns) ** colors
    positions *= 1 if rules.replace else math.prod((DECK + 1).tolist())
    positions *= math.comb(len(DECK) + rules.hand_size - 1, rules.hand_size) ** colors
    opposite = colors == 2 and COLORS.index(rules.seat_names[1]) - COLORS.index(rules.seat_names[0]) == 2
    if not (opposite and rules.pawns <= 2 and rules.replace) or rules.hand_size or rules.easy_start:
        raise RulesError(f"{rules} has about {positions:.1e} positions; {limit}")
    return rules


def _cached_values(rules: Classic, progress: Progress | None) -> Array:
    header = {"rules": rules.to_dict(), "sources": _SOURCES}
    name = "-".join([f"pawns-{rules.pawns}", *(flag for flag in _DECIDING_FLAGS if getattr(rules, flag))])
    path = cache_folder() / "solutions" / f"{name}{SUFFIX}"
    with contextlib.suppress(AgentError, KeyError):  # Missing, damaged or outdated: solve again.
        found, tensors = read_tensors(path, _FORMAT)
        values = tensors["values"]
        fits = values.dtype == np.float32 and values.shape == (len(arrangements_of(rules)) ** 2,)
        if fits and header.items() <= found.items():
            return values
    if not progress and rules.pawns > 1:
        print("sorry-env: solving, for about a minute; later runs reuse the result", file=sys.stderr)
    values = _iterate(rules, progress or (lambda share: None))
    with contextlib.suppress(OSError):  # An unwritable cache only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(path, _FORMAT, header, {"values": values})
    return values


def arrangements_of(rules: Rules) -> Array:
    """One colour's arrangements, in the order of their numbers. A pawn that is left out counts as Home."""
    fronts = range(HOME, -1, -1) if rules_fields(rules).pawns == 2 else [HOME]
    return np.array([(rear, front) for front in fronts for rear in range(front, -1, -1)], np.int8)


def listed_moves(rules: Rules, progress: Progress) -> Iterator[tuple[Array, Array]]:
    """In pieces, the positions that can occur and their moves."""
    places = arrangements_of(rules)
    # Nearest to the end first, so that one sweep carries news a long way back.
    ahead = places.sum(axis=1, dtype=np.int16)
    order = np.argsort(-np.add.outer(ahead, ahead).ravel(), kind="stable").astype(np.int32)
    scratch, record, legal = new_states(rules, 3), rules_record(rules), action_buffer(rules)
    moves = np.empty(_PIECE * _MAX_MOVES, np.int32)
    for first in range(0, len(order), _PIECE):
        positions = order[first : first + _PIECE]
        listed = solving.PositionMoves(np.empty(len(positions), np.bool_), moves)
        count = solving.list_moves(scratch, record, places, positions, legal, listed)
        yield positions[listed.possible], moves[:count].copy()
        progress(first / len(order))


def _iterate(rules: Classic, progress: Progress) -> Array:
    pieces = list(listed_moves(rules, lambda share: progress(_LISTING_SHARE * share)))
    values = np.full(len(arrangements_of(rules)) ** 2, 0.5, np.float32)
    values[solving.WON_POSITION] = 0
    converge(lambda: max(solving.sweep(values, *piece, CARD_ODDS, 0) for piece in pieces), progress, _LISTING_SHARE)
    return values


def converge(sweep: Callable[[], float], progress: Progress, done: float) -> None:
    """Call `sweep` until the largest change that it returns is tolerable. The share `done` of the work came before."""
    while (change := sweep()) > TOLERANCE:
        progress(done + (1 - done) * math.log(change) / math.log(TOLERANCE))
