"""Statistics over blocks. They keep sums only, so memory does not grow with the number of games."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from sorry_env import SorryError
from sorry_env.lowlevel import Array

ELO = 400 / math.log(10)
RESAMPLES = 400
_Z = 1.959964


class Rates:
    """Wins per seat held, for several agents, with 95% intervals that treat each block as one sample."""

    def __init__(self, agents: int) -> None:
        self._sums = np.zeros((6, agents))

    def add(self, wins: Array, seats: Array) -> None:
        """Both have a row for each block and a column for each agent."""
        self._sums += np.stack([seats > 0, wins, seats, wins**2, wins * seats, seats**2]).sum(axis=1)

    def estimate(self, agent: int) -> tuple[float, float, float]:
        """The rate, and its interval's ends."""
        blocks, wins, seats, wins_squared, product, seats_squared = self._sums[:, agent].tolist()
        rate = wins / max(seats, 1)
        if blocks < 2:
            return rate, 0.0, 1.0
        spread = (wins_squared - 2 * rate * product + rate**2 * seats_squared) * blocks / (blocks - 1)
        if spread <= 1e-9 * seats:  # All blocks went alike, which does not prove that the next would.
            return rate, *wilson(min(max(rate, 0), 1), seats if rate in (0, 1) else blocks)
        margin = float(stdtrit(blocks - 1, 0.975)) * math.sqrt(spread) / seats
        return rate, max(rate - margin, 0.0), min(rate + margin, 1.0)


def wilson(rate: float, samples: float) -> tuple[float, float]:
    middle = rate + _Z**2 / (2 * samples)
    margin = _Z * math.sqrt(rate * (1 - rate) / samples + _Z**2 / (4 * samples**2))
    scale = 1 + _Z**2 / samples
    return max((middle - margin) / scale, 0.0), min((middle + margin) / scale, 1.0)


def mean_interval(values: list[float]) -> tuple[float, float, float]:
    """Student's 95% interval for the mean of a few independent figures."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, -math.inf, math.inf
    margin = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1)) / math.sqrt(len(values))
    return mean, mean - margin, mean + margin


class Ratings:
    """Strengths on the Elo scale. A game's winner counts as beating each other side, which under Luce's model of
    choice gives each pair the odds of a two-player game. Intervals resample blocks by Poisson weights.
    """

    def __init__(self, agents: int) -> None:
        self.beats = np.zeros((agents, agents))
        self._resampled = np.zeros((RESAMPLES, agents, agents))

    def add(self, beats: Array, seed: list[int]) -> None:
        """`beats[block, a, b]` counts a's wins over b."""
        self.beats += beats.sum(axis=0)
        weights = np.random.default_rng(seed).poisson(size=(len(beats), RESAMPLES))
        self._resampled += np.tensordot(weights.T.astype(float), beats, axes=1)

    def estimate(self) -> Array:
        """A row for each agent: its rating, and its interval's ends. The mean rating is 0."""
        low, high = np.percentile([_fit(beats) for beats in self._resampled], [2.5, 97.5], axis=0)
        return np.stack([_fit(self.beats), low, high], axis=1)


def _fit(beats: Array) -> Array:
    import choix  # It loads much of scipy, and most matches never ask for ratings.

    # A tenth of a win each way keeps an agent that never won at a finite rating.
    softened = (beats + 0.1) * (1 - np.eye(len(beats)))
    return ELO * choix.ilsr_pairwise_dense(softened, max_iter=10_000, tol=1e-5) if len(beats) > 1 else np.zeros(1)


@dataclass
class SequentialTest:
    """Wald's test of "the first agent wins at par" against "it wins `margin` more", with the variance estimated.

    It wrongly says "better" at par with probability `alpha`, and wrongly "not better" at the margin with `beta`.
    """

    margin: float = 0.02
    alpha: float = 0.05
    beta: float = 0.05

    FEWEST_BLOCKS = 30  # Before that the variance is too uncertain.

    def __post_init__(self) -> None:
        if not all(0 < value < 0.5 for value in (self.margin, self.alpha, self.beta)):
            raise SorryError("the sequential test's margin, alpha and beta must lie between 0 and 0.5")
        self._sums = np.zeros(3)
        self.log_ratio = 0.0
        self.verdict = "undecided"

    def add(self, excess: Array) -> int:
        """Take blocks' win rates above par, in order, until they decide. Returns how many were taken."""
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
