"""What a value net keeps of each move that it learns from, and the TD(lambda) target for the move's afterstate."""

from typing import Annotated, Protocol

import numpy as np

from sorry_env.lowlevel import MAX_SEATS, WON, Array, BaseRules, BaseState, dtype_of, jit

from .net import slot

PLAYED, RIVAL = range(2)


class Step(Protocol):
    seat: Annotated[int, "i8"]
    # By side: the luck of the draws before the move, and the chances after the best move and after the one played.
    luck: Annotated[Array, "4f8"]
    best: Annotated[Array, "4f8"]
    chosen: Annotated[Array, "4f8"]
    # By the net's outputs. One is absent if no side has it.
    target: Annotated[Array, "4f4"]
    absent: Annotated[Array, "4i1"]
    # For the move PLAYED and its RIVAL: where the features lie, the seat that outputs count from, and the mover's.
    spans: Annotated[Array, "(2,2)i8"]
    viewers: Annotated[Array, "2i8"]
    own: Annotated[Array, "2i8"]  # NOBODY if the move ends the game
    compared: Annotated[bool, "i1"]  # whether it has a rival
    rival_chance: Annotated[float, "f8"]  # the mover's, by looking ahead
    margin: Annotated[float, "f4"]  # by how much the move beats that


STEP = dtype_of(Step)


@jit
def outcome(game: BaseState, side: int) -> float:
    return 1.0 * (side == game.decider) if game.status == WON else np.nan


@jit
def write_targets(game: BaseState, rules: BaseRules, trace: float, shared: bool, steps: Array, returns: Array) -> None:
    """Each seat learns from its own later afterstates, as the others' do not know its hand; if `shared`, from all."""
    for seat in range(rules.seats):
        for side in range(rules.sides):
            returns[seat, side] = outcome(game, side)
    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        for output in range(MAX_SEATS):
            step.target[output], step.absent[output] = 0, True
        for side in range(rules.sides):
            target = returns[step.seat, side]
            if np.isnan(target):
                target = step.chosen[side]
            output = slot(game, rules, step.viewers[PLAYED], side)
            step.target[output], step.absent[output] = target, False
            # What exploring cost is left out, so the values are those of best play.
            returns[step.seat, side] = step.best[side] + trace * (target - step.chosen[side])
            for seat in range(rules.seats):
                returns[seat, side] = returns[step.seat, side] if shared else returns[seat, side]
            for seat in range(rules.seats):
                returns[seat, side] -= step.luck[side]
