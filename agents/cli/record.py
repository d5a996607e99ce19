"""Write a Parquet file with a row for each choice in many games, to analyse, to imitate or to profile.

The games are played by agents, as in "sorry arena"; one agent plays against itself. With --saved, they are read from
replays and from the tables that "sorry play" saved. Rule flags then select which of those games are recorded. The
column "position" shows the hidden cards.

examples:
  sorry record expert --players 2 --games 1000 --out games.parquet
  sorry record runs/first greedy --workers 2 --out match.parquet
  sorry record --saved replays --out replays.parquet
  sorry record --saved --out mine.parquet
"""

import argparse

from sorry_env import SorryError

from ..decisions.recording import record
from ..store.saved_table import usual_folder
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="who plays")
    parser.add_argument("--out", type=common.path, required=True, metavar="FILE", help="the .parquet file to write")
    parser.add_argument(
        "--saved", type=common.path, nargs="*", metavar="PATH",
        help='replays, saved tables or folders of them; without PATH, your games from "sorry play"',
    )  # fmt: skip
    common.add_playing_flags(parser)


def run(args: argparse.Namespace) -> None:
    if args.saved is not None:
        common.check_nothing_is_played(args, "--saved")
        rules = common.rules_if_given(args)
        if args.agents:
            raise SorryError("give agents or --saved, not both")
        if not (args.saved or usual_folder().is_dir()):
            raise SorryError(f'"sorry play" has saved no games in {usual_folder()}')
        rows = record(rules=rules, saved=args.saved or [usual_folder()], out=args.out)
    elif args.agents:
        with common.playing(args) as options:
            rows = record(args.agents, out=args.out, **options)
    else:
        raise SorryError("name the agents that are to play, or give --saved")
    print(f"Wrote {rows:,} choices to {args.out}")
