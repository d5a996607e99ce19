"""A run's matches: for its curve, for the choice of its best checkpoint, and at its end; and the verdict on them."""

import contextlib
import dataclasses
import functools
import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import AgentLike, as_agent, for_each, shown

from .. import arena
from ..arena.stats import widening
from ..nets import agent_from
from ..store.checkpoints import Checkpoint
from ..store.run_folder import Row, RunFolder
from .recipe import Recipe, flat

_CURVE, _CHALLENGE, _FINAL = range(3)  # Each kind of match has deals of its own.
_SEEDS_APART = 2**32  # for each of several rules, so that their matches are independent
_MARGIN = 0.01  # of win rate. A long match can be sure of a smaller gap, but that is no failure.
_FALSE_ALARMS = 0.001  # at most, as the share of sound runs that seem to have got worse
_FEW_UPDATES = 60
_FAR_OFF = 3  # times the default learning rate, or that fraction of it
_ROUGH_POINTS, _ROUGH_GAMES = 5, 400  # of the curve that is drawn here for a run that has none


def curve_point(recipe: Recipe, checkpoint: Checkpoint, opponent: AgentLike) -> Row:
    """The figures of the `curve_columns`."""
    load_own = functools.partial(agent_from, checkpoint, f"step {checkpoint.notes.get('steps')}")
    results = _matches(recipe, load_own, opponent, recipe.evaluation.games, _CURVE)
    apart = [figure for result in results for figure in mean_win_rate([result])] if recipe.more_rules else []
    return dict(zip(curve_columns(recipe), [*mean_win_rate(results), *apart], strict=True))


def curve_columns(recipe: Recipe) -> list[str]:
    """With several rules the first three hold the mean, and "win_rate_0", "low_0" and so on follow."""
    endings = [f"_{index}" for index in range(len(recipe.all_rules))] if recipe.more_rules else []
    return [name + ending for ending in ("", *endings) for name in ("win_rate", "low", "high")]


def rules_columns(recipe: Recipe) -> dict[str, str]:
    """With several rules, the column of the win rate under each, and what sets those rules apart from the others."""
    tables = [dataclasses.asdict(rules) for rules in recipe.all_rules] if recipe.more_rules else []
    differing = [name for name in dataclasses.asdict(recipe.rules) if len({str(own[name]) for own in tables}) > 1]
    return {
        f"win_rate_{index}": ", ".join(f"{name}={shown(own[name])}" for name in differing) or f"rules {index}"
        for index, own in enumerate(tables)
    }


def mean_win_rate(results: Sequence[arena.Result]) -> arena.Estimate:
    """The first agent's, over independent matches."""
    rates, lows, highs = np.array([(own.win_rate, own.low, own.high) for own in (each.agents[0] for each in results)]).T
    if len(results) == 1:
        return arena.Estimate(rates.item(), lows.item(), highs.item())
    mean = float(rates.mean())
    below, above = (math.hypot(*margins) / len(results) for margins in (rates - lows, highs - rates))
    return arena.Estimate(mean, mean - below, mean + above)


def choose_best(recipe: Recipe, folder: RunFolder, log: list[Row], last: Checkpoint) -> Checkpoint:
    """The last checkpoint, unless an earlier one beats it so clearly that the interval lies above par."""
    rows = sorted((row for row in log[:-1] if row["win_rate"] >= 0), key=lambda row: -row["win_rate"])
    paths = [path for row in rows if (path := folder.checkpoint_path(int(row["steps"]))).exists()]
    best = last
    for path in paths[: recipe.evaluation.challengers]:
        try:
            challenger = Checkpoint.read(path)
        except AgentError as error:
            warnings.warn(f"a challenger is left out: {error}", stacklevel=1)
            continue
        holder = for_each(recipe.all_rules, functools.partial(agent_from, best, "best"))
        load_own = functools.partial(agent_from, challenger, "challenger")
        duels = _matches(recipe, load_own, holder, recipe.evaluation.challenge_games, _CHALLENGE)
        if mean_win_rate(duels).low > recipe.par:
            best = challenger
    return best


def final_matches(recipe: Recipe, best: Checkpoint, name: str, opponent: AgentLike) -> list[arena.Result]:
    return _matches(recipe, functools.partial(agent_from, best, name), opponent, recipe.evaluation.final_games, _FINAL)


def _matches(
    recipe: Recipe, load_own: Callable[[Rules], Agent], opponent: AgentLike, games: int, kind: int
) -> list[arena.Result]:
    """One under each of the rules."""
    seeds = ((3 * recipe.seed + kind + index * _SEEDS_APART) % 2**64 for index in itertools.count())
    return [
        arena.run([load_own(rules), as_agent(opponent, rules)], rules, games, seed)
        for rules, seed in zip(recipe.all_rules, seeds, strict=False)
    ]


class _Point(NamedTuple):
    steps: float
    opponent: str
    win_rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.win_rate:.1%} ({self.low:.1%} to {self.high:.1%})"


def warn_if_weak(recipe: Recipe, folder: RunFolder, log: list[Row], results: Sequence[arena.Result]) -> None:
    """If a finished run has clearly not learned, say so and name likely causes."""
    par, opponent = recipe.par, recipe.evaluation.opponent
    points = [_Point(row["steps"], opponent, row["win_rate"], row["low"], row["high"]) for row in log]
    *earlier, last = [point for point in points if point.win_rate >= 0] or _rough_curve(recipe, folder, log)
    end = last
    if results:  # The final match is the surest figure.
        end = _Point(last.steps, opponent, *mean_win_rate(results))
        last = end if last.opponent == opponent else last
    findings, causes = [], recipe.method.risks(recipe)
    if end.high < par - _MARGIN:
        findings.append(f"It wins {end} against {end.opponent}, clearly below par, which is {par:.0%}.")
    for result in results if recipe.more_rules and not findings else ():
        if (own := _Point(end.steps, opponent, *mean_win_rate([result]))).high < result.par - _MARGIN:
            findings.append(f"Under {result.rules} it wins {own} against {opponent}, and par is {result.par:.0%}.")
    if findings:
        causes += _causes_of_weakness(recipe, end.opponent, updates=len(log))
    if peak := _clearly_better(earlier, last):
        findings.append(
            f"It has got worse: {folder.checkpoint_path(int(peak.steps))} won {peak} against {peak.opponent}, and it "
            f"now wins {last}. With evaluation.challengers above 0, a run keeps such a checkpoint as its best."
        )
        causes += _unlike_its_training(recipe, peak.opponent)
    if findings:
        likely = "".join(f"\n- {cause}" for cause in dict.fromkeys(causes + _suspect_settings(recipe, not causes)))
        verdict = f"{folder.path} has not learned well. {' '.join(findings)} Likely causes:{likely}"
        warnings.warn(verdict, stacklevel=1)


def _rough_curve(recipe: Recipe, folder: RunFolder, log: list[Row]) -> list[_Point]:
    """Against `greedy`, since the curve may be off because its own opponent is slow."""
    rough = recipe.changed({"evaluation.games": _ROUGH_GAMES})

    def point(path: Path, steps: float) -> _Point:
        row = curve_point(rough, Checkpoint.read(path), "greedy")
        return _Point(steps, "greedy", row["win_rate"], row["low"], row["high"])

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
    doubt = widening(len(earlier), _FALSE_ALARMS) * math.hypot(peak.win_rate - peak.low, last.high - last.win_rate)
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
        "it trained with partners, and is judged in both seats of its side": bool(recipe.partners),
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
