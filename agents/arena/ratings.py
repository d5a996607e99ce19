"""Strengths on the Elo scale.

A game's winner counts as beating each other side, which under Luce's model of choice gives each pair the odds of a
two-player game. Those counts are not independent, so the intervals come from the spread that was measured, carried
through the fit (the sandwich estimator).
"""

import math
from collections.abc import Collection

import numpy as np
from scipy.special import expit, stdtrit

from sorry_env.lowlevel import Array

from .stats import UNSEEN_GAMES, Sums, wilson

ELO = 400 / math.log(10)
_PRIOR_WINS = 0.1  # They keep an agent that never won at a finite rating.


def beats_of(sums: Sums, members: Array, agents: int) -> Array:
    """[a, b] counts a's wins over b. The figures in `sums` are the same for each pair of slots."""
    return _joined(sums.totals.reshape(*members.shape, -1), members, agents) * (1 - np.eye(agents))


def estimate(sums: Sums, members: Array, agents: int, sides: int, withdrawn: Collection[int] = ()) -> Array:
    """A row for each agent: its rating, and its 95% interval's ends, which are infinite where the games set none."""
    if agents == 1:
        return np.zeros((1, 3))
    beats = beats_of(sums, members, agents)
    strengths, linked = fit(beats, _PRIOR_WINS / (agents - 1)), _linked(beats)
    ratings = strengths if sums.sampled or agents == 2 else fit(beats, _PRIOR_WINS)
    # The mean is of those that have a finite rating by their own play, or it would be as arbitrary as the others'.
    anchored = linked & ~np.isin(np.arange(agents), list(withdrawn))
    anchored = anchored if anchored.sum() > 1 else linked if linked.sum() > 1 else np.ones(agents, np.bool_)
    strengths, ratings = strengths - strengths[anchored].mean(), ratings - ratings[anchored].mean()
    low, high = np.full(agents, -np.inf), np.full(agents, np.inf)
    if linked.sum() > 1:
        margins = _margins(sums, members, beats, strengths, linked, anchored)
        low[linked], high[linked] = strengths[linked] - margins, strengths[linked] + margins
    for agent in np.flatnonzero(~linked) if linked.sum() > 1 else range(agents * (agents == 2)):
        others, scale = (linked, 1.0) if agents > 2 else (np.arange(2) != agent, 0.5)
        rivals = strengths[others] * (agents > 2)
        if (wins := beats[agent, others]).any():
            low[agent] = scale * _least_strength(wins, rivals, sides)
        elif (losses := beats[others, agent]).any():
            high[agent] = -scale * _least_strength(losses, -rivals, sides)
    return ELO * np.stack([ratings, np.minimum(low, ratings), np.maximum(high, ratings)], axis=1)


def fit(beats: Array, prior_wins: float) -> Array:
    import choix  # It loads much of scipy, and most matches never ask for ratings.

    return choix.ilsr_pairwise_dense((beats + prior_wins) * (1 - np.eye(len(beats))), max_iter=10_000, tol=1e-5)


def _linked(beats: Array) -> Array:
    """The largest group in which a chain of wins leads from each to each. Only its differences are finite."""
    from scipy.sparse.csgraph import connected_components

    groups = connected_components(beats > 0, connection="strong")[1]
    return groups == np.bincount(groups).argmax()


def _margins(sums: Sums, members: Array, beats: Array, strengths: Array, linked: Array, anchored: Array) -> Array:
    """Half of each linked agent's interval."""
    agents, slots, inside = len(beats), members.shape[1], np.ix_(linked, linked)
    expected = expit(strengths[:, None] - strengths) * np.outer(linked, linked) * (1 - np.eye(agents))
    weights = ((beats + beats.T) * expected * expected.T)[inside]
    information = np.diag(weights.sum(axis=1)) - weights
    # A win of a over b pulls a up and b down, by as much as it was unexpected.
    surprises, own = expected.T[members[:, :, None], members[:, None]], np.eye(slots)
    pulls = (surprises[:, None] * (own[:, :, None] - own[:, None])).reshape(len(members), slots, -1)
    if sums.sampled:
        totals = pulls @ sums.totals[:, :, None]
        samples = np.count_nonzero(sums.deals) * (slots - 1)
        if samples < len(information):
            return np.full(len(information), np.inf)
        spreads = totals @ totals.transpose(0, 2, 1) * samples / (samples - len(information) + 1)
    else:
        spreads = pulls @ sums.covariances() @ pulls.transpose(0, 2, 1)
    response = np.linalg.inv(information + 1 / len(information))
    response -= response[anchored[linked]].mean(axis=0)
    measured = np.sum(response @ _joined(spreads, members, agents)[inside] * response, axis=1)
    independent = np.sum(response @ information * response, axis=1)  # if each win over another were a game
    counts, freedom = (beats + beats.T)[inside].sum(axis=1), sums.freedom(members, agents)[linked]
    # If all samples went alike, that does not prove that the next would: each counts as a single game.
    alike = measured <= 1e-9 * independent
    variances = np.where(alike, independent * counts / np.maximum(freedom + 1, 1), measured)
    if not sums.sampled:  # The fewer its wins or its losses, the less the deals show of their spread.
        rarer = np.minimum(beats[inside].sum(axis=0), beats[inside].sum(axis=1))
        variances += independent * UNSEEN_GAMES * (slots - 1) / (2 * np.maximum(rarer, 1))
    return np.where(freedom < 1, np.inf, stdtrit(np.maximum(freedom, 1), 0.975) * np.sqrt(variances))


def _least_strength(wins: Array, rivals: Array, sides: int) -> float:
    """That at which so many wins without a loss would just be plausible."""
    from scipy.optimize import brentq

    share = wilson(1, wins.sum() / (sides - 1))[0]
    return brentq(lambda strength: wins @ expit(strength - rivals) / wins.sum() - share, -100, 100)


def _joined(squares: Array, members: Array, agents: int) -> Array:
    """The line-ups' matrices over slots, added into one over agents."""
    cells = members[:, :, None] * agents + members[:, None]
    return np.bincount(cells.ravel(), squares.ravel(), agents**2).reshape(agents, agents)
