"""Start positions: games that an episode begins from, in place of a new deal."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._state.buffers import derived, new_states
from .._util.inputs import shown
from ..engine import many, single
from ..engine.records import NOBODY, Array, view
from ..engine.streams import NEXT_GAME, POSITION, SEATING
from ..errors import PositionError
from ..game import Game
from ..games.rules import MixedRules, Rules, as_rules_list, rules_words

# None stands for an ordinary new game.
StartPositions = Sequence[Game | None] | Callable[[np.random.Generator], Game | None]

MAX_EMPTY_GAMES = 1000  # how many games running may end before anyone chooses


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


class Starts(NamedTuple):
    """How some games begin."""

    records: Array
    rules_index: Array  # where the game's rules stand in the list, or NOBODY for a new game, which has no record

    @property
    def given(self) -> Array:
        return self.rules_index != NOBODY

    def of(self, chosen: Array) -> "Starts":
        return Starts(self.records[chosen], self.rules_index[chosen])


def starts_of(games: Sequence[object], rules: MixedRules, name: str = "the start position") -> Starts:
    """Each of the games must fit one of the rules. None is a new game."""
    listed = as_rules_list(rules)
    starts = Starts(new_states(listed[0], len(games)), np.full(len(games), NOBODY))
    for row, game in enumerate(games):
        if game is not None:
            index = _index_for(game.rules, listed, name) if len(listed) > 1 and isinstance(game, Game) else 0
            starts.records[row], starts.rules_index[row] = as_start(game, listed[index], name)._state[0], index
    return starts


def _index_for(own: Rules, listed: tuple[Rules, ...], name: str) -> int:
    if own in listed:
        return listed.index(own)
    for index, rules in enumerate(listed):
        if rules._plays_like(own):
            return index
    raise PositionError(f"{name} is a game of {own}, but the rules here are {rules_words(listed)}")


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
    """The games' records, each `begun`, and which entries are games rather than None."""
    starts = starts_of(games, rules)
    records = reseeded(starts.records, seeds)
    for row in starts.given.nonzero()[0].tolist():
        if single.awaits_chance(records[row : row + 1], rules._record):
            records[row] = begun(games[row], rules, seeds[row])._state[0]
    return records, starts.given


def listed_positions(positions: object) -> tuple[Any, ...]:
    """Copies of the games in a list, or of one game. Text is how a Gymnasium spec holds them."""
    listed: Any = [positions] if isinstance(positions, Game | str) else positions
    if not (isinstance(listed, list | tuple) and listed):
        raise PositionError(f"start_positions must be a list of games or a function, not {shown(positions)}")
    return tuple(Game.from_json(game) if isinstance(game, str) else _copied(game) for game in listed)


def _copied(game: object) -> object:
    return game.copy() if isinstance(game, Game) else game


class Curriculum:
    """Picks each game's start position by its seed alone."""

    def __init__(self, positions: StartPositions, rules: MixedRules) -> None:
        self.rules = rules
        self.positions: StartPositions = positions if callable(positions) else listed_positions(positions)
        if not callable(self.positions):
            self._starts = starts_of(self.positions, rules, "an entry of start_positions")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.positions, self.rules)  # Games outlast a change of the record.

    def draw(self, seeds: Array) -> Starts:
        """One for each seed, with all that the seat to act cannot see dealt anew."""
        words = derived(derived(seeds, SEATING), POSITION)
        if callable(self.positions):
            # Copied at once, for the function may hand out one game that it plays on.
            games = [_copied(self.positions(np.random.default_rng(word))) for word in words.tolist()]
            starts = starts_of(games, self.rules, "what start_positions returned")
        else:
            starts = self._starts.of((words % np.uint64(len(self.positions))).astype(np.int64))
        for index, rules in enumerate(as_rules_list(self.rules)):
            own = starts.rules_index == index
            starts.records[own] = redealt(starts.records[own], rules, seeds[own])
        return starts
