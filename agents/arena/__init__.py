"""Head-to-head play with fair seating and honest intervals. docs/arena.md explains the method."""

from ..workers import executor_for
from .again import play_again
from .match import run
from .report import write_report
from .result import Estimate, Result, Standing
from .stats import SequentialTest

__all__ = ["Estimate", "Result", "SequentialTest", "Standing", "executor_for", "play_again", "run", "write_report"]
