"""Games of a value net, noted move by move, and the targets that it learns from them.

When it looks ahead from a choice, the move that was played is compared with an alternative that the net thinks nearly
as good. Both meet the same cards, so luck drops out of their difference, and that difference is what decides a choice.
"""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from sorry_env.internal import MAX_SEATS, fill
from sorry_env.lowlevel import NOBODY, RUNNING, WON, Array, BaseRules, BaseState, dtype_of, flow, jit, kernel, streams

from . import luck, search
from .net import judge, rank, value_features
from .search import Tree
from .sparse import MAX_ACTIVE, slot

PLAYED, ALTERNATIVE = range(2)


class NotedMove(Protocol):
    seat: Annotated[int, "i8"]
    # By side: the luck of the draws before the move, and the chances after the best move and after the one played.
    luck: Annotated[Array, "4f8"]
    best: Annotated[Array, "4f8"]
    chosen: Annotated[Array, "4f8"]
    # By the net's outputs. One is absent if no side has it.
    target: Annotated[Array, "4f4"]
    absent: Annotated[Array, "4i1"]
    # For the move PLAYED and its ALTERNATIVE: the features' place, the seat that outputs count from, and the mover's.
    spans: Annotated[Array, "(2,2)i8"]
    viewers: Annotated[Array, "2i8"]
    own: Annotated[Array, "2i8"]  # NOBODY if the move ends the game
    compared: Annotated[bool, "i1"]  # whether it has an alternative
    alternative_chance: Annotated[float, "f8"]  # the mover's, by looking ahead
    margin: Annotated[float, "f4"]  # by how much the move beats that


NOTED_MOVE = dtype_of(NotedMove)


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


NO_ALTERNATIVE = -1
_NEARLY = 0.015  # A move that is this far behind is picked as the alternative e times less often.
_NO_LIMIT = 2**62


@jit
def _closeness(score: float, played: float) -> float:
    """A move with the very same score leads to the same position, so it is no alternative."""
    return float((score != played) * np.exp(-abs(score - played) / _NEARLY))


@jit
def pick_alternative(scores: Array, played: int, compare: float, random_word: np.uint64) -> int:
    """A move that is close to the played one, if any comes up."""
    if compare <= 0:
        return NO_ALTERNATIVE
    total = 0.0
    for score in scores:
        total += _closeness(score, scores[played])
    if not total > 0:
        return NO_ALTERNATIVE
    left = streams.fraction(streams.derive(random_word, 0)) * max(total, 1 / compare)
    for index in range(len(scores)):
        left -= _closeness(scores[index], scores[played])
        if left < 0:
            return index
    return NO_ALTERNATIVE


@jit
def look_ahead(games: Array, rules: BaseRules, action: int, hidden: bool, tree: Tree) -> float:
    """The mover's chance after `action` in `games[0]`.

    Without hands, that is the mean over all next cards, each played at its best. With hands, the real deal is played
    on until the others have moved and the mover judges again.
    """
    if not hidden:
        return search.expect(games[0], rules, action, 1, _NO_LIMIT, tree)[0]
    games[1] = games[0]
    game, seat, work, others_moved = games[1], games[0].player, tree.work, False
    kernel.act(game, rules, action)
    while True:
        choices = flow.run_on(game, rules, False, work.legal)
        if choices == 0:
            return outcome(game, rules.side_of_seat[seat])
        back = others_moved and game.player == seat
        best = rank(game, rules, choices, tree.net, work) if back or choices > 1 else 0
        if back:
            return float(work.scores[best])
        others_moved |= game.player != seat
        kernel.act(game, rules, work.legal[best])


@jit
def write_margins(game: BaseState, rules: BaseRules, hidden: bool, steps: Array) -> None:
    """The game itself has looked ahead from each played move, just as far as `look_ahead` did from its alternative."""
    for index in range(len(steps)):
        step = steps[index]
        if not step.compared:
            continue
        side = rules.side_of_seat[step.seat]
        chance, explored, others_moved = outcome(game, side), 0.0, False
        for later in steps[index + 1 :]:
            if not hidden or (others_moved and later.seat == step.seat):
                chance = later.best[side] - later.luck[side]
                break
            others_moved |= later.seat != step.seat
            explored += later.best[side] - later.chosen[side]
        step.margin = chance + explored - step.alternative_chance
        step.compared = not np.isnan(step.margin)


class SelfPlaySettings(NamedTuple):
    seed: np.uint64  # of the game
    trace: float
    explore: float
    without_luck: bool
    compare: float = 0.0  # how often a move that ties with the played one becomes its alternative
    shared: bool = False  # whether seats learn from each other's afterstates, and look ahead over all cards: no hands


class Script(NamedTuple):
    actions: Array  # all that were not forced
    side: int  # the net's


class MoveBuffer(NamedTuple):
    """A row of `steps` for each move, whose spans lie in `features`. `returns` is working memory, by seat and side."""

    steps: Array
    features: Array
    returns: Array


class _MoveContext(NamedTuple):
    """What is needed to note a move."""

    games: Array  # the one that is played, and a spare
    rules: Array
    tree: Tree
    features: Array


