"""Self-play by a value net, with TD(lambda) targets for its afterstates."""

import numpy as np

from sorry_env.core.common import fill
from sorry_env.core.jit import jit
from sorry_env.core.records import MAX_SEATS, NOBODY, RUNNING, WON, Array, BaseRules, BaseState
from sorry_env.core.streams import below, derive, fraction, move_seed, scramble
from sorry_env.engine import flow, kernel

from . import luck
from .net import Net, Room, judge, note_features, rank, slot

# One for each move. Chances, and the luck of the draws before it, go by side; `target` and `absent` (no side
# has it) go by the net's outputs.
STEP = np.dtype(
    [("seat", "i8"), ("luck", "4f8"), ("best", "4f8"), ("chosen", "4f8"), ("target", "4f4"), ("absent", "4i1")],
    align=True,
)


@jit
def play(
    scratch: Array, rules: Array, net: Net, room: Room, seed: np.uint64, wanted: int, trace: float, explore: float,
    without_luck: bool, steps: Array, features: Array, spans: Array, odds: Array, returns: Array,
) -> tuple[int, int]:  # fmt: skip
    """Play whole games until `wanted` moves are noted, or the arrays are full. Returns the moves and the games."""
    game, count, used, games = scratch[0], 0, 0, 0
    while count < wanted:
        kernel.set_up(game, rules[0], derive(seed, games), NOBODY)
        games += 1
        first = count
        while count < len(steps):
            step = steps[count]
            fill(step.luck, 0)
            while without_luck and game.status == RUNNING and kernel.awaits_chance(game, rules[0]):
                luck.draw(game, rules[0], net, room, scratch[1:], odds, step.best, step.luck)
            choices = flow.run_on(game, rules[0], False, room.legal)
            if choices == 0:
                break
            step.seat = game.player
            action = room.legal[rank(game, rules[0], choices, net, room, scratch[1:], step.best)]
            whim = scramble(move_seed(game))
            exploring = fraction(whim) < explore
            kernel.act(game, rules[0], room.legal[below(scramble(whim), choices)] if exploring else action)
            if exploring:
                scratch[1] = game
                judge(scratch[1], rules[0], step.seat, net, room)
            for side in range(MAX_SEATS):
                step.chosen[side] = room.chances[side] if exploring else step.best[side]
            scratch[1] = game
            used = note_features(scratch[1], rules[0], step.seat, features, used, spans[count])
            count += 1
        _write_targets(game, rules[0], trace, steps[first:count], returns)
    return count, games


@jit
def _write_targets(game: BaseState, rules: BaseRules, trace: float, steps: Array, returns: Array) -> None:
    """Each seat learns from its own later afterstates, because the others' do not know its hand."""
    unknown = game.status != WON
    for seat in range(rules.seats):
        for side in range(rules.sides):
            returns[seat, side] = np.nan if unknown else side == game.decider
    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        for output in range(MAX_SEATS):
            step.target[output], step.absent[output] = 0, True
        for side in range(rules.sides):
            target = returns[step.seat, side]
            if np.isnan(target):
                target = step.chosen[side]
            output = slot(game, rules, step.seat, side)
            step.target[output], step.absent[output] = target, False
            # What exploring cost is left out, so the values are those of best play.
            returns[step.seat, side] = step.best[side] + trace * (target - step.chosen[side])
            for seat in range(rules.seats):
                returns[seat, side] -= step.luck[side]
