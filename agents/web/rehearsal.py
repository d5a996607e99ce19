"""Loading all the compiled code that a table calls, so that no table ever waits for the compiler in mid-game."""

import threading
from collections import defaultdict

from sorry_env import CardRevenge, Game, Rules, TimesTable, lowlevel
from sorry_env import _story as story

from . import workers

# Between them, these positions call every kernel function that the server's own process does.
_POSITIONS = {
    True: (
        f"{TimesTable.name} players=2; red 5 21 cards 1 3 4 7 10 11 sorry; yellow 26",
        f"{TimesTable.name} players=2 answers=agent; turn red; yellow 26; playing sorry; onto 26; asked start",
    ),
    False: (
        f"{CardRevenge.name} players=2; red cards r1; top r2; phase sorry",
        f"{CardRevenge.name} players=2; red cards r1; top r2; phase take; victims yellow",
        f"{CardRevenge.name} players=2; red cards r1; top r2; phase turn",
    ),
}
_locks = defaultdict[bool, threading.Lock](threading.Lock)
_done: set[bool] = set()


def prepare(rules: Rules) -> None:
    """A worker compiles, into the cache on disk. This process has then only to read it."""
    has_board = lowlevel.spec_of(rules).has_board
    with _locks[has_board]:
        if has_board not in _done:
            workers.run(_rehearse, has_board)
            _rehearse(has_board)
            _done.add(has_board)


def rules_in(position: str) -> Rules:
    """The rules in a position's text, with their game prepared."""
    rules = story.rules_in(position)
    prepare(rules)
    return rules


def _rehearse(has_board: bool) -> None:
    for text in _POSITIONS[has_board]:
        game = Game.from_text(text, resolve_chance=False)
        for _ in range(3):
            if outcomes := game.chance_outcomes():
                story.tell(game, outcomes[0][0], story.after(game, outcomes[0][0]), game.rules.seat_names, hearer=0)
            game.resolve_chance()
            _ = game.scores, game.move_seed, game.observation(), game.action_mask(), game.to_text()
            if game.question:
                story.answer_event(game, 10**6)
                story.solution(game)
            game.step(game.legal_moves()[-1], resolve_chance=False)
