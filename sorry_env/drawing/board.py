"""The left part of a picture of Classic or Times Table."""

from PIL import Image

from .._play import story
from ..game import Game
from ..games.rules import Rules
from . import art, spots
from .pen import MARGIN, UNIT, paste, put

card = art.card


def background(sheet: Image.Image, rules: Rules) -> None:
    paste(sheet, art.board(bool(rules._fields.stickers), UNIT), MARGIN, MARGIN)
    put(sheet, card("back", 64), spots.PILE)


def _went_back(game: Game) -> bool:
    return bool(game.rules._questions) and any(
        story.card_kept(before, now) for before, _, now in story.last_steps(game)
    )


def draw(sheet: Image.Image, game: Game) -> None:
    standing, last = spots.pawns(game), game._last_move()
    if last and (played := story.card_played(*last)) and not _went_back(game):
        put(sheet, card(played, 64), spots.CARD)
        there = {(pawn.color, pawn.place) for pawn in standing}
        for leg in last[0]._move(last[1]).legs:
            if (leg.color, leg.end) in there:  # A miss may have undone it.
                for place in (*leg.path, leg.end):
                    put(sheet, art.mark(leg.color, UNIT, place in (leg.start, leg.end)), spots.at(leg.color, place))
    for pawn in standing:
        put(sheet, art.pawn(pawn.color, UNIT + 2), pawn.at)
    if question := game.question:
        for number, spot in zip(question.numbers, (spots.PILE, spots.CARD), strict=True):
            put(sheet, art.die(number, 56), spot)
