"""The best reply to an agent in the solved game, by value iteration against the agent's choice in every position."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sorry_env import Agent, Classic, Game
from sorry_env.internal import NO_ROW, as_actions, has_memory, spread_seed
from sorry_env.lowlevel import Array, action_buffer, new_states, rules_record, state_of

from .compiled import solving
from .nets import NetAgent
from .players.base import Wrapper, is_built_in
from .players.baselines import Greedy, Random
from .players.search import Expectimax, Rollouts
from .solver import CARD_ODDS, TOLERANCE, Perfect, Progress, arrangements_of, listed_moves, solve

_AT_ONCE = 512  # positions, so that their observations stay in the processor's cache
_LISTING_SHARE = 0.6

# From observations and masks to the actions that may be taken: their rows, the actions, and their probabilities.
_Policy = Callable[[Array, Array], tuple[Array, Array, Array]]


class UnknownPolicyError(Exception):
    """Why an agent's choices cannot be listed."""


def best_reply_wins(agent: Agent, rules: Classic, progress: Progress) -> float:
    """The chance that the best reply wins, if each begins half of the games. Raises UnknownPolicyError."""
    policy, solution = _policy_of(agent), solve(rules)
    pieces = [
        (positions, moves, _taken(policy, rules, positions))
        for positions, moves in listed_moves(rules, lambda share: progress(_LISTING_SHARE * share))
    ]
    size = len(solution._values)
    values = np.tile(solution._values, 2)  # with the reply to move, and then with the agent
    change = 1.0
    while change > TOLERANCE:
        progress(_LISTING_SHARE + (1 - _LISTING_SHARE) * math.log(change) / math.log(TOLERANCE))
        change = max(
            max(
                solving.sweep_policy(values, positions, *taken, size),
                solving.sweep(values, positions, moves, CARD_ODDS, size),
            )
            for positions, moves, taken in pieces
        )
    start = solving.position_of(state_of(Game(rules))[0], math.isqrt(size))
    return (float(values[start]) + 1 - float(values[size + start])) / 2


def _policy_of(agent: Agent) -> _Policy:
    if has_memory(agent):
        raise UnknownPolicyError("it may remember the game, so a position does not decide its choice")
    inner: Any = agent.inner if isinstance(agent, Wrapper) else agent
    if isinstance(inner, Expectimax | Rollouts):
        raise UnknownPolicyError("a search is too slow to ask about every position")
    ours = isinstance(inner, Greedy | Random | Perfect | NetAgent) and is_built_in(inner)

    def sampled(observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        probabilities = inner.probabilities(observations, masks)
        rows, actions = probabilities.nonzero()
        return rows, actions, probabilities[rows, actions]

    def fixed(observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        rows = np.arange(len(masks))
        # An agent that is not ours is asked twice, to see that chance plays no part in its choices.
        first, *others = (
            as_actions(agent.act(observations.copy(), masks.copy(), spread_seed(seed, len(rows))), len(rows)).copy()
            for seed in range(1 if ours else 2)
        )
        if any((first != other).any() for other in others):
            raise UnknownPolicyError("it chooses at random, with odds that it does not tell")
        if not ((first >= 0) & (first < masks.shape[1])).all() or not masks[rows, first].all():
            raise UnknownPolicyError("in some positions it takes an illegal action")
        return rows, first, np.ones(len(rows))

    return sampled if ours and not getattr(inner, "deterministic", isinstance(inner, Perfect)) else fixed


def _taken(policy: _Policy, rules: Classic, positions: Array) -> tuple[Array, Array, Array]:
    """The agent's moves in these positions: how many there are in each, and end to end the moves and their odds."""
    places, record, legal, cards = arrangements_of(rules), rules_record(rules), action_buffer(rules), len(CARD_ODDS)
    layout, parts = rules.layout, [(np.empty(0, np.int16), np.empty(0, np.int32), np.empty(0, np.float64))]
    for first in range(0, len(positions), _AT_ONCE):
        some = positions[first : first + _AT_ONCE]
        draws = solving.Draws(new_states(rules, cards * len(some) + 1), np.empty(cards * len(some), np.int64))
        solving.draw_all(record, places, some, legal, draws)
        forced, asked = np.flatnonzero(draws.only != NO_ROW), np.flatnonzero(draws.only == NO_ROW)
        taken = [(forced, draws.only[forced], np.ones(len(forced)))]
        if len(asked):
            observations = np.empty((len(asked), layout.observation_size), np.float32)
            masks = np.empty((len(asked), layout.action_count), np.int8)
            solving.show(draws.games, record, asked, legal, observations, masks)
            rows, actions, odds = policy(observations, masks)
            taken.append((asked[rows], actions, odds))
        rows, actions, odds = map(np.concatenate, zip(*taken, strict=True))
        order, moves = np.argsort(rows, kind="stable"), np.empty(len(rows), np.int32)
        solving.list_taken(draws.games, record, rows[order], actions[order], len(places), moves)
        parts.append((np.bincount(rows // cards).astype(np.int16), moves, (odds * CARD_ODDS[rows % cards])[order]))
    counts, moves, odds = map(np.concatenate, zip(*parts, strict=True))
    return counts, moves, odds.astype(np.float32)
