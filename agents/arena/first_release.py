"""A Result as the first release pickled it. It kept other sums, so its figures are worked out as they were then."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from sorry_env.lowlevel import Array

from .standing import Estimate, Standing
from .stats import ELO, fit, wilson

_PRIOR_WINS = 0.1


class Figures(NamedTuple):
    agents: list[Standing]
    beats: Array


def upgraded(state: dict[str, Any], side_names: list[str]) -> dict[str, Any]:
    """What today's Result needs beside that state."""
    counts = state["_ratings"]
    agents = [_standing(state, agent, side_names) for agent in range(len(state["names"]))]
    return {
        "_figures": Figures(agents, counts.beats * (1 - np.eye(len(agents)))),
        "ratings": state.get("ratings") or _ratings(counts.beats, counts._resampled),
        "time_limit": None, "forfeited": 0, "logs": None, "_isolated": [], "_first_failures": {},
    }  # fmt: skip


def _standing(state: dict[str, Any], agent: int, side_names: list[str]) -> Standing:
    seats = state["_seats"][agent]
    return Standing(
        state["names"][agent],
        *_win_rate(*state["_raw"]._sums[:, agent].tolist()),
        adjusted=_win_rate(*state["_adjusted"]._sums[:, agent].tolist()) if state["referee"] else None,
        seats=int(seats.sum()),
        by_seat=dict(zip(side_names, (state["_wins"][agent] / np.maximum(seats, 1)).tolist(), strict=True)),
        mean_score=float(state["_scores"][agent] / max(seats.sum(), 1)),
        seconds_per_decision=float(state["_seconds"][agent] / max(state["_decisions"][agent], 1)),
        deterministic=state["_details"][agent].get("deterministic"),
    )


def _win_rate(
    blocks: float, wins: float, seats: float, wins_squared: float, product: float, seats_squared: float
) -> Estimate:
    """Student's interval, with each block as one sample."""
    rate = wins / max(seats, 1)
    if blocks < 2:
        return Estimate(rate, 0.0, 1.0)
    variance = (wins_squared - 2 * rate * product + rate**2 * seats_squared) * blocks / (blocks - 1)
    if variance <= 1e-9 * seats:
        return Estimate(rate, *wilson(min(max(rate, 0), 1), seats if rate in (0, 1) else blocks))
    margin = float(stdtrit(blocks - 1, 0.975)) * math.sqrt(variance) / seats
    return Estimate(rate, max(rate - margin, 0.0), min(rate + margin, 1.0))


def _ratings(beats: Array, resampled: Array) -> list[Estimate]:
    """With a bootstrap's intervals."""
    if len(beats) == 1:
        return [Estimate(0.0, 0.0, 0.0)]
    low, high = np.percentile([fit(each, _PRIOR_WINS) for each in resampled], [2.5, 97.5], axis=0)
    return [Estimate(*row) for row in (ELO * np.stack([fit(beats, _PRIOR_WINS), low, high], axis=1)).tolist()]
