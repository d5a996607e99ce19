"""The one loop behind all the learner's envs, be it for one game or for a million.

A step has three parts: the learner's action, the opponents' moves, and the report of what came of them. If there is one
opponent and it is compiled, all three happen in one call. Otherwise a game waits where an opponent is due, and is
reported by a later call.
"""

from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from .._jit import jit
from . import counts, flow, kernel, seated
from .records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState, Flag, dtype_of
from .streams import OWN_SEAT, PARTNER, RULES, SEATING, below, derive, fraction

LEARNER = -2  # among the owners of seats; agents count from 0
OPPONENTS, PARTNERS = range(2)  # the pools from which an episode draws its agents
SOME_WAIT, SOME_ENDED, SOME_ILLEGAL = 1, 2, 4  # the bits of what `advance` returns


class Episode(Protocol):
    """How one game stands for the learner. The envs unpack the first nine fields in this order, which is quickest."""

    reward: Annotated[float, "f4"]  # of the last step
    terminated: Flag
    truncated: Flag  # At its last step a game may be both, as with Gymnasium's TimeLimit.
    won: Flag
    seat: Annotated[int, "i8"]  # the learner's, or the first of the two that it holds
    acting_seat: Annotated[int, "i8"]  # the one that it observes from
    illegal_actions: Annotated[int, "i8"]
    length: Annotated[int, "i8"]
    own_return: Annotated[float, "f8"]  # the game's own reward
    ended: Flag
    was_illegal: Flag  # the last action
    unrewarded: Flag  # The learner has acted, and the opponents are not done.
    # Before the last action
    potential: Annotated[float, "f8"]
    penalty: Annotated[float, "f8"]


EPISODE = dtype_of(Episode)


class Settings(NamedTuple):
    shaping: float
    gamma: float
    miss_penalty: float
    bonuses: Array | None  # by kind of count; None at a table without a tally
    max_steps: int
    on_illegal: int


# The table, the episodes and the settings. They are plain tuples, for the reason given at `seated.Player`.
LearnerArrays: TypeAlias = tuple[tuple[Any, ...], Array, tuple[Any, ...]]


@jit
def draw_rules(seeds: Array, count: int, out: Array) -> None:
    for index in range(len(seeds)):
        out[index] = below(derive(derive(seeds[index], SEATING), RULES), count)


@jit
def draw_seats(arrays: LearnerArrays, rows: Array, seeds: Array, asked: Array, limits: Array, numbers: Array) -> None:
    """For new episodes, whose rules are set. `asked` has the learner's seat, or NOBODY.

    By pool and entry, `limits` has the cumulative shares, and `numbers` the agent under each of the rules. A partner
    may be the LEARNER.
    """
    table, episodes = seated.SeatedArrays(*arrays[0]), arrays[1]
    for index, row in enumerate(rows):
        rules, rules_index = seated.rules_of(table, row), table.rules_index[row]
        seating, episode, own = derive(seeds[index], SEATING), episodes[row], asked[index]
        partner = numbers[PARTNERS, _drawn(limits[PARTNERS], derive(seating, PARTNER)), rules_index]
        if own == NOBODY:
            own = np.int64(seating % np.uint64(rules.sides))
            own += 0 if partner == LEARNER else rules.sides * below(derive(seating, OWN_SEAT), 2)
        for seat in range(table.owners.shape[1]):
            side = rules.side_of_seat[seat]
            if seat >= rules.seats:
                table.owners[row, seat] = NOBODY
            elif side == rules.side_of_seat[own]:
                table.owners[row, seat] = LEARNER if seat == own else partner
            else:
                entry = _drawn(limits[OPPONENTS], derive(seating, side))
                table.owners[row, seat] = numbers[OPPONENTS, entry, rules_index]
        episode.seat = rules.side_of_seat[own] if partner == LEARNER else own
        episode.length = episode.illegal_actions = 0
        episode.ended = episode.unrewarded = False


@jit
def _drawn(limits: Array, word: np.uint64) -> int:
    entry = 0
    while limits[entry] <= fraction(word):
        entry += 1
    return entry


