"""A game's course in chances of winning, and how much of it was luck."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sorry_env import Game, Replay, SorryError
from sorry_env import _story as story
from sorry_env.lowlevel import Array, spec_of
from sorry_env.replay import Step, labels

from .judges import Coach

WORST = 5
_SMALLEST_ERROR = 0.002  # Less would be shown as a mistake that cost nothing.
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
    replay: Replay
    method: str
    points: list[Point]
    accounts: list[Account]
    mistakes: list[Mistake]  # worst first

    @property
    def par(self) -> float:
        return 1 / len(self.accounts)

    @property
    def verdict(self) -> str:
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
        """The accounts in points of winning chance, under their headings."""
        asked = any(account.misses for account in self.accounts)
        rows = [
            ["player", "start", "luck", "own errors", *["missed facts"] * asked, "others' errors", "end", "mistakes"]
        ]
        for each in self.accounts:
            changes = [each.luck, -each.errors, *[-each.misses] * asked, each.gifts]
            points = [f"{round(100 * change):+}" if round(100 * change) else "0" for change in changes]
            rows.append(
                [each.name, f"{self.par:.0%}", *points, f"{each.result:.0%}", f"{each.mistakes} in {each.choices}"]
            )
        return rows

    def words(self, mistake: Mistake) -> str:
        names, played, better = labels(self.replay.rules, self.replay.names), mistake.played, mistake.better
        if not spec_of(self.replay.rules).has_board:  # There a move may choose a player, who has a name.
            game = self.replay.game(mistake.event)
            called = {str(move): story.move_words(game, move, names) for move in game.legal_moves()}
            played, better = called[played], called[better]
        loss = f"{names[mistake.seat]} lost {100 * mistake.cost:.1f} points"
        return f"Turn {mistake.turn}: {loss} by [{played}]. Better was [{better}]."

    def to_dict(self) -> dict[str, Any]:
        """What `sorry review --json` prints."""
        return {
            "format": "sorry-review",
            "version": 1,
            "method": self.method,
            "par": self.par,
            "sides": [dataclasses.asdict(account) for account in self.accounts],
            "mistakes": [dataclasses.asdict(mistake) for mistake in self.mistakes],
            "points": [point._asdict() for point in self.points],
        }


def review(replay: Replay, coach: Coach | None = None) -> Review:
    """Judge every move by what its mover could know. Whatever no choice or answer explains is luck."""
    rules = replay.rules
    coach = coach or Coach(rules)
    if coach.rules != rules:
        raise SorryError(f"the coach was made for {coach.rules}, but the replay is of {rules}")
    if coach.by_rollouts and sum(_has_choice(step.before) for step in replay.steps()) > _MAX_ROLLED_CHOICES:
        raise SorryError(f"rollouts review {_MAX_ROLLED_CHOICES:,} choices at most; this game needs a value net")
    result = Review(replay, coach.method, [], _accounts(replay), [])
    for number, step in enumerate(replay.steps()):
        _judge(result, coach, number, step)
    game = replay.game()
    final = result.points[-1].chances if result.points else (result.par,) * rules.sides
    if game.winners:
        final = tuple(float(side == rules.side_of_seat[game.winners[0]]) for side in range(rules.sides))
        if not result.points or result.points[-1].event < len(replay.events) - 1:
            result.points.append(Point(len(replay.events) - 1, game.turns, final))
    for account, chance in zip(result.accounts, final, strict=True):
        account.result = chance
        account.luck = chance - result.par + account.errors + account.misses - account.gifts
    result.mistakes.sort(key=lambda mistake: -mistake.cost)
    return result


def _accounts(replay: Replay) -> list[Account]:
    rules, accounts = replay.rules, []
    for side in range(rules.sides):
        seats = [seat for seat, own in enumerate(rules.side_of_seat) if own == side]
        name = " and ".join(labels(rules, replay.names)[seat] for seat in seats)
        accounts.append(Account(name, rules.seat_names[seats[0]].partition("+")[0]))
    return accounts


def _has_choice(game: Game) -> bool:
    return not game.question and len(game.legal_actions()) > 1


def _rivals(coach: Coach, step: Step) -> list[story.Event] | None:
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
    if (rivals := _rivals(coach, step)) is None:
        return
    game, events = step.before, [step.event, *rivals]
    side = game.rules.side_of_seat[game.player]
    samples = coach._weigh(game, events, _DEALS)
    result.points.append(Point(number, game.turns + 1, tuple(samples[:, 0].mean(axis=0).tolist())))
    own = result.accounts[side]
    own.choices += _has_choice(game)
    best = int(samples[:, :, side].mean(axis=0).argmax())
    losses: Array = samples[:, best] - samples[:, 0]
    loss = losses.mean(axis=0).tolist()
    if loss[side] <= max(2 * losses[:, side].std() / np.sqrt(len(losses)), _SMALLEST_ERROR):
        return
    for other, account in enumerate(result.accounts):
        account.gifts -= loss[other] * (other != side)
    if game.question:
        own.misses += loss[side]
        return
    own.errors += loss[side]
    own.mistakes += 1
    played, better = game.describe(int(step.event)), game.describe(int(events[best]))
    result.mistakes.append(Mistake(number, game.turns + 1, game.player, played, better, loss[side]))
