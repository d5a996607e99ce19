"""One agent's figures in a result."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sorry_env import Replay


class Estimate(NamedTuple):
    """A figure with its 95% confidence interval.

    Attributes:
        value: The figure.
        low: The lower end of the interval. A rating's may be minus infinity.
        high: The upper end. A rating's may be infinity.
    """

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Failure:
    """An entrant's failure. `game` is the game's number, and `replay` leads up to it; None if it never started."""

    kind: str
    message: str
    traceback: str
    game: int | None = None
    replay: Replay | None = None
    # The message without what the traceback repeats. None if an earlier release stored the failure.
    summary: str | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        where = "" if self.game is None else f" in game {self.game:,}"
        summary = self.summary
        if summary is None and self.traceback:
            summary = self.message.partition("\n  at ")[0]
        return f"{self.kind}{where}: {summary or self.message}\n{self.traceback}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("kind", "message", "traceback", "game")}
        return plain | {"replay": self.replay and json.loads(self.replay.to_json())}


@dataclass(frozen=True)
class Standing:
    """One agent's figures in a `Result`. Rates are fractions from 0 to 1.

    Attributes:
        name: What the result calls it. Equal names get " #2", " #3" and so on.
        win_rate: Its wins divided by the seats that it held (a team counts as one seat), so par is the same for all
            agents. Nobody wins a truncated game. After a forfeit, the other sides share the win.
        low: The lower end of the win rate's 95% confidence interval.
        high: The upper end.
        adjusted: The win rate with luck taken out, and its interval; None unless `run` was given `luck`. After few
            games its value may lie outside 0 to 1.
        seats: How many seats it held, over all games.
        by_seat: Its win rate on each side, by the names in `Result.side_names`.
        mean_score: Its mean final score, over the games that were not forfeited.
        seconds_per_decision: Its mean wall time for a choice. Agents choose in batches, and forced moves do not count.
        deterministic: Whether a net played its best action, or sampled; None for an agent without that setting.
        by_turn_order: Its win rate when its side moved first, second, and so on.
        digest: A SHA-256, in hex, of its weights or its code; None if neither can be seen.
        failures: How often it failed, by kind: "crash", "exit", "timeout", "illegal" or "start". It is empty
            with `on_failure="stop"`.
        first_failure: None, or an object with the `kind`, `message` and `traceback`, the `game`'s number, and a
            `replay` that leads up to the failure. The last two are None if the agent never started, and
            a game from a start position has no replay.
        withdrawn: Whether it could not start or failed `max_failures` times, and so forfeited its remaining games.
        played: The name of the agent that really played, if a dict of entrants gave it another `name`; otherwise None.
            For `{"best": "master"}` it is "master", or "expert" under rules that have no `master`.
        counts: Its side's mean count of "bumps", "slides" and so on in a game that was not forfeited; None unless `run`
            was given `counts`.
        choices: How many choices it was asked for, a team's two members together; None unless `run` was given
            `on_failure="random"`.
        random_moves: How many of those failed, and were replaced by a random legal move.
    """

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
    by_turn_order: list[float] = field(default_factory=list)
    digest: str | None = None
    failures: dict[str, int] = field(default_factory=dict)
    first_failure: Failure | None = None
    withdrawn: bool = False
    played: str | None = None
    counts: dict[str, float] | None = None
    choices: int | None = None
    random_moves: int = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"by_turn_order": [], "failures": {}} | state)  # Older pickles lack these.


def columns_of(estimate: Estimate, name: str) -> dict[str, float]:
    """As a DataFrame has it."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
