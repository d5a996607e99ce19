"""The chance of winning that each choice in a table lost, and the means of such losses with their intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from sorry_env import AgentError, Game
from sorry_env.internal import answer_count
from sorry_env.lowlevel import Array

from ..arena.standing import Estimate, columns_of
from ..decisions.table import Table
from ..solver import SMALLEST_LOSS
from .judges import Coach
from .review import SMALLEST_ERROR

STAGES = ("early", "middle", "late")  # the thirds of a game, by its turns
SPLITS = ("card", "kind", "stage")
COLUMNS = (
    "game", "step", "seat", "agent", "position", "observation", "action_mask", "action", "kind", "card", "turn",
    "game_turns", "winner", "deal",
)  # fmt: skip
_NO_CARD = "no card"


@dataclass(frozen=True)
class Losses:
    """What some choices lost, in fractions of a win."""

    choices: int
    mistakes: float  # the share of the choices that lost anything to speak of
    per_choice: Estimate
    per_game: Estimate

    def columns(self) -> dict[str, Any]:
        estimates = columns_of(self.per_choice, "per_choice") | columns_of(self.per_game, "per_game")
        return {"choices": self.choices, "mistakes": self.mistakes} | estimates


class CostlyChoice(NamedTuple):
    cost: float
    position: str
    played: str
    better: str
    game: int
    step: int


class _Worst(NamedTuple):
    """A costly choice whose moves are not yet in words."""

    cost: float
    position: str
    actions: tuple[int, int]  # the one that was played, and the better one
    game: int
    step: int


class Judged(NamedTuple):
    """A row for each choice."""

    table: Table
    losses: Array
    best: Array  # the coach's action


def judged(coach: Coach, table: Table) -> Judged:
    """Answers to the dice are no moves, and are left out."""
    if answer_count(coach.rules):
        moves = table["action"] < coach.rules.layout.action_count - answer_count(coach.rules)
        table = {name: column[moves] for name, column in table.items()}
        # The coach's net is of the game in which chance answers, and cannot read these observations.
        values = np.full(table["action_mask"].shape, np.nan)
        for row, position in enumerate(table["position"]):
            for hint in coach.hint(Game.from_text(position)):
                values[row, hint.action] = hint.chance
    else:
        values = coach.player.action_values(table["observation"], table["action_mask"])
    rows, best = np.arange(len(values)), np.nanargmax(values, axis=1)
    return Judged(table, (values[rows, best] - values[rows, table["action"]]).astype(float), best)


def check_judges_quickly(coach: Coach) -> None:
    if coach.by_rollouts:
        raise AgentError(
            f"a profile needs a value net or perfect for its coach, since {coach.method} are too slow and too noisy; "
            'train one for these rules with algorithm = "td"'
        )


class Tally:
    """One agent's losses, as sums for each deal. Games on one deal are alike, so a deal is one sample."""

    def __init__(self, coach: Coach, costliest: int) -> None:
        self._smallest = SMALLEST_LOSS if coach._exact else SMALLEST_ERROR
        self._kept, self._costliest = costliest, list[_Worst]()
        # By split and group; None for all choices. Each entry has rows of a deal, its choices, mistakes and loss.
        self._sums: dict[tuple[str, str] | None, list[Array]] = {}

    def add(self, found: Judged, rows: Array) -> None:
        table, losses = found.table, found.losses
        thirds = np.clip(3 * (table["turn"][rows] - 1) // np.maximum(table["game_turns"][rows], 1), 0, 2)
        cards = [card or _NO_CARD for card in table["card"][rows]]
        groups = {
            "card": np.array(cards, str),
            "kind": table["kind"][rows].astype(str),
            "stage": np.take(STAGES, thirds),
        }
        figures = np.stack(
            [table["deal"][rows], np.ones(len(rows)), losses[rows] > self._smallest, losses[rows]], axis=1
        )
        self._sums.setdefault(None, []).append(_by_deal(figures))
        for split, names in groups.items():
            for name in np.unique(names).tolist():
                self._sums.setdefault((split, name), []).append(_by_deal(figures[names == name]))
        for row in rows[np.argsort(-losses[rows], kind="stable")[: self._kept]].tolist():
            if losses[row] > self._smallest:
                actions = table["action"][row], found.best[row]
                place = int(table["game"][row]), int(table["step"][row])
                self._costliest.append(_Worst(float(losses[row]), table["position"][row], actions, *place))
        self._costliest = sorted(self._costliest, key=lambda choice: -choice.cost)[: self._kept]

    def total(self, held: Array) -> Losses:
        """`held` has the deal of each side that the agent held."""
        return _losses(self._sums.get(None, []), held)

    def by(self, split: str, held: Array) -> dict[str, Losses]:
        """Stages in their order, and otherwise the costliest first."""
        groups = {key[1]: _losses(sums, held) for key, sums in self._sums.items() if key and key[0] == split}
        order = STAGES if split == "stage" else sorted(groups, key=lambda name: (-groups[name].per_game.value, name))
        return {name: groups[name] for name in order if name in groups}

    def costliest(self) -> list[CostlyChoice]:
        told = []
        for cost, position, actions, game, step in self._costliest:
            played, better = map(Game.from_text(position).describe, actions)
            told.append(CostlyChoice(cost, position, played, better, game, step))
        return told


def _by_deal(figures: Array) -> Array:
    deals, places = np.unique(figures[:, 0], return_inverse=True)
    return np.column_stack([deals, *(np.bincount(places, column, len(deals)) for column in figures.T[1:])])


def _losses(sums: list[Array], held: Array) -> Losses:
    deals, games = np.unique(held, return_counts=True)
    figures = np.concatenate([np.empty((0, 4)), *sums])
    places = np.searchsorted(deals, figures[:, 0])
    choices, mistakes, lost = (np.bincount(places, column, len(deals)) for column in figures.T[1:])
    share = float(mistakes.sum() / max(choices.sum(), 1))
    return Losses(int(choices.sum()), share, _ratio(lost[choices > 0], choices[choices > 0]), _ratio(lost, games))


def _ratio(lost: Array, counts: Array) -> Estimate:
    """All that was lost, divided by all counts. Each deal is a sample, and a single one gives no upper end."""
    samples, total = len(lost), max(counts.sum(), 1)
    mean = float(lost.sum() / total)
    if samples < 2:
        return Estimate(mean, 0.0, np.inf)
    error = np.sqrt(((lost - mean * counts) ** 2).sum() * samples / (samples - 1)) / total
    margin = float(stdtrit(samples - 1, 0.975) * error)
    return Estimate(mean, max(mean - margin, 0.0), mean + margin)
