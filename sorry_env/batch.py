"""Many games at once, stepped in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._buffers import action_buffer, new_states, upgraded
from ._inputs import MAX_GAMES, as_actions, as_array, as_int, as_seeds
from ._seeds import derived, spread_seed
from ._starts import begun_records, one_each
from ._threads import MIN_QUICK_ROWS, as_threads, in_parts, one_at_a_time
from .core.records import NO_ROW, NOBODY, RUNNING, Array
from .core.streams import NEXT_GAME
from .engine import many
from .errors import IllegalActionError, SorryError
from .game import Game
from .rules import Rules, as_rules


def _read_only(array: Array) -> Array:
    shown = array.view()
    shown.flags.writeable = False
    return shown


class Batch:
    """`size` games under the same rules.

    With `autoreset`, a game that ends is replaced at once; without, it stays as it ended and ignores its action.
    With `skip_forced`, a seat that has only one legal action plays it unasked.
    `threads` share each step's games out, which changes no result.
    """

    threads = 1  # A pickle of the first release has none.

    def __init__(
        self,
        rules: Rules,
        size: int = 4096,
        seed: int | None = 0,
        autoreset: bool = True,
        skip_forced: bool = False,
        threads: int = 1,
    ) -> None:
        self.rules = as_rules(rules)
        self.size = as_int(size, "size", 1, MAX_GAMES)
        self.autoreset, self.skip_forced = bool(autoreset), bool(skip_forced)
        self.threads = as_threads(threads)
        self._games = new_states(rules, self.size)
        self._observations = np.zeros((self.size, rules.layout.observation_size), np.float32)
        self._masks = np.zeros((self.size, rules.layout.action_count), np.int8)
        self._players = np.zeros(self.size, np.int64)
        self._legal = action_buffer(rules)
        self.reset(spread_seed(seed, self.size))

    @property
    def observations(self) -> Array:
        """Of each game's seat to act. Like `masks` and `players`, it is read-only and the next step reuses it."""
        return _read_only(self._observations)

    @property
    def masks(self) -> Array:
        return _read_only(self._masks)

    @property
    def players(self) -> Array:
        return _read_only(self._players)

    @property
    def over(self) -> Array:
        """Which games have ended. With `autoreset`, none."""
        return np.not_equal(self._games["status"], RUNNING)

    @property
    def seeds(self) -> Array:
        """Each game's seed, as `Game` takes it."""
        return self._games["seed"].copy()

    @property
    def move_seeds(self) -> Array:
        """The `seeds` to give an agent for this step."""
        seeds = np.empty(self.size, np.uint64)
        many.write_move_seeds(self._games, seeds)
        return seeds

    @one_at_a_time
    def reset(
        self, seeds: ArrayLike | None = None, first: ArrayLike | None = None, where: ArrayLike | None = None,
        games: Game | Sequence[Game | None] | None = None,
    ) -> None:  # fmt: skip
        """Begin new games. Each list has an entry for every game of the batch.

        Args:
            seeds: By default each follows from the game's last seed.
            first: The seats that begin, or one seat for all. By default the seeds pick.
            where: True for each game that is to be replaced. By default all are.
            games: The positions to begin from, or one for all; None in the list is a new game. Each is taken as it
                stands, hidden cards included, and what is drawn from then on follows from `seeds`.
        """
        rows = np.arange(self.size)
        if where is not None:
            rows = rows[as_array(where, "where", np.bool_, (self.size,))]
        seeds = derived(self.seeds, NEXT_GAME) if seeds is None else as_seeds(seeds, self.size)
        firsts = np.full(self.size, NOBODY) if first is None else self._seats(first, "first")
        if games is not None:
            if first is not None:
                raise SorryError("give either games or first, not both: a position says who is to act")
            listed = one_each(games, self.size, "games")
            records, given = begun_records([listed[row] for row in rows.tolist()], self.rules, seeds[rows])
            many.resume(self._arrays, rows[given], records[given], self.skip_forced)
            rows = rows[~given]
        many.reset(self._arrays, rows, seeds[rows], firsts[rows], self.skip_forced)

    @one_at_a_time
    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array]:
        """Play one action in each game. Returns new arrays: rewards[size, seats], terminated and truncated.

        If any action is illegal, no game changes.
        """
        actions = as_actions(actions, self.size)
        row = many.first_illegal(self._games, self._masks, actions)
        if row != NO_ROW:
            raise IllegalActionError(f"in game {row}, {self.game(row)._refusal(actions[row])}")
        rewards = np.zeros((self.size, self.rules.players), np.float32)
        terminated, truncated = np.zeros(self.size, np.bool_), np.zeros(self.size, np.bool_)

        def step(rows: slice) -> None:
            shown = self._observations[rows], self._masks[rows], self._players[rows]
            part = many.BatchArrays(self._games[rows], self.rules._record, np.empty_like(self._legal), *shown)
            results = many.StepResults(rewards[rows], terminated[rows], truncated[rows])
            many.step(part, actions[rows], self.autoreset, self.skip_forced, results)

        in_parts(step, self.size, self.threads, MIN_QUICK_ROWS)
        return rewards, terminated, truncated

    def observe(self, seats: ArrayLike) -> Array:
        """A new array of what one seat, or one for each game, observes."""
        out = np.empty_like(self._observations)
        many.observe(self._games, self.rules._record, np.arange(self.size), self._seats(seats, "seats"), out)
        return out

    def game(self, index: int) -> Game:
        """A copy of one game."""
        return Game._from_record(self.rules, self._games[as_int(index, "index", 0, self.size - 1)])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _games=upgraded(state["_games"], state["rules"]))

    @property
    def _arrays(self) -> many.BatchArrays:
        shown = self._observations, self._masks, self._players
        return many.BatchArrays(self._games, self.rules._record, self._legal, *shown)

    def _seats(self, seats: Any, name: str) -> Array:
        one = not isinstance(seats, list | tuple) and np.ndim(seats) == 0
        seats = as_array(np.full(self.size, seats) if one else seats, name, np.int64, (self.size,))
        if not (seats.min() >= 0 and seats.max() < self.rules.players):
            raise SorryError(f"{name} must be seats from 0 to {self.rules.players - 1}")
        return seats
