"""Compare agents head to head, in every seat and with 95% intervals.

An agent is a built-in name, a checkpoint, a run folder, RUN/checkpoints for all of a run's, or module:factory.
With fewer agents than seats the last fills the rest; with more, every line-up plays.
The rules are those of the first checkpoint, changed by any flags; --game starts afresh.

examples:
  sorry arena greedy random
  sorry arena expert greedy --players 2 --luck
  sorry arena runs/new runs/old --sprt --games 1e6
  sorry arena runs/first/checkpoints greedy --html report.html --workers 2
"""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from sorry_env import Rules, SorryError

from .. import arena
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT")
    parser.add_argument("--games", type=common.count, default=10_000, help="at least this many (default 10,000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", action="store_true", help="policies draw their actions instead of taking the best")
    parser.add_argument("--luck", action="store_true", help="also show win rates with luck taken out")
    parser.add_argument("--referee", metavar="AGENT", help="the value net that measures luck (default expert)")
    parser.add_argument("--sprt", action="store_true", help="stop once it is known whether the first agent is better")
    parser.add_argument("--margin", type=float, default=0.02, help="the win rate above par that --sprt must notice")
    parser.add_argument("--alpha", type=float, default=0.05, help='--sprt\'s chance of a false "better"')
    parser.add_argument("--beta", type=float, default=0.05, help="--sprt's chance of missing the margin")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each game")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a report with plots")
    parser.add_argument("--replays", type=Path, metavar="DIR", help="save the first games there as replays")
    parser.add_argument("--replay-count", type=common.count, default=10, metavar="N", help="how many (default 10)")
    parser.add_argument("--journal", type=Path, metavar="DIR", help="keep finished blocks there, and go on from them")
    common.add_worker_flags(parser)
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    rules = common.rules_for_agents(args)
    common.check_writable(args.csv)
    common.check_writable(args.html)
    seen: list[arena.Result] = []
    try:
        result = _play(args, rules, seen)
    except (SorryError, KeyboardInterrupt):
        if seen and not args.json:
            print("Stopped early. The blocks that were finished:")
            common.print_result(seen[0])
        raise
    if args.html:
        arena.write_report(result, args.html)
    if args.json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        common.print_result(result)


def _play(args: argparse.Namespace, rules: Rules, seen: list[arena.Result]) -> arena.Result:
    with common.progress_bar() as bar, arena.executor_for(args.workers, args.scheduler) as executor:
        task = bar.add_task("", total=None)

        def show(result: arena.Result) -> None:
            seen[:] = [result]
            text = f"{result.games:,} games, {result.names[0][-30:]} {result.agents[0].win_rate:.1%}"
            bar.update(task, completed=result.games, total=result.planned_games, description=text)

        # What users' agents print must not end up in the JSON.
        with contextlib.redirect_stdout(sys.stderr if args.json else sys.stdout):
            return arena.run(
                args.agents, rules, args.games, args.seed, luck=args.referee or args.luck,
                sprt=args.sprt and arena.SequentialTest(args.margin, args.alpha, args.beta),
                deterministic=not args.sample, executor=executor, journal=args.journal, csv=args.csv, on_progress=show,
                replays=args.replays, replay_count=args.replay_count,
            )  # fmt: skip
