"""Win rates, ratings and the sequential test. They keep sums only, so memory does not grow with the games."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, stdtrit

from sorry_env import SorryError
from sorry_env.lowlevel import Array

from .standing import Estimate

_UNSEEN_GAMES = 2  # independent ones, whose variance is added to what was measured
_Z = 1.959964
ELO = 400 / math.log(10)
_PRIOR_WINS = 0.1  # They keep an agent that never won at a finite rating.


class Sums:
    """For each line-up, the sums over its deals of some figures, and what is needed for the spread of those sums.

    If all line-ups play, only the deals are chance, and the spread is measured within each line-up. If line-ups are
    sampled, so are an agent's opponents, and each line-up is one sample.
    """

    def __init__(self, lineups: int, figures: int, sampled: bool) -> None:
        self.sampled, self.deals, self.totals = sampled, np.zeros(lineups), np.zeros((lineups, figures))
        self._products = np.zeros((0 if sampled else lineups, figures, figures))

    def add(self, lineups: Array, figures: Array) -> None:
        """`figures` is by block, deal and figure, and `lineups` has each block's."""
        if len(self.deals) == 1:
            lineups, figures = lineups[:1], figures.reshape(1, -1, figures.shape[2])
        np.add.at(self.deals, lineups, figures.shape[1])
        np.add.at(self.totals, lineups, figures.sum(axis=1))
        if not self.sampled:
            np.add.at(self._products, lineups, figures.transpose(0, 2, 1) @ figures)

    def covariances(self) -> Array:
        """Of each line-up's totals, where all line-ups play."""
        deals, totals = self.deals[:, None, None], self.totals
        centred = self._products - totals[:, :, None] * totals[:, None] / np.maximum(deals, 1)
        return centred * deals / np.maximum(deals - 1, 1)

    def freedom(self, members: Array, agents: int) -> Array:
        """By agent, the degrees of freedom of its spread."""
        each = self.deals > 0 if self.sampled else np.maximum(self.deals - 1, 0)
        return by_agent(members, each[:, None], agents) - self.sampled


class Rates:
    """Only pickles of the first release name this class and the next. `first_release` reads what they hold."""


class Ratings:
    pass


def by_agent(members: Array, values: Array, agents: int) -> Array:
    """The sum of each agent's values, which are by line-up and slot."""
    return np.bincount(members.ravel(), np.broadcast_to(values, members.shape).ravel(), agents)


# Win rates


def win_rates(wins: Sums, members: Array, seats_in_deal: Array, agents: int, whole: bool = True) -> list[Estimate]:
    """By agent, its wins per seat held and their 95% interval. The figures in `wins` are the slots' wins.

    Wins with luck taken out are not `whole`: every deal shows their spread, so none is added for unseen games.
    """
    held = wins.deals[:, None] * seats_in_deal
    seats, freedom = by_agent(members, held, agents), wins.freedom(members, agents)
    rates = by_agent(members, wins.totals, agents) / np.maximum(seats, 1)
    if wins.sampled:
        squares = by_agent(members, (wins.totals - rates[members] * held) ** 2, agents)
        variances = squares * (freedom + 1) / np.maximum(freedom, 1)
    else:
        variances = by_agent(members, np.einsum("lss->ls", wins.covariances()), agents)
    columns = np.stack([rates, seats, variances, freedom], axis=1).tolist()
    return [Estimate(row[0], *_interval(row[0], row[1], row[2], row[3], _UNSEEN_GAMES * whole)) for row in columns]


