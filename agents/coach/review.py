"""A review: a game judged move by move, to tell each side's luck from its errors."""

from __future__ import annotations

import dataclasses
import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sorry_env import Game, Move, Replay, SorryError
from sorry_env.internal import Step, dismissing, labels, shown, spec_of, story
from sorry_env.lowlevel import Array

from .judges import Coach

WORST = 5  # how many mistakes are shown
SMALLEST_ERROR = 0.002  # Less would be shown as a mistake that cost nothing.
_DEALS, _MAX_ROLLED_CHOICES = 100, 1000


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
    # None only if an earlier release pickled it.
    played_move: Move | None = field(default=None, repr=False, compare=False)
    better_move: Move | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_move")}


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
            one in words, the same two as moves in `played_move` and `better_move`, and its `cost` in the mover's
            chance of winning. Costs up to 0.002 are left out.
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
        """Describe a mistake in words.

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
        loss = f"{names[mistake.seat]} lost {mistake.cost:.1%} of winning chance"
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
            "mistakes": [mistake.to_dict() for mistake in self.mistakes],
            "points": [point._asdict() for point in self.points],
        }


def review(replay: Replay, coach: Coach | None = None) -> Review:
    """Judge every move of a game, using only what its player could know.

    Any change in the chance of winning that no choice or answer explains counts as luck.

    A value net rates every legal move. Rollouts are slow and noisy, so a coach that uses them compares only two moves:
    the one that was played, and the one that its own agent would play. It plays out 100 deals, and counts a loss only
    if it exceeds two standard errors.

    Args:
        replay: The game, finished or not.
        coach: Who judges, made for the replay's rules; by default `Coach(replay.rules)`.

    Returns:
        The course of each side's chance of winning, its luck and errors, and the mistakes.

    Raises:
        SorryError: An argument is of the wrong kind, the coach has other rules, or it judges by rollouts and the game
            has more than 1,000 choices.
    """
    if not isinstance(replay, Replay):
        raise SorryError(f"a review needs a Replay, such as Replay.load gives, not {shown(replay)}")
    if not isinstance(coach, Coach | None):
        raise SorryError(f"coach must be a Coach, such as Coach(rules, name), not {shown(coach)}")
    coach = coach or Coach(replay.rules)
    with dismissing(coach._loaded):
        return review_from(replay, coach, set_up=False)


def review_from(replay: Replay, coach: Coach, set_up: bool) -> Review:
    """A game that was `set_up` starts from the chances at its first judged move: a lead that was given is no luck."""
    rules = replay.rules
    if coach.rules != rules:
        raise SorryError(f"the coach was made for {coach.rules}, but the replay is of {rules}")
    if coach.by_rollouts and sum(_has_choice(step.before) for step in replay.steps()) > _MAX_ROLLED_CHOICES:
        raise SorryError(f"rollouts review {_MAX_ROLLED_CHOICES:,} choices at most; this game needs a value net")
    result = Review(replay, coach.method, [], _accounts(replay), [])
    for number, step in enumerate(replay.steps()):
        _judge(result, coach, number, step)
        if set_up and result.points and not result._starts:
            pairs = zip(result.accounts, result.points[0].chances, strict=True)
            result = dataclasses.replace(result, _starts=tuple(_without_errors(*pair) for pair in pairs))
    game = replay.game()
    final = result.points[-1].chances if result.points else (result.par,) * rules.sides
    if game.winners:
        final = tuple(float(side == rules.side_of_seat[game.winners[0]]) for side in range(rules.sides))
        if not result.points or result.points[-1].event < len(replay.events) - 1:
            result.points.append(Point(len(replay.events) - 1, game.turns, final))
    for side, (account, chance) in enumerate(zip(result.accounts, final, strict=True)):
        account.result = chance
        account.luck = _without_errors(account, chance) - (result._starts[side] if result._starts else result.par)
    result.mistakes.sort(key=lambda mistake: -mistake.cost)
    return result


def _without_errors(account: Account, chance: float) -> float:
    return chance + account.errors + account.misses - account.gifts


def _accounts(replay: Replay) -> list[Account]:
    rules, accounts = replay.rules, []
    for side in range(rules.sides):
        seats = [seat for seat, own in enumerate(rules.side_of_seat) if own == side]
        name = " and ".join(labels(rules, replay.names)[seat] for seat in seats)
        accounts.append(Account(name, rules.seat_names[seats[0]].partition("+")[0]))
    return accounts


def _has_choice(game: Game) -> bool:
    return not game.question and len(game.legal_actions()) > 1


def _alternatives(coach: Coach, step: Step) -> list[story.ActionOrOutcome] | None:
    """What to weigh against the event, or None to pass over it."""
    game, event = step.before, step.event
    if game.question:
        if not story.missed(game, step.after):
            return None if coach.by_rollouts else []
        if isinstance(event, int):
            return [story.answer_event(game, story.solution(game))]
        return ["right"] if not coach.by_rollouts and len(game.chance_outcomes()) > 1 else None
    if isinstance(event, str):
        return None
    if not coach.by_rollouts:
        return [action for action in game.legal_actions() if action != event]
    # Rollouts are slow and noisy, so they only check the move against their own player's.
    return list({coach.player.move(game)} - {event}) if _has_choice(game) else None


def _judge(result: Review, coach: Coach, number: int, step: Step) -> None:
    if (alternatives := _alternatives(coach, step)) is None:
        return
    game, events = step.before, [step.event, *alternatives]
    side = game.rules.side_of_seat[game.player]
    samples = coach._evaluate(game, events, _DEALS)
    result.points.append(Point(number, game.turns + 1, tuple(samples[:, 0].mean(axis=0).tolist())))
    own = result.accounts[side]
    own.choices += _has_choice(game)
    best = int(samples[:, :, side].mean(axis=0).argmax())
    losses: Array = samples[:, best] - samples[:, 0]
    loss = losses.mean(axis=0).tolist()
    if loss[side] <= max(2 * losses[:, side].std() / np.sqrt(len(losses)), SMALLEST_ERROR):
        return
    for other, account in enumerate(result.accounts):
        account.gifts -= loss[other] * (other != side)
    if game.question:
        own.misses += loss[side]
        return
    own.errors += loss[side]
    own.mistakes += 1
    played, better = (story.move_of(game, event) for event in (step.event, events[best]))
    result.mistakes.append(
        Mistake(number, game.turns + 1, game.player, str(played), str(better), loss[side], played, better)
    )
