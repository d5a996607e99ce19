"""The compiled loops behind the JAX env. A state there is the user's to build, so each is checked before it is used."""

from typing import NamedTuple

from .._jit import jit
from ..engine import flow, kernel, many
from ..engine.records import FORFEITED, NO_ROW, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState
from ..engine.streams import NEXT_GAME, derive, seed_streams


class StepInputs(NamedTuple):
    """What a step is given for each game."""

    actions: Array
    seeds: Array  # empty to go on with each game's own streams
    frozen: Array  # whether the state says that the game has ended


@jit
def is_sound(game: BaseState, rules: BaseRules) -> bool:
    counters = RUNNING <= game.status <= FORFEITED and 0 <= game.turns <= rules.max_turns and 0 <= game.moves < 2**30
    decided = game.decider == NOBODY if game.status in (RUNNING, TRUNCATED) else 0 <= game.decider < rules.sides
    return counters and decided and 0 <= game.player < rules.seats and kernel.fault(game, rules) == 0


@jit
def first_unsound(games: Array, rules: Array) -> int:
    for row in range(len(games)):
        if not is_sound(games[row], rules[0]):
            return row
    return NO_ROW


@jit
def step(
    batch: many.BatchArrays, inputs: StepInputs, auto_reset: bool, skip_forced: bool, results: many.StepResults
) -> None:
    """As `many.step`, but the games come without masks, and an illegal action forfeits."""
    games, rules, legal, observations, masks, players = batch
    rewards, terminated, truncated = results
    for row in range(len(games)):
        game = games[row]
        playing = game.status == RUNNING and not inputs.frozen[row]
        count = flow.list_legal(game, rules[0], legal)
        if playing:
            if len(inputs.seeds):
                seed_streams(game, inputs.seeds[row])
            if flow.is_listed(legal, count, inputs.actions[row]):
                kernel.act(game, rules[0], inputs.actions[row])
            else:
                flow.forfeit(game, rules[0])
            count = flow.run_on(game, rules[0], skip_forced, legal)
        if game.status != RUNNING:
            truncated[row] = game.status == TRUNCATED
            terminated[row] = not truncated[row]
            for seat in range(rewards.shape[1] if playing else 0):
                rewards[row, seat] = flow.reward(game, rules[0], seat)
            if auto_reset:
                count = many.begin(game, rules[0], derive(game.seed, NEXT_GAME), NOBODY, skip_forced, legal)
        many.show(game, rules[0], legal, count, observations[row], masks[row])
        players[row] = game.player
