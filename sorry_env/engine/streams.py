"""Random streams that fit in a game's record (SplitMix64), so that no game depends on its neighbours.

A *word* is a random uint64. Each game has one stream for its cards, and one for its dice and all other chance.
"""

import numpy as np

from .._jit import jit
from .records import BaseState

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)

# What a seed is derived for. Move numbers follow these.
DECK, DICE, NEXT_GAME, SEATING, FIRST_MOVE = range(5)
# What the seating's seed is derived for. The sides' opponents take 0 to 3.
POSITION, RULES, PARTNER, OWN_SEAT = range(4, 8)


@jit
def scramble(word: np.uint64) -> np.uint64:
    """A word that looks unrelated to the given one. No two give the same.

    Args:
        word: Any uint64.
    """
    word = (word ^ (word >> np.uint64(30))) * _FIRST_FACTOR
    word = (word ^ (word >> np.uint64(27))) * _SECOND_FACTOR
    return word ^ (word >> np.uint64(31))


@jit
def derive(seed: np.uint64, index: int) -> np.uint64:
    """A seed unrelated to those for any other pair of arguments, neighbouring ones included.

    Args:
        seed: Any uint64.
        index: Which of the seeds that follow from it: 0 or more.
    """
    return scramble(scramble(seed + _STEP) + np.uint64(index + 1) * _STEP)


@jit
def below(word: np.uint64, bound: int) -> int:
    """A random word as a number from 0 to `bound` - 1.

    Args:
        word: A random uint64.
        bound: From 1 to 2**32.
    """
    return int(np.int64(((word >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


@jit
def fraction(word: np.uint64) -> float:
    """A random word as a number in [0, 1).

    Args:
        word: A random uint64.
    """
    return float(word >> np.uint64(11)) * 2.0**-53


@jit
def seed_streams(game: BaseState, seed: np.uint64) -> None:
    """Give a game a seed, and begin both its streams from that.

    Args:
        game: The game's record, which is changed.
        seed: Any uint64.
    """
    game.seed = seed
    game.deck_stream = derive(seed, DECK)
    game.dice_stream = derive(seed, DICE)


@jit
def deck_word(game: BaseState) -> np.uint64:
    """The next word of the stream for cards.

    Args:
        game: The game's record. The stream moves on.
    """
    game.deck_stream += _STEP
    return scramble(game.deck_stream)


@jit
def dice_word(game: BaseState) -> np.uint64:
    """The next word of the stream for dice and all other chance.

    Args:
        game: The game's record. The stream moves on.
    """
    game.dice_stream += _STEP
    return scramble(game.dice_stream)


@jit
def move_seed(game: BaseState) -> np.uint64:
    """The randomness that an agent may use for this move. It follows from the seed and the count of moves.

    Args:
        game: The game's record.
    """
    return derive(game.seed, FIRST_MOVE + game.moves)
