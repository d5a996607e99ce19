"""Cross-play: how well each two agents do as partners."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sorry_env import AgentError, Rules, SorryError
from sorry_env.internal import AgentLike, as_int, as_rules, has_memory, members_of, printable
from sorry_env.lowlevel import Array

from ..frames import frame_of
from ..players.team import Team, check_has_partners
from ..spec import parse, team_name
from .entrants import admit, named
from .match import MAX_GAMES, run, time_limit_for
from .output.sheet import Sheet, label, percent
from .result import Result, sheet_of
from .standing import Estimate

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PARTNERS = 44  # whose 990 pairs a match can take
_REFUSED = {
    "start_positions": "a position says which partner begins, so a pair's two orders would differ",
    "sprt": "that compares two sides",
    "lineups": "every pair plays",
    "gauntlet": "the fixed side is in every game already",
    "anchor": "it shows no ratings",
}


class CrossPlay:
    """What `cross_play` found. `print` gives its table, and `write_report` a page with a heat map. It can be pickled.

    Only `cross_play` makes one.

    Attributes:
        names: The agents' names, in the order in which they were given.
        win_rates: Shape (agents, agents). Entry [a, b] is the win rate of a and b as partners, with luck taken out if
            `luck` was given. The matrix is symmetric, because the partners take turns to move first. On the diagonal,
            each agent plays with a copy of itself.
        low: The lower ends of the 95% confidence intervals, in the same shape.
        high: The upper ends.
        result: The `Result` of the whole match, which has the fixed side first, and then a team for each pair.
    """

    def __init__(self, names: list[str], labels: list[str], result: Result) -> None:
        self.names, self._labels, self.result = names, labels, result
        pairs = [each.adjusted or Estimate(each.win_rate, each.low, each.high) for each in result.agents[1:]]
        figures, (rows, columns) = np.empty((3, len(names), len(names))), np.triu_indices(len(names))
        figures[:, rows, columns] = figures[:, columns, rows] = np.transpose(pairs)
        self.win_rates: Array = figures[0]
        self.low: Array = figures[1]
        self.high: Array = figures[2]

    def to_dict(self) -> dict[str, Any]:
        """The result in plain values, as `sorry arena --cross-play --json` prints it.

        Returns:
            What `Result.to_dict` gives, and under "cross_play" the "names", "win_rates", "low" and "high".
        """
        figures = {name: getattr(self, name).tolist() for name in ("win_rates", "low", "high")}
        return self.result.to_dict() | {"cross_play": {"names": self.names, **figures}}

    def to_frame(self) -> DataFrame:
        """The table as a pandas DataFrame. It needs the extra "data".

        Returns:
            A row for each `agent` and `partner`, with `win_rate`, `low` and `high`. `frame["win_rate"].unstack()` is
            the square table.
        """
        rows = [
            {
                "agent": agent,
                "partner": partner,
                "win_rate": self.win_rates[a, b],
                "low": self.low[a, b],
                "high": self.high[a, b],
            }
            for (a, agent), (b, partner) in itertools.product(enumerate(self.names), repeat=2)
        ]
        return frame_of(rows, "agent", "partner")

    def __str__(self) -> str:
        return self._sheet().as_text()

    def __repr__(self) -> str:
        return f"<CrossPlay of {len(self.names)} agents in {self.result.games:,} games of {self.result.rules}>"

    def _repr_html_(self) -> str:
        return self._sheet().as_html()

    def _sheet(self) -> Sheet:
        result, figures = self.result, np.stack([self.win_rates, self.low, self.high], axis=2).tolist()
        table = [["win rate (95%)" + ", luck taken out" * bool(result.referee), *map(printable, self.names)]]
        for name, row in zip(self._labels, figures, strict=True):
            table.append([printable(name), *(percent(*cell) for cell in row)])
        against, each = printable(result._labels[0]), result.games // (len(result.names) - 1)
        title = f"{result.rules}: partners against {against}, {each:,} games for each pair, par {result.par:.1%}"
        return sheet_of(result, title, [table])


def cross_play(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike], rules: Rules, against: AgentLike = "expert",
    games: int = 10_000, seed: int | None = 0, **options: Any,
) -> CrossPlay:  # fmt: skip
    """Play every pair of agents as partners against one fixed side. Each agent also partners a copy of itself.

    Args:
        agents: Up to 44, as `run` takes them. In a pair, the one that is listed first plays red or blue.
        rules: A game with partners: `Classic(teams=True)` with four players.
        against: The other side. It is anything that `sorry_agents.load` takes, such as a `Team`.
        games: The number of games for each pair. It is rounded up to whole blocks.
        seed: Decides all deals.
        **options: Options of `run`, such as `executor`, `journal`, `csv` and `luck`. `anchor` is not allowed, nor are
            the options that make another kind of match.

    Returns:
        Each pair's win rate, with 95% confidence intervals.

    Raises:
        AgentError: The rules have no partners, there are too many agents, or one cannot be loaded or fails.
        SorryError: As in `run`.

    Example:
        >>> found = cross_play(["greedy", "random"], sorry_env.Classic(teams=True), against="greedy", games=400)
        >>> bool(found.win_rates[0, 0] > found.win_rates[0, 1] > found.win_rates[1, 1])
        True
    """
    check_has_partners(as_rules(rules), "cross-play")
    for name, reason in _REFUSED.items():
        if options.pop(name, None):
            raise SorryError(f"cross-play takes no {name}: {reason}")
    given = [agent for _, agent in named(agents)]
    if len(given) > MAX_PARTNERS:
        raise AgentError(f"cross-play takes {MAX_PARTNERS} agents at most, not {len(given):,}")
    time_limit, forfeit = time_limit_for(options.get("time_limit"), options.get("on_failure", "stop"))
    placing: Any = {"deterministic": options.get("deterministic", True), "time_limit": time_limit, "forfeit": forfeit}
    entrants, (fixed,) = admit(agents, rules, **placing), admit({"": against}, rules, **placing)
    for entrant in entrants:
        if parse(entrant.played or entrant.name).members or members_of(entrant.agent):
            raise AgentError(f"cross-play makes the teams, so give it single agents, not {printable(entrant.name)}")
    # One that remembers nothing is loaded once for all its teams.
    members: list[Any] = [
        own if entrant.isolated or has_memory(entrant.agent) else entrant.agent
        for entrant, own in zip(entrants, given, strict=True)
    ]
    names = [entrant.name for entrant in entrants]
    pairs = list(itertools.combinations_with_replacement(range(len(names)), 2))
    teams = {team_name(names[a], names[b]): Team(members[a], members[b]) for a, b in pairs}
    if len(teams) < len(pairs):
        raise AgentError("two pairs would have the same name; give the agents names without a plus, in a dict")
    side = {"the fixed side" if fixed.name in teams else fixed.name: against if fixed.isolated else fixed.agent}
    in_all = as_int(games, "games", 1, MAX_GAMES // len(pairs)) * len(pairs)
    result = run(side | teams, rules, in_all, seed, gauntlet=True, **options)  # type: ignore[arg-type]
    return CrossPlay(names, [label(entrant.name, entrant.played) for entrant in entrants], result)