def _interval(rate: float, seats: float, variance: float, freedom: float, unseen: int) -> tuple[float, float]:
    """Agresti and Coull's, for as many independent games as would give the wins this variance."""
    if freedom < 1:
        return 0.0, 1.0
    if variance <= 1e-9 * seats:  # All samples went alike, which does not prove that the next would.
        return wilson(min(max(rate, 0), 1), seats if rate in (0, 1) else freedom + 1)
    quantile = float(stdtrit(freedom, 0.975))
    if not 0 < rate < 1:  # as only a rate with luck taken out can be
        middle, margin = min(max(rate, 0), 1), quantile * math.sqrt(variance) / seats
    else:
        one_game = rate * (1 - rate)
        # Close agents differ in few deals, and those few may be fewer than usual.
        games = one_game * seats**2 / (variance + unseen * one_game) + quantile**2
        middle = rate + (0.5 - rate) * quantile**2 / games
        margin = quantile * math.sqrt(middle * (1 - middle) / games)
    return max(middle - margin, 0.0), min(middle + margin, 1.0)


def wilson(rate: float, samples: float) -> tuple[float, float]:
    middle = rate + _Z**2 / (2 * samples)
    margin = _Z * math.sqrt(rate * (1 - rate) / samples + _Z**2 / (4 * samples**2))
    scale = 1 + _Z**2 / samples
    return max((middle - margin) / scale, 0.0), min((middle + margin) / scale, 1.0)


def widening(comparisons: int, risk: float) -> float:
    """The factor by which Bonferroni's correction widens 95% margins. `risk` is the overall one-sided error rate."""
    return NormalDist().inv_cdf(1 - risk / comparisons) / NormalDist().inv_cdf(0.975)


# Ratings


def beats_of(sums: Sums, members: Array, agents: int) -> Array:
    """[a, b] counts a's wins over b. The figures in `sums` are the same for each pair of slots."""
    return _joined(sums.totals.reshape(*members.shape, -1), members, agents) * (1 - np.eye(agents))


def ratings(
    sums: Sums, members: Array, agents: int, sides: int, withdrawn: Collection[int] = (), anchor: int | None = None
) -> Array:
    """A row for each agent: its Elo rating, and its 95% interval's ends, which are infinite where the games set none.

    A game's winner counts as beating each other side, which under Luce's model of choice gives each pair the odds of a
    two-player game. Those counts are not independent, so the intervals come from the spread that was measured, carried
    through the fit (the sandwich estimator). With an `anchor`, they are those of the differences from its rating.
    """
    if agents == 1:
        return np.zeros((1, 3))
    beats = beats_of(sums, members, agents)
    strengths, linked = fit(beats, _PRIOR_WINS / (agents - 1)), _linked(beats)
    all_meet = not sums.sampled and len(members) == math.comb(agents, members.shape[1])
    values = fit(beats, _PRIOR_WINS) if all_meet and agents > 2 else strengths
    # The mean is of those that have a finite rating by their own play, or it would be as arbitrary as the others'.
    anchored = linked & ~np.isin(np.arange(agents), list(withdrawn))
    anchored = anchored if anchored.sum() > 1 else linked if linked.sum() > 1 else np.ones(agents, np.bool_)
    if anchor is not None and linked[anchor] and linked.sum() > 1:
        anchored = np.arange(agents) == anchor
    strengths, values = strengths - strengths[anchored].mean(), values - values[anchored].mean()
    low, high = np.full(agents, -np.inf), np.full(agents, np.inf)
    if linked.sum() > 1:
        margins = _margins(sums, members, beats, strengths, linked, anchored)
        low[linked], high[linked] = strengths[linked] - margins, strengths[linked] + margins
    for agent in np.flatnonzero(~linked) if linked.sum() > 1 else range(agents * (agents == 2)):
        others, scale = (linked, 1.0) if agents > 2 else (np.arange(2) != agent, 0.5)
        opponents = strengths[others] * (agents > 2)
        if (wins := beats[agent, others]).any():
            low[agent] = scale * _least_strength(wins, opponents, sides)
        elif (losses := beats[others, agent]).any():
            high[agent] = -scale * _least_strength(losses, -opponents, sides)
    found = ELO * np.stack([values, np.minimum(low, values), np.maximum(high, values)], axis=1)
    if anchor is not None:
        if anchored.sum() > 1:  # It won or lost every game, so all the doubt about it passes to the others.
            found -= found[anchor, [0, 2, 1]]
        found[anchor] = 0
    return found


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
        variances += independent * _UNSEEN_GAMES * (slots - 1) / (2 * np.maximum(rarer, 1))
    return np.where(freedom < 1, np.inf, stdtrit(np.maximum(freedom, 1), 0.975) * np.sqrt(variances))


