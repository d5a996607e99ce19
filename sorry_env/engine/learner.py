"""The one loop behind all the learner's envs, be it for one game or for a million.

A step has three parts: the learner's action, the opponents' moves, and the report of what came of them. If there is one
opponent and it is compiled, all three happen in one call. Otherwise a game waits where an opponent is due, and is
reported by a later call.
"""

from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from .._jit import jit
from . import flow, kernel, seated
from .records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState, Flag, dtype_of
from .streams import SEATING, derive, fraction

LEARNER = -2  # among the owners of seats; opponents count from 0
SOME_WAIT, SOME_ENDED, SOME_ILLEGAL = 1, 2, 4  # the bits of what `advance` returns


class Episode(Protocol):
    """How one game stands for the learner."""

    reward: Annotated[float, "f4"]  # of the last step
    terminated: Flag
    truncated: Flag  # At its last step a game may be both, as with Gymnasium's TimeLimit.
    won: Flag
    seat: Annotated[int, "i8"]  # the learner's, or the first of its team's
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
    max_steps: int
    on_illegal: int


@jit
def draw_seats(
    table: seated.SeatedArrays, episodes: Array, rows: Array, seeds: Array, asked: Array, limits: Array
) -> None:
    """For new episodes. `asked` has the learner's seat or NOBODY, and `limits` the opponents' cumulative shares."""
    rules = table.rules[0]
    for index, row in enumerate(rows):
        seating, episode = derive(seeds[index], SEATING), episodes[row]
        own = np.int64(seating % np.uint64(rules.sides)) if asked[index] == NOBODY else rules.side_of_seat[asked[index]]
        for seat in range(rules.seats):
            side, opponent = rules.side_of_seat[seat], 0
            while limits[opponent] <= fraction(derive(seating, side)):
                opponent += 1
            table.owners[row, seat] = LEARNER if side == own else opponent
        episode.seat, episode.length, episode.illegal_actions = own, 0, 0
        episode.ended = episode.unrewarded = False


@jit
def advance(
    arrays: tuple[Array, ...], episodes: Array, plain_settings: tuple[Any, ...], opponent: seated.Player | None,
    rows: Array, actions: Array, observations: Array,
) -> int:  # fmt: skip
    """Play `actions` in those of the `rows` that run, play on, and write the learner's `observations`.

    Both have an entry for each of the rows, but `actions` may be empty. Returns what is left for the caller to do.
    The table and the settings come as plain tuples, for the reason given at `seated.Player`.
    """
    table, settings = seated.SeatedArrays(*arrays), Settings(*plain_settings)
    rules, found = table.rules[0], 0
    for index, row in enumerate(rows):
        game, episode = table.games[row], episodes[row]
        if len(actions):
            episode.reward, episode.was_illegal = 0.0, False
            if not episode.ended:
                _act(table, row, episode, settings, actions[index])
            found |= SOME_ILLEGAL * episode.was_illegal
        if opponent is not None:
            seated.play_while_due(table, row, 0, opponent)
        if table.due[row] >= 0:
            found |= SOME_WAIT
        else:
            _report(table, row, episode, settings)
            found |= SOME_ENDED * episode.ended
        kernel.observe(game, rules, game.player if table.due[row] == LEARNER else episode.seat, observations[index])
    return found


@jit
def _act(table: seated.SeatedArrays, row: int, episode: Episode, settings: Settings, action: int) -> None:
    game, rules = table.games[row], table.rules[0]
    episode.potential = _potential(game, rules, episode, settings)
    episode.penalty = _penalty(game, episode, settings)
    episode.was_illegal = not seated.is_legal(table.masks, row, action)
    episode.illegal_actions += episode.was_illegal
    episode.length += 1
    episode.unrewarded = True
    seated.act(table, row, action, episode.was_illegal, settings.on_illegal)


@jit
def _report(table: seated.SeatedArrays, row: int, episode: Episode, settings: Settings) -> None:
    game, rules = table.games[row], table.rules[0]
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


@jit
def _potential(game: BaseState, rules: BaseRules, episode: Episode, settings: Settings) -> float:
    if not settings.shaping:
        return 0.0
    return settings.shaping * kernel.lead(game, rules, rules.side_of_seat[episode.seat])


@jit
def _penalty(game: BaseState, episode: Episode, settings: Settings) -> float:
    return float(settings.miss_penalty * (game.asked[episode.seat] - game.right[episode.seat]))
