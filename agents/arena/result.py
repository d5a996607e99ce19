"""What a match or a tournament found, and the tables in which a terminal or a notebook shows it."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sorry_env.internal import counted, printable
from sorry_env.lowlevel import Array

from ..frames import frame_of
from ..spec import parse
from . import first_release, stats
from .entrants import Entrant
from .outcomes import FORFEITS, WITHDRAWN, Outcomes, replay_of
from .output.sheet import Sheet, Table, label, percent
from .plan import Plan, Seating
from .standing import Estimate, Failure, Standing, columns_of
from .stats import SequentialTest, Sums, by_agent, win_rates

if TYPE_CHECKING:
    from pandas import DataFrame

_PLACES = ("1st", "2nd", "3rd", "4th")
_GUESSABLE_SEED = 2**40


class Result:
    """What `run` found. `print` gives its tables, and so does a notebook. It can be pickled.

    Only `run` makes one. It grows while the games are played, so `on_progress` gets the same object each time.

    Attributes:
        rules: The game.
        seed: The match's seed. Pass it to `run` to play the same games again.
        names: The agents' names, in the order in which they were given.
        par: The win rate of equally strong agents, which is 1 over the number of sides.
        games: How many games are counted.
        planned_games: How many there are if the match is not stopped early.
        blocks: How many blocks are counted. A block is one line-up of agents in every seating, on shared deals.
        truncated: How many games reached `max_turns` without a winner.
        forfeited: How many games were forfeited.
        referee: The name of the value net that measured luck; None if luck was not measured.
        anchor: The name of the agent whose rating is fixed at 0; None if the mean rating is 0 instead.
        test: The `SequentialTest`, with its `verdict`; None without `sprt`.
        time_limit: The seconds allowed for a choice; None if there was no limit.
        training_steps: For each agent, the number of steps that its checkpoint was trained for; None where that is not
            known.
        logs: The folder with isolated agents' output and first failures; None if there were neither.
    """

    _figures: first_release.Figures | None = None  # only in a result that the first release pickled
    # An older pickle lacks these.
    anchor: str | None = None
    _played: Sequence[str | None] = ()
    _counts: Array | None = None
    _choices: Array | None = None  # by agent, as in Outcomes

    def __init__(
        self, plan: Plan, entrants: list[Entrant], referee: str | None = None, test: SequentialTest | None = None,
        time_limit: float | None = None, max_failures: int | None = None, anchor: str | None = None,
    ) -> None:  # fmt: skip
        self.rules, self.seed, self.referee, self.test = plan.rules, plan.seed, referee, test
        self.names, self.par = [entrant.name for entrant in entrants], 1 / plan.rules.sides
        self.planned_games, self.time_limit = plan.blocks * plan.block_games, time_limit
        self.games = self.blocks = self.truncated = self.forfeited = 0
        self.training_steps = [entrant.details.get("steps") for entrant in entrants]
        self.logs: Path | None = None
        self._plan, self._details, self._turns = plan, [entrant.details for entrant in entrants], 0
        self._isolated, self._max_failures = [entrant.blind for entrant in entrants], max_failures
        (lineups, slots), agents, sides = plan.members.shape, len(entrants), plan.rules.sides
        self._held = np.eye(slots)[plan.arrangements]  # by arrangement, side and slot
        self._raw, self._adjusted = Sums(lineups, slots, plan.sampled), Sums(lineups, slots, plan.sampled)
        self._beats = Sums(lineups, slots**2, plan.sampled)
        self._wins = np.zeros((agents, plan.rules.players, sides))  # by agent, beginner and side
        self._scores, self._forfeited_seats, self._decisions, self._seconds = np.zeros((4, agents))
        self.anchor, self._played = anchor, [entrant.played for entrant in entrants]
        self._counts = np.zeros((agents, len(counted(plan.rules)))) if plan.counts else None
        self._choices = np.zeros((agents, len(FORFEITS)), np.int64) if plan.random_moves else None
        self._first_failures = {agent: each.failure for agent, each in enumerate(entrants) if each.failure}
        self._failures = defaultdict(Counter, {agent: Counter(["start"]) for agent in self._first_failures})
        self._withdrawn = set(self._first_failures)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_ratings" in state and "_figures" not in state:
            vars(self).update(first_release.upgraded(state, self.side_names))

    def _add(self, blocks: range, seating: Seating, outcomes: Outcomes) -> int:
        """Count the next blocks, as far as a sequential test wants them. Returns how many games were counted."""
        plan, held, agents = self._plan, self._held, len(self.names)
        shape = len(blocks), self.rules.players, -1  # by block, deal, and the deal's games and sides
        shares, seat_slots = outcomes.shares(), held.reshape(-1, held.shape[2])
        wins = shares.reshape(shape) @ seat_slots
        adjusted = wins - outcomes.luck.reshape(shape) @ seat_slots if self.referee else wins
        count = len(blocks)
        if self.test:
            # Against the share of decided games, so that truncation favours nobody.
            excess = (adjusted[:, :, 0].sum(axis=1) - self.par * wins.sum(axis=(1, 2))) / plan.block_games
            count = self.test.add(excess)
        lineups, games = plan.lineups_of(blocks[:count]), count * plan.block_games
        self._raw.add(lineups, wins[:count])
        if self.referee:
            self._adjusted.add(lineups, adjusted[:count])
        shares, owners, forfeits = shares[:games], seating.owners[:games], outcomes.forfeits[:games]
        forfeited: Array = np.asarray(forfeits.any(axis=1))
        # After a forfeit nothing is known of the other sides but that they beat those who forfeited.
        beaten = (forfeits > 0) | ~forfeited[:, None]
        winners, losers = (each.reshape(-1, len(held), 1, held.shape[1]) @ held for each in (shares, beaten))
        beats = winners[:, :, 0].transpose(0, 2, 1) @ losers[:, :, 0]
        self._beats.add(lineups, beats.reshape(count, self.rules.players, -1))
        np.add.at(self._wins, (owners, seating.firsts[:games, None], np.arange(self.rules.sides)), shares)
        self._scores += by_agent(owners, outcomes.scores[:games], agents)
        if self._counts is not None and outcomes.counts is not None:
            np.add.at(self._counts, owners, outcomes.counts[:games])
        if self._choices is not None and outcomes.choices is not None:
            np.add.at(self._choices, owners, outcomes.choices[:games])
        self._decisions += outcomes.decisions
        self._seconds += outcomes.seconds
        self._turns += int(outcomes.turns[:games] @ ~forfeited)
        self.truncated += int(np.count_nonzero((outcomes.winners[:games] < 0) & ~forfeited))
        if forfeited.any():
            self.forfeited += int(forfeited.sum())
            self._forfeited_seats += by_agent(owners, forfeited[:, None], agents)
        if forfeited.any() or outcomes.incidents:
            self._add_failures(seating, outcomes, games)
        self.games += games
        self.blocks += count
        self.__dict__.pop("ratings", None)
        return games

    def _add_failures(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        for agent, kind in outcomes.part(slice(0, games)).failures(seating).tolist():
            self._failures[agent][FORFEITS[kind]] += 1
            if self._max_failures and self._failures[agent].total() >= self._max_failures:
                self._withdrawn.add(agent)
        for each in outcomes.incidents:
            if each.row < games and each.agent not in self._first_failures:
                replay = None
                if not seating.position(each.row, self.rules):  # A replay begins with the deal.
                    replay = replay_of(self.rules, seating, outcomes, each.row, each.actions, self._names_by_seat)
                game = int(seating.numbers[each.row])
                failure = Failure(each.kind, each.message, each.traceback, game, replay, each.summary)
                self._first_failures[each.agent] = failure

    @property
    def agents(self) -> list[Standing]:
        """Each agent's figures, in the order in which the agents were given."""
        if self._figures:
            return list(self._figures.agents)
        members, agents, in_deal = self._plan.members, len(self.names), self._held.sum(axis=(0, 1))
        raw = win_rates(self._raw, members, in_deal, agents)
        adjusted = win_rates(self._adjusted, members, in_deal, agents, whole=False) if self.referee else None
        seats = by_agent(members, self._raw.deals[:, None] * in_deal, agents)
        return [
            self._standing(agent, int(seats[agent]), raw[agent], adjusted[agent] if adjusted else None)
            for agent in range(agents)
        ]

    @property
    def mean_turns(self) -> float:
        """The mean number of turns in a game, over those that were not forfeited."""
        return self._turns / max(self.games - self.forfeited, 1)

    @functools.cached_property
    def ratings(self) -> list[Estimate]:
        """Each agent's rating on the Elo scale, in the order of `agents`.

        The `anchor` has the rating 0. Without an anchor, the mean rating is 0. That mean leaves out withdrawn agents
        and those that won or lost every game, unless fewer than two agents would remain. An end of an interval is
        infinite if the games do not bound the rating in that direction.
        """
        members, anchor = self._plan.members, None if self.anchor is None else self.names.index(self.anchor)
        found = stats.ratings(self._beats, members, len(self.names), self.rules.sides, self._withdrawn, anchor)
        return [Estimate(*row) for row in found.tolist()]

    @property
    def head_to_head(self) -> Array:
        """Each agent's share of the wins against each other agent, in shape (agents, agents).

        Entry [a, b] is a's share of the wins, over the games in which both played and one of them won. Wins are counted
        per seat, so 0.5 means equal strength. An entry is NaN on the diagonal, and where there is no such game.
        """
        members, agents = self._plan.members, len(self.names)
        beats = self._figures.beats if self._figures else stats.beats_of(self._beats, members, agents)
        return np.divide(beats, beats + beats.T, out=np.full_like(beats, np.nan), where=beats + beats.T > 0)

    def to_dict(self) -> dict[str, Any]:
        """The result in plain values, as `sorry arena --json` prints it.

        Returns:
            The format "sorry-arena", version 1, with None for infinity and NaN.
        """
        test = self.test and dataclasses.asdict(self.test) | {
            "verdict": self.test.verdict,
            "log_ratio": self.test.log_ratio,
        }
        plain = ("seed", "games", "planned_games", "blocks", "par", "mean_turns", "truncated", "forfeited", "referee")
        return {
            "format": "sorry-arena",
            "version": 1,
            "package_version": version("sorry-env"),
            "rules": self.rules.to_dict(),
            **{name: getattr(self, name) for name in (*plain, "time_limit", "anchor")},
            "gauntlet": self._plan.gauntlet,
            "start_positions": len(self._plan.start_positions) or None,
            "sampled_lineups": len(self._plan.members) if self._plan.sampled else None,
            "agents": [_as_dict(*pair) for pair in zip(self.agents, self.ratings, strict=True)],
            "head_to_head": [list(map(finite_or_none, row)) for row in self.head_to_head.tolist()],
            "sprt": test,
        }

    def to_frame(self) -> DataFrame:
        """The main figures as a pandas DataFrame. It needs the extra "data".

        Returns:
            A row for each agent, with `win_rate`, `low` and `high`; `adjusted` and `rating`, each with its `_low` and
            `_high`; `seats`, `mean_score` and `seconds_per_decision`; and any counts. `adjusted` needs `luck`.
            `on_failure="random"` adds `choices` and `random_moves`.
        """
        rows = [
            {"agent": each.name, "win_rate": each.win_rate, "low": each.low, "high": each.high}
            | (columns_of(each.adjusted, "adjusted") if each.adjusted else {})
            | columns_of(rating, "rating")
            | {name: getattr(each, name) for name in ("seats", "mean_score", "seconds_per_decision")}
            | ({} if each.choices is None else {"choices": each.choices, "random_moves": each.random_moves})
            | (each.counts or {})
            for each, rating in zip(self.agents, self.ratings, strict=True)
        ]
        return frame_of(rows, "agent")

    @property
    def side_names(self) -> list[str]:
        """The colours of each side, such as "red", or "red+yellow" for a team."""
        seats = list(zip(self.rules.seat_names, self.rules.side_of_seat, strict=True))
        return ["+".join(name for name, own in seats if own == side) for side in range(self.rules.sides)]

    def __str__(self) -> str:
        return self._sheet().as_text()

    def __repr__(self) -> str:
        return f"<Result of {self.games:,} games of {self.rules} between {len(self.names)} agents>"

    def _repr_html_(self) -> str:
        return self._sheet().as_html()

    def _sheet(self) -> Sheet:
        title = f"{self.rules}: {self.games:,} games, par {self.par:.1%}"
        return sheet_of(self, title, _main_tables(self), _advice(self))

    @property
    def _labels(self) -> list[str]:
        return [label(*pair) for pair in itertools.zip_longest(self.names, self._played)]

    @functools.cached_property
    def _names_by_seat(self) -> list[list[str]]:
        """By agent, what a replay calls it in each seat. There, a team's members go by their own names."""
        pairs = itertools.zip_longest(self.names, self._played)
        seated = [parse(name).members or parse(played or name).members or (name, name) for name, played in pairs]
        return [[str(own[seat // self.rules.sides]) for seat in range(self.rules.players)] for own in seated]

    def _standing(self, agent: int, seats: int, raw: Estimate, adjusted: Estimate | None) -> Standing:
        sides, wins = self.rules.sides, self._wins[agent]
        each = max(seats / sides, 1)  # Every side, and every place in the order, is held equally often.
        places = (np.arange(sides) - np.array(self.rules.side_of_seat)[:, None]) % sides
        finished, counts = max(seats - self._forfeited_seats[agent], 1), None
        if self._counts is not None:
            counts = dict(zip(counted(self.rules), (self._counts[agent] / finished).tolist(), strict=True))
        choices = [] if self._choices is None else self._choices[agent].tolist()
        replaced = Counter({kind: count for kind, count in zip(FORFEITS, choices, strict=False) if kind})
        return Standing(
            self.names[agent],
            *raw,
            adjusted=adjusted,
            seats=seats,
            by_seat=dict(zip(self.side_names, (wins.sum(axis=0) / each).tolist(), strict=True)),
            mean_score=float(self._scores[agent] / finished),
            seconds_per_decision=float(self._seconds[agent] / max(self._decisions[agent], 1)),
            deterministic=self._details[agent].get("deterministic"),
            by_turn_order=(np.bincount(places.ravel(), wins.ravel()) / each).tolist(),
            digest=self._details[agent].get("fingerprint"),
            failures=dict(self._failures.get(agent, Counter()) + replaced),
            first_failure=self._first_failures.get(agent),
            withdrawn=agent in self._withdrawn,
            played=self._played[agent] if self._played else None,
            counts=counts,
            choices=sum(choices) if choices else None,
            random_moves=replaced.total(),
        )


def finite_or_none(number: float) -> float | None:
    """JSON has neither infinity nor NaN."""
    return number if math.isfinite(number) else None


def _as_dict(standing: Standing, rating: Estimate) -> dict[str, Any]:
    return vars(standing) | {
        "adjusted": standing.adjusted and standing.adjusted._asdict(),
        "first_failure": standing.first_failure and standing.first_failure.to_dict(),
        "rating": {name: finite_or_none(value) for name, value in rating._asdict().items()},
    }


# As tables


def _rating(value: float, low: float, high: float) -> str:
    if math.isinf(low) or math.isinf(high):
        limit = f"{low:+z.0f} or more" if low > -math.inf else f"{high:+z.0f} or less" if high < math.inf else "unknown"
        return f"{value:+z.0f} ({limit})"
    return f"{value:+z.0f} ({low:+z.0f} to {high:+z.0f})"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def sheet_of(result: Result, title: str, tables: list[Table], advice: Sequence[str] = ()) -> Sheet:
    """These tables, and what follows in any kind of match."""
    filled = [table for table in tables + _further_tables(result) if len(table) > 1]
    failures = {agent: (result.names[agent], failure) for agent, failure in sorted(result._first_failures.items())}
    return Sheet(title, filled, _remarks(result, advice), failures)


def _rows(result: Result) -> list[tuple[str, Standing, Estimate]]:
    """A large field is ranked."""
    rows = [
        (printable(label(agent.name, agent.played)) + " (sampling)" * (agent.deterministic is False), agent, rating)
        for agent, rating in zip(result.agents, result.ratings, strict=True)
    ]
    return sorted(rows, key=lambda row: -row[2].value) if len(rows) > 10 else rows


def _main_tables(result: Result) -> list[Table]:
    sides = result.side_names
    verdict = [["agent", "win rate (95%)", *["luck taken out"] * bool(result.referee), "rating (95%)"]]
    by_seat = [["agent", *(f"as {side}" for side in sides), "score", "per choice"]]
    by_order = [["agent", *(f"moving {place}" for place in _PLACES[: len(sides)])]]
    for name, agent, rating in _rows(result):
        adjusted = [percent(*agent.adjusted)] if agent.adjusted else []
        rated = "0 (anchor)" if agent.name == result.anchor else _rating(*rating)
        verdict.append([name, percent(agent.win_rate, agent.low, agent.high), *adjusted, rated])
        rates = [f"{rate:.1%}" for rate in agent.by_seat.values()]
        by_seat.append([name, *rates, f"{agent.mean_score:.2f}", _duration(agent.seconds_per_decision)])
        if agent.by_turn_order:
            by_order.append([name, *(f"{rate:.1%}" for rate in agent.by_turn_order)])
    return [verdict, by_seat, by_order]


def _further_tables(result: Result) -> list[Table]:
    """Of counts and of failures."""
    kinds, has_counts = FORFEITS[1:WITHDRAWN], result._counts is not None
    counts = [["mean in a game", *(counted(result.rules) if has_counts else ())]]
    failures = [["failures", *kinds, *["random moves"] * result._plan.random_moves, "withdrawn"]]
    for name, agent, _ in _rows(result):
        if agent.counts:
            counts.append([name, *(f"{mean:.2f}" for mean in agent.counts.values())])
        if agent.failures:
            times = [f"{agent.failures.get(kind, 0):,}" for kind in kinds]
            if agent.choices is not None:
                share = agent.random_moves / max(agent.choices, 1)
                times.append(f"{agent.random_moves:,} ({share:.1%} of its choices)")
            failures.append([name, *times, "yes" if agent.withdrawn else "no"])
    return [counts, failures]


def _advice(result: Result) -> list[str]:
    """On reading the win rates beside the ratings."""
    plan, lines = result._plan, []
    if result.forfeited:
        lines.append("Wins shared after a forfeit inflate the other agents' win rates; the ratings correct for that.")
    if plan.gauntlet and len(result.names) > result.rules.sides:
        lines.append(f"{printable(result.names[0])} played in every game, which affects the others' win rates.")
    if result.blocks % len(plan.members) and not plan.sampled:
        lines.append("The line-ups have not played equally often: compare the ratings, not the win rates.")
    return lines


def _remarks(result: Result, advice: Sequence[str]) -> list[str]:
    plan = result._plan
    sample = f" of {len(plan.members):,} sampled line-ups" if plan.sampled else ""
    lines = [
        f"Win rates are per seat held, over {result.blocks:,} blocks{sample} with seed {result.seed}.",
        f"A game took {result.mean_turns:.0f} turns on average, and {result.truncated:,} were truncated.",
    ]
    if result.referee:
        lines.append(f"Luck was measured by the value net {printable(result.referee)}.")
    if count := len(plan.start_positions):
        lines.append(f"Games began from a list of start positions ({count:,}), each played from every side.")
    if result.forfeited:
        lines.append(f"{result.forfeited:,} games were forfeited; in each, the other sides share the win.")
    if result._choices is not None and (moves := int(result._choices[:, 1:].sum())):
        lines.append(f"{moves:,} failed choices were replaced by random legal moves, and the win rates include them.")
    lines += advice
    if any(result._isolated) and result.seed < _GUESSABLE_SEED:
        lines.append(
            "An entrant could guess so small a seed, and work out the cards. "
            "For a contest, leave out --seed, or pass seed=None."
        )
    if result.logs:
        lines.append(printable(f"The entrants' output, and a replay of each first failure, are in {result.logs}"))
    if test := result.test:
        one, other = map(printable, result.names)
        verdicts = {
            "better": f"{one} is better than {other}",
            "not better": f"{one} is not {100 * test.margin:g} points above par against {other}",
            "undecided": "undecided; allow more games",
        }
        lines.append(f"Sequential test: {verdicts[test.verdict]}. The intervals do not allow for stopping early.")
    return lines
