"""Start positions: games that an episode begins from, in place of a new deal."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._state.buffers import derived, new_states
from .._util.inputs import shown
from ..engine import many, single
from ..engine.records import Array, view
from ..engine.streams import NEXT_GAME, SEATING
from ..errors import PositionError
from ..game import Game
from ..games.rules import Rules

# None stands for an ordinary new game.
StartPositions = Sequence[Game | None] | Callable[[np.random.Generator], Game | None]

MAX_EMPTY_GAMES = 1000  # how many games running may end before anyone chooses
_POSITION = 4  # what the seating's seed is derived for; the sides' opponents take 0 to 3


def as_start(game: object, rules: Rules, name: str = "the start position") -> Game:
    """The game, if an episode under these rules can begin from it. Only `max_turns` may differ."""
    if not isinstance(game, Game):
        raise PositionError(f"{name} must be a sorry_env.Game, not {shown(game)}")
    if not game.rules._plays_like(rules):
        raise PositionError(f"{name} is a game of {game.rules}, but the rules here are {rules}")
    if game.over:
        raise PositionError(f"{name} is a game that is over")
    if game.turns >= rules.max_turns:
        raise PositionError(f"{name} has had {game.turns} turns, but max_turns is {rules.max_turns}")
    return game


def one_each(games: Any, count: int, name: str) -> Sequence[Any]:
    """One entry for each of `count` games, from a list of them or from one for all."""
    if not isinstance(games, list | tuple | np.ndarray) or (isinstance(games, np.ndarray) and not games.ndim):
        return [games] * count
    if len(games) != count:
        raise PositionError(f"{name} must have an entry for each of the {count} games, not {len(games)}")
    return list(games)


def records_of(games: Sequence[object], rules: Rules, name: str = "the start position") -> tuple[Array, Array]:
    """The games' records, and which entries are games rather than None."""
    records, given = new_states(rules, len(games)), np.zeros(len(games), np.bool_)
    for row, game in enumerate(games):
        if game is not None:
            records[row], given[row] = as_start(game, rules, name)._state[0], True
    return records, given


def reseeded(records: Array, seeds: Array) -> Array:
    """Copies that draw from these seeds, or every episode from a position would meet the same cards."""
    records = records.copy()
    many.reseed(records, np.ascontiguousarray(seeds))
    return records


def redealt(records: Array, rules: Rules, seeds: Array, seats: Array | None = None) -> Array:
    """As `reseeded`, and with all that a seat cannot see dealt anew: by default the seat to act."""
    records, spec = reseeded(records, seeds), rules._spec
    if not rules._has_hidden_cards:
        return records
    seats = (records["player"] if seats is None else seats).astype(np.int64)
    seeds, buffer = np.ascontiguousarray(seeds), np.empty(rules.layout.observation_size, np.float32)
    dealt, scratch = records.copy(), new_states(rules, 1)
    many.redeal(dealt, rules._record, seats, seeds, buffer, scratch)
    if "+" not in rules.seat_names[0]:
        return dealt
    for row in range(len(records)):
        # A seat that runs a team may have observed as its second colour. The board has then come back half turned.
        if spec.turn(view(dealt, row), rules._fields) != spec.turn(view(records, row), rules._fields):
            seen_by = spec.rules_seen_by(rules._record, rules.seat_names[seats[row]].partition("+")[2])
            one = slice(row, row + 1)
            dealt[one] = records[one]
            many.redeal(dealt[one], seen_by, seats[one], seeds[one], buffer, scratch)
    return dealt


def begun(position: Game, rules: Rules, seed: np.uint64) -> Game:
    """A reseeded copy in which a seat is to act. If the chance that is due ends the game, the next seed is tried."""
    seeds = np.array([seed], np.uint64)
    for _ in range(MAX_EMPTY_GAMES):
        game = Game._from_record(rules, reseeded(position._state, seeds))
        game._facts = position.facts
        game.resolve_chance()
        if not game.over:
            return game
        seeds = derived(seeds, NEXT_GAME)
    raise PositionError("the start position ends by chance before anyone can act")


def begun_records(games: Sequence[Any], rules: Rules, seeds: Array) -> tuple[Array, Array]:
    """As `records_of`, with each game `begun`."""
    records, given = records_of(games, rules)
    records = reseeded(records, seeds)
    for row in given.nonzero()[0].tolist():
        if single.awaits_chance(records[row : row + 1], rules._record):
            records[row] = begun(games[row], rules, seeds[row])._state[0]
    return records, given


class Curriculum:
    """Picks each game's start position by its seed alone."""

    def __init__(self, positions: StartPositions, rules: Rules) -> None:
        self.rules = rules
        self.positions: StartPositions
        if callable(positions):
            self.positions = positions
            return
        listed: Any = [positions] if isinstance(positions, Game | str) else positions
        if not (isinstance(listed, list | tuple) and listed):
            raise PositionError(f"start_positions must be a list of games or a function, not {shown(positions)}")
        # Text is how a Gymnasium spec holds them.
        games = [Game.from_json(game) if isinstance(game, str) else game for game in listed]
        self._records, self._given = records_of(games, rules, "an entry of start_positions")
        self.positions = tuple(game and game.copy() for game in games)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.positions, self.rules)  # Games outlast a change of the record.

    def draw(self, seeds: Array) -> tuple[Array, Array]:
        """As `records_of`, with an entry for each seed."""
        words = derived(derived(seeds, SEATING), _POSITION)
        if callable(self.positions):
            # Copied at once, for the function may hand out one game that it plays on.
            games = [self._ask(self.positions, word) for word in words.tolist()]
            return records_of(games, self.rules, "what start_positions returned")
        picks = (words % np.uint64(len(self._given))).astype(np.int64)
        return self._records[picks], self._given[picks]

    @staticmethod
    def _ask(function: Callable[[np.random.Generator], object], seed: int) -> object:
        game = function(np.random.default_rng(seed))
        return game.copy() if isinstance(game, Game) else game
