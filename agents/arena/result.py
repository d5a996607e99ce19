"""What a match or a tournament found."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sorry_env.lowlevel import Array

from .plan import Plan, Seating
from .play import Outcomes
from .stats import Rates, Ratings, SequentialTest


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Standing:
    """One agent's figures. `win_rate` is per seat held, so par is the same for all; `adjusted` has luck taken out."""

    name: str
    win_rate: float
    low: float
    high: float
    adjusted: Estimate | None
    seats: int
    by_seat: dict[str, float]
    mean_score: float
    seconds_per_decision: float
    deterministic: bool | None


class Result:
    """It grows while the games are played."""

    def __init__(
        self, plan: Plan, names: list[str], details: list[dict[str, Any]], referee: str | None,
        test: SequentialTest | None,
    ) -> None:  # fmt: skip
        self.rules, self.seed, self.names, self.referee, self.test = plan.rules, plan.seed, names, referee, test
        self.par = 1 / plan.rules.sides
        self.planned_games = plan.blocks * plan.block_games
        self.games = self.blocks = self.truncated = 0
        self.training_steps = [detail.get("steps") for detail in details]
        self._plan, self._details, self._turns = plan, details, 0
        agents = len(names)
        self._raw, self._adjusted, self._ratings = Rates(agents), Rates(agents), Ratings(agents)
        self._seats, self._wins = np.zeros((2, agents, plan.rules.sides))
        self._scores, self._decisions, self._seconds = np.zeros((3, agents))

    def _add(self, seating: Seating, outcomes: Outcomes) -> int:
        """Count the next blocks, as far as a sequential test wants them. Returns how many games were counted."""
        agents, size = len(self.names), self._plan.block_games
        sides = np.arange(self.rules.sides)
        held = np.eye(agents)[seating.owners].reshape(-1, size, len(sides), agents)
        won = (outcomes.winners[:, None] == sides).reshape(held.shape[:3]).astype(float)
        seats, wins = held.sum(axis=(1, 2)), np.einsum("bgs,bgsa->ba", won, held)
        adjusted = wins - np.einsum("bgs,bgsa->ba", outcomes.luck.reshape(won.shape), held)
        blocks = len(held)
        if self.test:
            # Against the share of decided games, so that truncation favours nobody.
            blocks = self.test.add(adjusted[:, 0] / seats[:, 0] - self.par * won.sum(axis=2).mean(axis=1))
        held, won, games = held[:blocks], won[:blocks], blocks * size
        self._raw.add(wins[:blocks], seats[:blocks])
        self._adjusted.add(adjusted[:blocks], seats[:blocks])
        winners = np.einsum("bgs,bgsa->bga", won, held)
        self._ratings.add(np.einsum("bga,bgo->bao", winners, held.sum(axis=2)), [self.seed, self.blocks])
        self._seats += held.sum(axis=(0, 1)).T
        self._wins += np.einsum("bgs,bgsa->as", won, held)
        self._scores += np.einsum("bgs,bgsa->a", outcomes.scores[:games].reshape(won.shape), held)
        self._decisions += outcomes.decisions
        self._seconds += outcomes.seconds
        self._turns += int(outcomes.turns[:games].sum())
        self.truncated += int((outcomes.winners[:games] < 0).sum())
        self.games += games
        self.blocks += blocks
        self.__dict__.pop("ratings", None)
        return games

    @property
    def agents(self) -> list[Standing]:
        """In the order in which they were given."""
        return [self._standing(agent) for agent in range(len(self.names))]

    @property
    def mean_turns(self) -> float:
        return self._turns / max(self.games, 1)

    @functools.cached_property
    def ratings(self) -> list[Estimate]:
        """On the Elo scale, with mean 0."""
        return [Estimate(*row) for row in self._ratings.estimate().tolist()]

    @property
    def head_to_head(self) -> Array:
        """[a, b]: of the games that both played and one of them won, a's share, seat for seat. NaN if none."""
        beats = self._ratings.beats
        met = (beats + beats.T > 0) & ~np.eye(len(beats), dtype=bool)
        return np.divide(beats, beats + beats.T, out=np.full_like(beats, np.nan), where=met)

    def to_dict(self) -> dict[str, Any]:
        """What `sorry arena --json` prints."""
        agents = [
            dataclasses.asdict(standing)
            | {"adjusted": standing.adjusted and standing.adjusted._asdict(), "rating": rating._asdict()}
            for standing, rating in zip(self.agents, self.ratings, strict=True)
        ]
        test = self.test and dataclasses.asdict(self.test) | {
            "verdict": self.test.verdict,
            "log_ratio": self.test.log_ratio,
        }
        return {
            "format": "sorry-arena",
            "version": 1,
            "rules": self.rules.to_dict(),
            **{
                name: getattr(self, name)
                for name in ("seed", "games", "blocks", "par", "mean_turns", "truncated", "referee")
            },
            "agents": agents,
            "head_to_head": [
                [None if np.isnan(share) else share for share in row] for row in self.head_to_head.tolist()
            ],
            "sprt": test,
        }

    @property
    def side_names(self) -> list[str]:
        seats = list(zip(self.rules.seat_names, self.rules.side_of_seat, strict=True))
        return ["+".join(name for name, own in seats if own == side) for side in range(self.rules.sides)]

    def _standing(self, agent: int) -> Standing:
        seats = self._seats[agent]
        by_seat = (self._wins[agent] / np.maximum(seats, 1)).tolist()
        return Standing(
            self.names[agent],
            *self._raw.estimate(agent),
            adjusted=Estimate(*self._adjusted.estimate(agent)) if self.referee else None,
            seats=int(seats.sum()),
            by_seat=dict(zip(self.side_names, by_seat, strict=True)),
            mean_score=float(self._scores[agent] / max(seats.sum(), 1)),
            seconds_per_decision=float(self._seconds[agent] / max(self._decisions[agent], 1)),
            deterministic=self._details[agent].get("deterministic"),
        )
