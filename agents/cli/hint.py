"""Rank the moves in a position, by the mover's chance of winning after each.

A position is its rules, each colour's pawns and cards, and whose turn it is, with semicolons between.
Unlisted pawns are in Start. Only the mover's cards are needed. The editor in "sorry play" writes such a line.

examples:
  sorry hint "classic players=2; red 5 21 cards 7; yellow 26 s2"
  sorry hint "classic hand_size=5 teams; blue 20 cards 1 4 7 11 sorry; red 33; discards 1 5*2" --json
  sorry hint "card_revenge players=2; red home cards r3 b4 gs g7; yellow cards ?*2; top r2; red to play"
"""

import argparse
import json
import sys

from sorry_env import PositionError
from sorry_env.internal import MAX_TEXT_BYTES, story

from ..coach import Coach
from ..coach.advice import doubts_about, repeats
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="the position, in quotes; - reads standard input")
    common.add_coach_flag(parser)
    common.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    text = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if args.text == ["-"] else " ".join(args.text)
    game, _, obstacle = story.posed(text)
    if obstacle:
        raise PositionError(f"there is no hint for this position: {obstacle}")
    with common.output_diverted():
        coach = Coach(game.rules, args.coach)
        hints = coach.hint(game)
    if args.json:
        head = {"format": "sorry-hint", "version": 1, "rules": game.rules.to_dict(), "turn": game.turn}
        print(json.dumps(head | {"method": coach.method, "moves": [hint._asdict() for hint in hints]}))
        return
    print(f"{game.turn.capitalize()} to play in {game.rules}. Judged by {coach.method}.\n")
    for doubt in doubts_about(game):
        print(f"{doubt.words}\n")
    rows, left_out = [], repeats(game, hints)
    for hint in (hint for hint in hints if hint.action not in left_out):
        margin = f" +/- {100 * hint.margin:.1f}" if coach.by_rollouts else ""
        rows.append([hint.words, f"{hint.chance:.1%}{margin}", str(hint.action)])
    common.print_table(["move", "chance of winning", "action"], rows)
