"""Expectimax over a value net. Each seat is taken to play the net's best move, so the tree branches at chance."""

from typing import NamedTuple

import numpy as np

from sorry_env import Rules
from sorry_env.internal import NO_ROW, record_dtype, seated
from sorry_env.lowlevel import (
    NOBODY,
    RUNNING,
    Array,
    BaseRules,
    BaseState,
    flow,
    jit,
    kernel,
    new_states,
    odds_buffer,
    streams,
)

from .choices import Choices, restore
from .luck import list_outcomes
from .net import Net, Workspace, judge, rank, workspace_for

_MAX_DEPTH = 6
_STACK = 64 * _MAX_DEPTH
_BRANCH = record_dtype(odds="f8", moves="i8", splits="i8")
_MAX_CANDIDATES = 4
_CLOSE = 0.03  # A move that the net puts further behind is not searched.
_NET_WEIGHT = 30  # in sampled deals; it keeps a few lucky ones from overruling the net


class Tree(NamedTuple):
    """The net, and working memory: the games still to be visited, and how each was reached."""

    net: Net
    work: Workspace
    games: Array
    branches: Array
    odds: Array
    candidates: Array
    values: Array  # rows by candidate: the best estimate so far, and the one being made


def tree_for(net: Net, rules: Rules) -> Tree:
    return Tree(
        net=net,
        work=workspace_for(net, rules),
        games=new_states(rules, _STACK),
        branches=np.empty(_STACK, _BRANCH),
        odds=odds_buffer(rules),
        candidates=np.empty(_MAX_CANDIDATES, np.int16),
        values=np.empty((2, _MAX_CANDIDATES)),
    )


@jit
def expect(root: BaseState, rules: BaseRules, action: int, depth: int, budget: int, tree: Tree) -> tuple[float, int]:
    """The mover's chance after `action`, and the nodes used; it gives up once they are more than `budget`.

    It looks `depth` moves ahead over all draws. Depth 0 looks to the mover's next move, over all of its own draw
    and one sample of the rest, since a net that judges for another seat would not know the mover's hand.
    """
    seat, net, work = root.player, tree.net, tree.work
    side = rules.side_of_seat[seat]
    tree.games[0] = root
    kernel.act(tree.games[0], rules, action)
    tree.branches[0].odds, tree.branches[0].moves, tree.branches[0].splits = 1.0, depth, max(depth, 1)
    size, value, nodes = 1, 0.0, 0
    while size and nodes <= budget:
        game, branch = tree.games[size - 1], tree.branches[size - 1]
        if game.status != RUNNING:
            judge(game, rules, seat, net, work)
            value += branch.odds * work.chances[side]
            size, nodes = size - 1, nodes + 1
        elif not kernel.awaits_chance(game, rules):
            count = kernel.list_actions(game, rules, work.legal)
            last = branch.moves == 1 if depth else game.player == seat
            best = rank(game, rules, count, net, work) if last or count > 1 else 0
            nodes += count
            if last:
                value += branch.odds * work.best_chances[side]
                size -= 1
            else:
                kernel.act(game, rules, work.legal[best])
                branch.moves -= 1
        else:
            size += _split(rules, size - 1, tree) - 1
    return value, nodes


@jit
def _split(rules: BaseRules, top: int, tree: Tree) -> int:
    """Replace the top game by one for each outcome of its chance, or by one sample. Returns how many."""
    game, branch = tree.games[top], tree.branches[top]
    possible = list_outcomes(game, rules, tree.odds) if branch.splits else 0
    if possible == 0:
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
def _shortlist(count: int, work: Workspace, tree: Tree) -> int:
    """The best few of the ranked actions, best first. Of those that the net cannot tell apart, one will do."""
    kept, ceiling = 0, np.inf
    while kept < _MAX_CANDIDATES:
        best = -1
        for index in range(count):
            if work.scores[index] < ceiling and (best < 0 or work.scores[index] > work.scores[best]):
                best = index
        if best < 0 or (kept and work.scores[best] < tree.values[0, 0] - _CLOSE):
            break
        tree.candidates[kept] = work.legal[best]
        ceiling = tree.values[0, kept] = work.scores[best]
        kept += 1
    return kept


@jit
def _try_all(root: BaseState, rules: BaseRules, kept: int, depth: int, budget: int, tree: Tree) -> int:
    """Estimate every candidate into `tree.values[1]`. Returns the budget left; if negative, they are void."""
    for index in range(kept):
        tree.values[1, index], nodes = expect(root, rules, tree.candidates[index], depth, budget, tree)
        budget -= nodes
    return budget


@jit
def _deepen(root: BaseState, rules: BaseRules, kept: int, budget: int, tree: Tree) -> None:
    for depth in range(1, _MAX_DEPTH + 1):
        left = _try_all(root, rules, kept, depth, budget, tree)
        if left < 0:
            return
        for index in range(kept):
            tree.values[0, index] = tree.values[1, index]
        if left < 6 * (budget - left):  # The next depth would not finish.
            return
        budget = left


@jit
def _sample_deals(choices: Choices, row: int, kept: int, budget: int, tree: Tree) -> None:
    root, rules = choices.games[0], choices.rules[0]
    deals = 0
    while True:
        flow.restore(root, rules, NOBODY, choices.observations[row], streams.derive(choices.seeds[row], deals))
        budget = _try_all(root, rules, kept, 0, budget, tree)
        if budget < 0:
            return
        deals += 1
        for index in range(kept):
            tree.values[0, index] += (tree.values[1, index] - tree.values[0, index]) / (deals + _NET_WEIGHT)


@jit
def choose_by_search(choices: Choices, hidden: bool, budget: int, tree: Tree, out: Array) -> int:
    """`hidden` tells whether the game has hands. Then deals are sampled; otherwise the search goes deeper."""
    root, rules, net, work = choices.games[0], choices.rules, tree.net, tree.work
    for row in range(len(out)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        rank(root, rules[0], count, net, work)
        tree.candidates[0] = work.legal[0]  # in case that every score is NaN
        kept = _shortlist(count, work, tree)
        if kept > 1 and hidden:
            _sample_deals(choices, row, kept, budget - count, tree)
        elif kept > 1:
            _deepen(root, rules[0], kept, budget - count, tree)
        best = 0
        for index in range(kept):
            if tree.values[0, index] > tree.values[0, best]:
                best = index
        out[row] = tree.candidates[best]
    return NO_ROW


@jit
def deal_rollouts(
    table: seated.SeatedArrays, observations: Array, rows: Array, actions: Array, seeds: Array, sides: Array
) -> None:
    """Each game gets a sample of its row's hidden cards, and its first action. The rows must be sound."""
    rules = table.rules[0]
    for index in range(len(table.games)):
        game = table.games[index]
        flow.restore(game, rules, NOBODY, observations[rows[index]], seeds[index])
        sides[index] = rules.side_of_seat[game.player]
        kernel.act(game, rules, actions[index])
