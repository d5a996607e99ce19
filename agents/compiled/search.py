"""Expectimax over a value net. Each seat is taken to play the net's best move, so the tree branches at chance."""

from typing import NamedTuple

import numpy as np

from sorry_env.core.common import fill
from sorry_env.core.jit import jit
from sorry_env.core.records import NOBODY, RUNNING, Array, BaseRules, BaseState
from sorry_env.core.streams import derive
from sorry_env.engine import flow, kernel
from sorry_env.engine.many import FINE

from .net import Net, Room, judge, rank

MOST_DEPTH = 6
STACK = 64 * MOST_DEPTH
BRANCH = np.dtype([("odds", "f8"), ("moves", "i8"), ("splits", "i8")])
_MOST_OUTCOMES = 60  # Chance with more, such as a roll of two dice, is sampled.
_MOST_CANDIDATES = 4
_CLOSE = 0.03  # A move that the net puts further behind is not searched.
_NET_WEIGHT = 30  # in sampled deals; it keeps a few lucky ones from overruling the net


class Tree(NamedTuple):
    """Working memory: the games still to be visited, and how each was reached."""

    games: Array
    branches: Array
    spare: Array
    odds: Array
    chances: Array
    candidates: Array
    values: Array  # rows by candidate: the best estimate so far, and the one being made


@jit
def _expect(
    root: BaseState, rules: BaseRules, action: int, depth: int, budget: int, net: Net, room: Room, tree: Tree
) -> tuple[float, int]:
    """The mover's chance after `action`, and the nodes used; it gives up once they are more than `budget`.

    It looks `depth` moves ahead over all draws. Depth 0 looks to the mover's next move, over all of its own draw
    and one sample of the rest, since a net that judges for another seat would not know the mover's hand.
    """
    seat = root.player
    side = rules.side_of_seat[seat]
    tree.games[0] = root
    kernel.act(tree.games[0], rules, action)
    tree.branches[0].odds, tree.branches[0].moves, tree.branches[0].splits = 1.0, depth, max(depth, 1)
    size, value, nodes = 1, 0.0, 0
    while size and nodes <= budget:
        game, branch = tree.games[size - 1], tree.branches[size - 1]
        if game.status != RUNNING:
            judge(game, rules, seat, net, room)
            value += branch.odds * room.chances[side]
            size, nodes = size - 1, nodes + 1
        elif not kernel.awaits_chance(game, rules):
            count = kernel.list_actions(game, rules, room.legal)
            last = branch.moves == 1 if depth else game.player == seat
            best = rank(game, rules, count, net, room, tree.spare, tree.chances) if last or count > 1 else 0
            nodes += count
            if last:
                value += branch.odds * tree.chances[side]
                size -= 1
            else:
                kernel.act(game, rules, room.legal[best])
                branch.moves -= 1
        else:
            size += _split(rules, size - 1, tree) - 1
    return value, nodes


@jit
def _split(rules: BaseRules, top: int, tree: Tree) -> int:
    """Replace the top game by one for each outcome of its chance, or by one sample. Returns how many."""
    game, branch = tree.games[top], tree.branches[top]
    possible = 0
    if branch.splits:
        fill(tree.odds, 0)
        kernel.chance_odds(game, rules, tree.odds)
        for outcome in range(len(tree.odds)):
            possible += tree.odds[outcome] > 0
    if not 1 < possible <= _MOST_OUTCOMES:
        kernel.apply_outcome(game, rules, kernel.random_outcome(game, rules))
        return 1
    branch.splits -= 1
    slot = top + possible
    for outcome in range(len(tree.odds)):
        if tree.odds[outcome]:
            slot -= 1  # The original is overwritten last.
            tree.games[slot] = game
            tree.branches[slot] = branch
            tree.branches[slot].odds *= tree.odds[outcome]
            kernel.apply_outcome(tree.games[slot], rules, outcome)
    return possible


