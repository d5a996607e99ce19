"""Looking ahead from a choice: the move that was played is compared with a *rival* that the net thinks nearly as good.

Both meet the same cards, so luck drops out of their difference, and that difference is what decides a choice.
"""

import numpy as np

from sorry_env.lowlevel import Array, BaseRules, BaseState, flow, jit, kernel, streams

from . import search
from .net import rank
from .search import Tree
from .targets import outcome

NO_RIVAL = -1
_NEARLY = 0.015  # A move that is this far behind is a rival e times less often.
_NO_LIMIT = 2**62


@jit
def _closeness(score: float, played: float) -> float:
    """A move with the very same score leads to the same position, so it is no rival."""
    return float((score != played) * np.exp(-abs(score - played) / _NEARLY))


@jit
def pick_rival(scores: Array, played: int, compare: float, random_word: np.uint64) -> int:
    """A move that is close to the played one, if any comes up."""
    total = 0.0
    for score in scores[: len(scores) * (compare > 0)]:
        total += _closeness(score, scores[played])
    left = streams.fraction(streams.derive(random_word, 0)) * (max(total, 1 / compare) if total else 1)
    for index in range(len(scores) * (total > 0)):
        left -= _closeness(scores[index], scores[played])
        if left < 0:
            return index
    return NO_RIVAL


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
    """The game itself has looked ahead from each played move, just as far as `look_ahead` did from its rival."""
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
        step.margin = chance + explored - step.rival_chance
        step.compared = not np.isnan(step.margin)
