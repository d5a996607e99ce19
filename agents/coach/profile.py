"""A profile: many games judged choice by choice, to tell where an agent loses."""

from __future__ import annotations

import functools
import math
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sorry_env import IllegalActionError, Rules, SorryError
from sorry_env.internal import AgentLike, answer_count, as_choice, as_int, as_path, as_rules, printable
from sorry_env.lowlevel import NOBODY, Array

from ..arena.entrants import MAX_AGENTS
from ..arena.output.sheet import Sheet, Table
from ..arena.result import Result, finite_or_none
from ..arena.standing import Estimate
from ..decisions import sources
from ..decisions.table import PlayedGames, table_of
from ..frames import frame_of
from ..spec import holds_decisions
from .judges import Coach
from .losses import COLUMNS, SPLITS, STAGES, CostlyChoice, Judged, Losses, Tally, check_judges_quickly, judged

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_GAMES = 10**6
_SHOWN_GROUPS = 12


@dataclass(frozen=True)
class AgentProfile:
    name: str
    seats: int
    total: Losses
    by: dict[str, dict[str, Losses]]
    costliest: list[CostlyChoice]
    counts: dict[str, float] | None


@dataclass(frozen=True)
class Profile:
    """What `profile` found. `print` gives its tables, and so does a notebook. It can be pickled.

    A choice's loss is the mover's chance of winning after the coach's best move, minus its chance after the move that
    was played. It is a fraction of a win: 0.01 is one percentage point.

    Attributes:
        rules: The game.
        method: How it was judged, such as "the value net expert".
        agents: One for each agent, with its `name`, the `seats` that it held (a team counts as one), and its `total`
            losses. `total` has the number of `choices`, the share of `mistakes` among them, and the loss `per_choice`
            and `per_game`, each an `Estimate` with its 95% interval. `by["card"]`, `by["kind"]` and `by["stage"]` have
            the same for each card, kind of move and third of the game. `costliest` lists its worst choices, each with
            its `cost`, its `position` as text, the move that was `played` and the `better` one, and its `game` and
            `step`. `counts` has its mean count of bumps and so on in a game, or is None if a file was judged.
        result: The `Result` of the match; None if a file was judged.
        unfinished: How many of a file's games were left out because nobody played them to the end.
    """

    rules: Rules
    method: str
    agents: list[AgentProfile]
    result: Result | None
    unfinished: int = 0
    _exact: bool = False  # whether the coach knows the true chances

    def to_dict(self) -> dict[str, Any]:
        """The profile in plain values, as `sorry profile --json` prints it.

        Returns:
            The format "sorry-profile", version 1, with None for infinity.
        """
        agents = [
            {"name": agent.name, "seats": agent.seats, "total": _plain(agent.total), "counts": agent.counts}
            | {"by": {split: {name: _plain(each) for name, each in agent.by[split].items()} for split in SPLITS}}
            | {"costliest": [choice._asdict() for choice in agent.costliest]}
            for agent in self.agents
        ]
        head = {"format": "sorry-profile", "version": 1, "rules": self.rules.to_dict(), "method": self.method}
        return head | {"seed": self.result and self.result.seed, "unfinished": self.unfinished, "agents": agents}

    def to_frame(self, by: str | None = None) -> DataFrame:
        """The losses as a pandas DataFrame. It needs the extra "data".

        Args:
            by: "card", "kind" or "stage", for a row for each agent and each of those. By default there is a row for
                each agent, which also has its `seats` and any counts.

        Returns:
            The columns `choices` and `mistakes`, and `per_choice` and `per_game`, each with its `_low` and `_high`.

        Raises:
            SorryError: `by` is none of the three.
        """
        if by is None:
            rows = [
                {"agent": each.name, "seats": each.seats} | each.total.columns() | (each.counts or {})
                for each in self.agents
            ]
            return frame_of(rows, "agent")
        by = SPLITS[as_choice(by, "by", SPLITS)]
        rows = [
            {"agent": agent.name, by: name} | each.columns()
            for agent in self.agents
            for name, each in agent.by[by].items()
        ]
        return frame_of(rows, "agent", by)

    def __str__(self) -> str:
        return self._sheet().as_text()

    def __repr__(self) -> str:
        return f"<Profile of {', '.join(printable(agent.name) for agent in self.agents)} in {self.rules}>"

    def _repr_html_(self) -> str:
        return self._sheet().as_html()

    def _groups(self, split: str) -> list[str]:
        """Those to show: the stages, or the cards or kinds in which the agents lost most."""
        lost = defaultdict[str, float](float)
        for agent in self.agents:
            for name, losses in agent.by[split].items():
                lost[name] += losses.per_game.value
        if split == "stage":
            return [stage for stage in STAGES if stage in lost]
        return sorted(lost, key=lambda name: -lost[name])[:_SHOWN_GROUPS]

    def _sheet(self) -> Sheet:
        agents, names = self.agents, [printable(agent.name) for agent in self.agents]
        totals = [["agent", "lost per game (95%)", "lost per choice (95%)", "mistakes", "choices", "seats held"]]
        for name, agent in zip(names, agents, strict=True):
            own = agent.total
            lost = _points(own.per_game, 2), _points(own.per_choice, 3)
            totals.append([name, *lost, f"{own.mistakes:.1%}", f"{own.choices:,}", f"{agent.seats:,}"])
        tables = [totals, *map(self._split_table, SPLITS)]
        if styles := [agent.counts for agent in agents if agent.counts]:
            means = [[kind, *(f"{style[kind]:.2f}" for style in styles)] for kind in styles[0]]
            tables.append([["mean in a game", *names], *means])
        title = f"{self.rules}, judged by {printable(self.method)}"
        return Sheet(title, [table for table in tables if len(table) > 1], self._remarks(), {}, self._costliest_lines())

    def _split_table(self, split: str) -> Table:
        table = [
            [
                f"lost per game, by {split}{' played' * (split != 'stage')}",
                *(printable(agent.name) for agent in self.agents),
            ]
        ]
        for group in self._groups(split):
            found = (agent.by[split].get(group) for agent in self.agents)
            table.append([printable(group), *(_points(each.per_game, 2) if each else "" for each in found)])
        return table

    def _remarks(self) -> list[str]:
        remarks = ["Losses are in percentage points of the chance of winning. The stages are the thirds of a game."]
        if any(agent.by[split].keys() - self._groups(split) for split in SPLITS for agent in self.agents):
            remarks.append(f"Only the {_SHOWN_GROUPS} costliest cards or kinds are shown. The JSON has them all.")
        if answer_count(self.rules):
            remarks.append("Answers to the dice are not judged.")
        if not self.result:
            remarks.append("Only the file's rows count, so a seat that had no choice in its game is left out.")
        if self.unfinished:
            remarks.append(f"Unfinished games are left out: the file has {self.unfinished:,}.")
        if not self._exact and any(agent.total.choices and not agent.total.mistakes for agent in self.agents):
            remarks.append("A coach finds no fault in an agent that plays as it does. Let a stronger one judge.")
        return remarks

    def _costliest_lines(self) -> list[str]:
        lines = []
        for agent in self.agents:
            lines += [f"\nThe costliest choices of {printable(agent.name)}:"] if agent.costliest else []
            for rank, choice in enumerate(agent.costliest, 1):
                lost = f"It lost {100 * choice.cost:.1f} points by [{choice.played}]"
                lines.append(f"{rank}. {lost}. Better was [{choice.better}].")
                lines.append(f"   sorry hint {shlex.quote(printable(choice.position))}")
        return lines


