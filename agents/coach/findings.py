"""What a review finds: a game's course in chances of winning, each side's luck and errors, and the mistakes."""

import dataclasses
import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

from sorry_env import Replay
from sorry_env.internal import labels, spec_of
from sorry_env.internal import story as story

WORST = 5  # how many mistakes are shown


class Point(NamedTuple):
    """Each side's chance after the replay's event number `event`, counted from 0."""

    event: int
    turn: int
    chances: tuple[float, ...]


@dataclass(frozen=True)
class Mistake:
    event: int
    turn: int
    seat: int
    played: str
    better: str
    cost: float  # in the mover's chance of winning


@dataclass
class Account:
    """One side's game: par + luck - errors - misses + gifts = result. Gifts are others' errors and misses."""

    name: str
    color: str
    result: float = 0.0
    luck: float = 0.0
    errors: float = 0.0
    misses: float = 0.0
    gifts: float = 0.0
    choices: int = 0
    mistakes: int = 0


@dataclass(frozen=True)
class Review:
    """What `review` found. Chances, and changes in them, are fractions from 0 to 1.

    Attributes:
        replay: The game.
        method: How it was judged, such as "the value net expert".
        points: The game's course. Each has the number of an `event` of the replay (from 0), its `turn` (from 1), and
            each side's `chances` of winning after it.
        accounts: One for each side, with its `name` and `color`, and the terms of par + `luck` - `errors` - `misses` +
            `gifts` = `result`. Misses are wrong answers in Times Table, and gifts are what the others' errors and
            misses gave it. The result is 1 or 0, or the last chance if nobody has won. `mistakes` and `choices` count
            its moves.
        mistakes: Worst first, each with its `event`, `turn` and `seat`, the move that was `played` and the `better`
            one in words, and its `cost` in the mover's chance of winning. Costs up to 0.002 are left out.
    """

    replay: Replay
    method: str
    points: list[Point]
    accounts: list[Account]
    mistakes: list[Mistake]
    _starts: tuple[float, ...] = ()  # each side's chance, if the game began at a set position and so not at par

    @property
    def par(self) -> float:
        """Each side's chance before the deal, which is 1 over the number of sides."""
        return 1 / len(self.accounts)

    @property
    def verdict(self) -> str:
        """How the game ended, in words, with the points if it was played for them."""
        game = self.replay.game()
        names = labels(game.rules, self.replay.names)
        ending = story.outcome_words(game, names) if game.over else "The game is unfinished"
        ending = ending if game.truncated else f"{ending} after {game.turns:,} turn{'s' * (game.turns != 1)}"
        if not (game.over and getattr(game.rules, "scoring", None) == "points"):
            return ending
        points = dict(zip(game.rules.side_of_seat, game.scores, strict=True))
        return (
            f"{ending}. Points: {', '.join(f'{each.name} {points[side]}' for side, each in enumerate(self.accounts))}"
        )

    def table(self) -> list[list[str]]:
        """The accounts as text, in percentage points of winning chance.

        Returns:
            A row of headings, and then a row for each side.
        """
        asked = any(account.misses for account in self.accounts)
        rows = [
            ["player", "start", "luck", "own errors", *["missed facts"] * asked, "others' errors", "end", "mistakes"]
        ]
        for each, start in zip(self.accounts, self._starts or itertools.repeat(self.par), strict=False):
            changes = [each.luck, -each.errors, *[-each.misses] * asked, each.gifts]
            points = [f"{round(100 * change):+}" if round(100 * change) else "0" for change in changes]
            rows.append(
                [each.name, f"{start:.0%}", *points, f"{each.result:.0%}", f"{each.mistakes} in {each.choices}"]
            )
        return rows

    def words(self, mistake: Mistake) -> str:
        """Tell of a mistake.

        Args:
            mistake: One of `mistakes`.

        Returns:
            Two sentences, with the turn, the player, the cost and the better move.
        """
        names, played, better = labels(self.replay.rules, self.replay.names), mistake.played, mistake.better
        if not spec_of(self.replay.rules).has_board:  # There a move may choose a player, who has a name.
            game = self.replay.game(mistake.event)
            called = {str(move): story.move_words(game, move, names) for move in game.legal_moves()}
            played, better = called[played], called[better]
        loss = f"{names[mistake.seat]} lost {100 * mistake.cost:.1f} points"
        return f"Turn {mistake.turn}: {loss} by [{played}]. Better was [{better}]."

    def to_dict(self) -> dict[str, Any]:
        """The review in plain values, as `sorry review --json` prints it.

        Returns:
            The format "sorry-review", version 1, in which the accounts are called "sides".
        """
        return {
            "format": "sorry-review",
            "version": 1,
            "method": self.method,
            "par": self.par,
            "sides": [dataclasses.asdict(account) for account in self.accounts],
            "mistakes": [dataclasses.asdict(mistake) for mistake in self.mistakes],
            "points": [point._asdict() for point in self.points],
        }