@jit
def advance(
    arrays: LearnerArrays, opponent: seated.Player | None, rows: Array, actions: Array, observations: Array
) -> int:
    """Play `actions` in those of the `rows` that run, play on, and write the learner's `observations`.

    Both have an entry for each of the rows, but `actions` may be empty. Returns what is left for the caller to do.
    """
    table, episodes, settings = seated.SeatedArrays(*arrays[0]), arrays[1], Settings(*arrays[2])
    found = 0
    for index, row in enumerate(rows):
        episode = episodes[row]
        if len(actions):
            episode.reward, episode.was_illegal = 0.0, False
            _clear_counts(table.tally, row)
            if not episode.ended:
                _act(table, row, episode, settings, actions[index])
            found |= SOME_ILLEGAL * episode.was_illegal
        if opponent is not None:
            seated.play_while_due(table, row, 0, seated.ALL_SEATS, opponent)
    # Two short loops keep their code in the processor's cache, and are a sixth quicker than one.
    for index, row in enumerate(rows):
        game, episode = table.games[row], episodes[row]
        if table.due[row] >= 0:
            found |= SOME_WAIT
        else:
            _report(table, row, episode, settings)
            found |= SOME_ENDED * episode.ended
        episode.acting_seat = game.player if table.due[row] == LEARNER else episode.seat
        kernel.observe(game, seated.rules_of(table, row), episode.acting_seat, observations[index])
    return found


@jit
def _act(table: seated.SeatedArrays, row: int, episode: Episode, settings: Settings, action: int) -> None:
    game, rules = table.games[row], seated.rules_of(table, row)
    episode.potential = _potential(game, rules, episode, settings)
    episode.penalty = _penalty(game, episode, settings)
    episode.was_illegal = not seated.is_legal(table.masks, row, action)
    episode.illegal_actions += episode.was_illegal
    episode.length += 1
    episode.unrewarded = True
    seated.act(table, row, action, episode.was_illegal, settings.on_illegal)


@jit
def _report(table: seated.SeatedArrays, row: int, episode: Episode, settings: Settings) -> None:
    game, rules = table.games[row], seated.rules_of(table, row)
    episode.terminated = game.status != RUNNING and game.status != TRUNCATED
    episode.truncated = game.status == TRUNCATED or episode.length >= settings.max_steps
    episode.ended = episode.terminated or episode.truncated
    decided = game.decider == rules.side_of_seat[episode.seat]
    episode.won = episode.ended and decided != (game.status == FORFEITED)
    episode.own_return = flow.reward(game, rules, episode.seat)
    if game.status != RUNNING:  # An empty mask would break a masked policy. The action is ignored.
        table.masks[row, 0] = 1
    if episode.unrewarded:
        shaped = settings.gamma * _potential(game, rules, episode, settings) * (not episode.terminated)
        penalty = _penalty(game, episode, settings) - episode.penalty
        episode.reward, episode.unrewarded = shaped - episode.potential - penalty + episode.own_return, False
        episode.reward += _bonus(table.tally, settings.bonuses, table.owners[row], row)


@jit
def _potential(game: BaseState, rules: BaseRules, episode: Episode, settings: Settings) -> float:
    if not settings.shaping:
        return 0.0
    return settings.shaping * kernel.lead(game, rules, rules.side_of_seat[episode.seat])


@jit
def _penalty(game: BaseState, episode: Episode, settings: Settings) -> float:
    return float(settings.miss_penalty * (game.asked[episode.seat] - game.right[episode.seat]))


@jit
def _clear_counts(tally: counts.Tally | None, row: int) -> None:
    """The learner is told those of one step."""
    if tally is not None:
        counted, _, _ = tally
        counts.clear(counted[row])


@jit
def _bonus(tally: counts.Tally | None, bonuses: Any, owners: Array, row: int) -> float:
    bonus = 0.0
    if tally is not None:
        counted, _, _ = tally
        for seat in range(len(owners)):
            for kind in range(len(bonuses) if owners[seat] == LEARNER else 0):
                bonus += bonuses[kind] * counted[row, seat, kind]
    return bonus
