"""Loops over an array of games. `rules` is an array of one record, and `legal` a buffer for a list of actions."""

from typing import NamedTuple

import numpy as np

from .._jit import jit
from . import flow, kernel
from .records import NO_ROW, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState
from .streams import NEXT_GAME, below, derive, dice_word, move_seed, seed_streams


class BatchArrays(NamedTuple):
    """A batch's games, and what each shows to its seat to act."""

    games: Array
    rules: Array
    legal: Array
    observations: Array
    masks: Array
    players: Array


class StepResults(NamedTuple):
    """They hold zeros until a game ends."""

    rewards: Array
    terminated: Array
    truncated: Array


@jit
def derive_seeds(seed: np.uint64, first: int, out: Array) -> None:
    for row in range(len(out)):
        out[row] = derive(seed, first + row)


@jit
def derive_each(seeds: Array, index: int, out: Array) -> None:
    for row in range(len(out)):
        out[row] = derive(seeds[row], index)


@jit
def write_move_seeds(games: Array, out: Array) -> None:
    for row in range(len(games)):
        out[row] = move_seed(games[row])


@jit
def begin(game: BaseState, rules: BaseRules, seed: np.uint64, first: int, skip_forced: bool, legal: Array) -> int:
    """Set a game up and go on to its first decision. Lists and counts the actions there."""
    kernel.set_up(game, rules, seed, first)
    count = flow.run_on(game, rules, skip_forced, legal)
    if count == 0:  # Nobody ever had a choice. A new game must be running, so its first move is shown.
        kernel.set_up(game, rules, seed, first)
        count = flow.run_on(game, rules, False, legal)
    return count


@jit
def show(game: BaseState, rules: BaseRules, legal: Array, count: int, observation: Array, mask: Array) -> None:
    """Write the observation and the mask of the seat to act."""
    kernel.observe(game, rules, game.player, observation)
    flow.write_mask(legal, count, mask)


@jit
def reset(batch: BatchArrays, rows: Array, seeds: Array, firsts: Array, skip_forced: bool) -> None:
    games, rules, legal, observations, masks, players = batch
    for index, row in enumerate(rows):
        count = begin(games[row], rules[0], seeds[index], firsts[index], skip_forced, legal)
        show(games[row], rules[0], legal, count, observations[row], masks[row])
        players[row] = games[row].player


@jit
def resume(batch: BatchArrays, rows: Array, positions: Array, skip_forced: bool) -> None:
    """As `reset`, but from running games."""
    games, rules, legal, observations, masks, players = batch
    for index, row in enumerate(rows):
        games[row] = positions[index]
        count = flow.run_on(games[row], rules[0], skip_forced, legal)
        if count == 0:  # as in `begin`
            games[row] = positions[index]
            count = flow.run_on(games[row], rules[0], False, legal)
        show(games[row], rules[0], legal, count, observations[row], masks[row])
        players[row] = games[row].player


@jit
def reseed(games: Array, seeds: Array) -> None:
    """Give each game the random streams of its seed. A game that has that seed already keeps its place in them."""
    for row in range(len(games)):
        if games[row].seed != seeds[row]:
            seed_streams(games[row], seeds[row])


@jit
def redeal(games: Array, rules: Array, seats: Array, seeds: Array, observation: Array, scratch: Array) -> None:
    """Deal anew all that each game's seat cannot see. `observation` is a buffer, and `scratch` a spare game."""
    dealt = scratch[0]
    for row in range(len(games)):
        game = games[row]
        kernel.observe(game, rules[0], seats[row], observation)
        kernel.rebuild(dealt, rules[0], seats[row], observation, seeds[row])
        dealt.turns, dealt.moves = game.turns, game.moves
        for seat in range(len(game.asked)):
            dealt.asked[seat], dealt.right[seat] = game.asked[seat], game.right[seat]
        if kernel.fault(dealt, rules[0]) == 0:
            games[row] = scratch[0]


@jit
def first_illegal(games: Array, masks: Array, actions: Array) -> int:
    for row in range(len(games)):
        action = actions[row]
        if not (0 <= action < masks.shape[1] and masks[row, action]) and games[row].status == RUNNING:
            return row
    return NO_ROW


@jit
def step(batch: BatchArrays, actions: Array, autoreset: bool, skip_forced: bool, results: StepResults) -> None:
    games, rules, legal, observations, masks, players = batch
    rewards, terminated, truncated = results
    for row in range(len(games)):
        game = games[row]
        if game.status != RUNNING:
            continue
        kernel.act(game, rules[0], actions[row])
        count = flow.run_on(game, rules[0], skip_forced, legal)
        if count == 0:
            truncated[row] = game.status == TRUNCATED
            terminated[row] = not truncated[row]
            for seat in range(rewards.shape[1]):
                rewards[row, seat] = flow.reward(game, rules[0], seat)
            if autoreset:
                count = begin(game, rules[0], derive(game.seed, NEXT_GAME), NOBODY, skip_forced, legal)
        show(game, rules[0], legal, count, observations[row], masks[row])
        players[row] = game.player


@jit
def observe(games: Array, rules: Array, rows: Array, seats: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        kernel.observe(games[row], rules[0], seats[index], out[index])


@jit
def write_results(games: Array, rules: Array, returns: Array, scores: Array) -> None:
    for row in range(len(games)):
        for seat in range(returns.shape[1]):
            returns[row, seat] = flow.reward(games[row], rules[0], seat)
            scores[row, seat] = kernel.score(games[row], rules[0], rules[0].side_of_seat[seat])


@jit
def write_afterstates(scratch: Array, rules: Array, observations: Array, masks: Array, legal: Array, out: Array) -> int:
    """`scratch` holds two spare games."""
    written = 0
    for row in range(len(observations)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], np.uint64(0), legal)
        if count < 0:
            return row
        answering = kernel.right_action(scratch[0], rules[0]) >= 0
        for index in range(count):
            scratch[1] = scratch[0]
            if not answering:
                kernel.act(scratch[1], rules[0], legal[index])
            kernel.observe(scratch[1], rules[0], scratch[0].player, out[written])
            written += 1
    return NO_ROW


@jit
def play_out(games: Array, rules: Array, seeds: Array, legal: Array, returns: Array, moves: Array) -> None:
    """Finish `games[0]` with random actions, once for each seed. `games[1]` is overwritten."""
    game = games[1]
    for row in range(len(seeds)):
        games[1] = games[0]
        seed_streams(game, seeds[row])
        while True:
            count = flow.run_on(game, rules[0], False, legal)
            if count == 0:
                break
            kernel.act(game, rules[0], legal[below(dice_word(game), count)])
        moves[row] = game.moves - games[0].moves
        for seat in range(returns.shape[1]):
            returns[row, seat] = flow.reward(game, rules[0], seat)
