"""Drawing, discarding and shuffling."""

from ...._jit import jit, jit_inline
from ....engine.common import pick
from ....engine.streams import deck_word
from .pawns import color_after
from .state import CARDS, Rules, State


@jit
def draw_is_due(game: State) -> bool:
    return bool(game.owed[0] | game.owed[1] | game.owed[2] | game.owed[3])


@jit
def shuffle_if_needed(game: State) -> None:
    if game.pile_size == 0 and draw_is_due(game):
        for card in range(CARDS):
            game.pile[card] = game.discards[card]
            game.pile_size += game.discards[card]
            game.discards[card] = 0


@jit_inline
def owe(game: State, color: int, cards: int) -> None:
    """`color` is to draw before anything else happens."""
    game.owed[color] += cards
    shuffle_if_needed(game)


@jit_inline
def random_card(game: State) -> int:
    return pick(game.pile, game.pile_size, deck_word(game))


@jit
def take(game: State, rules: Rules, color: int, card: int) -> None:
    game.hands[color, card] += 1
    if not rules.replace:
        game.pile[card] -= 1
        game.pile_size -= 1


@jit
def drawer(game: State) -> int:
    """The colour that gets the card that is due."""
    color = int(game.turn)
    while not game.owed[color]:
        color = color_after(color, 1)
    return color


@jit_inline
def draw(game: State, rules: Rules, card: int) -> None:
    color = drawer(game)
    game.owed[color] -= 1
    take(game, rules, color, card)
    shuffle_if_needed(game)


@jit
def discard(game: State, rules: Rules, card: int) -> None:
    """The mover is done with a card that has left its hand."""
    game.opened[game.turn] = True
    if not rules.replace:
        game.discards[card] += 1
    if rules.hand_size:
        owe(game, game.turn, 1)