def _points(estimate: Estimate, digits: int) -> str:
    value, low, high = (f"{100 * each:.{digits}f}" for each in estimate)
    return f"{value} ({low}-{high})" if math.isfinite(estimate.high) else value


def _plain(losses: Losses) -> dict[str, Any]:
    return {name: finite_or_none(value) for name, value in losses.columns().items()}


def profile(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike] | str | os.PathLike[str],
    rules: Rules | None = None,
    games: int = 1000,
    seed: int | None = 0,
    *,
    coach: Coach | AgentLike | None = None,
    costliest: int = 5,
    deterministic: bool = True,
    executor: Executor | None = None,
    on_progress: Callable[[Result], None] | None = None,
) -> Profile:
    """Have a coach judge every choice in many games, and tell how much each agent loses, and where.

    Args:
        agents: Who plays, as `arena.run` takes them; one agent plays against itself. Or the path of a .parquet file
            from `record`, whose games are then judged.
        rules: The game. A file has its own.
        games: How many the agents play, 1,000,000 at most. It is rounded up as in the arena.
        seed: Decides all deals. None asks the system for one.
        coach: Who judges. It is a `Coach`, a value net such as "master", or "perfect". By default "expert".
        costliest: How many of each agent's worst choices to keep, 1,000 at most.
        deterministic: Whether nets play their best action, or sample.
        executor: Where to play, such as one from `arena.executor_for`. The coach judges in this process.
        on_progress: Called with the match's result so far, after each piece of work.

    Returns:
        Each agent's losses, with 95% confidence intervals.

    Raises:
        AgentError: An agent cannot be loaded or fails, or the coach would judge by rollouts.
        SorryError: An argument is not valid, or the file cannot be used.

    Example:
        >>> found = profile(["greedy", "random"], sorry_env.Classic(players=2), games=100)
        >>> found.agents[0].total.per_game.high < found.agents[1].total.per_game.low
        True
    """
    as_int(costliest, "costliest", 0, 1000)
    if isinstance(agents, str | os.PathLike) and holds_decisions(os.fspath(agents)):
        return _of_file(as_path(agents), rules, coach, costliest)
    if rules is None:
        raise SorryError("give the rules that the agents are to play, or the path of a .parquet file")
    ledger = _Ledger(as_rules(rules), coach, costliest)
    match = sources.match_of(agents, rules, as_int(games, "games", 1, MAX_GAMES), seed, deterministic, counts=True)

    def take(played: PlayedGames) -> None:
        ledger.add_games(played.agents[:, : rules.sides].ravel(), played.deals.repeat(rules.sides))
        ledger.add_choices(judged(ledger.coach, table_of(played)))

    result = sources.play(match, take, executor, on_progress)
    profiles = [ledger.profile_of(printable(each.name), each.counts or None) for each in result.agents]
    return Profile(rules, ledger.coach.method, profiles, result, _exact=ledger.coach._exact)