@jit
def _shortlist(count: int, room: Room, tree: Tree) -> int:
    """The best few of the ranked actions, best first. Of those that the net cannot tell apart, one will do."""
    kept, ceiling = 0, np.inf
    while kept < _MOST_CANDIDATES:
        best = -1
        for index in range(count):
            if room.scores[index] < ceiling and (best < 0 or room.scores[index] > room.scores[best]):
                best = index
        if best < 0 or (kept and room.scores[best] < tree.values[0, 0] - _CLOSE):
            break
        tree.candidates[kept] = room.legal[best]
        ceiling = tree.values[0, kept] = room.scores[best]
        kept += 1
    return kept


@jit
def _try_all(
    root: BaseState, rules: BaseRules, kept: int, depth: int, budget: int, net: Net, room: Room, tree: Tree
) -> int:
    """Estimate every candidate into `tree.values[1]`. Returns the budget left; if negative, they are void."""
    for index in range(kept):
        tree.values[1, index], nodes = _expect(root, rules, tree.candidates[index], depth, budget, net, room, tree)
        budget -= nodes
    return budget


@jit
def _deepen(root: BaseState, rules: BaseRules, kept: int, budget: int, net: Net, room: Room, tree: Tree) -> None:
    for depth in range(1, MOST_DEPTH + 1):
        left = _try_all(root, rules, kept, depth, budget, net, room, tree)
        if left < 0:
            return
        for index in range(kept):
            tree.values[0, index] = tree.values[1, index]
        if left < 6 * (budget - left):  # The next depth would not finish.
            return
        budget = left


@jit
def _sample_deals(
    root: BaseState, rules: BaseRules, observation: Array, seed: np.uint64, kept: int, budget: int, net: Net,
    room: Room, tree: Tree,
) -> None:  # fmt: skip
    deals = 0
    while True:
        flow.restore(root, rules, NOBODY, observation, derive(seed, deals))
        budget = _try_all(root, rules, kept, 0, budget, net, room, tree)
        if budget < 0:
            return
        deals += 1
        for index in range(kept):
            tree.values[0, index] += (tree.values[1, index] - tree.values[0, index]) / (deals + _NET_WEIGHT)


@jit
def choose_by_search(
    scratch: Array, rules: Array, observations: Array, masks: Array, seeds: Array, hidden: bool, budget: int,
    net: Net, room: Room, tree: Tree, out: Array,
) -> int:  # fmt: skip
    """`hidden` tells whether the game has hands. Then deals are sampled; otherwise the search goes deeper."""
    root = scratch[0]
    for row in range(len(out)):
        count = flow.restore_choice(root, rules[0], observations[row], masks[row], seeds[row], room.legal)
        if count <= 0:
            return row
        rank(root, rules[0], count, net, room, tree.spare, tree.chances)
        tree.candidates[0] = room.legal[0]  # in case that every score is NaN
        kept = _shortlist(count, room, tree)
        if kept > 1 and hidden:
            _sample_deals(root, rules[0], observations[row], seeds[row], kept, budget - count, net, room, tree)
        elif kept > 1:
            _deepen(root, rules[0], kept, budget - count, net, room, tree)
        best = 0
        for index in range(kept):
            if tree.values[0, index] > tree.values[0, best]:
                best = index
        out[row] = tree.candidates[best]
    return FINE


@jit
def deal_rollouts(
    rules: Array, observations: Array, rows: Array, actions: Array, seeds: Array, games: Array, sides: Array
) -> None:
    """Each game gets a sample of its row's hidden cards, and its first action. The rows must be sound."""
    for index in range(len(games)):
        game = games[index]
        flow.restore(game, rules[0], NOBODY, observations[rows[index]], seeds[index])
        sides[index] = rules[0].side_of_seat[game.player]
        kernel.act(game, rules[0], actions[index])


@jit
def first_unsound(scratch: Array, rules: Array, observations: Array, masks: Array, legal: Array) -> int:
    for row in range(len(masks)):
        if flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], np.uint64(0), legal) <= 0:
            return row
    return FINE
