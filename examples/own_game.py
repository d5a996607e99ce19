"""A fourth game, from outside the package: a race to 12 in which a player walks one step or gambles on none or three.

Once it is registered, the envs, Batch, greedy, rollouts and the arena all take it.
"""

import sys
from dataclasses import dataclass
from typing import Annotated, Protocol

import sorry_agents
from sorry_env import Move, Rules
from sorry_env.lowlevel import (
    NOBODY,
    WON,
    Array,
    BaseRules,
    BaseState,
    Fields,
    GameSpec,
    Layout,
    clear_base,
    count_turn,
    dtype_of,
    jit,
    option,
    register_game,
    streams,
)

GOAL = 12
WALK, GAMBLE = range(2)
STUMBLE, LEAP = range(2)


class State(BaseState, Protocol):
    places: Annotated[Array, "4i1"]
    gambling: Annotated[bool, "?"]


class Record(BaseRules, Protocol):
    leap: Annotated[int, "i1"]


# The kernel. `sorry_env.lowlevel.kernel` says what each function must do.
STATE, RULES, FAULTS = dtype_of(State), dtype_of(Record), ("", "a pawn is off the track, or nobody is to act")


@jit
def set_up(game, rules, seed, first):
    clear_base(game, seed)
    for seat in range(4):
        game.places[seat] = 0
    game.gambling = False
    game.player = streams.below(streams.dice_word(game), rules.seats) if first == NOBODY else first


@jit
def list_actions(game, rules, out):
    out[0], out[1] = WALK, GAMBLE
    return 2


@jit
def advance(game, rules, steps):
    game.places[game.player] = min(game.places[game.player] + steps, GOAL)
    if game.places[game.player] == GOAL:
        game.turns += 1
        game.status, game.decider = WON, game.player
    else:
        game.player = (game.player + 1) % rules.seats
        count_turn(game, rules)


@jit
def act(game, rules, action):
    game.moves += 1
    game.gambling = action == GAMBLE
    if action == WALK:
        advance(game, rules, 1)


@jit
def awaits_chance(game, rules):
    return game.gambling


@jit
def chance_odds(game, rules, out):
    out[STUMBLE] = out[LEAP] = 0.5


@jit
def random_outcome(game, rules):
    return streams.below(streams.dice_word(game), 2)


@jit
def apply_outcome(game, rules, outcome):
    game.gambling = False
    advance(game, rules, rules.leap if outcome == LEAP else 0)


OBSERVATION, ACTIONS = Fields(), Fields()
PLACES = OBSERVATION.add("places", 4, "Each seat's steps, clockwise from the observer", high=GOAL)
PLAYER = OBSERVATION.add("player", 1, "How far clockwise the seat to act sits", high=3)
ACTIONS.add("walk or gamble", 2, "One step for sure, or a leap half of the time")
LAYOUT = Layout("race", OBSERVATION, ACTIONS)


@jit
def observe(game, rules, seat, out):
    for steps in range(4):
        out[PLACES + steps] = game.places[(seat + steps) % rules.seats] if steps < rules.seats else 0
    out[PLAYER] = (game.player - seat) % rules.seats


@jit
def guess_seat(game, rules, observation):
    return 0  # All seats are alike.


@jit
def rebuild(game, rules, seat, observation, seed):
    set_up(game, rules, seed, (seat + int(observation[PLAYER])) % rules.seats)
    for steps in range(rules.seats):
        game.places[(seat + steps) % rules.seats] = min(max(observation[PLACES + steps], -1), GOAL + 1)


@jit
def fault(game, rules):
    sound = 0 <= game.player < rules.seats
    for seat in range(4):
        sound &= 0 <= game.places[seat] <= GOAL
    return 0 if sound else 1


@jit
def score(game, rules, side):
    return int(game.places[side])


@jit
def lead(game, rules, side):
    others = 0
    for seat in range(rules.seats):
        others += game.places[seat] * (seat != side)
    return (game.places[side] - others / (rules.seats - 1)) / GOAL


class RaceSpec(GameSpec):
    kernel = sys.modules[__name__]
    outcomes = ("stumble", "leap")
    essential_fields = ("places", "gambling")

    def turn(self, game, rules):
        return f"runner {game.player}"

    def move(self, game, rules, action):
        kind = "walk" if action == WALK else "gamble"
        return Move(action, kind, text=kind)

    def table(self, game, rules):
        """What a Bot or a language model is told."""
        return {"places": game.places[: rules.seats].tolist()}

    def text(self, game, rules):
        return "\n".join("." * place + str(seat) for seat, place in enumerate(game.places[: rules.seats]))


@register_game(RaceSpec())
@dataclass(frozen=True, kw_only=True, repr=False)
class Race(Rules):
    name = "race"

    leap: int = option(3, "the steps that a gamble can win")

    @property
    def layout(self):
        return LAYOUT

    @property
    def seat_names(self):
        return tuple(f"runner {seat}" for seat in range(self.players))

    def _pack(self, record):
        record.leap = min(max(self.leap, 0), GOAL)


if __name__ == "__main__":
    # greedy sees no progress in a gamble before the coin falls, so it walks, and loses.
    result = sorry_agents.arena.run(["random", "greedy"], Race(players=2), games=2000)
    print(f"random wins {result.agents[0].win_rate:.1%} against greedy")
