"""Matches and tournaments between agents, with fair seating and 95% confidence intervals.

Begin with `run`. Games are played in blocks: one line-up of agents in every seating, on shared deals. A side is a
seat, or a team of two; par is the win rate of equally strong agents.
"""

from ..runtime.pool import executor_for
from .cross_playing import CrossPlay, cross_play
from .match import run
from .output.games_csv import play_again
from .output.report import write_report
from .result import Result
from .standing import Estimate, Standing
from .stats import SequentialTest

__all__ = [
    "CrossPlay",
    "Estimate",
    "Result",
    "SequentialTest",
    "Standing",
    "cross_play",
    "executor_for",
    "play_again",
    "run",
    "write_report",
]
