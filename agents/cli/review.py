"""Review a replay: each side's chance of winning over time, its luck and its errors, and the worst mistakes.

examples:
  sorry watch greedy random --players 2 --quiet --replay game.json
  sorry review game.json --plot game.png
"""

import argparse
import json
import sys

from sorry_env import Replay
from sorry_env.internal import as_int, check_writable, write_atomically

from ..coach import Coach, Review, review
from ..coach.review import WORST
from . import common

_WIDTH = 60
_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "0123456789"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("replay", type=common.path, metavar="REPLAY", help="a file from sorry watch, play or arena")
    common.add_coach_flag(parser)
    parser.add_argument(
        "--mistakes", type=common.count, default=WORST, metavar="N", help=f"how many to list (default {WORST})"
    )
    parser.add_argument("--plot", type=common.path, metavar="FILE", help="write the plot as a PNG")
    common.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    as_int(args.mistakes, "--mistakes", 0, 10**6)
    if args.plot:
        check_writable(args.plot)
    replay = Replay.load(args.replay)
    with common.output_diverted():
        result = review(replay, Coach(replay.rules, args.coach))
    if args.plot:
        from ..coach.plot import plot

        write_atomically(args.plot, plot(result))
    if args.json:
        print(json.dumps(result.to_dict()))
        return
    print(f"{result.verdict}. Judged by {result.method}.\n")
    _print_course(result)
    headings, *rows = result.table()
    common.print_table(headings, rows)
    print("Luck and errors are changes in the chance of winning: a rise from 40% to 45% is +5.")
    print("Add them to the start to get the end.")
    if worst := result.mistakes[: args.mistakes]:
        print("\nThe worst mistakes:")
    for rank, mistake in enumerate(worst, 1):
        print(f"{rank}. {result.words(mistake)}")


def _print_course(result: Review) -> None:
    if not result.points:
        return
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else _PLAIN_BARS
    last = len(result.points) - 1
    shown = [result.points[index] for index in sorted({step * last // (_WIDTH - 1) for step in range(_WIDTH)})]
    print(f"Chance of winning, turns 1 to {shown[-1].turn}:")
    for side, account in enumerate(result.accounts):
        course = "".join(bars[min(int(point.chances[side] * len(bars)), len(bars) - 1)] for point in shown)
        print(f"{course}  {account.name}")
    print()
