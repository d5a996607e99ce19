"""Matches and tournaments between agents, with fair seating and 95% confidence intervals.

Begin with `run`. Games are played in blocks: one line-up of agents in every seating, on shared deals. A side is a
seat, or a team of two; par is the win rate of equally strong agents.
"""

from ..runtime.pool import executor_for
from .games_csv import play_again
from .match import run
from .report import write_report
from .result import Result
from .standing import Estimate, Standing
from .stats import SequentialTest

__all__ = ["Estimate", "Result", "SequentialTest", "Standing", "executor_for", "play_again", "run", "write_report"]