def _least_strength(wins: Array, opponents: Array, sides: int) -> float:
    """That at which so many wins without a loss would just be plausible."""
    from scipy.optimize import brentq

    share = wilson(1, wins.sum() / (sides - 1))[0]
    return brentq(lambda strength: wins @ expit(strength - opponents) / wins.sum() - share, -100, 100)


def _joined(squares: Array, members: Array, agents: int) -> Array:
    """The line-ups' matrices over slots, added into one over agents."""
    cells = members[:, :, None] * agents + members[:, None]
    return np.bincount(cells.ravel(), squares.ravel(), agents**2).reshape(agents, agents)


# Stopping early


@dataclass
class SequentialTest:
    """Wald's test of "the first agent wins at par" against "it wins `margin` more", with the variance estimated.

    Give it to `run` as `sprt=`. The match works on a copy, which is `Result.test`. Unlike a fixed-size match, this
    test may be looked at after every block without raising its error rates.

    Args:
        margin: The smallest win rate above par that the test must detect. The default, 0.02, is two percentage points.
        alpha: The chance that it says "better" of an agent that is at par.
        beta: The chance that it says "not better" of an agent that is `margin` above par.

    Attributes:
        verdict: "undecided", "better" or "not better".
        log_ratio: The log-likelihood ratio so far; above 0 the evidence favours "better".
        FEWEST_BLOCKS: The test gives no verdict before this many blocks, because the variance is still too uncertain.

    Raises:
        SorryError: An argument is not a number strictly between 0 and 0.5.
    """

    margin: float = 0.02
    alpha: float = 0.05
    beta: float = 0.05

    FEWEST_BLOCKS = 30

    def __post_init__(self) -> None:
        if not all(
            isinstance(value, numbers.Real) and 0 < float(value) < 0.5 for value in (self.margin, self.alpha, self.beta)
        ):
            raise SorryError("the sequential test's margin, alpha and beta must lie between 0 and 0.5")
        self._sums = np.zeros(3)
        self.log_ratio = 0.0
        self.verdict = "undecided"

    def add(self, excess: ArrayLike) -> int:
        """Add samples until there is a verdict. `run` calls this; call it yourself to test results of your own.

        Args:
            excess: Shape (blocks,). For each independent block of games, the first agent's win rate minus par.

        Returns:
            How many of the samples were used. It is 0 if the test had a verdict already.

        Raises:
            SorryError: `excess` is not a list of finite numbers.
        """
        excess = np.asarray(excess)
        if excess.ndim != 1 or excess.dtype.kind not in "fiu" or not np.isfinite(excess).all():
            raise SorryError("excess must be a list of finite numbers, one for each block")
        if self.verdict != "undecided" or not len(excess):
            return 0
        sums = self._sums + np.cumsum(np.stack([np.ones_like(excess), excess, excess**2], axis=1), axis=0)
        count, total, squares = sums.T
        variance = np.maximum((squares - total**2 / count) / np.maximum(count - 1, 1), 1e-9)
        # While blocks have hardly differed, allow that the next one may.
        log_ratio = self.margin * (total - count * self.margin / 2) / (variance + 0.25**2 / count)
        better = log_ratio >= math.log((1 - self.beta) / self.alpha)
        decided = (better | (log_ratio <= math.log(self.beta / (1 - self.alpha)))) & (count >= self.FEWEST_BLOCKS)
        last = int(decided.argmax()) if decided.any() else len(excess) - 1
        self._sums, self.log_ratio = sums[last], float(log_ratio[last])
        if decided.any():
            self.verdict = "better" if better[last] else "not better"
        return last + 1
