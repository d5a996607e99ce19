"""What happened at a step of a game: the pawns' ways, and words that any player may hear."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .board import actions, moves
from .board.geometry import CIRCLE, REST, destination, same_square
from .board.play import right_answer
from .board.state import PLAY
from .game import Game
from .revenge import state as revenge
from .revenge.turns import next_victim
from .rules import CardRevenge

Event = int | str  # a seat's action, or the name of what chance did

_ORDERS = {
    "draw 1": "Draw a card!",
    "give 1": "Give a card away!",
    "give 2": "Give two cards away!",
    "take 1": "Take a card from a player!",
    "take each": "Take a card from each player!",
    "play any": "Play any card!",
}
STICKERS = {
    "start": "to leave Start",
    "red": "for another turn",
    "blue": "to trade a card",
    "home": "to stay Home",
    "waiting": "to go Home",
}


class Motion(NamedTuple):
    """One pawn's way, in its colour's places: `path` from where it stood to where it lands, then a slide to `rest`."""

    color: int
    path: tuple[int, ...]
    rest: int


def after(game: Game, event: Event) -> Game:
    """A copy of the game, one event on."""
    game = game.copy()
    happen(game, event)
    return game


def happen(game: Game, event: Event) -> None:
    if isinstance(event, str):
        game.apply_chance(event)
    else:
        game.step(event, resolve_chance=False)


def legs(game: Game, action: int) -> list[Motion]:
    """The ways of the pawns that a card moves, in order. Bumped pawns are not among them."""
    state, rules = game._records
    kind, _, pawn, other, steps = actions.MEANING[int(rules.teams), action].tolist()
    if kind == actions.DISCARD:
        return []
    pawn, other = moves.absolute(state, pawn), moves.absolute(state, other)
    place, others_place = int(state.places[pawn]), int(state.places[other])
    if kind == actions.ENTER:
        return [_landing(pawn, [place, CIRCLE])]
    if kind == actions.MOVE:
        return [_walk(pawn, place, steps)]
    if kind == actions.SPLIT:
        return [_walk(pawn, place, steps), _walk(other, others_place, 7 - steps)]
    jump = _landing(pawn, [place, same_square(other >> 2, others_place, pawn >> 2)])
    if kind == actions.REPLACE:
        return [jump]
    back = same_square(pawn >> 2, place, other >> 2)
    return [jump, Motion(other >> 2, (others_place, back), back)]


def _walk(pawn: int, place: int, steps: int) -> Motion:
    sign = 1 if steps > 0 else -1
    return _landing(pawn, [destination(place, step) for step in range(0, steps + sign, sign)])


def _landing(pawn: int, path: list[int]) -> Motion:
    return Motion(pawn >> 2, tuple(path), int(REST[path[-1]]))


def plays_card_on_board(game: Game, event: Event) -> bool:
    return isinstance(event, int) and not isinstance(game.rules, CardRevenge) and game._records[0].phase == PLAY


def motions(before: Game, event: Event, now: Game) -> list[Motion]:
    """All that moved: the card's pawns first, then those that were bumped or sent back."""
    if isinstance(before.rules, CardRevenge):
        return []
    state, later = before._records[0], now._records[0]
    if (state.places == later.places).all():
        return []
    # A Start sticker holds its move back until the answer.
    action = int(event) if plays_card_on_board(before, event) else int(state.starting)
    moved = legs(before, action) if action else []
    for color in range(4):
        places = Counter(state.places[4 * color :][:4].tolist())
        places.subtract(leg.path[0] for leg in moved if leg.color == color)
        places.update(leg.rest for leg in moved if leg.color == color)
        wanted = Counter(later.places[4 * color :][:4].tolist())
        pairs = zip((places - wanted).elements(), (wanted - places).elements(), strict=True)
        moved += [Motion(color, (origin, rest), rest) for origin, rest in pairs]
    return moved


def solution(game: Game) -> int:
    """The right answer to the open question."""
    return int(right_answer(*game._records))


def missed(before: Game, now: Game) -> bool:
    """Whether the step between them was a wrong answer."""
    return before.question is not None and bool((before._state["right"] == now._state["right"]).all())


def order_words(event: Event) -> str | None:
    """What the Big Red Pawn says, if the event is one of its orders."""
    if event not in revenge.ORDER_NAMES:
        return None
    return _ORDERS.get(str(event), f"{str(event).capitalize()} cards!")


def outcome_words(game: Game, names: Sequence[str]) -> str:
    if game.truncated:
        return f"Nobody wins: the game is stopped after {game.turns:,} turns"
    return f"{' and '.join(names[seat] for seat in game.winners)} {'win' if len(game.winners) > 1 else 'wins'}"


def tell(before: Game, event: Event, now: Game, names: Sequence[str], late: bool = False) -> list[str]:
    """A few lines, or none. They name no card that is hidden from any seat."""
    if isinstance(before.rules, CardRevenge):
        lines = _at_table(before, event, now, names)
    else:
        lines = _on_board(before, event, now, names[before.player], late or event == actions.TOO_LATE)
    return [*lines, outcome_words(now, names)] if now.over else lines


def _on_board(before: Game, event: Event, now: Game, name: str, late: bool) -> list[str]:
    if question := before.question:
        verdict = "is too late" if late else "misses" if missed(before, now) else "is right"
        return [f"{name} {verdict}: {question.text} = {solution(before)}"]
    if isinstance(event, str):
        asked = now.question
        return [f"{name} is asked {asked.text}, {STICKERS[asked.sticker]}"] if asked else []
    card, _, move = before.describe(event).partition(": ")
    card = "Sorry!" if card == "sorry" else card
    simple = {"": "keeps the hand", "pass": f"draws {card} and passes", "discard": f"discards {card}"}
    words = f"trades {card}" if move == "trade" else simple.get(move, f"plays {card}: {move}")
    return [f"{name} {words}"]


def _at_table(before: Game, event: Event, now: Game, names: Sequence[str]) -> list[str]:
    (state, rules), later, name = before._records, now._records[0], names[before.player]
    lines = []
    if order := order_words(event):
        lines.append(f"The Pawn tells {name}: {order}")
    elif state.phase == revenge.TAKE:
        lines.append(f"{name} takes a card from {names[next_victim(state, rules)]}")
    elif state.phase == revenge.GIVE:
        lines.append(f"{name} gives a card to {names[state.target]}")
    elif isinstance(event, int) and state.phase not in (revenge.GIVE_TO, revenge.TAKE_FROM):
        verb, _, rest = before.describe(event).partition(" ")
        if verb != "stop":
            lines.append(f"{name} {verb}s {'Sorry!' if rest == 'sorry' else rest or 'the Pawn'}")
    lines += [f"{names[seat]} brings a pawn Home" for seat in range(len(names)) if later.home[seat] > state.home[seat]]
    if later.reversed != state.reversed:
        lines.append(f"Play now goes {'anticlockwise' if later.reversed else 'clockwise'}")
    return lines