def _of_file(path: Path, rules: Rules | None, coach: Coach | AgentLike | None, costliest: int) -> Profile:
    from ..decisions.parquet import TableReader

    file = TableReader(path, COLUMNS)
    if rules not in (None, file.rules):
        raise SorryError(f"{path} has games of {file.rules}, not of {rules}")
    ledger, steps, unfinished = _Ledger(file.rules, coach, costliest), [], set[int]()
    held = set[tuple[str, int, int, int]]()  # agent, deal, game and side
    for table in file.tables():
        steps.append(np.column_stack([table["game"], table["step"]]))
        ended = (table["winner"] != NOBODY) | (table["game_turns"] >= file.rules.max_turns)
        unfinished.update(table["game"][~ended].tolist())
        table = {name: column[ended] for name, column in table.items()}
        sides = np.take(file.rules.side_of_seat, table["seat"])
        held.update(
            zip(*(each.tolist() for each in (table["agent"], table["deal"], table["game"], sides)), strict=True)
        )
        ledger.add_choices(judged(ledger.coach, table))
    if not held:
        raise SorryError(f"{path} has only unfinished games, but a profile measures the loss over whole games")
    games, deals = {game for _, _, game, _ in held}, {(game, deal) for _, deal, game, _ in held}
    if len(np.unique(np.concatenate(steps), axis=0)) < file.rows or len(deals) > len(games):
        raise SorryError(
            f"{path} has two games with the same number; if you joined files, renumber the games and deals"
        )
    ledger.add_games(np.array([side[0] for side in held], object), np.array([side[1] for side in held]))
    try:
        profiles = [ledger.profile_of(name, None) for name in ledger.tallies]
    except IllegalActionError:
        raise SorryError(f"{path} has a position that does not belong to its row") from None
    return Profile(file.rules, ledger.coach.method, profiles, None, len(unfinished), ledger.coach._exact)


class _Ledger:
    """All agents' tallies, and the deals of the sides that they held."""

    def __init__(self, rules: Rules, coach: Coach | AgentLike | None, costliest: int) -> None:
        self.coach = coach if isinstance(coach, Coach) else Coach(rules, coach)
        if self.coach.rules != rules:
            raise SorryError(f"the coach was made for {self.coach.rules}, but the games are of {rules}")
        check_judges_quickly(self.coach)
        self.tallies = defaultdict[str, Tally](functools.partial(Tally, self.coach, costliest))
        self._held = defaultdict[str, list[Array]](list)

    def add_games(self, agents: Array, deals: Array) -> None:
        for name in set(agents):
            self._held[name].append(deals[agents == name])

    def add_choices(self, found: Judged) -> None:
        agents = found.table["agent"]
        for name in dict.fromkeys(agents):
            self.tallies[name].add(found, np.flatnonzero(agents == name))
            if len(self.tallies) > MAX_AGENTS:
                raise SorryError(f"a profile takes {MAX_AGENTS:,} agents at most")

    def profile_of(self, name: str, counts: dict[str, float] | None) -> AgentProfile:
        tally, held = self.tallies[name], np.concatenate(self._held[name])
        by = {split: tally.by(split, held) for split in SPLITS}
        return AgentProfile(name, len(held), tally.total(held), by, tally.costliest(), counts)
