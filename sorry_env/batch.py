"""Many games at once, stepped in one compiled call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._play.starts import begun_records, one_each
from ._state.buffers import action_buffer, derived, new_states, spread_seed, upgraded
from ._util.inputs import MAX_GAMES, as_actions, as_array, as_int, as_seeds
from ._util.threads import MIN_QUICK_ROWS, as_threads, in_parts, one_at_a_time
from .engine import many
from .engine.records import NO_ROW, NOBODY, RUNNING, Array
from .engine.streams import NEXT_GAME
from .errors import IllegalActionError, SorryError
from .game import Game
from .games.rules import Rules, as_rules


def _read_only(array: Array) -> Array:
    shown = array.view()
    shown.flags.writeable = False
    return shown


class Batch:
    """Every seat of many games under the same rules, as NumPy arrays, stepped in one compiled call.

    In each game one seat is to act: `players` says which, and `observations` and `masks` are that seat's. The games
    have begun when the batch is made.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`.
        size: How many games, from 1 to 1,000,000.
        seed: Each game's seed is derived from it. Game i is the same whatever the size. None picks a random seed.
        autoreset: Whether a game is reset in the same step that ends its episode. If False, the game keeps its final
            position, has an empty mask, and ignores its actions until `reset`.
        skip_forced: Whether a seat that has only one legal action plays it automatically.
        threads: How many threads step the games, from 1 to 256. The results do not depend on it. More than one is
            faster only with a few thousand games or more.

    Raises:
        SorryError: An argument is not valid.

    Example:
        >>> batch = Batch(Classic(players=2), size=8)
        >>> rewards, terminated, truncated = batch.step(batch.masks.argmax(axis=1))
        >>> rewards.shape
        (8, 2)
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
        """What each game's seat to act observes, as float32 of shape (size, observation_size).

        Like `masks` and `players`, it is read-only and the next step overwrites it. Copy what you keep.
        """
        return _read_only(self._observations)

    @property
    def masks(self) -> Array:
        """1 for each legal action, as int8 of shape (size, action_count). The next step overwrites it."""
        return _read_only(self._masks)

    @property
    def players(self) -> Array:
        """Each game's seat to act, as int64 of shape (size,). The next step overwrites it."""
        return _read_only(self._players)

    @property
    def over(self) -> Array:
        """Which games have ended, as bool of shape (size,). With `autoreset`, it is always all False."""
        return np.not_equal(self._games["status"], RUNNING)

    @property
    def seeds(self) -> Array:
        """Each game's seed, as `Game` takes it, in a new uint64 array of shape (size,)."""
        return self._games["seed"].copy()

    @property
    def move_seeds(self) -> Array:
        """The `seeds` to give `Agent.act` for this step, in a new uint64 array of shape (size,)."""
        seeds = np.empty(self.size, np.uint64)
        many.write_move_seeds(self._games, seeds)
        return seeds

    @one_at_a_time
    def reset(
        self, seeds: ArrayLike | None = None, first: ArrayLike | None = None, where: ArrayLike | None = None,
        games: Game | Sequence[Game | None] | None = None,
    ) -> None:  # fmt: skip
        """Begin new episodes. An array or list must have an entry for every game, even one that is not reset.

        Args:
            seeds: Whole numbers from 0 to 2**64 - 1, shape (size,). By default each is derived from the game's previous
                seed.
            first: The seats that begin, shape (size,), or one seat for all. By default the seeds pick.
            where: bool, shape (size,). True for each game to reset. By default all games are reset.
            games: A list of positions to begin from, or one position for all games. None in the list starts a new game.
                Each position is copied with its hidden cards, and `seeds` decides the later cards and dice.

        Raises:
            PositionError: One of `games` is over, or has other rules.
            SorryError: A shape or a seat is wrong, or both `first` and `games` are given.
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
        """Play one action in each game.

        Args:
            actions: Whole numbers of shape (size,), as a list, an array or a tensor.

        Returns:
            New arrays `rewards`, `terminated` and `truncated`. The rewards are float32 of shape (size, players). They
            cover every seat, not only the one that acted, and are 0 until an episode ends. The two flags are bool of
            shape (size,). With `autoreset`, the `observations` of a game that ended are already those of its next
            episode.

        Raises:
            IllegalActionError: An action is illegal, or the shape or dtype is wrong. No game changes.
            SorryError: Another thread is stepping this batch.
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
        """The observations of any seat, even one that is not to act. With `autoreset=False`, also the final ones.

        Args:
            seats: One seat for all games, or whole numbers of shape (size,).

        Returns:
            A new float32 array of shape (size, observation_size).

        Raises:
            SorryError: There is no such seat, or the shape is wrong.
        """
        out = np.empty_like(self._observations)
        many.observe(self._games, self.rules._record, np.arange(self.size), self._seats(seats, "seats"), out)
        return out

    def game(self, index: int) -> Game:
        """A copy of one game, to print, draw or play on.

        Args:
            index: From 0 to size - 1.

        Raises:
            SorryError: The index is out of range.
        """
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
