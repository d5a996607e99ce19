"""A run's matches: for its curve, for the choice of its best checkpoint, and at its end; and the verdict on them."""

import contextlib
import math
import warnings
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

from sorry_env import Agent, AgentError

from .. import arena
from ..loading import load
from ..nets import agent_from
from ..store.checkpoints import Checkpoint
from ..store.run_folder import Row, RunFolder
from .recipe import Recipe, flat

_CURVE, _CHALLENGE, _FINAL = range(3)  # Each kind of match has deals of its own.
_MARGIN = 0.01  # of win rate. A long match can be sure of a smaller gap, but that is no failure.
_FALSE_ALARMS = 0.001  # at most, as the share of sound runs that seem to have got worse
_FEW_UPDATES = 60
_FAR_OFF = 3  # times the default learning rate, or that fraction of it
_ROUGH_POINTS, _ROUGH_GAMES = 5, 400  # of the curve that is drawn here for a run that has none


def curve_point(recipe: Recipe, checkpoint: Checkpoint, opponent: Agent) -> Row:
    own = _match(recipe, _agent(checkpoint), opponent, recipe.evaluation.games, _CURVE).agents[0]
    return {"win_rate": own.win_rate, "low": own.low, "high": own.high}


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
        players = (agent_from(each, name, recipe.rules) for each, name in ((challenger, "challenger"), (best, "best")))
        duel = _match(recipe, next(players), next(players), recipe.evaluation.challenge_games, _CHALLENGE)
        if duel.agents[0].low > duel.par:
            best = challenger
    return best


def final_match(recipe: Recipe, best: Checkpoint, name: str, opponent: Agent) -> arena.Result:
    return _match(recipe, agent_from(best, name, recipe.rules), opponent, recipe.evaluation.final_games, _FINAL)


def _agent(checkpoint: Checkpoint) -> Agent:
    return agent_from(checkpoint, f"step {checkpoint.notes.get('steps')}", checkpoint.rules)


def _match(recipe: Recipe, agent: Agent, opponent: Agent, games: int, kind: int) -> arena.Result:
    return arena.run([agent, opponent], recipe.rules, games, seed=(3 * recipe.seed + kind) % 2**64)


class _Point(NamedTuple):
    steps: float
    opponent: str
    win_rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.win_rate:.1%} ({self.low:.1%} to {self.high:.1%})"


def warn_if_weak(recipe: Recipe, folder: RunFolder, log: list[Row], result: arena.Result | None) -> None:
    """If a finished run has clearly not learned, say so and name likely causes."""
    par, opponent = 1 / recipe.rules.sides, recipe.evaluation.opponent
    points = [_Point(row["steps"], opponent, row["win_rate"], row["low"], row["high"]) for row in log]
    *earlier, last = [point for point in points if point.win_rate >= 0] or _rough_curve(recipe, folder, log)
    end = last
    if result:  # The final match is the surest figure.
        own = result.agents[0]
        end = _Point(last.steps, opponent, own.win_rate, own.low, own.high)
        last = end if last.opponent == opponent else last
    findings, causes = [], recipe.method.risks(recipe)
    if end.high < par - _MARGIN:
        findings.append(f"It wins {end} against {end.opponent}, clearly below par, which is {par:.0%}.")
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
