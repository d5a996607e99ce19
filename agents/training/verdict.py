"""Whether a finished run has learned. If it clearly has not, a warning says so and names likely causes."""

import contextlib
import math
import warnings
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

from sorry_env import AgentError

from ..loading import load
from ..store.checkpoints import Checkpoint
from ..store.run_folder import RunFolder
from .evaluation import curve_point
from .recipe import Recipe, flat
from .run import TrainedRun

_MARGIN = 0.01  # of win rate. A long match can be sure of a smaller gap, but that is no failure.
_FALSE_ALARMS = 0.025  # at most, as the share of sound runs that seem to have got worse
_FEW_UPDATES = 50
_ROUGH_POINTS, _ROUGH_GAMES = 5, 400  # of the curve that is drawn here for a run that has none


class _Point(NamedTuple):
    steps: float
    opponent: str
    win_rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.win_rate:.1%} ({self.low:.1%} to {self.high:.1%})"


def warn_if_weak(recipe: Recipe, run: TrainedRun) -> None:
    folder, par, opponent = RunFolder(run.folder), 1 / recipe.rules.sides, recipe.evaluation.opponent
    points = [_Point(row["steps"], opponent, row["win_rate"], row["low"], row["high"]) for row in run.progress]
    *earlier, last = [point for point in points if point.win_rate >= 0] or _rough_curve(recipe, folder)
    end = last
    if run.result:  # The final match is the surest figure.
        own = run.result.agents[0]
        end = _Point(last.steps, opponent, own.win_rate, own.low, own.high)
        last = end if last.opponent == opponent else last
    findings, causes = [], recipe.method.risks(recipe)
    if end.high < par - _MARGIN:
        findings.append(f"It wins {end} against {end.opponent}, clearly below par, which is {par:.0%}.")
        causes += _causes_of_weakness(recipe, end.opponent, updates=len(run.progress))
    if peak := _clearly_better(earlier, last):
        findings.append(
            f"It has got worse: {folder.checkpoint_path(int(peak.steps))} won {peak} against {peak.opponent}, and it "
            f"now wins {last}. With evaluation.challengers above 0, a run keeps such a checkpoint as its best."
        )
        causes += ["it may have overfitted opponents that are unlike that one"] * recipe.method.plays_opponents
    if findings:
        likely = "; ".join([*causes, _of_settings(recipe)])
        verdict = f"{run.folder} has not learned well. {' '.join(findings)} Likely causes: {likely}."
        warnings.warn(verdict, stacklevel=1)


def _rough_curve(recipe: Recipe, folder: RunFolder) -> list[_Point]:
    """Against `greedy`, since the curve may be off because its own opponent is slow."""
    rough, greedy = recipe.changed({"evaluation.games": _ROUGH_GAMES}), load("greedy", recipe.rules)

    def point(path: Path) -> _Point:
        checkpoint = Checkpoint.read(path)
        return _Point(checkpoint.notes["steps"], "greedy", **curve_point(rough, checkpoint, greedy))

    paths, earlier = folder.checkpoints()[:-1], []
    for path in paths[:: len(paths) // _ROUGH_POINTS + 1]:
        with contextlib.suppress(AgentError):  # The run does not need it, so it may be damaged.
            earlier.append(point(path))
    return [*earlier, point(folder.best)]


def _clearly_better(earlier: list[_Point], last: _Point) -> _Point | None:
    """The best of many looks better than it is, so the more there are, the larger the gap must be."""
    if not earlier:
        return None
    peak = max(earlier, key=lambda point: point.low)
    wider = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(earlier)) / NormalDist().inv_cdf(0.975)
    doubt = wider * math.hypot(peak.win_rate - peak.low, last.high - last.win_rate)
    return peak if peak.win_rate - last.win_rate > doubt + _MARGIN else None


def _causes_of_weakness(recipe: Recipe, opponent: str, updates: int) -> list[str]:
    usual, plays = Recipe().steps, recipe.method.plays_opponents
    suspects = {
        f"{recipe.steps:,} steps may be too few, where the default is {usual:,}": recipe.steps < usual,
        f"its steps made only {updates} updates, and smaller ones would learn sooner": updates < _FEW_UPDATES,
        f"{opponent} may be too strong for this recipe": opponent not in ("greedy", "random"),
        f"it never trained against {opponent}": plays and opponent not in recipe.opponents,
        "it trained from start_positions, and is judged on whole games": plays and bool(recipe.start_positions),
    }
    return [cause for cause, applies in suspects.items() if applies]


def _of_settings(recipe: Recipe) -> str:
    """Those of the algorithm's own that are not at their defaults."""
    defaults, headings = flat(Recipe().to_dict()), ["net", *(kind.heading() for kind in recipe.method.sections)]
    changed = [
        f"{name} = {value} (default {defaults[name]})"
        for name, value in flat(recipe.to_dict()).items()
        if name.partition(".")[0] in headings and value != defaults[name]
    ]
    return f"one of the settings {', '.join(changed)}" if changed else "the learning rate may not suit this game"
