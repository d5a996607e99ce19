"""A game as text for a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._play import story
from ..game import Game
from ..replay import labels

_CODES = {"r": 31, "b": 34, "y": 33, "g": 32}
_COLORED = re.compile(r"\b([RBYG]|[rbyg]:\d|red|blue|yellow|green)\b")


def text(game: Game, names: Sequence[str] = (), *, color: bool = False) -> str:
    """The last move, and then the position, for a terminal.

    Args:
        game: Any game.
        names: The players' names, by seat. A seat without one goes by its colour.
        color: Whether pawns and the names of colours get ANSI codes.

    Raises:
        SorryError: `names` is a string, and not a list of them.
    """
    last = last_words(game, labels(game.rules, names))
    plain = f"{last}\n{game}" if last else str(game)
    return (
        _COLORED.sub(lambda found: f"\x1b[1;{_CODES[found[0][0].lower()]}m{found[0]}\x1b[0m", plain) if color else plain
    )


def last_words(game: Game, names: Sequence[str]) -> str:
    if not (steps := story.last_steps(game)):
        return ""
    (before, action, _), now = steps[0], steps[-1][2]
    # A question that was answered since is told with its answer.
    told = [step for step in steps if step is steps[0] or not step[2].question]
    lines = [line for step in told for line in story.tell(*step, names)]
    return ". ".join(lines[:-1] if now.over else lines) or f"{names[before.player]}: {before.describe(int(action))}"


def status(game: Game, names: Sequence[str]) -> str:
    if game.over:
        return story.outcome_words(game, names)
    question = game.question
    return f"{names[game.player]} {f'is asked {question.text}' if question else 'to play'}"
