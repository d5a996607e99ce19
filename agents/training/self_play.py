"""Games of a value net against itself, on any number of threads. Which moves are kept does not depend on that."""

import itertools
from typing import NamedTuple

import numpy as np

from sorry_env import Rules
from sorry_env.lowlevel import MAX_SEATS, Array, in_parts, rules_record, spread_seed

from ..compiled import luck, self_play
from ..compiled.net import Net, workspace_for
from ..compiled.sparse import FEATURE, MAX_ACTIVE, FeatureRows

MAX_GAME_MOVES = 20_000  # The rest of a longer game is left out.


class Moves(NamedTuple):
    """A row of `targets`, `absent` and `inputs.spans` for each, in the order of their games."""

    games: int
    inputs: FeatureRows
    targets: Array
    absent: Array


class SelfPlay:
    def __init__(self, rules: Rules, moves: int, threads: int) -> None:
        self._rules, self._moves, self._threads = rules, moves, threads
        self._share = moves if threads == 1 else -(-5 * moves // (4 * threads))  # A quicker thread may do more.
        size = threads * (self._share + MAX_GAME_MOVES)
        self._steps = np.zeros(size, self_play.STEP)
        self._inputs = FeatureRows(np.empty(size * MAX_ACTIVE, FEATURE), np.empty((size, 2), np.int64))

    def play(self, net: Net, settings: self_play.Settings) -> Moves:
        """Whole games, until they hold enough moves. Their seeds follow from the settings'."""
        numbers, noted = itertools.count(), [0] * self._threads
        games: dict[int, Array] = {}  # by number: the rows of its moves

        def play_games(part: slice) -> None:
            thread, rules = part.start, self._rules
            work, chance, returns = workspace_for(net, rules), luck.chance_buffers(rules), np.zeros((MAX_SEATS,) * 2)
            row = thread * (self._share + MAX_GAME_MOVES)
            used = row * MAX_ACTIVE
            while sum(noted) < self._moves and noted[thread] < self._share:
                number, rows = next(numbers), slice(row, row + MAX_GAME_MOVES)
                own = settings._replace(seed=spread_seed(int(settings.seed), 1, number)[0])
                inputs = FeatureRows(self._inputs.features[used:], self._inputs.spans[rows])
                buffer = self_play.Buffer(self._steps[rows], inputs, returns)
                moves, features = self_play.play(rules_record(rules), net, work, chance, own, buffer)
                inputs.spans[:moves] += used
                games[number] = np.arange(row, row + moves)
                row, used, noted[thread] = row + moves, used + features, noted[thread] + moves

        in_parts(play_games, self._threads, self._threads, min_rows=1)
        in_order = [games[number] for number in range(len(games))]
        count = int(np.searchsorted(np.cumsum([len(rows) for rows in in_order]), self._moves)) + 1
        rows = np.concatenate(in_order[:count])
        inputs = FeatureRows(self._inputs.features, self._inputs.spans[rows])
        return Moves(count, inputs, self._steps["target"][rows], self._steps["absent"][rows] != 0)
