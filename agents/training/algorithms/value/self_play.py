"""The moves that a value net learns from, made on any number of threads. They do not depend on how many."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sorry_env import Rules
from sorry_env.internal import MAX_SEATS, in_parts, spread_seed
from sorry_env.lowlevel import Array, rules_record

from ....compiled import luck, self_play
from ....compiled.net import Net
from ....compiled.search import tree_for
from ....compiled.self_play import NOTED_MOVE
from ....compiled.sparse import FEATURE, MAX_ACTIVE

MAX_GAME_MOVES = 20_000  # The rest of a longer game is left out.
_FEATURES_OF_MOVE = 2 * MAX_ACTIVE  # its own and its alternative's


class Moves(NamedTuple):
    """A row of `steps` for each, in the order of their games. Their spans lie in `features`."""

    games: int
    steps: Array
    features: Array


class SelfPlay:
    def __init__(self, rules: Rules, moves: int, threads: int) -> None:
        self._rules, self._moves, self._threads = rules, moves, threads
        self._share = moves if threads == 1 else -(-5 * moves // (4 * threads))  # A quicker thread may do more.
        size = threads * (self._share + MAX_GAME_MOVES)
        self._steps = np.zeros(size, NOTED_MOVE)
        self._features = np.empty(size * _FEATURES_OF_MOVE, FEATURE)

    def play(self, net: Net, settings: self_play.SelfPlaySettings, scripts: Sequence[self_play.Script] = ()) -> Moves:
        """Whole games, until they hold enough moves. Their seeds follow from the settings'.

        With `scripts`, those games are followed instead, as far as they are needed.
        """
        rules, numbers, noted = self._rules, itertools.count(), [0] * self._threads
        record, sides = rules_record(rules), np.array(rules.side_of_seat)
        games: dict[int, Array] = {}  # by number: the rows of its moves

        def play_games(part: slice) -> None:
            tree, chance, returns = tree_for(net, rules), luck.chance_buffers(rules), np.zeros((MAX_SEATS,) * 2)
            thread, row = part.start, part.start * (self._share + MAX_GAME_MOVES)
            used = row * _FEATURES_OF_MOVE
            while sum(noted) < self._moves and noted[thread] < self._share:
                number = next(numbers)
                if scripts and number >= len(scripts):
                    break
                own = settings._replace(seed=spread_seed(int(settings.seed), 1, number)[0])
                buffer = self_play.MoveBuffer(self._steps[row : row + MAX_GAME_MOVES], self._features[used:], returns)
                if scripts:
                    moves, features = self_play.follow(record, tree, chance, own, scripts[number], buffer)
                    kept = buffer.steps[:moves][sides[buffer.steps["seat"][:moves]] == scripts[number].side]
                    moves, buffer.steps[: len(kept)] = len(kept), kept
                else:
                    moves, features = self_play.play(record, tree, chance, own, buffer)
                buffer.steps["spans"][:moves] += used
                games[number] = np.arange(row, row + moves)
                row, used, noted[thread] = row + moves, used + features, noted[thread] + moves

        in_parts(play_games, self._threads, self._threads, min_rows=1)
        in_order = [games[number] for number in range(len(games))]
        in_order = in_order[: np.searchsorted(np.cumsum([len(rows) for rows in in_order]), self._moves) + 1]
        return Moves(len(in_order), self._steps.take(np.concatenate(in_order)), self._features)
