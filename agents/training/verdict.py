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
from ..store.run_folder import Row, RunFolder
from .evaluation import curve_point
from .recipe import Recipe, flat
from .run import TrainedRun

_MARGIN = 0.01  # of win rate. A long match can be sure of a smaller gap, but that is no failure.
_FALSE_ALARMS = 0.001  # at most, as the share of sound runs that seem to have got worse
_FEW_UPDATES = 60
_FAR_OFF = 3  # times the default learning rate, or that fraction of it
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
    *earlier, last = [point for point in points if point.win_rate >= 0] or _rough_curve(recipe, folder, run.progress)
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
        causes += _unlike_its_training(recipe, peak.opponent)
    if findings:
        likely = "".join(f"\n- {cause}" for cause in dict.fromkeys(causes + _suspect_settings(recipe, not causes)))
        verdict = f"{run.folder} has not learned well. {' '.join(findings)} Likely causes:{likely}"
        warnings.warn(verdict, stacklevel=1)


def _rough_curve(recipe: Recipe, folder: RunFolder, log: list[Row]) -> list[_Point]:
    """Against `greedy`, since the curve may be off because its own opponent is slow."""
    rough, greedy = recipe.changed({"evaluation.games": _ROUGH_GAMES}), load("greedy", recipe.rules)

    def point(path: Path, steps: float) -> _Point:
        return _Point(steps, "greedy", **curve_point(rough, Checkpoint.read(path), greedy))

    kept, earlier = [row["steps"] for row in log[:-1] if folder.checkpoint_path(int(row["steps"])).exists()], []
    for steps in kept[:: len(kept) // _ROUGH_POINTS + 1]:
        with contextlib.suppress(AgentError):  # The run does not need it, so it may be damaged.
            earlier.append(point(folder.checkpoint_path(int(steps)), steps))
    return [*earlier, point(folder.best, recipe.steps)]


def _clearly_better(earlier: list[_Point], last: _Point) -> _Point | None:
    """The best of many looks better than it is, so the more there are, the larger the gap must be."""
    if not earlier:
        return None
    peak = max(earlier, key=lambda point: point.low)
    wider = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(earlier)) / NormalDist().inv_cdf(0.975)
    doubt = wider * math.hypot(peak.win_rate - peak.low, last.high - last.win_rate)
    return peak if peak.win_rate - last.win_rate > doubt + _MARGIN else None


def _causes_of_weakness(recipe: Recipe, opponent: str, updates: int) -> list[str]:
    usual = Recipe().steps
    suspects = {
        f"{recipe.steps:,} steps may be too few; the default is {usual:,}": recipe.steps < usual,
        f"it made fewer than {_FEW_UPDATES} updates; smaller ones would learn sooner": updates < _FEW_UPDATES,
        f"{opponent} may be too strong for this recipe": opponent not in ("greedy", "random"),
    }
    return [cause for cause, applies in suspects.items() if applies] + _unlike_its_training(recipe, opponent)


def _unlike_its_training(recipe: Recipe, opponent: str) -> list[str]:
    suspects = {
        f"it never trained against {opponent}": opponent not in recipe.opponents,
        "it trained from start_positions, and is judged on whole games": bool(recipe.start_positions),
    }
    return [cause for cause, applies in suspects.items() if applies and recipe.method.plays_opponents]


def _suspect_settings(recipe: Recipe, nothing_else: bool) -> list[str]:
    """A learning rate that is far from its default. If there is nothing else to suspect, every changed setting."""
    defaults, headings = flat(Recipe().to_dict()), ["net", *(kind.heading() for kind in recipe.method.sections)]
    own = {name: value for name, value in flat(recipe.to_dict()).items() if name.partition(".")[0] in headings}
    changed = [name for name in own if own[name] != defaults[name]]
    rates = (name for name in changed if name.endswith(".learning_rate"))
    names = [name for name in rates if not 1 / _FAR_OFF < own[name] / defaults[name] < _FAR_OFF]
    if nothing_else and not names:
        if not changed:
            return ["the learning rate may be too high for this run"]
        names = changed
    return [f"{name} is {own[name]}, and its default is {defaults[name]}" for name in names]