@jit
def play(
    rules: Array, tree: Tree, chance: luck.ChanceBuffers, settings: SelfPlaySettings, buffer: MoveBuffer
) -> tuple[int, int]:
    """Play one game, or as much of it as the buffer holds. Returns the moves and the features that were noted."""
    game, steps, net, work = chance.games[0], buffer.steps, tree.net, tree.work
    context = _MoveContext(chance.games, rules, tree, buffer.features)
    hidden, count, used = not settings.shared, 0, 0
    kernel.set_up(game, rules[0], settings.seed, NOBODY)
    while count < len(steps):
        step = steps[count]
        choices = _draw(rules[0], tree, chance, settings.without_luck, step)
        if choices == 0:
            break
        played = rank(game, rules[0], choices, net, work)
        random_word = streams.scramble(streams.move_seed(game))
        if streams.fraction(random_word) < settings.explore:
            played = streams.below(streams.scramble(random_word), choices)
        action = work.legal[played]
        alternative = pick_alternative(work.scores[:choices], played, settings.compare, random_word)
        used = _note_move(context, played, step, used)
        if alternative != NO_ALTERNATIVE and step.own[PLAYED] != NOBODY:
            used = _note(context, work.legal[alternative], ALTERNATIVE, step, used)
            step.compared = step.own[ALTERNATIVE] != NOBODY
            step.alternative_chance = look_ahead(chance.games, rules[0], work.legal[alternative], hidden, tree)
        kernel.act(game, rules[0], action)
        count += 1
    write_targets(game, rules[0], settings.trace, settings.shared, steps[:count], buffer.returns)
    write_margins(game, rules[0], hidden, steps[:count])
    return count, used


@jit
def follow(
    rules: Array, tree: Tree, chance: luck.ChanceBuffers, settings: SelfPlaySettings, script: Script, buffer: MoveBuffer
) -> tuple[int, int]:
    """As `play`, for a game that the net has played against others. Only its own side's steps can be learned from."""
    game, steps, work = chance.games[0], buffer.steps, tree.work
    context = _MoveContext(chance.games, rules, tree, buffer.features)
    count = used = position = 0
    kernel.set_up(game, rules[0], settings.seed, NOBODY)
    while count < len(steps):
        step = steps[count]
        choices = _draw(rules[0], tree, chance, settings.without_luck, step)
        if choices == 0:
            break
        played = 0
        while choices > 1 and work.legal[played] != script.actions[position]:
            played += 1
        action, position = work.legal[played], position + (choices > 1)
        step.viewers[PLAYED] = step.seat
        if rules[0].side_of_seat[step.seat] == script.side:
            rank(game, rules[0], choices, tree.net, work)
            used = _note_move(context, played, step, used)
        kernel.act(game, rules[0], action)
        count += 1
    write_targets(game, rules[0], settings.trace, False, steps[:count], buffer.returns)
    return count, used


@jit
def _draw(rules: BaseRules, tree: Tree, chance: luck.ChanceBuffers, without_luck: bool, step: NotedMove) -> int:
    """Go on to the next decision, and begin its step. Lists and counts its actions; 0 at the end."""
    game = chance.games[0]
    fill(step.luck, 0)
    while without_luck and game.status == RUNNING and kernel.awaits_chance(game, rules):
        luck.draw(rules, tree.net, tree.work, chance, step.luck)
    choices = flow.run_on(game, rules, False, tree.work.legal)
    step.seat, step.compared = game.player, False
    return choices


@jit
def _note_move(context: _MoveContext, played: int, step: NotedMove, used: int) -> int:
    """Fill in the step for one of the actions that have just been ranked in `games[0]`."""
    games, rules, tree = context.games, context.rules[0], context.tree
    work, action = tree.work, tree.work.legal[played]
    for side in range(MAX_SEATS):
        step.best[side] = step.chosen[side] = work.best_chances[side]
    if work.scores[played] != work.best_chances[rules.side_of_seat[step.seat]]:
        games[1] = games[0]
        kernel.act(games[1], rules, action)
        judge(games[1], rules, step.seat, tree.net, work)
        for side in range(MAX_SEATS):
            step.chosen[side] = work.chances[side]
    return _note(context, action, PLAYED, step, used)


@jit
def _note(context: _MoveContext, action: int, role: int, step: NotedMove, used: int) -> int:
    """Append the features of the action's afterstate to the `used` ones. Returns how many are used now."""
    games, rules, tree = context.games, context.rules[0], context.tree
    games[1] = games[0]
    kernel.act(games[1], rules, action)
    out = context.features[used : used + MAX_ACTIVE]
    count, viewer = value_features(games[1], rules, step.seat, tree.net.tactical, tree.work.later_legal, out)
    step.spans[role, 0], step.spans[role, 1] = used, used + count
    step.viewers[role] = viewer
    step.own[role] = slot(games[1], rules, viewer, rules.side_of_seat[step.seat])
    if games[1].status != RUNNING:
        step.own[role] = NOBODY
    return used + count
