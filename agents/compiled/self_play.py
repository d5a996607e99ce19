"""Games of a value net, noted move by move for it to learn from."""

from typing import NamedTuple

import numpy as np

from sorry_env.lowlevel import (
    MAX_SEATS,
    NOBODY,
    RUNNING,
    Array,
    BaseRules,
    fill,
    flow,
    jit,
    kernel,
    streams,
)

from . import luck
from .net import judge, rank, slot, value_features
from .rivals import NO_RIVAL, look_ahead, pick_rival, write_margins
from .search import Tree
from .sparse import MAX_ACTIVE
from .targets import PLAYED, RIVAL, Step, write_targets


class Settings(NamedTuple):
    seed: np.uint64  # of the game
    trace: float
    explore: float
    without_luck: bool
    compare: float = 0.0  # how often a move that ties with the played one becomes its rival
    shared: bool = False  # whether seats learn from each other's afterstates, and look ahead over all cards: no hands


class Script(NamedTuple):
    actions: Array  # all that were not forced
    side: int  # the net's


class Buffer(NamedTuple):
    """A row of `steps` for each move, whose spans lie in `features`. `returns` is working memory, by seat and side."""

    steps: Array
    features: Array
    returns: Array


class _Notes(NamedTuple):
    """What is needed to note a move."""

    games: Array  # the one that is played, and a spare
    rules: Array
    tree: Tree
    features: Array


@jit
def play(rules: Array, tree: Tree, chance: luck.ChanceBuffers, settings: Settings, buffer: Buffer) -> tuple[int, int]:
    """Play one game, or as much of it as the buffer holds. Returns the moves and the features that were noted."""
    game, steps, net, work = chance.games[0], buffer.steps, tree.net, tree.work
    notes = _Notes(chance.games, rules, tree, buffer.features)
    count = used = 0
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
        action, rival = work.legal[played], pick_rival(work.scores[:choices], played, settings.compare, random_word)
        used = _note_move(notes, played, step, used)
        if rival != NO_RIVAL and step.own[PLAYED] != NOBODY:
            used = _note(notes, work.legal[rival], RIVAL, step, used)
            step.compared = step.own[RIVAL] != NOBODY
            step.rival_chance = look_ahead(chance.games, rules[0], work.legal[rival], not settings.shared, tree)
        kernel.act(game, rules[0], action)
        count += 1
    write_targets(game, rules[0], settings.trace, settings.shared, steps[:count], buffer.returns)
    write_margins(game, rules[0], not settings.shared, steps[:count])
    return count, used


@jit
def follow(
    rules: Array, tree: Tree, chance: luck.ChanceBuffers, settings: Settings, script: Script, buffer: Buffer
) -> tuple[int, int]:
    """As `play`, for a game that the net has played against others. Only its own side's steps can be learned from."""
    game, steps, work = chance.games[0], buffer.steps, tree.work
    notes = _Notes(chance.games, rules, tree, buffer.features)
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
            used = _note_move(notes, played, step, used)
        kernel.act(game, rules[0], action)
        count += 1
    write_targets(game, rules[0], settings.trace, False, steps[:count], buffer.returns)
    return count, used


@jit
def _draw(rules: BaseRules, tree: Tree, chance: luck.ChanceBuffers, without_luck: bool, step: Step) -> int:
    """Go on to the next decision, and begin its step. Lists and counts its actions; 0 at the end."""
    game = chance.games[0]
    fill(step.luck, 0)
    while without_luck and game.status == RUNNING and kernel.awaits_chance(game, rules):
        luck.draw(rules, tree.net, tree.work, chance, step.luck)
    choices = flow.run_on(game, rules, False, tree.work.legal)
    step.seat, step.compared = game.player, False
    return choices


@jit
def _note_move(notes: _Notes, played: int, step: Step, used: int) -> int:
    """Fill in the step for one of the actions that have just been ranked in `games[0]`."""
    games, rules, tree = notes.games, notes.rules[0], notes.tree
    work, action = tree.work, tree.work.legal[played]
    for side in range(MAX_SEATS):
        step.best[side] = step.chosen[side] = work.best_chances[side]
    if work.scores[played] != work.best_chances[rules.side_of_seat[step.seat]]:
        games[1] = games[0]
        kernel.act(games[1], rules, action)
        judge(games[1], rules, step.seat, tree.net, work)
        for side in range(MAX_SEATS):
            step.chosen[side] = work.chances[side]
    return _note(notes, action, PLAYED, step, used)


@jit
def _note(notes: _Notes, action: int, role: int, step: Step, used: int) -> int:
    """Append the features of the action's afterstate to the `used` ones. Returns how many are used now."""
    games, rules, tree = notes.games, notes.rules[0], notes.tree
    games[1] = games[0]
    kernel.act(games[1], rules, action)
    out = notes.features[used : used + MAX_ACTIVE]
    count, viewer = value_features(games[1], rules, step.seat, tree.net.tactical, tree.work.later_legal, out)
    step.spans[role, 0], step.spans[role, 1] = used, used + count
    step.viewers[role] = viewer
    step.own[role] = slot(games[1], rules, viewer, rules.side_of_seat[step.seat])
    if games[1].status != RUNNING:
        step.own[role] = NOBODY
    return used + count
