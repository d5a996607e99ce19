"""Judging a game move by move, to tell its luck from its errors."""

import dataclasses

import numpy as np

from sorry_env import Game, Replay, SorryError
from sorry_env.internal import Step, labels, shown
from sorry_env.internal import story as story
from sorry_env.lowlevel import Array

from .findings import Account, Mistake, Point, Review
from .judges import Coach

_SMALLEST_ERROR = 0.002  # Less would be shown as a mistake that cost nothing.
_DEALS, _MAX_ROLLED_CHOICES = 100, 1000


def review(replay: Replay, coach: Coach | None = None) -> Review:
    """Judge every move of a game by what its mover could know. Whatever no choice or answer explains is luck.

    A value net rates every legal move. Rollouts are slow and noisy, so they only compare each move with their own
    player's, on 100 deals, and count a loss of more than two standard errors.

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
    return review_from(replay, coach or Coach(replay.rules), set_up=False)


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


def _alternatives(coach: Coach, step: Step) -> list[story.Event] | None:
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
