"""Learning curves: of one run, and of several seeds."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter
from scipy.special import expit, logit, stdtrit

from ..arena.output.report import PLOT_INK, label_of, new_axes, png_of
from ..store.run_folder import Row
from .evaluation import rules_columns
from .recipe import Recipe

_FAINT = "#e0a458"
_MAX_POINTS = 60
_MAX_CURVES = 8  # of several rules, beside their mean
_MIN_GAMES = 400  # for a point. Games begin anew at a checkpoint, and the few that end first are no fair sample.


def over_seeds(rates: Sequence[float], games: int) -> tuple[float, float, float]:
    """The mean win rate, and Student's 95% interval on the logit scale, which stays between 0 and 1.

    Seeds that agree by chance are not surer than their `games` allow.
    """
    mean, edge = float(np.mean(rates)), 0.5 / (games + 1)
    logits, typical = logit(np.clip(rates, edge, 1 - edge)), min(max(mean, edge), 1 - edge)
    spread = max(float(np.std(logits, ddof=1)), (games * typical * (1 - typical)) ** -0.5)
    margin = stdtrit(len(rates) - 1, 0.975) * spread / math.sqrt(len(rates))
    return mean, min(float(expit(logit(typical) - margin)), mean), max(float(expit(logit(typical) + margin)), mean)


def training_rates(log: list[Row]) -> list[tuple[float, float]]:
    """Steps and win rates, each of a stretch of updates. What is left over at the end joins the last."""
    played = [row for row in log if row["wins"] >= 0 < row["games"]]
    left = sum(row["games"] for row in played)
    enough, points, games, wins = max(_MIN_GAMES, left / _MAX_POINTS), [], 0.0, 0.0
    for row in played:
        games, wins, left = games + row["games"], wins + row["wins"], left - row["games"]
        if min(games, left) >= enough or not left:
            points.append((row["steps"], wins / games))
            games = wins = 0
    return points


def learning_curve(log: list[Row], recipe: Recipe) -> bytes:
    axes = new_axes()
    if rates := training_rates(log):
        axes.plot(*zip(*rates, strict=True), ".-", color=_FAINT, markersize=3, label="training games")
    if points := _evaluated(log):
        _band(axes, points, f"checkpoints against {label_of(recipe.evaluation.opponent)} (95%)")
        for index, (column, name) in enumerate(list(rules_columns(recipe).items())[:_MAX_CURVES]):
            own, color = [(row["steps"], row[column]) for row in log if row["win_rate"] >= 0], f"C{index + 2}"
            axes.plot(*zip(*own, strict=True), "--", color=color, linewidth=1, label=name[:60])
            axes.axhline(1 / recipe.all_rules[index].sides, color=color, linestyle=":", linewidth=0.8)
    return _png(axes, recipe)


def seeds_curve(logs: list[list[Row]], recipe: Recipe) -> bytes:
    """Seeds may have their checkpoints at other steps, so each is read off at those of the first."""
    axes, curves = new_axes(), [np.array(points) for log in logs if (points := _evaluated(log))]
    for index, curve in enumerate(curves):
        axes.plot(curve[:, 0], curve[:, 1], color=_FAINT, linewidth=1, label=None if index else "each seed")
    if len(curves) > 1:
        steps = np.unique(curves[0][:, 0].clip(max(curve[0, 0] for curve in curves)))
        rates = np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves]).T
        points = [(at, *over_seeds(own, recipe.evaluation.games)) for at, own in zip(steps, rates, strict=True)]
        _band(axes, points, f"mean of {len(curves)} seeds against {label_of(recipe.evaluation.opponent)} (95%)")
    return _png(axes, recipe)


def _evaluated(log: list[Row]) -> list[tuple[float, ...]]:
    return [(row["steps"], row["win_rate"], row["low"], row["high"]) for row in log if row["win_rate"] >= 0]


def _band(axes: Axes, points: Sequence[Sequence[float]], label: str) -> None:
    steps, rates, low, high = np.array(points).T
    axes.plot(steps, rates, "o-", color=PLOT_INK, label=label, clip_on=False)
    axes.fill_between(steps, low, high, color=PLOT_INK, alpha=0.15, linewidth=0)


def _png(axes: Axes, recipe: Recipe) -> bytes:
    axes.axhline(recipe.par, color="grey", linestyle=":", label="mean par" if recipe.more_rules else "par")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="training steps", ylabel="win rate", xlim=(0, None), title=str(recipe.rules)[:70])
    if recipe.more_rules:
        axes.set(title=f"{len(recipe.all_rules)} variants; the solid lines are their mean")
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, fontsize="small")
    else:
        axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.08))
    return png_of(axes)
