"""Self-play by a value net, with TD(lambda) targets for its afterstates."""

from typing import NamedTuple

import numpy as np

from sorry_env.lowlevel import (
    MAX_SEATS,
    NOBODY,
    RUNNING,
    WON,
    Array,
    BaseRules,
    BaseState,
    fill,
    flow,
    jit,
    kernel,
    record_dtype,
    streams,
)

from . import luck
from .net import Net, Workspace, judge, note_features, rank, slot
from .sparse import FeatureRows

# One for each move. Chances, and the luck of the draws before it, go by side; `target` and `absent` (no side
# has it) go by the net's outputs.
STEP = record_dtype(seat="i8", luck="4f8", best="4f8", chosen="4f8", target="4f4", absent="4i1")


class Settings(NamedTuple):
    seed: np.uint64  # of the game
    trace: float
    explore: float
    without_luck: bool


class Buffer(NamedTuple):
    """A row of `steps` and of `inputs` for each move. `returns` is working memory, by seat and side."""

    steps: Array
    inputs: FeatureRows
    returns: Array


@jit
def play(
    rules: Array, net: Net, work: Workspace, chance: luck.ChanceBuffers, settings: Settings, buffer: Buffer
) -> tuple[int, int]:
    """Play one game, or as much of it as the buffer holds. Returns the moves and the features that were noted."""
    game, spare, steps, inputs = chance.games[0], chance.games[1], buffer.steps, buffer.inputs
    count = used = 0
    kernel.set_up(game, rules[0], settings.seed, NOBODY)
    while count < len(steps):
        step = steps[count]
        fill(step.luck, 0)
        while settings.without_luck and game.status == RUNNING and kernel.awaits_chance(game, rules[0]):
            luck.draw(rules[0], net, work, chance, step.luck)
        choices = flow.run_on(game, rules[0], False, work.legal)
        if choices == 0:
            break
        step.seat = game.player
        action = work.legal[rank(game, rules[0], choices, net, work)]
        random_word = streams.scramble(streams.move_seed(game))
        exploring = streams.fraction(random_word) < settings.explore
        if exploring:
            action = work.legal[streams.below(streams.scramble(random_word), choices)]
        kernel.act(game, rules[0], action)
        if exploring:
            chance.games[1] = game
            judge(spare, rules[0], step.seat, net, work)
        for side in range(MAX_SEATS):
            step.best[side] = work.best_chances[side]
            step.chosen[side] = work.chances[side] if exploring else step.best[side]
        chance.games[1] = game
        used = note_features(spare, rules[0], step.seat, inputs.features, used, inputs.spans[count])
        count += 1
    _write_targets(game, rules[0], settings.trace, steps[:count], buffer.returns)
    return count, used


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
