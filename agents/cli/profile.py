"""Have a coach judge many games, and report how much chance of winning each agent loses, and on which choices.

One agent plays against itself, and several play each other, as in "sorry arena". Or give a file from "sorry record".

examples:
  sorry profile runs/first
  sorry profile runs/first greedy --coach master --plot profile.png
  sorry profile games.parquet --json
"""

import argparse
import json

from sorry_env import SorryError
from sorry_env.internal import check_writable, write_atomically

from ..coach import profile
from ..spec import holds_decisions
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help="one or more; or one .parquet file")
    parser.add_argument("--coach", metavar="AGENT", help="a value net such as master, or perfect (default expert)")
    parser.add_argument(
        "--costliest", type=common.count, default=5, metavar="N", help="how many choices to list (default 5)"
    )
    parser.add_argument("--plot", type=common.png_path, metavar="FILE", help="write the plot as a PNG")
    common.add_json_flag(parser)
    common.add_playing_flags(parser)


def run(args: argparse.Namespace) -> None:
    if args.plot:
        check_writable(args.plot)
    with common.output_diverted():
        if any(map(holds_decisions, args.agents)):
            if len(args.agents) > 1:
                raise SorryError("a .parquet file is profiled alone")
            common.check_nothing_is_played(args, "a .parquet file")
            rules = common.rules_if_given(args)
            found = profile(args.agents[0], rules, coach=args.coach, costliest=args.costliest)
        else:
            with common.playing(args) as options:
                found = profile(args.agents, coach=args.coach, costliest=args.costliest, **options)
    if args.plot:
        from ..coach.plot import profile_plot

        write_atomically(args.plot, profile_plot(found))
    if args.json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        common.print_result(found)
